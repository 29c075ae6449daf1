# Matrices, sparse matrices and wide data frames.

# Names a cell for a message, by the labels of its modes where they have them.
cell_name <- function(positions, labels) {
  names <- vapply(seq_along(positions), function(k) {
    as.character(labels[[k]][positions[[k]]] %||% positions[[k]])
  }, "")
  sprintf("cell [%s]", toString(names))
}

is_sparse <- function(x) isS4(x) && methods::is(x, "sparseMatrix")

cell_locator <- function(x) function(k) cell_name(arrayInd(k, dim(x)), dimnames(x))

# The same for entry k of a list of cells.
listed_locator <- function(cells, labels) function(k) cell_name(cells_at(cells, k)$index, labels)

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
  dates <- vapply(x, inherits, NA, c("Date", "POSIXt"))
  # One column of dates is no value, but it may order the rows.
  orders <- sum(dates) == 1 && !anyDuplicated(columns[[which(dates)]])
  left <- !numeric & !(dates & orders)
  if (any(left)) {
    note(
      "Left out {sum(left)} column{?s} that {?is/are} not numeric: {.val {names(x)[left]}}."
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
  cells <- cells_of(x@i + 1L, x@j + 1L)
  cells$value <- if (methods::.hasSlot(x, "x")) as.double(x@x) else rep(1, length(x@i))
  check_finite(cells$value, arg, listed_locator(cells, dimnames(x)))
  if (!anyNA(cells$value)) {
    return(cells)
  }
  known <- !is.na(cells$value)
  note("Dropped {sum(!known)} stored cell{?s} that {?is/are} NA.")
  cells_at(cells, known)
}

dense_cells <- function(x) {
  observed <- which(!is.na(x), useNames = FALSE) - 1L
  list(
    index = list(as.integer(observed %% nrow(x) + 1L), as.integer(observed %/% nrow(x) + 1L)),
    value = x[observed + 1L]
  )
}
