#' Control how a fit is computed
#'
#' Give the result as the `control` of a fitting function. Most fits need none. Raise `iterations`
#' if a fit warns that it did not converge, raise `threads` to use more cores, and give `checkpoint`
#' to protect a long fit. These settings change how a posterior is computed, not which posterior it
#' is.
#'
#' A *sweep* updates every unknown once. An *optimiser* (such as `"vb"`, `"svb"` or `"map"`)
#' repeats sweeps until its *objective*, the number that it lowers, stops falling. A *sampler* (such
#' as `"gibbs"` or `"mcmc"`) makes a random draw in each sweep, in several independent *chains*, and
#' discards each chain's first sweeps as *warm-up*. The [glossary] has the other terms.
#'
#' @param threads A whole number of threads. Results are identical on any number of them. The
#'   default is `getOption("quasibayes.threads", 2)`. Work on a finished fit, such as `predict()` or
#'   [qb_validate()], takes the smaller of the fit's number and the default at that time.
#' @param seed A whole number, or `NULL` to draw one from R's generator, so that [set.seed()] works.
#'   A matrix, a tensor or a regression fitted by `"vb"`, `"map"` or `"ep"` needs no random numbers,
#'   and leaves the generator alone: there `NULL` means 1, and the seed only deals held-out data.
#' @param iterations A whole number: the most sweeps that an optimiser runs, or the sweeps of each
#'   chain of a sampler, warm-up included. `NULL` takes the method's default.
#' @param tolerance A number. An optimiser stops when a sweep improves its objective by less than
#'   this for each unknown; 0 runs exactly `iterations` sweeps. `NULL` takes the method's
#'   default.
#' @param warmup A whole number of sweeps that each chain discards, or `NULL` for a quarter of
#'   `iterations`.
#' @param chains A whole number of chains for a sampler. Under `method = "smc"` it is the number of
#'   independent runs, and `iterations` is the particles in each: see [qb_methods].
#' @param progress `TRUE` or `FALSE`: show a progress bar once a fit has run for two seconds?
#' @param ... Must be empty: later arguments are given by name.
#' @param draw_memory A number of bytes: the budget for a sampler's kept draws. If every draw after
#'   warm-up does not fit, evenly spaced ones are kept. R-hat and ESS still use every sweep.
#' @param kernels A string that picks the arithmetic; all agree up to convergence. `"auto"` uses the
#'   processor's vector instructions (AVX2 or AVX-512) where it has them, and a matrix fit of 50,000
#'   noisy cells or more reads its tables in single precision. `"double"` keeps to double precision,
#'   and so to exact sweeps, and `"portable"` does without those instructions too. `"avx2"` is
#'   `"auto"` without AVX-512, which slows the clock of some older processors.
#' @param batch_size A whole number of rows in each minibatch of stochastic VB, or `NULL` for the
#'   method's default. For [qb_complete()] these are rows of the matrix, such as users.
#' @param projected `NULL`, or a list that makes stochastic VB for a vector of parameters run
#'   exactly the algorithm of the theorem in `vignette("tempered")`. It is far too slow for daily
#'   use. It takes `iterations` (10,000) steps of one fixed size on all the data, projects each
#'   back into a ball, and averages them. The fit's `guarantee` has the bound that this earns.
#'   * `radius` bounds the norm of the mean and the covariance's Cholesky factor together.
#'   * `floor` (0.01) is the least diagonal entry of that factor.
#'   * `lipschitz` bounds the gradient's root mean square, and is known for logistic regression.
#' @param checkpoint A file's path, or `NULL`. [qb_complete()] and [qb_nmf()] save their state
#'   there, and resume from it if it exists. See the section below.
#' @param checkpoint_seconds A number: the least time between checkpoints.
#' @param cluster A cluster from [parallel::makeCluster()] or `mirai::make_cluster()`, or `NULL`.
#'   See the section below.
#' @section Checkpoints:
#' To resume a fit that was stopped or killed, repeat its call: the result is identical to that of
#' an unbroken run. A `seed` of `NULL` takes the checkpoint's. Other data, other settings or a
#' damaged file give an error, and the file is left alone. An optimiser's `iterations` and
#' `tolerance` may change. So may `threads`, `progress` and `cluster`, but the sampler and
#' stochastic VB need as many workers as before. On another number of workers `"vb"` agrees up to
#' rounding.
#'
#' A checkpoint replaces the last one in a single step, and stays when the fit ends: delete it once
#' you have saved the fit. The search for `alpha = "auto"` is saved only once it ends, and a
#' sampler repeats its variational start. If it cannot be written, the fit warns and goes on.
#' @section Clusters:
#' A cluster is a set of R processes, the *workers*, perhaps on several machines. On one machine,
#' use `threads` instead.
#'
#' Under `"vb"` and `"svb"`, [qb_complete()] gives each worker some of the rows, once, and the
#' workers exchange only sums about the columns. With [qb_shards()] they read the data themselves.
#' [qb_nmf()] deals its rows likewise under `"vb"` and `"map"`, for any `family` but the Gaussian.
#' Under `"gibbs"`, both verbs give each worker all the data and some of the chains.
#'
#' Every worker needs this version of quasibayes, and uses `threads` threads, or one if it was
#' forked. The cluster is left running, with nothing added to its workspaces. A cluster pays once a
#' sweep takes a second or so. By default R's sockets hold back some messages for 40 ms; this
#' cluster's do not:
#' ```
#' options(socketOptions = "no-delay")
#' cluster <- parallel::makeCluster(
#'   4, rscript_args = c("-e", shQuote("options(socketOptions = 'no-delay')"))
#' )
#' ```
#' @return A list of class `qb_control`.
#' @examples
#' qb_complete(volcano, max_rank = 5, control = qb_control(iterations = 10, tolerance = 0))
#'
#' # The second call goes on from the first one's last checkpoint
#' control <- qb_control(checkpoint = tempfile(), checkpoint_seconds = 0)
#' first <- qb_nmf(volcano, max_rank = 3, control = control)
#' second <- qb_nmf(volcano, max_rank = 3, control = control)
#' identical(fitted(first), fitted(second))
#' unlink(control$checkpoint)
#' @export
qb_control <- function(threads = getOption("quasibayes.threads", 2), seed = NULL, iterations = NULL,
                       tolerance = NULL, warmup = NULL, chains = 4, progress = TRUE, ...,
                       draw_memory = 256e6, kernels = c("auto", "double", "portable", "avx2"),
                       batch_size = NULL, projected = NULL, checkpoint = NULL,
                       checkpoint_seconds = 60, cluster = NULL) {
  check_no_dots(...)
  control <- list(
    threads = check_count(threads, "threads"),
    seed = check_optional(seed, check_count, "seed", min = -.Machine$integer.max),
    iterations = check_optional(iterations, check_count, "iterations"),
    tolerance = check_optional(tolerance, check_number, "tolerance", min = 0),
    warmup = check_optional(warmup, check_count, "warmup", min = 0),
    chains = check_count(chains, "chains"),
    progress = check_flag(progress, "progress"),
    draw_memory = check_positive(draw_memory, "draw_memory"),
    kernels = check_choice(kernels, "kernels"),
    batch_size = check_optional(batch_size, check_count, "batch_size"),
    projected = check_optional(projected, check_projected),
    checkpoint = check_optional(checkpoint, check_path, "checkpoint"),
    checkpoint_seconds = check_number(checkpoint_seconds, "checkpoint_seconds", min = 0),
    cluster = check_optional(cluster, check_made_by, "cluster", "parallel::makeCluster", "cluster")
  )
  structure(control, class = "qb_control")
}

check_path <- function(x, arg) {
  if (!is.character(x) || length(x) != 1 || is.na(x) || !nzchar(x)) {
    refuse_argument(x, arg, "the path of a file")
  }
  path.expand(x)
}

check_projected <- function(projected) {
  known <- c("radius", "floor", "lipschitz")
  if (!is.list(projected) || is.null(projected$radius) || !all(names(projected) %in% known)) {
    abort("{.arg projected} must be a list with {.arg radius}, and perhaps {.arg {known[-1]}}.")
  }
  projected$floor <- projected$floor %||% 0.01
  Map(check_positive, projected, names(projected))
}

# These draw no random numbers. What is dealt at random beside them, such as held-out cells, takes a
# fixed seed, so that they neither depend on R's stream nor move it.
steady_methods <- c("vb", "map", "ep")

# Draws the seed, for work that comes before the method's own.
seeded <- function(control, method = "random") {
  check_made_by(control, "control", "qb_control")
  # The verbs that can use these have taken them out by now.
  if (!is.null(control$checkpoint) || !is.null(control$cluster)) {
    abort("Only {.fn qb_complete} and {.fn qb_nmf} take a {.arg checkpoint} or a {.arg cluster}.")
  }
  control$seed <- control$seed %||%
    if (method %in% steady_methods) 1L else sample.int(.Machine$integer.max, 1)
  control
}

# Runs `code` on a stream of its own, which is the same under every RNGkind() and leaves the user's
# stream where it was.
with_own_seed <- function(seed, code) {
  withr::with_seed(seed, code, "Mersenne-Twister", "Inversion", "Rejection")
}

# Fills in what the user left to the method. Samplers have no tolerance.
resolve_control <- function(control, iterations, tolerance = NULL) {
  control <- seeded(control)
  if (!is.null(tolerance)) {
    control$iterations <- control$iterations %||% iterations
    control$tolerance <- control$tolerance %||% tolerance
    return(control)
  }
  control$iterations <- control$iterations %||% min(
    max(iterations, 2 * control$warmup), .Machine$integer.max
  )
  control$warmup <- control$warmup %||% (control$iterations %/% 4)
  if (control$warmup >= control$iterations) {
    abort(
      "{.arg warmup} ({control$warmup}) must be less than {.arg iterations}, which includes it."
    )
  }
  control
}

# For a fit made on the way to another, such as a sampler's start. It runs as `control` says, but
# has its own stopping rule.
inner_control <- function(control, iterations = NULL, tolerance = NULL, progress = control$progress,
                          seed = 0) {
  qb_control(
    control$threads, seed, iterations, tolerance, progress = progress, kernels = control$kernels
  )
}

# For work on a finished fit, which may since have moved to a smaller machine.
present_control <- function(fit) {
  threads <- check_count(getOption("quasibayes.threads", 2), "threads")
  replace(fit$control, "threads", min(fit$control$threads, threads))
}

# The draws that each chain keeps, when one draw takes `doubles`.
draws_to_keep <- function(control, doubles) {
  round_bytes <- 8 * doubles * control$chains
  affordable <- floor(control$draw_memory / round_bytes)
  kept <- min(control$iterations - control$warmup, affordable)
  if (affordable < 2) {
    abort(
      "Two draws from each chain need {bytes_texts(2 * round_bytes)}, above their budget.",
      "Raise {.code qb_control(draw_memory = )}, or use fewer chains."
    )
  }
  check_memory(doubles * kept * control$chains, "Keeping the draws", "Lower `draw_memory`")
  kept
}
