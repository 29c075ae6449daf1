# Rows and columns whose values are far larger than the rest. Under one prior for all they would be
# taken for noise, so each gets a prior as wide as its values call for.

# A line is large if most of its values lie this many usual sizes from the centre.
large_line <- 4

# `list()` if no line is large. Otherwise a `centre` and a `scale` that the large lines do not
# sway, the `usual` size of a line, and for each axis its lines' `prior_weights` on the prior's
# precision. A family that is not Gaussian has its own centre and scale, and its own way with large
# values.
line_sizes <- function(data, settings) {
  if (!family_law(settings$family)$is_plain) {
    return(list())
  }
  whole <- data$description
  if (!is.null(data$weights)) {
    cells <- repeated_cells(data)
    data[c(names(cells), "count", "weights")] <- c(cells, list(length(cells$value), NULL))
  }
  # Without a value far out in the tails no line can be large, and ratings end here.
  reach <- max(whole$highest - whole$mean, whole$mean - whole$lowest)
  if (on_workers(data) || settings$scale || reach <= large_line * whole$sd) {
    return(list())
  }
  if (may_have_large_lines(data, settings)) measured_sizes(data, settings) else list()
}

measured_sizes <- function(data, settings) {
  centre <- if (settings$offsets) stats::median(data$value) else 0
  gaps <- abs(data$value - centre)
  slots <- cell_slots(data)
  sizes <- Map(
    line_gaps, stats::setNames(slots$index, c("row", "col")), list(gaps), used_sizes(data)
  )
  usual <- max(vapply(sizes, stats::quantile, 0, 0.75), stats::median(gaps[gaps > 0]))
  prior_weights <- lapply(sizes, size_prior_weights, usual)
  ordinary <- prior_weights$row[slots$index[[1]]] == 1 & prior_weights$col[slots$index[[2]]] == 1
  if (all(ordinary)) {
    return(list())
  }
  scale <- positive_scale(sqrt(mean(gaps[ordinary]^2)), usual)
  list(centre = centre, scale = scale, usual = usual, prior_weights = prior_weights)
}

# Sorting every cell would cost as much as the fit. No line is large unless most of its cells are
# far out, by a sample's median gap less a margin for its error.
may_have_large_lines <- function(data, settings) {
  sample <- data$value[evenly(data$count, 2e4)]
  centre <- if (settings$offsets) stats::median(sample) else 0
  gaps <- abs(sample - centre)
  reach <- 0.9 * large_line * stats::median(c(0, gaps[gaps > 0]))
  far <- c(which(data$value > centre + reach), which(data$value < centre - reach))
  mostly_far <- function(slots, axis) {
    counts <- axis$counts
    any(counts >= 4 & tabulate(slots, length(counts)) > counts / 2)
  }
  any(mapply(mostly_far, cell_slots(data, cells_at(data, far))$index, data$axes))
}

# For each slot, a lower confidence bound on the median of its gaps: a few outliers, or a few cells,
# say nothing of a line's size.
line_gaps <- function(slots, gaps, lines = max(slots)) {
  counts <- tabulate(slots, lines)
  place <- floor((counts - sqrt(counts)) / 2)
  ifelse(place > 0, gaps[order(slots, gaps)][cumsum(counts) - counts + pmax(place, 1)], 0)
}

size_prior_weights <- function(sizes, usual) {
  ifelse(sizes > large_line * usual, (usual / sizes)^2, 1)
}
