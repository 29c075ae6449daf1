# Matching the columns of an argument to those of a fit: by name if both have names, and otherwise
# by position. An `axis` has the fit's `size` and `labels`. Messages call the columns the `lines` of
# the argument `arg`.

column_axis <- function(x) list(size = ncol(x), labels = colnames(x))

matched_columns <- function(x, axis, arg, lines = "column") {
  places <- column_places(x, axis, arg, lines)
  if (is.null(places)) x else x[, places, drop = FALSE]
}

# The same for a vector with a value for each column.
matched_values <- function(values, axis, arg, lines = "value") {
  c(matched_columns(t(values), axis, arg, lines))
}

# The same for the cells of a sparse matrix. Indexing it would add up a cell that is stored twice.
matched_stored_cells <- function(x, axis, arg) {
  places <- column_places(x, axis, arg)
  cells <- stored_cells(x, arg)
  if (is.null(places)) {
    return(cells)
  }
  cells$index[[2]] <- match(cells$index[[2]], places)
  cells_at(cells, order(cells$index[[2]], cells$index[[1]], na.last = NA))
}

# The column of `x` for each of the axis's, or NULL if they match as they stand.
column_places <- function(x, axis, arg, lines = "column") {
  names <- colnames(x)
  if (is.null(names) || is.null(axis$labels) || identical(names, axis$labels)) {
    if (ncol(x) != axis$size) {
      abort("{.arg {arg}} has {counted(ncol(x), lines)}, but the data have {axis$size} column{?s}.")
    }
    return(NULL)
  }
  twice <- c(axis$labels[duplicated(axis$labels)], intersect(names[duplicated(names)], axis$labels))
  if (length(twice) > 0) {
    abort("The name {.val {twice[1]}} occurs twice, so {.arg {arg}} cannot be matched by name.")
  }
  # read.csv() and data.frame() mend names such as "1" and "a b".
  mended <- !all(axis$labels %in% names) && all(make.names(axis$labels, TRUE) %in% names)
  places <- match(if (mended) make.names(axis$labels, TRUE) else axis$labels, names)
  if (anyNA(places)) {
    abort(
      "{.arg {arg}} has no {lines} {.val {axis$labels[is.na(places)][1]}}.",
      "Its names are {listed(names)}. Remove them to match by position."
    )
  }
  if (length(places) < ncol(x)) {
    note("Left out of {.arg {arg}}, as the fit has no such column: {.val {names[-places]}}.")
  }
  places
}
