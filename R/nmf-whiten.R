# Gaussian NMF with uneven noise. Dividing each row and column by its noise `level` leaves a
# non-negative product, with even noise, and with a prior that suits each line's unit. The core fits
# that, and its posterior is multiplied back.
#
# A cell's precision is unit * cell weight / (sigma * row's level * column's level)^2. A `whitening`
# has the `levels` of both axes, and for data with weights their `unit` and the `cell_weights`.

# Returns the weights as a matrix, and `x` with NA wherever they are 0.
weighted_matrix <- function(x, weights) {
  if (is.null(weights)) {
    return(list(x = x))
  }
  x <- grid_matrix(x, "x")
  check_memory(8 * prod(dim(x)), "A weight for every cell", "Leave out `weights`")
  x <- Matrix::as.matrix(x)
  weights <- aligned_weights(dense_values(weights, "weights"), x)
  bad <- which(weights < 0 | (is.na(weights) & !is.na(x)), arr.ind = TRUE)
  if (nrow(bad) > 0) {
    abort(
      "{.arg weights} holds {weights[bad][1]} at {cell_name(bad[1, 1], bad[1, 2], dimnames(x))}.",
      "Each observed cell needs a weight of at least 0."
    )
  }
  weights[weights %in% 0] <- NA
  list(x = replace(x, is.na(weights), NA), weights = unname(weights))
}

aligned_weights <- function(weights, x) {
  if (!identical(dim(weights), dim(x))) {
    abort("{.arg weights} must be {nrow(x)} x {ncol(x)}, with a weight for each cell.")
  }
  orders <- lapply(1:2, function(k) {
    wanted <- dimnames(x)[[k]]
    given <- dimnames(weights)[[k]]
    named <- !is.null(wanted) && !anyDuplicated(wanted) && setequal(wanted, given)
    if (named) match(wanted, given) else seq_len(dim(x)[k])
  })
  weights[orders[[1]], orders[[2]], drop = FALSE]
}

# Moves what it can of the weights into the levels, since the search for the rank needs every line
# to have a mean weight of 1. A prior that is given is for the data as they are, so there it is not.
weight_whitening <- function(data, by_line) {
  levels <- lapply(dim(data$matrix), rep, x = 1)
  if (is.null(data$weights)) {
    return(list(levels = levels, unit = 1))
  }
  left <- function() data$weights * outer(levels[[1]]^2, levels[[2]]^2)
  seen <- function() replace(left(), is.na(data$matrix), NA)
  for (k in rep(2:1, 5 * by_line)) {
    means <- list(rowMeans, colMeans)[[k]](seen(), na.rm = TRUE)
    levels[[k]] <- centred_levels(levels[[k]] / sqrt(replace(means, is.na(means), 1)))
  }
  unit <- mean(seen(), na.rm = TRUE)
  list(levels = levels, unit = unit, cell_weights = replace(left() / unit, is.na(data$weights), 1))
}

centred_levels <- function(levels) levels / exp(mean(log(levels)))

is_uneven <- function(whitening) any(unlist(whitening$levels) != 1)

whitened <- function(data, whitening, control) {
  data$cell_weights <- whitening$cell_weights
  if (!is_uneven(whitening)) {
    return(data)
  }
  x <- data$matrix
  levels <- whitening$levels
  if (is_sparse(x)) {
    x@x <- x@x / levels[[1]][x@i + 1L] / rep.int(levels[[2]], diff(x@p))
  } else {
    x <- x / levels[[1]] / rep(levels[[2]], each = nrow(x))
  }
  replace(data, c("matrix", "description"), list(x, describe_grid(x, control)))
}

cell_levels <- function(whitening, cells) {
  levels <- whitening$levels
  if (is_uneven(whitening)) levels[[1]][cells$row] * levels[[2]][cells$col] else 1
}

used_levels <- function(whitening, data) {
  Map(function(levels, axis) levels[axis$used], whitening$levels, data$axes)
}

# Takes a wrapped result back to the data's units. The first `held` components keep their size.
unwhitened <- function(result, whitening, data, held) {
  if (is_uneven(whitening)) {
    # An unseen line has the typical level.
    levels <- lapply(used_levels(whitening, data), c, 1)
    result$posterior <- with_levels(result$posterior, levels, held)
    cells <- grep("^cell\\[", names(result$trace))
    units <- cell_levels(whitening, watched_cells(data))
    result$trace[cells] <- Map(`*`, result$trace[cells], units[seq_along(cells)])
  }
  if (is.null(whitening$cell_weights)) result else with_cell_weights(result, whitening, data)
}

with_levels <- function(posterior, levels, held) {
  rank <- factor_count(posterior)
  sums <- drop(posterior$cols$factors %*% replace(levels[[2]], length(levels[[2]]), 0))
  sums[sums == 0 | rep(seq_len(rank), posterior$draws) <= held] <- 1
  for (k in 1:2) {
    side <- posterior[[c("rows", "cols")[k]]]
    factors <- outer(if (k == 1) sums else 1 / sums, levels[[k]])
    side$factors <- side$factors * factors
    if (!is.null(side$covariance)) side$covariance <- side$covariance * factors^2
    side$weights <- t(1 / levels[[k]]^2)
    posterior[[c("rows", "cols")[k]]] <- side
  }
  posterior$scales <- posterior$scales * rowMeans(matrix(sums, rank))
  posterior
}

# Sigma becomes that of a cell whose weight is 1.
with_cell_weights <- function(result, whitening, data) {
  unit <- whitening$unit
  result$posterior$cell_weights <- unit * rbind(
    cbind(used_part(data, whitening$cell_weights), 1), 1
  )
  scaled <- intersect(c("sigma", "draws"), names(result$posterior$noise))
  result$posterior$noise[scaled] <- lapply(result$posterior$noise[scaled], `*`, sqrt(unit))
  result$trace$sigma <- result$trace$sigma * sqrt(unit)
  result
}
