# A mixture's rows, as the core reads them. A *stream* is a list of the `state` of the earlier rows,
# the `batch`, the batch with `guesses` in its holes, and the variances of its `rounding`.

point_matrix <- function(x, arg, axis = NULL) {
  if (is.null(dim(x)) && is.atomic(x) && !is.null(x)) {
    if (isTRUE(axis$size > 1)) {
      abort("{.arg {arg}} must be a table. To pick one row, use {.code drop = FALSE}.")
    }
    if (is.factor(x)) refuse_argument(x, arg, "numbers")
    x <- as.matrix(x)
  }
  x <- dense_values(without_ids(x, arg, axis$labels), arg)
  if (is.null(axis)) without_empty_columns(x) else matched_points(x, axis, arg)
}

# A mixture takes holes, so rows can do without a column.
matched_points <- function(x, axis, arg) {
  tryCatch(matched_columns(x, axis, arg), qb_error = function(error) {
    abort(
      "{conditionMessage(error)}",
      if (ncol(x) < axis$size) "If a column was not measured, add it as a column of NA."
    )
  })
}

# Without names, later batches could not be matched, so such a column stays as a constant.
without_empty_columns <- function(x) {
  empty <- if (anyNA(x) && !is.null(colnames(x))) matrixStats::colAlls(is.na(x))
  if (!any(empty) || all(empty)) {
    return(x)
  }
  note("Left out, as empty: {.field {colnames(x)[empty]}}.")
  x[, !empty, drop = FALSE]
}

blank_points <- function(x) if (anyNA(x)) which(matrixStats::rowAlls(is.na(x)))

without_blank_points <- function(x) {
  blank <- blank_points(x)
  if (length(blank) == nrow(x) || ncol(x) == 0) {
    abort("{.arg x} has no value, so there is nothing to cluster.")
  }
  if (length(blank) == 0) {
    return(x)
  }
  note_blank_rows(length(blank))
  x[-blank, , drop = FALSE]
}

plain_stream <- function(batch, start, control) {
  state <- start$state %||% empty_sketch(ncol(batch))
  list(
    state = state, batch = batch, guesses = with_guesses(batch, t(state$means), control),
    rounding = rounding_variances(batch, start)
  )
}

empty_sketch <- function(columns) {
  list(
    counts = double(), components = integer(), means = matrix(0, columns, 0),
    scatters = matrix(0, columns * (columns + 1) / 2, 0)
  )
}

# Each hole takes the mean of `count` like rows, among some of the batch's and the `earlier` points.
with_guesses <- function(x, earlier, control, count = 1) {
  if (!anyNA(x)) {
    return(x)
  }
  donors <- rbind(x[evenly(nrow(x), 300), , drop = FALSE], earlier)
  unseen <- which(matrixStats::colAlls(is.na(donors)))
  holders <- stats::na.omit(vapply(unseen, function(j) match(FALSE, is.na(x[, j])), 0L))
  donors <- rbind(donors, x[unique(holders), , drop = FALSE])
  cpp_stream_guesses(x, donors, list(scale = group_scales(donors), count = count), control)
}

# A column's standard deviation or, if that is far less, the spread of one group in it. The densest
# quarter of a normal column is 0.64 deviations wide, so only a gap or a wild value changes it.
group_scales <- function(x) {
  apply(x[evenly(nrow(x), 2000), , drop = FALSE], 2, function(values) {
    distinct <- sort(unique(values))
    if (length(distinct) < 2) {
      return(Inf)
    }
    reach <- max(length(distinct) %/% 4, min(length(distinct) - 2, 8), 1)
    quarter <- min(diff(distinct, reach))
    min(stats::sd(values, na.rm = TRUE), 3 * quarter)
  })
}

# Where a column's values hardly tie, rows that are the same throughout are one record, repeated.
# Counted each time, every one would be a cluster. One row that is common, such as zeros, is real.
without_repeats <- function(x) {
  sample <- x[evenly(nrow(x), 2000), , drop = FALSE]
  keys <- drop(replace(sample, is.na(sample), pi) %*% (1 / sqrt(seq_len(ncol(x)) + 1)))
  repeated <- duplicated(keys)
  if (ncol(x) < 2 || length(unique(keys[repeated])) < max(5, sum(!repeated) / 10)) {
    return(x)
  }
  distinct <- apply(sample[!repeated, , drop = FALSE], 2, function(values) length(unique(values)))
  if (sum(distinct > 0.9 * sum(!repeated)) < 2) {
    return(x)
  }
  kept <- unique(x)
  note("{nrow(x) - nrow(kept)} row{?s} repeat others exactly, so each counts once in the fit.")
  kept
}

# The step to which a column was rounded, or 0 if nothing ties. It is the smallest gap, unless most
# rows are on a coarser grid, as when a few were measured more finely.
rounding_step <- function(values, tied_before) {
  values <- sort(values)
  starts <- c(TRUE, diff(values) > 1e-12 * pmax(abs(values[-1]), stats::median(abs(values))))
  if (sum(starts) < 2 || all(starts) && !tied_before) {
    return(0)
  }
  counts <- tabulate(cumsum(starts))
  values <- values[starts]
  common <- which(counts >= 3)
  # From each common value to the nearest that is about as common.
  steps <- vapply(common, function(k) {
    min(abs(values[setdiff(common[counts[common] >= counts[k] / 4], k)] - values[k]), Inf)
  }, 0)
  steps <- rep(steps, counts[common] * is.finite(steps))
  if (length(common) > 3 && length(steps) > sum(counts) / 2) {
    stats::median(steps)
  } else {
    min(diff(values))
  }
}

rounding_variances <- function(x, start) {
  x <- x[evenly(nrow(x), 2000), , drop = FALSE]
  before <- start$settings$rounding %||% double(ncol(x))
  held <- start$state$counts == 1
  if (!is.null(start)) x <- rbind(x, t(start$state$means[, held, drop = FALSE]))
  found <- vapply(seq_len(ncol(x)), function(j) rounding_step(x[, j], before[j] > 0)^2 / 12, 0)
  if (all(held)) {
    return(found)
  }
  # A short batch says little, beside the rows that are pooled.
  ifelse(before > 0 & (found == 0 | found > before | nrow(x) < 100), before, found)
}

note_codes <- function(fit) {
  gaps <- fit$posterior$gaps
  coded <- grepl(
    "^-?9{3,}$", format(gaps[3, ], scientific = FALSE, trim = TRUE, drop0trailing = TRUE)
  )
  if (is.null(fit$span) && any(coded)) {
    note(
      "{gaps[3, coded][1]} is taken as a value. If it means missing, use NA.",
      "It is in {.field {unique(mixture_columns(fit)[fit$posterior$columns[gaps[1, coded]]])}}."
    )
  }
}
