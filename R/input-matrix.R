# Matrices, sparse matrices and wide data frames.

# Names cell (i, j) for a message, by its dimnames where it has them.
cell_name <- function(i, j, dimnames) {
  sprintf("cell [%s, %s]", dimnames[[1]][i] %||% i, dimnames[[2]][j] %||% j)
}

is_sparse <- function(x) isS4(x) && methods::is(x, "sparseMatrix")

cell_locator <- function(x) {
  function(k) {
    cell <- arrayInd(k, dim(x))
    cell_name(cell[1], cell[2], dimnames(x))
  }
}

# A plain matrix of doubles.
dense_matrix <- function(x, arg) {
  if (is.data.frame(x)) x <- frame_matrix(x, arg)
  if (isS4(x) && methods::is(x, "Matrix")) x <- Matrix::as.matrix(x)
  if (!is.matrix(x)) refuse_argument(x, arg, "a matrix, a sparse Matrix or a data frame")
  if (is.double(x) && !is.object(x)) {
    return(x)
  }
  values <- as_numbers(c(true_values(x)), arg, cell_locator(x))
  matrix(values, nrow(x), ncol(x), dimnames = dimnames(x))
}

# The same, with each value finite or NA.
dense_values <- function(x, arg = "x") {
  x <- dense_matrix(x, arg)
  check_finite(x, arg, cell_locator(x))
}

numeric_columns <- function(x) {
  vapply(x, function(column) holds_numbers(column) && NCOL(column) == 1, NA)
}

frame_matrix <- function(x, arg) {
  columns <- as.list(x)
  numeric <- numeric_columns(columns)
  for (k in which(!numeric)) refuse_text_numbers(columns[[k]], names(x)[k])
  if (!any(numeric)) {
    abort("{.arg {arg}} has no numeric column.", file_hint)
  }
  warn_unsplit(x, arg)
  if (arg == "x") note_empty_end(x)
  if (!all(numeric)) {
    note(
      "Left out {sum(!numeric)} column{?s} that {?is/are} not numeric: {.val {names(x)[!numeric]}}."
    )
  }
  values <- unlist(Map(as_numbers, columns[numeric], names(x)[numeric]), use.names = FALSE)
  labels <- if (.row_names_info(x) > 0) rownames(x)
  matrix(values, nrow(x), sum(numeric), dimnames = list(labels, names(x)[numeric]))
}

# New data need no such note: their columns are matched to the fit's, and may well be blank.
note_empty_end <- function(x) {
  last <- length(x)
  if (is_blank_column(x[[last]])) {
    note("The last column of {.arg x}, {.field {names(x)[last]}}, is empty.", file_hint)
  }
}

# For a column that would be left out as labels, but may be a measurement.
refuse_text_numbers <- function(column, name) {
  if (!is_text(column)) {
    return(invisible())
  }
  if (text_kind(column) == "misread numbers") refuse_misread(column, "misread numbers", name)
  entries <- judged_entries(column)
  if (!inherits(column, c("AsIs", "ordered")) && may_be_measured(entries, is.factor(column))) {
    refuse_plain_numbers(entries[1], name)
  }
}

# Postcodes and their like have one width, and a factor of whole numbers was made on purpose.
may_be_measured <- function(entries, is_factor) {
  if (length(entries) == 0 || anyNA(parse_numbers(entries))) {
    return(FALSE)
  }
  forms <- text_forms(entries)
  coded <- any(forms == "padded") || all(nchar(entries) == max(5, nchar(entries)))
  any(forms == "fraction") || !is_factor && !coded
}

# The stored cells, one by one: a triplet matrix may hold a cell twice.
stored_cells <- function(x, arg = "x") {
  x <- methods::as(methods::as(x, "generalMatrix"), "TsparseMatrix")
  row <- x@i + 1L
  col <- x@j + 1L
  values <- if (methods::.hasSlot(x, "x")) as.double(x@x) else rep(1, length(row))
  check_finite(values, arg, function(k) cell_name(row[k], col[k], dimnames(x)))
  if (!anyNA(values)) {
    return(list(row = row, col = col, value = values))
  }
  known <- !is.na(values)
  note("Dropped {sum(!known)} stored cell{?s} that {?is/are} NA.")
  list(row = row[known], col = col[known], value = values[known])
}

matrix_axis <- function(x, k, name = c("rownames", "colnames")[k]) {
  labels <- dimnames(x)[[k]]
  warn_wrong_encoding(labels, name)
  if (!is.null(labels)) warn_twin_labels(unique(labels), name)
  list(size = dim(x)[k], labels = labels)
}

matrix_axes <- function(x) lapply(1:2, matrix_axis, x = x)

# The observed cells of any matrix-like input.
matrix_cells <- function(x, family = NULL, weights = NULL) {
  measured <- without_ids(x, "x")
  levels <- labelled_levels(table_columns(measured), family, "x")
  values <- if (is_sparse(x)) x else dense_values(coded_table(measured, levels))
  cells <- if (is_sparse(x)) stored_cells(x) else dense_cells(values)
  if (!is.null(weights)) cells <- matrix_frequencies(weights, cells, values)
  if (is.null(levels)) note_totals(values)
  source <- if (is_sparse(x)) "sparse" else "dense"
  axes <- matrix_axes(values)
  axes[[1]]$blank <- blank_lines(x)
  axes[[2]]$constant <- if (is.null(levels)) {
    if (is_sparse(x)) constant_stored_columns(cells, dim(x)) else constant_columns(values)
  }
  new_cells(cells, axes, source, template = own_copy(x), levels = levels)
}

# A matrix's rows are known by their places, but a data frame's blank rows are no records.
blank_lines <- function(x) {
  blank <- if (is.data.frame(x) && ncol(x) > 1) which(is_blank_row(x))
  if (length(blank) > 0) blank
}

# Those that no covariates describe get no values.
unrecorded_rows <- function(data) setdiff(data$axes[[1]]$blank, data$axes[[1]]$described)

dense_cells <- function(x) {
  observed <- which(!is.na(x), useNames = FALSE) - 1L
  list(
    row = as.integer(observed %% nrow(x) + 1L), col = as.integer(observed %/% nrow(x) + 1L),
    value = x[observed + 1L]
  )
}
