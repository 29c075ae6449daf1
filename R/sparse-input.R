# A sparse model's data: a matrix `x` with its `columns` named, the `variable` that each column
# belongs to, the response `y`, and the `coding` that turns new rows into such a matrix.

sparse_matrix_input <- function(x, y, settings) {
  if (length(dim(x)) != 2) refuse_argument(x, "x", "a matrix, a sparse Matrix or a data frame")
  if (is.data.frame(y) && length(y) == 1) y <- y[[1]]
  if (NROW(y) != nrow(x)) {
    abort("{.arg y} has {counted(NROW(y), 'value')}, but {.arg x} has {counted(nrow(x), 'row')}.")
  }
  y <- read_labels(true_values(drop(y)))
  blank <- blank_records(x, y)
  if (length(blank) > 0) y <- y[-blank]
  if (nrow(x) == length(blank)) abort("{.arg x} is empty, so there is nothing to fit.")
  y <- sparse_response(list2DF(list(y = y)), settings$family)
  check_curves_memory(y, ncol(x), settings)
  x <- measured_matrix(x, settings$keep)
  if (length(blank) > 0) x <- x[-blank, , drop = FALSE]
  labels <- colnames(x) %||% character(ncol(x))
  unnamed <- which(is.na(labels) | labels == "")
  labels <- make.unique(replace(labels, unnamed, sprintf("x%d", unnamed)))
  list(
    x = x, columns = labels, variable = seq_along(labels), variables = labels, y = y,
    coding = list(axis = column_axis(x))
  )
}

# Without the columns that are IDs, unless they are `kept`.
measured_matrix <- function(x, kept) {
  if (is.data.frame(x)) {
    x <- as.data.frame(x, optional = TRUE)
    measured <- is_measured(x, kept, "x")
    return(design_matrix(if (all(measured)) x else x[measured], "x"))
  }
  x <- design_matrix(x, "x")
  ids <- if (!is.null(colnames(x))) id_columns(x) & !colnames(x) %in% kept
  note_id_columns(colnames(x)[ids], "x")
  if (any(ids)) x[, !ids, drop = FALSE] else x
}

# The rows with no value at all. No other may lack its response.
blank_records <- function(x, y) {
  rows <- which(!stats::complete.cases(y))
  if (length(rows) == 0) {
    return(rows)
  }
  holes <- if (is.data.frame(x)) {
    is_blank_row(as.data.frame(x))[rows]
  } else {
    Matrix::rowSums(is.na(x[rows, , drop = FALSE])) == ncol(x)
  }
  if (!all(holes)) {
    abort("{.arg y} is missing at row {rows[!holes][1]}. Drop that row from {.arg x} too.")
  }
  note_dropped_rows(rows)
  rows
}

# A matrix of doubles is passed on as it is, since a copy might not fit in memory.
design_matrix <- function(x, arg) {
  if (is_sparse(x)) {
    return(methods::as(methods::as(methods::as(x, "dMatrix"), "generalMatrix"), "CsparseMatrix"))
  }
  dense_matrix(x, arg)
}

sparse_response <- function(response, family) {
  name <- names(response)
  locate <- row_locator(rownames(response))
  if (!has_classes(family) && is_text(response[[1]]) && !is_mostly_numbers(response[[1]])) {
    abort("{.field {name}} holds labels. For two classes use {.code family = binomial()}.")
  }
  read <- glm_response(response, find_family(family))
  y <- check_finite(read$y, name, locate)
  if (has_classes(family)) {
    if (!is.null(read$trials)) abort("{.field {name}} must be one column of classes.")
    check_values(y, name, locate)(y == 0 | y == 1, "0 or 1")
  }
  if (all(y == y[1])) abort("{.field {name}} is the same in every row, so nothing can explain it.")
  y
}

# The columns `x` of new rows that some draw uses. Where a row has a level that training lacked,
# they are the average level's, and its `spread` is that of the levels' effects.
sparse_rows <- function(fit, newdata, level) {
  if (is.null(newdata)) {
    return(list(x = fit$x))
  }
  rows <- if (is.null(fit$coding$formula)) {
    list(x = matched_columns(design_matrix(newdata, "newdata"), fit$coding$axis, "newdata"))
  } else {
    sparse_formula_rows(fit, newdata, level)
  }
  x <- rows$x[, fit$posterior$used, drop = FALSE]
  check_finite(if (is_sparse(x)) x@x else x, "newdata", function(k) "one of its cells")
  list(x = x, spread = rows$spread)
}

core_columns <- function(x) {
  if (!is_sparse(x)) {
    return(list(dense = x))
  }
  list(rows = nrow(x), cols = ncol(x), start = x@p, row = x@i, value = x@x)
}

# Each column's `centres` and `scales`. A column that differs only by rounding has a scale of 0.
column_moments <- function(input, control) {
  x <- input$x
  if (nrow(x) == 0 || ncol(x) == 0) abort("{.arg x} is empty, so there is nothing to fit.")
  moments <- cpp_sparse_moments(core_columns(x), control)
  bad <- which(!is.finite(moments[, 2]))[1]
  if (!is.na(bad)) {
    row <- which(!is.finite(x[, bad]))[1]
    if (is.na(row)) abort("{.field {input$columns[bad]}} is too large. Rescale it.")
    abort(
      "{.field {input$columns[bad]}} holds {x[row, bad]} at row {row}.",
      "Drop that row or column, or fill the gaps with {.fn qb_impute}."
    )
  }
  varies <- moments[, 2] > 1e-13 * abs(moments[, 1])
  list(centres = moments[, 1], scales = moments[, 2] * varies)
}
