#' Working with random tables
#'
#' `qb_impute(table, times = 20)` gives a list of filled tables. Look at them with `plot()`, then
#' analyse them all and pool the results:
#'
#' * `qb_glm(y ~ x, tables)` fits each table and pools the posteriors.
#' * `with(tables, lm(y ~ x))` fits any model to each, and `mice::pool()` takes the result.
#' * `tables[] <- lapply(tables, transform, z = log(x))` adds a column to each.
#' * `mice::as.mids(as.data.frame(tables))` makes the object that mice's other functions take.
#'
#' @param data,x The list that [qb_impute()] gave.
#' @param expr An expression, which is evaluated among each table's columns.
#' @param row.names,optional Not used.
#' @param type A string. `"values"` sets each table's drawn values beside the observed ones.
#'   `"against"` plots both against another column, which shows a relation that the draws have lost.
#' @param columns Names of the columns to plot. `NULL` takes the six with the most holes.
#' @param against The name of the other column. `NULL` takes, for each column, the one that tells
#'   most about it.
#' @param ... For `plot()`, graphical parameters. Otherwise not used.
#' @return `with()` gives a list with a result for each table.
#'
#'   `as.data.frame()` stacks the table as it came, with `NA` in every hole that was filled, and the
#'   random tables. Its column `.imp` numbers them from 0, and `.id` numbers the rows. A column
#'   that you added has its holes where the tables disagree.
#'
#'   `plot()` returns, for each column, a data frame of what it drew. Drawn values may rightly be
#'   distributed otherwise than the observed ones, if their rows differ in other columns. Against
#'   such a column they should lie among the observed.
#' @examples
#' set.seed(1)
#' tables <- qb_impute(airquality, times = 10)
#' plot(tables)
#' plot(tables, "against")
#' sapply(with(tables, lm(Ozone ~ Temp)), coef)
#' summary(qb_glm(Ozone ~ Temp + Solar.R, tables))
#' @name qb_tables
NULL

# An array or a sparse matrix is no table, and its fillings are a plain list.
new_tables <- function(tables, table) {
  if (!is.data.frame(table) && !is.matrix(table)) {
    return(tables)
  }
  structure(unname(tables), original = own_copy(table), class = c("qb_tables", "list"))
}

#' @export
`[.qb_tables` <- function(x, ...) new_tables(NextMethod(), attr(x, "original"))

#' @export
print.qb_tables <- function(x, ...) {
  original <- as.data.frame(attr(x, "original")) # nolint: object_usage_linter.
  holes <- lengths(filled_rows(x)) # nolint: object_usage_linter.
  say(
    "A list of {counted(length(x), 'random table')} of {counted(nrow(original), 'row')}.",
    if (any(holes > 0)) {
      "Each fills {counted(sum(holes), 'hole')}, in {listed(names(holes)[holes > 0])}."
    },
    "Check them with {.fn plot}, and analyse them as {.code ?qb_tables} says."
  )
  invisible(x)
}

#' @rdname qb_tables
#' @export
with.qb_tables <- function(data, expr, ...) {
  check_no_dots(...)
  code <- substitute(expr)
  caller <- parent.frame()
  lapply(data, function(table) eval(code, as.data.frame(table), caller))
}

#' @rdname qb_tables
#' @export
as.data.frame.qb_tables <- function(x, row.names = NULL, # nolint: object_name_linter.
                                    optional = FALSE, ...) {
  # lm() and its kin would take every table's rows for data.
  if (identical(topenv(parent.frame()), asNamespace("stats"))) {
    abort("These are {length(x)} tables. Analyse each, as by {.code with(tables, lm(y ~ x))}.")
  }
  tables <- lapply(x, as.data.frame)
  original <- if (length(x) > 0) tables[[1]] else as.data.frame(attr(x, "original"))
  taken <- intersect(names(original), c(".imp", ".id"))
  if (length(taken) > 0) {
    abort("The long form needs the name {.field {taken[1]}}. Rename the column.")
  }
  holes <- filled_rows(x)
  for (k in which(lengths(holes) > 0)) original[[k]][holes[[k]]] <- NA
  rows <- nrow(original)
  long <- do.call(rbind, c(list(original), tables, make.row.names = FALSE))
  long[c(".imp", ".id")] <- list(rep(0:length(x), each = rows), rep(seq_len(rows), length(x) + 1))
  # rbind() drops the class of a matrix, which is never filled.
  for (k in which(vapply(original, is.matrix, NA))) {
    long[[k]] <- original[long$.id, k, drop = FALSE][[1]]
  }
  long[c(ncol(long) - 1:0, seq_along(original))]
}

# For each of the tables' columns, the rows that they fill. The user may since have moved, dropped
# or added columns or rows. A column that no longer fits the original's holes is filled wherever the
# tables disagree.
filled_rows <- function(tables) {
  original <- as.data.frame(attr(tables, "original"))
  tables <- if (length(tables) > 0) lapply(tables, as.data.frame) else list(original)
  names <- names(tables[[1]])
  places <- match(names, names(original))
  if (identical(names, names(original))) places <- seq_along(original)
  stats::setNames(Map(function(k, place) {
    values <- column_values(tables[[1]][[k]])
    varied <- which(Reduce(`|`, lapply(tables, \(table) column_values(table[[k]]) != values)))
    if (is.na(place) || nrow(original) != nrow(tables[[1]])) {
      return(varied)
    }
    holes <- which(is.na(column_values(original[[place]])) & !is.na(values))
    if (all(varied %in% holes)) holes else varied
  }, seq_along(places), places), names)
}
