# A matrix, a wide data frame or an array, as observed cells.

matrix_axis <- function(x, k, name = c("rownames", "colnames")[k]) {
  labels <- dimnames(x)[[k]]
  warn_wrong_encoding(labels, name)
  if (!is.null(labels)) warn_twin_labels(unique(labels), name)
  list(size = dim(x)[k], labels = labels)
}

matrix_axes <- function(x) lapply(1:2, matrix_axis, x = x)

# The observed cells of any matrix-like input.
matrix_cells <- function(x, family, weights = NULL) {
  measured <- without_ids(x, "x")
  outcomes <- labelled_levels(table_columns(measured), family, "x")
  values <- if (is_sparse(x)) x else dense_values(coded_table(measured, outcomes))
  cells <- if (is_sparse(x)) stored_cells(x) else dense_cells(values)
  if (!is.null(weights)) cells <- with_matrix_weights(weights, cells, values)
  if (is.null(outcomes)) note_totals(values)
  source <- if (is_sparse(x)) "sparse" else "dense"
  axes <- matrix_axes(values)
  axes[[1]]$blank <- blank_lines(x)
  # A cell of weight 0 may hold anything, such as a 0 that stands for a hole.
  if (!is.null(weights) && !is_sparse(x)) {
    values <- replace(NA * values, index_matrix(cells), cells$value)
  }
  axes[[2]]$constant <- if (is.null(outcomes)) {
    if (is_sparse(x)) constant_stored_columns(cells, dim(x)) else constant_columns(values)
  }
  new_cells(cells, axes, source, template = own_copy(x), outcomes = outcomes)
}

# A matrix's rows are known by their places, but a data frame's blank rows are no records.
blank_lines <- function(x) {
  blank <- if (is.data.frame(x) && ncol(x) > 1) which(is_blank_row(x))
  if (length(blank) > 0) blank
}

# Those that no covariates describe get no values.
unrecorded_rows <- function(data) setdiff(data$axes[[1]]$blank, data$axes[[1]]$described)

is_tensor <- function(x) is.array(x) && length(dim(x)) > 2

# The observed cells of an array with three or more dimensions.
tensor_cells <- function(x, family, weights = NULL) {
  values <- true_values(x)
  observed <- which(!is.na(values), useNames = FALSE)
  cells <- array_cells(observed, dim(x))
  locate <- listed_locator(cells, dimnames(x))
  values <- c(values[observed])
  outcomes <- labelled_levels(list(values), family, "x")
  cells$value <- check_finite(level_values(values, "x", outcomes, locate), "x", locate)
  if (!is.null(weights)) cells <- with_matrix_weights(weights, cells, x)
  modes <- seq_along(dim(x))
  given <- names(dimnames(x)) %||% character(length(modes))
  names <- make.unique(ifelse(is.na(given) | !nzchar(given), paste0("mode_", modes), given))
  axes <- Map(function(name, k) matrix_axis(x, k, name), names, modes)
  new_cells(cells, axes, "dense", dimnames = dimnames(x), outcomes = outcomes)
}
