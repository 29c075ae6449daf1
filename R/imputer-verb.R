#' Fill the holes in a table
#'
#' Give it a data frame with missing cells, its *holes*, and it returns the same table with a best
#' guess in each. Its class, column types, levels and attributes are kept. If you will compute
#' standard errors or tests from it, give `times` and read the next section.
#'
#' `vignette("imputing")` is a guide. [qb_imputer()] says how each type of column is filled, and
#' how good the guesses are. IDs and wholly blank rows come back as they are: see [qb_columns].
#'
#' @section Inference:
#' One table of best guesses understates the uncertainty in whatever is computed from it. For
#' inference ask for several random tables, run the analysis on each, and pool:
#'
#' ```r
#' tables <- qb_impute(table, times = 20)
#' qb_glm(y ~ x, tables)
#' mice::pool(with(tables, lm(y ~ x)))
#' ```
#'
#' This is *multiple imputation*, and [qb_tables] has more on using its result. It assumes that
#' whether a cell is missing may depend on what is observed, but not on the cell's own value.
#'
#' The tables come from *chained equations*, by R's seed or that of `control`: each column is drawn
#' in turn, given the others. A Bayesian linear model predicts the column, a regression tree sorts
#' the rows by that and by the other columns, and each hole takes its value from a similar row that
#' has one. So zeros, skew, rounding, rules, curves and interactions are kept. Ordered factors use
#' their order, and groups of rows have random intercepts and slopes: see [qb_imputer()]. A column
#' is drawn from the linear model alone if that is clearly better on held-out cells.
#'
#' Each table has a chain of its own. The chains go on until no column drifts, and a warning names
#' any that never settles.
#'
#' A wide table, with under two rows for each numeric column and label, is drawn by
#' [qb_complete()]'s sampler if that is clearly better on held-out cells. Its low rank biases a
#' regression between the columns, and a note says so.
#'
#' @section A fit made by qb_complete() or qb_nmf():
#' Give such a fit in place of a table to fill its own data by that model. The fit of a long table
#' keeps only the columns of its formula, and an NMF or a projection only those that it used, so use
#' `qb_impute(fit, newdata = data)` to have them all.
#'
#' Only missing numbers are filled. Columns that are not numeric, logical ones included, are left as
#' they are. An integer column with holes becomes double, and keeps attributes such as a label. A
#' column of which the fit saw neither values nor covariates is left, with a note. For a long table,
#' the holes are its rows with both IDs and no value. A sparse matrix comes back dense. A binomial
#' or ordinal fit fills each hole with a level, the median one or a drawn one.
#'
#' The holes get the fit's own means or draws, except in two cases where low rank would mislead:
#' * If a Gaussian fit's data frame has columns of labels, [qb_imputer()] fills it, so that they
#'   inform the numbers.
#' * If its table has many rows for its columns, random tables come from chained equations.
#'
#' Neither exception holds for an NMF, a projection, or a fit with weights or covariates.
#'
#' @param fit A data frame, tibble, data.table, matrix or `ts`; an imputer made by [qb_imputer()];
#'   or a fit made by [qb_complete()], [qb_nmf()] or [qb_project()].
#' @param times A whole number of random imputations, or `NULL` for the best guess.
#' @param newdata New rows to fill in place of the imputer's own table, with the same columns; or
#'   `NULL`. For the fit of a long table, any such table; for a projection, the table that was
#'   projected. For the best guess no new row affects another, except within a group.
#' @param time,... For a table, arguments of [qb_imputer()], such as `bounds` and `group`.
#' @return The filled table or, with `times`, a list of that many: see [qb_tables].
#' @examples
#' head(qb_impute(airquality))
#'
#' set.seed(1)
#' tables <- qb_impute(airquality, times = 5)
#' confint(qb_glm(Ozone ~ Solar.R, tables))
#' @export
qb_impute <- function(fit, times = NULL, newdata = NULL, ..., time = NULL) {
  if ("m" %in% ...names()) abort("Give the number of random tables as {.arg times}.")
  if (is.data.frame(times)) abort("Give new rows by name, as {.code newdata = rows}.")
  times <- check_optional(times, check_count, "times")
  if (stats::is.ts(fit) && !is.matrix(fit)) {
    return(impute_series(fit, times, newdata, ..., time = time))
  }
  if (is.data.frame(fit) || is.matrix(fit)) {
    fit <- unfitted_imputer(fit, ..., time = time)
    if (is.null(times)) fit <- fitted_imputer(fit)
  } else if (...length() > 0 || !is.null(time)) {
    abort("Only a table takes the arguments of {.fn qb_imputer}: a fit already has its own.")
  }
  impute_fit(fit, times, newdata)
}

impute_series <- function(series, times, newdata, ..., time) {
  if (!is.null(newdata)) {
    abort("A single series takes no {.arg newdata}. Join the new values to it, and fill the whole.")
  }
  filled <- qb_impute(stats::ts(cbind(value = c(series))), times, ..., time = time)
  as_series <- function(table) replace(series, TRUE, c(table))
  if (is.null(times)) as_series(filled) else lapply(filled, as_series)
}

impute_fit <- function(fit, times, newdata) {
  if (inherits(fit, "qb_imputer")) {
    return(impute_table(check_fit(fit), times, newdata))
  }
  if (!inherits(fit, factor_classes)) {
    refuse_argument(fit, "fit", "a table, or a fit made by qb_imputer(), qb_complete() or qb_nmf()")
  }
  impute_completion(fit, times, newdata)
}
