#' Control how a fit is computed
#'
#' These settings change how a posterior is computed, not which posterior it is.
#'
#' @param threads A whole number of threads. Results are identical on any number of them. The
#'   default is `getOption("quasibayes.threads", 2)`.
#' @param seed A whole number, or `NULL` to draw one from R's generator, so that [set.seed()] works.
#' @param iterations A whole number: the most sweeps that an optimiser runs, or the sweeps of each
#'   chain of a sampler, warm-up included. `NULL` takes the method's default.
#' @param tolerance A number. An optimiser stops when a sweep improves its objective by less than
#'   this for each unknown; 0 runs exactly `iterations` sweeps. `NULL` takes the method's
#'   default.
#' @param warmup A whole number of sweeps that each chain discards, or `NULL` for a quarter of
#'   `iterations`.
#' @param chains A whole number of chains for a sampler.
#' @param progress `TRUE` or `FALSE`: show a progress bar once a fit has run for two seconds?
#' @param ... Must be empty: later arguments are given by name.
#' @param draw_memory A number of bytes: the budget for a sampler's kept draws. If every draw after
#'   warm-up does not fit, evenly spaced ones are kept. R-hat and ESS still use every sweep.
#' @param kernels A string: `"auto"` uses AVX2 instructions where the processor has them, and
#'   `"portable"` never does. The two agree up to rounding.
#' @param batch_size A whole number of rows in each minibatch of stochastic VB, or `NULL` for the
#'   method's default.
#' @param projected `NULL`, or a list that makes stochastic VB for a vector of parameters run
#'   exactly the algorithm of Alquier and Ridgway's theorem: `iterations` (10,000) steps of one
#'   fixed size on all the data, each projected on a ball, and then averaged. `radius` bounds the
#'   norm of the mean and the covariance's root together. `floor` (0.01) is the least diagonal of
#'   that root. `lipschitz` bounds the root mean square of the gradient, and is known for logistic
#'   regression. The step is far too small for daily use. The fit's `guarantee` has the bound that
#'   it earns.
#' @return A list of class `qb_control`.
#' @examples
#' qb_complete(volcano, max_rank = 5, control = qb_control(iterations = 10, tolerance = 0))
#' @export
qb_control <- function(threads = getOption("quasibayes.threads", 2), seed = NULL, iterations = NULL,
                       tolerance = NULL, warmup = NULL, chains = 4, progress = TRUE, ...,
                       draw_memory = 256e6, kernels = c("auto", "portable"), batch_size = NULL,
                       projected = NULL) {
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
    projected = check_optional(projected, check_projected)
  )
  structure(control, class = "qb_control")
}

check_projected <- function(projected) {
  known <- c("radius", "floor", "lipschitz")
  if (!is.list(projected) || is.null(projected$radius) || !all(names(projected) %in% known)) {
    abort("{.arg projected} must be a list with {.arg radius}, and perhaps {.arg {known[-1]}}.")
  }
  projected$floor <- projected$floor %||% 0.01
  Map(check_positive, projected, names(projected))
}

# Draws the seed, for work that comes before the method's own.
seeded <- function(control) {
  check_made_by(control, "control", "qb_control")
  control$seed <- control$seed %||% sample.int(.Machine$integer.max, 1)
  control
}

# Fills in what the user left to the method. Samplers have no tolerance.
resolve_control <- function(control, iterations, tolerance = NULL) {
  control <- seeded(control)
  if (!is.null(tolerance)) {
    control$iterations <- control$iterations %||% iterations
    control$tolerance <- control$tolerance %||% tolerance
    return(control)
  }
  control$iterations <- control$iterations %||% max(iterations, 2 * control$warmup)
  control$warmup <- control$warmup %||% (control$iterations %/% 4)
  if (control$warmup >= control$iterations) {
    abort(
      "{.arg warmup} ({control$warmup}) must be less than {.arg iterations}, which includes it."
    )
  }
  control
}

# For the variational fit that a sampler starts from.
start_control <- function(control) qb_control(control$threads, 0, kernels = control$kernels)

# The draws that each chain keeps, when one draw takes `doubles`.
draws_to_keep <- function(control, doubles) {
  round_bytes <- 8 * doubles * control$chains
  affordable <- floor(control$draw_memory / round_bytes)
  kept <- min(control$iterations - control$warmup, affordable)
  if (affordable < 2) {
    abort(
      "Two draws from each chain need {bytes_text(2 * round_bytes)}, above their budget.",
      "Raise {.code qb_control(draw_memory = )}, or use fewer chains."
    )
  }
  check_memory(doubles * kept * control$chains, "Keeping the draws", "Lower `draw_memory`")
  kept
}
