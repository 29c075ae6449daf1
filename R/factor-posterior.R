# The posterior of a matrix model, in its representations: `qb_variational` and `qb_draws`.
#
# src/bind_factors.h gives the layout of `rows` and `cols`. A cell is
# centre + scale * (u'v + offsets), and `noise` is on that inner scale too. A side may have
# `weights` on the noise's precision, and the columns their own `centres` and `scales`, applied
# last.

new_factor_posterior <- function(arrays, class, centre, scale, noise) {
  structure(c(arrays, list(centre = centre, scale = scale, noise = noise)), class = class)
}

factor_count <- function(posterior) nrow(posterior$rows$factors) %/% posterior$draws

# The mean over the draws of a side's factors, with a row for each slot but the prior's.
factor_means <- function(posterior, side) {
  factors <- posterior[[side]]$factors
  means <- if (posterior$draws == 1) {
    t(factors)
  } else {
    t(rowsum(factors, rep(seq_len(factor_count(posterior)), posterior$draws))) / posterior$draws
  }
  unname(means[-ncol(factors), , drop = FALSE])
}

# What takes the cells in the given column slots from the inner scale to the data's.
cell_units <- function(posterior, cols) {
  scales <- posterior$cols$scales[cols] %||% 1
  list(
    centre = (posterior$cols$centres[cols] %||% 0) + scales * posterior$centre,
    scale = scales * posterior$scale
  )
}

# Each cell's noise, as a multiple of the shared level.
noise_factors <- function(posterior, slots) {
  1 / sqrt((posterior$rows$weights[slots$row] %||% 1) * (posterior$cols$weights[slots$col] %||% 1))
}

cell_means <- function(posterior, slots, control) {
  units <- cell_units(posterior, slots$col)
  units$centre + units$scale * drop(cpp_summarise_cells(posterior, slots, 1, 0, control))
}

# An interval_frame() on the inner scale.
cell_intervals <- function(posterior, slots, level, control) UseMethod("cell_intervals")

#' @export
cell_intervals.qb_variational <- function(posterior, slots, level, control) {
  moments <- cpp_summarise_cells(posterior, slots, 2, 0, control)
  normal_interval(moments[, 1], moments[, 2], level)
}

#' @export
cell_intervals.qb_draws <- function(posterior, slots, level, control) {
  cells <- cpp_summarise_cells(posterior, slots, 4, (1 - level) / 2, control)
  interval_frame(cells[, 1], cells[, 2], cells[, 3], cells[, 4])
}

# An interval_frame() on the data's scale.
slot_intervals <- function(fit, slots, interval, level) {
  posterior <- fit$posterior
  inner <- cell_intervals(posterior, slots, level, present_control(fit))
  if (interval == "prediction") {
    inner <- add_noise(inner, posterior$noise$sigma * noise_factors(posterior, slots), level)
  }
  units <- cell_units(posterior, slots$col)
  place <- function(values) units$centre + units$scale * values
  interval_frame(place(inner$fit), units$scale * inner$se, place(inner$lwr), place(inner$upr))
}

# The posterior mean at every pair of the given slots.
mean_matrix <- function(posterior, rows, cols, control) {
  # Every empty line shares the prior's slot, which may hold thousands of draws.
  if (anyDuplicated(rows) || anyDuplicated(cols)) {
    means <- mean_matrix(posterior, unique(rows), unique(cols), control)
    return(means[match(rows, unique(rows)), match(cols, unique(cols)), drop = FALSE])
  }
  posterior$rows <- select_slots(posterior$rows, rows)
  posterior$cols <- select_slots(posterior$cols, cols)
  means <- cpp_mean_interaction(posterior, control)
  if (!is.null(posterior$rows$offsets)) {
    means <- means + colMeans(posterior$rows$offsets) +
      rep(colMeans(posterior$cols$offsets), each = length(rows))
  }
  units <- cell_units(posterior, seq_along(cols))
  if (length(units$scale) > 1) units <- lapply(units, rep, each = length(rows))
  units$centre + units$scale * means
}

# For `count` lines with the slots of a `side`.
check_slot_memory <- function(side, count) {
  doubles <- as.double(count) * sum(vapply(side, NROW, 0))
  check_memory(doubles, paste("The posterior of", counted(count, "line")), "Take fewer at a time")
}

select_slots <- function(side, slots) {
  check_slot_memory(side, length(slots))
  lapply(side, function(values) if (!is.null(values)) values[, slots, drop = FALSE])
}

variational_draws <- 1000L

# Joint draws of the noise level and of the cells: `sigma`, and `cells` with a row for each draw.
# `count = NULL` asks for the representation's natural number.
cell_draws <- function(posterior, slots, count, control) {
  for (axis in c("row", "col")) {
    side <- paste0(axis, "s")
    needed <- unique(slots[[axis]])
    posterior[[side]] <- select_slots(posterior[[side]], needed)
    slots[[axis]] <- match(slots[[axis]], needed)
  }
  count_drawn <- count %||% if (posterior$draws > 1) posterior$draws else variational_draws
  check_memory(as.double(count_drawn) * length(slots$row), "Drawing the cells", "Ask for fewer")
  drawn <- draw_factors(posterior, count)
  units <- cell_units(posterior, slots$col)
  list(
    sigma = drawn$scale * drawn$noise$draws,
    cells = t(units$centre + units$scale * t(cpp_draw_cells(drawn, slots, control)))
  )
}

# New observations of the cells, with a column for each draw.
predictive_draws <- function(fit, slots, count) {
  posterior <- fit$posterior
  drawn <- cell_draws(posterior, slots, count, present_control(fit))
  factors <- noise_factors(posterior, slots) * (posterior$cols$scales[slots$col] %||% 1)
  t(drawn$cells) + factors * t(drawn$sigma * matrix(stats::rnorm(length(drawn$cells)), count))
}

draw_factors <- function(posterior, count) UseMethod("draw_factors")

#' @export
draw_factors.qb_draws <- function(posterior, count) {
  if (is.null(count)) {
    return(posterior)
  }
  check_draw_memory(posterior, count)
  picked <- sample.int(posterior$draws, count, replace = count > posterior$draws)
  rank <- factor_count(posterior)
  for (side in c("rows", "cols")) {
    values <- posterior[[side]]
    values$factors <- values$factors[outer(seq_len(rank), (picked - 1) * rank, `+`), , drop = FALSE]
    values["offsets"] <- list(values$offsets[picked, , drop = FALSE])
    posterior[[side]] <- values
  }
  posterior$draws <- count
  posterior$noise$draws <- posterior$noise$draws[picked]
  posterior
}

#' @export
draw_factors.qb_variational <- function(posterior, count) {
  count <- count %||% variational_draws
  check_draw_memory(posterior, count)
  sides <- lapply(posterior[c("rows", "cols")], function(side) draw_side(posterior, side, count))
  arrays <- c(list(draws = count), sides)
  noise <- list(draws = draw_sigma(posterior$noise, count))
  new_factor_posterior(arrays, "qb_draws", posterior$centre, posterior$scale, noise)
}

check_draw_memory <- function(posterior, count) {
  slots <- ncol(posterior$rows$factors) + ncol(posterior$cols$factors)
  doubles <- 2 * (factor_count(posterior) + 1) * slots * count
  check_memory(doubles, "Drawing the factors", "Ask for fewer draws")
}

# Under VB the noise precision is gamma; `shape` is NULL when the noise is known.
draw_sigma <- function(noise, count) {
  if (is.null(noise$shape)) {
    return(rep(noise$sigma, count))
  }
  noise$sigma / sqrt(stats::rgamma(count, noise$shape, noise$shape))
}

draw_side <- function(posterior, side, count) UseMethod("draw_side")

#' @export
draw_side.qb_variational <- function(posterior, side, count) {
  means <- rbind(side$factors, side$offsets)
  size <- nrow(means)
  draws <- matrix(0, size * count, ncol(means))
  for (slot in seq_len(ncol(means) * (size > 0))) {
    noise <- matrix(stats::rnorm(size * count), size)
    draws[, slot] <- means[, slot] + packed_root(side$covariance[, slot], size) %*% noise
  }
  is_factor <- rep(seq_len(size) <= nrow(side$factors), count)
  list(
    factors = draws[is_factor, , drop = FALSE],
    offsets = if (!is.null(side$offsets)) draws[!is_factor, , drop = FALSE],
    covariance = NULL
  )
}

# A square root of a packed covariance, which rounding may have left short of positive definite.
packed_root <- function(packed, size) {
  upper <- matrix(0, size, size)
  upper[upper.tri(upper, diag = TRUE)] <- packed
  spectrum <- eigen(t(upper), symmetric = TRUE)
  spectrum$vectors * rep(sqrt(pmax(spectrum$values, 0)), each = size)
}
