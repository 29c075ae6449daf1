#' Fill the holes in a table
#'
#' Returns the data that a fit was given, of the same class and with the same names, with only the
#' missing numbers filled in. A data frame's columns that are not numeric, logical ones included,
#' pass through untouched. An integer column with holes becomes double, and keeps attributes such as
#' a label. A column of which the fit saw neither values nor covariates is left as it is, with a
#' note. A constant column is filled by the model like any other, so leave it out.
#'
#' One table of posterior means understates the uncertainty in whatever is computed from it. For
#' inference, ask for several draws from the posterior predictive distribution, run the analysis on
#' each, and pool: `mice::pool(lapply(qb_impute(fit, 20), function(table) lm(y ~ x, table)))`. The
#' draws are Gaussian, so they may leave a column's natural range unless the fit has `bounds`.
#'
#' A binomial or ordinal fit fills each hole with a level, the median one or a drawn one, and labels
#' stay labels.
#'
#' @param fit A fit made by [qb_complete()], or by [qb_project()] from one. For a long table, the
#'   holes are its rows with both IDs and no value. A sparse matrix comes back dense.
#' @param times A whole number of random imputations from R's generator, or `NULL` for the mean.
#' @return The filled table or, with `times`, a list of that many.
#' @examples
#' fit <- qb_complete(airquality)
#' head(qb_impute(fit))
#'
#' set.seed(1)
#' slopes <- sapply(qb_impute(fit, times = 5), function(table) coef(lm(Ozone ~ Solar.R, table))[2])
#' range(slopes)
#' @export
qb_impute <- function(fit, times = NULL) {
  data <- check_observations(check_completion(fit)$data)
  refuse_scores(fit, "holes to fill")
  times <- check_optional(times, check_count, "times")
  cells <- if (data$source == "long") nrow(data$template) else prod(axis_sizes(data))
  # However small a table is, R needs room for its header and attributes.
  doubles <- (2 + (times %||% 1)) * (cells + 50)
  check_memory(doubles, "Imputing", "Use predict() on the cells that you need")
  holes <- if (data$source == "long") long_holes(data) else wide_holes(data)
  slots <- named_slots(data, holes)
  if (is.null(times)) {
    return(holes$fill(typical_fill(fit, slots)))
  }
  predictive_draws(fit, slots, times, holes$fill)
}

# The mean of a few levels is not one of them, but their median is.
typical_fill <- function(fit, slots) {
  if (!has_levels(fit)) {
    return(response_means(fit, slots))
  }
  level_quantile(level_tails(fit$posterior, slots, present_control(fit)), 0.5, fit$data$levels)
}

# Each gives the holes' `row` and `col`, and a function that will `fill` the table with their
# values.
long_holes <- function(data) {
  table <- data$template
  if (!is.name(data$formula[[2]])) {
    abort("The formula's response must be a plain column to be filled.")
  }
  name <- as.character(data$formula[[2]])
  values <- level_values(table[[name]], name, data$levels)
  cells <- newdata_cells(data, table)
  holes <- which(is.na(values) & !is.na(cells$row) & !is.na(cells$col))
  fill <- function(filling) {
    columns <- list(replace(values, holes, filling))[length(holes) > 0]
    with_columns(table, name, columns, data$levels)
  }
  c(cells_at(cells, holes), fill = fill)
}

wide_holes <- function(data) {
  table <- data$template
  values <- observed_block(data, seq_len(data$axes[[1]]$size), seq_len(data$axes[[2]]$size))
  if (length(data$ignored$row) > 0) {
    values[cbind(data$ignored$row, data$ignored$col)] <- data$ignored$value
  }
  # Where each of the fit's columns stands in the table.
  places <- seq_len(ncol(table))
  if (is.data.frame(table)) places <- which(numeric_columns(coded_table(table, data$levels)))
  names(places) <- colnames(table)[places]
  places <- suppressMessages(matched_values(places, data$axes[[2]], "x", "column"))
  holes <- which(is.na(values), arr.ind = TRUE)
  if (is.data.frame(table) && !isTRUE(data$levels$shares)) {
    holes <- holes[!vapply(table, is.logical, NA)[places[holes[, 2]]], , drop = FALSE]
  }
  note_unfilled(data$axes[[2]], values)
  holes <- holes[holes[, 2] %in% data$axes[[2]]$used, , drop = FALSE]
  fill <- function(filling) {
    values[holes] <- filling
    holed <- unique(holes[, 2])
    if (is.data.frame(table)) {
      columns <- lapply(holed, function(j) values[, j])
      return(with_columns(table, places[holed], columns, data$levels))
    }
    if (isS4(table)) table <- Matrix::as.matrix(table)
    if (!is.null(data$levels)) values <- as_column_levels(values, table[, places], data$levels)
    table[, places] <- values
    table
  }
  list(row = unname(holes[, 1]), col = unname(holes[, 2]), fill = fill)
}

# The fit knows nothing of such a column, not even its units.
note_unfilled <- function(axis, values) {
  empty <- setdiff(which(matrixStats::colAnyNAs(values)), axis$used)
  if (length(empty) > 0) {
    note("Left unfilled, as the fit saw no value in the column: {.val {axis_ids(axis, empty)}}.")
  }
}

with_columns <- function(table, places, columns, levels) {
  for (k in seq_along(columns)) {
    table[[places[k]]] <- as_column_levels(columns[[k]], table[[places[k]]], levels)
  }
  own_copy(table)
}

# Gives doubles the attributes of a `column`, less those that belong to another type.
dressed_as <- function(values, column) {
  kept <- attributes(column)
  if (!is.double(column) || inherits(column, "integer64")) kept[c("class", "levels")] <- NULL
  `attributes<-`(values, kept)
}

# A data.table can be changed in place, so none may be shared with the user.
own_copy <- function(x) if (inherits(x, "data.table")) data.table::copy(x) else x
