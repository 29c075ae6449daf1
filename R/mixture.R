#' Cluster a stream of points
#'
#' Give `qb_mixture()` a table of numbers, and it finds how many clusters the rows form. To go on
#' with more rows, pass the fit as `start`. Each row is read once and need not be kept, so time and
#' memory for a batch do not grow with the past. New clusters are found as they appear.
#'
#' A *cluster* is a normal distribution with its own mean and covariance. A group of another shape,
#' or a far outlier, may therefore count as several clusters, the more so as the rows grow. No
#' column's units or origin matter. Clusters are numbered in the order that they first appeared, so
#' numbers change only when clusters split or merge.
#'
#' @section Method:
#' The fit remembers at most 600 *blobs*, each with the count, mean and scatter of some nearby
#' points. After each batch, and now and then within a long one, two chains sample partitions of the
#' blobs into clusters, for 100 sweeps, or 32 beyond 5,000 rows. So an early split or merge can be
#' undone. Up to 600 rows a blob is one point, and the posterior is exact. Beyond that, a blob's
#' points move together. That makes the count look surer than it is, and where clusters overlap
#' their border keeps some of its early error.
#'
#' The prior gives `K` components a weight of `K^-6`, and uniform shares. Their means and
#' covariances are normal and inverse Wishart, at scales that are learnt. A column with tied values
#' is taken as rounded to its smallest gap.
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
#' Beyond 600 rows each blob pools three rows or more, unless its cluster has fewer. After a batch
#' of under 30 rows, up to 29 rows may still wait to be pooled. Pooling keeps the rows' values out
#' of the fit, but is no formal guarantee of privacy.
#'
#' @param x A numeric matrix or data frame with a row for each point and up to 50 columns, or a
#'   numeric vector for one column. A row with a missing value is left out, with a note, and so are
#'   [IDs][qb_columns] and columns that are empty or not numeric.
#' @param max_clusters A whole number up to 200: a ceiling on the count. `NULL` takes that of
#'   `start`, or else 50.
#' @param start A fit made by `qb_mixture()` on the earlier rows, or `NULL`. Columns are matched by
#'   name.
#' @param ... Must be empty: later arguments are given by name.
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
#' plot(fit, columns = c("Petal.Length", "Petal.Width"))
#' @export
qb_mixture <- function(x, max_clusters = NULL, start = NULL, ..., control = qb_control()) {
  check_no_dots(...)
  if (!is.null(start)) check_fit(check_made_by(start, "start", "qb_mixture"))
  blank <- if (length(dim(x)) == 2 && !isS4(x) && anyNA(x)) is_blank_row(x)
  x <- point_matrix(x, "x", start$axis)
  batch <- complete_points(x, blank)
  # Blobs of many points seldom change their cluster, so more sweeps would add little.
  control <- resolve_control(control, if (sum(start$nobs, nrow(batch)) > 5000) 32 else 100)
  settings <- list(
    max_clusters = cluster_ceiling(max_clusters, start),
    rounding = rounding_variances(batch, start)
  )
  state <- start$state %||% empty_sketch(ncol(x))
  found <- run_core(
    function(report) cpp_stream_read(state, batch, settings, control),
    replace(control, "progress", FALSE), sampling = FALSE
  )
  fit <- new_fit(
    "qb_mixture",
    call = verb_call(match.call(), "qb_mixture"), method = "gibbs", settings = settings,
    nobs = sum(found$state$counts), axis = start$axis %||% column_axis(x), state = found$state,
    posterior = found$posterior, seed = control$seed, control = control
  )
  fit$labels <- unname(cluster_chances(fit, x, briefly = TRUE))
  warn_of_count(fit, default_ceiling = is.null(max_clusters))
  fit
}

warn_of_count <- function(fit, default_ceiling) {
  if (fit$nobs >= 10 && qb_rank(fit) > fit$nobs / 2) {
    warn(
      "Most clusters hold one row, since the rows are too few for the columns.",
      "Add rows, or cluster the first principal components, from {.fn prcomp}."
    )
  } else if (qb_rank(fit) == fit$settings$max_clusters && default_ceiling) {
    warn("The count has reached its ceiling of {qb_rank(fit)}. Raise {.arg max_clusters}.")
  }
}

most_mixture_columns <- 50

point_matrix <- function(x, arg, axis = NULL) {
  if (is.null(dim(x)) && is.atomic(x) && !is.null(x)) {
    if (isTRUE(axis$size > 1)) {
      abort("{.arg {arg}} must be a table. To pick one row, use {.code drop = FALSE}.")
    }
    if (is.factor(x)) refuse_argument(x, arg, "numbers")
    x <- as.matrix(x)
  }
  x <- without_ids(x, arg, axis$labels)
  if (is.null(axis) && NCOL(x) > most_mixture_columns) {
    abort(
      "{.arg {arg}} has {ncol(x)} columns, and a mixture takes up to {most_mixture_columns}.",
      "Cluster their first principal components, from {.fn prcomp}."
    )
  }
  x <- dense_values(x, arg)
  if (is.null(axis)) without_empty_columns(x) else matched_columns(x, axis, arg)
}

# One would leave no row complete. Without names, later batches could not be matched.
without_empty_columns <- function(x) {
  empty <- if (anyNA(x) && !is.null(colnames(x))) matrixStats::colAlls(is.na(x))
  if (!any(empty) || all(empty)) {
    return(x)
  }
  note("Left out, as empty: {.field {colnames(x)[empty]}}.")
  x[, !empty, drop = FALSE]
}

complete_points <- function(x, blank) {
  gaps <- if (anyNA(x)) which(matrixStats::rowAnyNAs(x))
  if (length(gaps) == nrow(x) || ncol(x) == 0) {
    abort("{.arg x} has no complete row, so there is nothing to cluster.")
  }
  if (length(gaps) == 0) {
    return(x)
  }
  note_blank_rows(sum(blank))
  holed <- setdiff(gaps, which(blank %||% FALSE))
  if (length(holed) > 0) {
    note("Left out {length(holed)} row{?s} with a missing value, from row {holed[1]} on.")
  }
  x[-gaps, , drop = FALSE]
}

cluster_ceiling <- function(max_clusters, start) {
  if (is.null(max_clusters)) {
    return(start$settings$max_clusters %||% 50L)
  }
  least <- if (is.null(start)) 1 else qb_rank(start)
  check_count(check_number(max_clusters, "max_clusters", least, 200), "max_clusters")
}

# A column with ties has been rounded, to no more than the smallest gap that it has shown.
rounding_variances <- function(x, start) {
  x <- x[evenly(nrow(x), 2000), , drop = FALSE]
  if (!is.null(start)) x <- rbind(x, t(start$state$means[, start$state$counts == 1, drop = FALSE]))
  before <- start$settings$rounding %||% double(ncol(x))
  vapply(seq_len(ncol(x)), function(j) {
    gaps <- diff(sort(x[, j]))
    tied <- gaps <= 1e-12 * max(abs(x[, j]))
    variances <- c(gaps[!tied]^2 / 12, if (before[j] > 0) before[j])
    if (length(variances) > 0 && (any(tied) || before[j] > 0)) min(variances) else 0
  }, 0)
}

# The prior starts as one round cluster. From a tighter one, wide data would scatter at once.
empty_sketch <- function(columns) {
  list(
    counts = double(), clusters = integer(), means = matrix(0, columns, 0),
    scatters = matrix(0, columns * (columns + 1) / 2, 0),
    hyper = c(double(columns), -3, 1 + log(columns))
  )
}
