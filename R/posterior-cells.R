# The posterior of a factor model, and what it says of the *predictor* of each cell.
#
# It has a list of `modes`. Each has a column for every slot in its `factors`, `offsets` and
# `covariance`, as src/bind_factors.h lays them out. On the *inner* scale a cell's predictor is the
# sum over the components of the product of its slots' factors, plus its slots' offsets. `centre`
# and `scale` take it to the data's units, and then any mode's own `centres` and `scales`, in turn.
#
# `noise` is on the inner scale too. A mode's `weights` multiply its precision, and so do an NMF's
# `cell_weights`. An ordinal fit's first two modes have `thresholds`: the logarithms of each row's
# spread and of each column's gaps.

new_factor_posterior <- function(arrays, class, centre, scale, noise) {
  structure(c(arrays, list(centre = centre, scale = scale, noise = noise)), class = class)
}

factor_count <- function(posterior) nrow(posterior$modes[[1]]$factors) %/% posterior$draws

slot_counts <- function(posterior) vapply(posterior$modes, function(mode) ncol(mode$factors), 0L)

# Noise that grows with the mean has no level of its own, and its draws of one are 0.
has_sigma <- function(posterior) !is.null(posterior$noise$sigma)

mean_of_draws <- function(values, draws) {
  size <- nrow(values) / draws
  unname(rowsum(values, rep(seq_len(size), draws))) / draws
}

# The mean over the draws of mode k's factors, with a row for each slot but the prior's.
factor_means <- function(posterior, k) {
  factors <- posterior$modes[[k]]$factors
  means <- t(if (posterior$draws == 1) factors else mean_of_draws(factors, posterior$draws))
  unname(means[-ncol(factors), , drop = FALSE])
}

# The `centre` and the `scale` that take the cells' predictors from the inner scale to the data's.
cell_units <- function(posterior, slots, units = posterior[c("centre", "scale")]) {
  for (k in seq_along(posterior$modes)) {
    mode <- posterior$modes[[k]]
    if (is.null(mode$scales)) next
    scales <- mode$scales[slots$index[[k]]]
    units <- list(
      centre = (mode$centres[slots$index[[k]]] %||% 0) + scales * units$centre,
      scale = scales * units$scale
    )
  }
  factors <- posterior$modes[[2]]$batch_factors
  if (!is.null(factors)) {
    batches <- posterior$modes[[1]]$batch[slots$index[[1]]]
    units$scale <- units$scale * factors[cbind(batches, slots$index[[2]])]
  }
  if (is.null(posterior$borrowed)) units else borrowed_units(units, posterior, slots)
}

# The part of that scale that comes from the modes.
mode_scales <- function(posterior, slots) {
  scales <- cell_units(posterior, slots, list(centre = 0, scale = 1))$scale
  if (is.null(posterior$borrowed)) scales else cell_units(posterior, slots)$scale / posterior$scale
}

# Each cell's noise, as a multiple of the shared level.
noise_factors <- function(posterior, slots) {
  weights <- Map(function(mode, at) mode$weights[at] %||% 1, posterior$modes, slots$index)
  if (has_order(posterior)) weights <- with_new_weights(weights, posterior, slots)
  factors <- 1 / sqrt(Reduce(`*`, weights) * (posterior$cell_weights[index_matrix(slots)] %||% 1))
  if (is.null(posterior$borrowed)) factors else borrowed_noise(factors, posterior, slots)
}

# What the factors alone give, with a column for each of the first `outputs` of: the mean, the
# standard deviation, and a sampler's quantiles at `tail` and 1 - `tail`.
factor_summary <- function(posterior, slots, outputs, control, tail = 0) {
  if (has_order(posterior)) {
    return(ordered_summary(posterior, slots, outputs, control))
  }
  if (has_neighbours(posterior)) {
    return(neighbour_summary(posterior, slots, outputs, control))
  }
  summarise <- if (length(posterior$modes) > 2) tensor_summary else cpp_summarise_cells
  summarise(posterior, slots, outputs, tail, control)
}

# The same for one or two outputs, with the links between groups.
summarise_cells <- function(posterior, slots, outputs, control) {
  linked_summary(factor_summary(posterior, slots, outputs, control), posterior, slots)
}

cell_means <- function(posterior, slots, control) {
  units <- cell_units(posterior, slots)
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

# An interval_frame() of the factors alone, on the inner scale.
cell_intervals <- function(posterior, slots, level, control) UseMethod("cell_intervals")

#' @export
cell_intervals.qb_variational <- function(posterior, slots, level, control) {
  moments <- factor_summary(posterior, slots, 2, control)
  normal_interval(moments[, 1], moments[, 2], level)
}

#' @export
cell_intervals.qb_ordered <- cell_intervals.qb_variational

#' @export
cell_intervals.qb_draws <- function(posterior, slots, level, control) {
  cells <- factor_summary(posterior, slots, 4, control, (1 - level) / 2)
  interval_frame(cells[, 1], cells[, 2], cells[, 3], cells[, 4])
}

# The same with the links between groups, and the sittings.
inner_intervals <- function(posterior, slots, level, control) {
  inner <- cell_intervals(posterior, slots, level, control)
  inner <- linked_intervals(inner, posterior, slots, level)
  if (is.null(posterior$sittings)) {
    return(inner)
  }
  moments <- sitting_moments(posterior$sittings, slots)
  inner[c("fit", "lwr", "upr")] <- lapply(inner[c("fit", "lwr", "upr")], `+`, moments[, 1])
  add_noise(inner, normal_noise(sqrt(moments[, 2]), level))
}

# The same in the data's units. `widen` may add noise first.
predictor_intervals <- function(posterior, slots, level, control, widen = identity) {
  inner <- widen(inner_intervals(posterior, slots, level, control))
  units <- cell_units(posterior, slots)
  place <- function(values) units$centre + units$scale * values
  interval_frame(place(inner$fit), units$scale * inner$se, place(inner$lwr), place(inner$upr))
}

# A matrix's mean predictor at every pair of the given slots.
mean_matrix <- function(posterior, rows, cols, control) {
  if (has_neighbours(posterior)) {
    return(neighbour_matrix(posterior, rows, cols, control))
  }
  # Every empty line shares the prior's slot, which may hold thousands of draws.
  posterior$modes[[1]] <- select_slots(posterior$modes[[1]], unique(rows))
  rows <- if (anyDuplicated(rows)) match(rows, unique(rows)) else seq_along(rows)
  means <- matrix(0, length(rows), length(cols))
  # The closure keeps this frame alive, and its hold on the result would make the caller copy it.
  on.exit(rm(means))
  each_block(length(cols), length(rows), function(block) {
    needed <- unique(cols[block])
    posterior$modes[[2]] <- select_slots(posterior$modes[[2]], needed)
    means[, block] <<- slot_means(posterior, control)[rows, match(cols[block], needed)]
  })
  means
}

slot_means <- function(posterior, control) {
  means <- linked_matrix(cpp_mean_cells(posterior, control), posterior)
  scaled <- any(lengths(pluck(posterior$modes, "scales")) > 0) ||
    !is.null(posterior$batch_shape %||% posterior$borrowed)
  units <- cell_units(posterior, if (scaled) cells_of(c(row(means)), c(col(means))))
  units$centre + units$scale * means
}

# For `count` lines with the slots of a `mode`.
check_slot_memory <- function(mode, count) {
  doubles <- as.double(count) * sum(vapply(mode, NROW, 0))
  check_memory(doubles, paste("The posterior of", counted(count, "line")), "Take fewer at a time")
}

select_slots <- function(mode, slots) {
  check_slot_memory(mode, length(slots))
  lapply(mode, function(values) if (!is.null(values)) values[, slots, drop = FALSE])
}
