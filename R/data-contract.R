# The contract for a factor model's data: what can be asked of them, however they are stored.
#
# All data have `axes` (R/data-axes.R), the `count` of observations, and their `source`: "dense",
# "sparse" or "long". They are stored in one of three ways:
# * as cells (R/base-cells.R), where all the others are missing;
# * as a `matrix` with a value in every cell but its `holes` (R/data-grid.R);
# * on a cluster's workers, whose `shards` list the slots of their rows (R/data-shards.R).

new_cells <- function(cells, axes, source, ...) {
  value <- cells$value
  if (length(value) == 0) abort("The data have no observed cell, so there is nothing to fit.")
  if (length(value) > .Machine$integer.max) {
    abort("There are {count_text(length(value))} observed cells, and the most is 2^31 - 1.")
  }
  cells$index <- unname(cells$index)
  axes <- Map(mark_used, axes, cells$index, list(cells$weights))
  if (length(axes) == 2) axes <- unname(axes)
  more <- Filter(Negate(is.null), list(...))
  c(cell_parts(cells), list(count = length(value), axes = axes, source = source), more)
}

is_grid <- function(data) !is.null(data$matrix)

on_workers <- function(data) !is.null(data$shards)

check_observations <- function(data) {
  if (on_workers(data)) {
    abort(
      "This fit's observations stayed on the workers that read them.",
      "Use {.fn predict} with {.arg newdata}."
    )
  }
  data
}

# Which cells were observed. Of those on workers a fit has this much, unless they were too many.
observed_pattern <- function(data) if (on_workers(data)) data$pattern else data["index"]

# As ratings have. Of values on workers only their range is known.
has_few_values <- function(data) {
  if (on_workers(data)) {
    ends <- unlist(data$description[c("lowest", "highest")])
    return(all(ends %% 0.5 == 0) && diff(ends) <= 25)
  }
  length(unique(data$value[evenly(data$count, 2000)])) <= 25
}

total_weight <- function(data) if (is.null(data$weights)) data$count else sum(data$weights)

data_fingerprint <- function(data) {
  data$fingerprint %||% if (is_grid(data)) {
    matrix_fingerprint(data$matrix)
  } else {
    fingerprint(c(data$index, cell_parts(data)[-1]))
  }
}

# ---- Reading.

# All of them, or up to `most` that are evenly spaced.
observed_cells <- function(data, most = Inf) {
  if (is_grid(data)) {
    return(grid_cells(data, most))
  }
  cells <- cell_parts(check_observations(data))
  if (most < data$count) cells_at(cells, evenly(data$count, most)) else cells
}

# The weights that the call gave to some of the observed `cells`, or NULL.
given_weights <- function(data, cells) {
  if (is_grid(data)) {
    return(data$precisions[index_matrix(cells)])
  }
  if (!is.null(cells$weights)) cells$weights * (data$weight_unit %||% 1)
}

# A matrix's data in the given rows and columns, with NA.
observed_block <- function(data, rows, cols) {
  if (is_grid(data)) {
    return(unname(Matrix::as.matrix(stored_matrix(data)[rows, cols, drop = FALSE])))
  }
  check_observations(data)
  place <- match(data$index[[1]], rows) + (match(data$index[[2]], cols) - 1) * length(rows)
  block <- matrix(NA_real_, length(rows), length(cols))
  replace(block, place[!is.na(place)], data$value[!is.na(place)])
}

# The mean observation at each position of mode k, or of all where it has none.
line_means <- function(data, k) {
  if (is_grid(data)) {
    means <- list(Matrix::rowMeans, Matrix::colMeans)[[k]](data$matrix, na.rm = TRUE)
  } else {
    sums <- rowsum(cbind(1, data$value) * (data$weights %||% 1), data$index[[k]])
    means <- replace(
      rep(NA, data$axes[[k]]$size), sort(unique(data$index[[k]])), sums[, 2] / sums[, 1]
    )
  }
  unname(replace(means, is.na(means), mean(means, na.rm = TRUE)))
}

# A few cells whose chains are watched for convergence: spread over a matrix, or observed ones.
watched_cells <- function(data, count = 8) {
  if (length(data$axes) > 2) {
    return(observed_cells(data, count)["index"])
  }
  pick <- function(axis) {
    lines <- if (length(axis$used) > 0) axis$used else seq_len(axis$size)
    lines[round(seq(1, length(lines), length.out = count))]
  }
  cells <- cells_of(pick(data$axes[[1]]), rev(pick(data$axes[[2]])))
  cells_at(cells, !duplicated(cell_keys(cells)))
}

# ---- Giving values back.

check_dense_memory <- function(data, alternative) {
  sizes <- axis_sizes(data)
  shape <- paste(paste(count_text(sizes), collapse = " x "), shape_name(data))
  check_memory(prod(sizes), paste("The dense", shape), alternative)
}

empty_array <- function(data) {
  check_dense_memory(data, "Use predict() on the cells that you need")
  array(NA_real_, unname(axis_sizes(data)), data_dimnames(data))
}

shape_name <- function(data) if (length(data$axes) > 2) "array" else "matrix"

data_dimnames <- function(data) if (length(data$axes) > 2) data$dimnames else axis_labels(data)

# A value for each of the observed `cells`, laid out as the data came.
in_input_form <- function(data, cells, values) {
  switch(data$source,
    long = values,
    sparse = Matrix::sparseMatrix(
      cells$index[[1]], cells$index[[2]], x = values, dims = axis_sizes(data),
      dimnames = axis_labels(data) %||% list(NULL, NULL), repr = "T"
    ),
    dense = replace(empty_array(data), index_matrix(cells), values)
  )
}

# ---- Holding data out. A *place* numbers the listed cells, or all the cells of a grid.

place_count <- function(data) if (is_grid(data)) prod(axis_sizes(data)) else data$count

# A tenth of the places, or 100,000.
random_places <- function(data, seed) {
  count <- place_count(data)
  if (count < 20) abort("{.code alpha = \"auto\"} needs at least 20 observed cells.")
  with_own_seed(own_stream(data, seed), sample(count, min(ceiling(count / 10), 1e5)))
}

# A grid's places include its holes, which a user may well have drawn with the same seed.
own_stream <- function(data, seed) {
  if (is_grid(data)) bitwXor(as.integer(seed), 987654321L) else seed
}

# A fold for each of some `places`, at random. A grid's hole costs as much as a stored cell, so a
# sparse one hides only some of its cells.
random_folds <- function(data, folds) {
  size <- place_count(data)
  if (!is_grid(data)) {
    return(split(seq_len(size), dealt(size, folds)))
  }
  stored <- if (is_sparse(data$matrix)) length(data$matrix@x) else size
  places <- sample(size, min(size, folds * max(1e5, 2 * stored)))
  split(places, rep_len(seq_len(folds), length(places)))
}

dealt <- function(count, folds) sample(rep_len(seq_len(folds), count))

# The data without some `places` as `train`, on the same axes, and the observations there as `test`.
# Unless `informed`, the training data lose their covariates, times and orders.
split_data <- function(data, places, control, informed = TRUE) {
  if (is_grid(data)) {
    return(split_grid(data, places, control))
  }
  kept <- c("size", if (informed) c("covariates", "described", "order"))
  axes <- lapply(data$axes, function(axis) axis[intersect(kept, names(axis))])
  cells <- cells_at(data, -places)
  if (!informed) cells[c("time", "covariates")] <- NULL
  train <- new_cells(
    cells, axes, data$source, description = data$description, outcomes = data$outcomes
  )
  list(train = train, test = cells_at(data, places))
}
