#' Recommend the best columns for each row
#'
#' Give it a fit to ratings or clicks, with users as rows and items as columns. It lists each user's
#' best items among those that they have not rated. For a top ten from a whole catalogue of ratings,
#' give `by = "likely"`. `vignette("recommending")` is a guide. It never forms the whole matrix,
#' and skips columns that cannot make a list, so the lists are exact. Of two equal scores, the
#' earlier column's comes first.
#'
#' @param fit A fit made by [qb_complete()], or by [qb_project()] from one.
#' @param rows A vector of the rows' IDs, or `NULL` for all. As in [predict.qb_lowrank()], numbers
#'   are indices unless the fit was made with a formula. An unseen ID gets the prior's ranking.
#' @param n A whole number of columns for each row. A row gets fewer if fewer are left.
#' @param exclude What to leave out besides the observed cells: a vector of columns' IDs, a data
#'   frame of cells as `predict()` takes it, or `NULL`.
#' @param ... Must be empty: later arguments are given by name.
#' @param candidates A vector of the columns' IDs to choose among, or `NULL` for all.
#' @param by A string: what to rank by.
#'   * `"mean"`, the value that [predict()][predict.qb_lowrank] gives. This is right when the row
#'     will meet the column anyway, as with a shortlist of `candidates`, and for clicks. Over a
#'     whole catalogue it favours rare columns that a few people loved.
#'   * `"likely"`, the chance of being both chosen and liked. This is right for a top ten from a
#'     whole catalogue of ratings. A second fit takes each rating as a click, and scores how likely
#'     the row is to choose the column. That score multiplies the chance of a value of at least
#'     `liked`.
#'   * `"lower"` or `"upper"`, an end of the credible interval: for safe choices, or to explore.
#'   * `"draw"`, one posterior draw from R's generator. Each call gives another list, and so tries
#'     uncertain columns now and then (Thompson sampling).
#'
#'   For speed, a binomial or ordinal fit first shortlists columns by their log odds, and lengthens
#'   the shortlist until its second half adds nothing to the result.
#' @param level A number between 0 and 1: the probability of the credible intervals.
#' @param liked For `"likely"`, a number or a level's label: the least value that counts as liked.
#'   `NULL` takes the mean of the observed values. Unless the family has levels, put it between two
#'   ratings: 3.5 for four stars or more.
#' @param chosen For `"likely"`, a fit of clicks to the same table, such as
#'   `qb_complete(~ user + item, ratings)`. `NULL` fits one in each call, so give it if you make
#'   many.
#' @return A data frame with the row's and the column's IDs, the `rank` from 1, the `score` that was
#'   ranked, and the cell's credible interval: `fit`, `se`, `lwr` and `upr`.
#' @seealso [qb_similar()], and [qb_validate()] to compare the lists with the most popular columns.
#' @examples
#' # Which unweighed days would have found each chick heaviest?
#' fit <- qb_complete(weight ~ Chick + Time, ChickWeight)
#' qb_recommend(fit, rows = c(16, 18), n = 2)
#' qb_recommend(fit, rows = 18, n = 2, exclude = c(20, 21), by = "lower")
#' @export
qb_recommend <- function(fit, rows = NULL, n = 10, exclude = NULL, ..., candidates = NULL,
                         by = c("mean", "lower", "upper", "draw", "likely"), level = 0.8,
                         liked = NULL, chosen = NULL) {
  check_no_dots(...)
  fit <- check_able(fit, "recommend", "qb_recommend()")
  data <- fit$data
  by <- check_choice(by, "by")
  if (by != "likely" && !(is.null(liked) && is.null(chosen))) {
    abort("{.arg liked} and {.arg chosen} go with {.code by = \"likely\"}.")
  }
  level <- check_probability(level, "level")
  check_memory(10 * sum(axis_sizes(data)), "Indexing the rows and columns", "Drop the empty ones")
  rows <- asked_lines(data, 1, rows, "rows")
  cols <- asked_lines(data, 2, candidates, "candidates")
  cells <- joined_cells(list(
    excluded_cells(data, exclude, list(rows, cols)), ignored_cells(data, list(rows, cols))
  ))
  if (!is.null(exclude) && length(dim(exclude)) != 2) {
    unwanted <- line_labels(asked_lines(data, 2, exclude, "exclude"))
    cols <- lapply(cols, `[`, !line_labels(cols) %in% unwanted)
  }
  n <- min(check_count(n, "n"), length(cols$positions))
  if (n == 0) abort("No column is left to recommend.")
  check_memory(
    16 * as.double(n) * length(rows$positions), "The recommendations", "Ask for fewer rows"
  )
  slots <- cell_slots(data, cells_of(rows$positions, cols$positions))
  places <- Map(function(axis, lines) {
    size <- max(axis$size, lines$keys, cells$index[[1]], cells$index[[2]])
    replace(integer(size), lines$keys, seq_along(lines$keys))
  }, data$axes, list(rows, cols))
  request <- list(slots = slots, excluded = list(seen_cells(data), cells), places = places)
  best <- best_columns(fit, request, n, by, level, liked, chosen)
  found <- which(best$columns > 0)
  row <- (found - 1L) %/% n + 1L
  col <- best$columns[found]
  slots <- cells_of(slots$index[[1]][row], slots$index[[2]][col])
  warn_unlinked(data, slots)
  intervals <- response_intervals(fit, slots, "credible", level)
  table <- list2DF(c(
    list(rows$ids[row], cols$ids[col], rank = (found - 1L) %% n + 1L, score = best$scores[found]),
    intervals
  ))
  stats::setNames(table, make.unique(c(mode_names(data), names(table)[-(1:2)])))
}

seen_cells <- function(data) {
  if (!on_workers(data)) {
    return(data["index"])
  }
  note("The observations stayed on the workers, so only what {.arg exclude} names is left out.")
  cells_of(integer(), integer())
}

# The distinct `ids` asked for along an axis, with their `positions` and distinct `keys`.
asked_lines <- function(data, k, ids, arg) {
  axis <- data$axes[[k]]
  if (is.null(ids)) {
    positions <- seq_len(axis$size)
    return(
      list(ids = axis$ids %||% axis$labels %||% positions, positions = positions, keys = positions)
    )
  }
  if (is.logical(ids)) refuse_argument(ids, arg, "IDs or indices")
  ids <- unique(ids)
  positions <- axis_positions(axis, ids, arg, data$source == "long")
  if (anyNA(positions)) abort("{.arg {arg}} has a missing ID.")
  unseen <- which(positions == 0)
  if (length(unseen) > 0 && arg != "exclude") {
    note("In {.arg {arg}}, {length(unseen)} ID{?s} {?is/are} new, and take{?s/} the prior.")
  }
  list(ids = ids, positions = positions, keys = replace(positions, unseen, axis$size + unseen))
}

# The cells that `exclude` lists, by the `keys` of the lines asked for.
excluded_cells <- function(data, exclude, lines) {
  if (length(dim(exclude)) != 2) {
    return(cells_of(integer(), integer()))
  }
  if (isS4(exclude) || is.logical(exclude)) {
    abort("{.arg exclude} must list cells, as {.code which(mask, arr.ind = TRUE)} does.")
  }
  request_keys(newdata_cells(data, exclude), lines)
}

# A projection learns nothing from a column that its parent never saw, but the row has seen it.
ignored_cells <- function(data, lines) {
  ignored <- data$ignored
  request_keys(list(index = ignored$index, ids = list(NULL, ignored$col_id)), lines)
}

request_keys <- function(cells, lines) {
  if (length(cells$index[[1]]) == 0) {
    return(cells_of(integer(), integer()))
  }
  keys <- Map(function(positions, ids, lines) {
    labels <- line_labels(list(positions = positions, ids = ids))
    as.integer(lines$keys[match(labels, line_labels(lines))])
  }, cells$index, cells$ids, lines)
  cells_at(list(index = keys), is_placed(list(index = keys)))
}

# What tells lines apart, unseen ones included.
line_labels <- function(lines) {
  unseen <- which(lines$positions == 0)
  labels <- sprintf("new %s", id_labels(lines$ids[unseen], "ID"))
  replace(as.character(lines$positions), unseen, labels)
}
