# Sittings: offsets that a row's observations share when they fall in the same window of time.
#
# `posterior$sittings` has a level for each length of window, the shortest first. A level has its
# `length`, the `variance` of an offset, its windows' `keys`, and for each the `moments` of the sum
# of its offset and those of the longer windows that hold it.

# In seconds. Each divides the next, so that the windows nest.
sitting_lengths <- c(60, 600, 86400)

window_keys <- function(slots, length, stride) {
  floor(slots$time / length) * stride + slots$index[[1]]
}

# The mean and the variance of what its sittings add to each cell. A window that training never saw
# takes the prior.
sitting_moments <- function(sittings, slots) {
  moments <- matrix(0, length(slots$index[[1]]), 2)
  for (level in rev(sittings)) {
    moments[, 2] <- moments[, 2] + level$variance
    places <- match(window_keys(slots, level$length, level$stride), level$keys)
    known <- which(!is.na(places))
    moments[known, ] <- level$moments[places[known], ]
  }
  moments
}

# Draws of the same, with a row for each cell. Cells of one shortest window move together.
sitting_draws <- function(sittings, slots, count) {
  moments <- sitting_moments(sittings, slots)
  keys <- window_keys(slots, sittings[[1]]$length, sittings[[1]]$stride)
  window <- if (length(keys) > 0) match(keys, keys, incomparables = NA) else NA
  window <- ifelse(is.na(rep_len(window, nrow(moments))), seq_len(nrow(moments)), window)
  deviates <- matrix(stats::rnorm(nrow(moments) * count), ncol = count)
  moments[, 1] + sqrt(moments[, 2]) * deviates[window, , drop = FALSE]
}
