# The posterior of a matrix model, in its representations: `qb_variational` and `qb_draws`.
#
# src/bind_factors.h gives the layout of `rows` and `cols`. A cell is
# centre + scale * (u'v + offsets), and `noise` is on that inner scale too. A side may have
# `weights` on the noise's precision, and the columns their own `centres` and `scales`, applied
# last. NMF's `cell_weights` multiply the precision too. An ordinal fit's sides have their `own`
# logarithms of spreads and of gaps, and R/complete-time.R describes `sittings`.

new_factor_posterior <- function(arrays, class, centre, scale, noise) {
  structure(c(arrays, list(centre = centre, scale = scale, noise = noise)), class = class)
}

factor_count <- function(posterior) nrow(posterior$rows$factors) %/% posterior$draws

# The mean over the draws of a side's factors, with a row for each slot but the prior's.
factor_means <- function(posterior, side) {
  factors <- posterior[[side]]$factors
  means <- t(if (posterior$draws == 1) factors else mean_of_draws(factors, posterior$draws))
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
  lines <- (posterior$rows$weights[slots$row] %||% 1) * (posterior$cols$weights[slots$col] %||% 1)
  1 / sqrt(lines * (posterior$cell_weights[cbind(slots$row, slots$col)] %||% 1))
}

# The family's parameters, for cells whose noise has the scale `sigma`.
cell_parameters <- function(fit, sigma) {
  utils::modifyList(family_parameters(fit), list(sigma = sigma))
}

# A column of the cells' means and, if `outputs` is 2, one of their standard deviations. They are on
# the inner scale, without the sittings.
summarise_cells <- function(posterior, slots, outputs, control) {
  linked_summary(cpp_summarise_cells(posterior, slots, outputs, 0, control), posterior, slots)
}

cell_means <- function(posterior, slots, control) {
  units <- cell_units(posterior, slots$col)
  inner <- drop(summarise_cells(posterior, slots, 1, control))
  if (!is.null(posterior$sittings)) inner <- inner + sitting_moments(posterior$sittings, slots)[, 1]
  units$centre + units$scale * inner
}

# Each cell's mean and variance, on the inner scale.
cell_moments <- function(posterior, slots, control) {
  moments <- summarise_cells(posterior, slots, 2, control)
  moments[, 2] <- moments[, 2]^2
  if (is.null(posterior$sittings)) moments else moments + sitting_moments(posterior$sittings, slots)
}

# What predict() gives: the expected value of each cell, within any bounds.
response_means <- function(fit, slots) {
  control <- present_control(fit)
  means <- if (has_levels(fit)) {
    expected_value(level_tails(fit$posterior, slots, control), fit$data$levels)
  } else {
    cell_means(fit$posterior, slots, control)
  }
  bounded(means, fit$settings$bounds)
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

# The same with the links between groups, and the sittings.
link_intervals <- function(posterior, slots, level, control) {
  inner <- cell_intervals(posterior, slots, level, control)
  inner <- linked_intervals(inner, posterior, slots, level)
  if (is.null(posterior$sittings)) {
    return(inner)
  }
  moments <- sitting_moments(posterior$sittings, slots)
  inner[c("fit", "lwr", "upr")] <- lapply(inner[c("fit", "lwr", "upr")], `+`, moments[, 1])
  add_noise(inner, families$gaussian$noise(level, list(sigma = sqrt(moments[, 2]))))
}

# An interval_frame() on the data's scale.
slot_intervals <- function(fit, slots, interval, level) {
  if (interval == "prediction") refuse_scores(fit, "prediction intervals")
  find <- if (has_levels(fit)) level_intervals else real_intervals
  intervals <- find(fit, slots, interval, level)
  ends <- c("fit", "lwr", "upr")
  if (!is.null(fit$settings$bounds)) {
    intervals[ends] <- lapply(intervals[ends], bounded, fit$settings$bounds)
  }
  intervals
}

# The same for the predictor, which may take any value.
real_intervals <- function(fit, slots, interval, level) {
  posterior <- fit$posterior
  inner <- link_intervals(posterior, slots, level, present_control(fit))
  if (interval == "prediction" && !is.null(fit$settings$variance)) {
    inner <- intensity_prediction(fit, inner, level)
  } else if (interval == "prediction") {
    par <- cell_parameters(fit, posterior$noise$sigma * noise_factors(posterior, slots))
    inner <- add_noise(inner, family_of(fit)$noise(level, par))
  }
  units <- cell_units(posterior, slots$col)
  place <- function(values) units$centre + units$scale * values
  interval_frame(place(inner$fit), units$scale * inner$se, place(inner$lwr), place(inner$upr))
}

# The posterior mean at every pair of the given slots.
mean_matrix <- function(posterior, rows, cols, control) {
  # Every empty line shares the prior's slot, which may hold thousands of draws.
  posterior$rows <- select_slots(posterior$rows, unique(rows))
  rows <- if (anyDuplicated(rows)) match(rows, unique(rows)) else seq_along(rows)
  means <- matrix(0, length(rows), length(cols))
  each_block(length(cols), length(rows), function(block) {
    needed <- unique(cols[block])
    posterior$cols <- select_slots(posterior$cols, needed)
    means[, block] <<- slot_means(posterior, control)[rows, match(cols[block], needed)]
  })
  means
}

slot_means <- function(posterior, control) {
  means <- linked_matrix(cpp_mean_cells(posterior, control), posterior)
  by_column <- function(values) if (length(values) > 1) rep(values, each = nrow(means)) else values
  units <- lapply(cell_units(posterior, seq_len(ncol(means))), by_column)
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
