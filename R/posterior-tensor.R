# The kernels of R/posterior-cells.R and R/posterior-draws.R for three or more modes.

# Multiplies each cell's columns of the `tables`, one for each mode, entry by entry. Each run of as
# many entries as there are `coefficients` gives a column of the result: its dot product with them.
slot_products <- function(tables, slots, coefficients, control, runs = 1) {
  reading <- list(coefficients = as.double(coefficients), first = 0, runs = runs)
  cpp_tensor_cells(tables, slots$index, reading, control)
}

# The sum over the modes of what `values(mode)`, with a row for each slot, gives to each cell.
slot_sums <- function(posterior, slots, values) {
  parts <- Map(function(mode, at) values(mode)[at, , drop = FALSE], posterior$modes, slots$index)
  Reduce(`+`, parts)
}

has_offsets <- function(posterior) !is.null(posterior$modes[[1]]$offsets)

# A row for each cell, and a column for each draw.
tensor_draws <- function(posterior, slots, control) {
  ones <- rep(1, factor_count(posterior))
  draws <- slot_products(pluck(posterior$modes, "factors"), slots, ones, control, posterior$draws)
  draws + if (has_offsets(posterior)) slot_sums(posterior, slots, \(mode) t(mode$offsets)) else 0
}

tensor_means <- function(posterior, slots, control) {
  shares <- rep(1 / posterior$draws, factor_count(posterior) * posterior$draws)
  means <- slot_products(pluck(posterior$modes, "factors"), slots, shares, control)
  if (!has_offsets(posterior)) {
    return(means)
  }
  means + slot_sums(posterior, slots, function(mode) cbind(colMeans(mode$offsets)))
}

# Of a variational posterior, whose slots are independent of each other.
tensor_variances <- function(posterior, slots, control) {
  rank <- factor_count(posterior)
  packed <- seq_len(rank * (rank + 1) / 2)
  means <- pluck(posterior$modes, "factors")
  products <- function(tables, coefficients = rep(1, rank)) {
    slot_products(tables, slots, coefficients, control)
  }
  squares <- lapply(posterior$modes, function(mode) {
    mode$covariance[packed, , drop = FALSE] + packed_outer(mode$factors)
  })
  variances <- products(squares, 2 - do.call(`==`, packed_pairs(rank))) - products(means)^2
  for (k in seq_along(means)[has_offsets(posterior)]) {
    with_offset <- posterior$modes[[k]]$covariance[length(packed) + 0:rank + 1, , drop = FALSE]
    crossed <- replace(means, k, list(with_offset[seq_len(rank), , drop = FALSE]))
    variances <- variances + 2 * products(crossed) + with_offset[rank + 1, slots$index[[k]]]
  }
  pmax(variances, 0)
}

tensor_summary <- function(posterior, slots, outputs, tail, control) {
  if (outputs == 1) {
    return(tensor_means(posterior, slots, control))
  }
  if (!is.null(posterior$modes[[1]]$covariance)) {
    variances <- tensor_variances(posterior, slots, control)
    return(cbind(tensor_means(posterior, slots, control), sqrt(variances)))
  }
  summary <- by_blocks(cell_count(slots), 4 * posterior$draws, function(places) {
    draw_intervals(tensor_draws(posterior, cells_at(slots, places), control), 1 - 2 * tail)
  })
  unname(data.matrix(summary))[, seq_len(outputs), drop = FALSE]
}
