# A matrix with a value in every cell that is not NA, as NMF takes it. It is kept as it came, dense
# or sparse, with the axes of R/data-axes.R.

grid_data <- function(x, control, all_columns = FALSE, arg = "x") {
  blank <- blank_lines(x)
  x <- grid_matrix(x, arg, keep = if (arg != "x") colnames(x))
  description <- describe_grid(x, control)
  if (description$infinite) {
    # Either one stops, and names the cell.
    if (is_sparse(x)) stored_cells(x, arg) else dense_values(x, arg)
  }
  if (arg == "x") note_totals(x)
  count <- prod(dim(x)) - description$missing
  if (count == 0) abort("The data have no observed cell, so there is nothing to fit.")
  if (count <= .Machine$integer.max) count <- as.integer(count)
  holes <- if (description$missing > 0) {
    Matrix::which(is.na(x), arr.ind = TRUE)
  } else {
    matrix(0L, 0, 2)
  }
  axes <- lapply(1:2, function(k) {
    empty <- tabulate(holes[, k], dim(x)[k]) == dim(x)[3 - k] & !(k == 2 && all_columns)
    c(matrix_axis(x, k), list(used = which(!empty)))
  })
  axes[[1]]$blank <- blank
  list(
    matrix = x, holes = cells_of(holes[, 1], holes[, 2]), axes = axes, count = count,
    source = "dense", description = description
  )
}

describe_grid <- function(x, control) {
  sparse <- is_sparse(x)
  describe(if (sparse) x@x else x, control, zeros = if (sparse) prod(dim(x)) - length(x@x))
}

# `keep` names the columns of a fit, which are no IDs.
grid_matrix <- function(x, arg, keep = NULL) {
  if (!is_sparse(x)) {
    return(dense_matrix(without_ids(x, arg, keep), arg))
  }
  check_memory(4 * sum(dim(x)), "A matrix with so many rows and columns", "Drop the empty ones")
  methods::as(methods::as(methods::as(x, "dMatrix"), "generalMatrix"), "CsparseMatrix")
}

used_part <- function(data, x = data$matrix) {
  used <- pluck(data$axes, "used")
  if (all(lengths(used) == dim(x))) x else x[used[[1]], used[[2]], drop = FALSE]
}

# The holes within the used rows and columns.
used_holes <- function(data) {
  holes <- cell_slots(data, data$holes)
  sizes <- used_sizes(data)
  cells_at(holes, holes$index[[1]] <= sizes[1] & holes$index[[2]] <= sizes[2])
}

zero_filled <- function(x) {
  if (is_sparse(x)) x@x[is.na(x@x)] <- 0 else x[is.na(x)] <- 0
  x
}

sparse_cells <- function(x) {
  list(index = list(x@i + 1L, rep.int(seq_len(ncol(x)), diff(x@p))), value = x@x)
}

listed_cells <- function(x, places) {
  cells <- array_cells(places, dim(x))
  c(cells, list(value = as.double(x[index_matrix(cells)])))
}

split_grid <- function(data, places, control) {
  x <- data$matrix
  test <- listed_cells(x, places)
  test <- cells_at(test, !is.na(test$value))
  if (is_sparse(x)) {
    x <- x + cell_matrix(test, NA * test$value, dim(x))
  } else {
    x[places] <- NA
  }
  train <- grid_data(x, control, arg = "train")
  train$axes[[2]] <- data$axes[[2]]
  train$precisions <- data$precisions
  train$batch <- data$batch
  list(train = train, test = test)
}

cell_matrix <- function(cells, values, sizes) {
  Matrix::sparseMatrix(cells$index[[1]], cells$index[[2]], x = values, dims = sizes)
}

# The used rows and columns as src/data/grid.h reads them.
core_grid <- function(data, scale) {
  x <- used_part(data)
  holes <- used_holes(data)
  squares <- data$count * (data$description$rms / scale)^2
  if (!is.null(data$cell_weights)) {
    weights <- used_part(data, data$cell_weights) * !is.na(x)
    holes <- listed_cells(1 - weights, which(weights != 1))
    squares <- sum(weights * (x / scale)^2, na.rm = TRUE)
    x <- weights * x
  }
  if (cell_count(holes) > 0) x <- zero_filled(x)
  list(
    values = if (is_sparse(x)) sparse_cells(x) else x, holes = holes,
    rows = nrow(x), cols = ncol(x), centre = 0, scale = scale, squares = squares
  )
}

# The observed cells among `most` evenly spaced ones, column by column.
grid_cells <- function(data, most) {
  x <- stored_matrix(data)
  size <- prod(dim(x))
  check_memory(
    6 * min(size, most), "Listing every cell", "Use predict() on the cells that you need"
  )
  cells <- array_cells(if (most < size) evenly(size, most) else seq_len(size), dim(x))
  cells$value <- if (is_sparse(x) && most < size) {
    sparse_values(x, cells$index[[1]], cells$index[[2]])
  } else {
    x[index_matrix(cells)]
  }
  cells_at(cells, !is.na(cells$value))
}

# By bisection within each cell's column. Matrix's own indexing lists every stored cell, which pays
# only when all the cells are wanted.
sparse_values <- function(x, row, col) {
  before <- as.double(x@p[col])
  end <- x@p[col + 1]
  for (step in 2^(floor(log2(nrow(x))):0)) {
    before <- before + step * (before + step <= end & x@i[before + step] < row - 1)
  }
  ifelse(before < end & x@i[before + 1] == row - 1, x@x[before + 1], 0)
}

# Matrix's own code trusts the slots of a sparse matrix, and a fit may have been changed.
stored_matrix <- function(data) {
  if (isS4(data$matrix)) as_input_error(methods::validObject(data$matrix))
  data$matrix
}

holds_counts <- function(settings) isTRUE(find_family(settings$family)$noise_terms$linear > 0)

# A count's noise follows from its size, which scaling the rows has changed.
check_raw_counts <- function(x) {
  values <- if (is_sparse(x)) x@x else x
  if (all(values[evenly(length(values), 1e4)] %% 1 == 0, na.rm = TRUE)) {
    return(invisible())
  }
  scales <- list(identity, expm1, function(x) expm1(x * log(2)))
  for (k in seq_along(scales)) {
    totals <- Matrix::rowSums(scales[[k]](x), na.rm = TRUE)
    totals <- totals[totals > 0]
    if (length(totals) > 2 && isTRUE(diff(range(totals)) < 1e-3 * mean(totals))) {
      abort(
        paste0(
          "Every row adds up to {number_text(mean(totals))}", if (k > 1) " before a logarithm",
          ", so these are not counts."
        ),
        "Give the raw counts, whose rows may have any totals, or use the Gaussian family."
      )
    }
  }
}
