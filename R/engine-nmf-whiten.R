# Gaussian NMF with uneven noise. Dividing each row and column by its noise `level` leaves a
# non-negative product, with even noise, and with a prior that suits each line's unit. The core fits
# that, and its posterior is multiplied back.
#
# A cell's precision is unit * cell weight / (sigma * row's level * column's level)^2. A `whitening`
# has the `levels` of both axes, and for data with weights their `unit` and the `cell_weights`.

# Moves what it can of the weights into the levels, since the search for the rank needs every line
# to have a mean weight of 1. A prior that is given is for the data as they are, so there it is not.
weight_whitening <- function(data, by_line) {
  levels <- lapply(dim(data$matrix), rep, x = 1)
  if (is.null(data$precisions)) {
    return(list(levels = levels, unit = 1))
  }
  left <- function() data$precisions * outer(levels[[1]]^2, levels[[2]]^2)
  seen <- function() replace(left(), is.na(data$matrix), NA)
  for (k in rep(2:1, 5 * by_line)) {
    means <- list(rowMeans, colMeans)[[k]](seen(), na.rm = TRUE)
    levels[[k]] <- centred_levels(levels[[k]] / sqrt(replace(means, is.na(means), 1)))
  }
  unit <- mean(seen(), na.rm = TRUE)
  list(
    levels = levels, unit = unit, cell_weights = replace(left() / unit, is.na(data$precisions), 1)
  )
}

centred_levels <- function(levels) levels / exp(mean(log(levels)))

is_uneven <- function(whitening) any(unlist(whitening$levels) != 1)

# `robustness` is a further weight on each cell, for the core alone.
whitened <- function(data, whitening, control, robustness = NULL) {
  data$cell_weights <- whitening$cell_weights
  if (!is.null(robustness)) data$cell_weights <- robustness * (data$cell_weights %||% 1)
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

# The root mean square of whitened data, in which an outlier has no say.
weighted_size <- function(inner, robustness) {
  if (is.null(robustness)) {
    return(inner$description$rms)
  }
  inner$description$rms * sqrt(
    mean(robustness * (inner$matrix / positive_scale(inner$description$rms))^2, na.rm = TRUE)
  )
}

cell_levels <- function(whitening, cells) {
  levels <- whitening$levels
  if (is_uneven(whitening)) levels[[1]][cells$index[[1]]] * levels[[2]][cells$index[[2]]] else 1
}

used_levels <- function(whitening, data) {
  Map(function(levels, axis) levels[axis$used], whitening$levels, data$axes)
}

# Takes a run back to the data's units. The first `known` components keep their size.
unwhitened <- function(result, whitening, data, known) {
  if (is_uneven(whitening)) {
    # An unseen line has the typical level.
    levels <- lapply(used_levels(whitening, data), c, 1)
    result$posterior <- with_levels(result$posterior, levels, known)
    cells <- grep("^cell\\[", names(result$trace))
    units <- cell_levels(whitening, watched_cells(data))
    result$trace[cells] <- Map(`*`, result$trace[cells], units[seq_along(cells)])
  }
  if (is.null(whitening$cell_weights)) result else with_cell_weights(result, whitening, data)
}

with_levels <- function(posterior, levels, known) {
  rank <- factor_count(posterior)
  sums <- drop(posterior$modes[[2]]$factors %*% replace(levels[[2]], length(levels[[2]]), 0))
  sums[sums == 0 | rep(seq_len(rank), posterior$draws) <= known] <- 1
  for (k in 1:2) {
    side <- posterior$modes[[k]]
    factors <- outer(if (k == 1) sums else 1 / sums, levels[[k]])
    side$factors <- side$factors * factors
    if (!is.null(side$covariance)) side$covariance <- side$covariance * factors^2
    if (!is.null(side$marginal)) side$marginal <- side$marginal * factors^2
    side$weights <- t(1 / levels[[k]]^2)
    posterior$modes[[k]] <- side
  }
  posterior$cone <- resized_cone(posterior$cone, sums)
  posterior$component_scales <- posterior$component_scales * rowMeans(matrix(sums, rank))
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
