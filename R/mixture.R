#' Cluster points, at once or as a stream
#'
#' Give `qb_mixture()` a table of numbers, and it finds how many clusters the rows form. To go on
#' with more rows, pass the fit as `start`. Each row is read once and need not be kept, so time and
#' memory for a batch do not grow with the past. New clusters are found as they appear.
#'
#' The rows are described by normal *components*. A *cluster* is a set of components with no clear
#' dip in the density between them. So a skewed group is one cluster, and so is a curved one of a
#' thousand rows or so. Groups that run into each other are one too: if you know how many there are,
#' give `clusters`. Without it, a far outlier is a cluster of its own. No column's units or origin
#' matter. Clusters are numbered in the order that they first appeared, so numbers change only when
#' clusters split or merge.
#'
#' @section Method:
#' **Columns.** Constant columns, and totals of others, are ignored. A vast gap in a column is
#' narrowed, so that a code such as 999999 does not set its scale. A column with tied values is
#' taken as rounded, and rows that are plainly repeated records count once. Holes are drawn from
#' their row's component. A table of over 50 columns is clustered in those of its first 30 principal
#' components that stand above the noise. They turn as batches arrive, and its centres are those
#' that they can express.
#'
#' **Components.** Each has its own covariance, or one with no correlations, or all share one. The
#' posterior weighs the three. Means and covariances are normal and inverse Wishart, at scales that
#' are learnt, and `K` components have a prior weight of `K^-6`. A search from nine starts or more
#' finds where the chains begin. Up to 5,000 rows it goes on to dissolve, cut and reshuffle
#' components, for as long as that finds better partitions. The chains then run until they agree on
#' the count, or for a few seconds; the summary says if they still differ. For longer, raise
#' `iterations` in [qb_control()]. The labels are those of a typical draw with the likeliest count.
#' Where a table has ten components or so, several partitions may be about as good. The count's
#' probabilities are then rough, and can change with the seed.
#'
#' **Streams.** The fit remembers at most 600 *blobs*, each with the count, mean and scatter of some
#' nearby points. The chains sample partitions of the blobs, so an early split or merge can be
#' undone. In a first batch of up to 2,000 rows each point moves alone. Later, a blob's points move
#' together. That makes the count look surer than it is, and where clusters overlap their border
#' keeps some of its early error.
#'
#' Li, Guedj and Loustau (2018) instead draw centres from a quasi-posterior of the k-means loss,
#' and prove a bound on the regret. That method rereads every past point for each new one. Its count
#' depends on the data's units, and keeps rising on a fixed mixture, since more centres always lower
#' the loss. This fit avoids all three, and has no regret bound.
#'
#' @section What a fit holds:
#' It holds its blobs and the latest batch's cluster numbers, but no row's name or ID, and no column
#' that it left out. **Up to 600 rows the blobs are the rows' own values**, which later batches need
#' in order to undo an early mistake. To pass on the clusters alone, share `summary(fit)`.
#'
#' Beyond 600 rows each blob pools three rows or more, unless its component has fewer, as an
#' outlier's may. After a batch of under 30 rows, up to 29 rows may still wait to be pooled. Pooling
#' keeps the rows' values out of the fit, but is no formal guarantee of privacy.
#'
#' @param x A numeric matrix or data frame with a row for each point, or a numeric vector for one
#'   column. It may hold `NA`. Blank rows are left out, with a note, and so are [IDs][qb_columns]
#'   and columns that are empty or not numeric.
#' @param max_clusters A whole number up to 200: a ceiling on the components, and so on the
#'   clusters. `NULL` takes that of `start`, or else 50.
#' @param start A fit made by `qb_mixture()` on the earlier rows, or `NULL`. Columns are matched by
#'   name.
#' @param ... Must be empty: later arguments are given by name.
#' @param clusters A whole number up to 200, which fixes the number of clusters. `NULL` takes that
#'   of `start`, or else finds it.
#' @param control Settings made by [qb_control()].
#' @return A list of class `qb_mixture`. [qb_rank()] gives the likeliest number of clusters. See
#'   [predict.qb_mixture()] for labels, the summary and plots.
#' @references Li, Guedj and Loustau (2018). A quasi-Bayesian perspective to online clustering.
#'   *Electronic Journal of Statistics* 12.
#'
#'   Miller and Harrison (2018). Mixture models with a prior on the number of components. *Journal
#'   of the American Statistical Association* 113.
#' @examples
#' fit <- qb_mixture(iris[1:50, 1:4])
#' qb_rank(fit)
#' fit <- qb_mixture(iris[51:150, 1:4], start = fit)
#' table(predict(fit, iris[1:4]), iris$Species)
#' plot(fit)
#' @export
qb_mixture <- function(x, max_clusters = NULL, start = NULL, ..., clusters = NULL,
                       control = qb_control()) {
  check_no_dots(...)
  if (!is.null(start)) start <- check_fit(check_made_by(start, "start", "qb_mixture"))
  x <- point_matrix(x, "x", start$axis)
  batch <- without_repeats(without_blank_points(x))
  settings <- mixture_settings(max_clusters, clusters, start)
  control <- seeded(control)
  stream <- if (needs_span(x, start)) {
    projected_stream(batch, start, control)
  } else {
    plain_stream(batch, start, control)
  }
  settings$rounding <- stream$rounding
  found <- run_mixture(stream, settings, control, nrow(batch))
  fit <- new_fit(
    "qb_mixture",
    call = verb_call(match.call(), "qb_mixture"), method = "gibbs", settings = settings,
    nobs = sum(found$state$counts), axis = start$axis %||% column_axis(x), span = stream$span,
    state = found$state, posterior = found$posterior, rhat = found$rhat, seed = control$seed,
    control = found$control
  )
  fit$labels <- unname(cluster_chances(fit, x, briefly = TRUE))
  note_codes(fit)
  check_cluster_count(fit, default_ceiling = is.null(max_clusters))
}

# Where sweeps are cheap, chains may run for seconds; where they are dear, as long as they must to
# settle the labels. Blobs of many points seldom change their component, so they need fewer. So does
# a batch that adds little, since batches may come by the hundred. A round of refinement costs about
# eight sweeps.
mixture_sweeps <- function(rows, columns, fresh) {
  # What the components share costs as much to learn as some 400 rows do to move.
  work <- (rows + 400) * (80 + columns^2)
  longest <- if (rows > 2000) 16 * (1 + (rows <= 5000)) else 1.2e8 / work
  if (fresh < rows / 10) longest <- min(longest, 40)
  first <- min(max(longest, 16), 96)
  list(
    first = round(first), doublings = min(floor(log2(max(longest / first, 1))), 5),
    refinements = if (fresh < rows / 10 || rows > 5000) 0 else round(min(max(longest / 8, 2), 24))
  )
}

run_mixture <- function(stream, settings, control, fresh) {
  sweeps <- mixture_sweeps(sum(stream$state$counts, nrow(stream$batch)), ncol(stream$batch), fresh)
  rounds <- length(chain_stretches(chain_rule(sweeps$doublings), control))
  control <- resolve_control(control, sweeps$first)
  rhat <- NA
  round <- 0
  goes_on <- function(trace) {
    trace <- trace[, "clusters", drop = FALSE]
    rhat <<- posterior::rhat_basic(matrix(trace, ncol = control$chains))
    round <<- round + 1
    # So many draws give the likeliest count's probability a standard error of 0.035.
    likeliest <- max(tabulate(trace)) / length(trace)
    rule <- chain_rule(sweeps$doublings, ess = 800 * likeliest * (1 - likeliest))
    round < rounds && !has_settled(trace, replace(control, "warmup", 0), rule)
  }
  settings$refinements <- sweeps$refinements
  found <- run_core(
    \(report) cpp_stream_read(
      stream$state, stream$batch, stream$guesses, settings, goes_on, control
    ),
    replace(control, "progress", FALSE), sampling = FALSE
  )
  c(found, list(rhat = if (is.null(settings[["clusters"]])) rhat, control = control))
}

mixture_settings <- function(max_clusters, clusters, start) {
  within_limit <- function(count, arg, least) {
    if (!is.null(count)) check_count(check_number(count, arg, least, 200), arg)
  }
  clusters <- within_limit(clusters, "clusters", 1) %||% start$settings[["clusters"]]
  least <- max(1, clusters, length(start$posterior$sizes))
  ceiling <- within_limit(max_clusters, "max_clusters", least) %||%
    max(start$settings$max_clusters %||% 50L, clusters)
  list(max_clusters = ceiling, clusters = clusters)
}

check_cluster_count <- function(fit, default_ceiling) {
  asked <- fit$settings[["clusters"]]
  if (!is.null(asked) && qb_rank(fit) < asked) {
    abort("{.arg x} has too few different rows for {asked} clusters.")
  }
  if (length(fit$posterior$sizes) == fit$settings$max_clusters && default_ceiling) {
    warn("The components have reached their ceiling. Raise {.arg max_clusters}.")
  }
  fit
}
