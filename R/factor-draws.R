# Draws from the posterior of a matrix model.

variational_draws <- 1000L

natural_draws <- function(posterior) if (posterior$draws > 1) posterior$draws else variational_draws

# Makes joint draws of the noise level and of the cells, a few at a time, so that a large request
# needs little more memory than its result. Calls `use(block, sigma, cells)` with the draws'
# numbers among the `picked`, and a column of `cells` for each.
each_draw_block <- function(posterior, slots, picked, control, use) {
  force(picked)
  whole <- slots
  for (axis in c("row", "col")) {
    side <- paste0(axis, "s")
    needed <- unique(slots[[axis]])
    posterior[[side]] <- select_slots(posterior[[side]], needed)
    slots[[axis]] <- match(slots[[axis]], needed)
  }
  units <- cell_units(posterior, slots$col)
  lines <- ncol(posterior$rows$factors) + ncol(posterior$cols$factors)
  with_links <- link_drawer(posterior, slots, control)
  each_block(length(picked), length(slots$row) + (factor_count(posterior) + 1) * lines, \(block) {
    drawn <- draw_factors(posterior, picked[block], control)
    cells <- with_links(t(cpp_draw_cells(drawn, slots, control)))
    if (!is.null(posterior$sittings)) {
      cells <- cells + sitting_draws(posterior$sittings, whole, length(block))
    }
    use(block, drawn$scale * drawn$noise$draws, units$centre + units$scale * cells)
  })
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
  shape <- c(count %||% natural_draws(posterior), has_sigma(posterior) + length(slots$row))
  check_memory(prod(shape), "Drawing the cells", "Ask for fewer")
  draws <- matrix(0, shape[1], shape[2])
  picked <- picked_draws(posterior, count)
  each_draw_block(posterior, slots, picked, control, function(block, sigma, cells) {
    draws[block, ] <<- cbind(if (has_sigma(posterior)) sigma, t(cells))
  })
  draws
}

# What the family's functions take for a mean.
family_predictors <- function(fit, means) {
  if (is.null(fit$settings$variance)) means else log(pmax(means, .Machine$double.xmin))
}

# A list of `count` new observations of the cells, each as `keep()` returns it.
predictive_draws <- function(fit, slots, count, keep = identity) {
  refuse_scores(fit, "new observations to draw")
  posterior <- fit$posterior
  factors <- noise_factors(posterior, slots) * (posterior$cols$scales[slots$col] %||% 1)
  thresholds <- if (has_levels(fit)) cell_thresholds(posterior, slots)
  observe <- function(eta, sigma) {
    if (has_levels(fit)) {
      return(drawn_levels(fit, eta, slots, thresholds))
    }
    family_of(fit)$draw(family_predictors(fit, eta), cell_parameters(fit, sigma * factors), list())
  }
  kept <- vector("list", count)
  picked <- picked_draws(posterior, count)
  each_draw_block(posterior, slots, picked, present_control(fit), function(block, sigma, cells) {
    kept[block] <<- lapply(seq_along(block), function(k) {
      keep(bounded(observe(cells[, k], sigma[k]), fit$settings$bounds))
    })
  })
  kept
}

# As cell_draws(), on the scale of predict().
response_draws <- function(fit, slots, count) {
  draws <- cell_draws(fit$posterior, slots, count, present_control(fit))
  if (has_levels(fit)) {
    thresholds <- cell_thresholds(fit$posterior, slots)
    draws[] <- t(value_at(t(draws), thresholds, fit$data$levels))
  }
  if (!is.null(fit$settings$bounds)) {
    cells <- has_sigma(fit$posterior) + seq_along(slots$row)
    draws[, cells] <- bounded(draws[, cells], fit$settings$bounds)
  }
  draws
}

# A `qb_draws` with the `picked` draws. A posterior that stores none makes as many new ones.
draw_factors <- function(posterior, picked, control) UseMethod("draw_factors")

#' @export
draw_factors.qb_draws <- function(posterior, picked, control) {
  rank <- factor_count(posterior)
  for (side in c("rows", "cols")) {
    values <- posterior[[side]]
    values$factors <- values$factors[outer(seq_len(rank), (picked - 1) * rank, `+`), , drop = FALSE]
    values["offsets"] <- list(values$offsets[picked, , drop = FALSE])
    posterior[[side]] <- values
  }
  posterior$draws <- length(picked)
  posterior$noise$draws <- posterior$noise$draws[picked]
  posterior
}

#' @export
draw_factors.qb_variational <- function(posterior, picked, control) {
  count <- length(picked)
  sides <- lapply(c(rows = 1, cols = 2), function(k) {
    side <- draw_side(posterior, k, count, control)
    side$unseen <- posterior[[c("rows", "cols")[k]]]$unseen
    side
  })
  arrays <- c(list(draws = count), sides)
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

draw_side <- function(posterior, axis, count, control) UseMethod("draw_side")

#' @export
draw_side.qb_variational <- function(posterior, axis, count, control) {
  draws <- cpp_draw_side(posterior, axis, count, control)
  has_offsets <- !is.null(posterior$rows$offsets)
  is_factor <- rep(rep(c(TRUE, FALSE), c(factor_count(posterior), has_offsets)), count)
  list(
    factors = draws[is_factor, , drop = FALSE],
    offsets = if (has_offsets) draws[!is_factor, , drop = FALSE],
    covariance = NULL
  )
}

# Its `covariance` has only the diagonal.
#' @export
draw_side.qb_independent <- function(posterior, axis, count, control) {
  side <- posterior[[c("rows", "cols")[axis]]]
  entries <- rep(seq_len(nrow(side$factors)), count)
  spread <- sqrt(side$covariance[entries, , drop = FALSE])
  factors <- side$factors[entries, , drop = FALSE] + spread * stats::rnorm(length(spread))
  list(factors = factors, offsets = NULL, covariance = NULL)
}
