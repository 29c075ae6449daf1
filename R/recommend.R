#' Recommend the best columns for each row
#'
#' Ranks each row's unseen columns, such as a user's unrated films. It works in blocks, and never
#' forms the whole matrix.
#'
#' @param fit A fit made by [qb_complete()], or by [qb_project()] from one.
#' @param rows A vector of the rows' IDs, or `NULL` for all. As in [predict.qb_lowrank()], numbers
#'   are indices unless the fit was made with a formula. An unseen ID gets the prior's ranking.
#' @param n A whole number of columns for each row. A row gets fewer if fewer are left.
#' @param exclude What to leave out besides the observed cells: a vector of columns' IDs, a data
#'   frame of cells as `predict()` takes it, or `NULL`.
#' @param ... Must be empty: later arguments are given by name.
#' @param candidates A vector of the columns' IDs to choose among, or `NULL` for all.
#' @param by A string. `"mean"` ranks by the posterior mean; `"lower"` by the lower end of the
#'   credible interval, for safe choices; `"upper"` by its upper end, to explore; and `"draw"` by
#'   one posterior draw from R's generator, which is Thompson sampling. The two ends cost many times
#'   more.
#' @param level A number between 0 and 1: the probability of that interval.
#' @return A data frame with the row's and the column's IDs, the `rank` from 1, the `score` that was
#'   ranked, and the cell's credible interval: `fit`, `se`, `lwr` and `upr`.
#' @examples
#' # Which unweighed days would have found each chick heaviest?
#' fit <- qb_complete(weight ~ Chick + Time, ChickWeight)
#' qb_recommend(fit, rows = c(16, 18), n = 2)
#' qb_recommend(fit, rows = 18, n = 2, exclude = c(20, 21), by = "lower")
#' @export
qb_recommend <- function(fit, rows = NULL, n = 10, exclude = NULL, ..., candidates = NULL,
                         by = c("mean", "lower", "upper", "draw"), level = 0.8) {
  check_no_dots(...)
  data <- check_completion(fit)$data
  by <- check_choice(by, "by")
  level <- check_probability(level, "level")
  check_memory(10 * sum(axis_sizes(data)), "Indexing the rows and columns", "Drop the empty ones")
  rows <- asked_lines(data, 1, rows, "rows")
  cols <- asked_lines(data, 2, candidates, "candidates")
  cells <- Map(
    c, excluded_cells(data, exclude, list(rows, cols)), ignored_cells(data, list(rows, cols))
  )
  if (!is.null(exclude) && length(dim(exclude)) != 2) {
    cols <- lapply(cols, `[`, !cols$labels %in% asked_lines(data, 2, exclude, "exclude")$labels)
  }
  n <- min(check_count(n, "n"), length(cols$positions))
  if (n == 0) abort("No column is left to recommend.")
  check_memory(
    16 * as.double(n) * length(rows$positions), "The recommendations", "Ask for fewer rows"
  )
  slots <- cell_slots(data, list(row = rows$positions, col = cols$positions))
  places <- Map(function(axis, lines) {
    match(seq_len(max(axis$size, lines$keys, cells$row, cells$col)), lines$keys, 0L)
  }, data$axes, list(rows, cols))
  best <- best_columns(fit, slots, n, by, level, list(seen_cells(data), cells), places)
  found <- which(best$columns > 0)
  row <- (found - 1L) %/% n + 1L
  col <- best$columns[found]
  slots <- list(row = slots$row[row], col = slots$col[col])
  warn_unlinked(data, slots)
  intervals <- slot_intervals(fit, slots, "credible", level)
  table <- data.frame(
    rows$ids[row], cols$ids[col], rank = (found - 1L) %% n + 1L, score = best$scores[found],
    intervals
  )
  stats::setNames(table, make.unique(c(data$columns %||% c("row", "column"), names(table)[-(1:2)])))
}

seen_cells <- function(data) {
  if (is.null(data$shards)) {
    return(data[c("row", "col")])
  }
  note("The observations stayed on the workers, so only what {.arg exclude} names is left out.")
  list(row = integer(), col = integer())
}

# The distinct `ids` asked for along an axis, with their `positions`, `labels` and distinct `keys`.
asked_lines <- function(data, k, ids, arg) {
  axis <- data$axes[[k]]
  if (is.null(ids)) {
    positions <- seq_len(axis$size)
    ids <- axis_ids(axis, positions)
  } else {
    if (is.logical(ids)) refuse_argument(ids, arg, "IDs or indices")
    ids <- unique(ids)
    positions <- axis_positions(axis, ids, arg, data$source == "long")
    if (anyNA(positions)) abort("{.arg {arg}} has a missing ID.")
    unseen <- sum(positions == 0)
    if (unseen > 0 && arg != "exclude") {
      note("In {.arg {arg}}, {unseen} ID{?s} {?is/are} new, and take{?s/} the prior.")
    }
  }
  labels <- line_labels(positions, ids)
  keys <- ifelse(positions > 0, positions, axis$size + seq_along(positions))
  list(ids = ids, positions = positions, labels = labels, keys = keys)
}

# The cells that `exclude` lists, by the `keys` of the lines asked for.
excluded_cells <- function(data, exclude, lines) {
  if (length(dim(exclude)) != 2) {
    return(list(row = integer(), col = integer()))
  }
  if (isS4(exclude) || is.logical(exclude)) {
    abort("{.arg exclude} must list cells, as {.code which(mask, arr.ind = TRUE)} does.")
  }
  cell_keys(newdata_cells(data, exclude), lines)
}

# A projection learns nothing from a column that its parent never saw, but the row has seen it.
ignored_cells <- function(data, lines) {
  ignored <- data$ignored
  cell_keys(list(row = ignored$row, col = ignored$col, ids = list(NULL, ignored$col_id)), lines)
}

cell_keys <- function(cells, lines) {
  keys <- Map(function(positions, ids, lines) {
    as.integer(lines$keys[match(line_labels(positions, ids), lines$labels)])
  }, cells[1:2], cells$ids, lines)
  lapply(keys, `[`, !is.na(keys$row) & !is.na(keys$col))
}

# What tells lines apart, unseen ones included.
line_labels <- function(positions, ids) {
  unseen <- which(positions == 0)
  replace(as.character(positions), unseen, sprintf("new %s", id_labels(ids[unseen], "ID")))
}

best_columns <- function(fit, slots, n, by, level, excluded, places) {
  posterior <- fit$posterior
  units <- lapply(cell_units(posterior, slots$col), rep_len, length(slots$col))
  needed <- c("factors", "offsets", "unseen", if (by != "mean") "covariance")
  needed <- intersect(needed, names(posterior$rows))
  for (k in 1:2) {
    side <- c("rows", "cols")[k]
    posterior[[side]][needed] <- select_slots(posterior[[side]][needed], slots[[k]])
    if (by == "mean") posterior[[side]]["covariance"] <- list(NULL)
  }
  if (by == "draw") {
    posterior <- draw_factors(posterior, picked_draws(posterior, 1L), present_control(fit))
  }
  probability <- switch(by, lower = (1 - level) / 2, upper = (1 + level) / 2, NaN)
  ranking <- list(
    count = n, probability = probability, deviate = stats::qnorm(probability),
    centres = units$centre, scales = units$scale
  )
  cpp_best_columns(posterior, ranking, excluded, places, present_control(fit))
}
