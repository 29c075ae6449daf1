# Draws from the posterior of a factor model.

variational_draws <- 1000L

natural_draws <- function(posterior) if (posterior$draws > 1) posterior$draws else variational_draws

# Makes joint draws of the noise level and of the cells, a few at a time, so that a large request
# needs little more memory than its result. Calls `use(block, sigma, cells)` with the draws'
# numbers among the `picked`, and a column of `cells` for each.
each_draw_block <- function(posterior, slots, picked, control, use) {
  force(picked)
  if (has_order(posterior)) {
    return(each_ordered_block(posterior, slots, picked, control, use))
  }
  if (has_neighbours(posterior)) {
    return(each_neighbour_block(posterior, slots, picked, control, use))
  }
  whole <- slots
  with_links <- link_drawer(posterior, slots, control)
  for (k in seq_along(posterior$modes)) {
    needed <- unique(slots$index[[k]])
    posterior$modes[[k]] <- select_slots(posterior$modes[[k]], needed)
    slots$index[[k]] <- match(slots$index[[k]], needed)
  }
  units <- cell_units(posterior, slots)
  width <- cell_count(slots) + (factor_count(posterior) + 1) * sum(slot_counts(posterior))
  each_block(length(picked), width, function(block) {
    drawn <- draw_factors(posterior, picked[block], control)
    cells <- with_links(drawn_predictors(drawn, slots, control))
    if (!is.null(posterior$sittings)) {
      cells <- cells + sitting_draws(posterior$sittings, whole, length(block))
    }
    use(block, drawn$scale * drawn$noise$draws, units$centre + units$scale * cells)
  })
}

# A row for each cell, and a column for each of the `drawn` factors.
drawn_predictors <- function(drawn, slots, control) {
  if (length(drawn$modes) > 2) {
    return(tensor_draws(drawn, slots, control))
  }
  t(cpp_draw_cells(drawn, slots, control))
}

# `count = NULL` asks for the natural draws, in order.
picked_draws <- function(posterior, count) {
  if (is.null(count) || posterior$draws == 1) {
    return(seq_len(count %||% natural_draws(posterior)))
  }
  sample.int(posterior$draws, count, replace = count > posterior$draws)
}

# A row for each draw: the noise level if there is one, then the cells.
cell_draws <- function(posterior, slots, count, control) {
  shape <- c(count %||% natural_draws(posterior), has_sigma(posterior) + cell_count(slots))
  check_memory(prod(shape), "Drawing the cells", "Ask for fewer")
  draws <- matrix(0, shape[1], shape[2])
  picked <- picked_draws(posterior, count)
  each_draw_block(posterior, slots, picked, control, function(block, sigma, cells) {
    draws[block, ] <<- cbind(if (has_sigma(posterior)) sigma, t(cells))
  })
  draws
}

# A `qb_draws` with the `picked` draws. A posterior that stores none makes as many new ones.
draw_factors <- function(posterior, picked, control) UseMethod("draw_factors")

#' @export
draw_factors.qb_draws <- function(posterior, picked, control) {
  rank <- factor_count(posterior)
  entries <- outer(seq_len(rank), (picked - 1) * rank, `+`)
  posterior$modes <- lapply(posterior$modes, function(mode) {
    mode$factors <- mode$factors[entries, , drop = FALSE]
    replace(mode, "offsets", list(mode$offsets[picked, , drop = FALSE]))
  })
  posterior$draws <- length(picked)
  posterior$noise$draws <- posterior$noise$draws[picked]
  posterior
}

#' @export
draw_factors.qb_variational <- function(posterior, picked, control) {
  count <- length(picked)
  modes <- lapply(seq_along(posterior$modes), function(k) {
    mode <- draw_mode(posterior, k, count, control)
    mode$unseen <- posterior$modes[[k]]$unseen
    mode
  })
  arrays <- list(draws = count, modes = modes)
  noise <- list(draws = draw_sigma(posterior$noise, count))
  new_factor_posterior(arrays, "qb_draws", posterior$centre, posterior$scale, noise)
}

# Under VB the noise precision is gamma; `shape` is NULL when the noise is known.
draw_sigma <- function(noise, count) {
  if (is.null(noise$shape)) {
    return(rep(noise$sigma %||% 0, count))
  }
  noise$sigma / sqrt(stats::rgamma(count, noise$shape, noise$shape))
}

draw_mode <- function(posterior, axis, count, control) UseMethod("draw_mode")

#' @export
draw_mode.qb_variational <- function(posterior, axis, count, control) {
  alone <- list(draws = 1L, modes = posterior$modes[c(axis, axis)])
  draws <- cpp_draw_side(alone, 1, count, control)
  offsets <- has_offsets(posterior)
  is_factor <- rep(rep(c(TRUE, FALSE), c(factor_count(posterior), offsets)), count)
  list(
    factors = draws[is_factor, , drop = FALSE],
    offsets = if (offsets) draws[!is_factor, , drop = FALSE],
    covariance = NULL
  )
}

# Its `covariance` has only the diagonal.
#' @export
draw_mode.qb_independent <- function(posterior, axis, count, control) {
  side <- posterior$modes[[axis]]
  entries <- rep(seq_len(nrow(side$factors)), count)
  spread <- sqrt(side$covariance[entries, , drop = FALSE])
  factors <- side$factors[entries, , drop = FALSE] + spread * stats::rnorm(length(spread))
  list(factors = factors, offsets = NULL, covariance = NULL)
}
