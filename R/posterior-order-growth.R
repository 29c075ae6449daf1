# Positive series often move in proportion to their level, as prices and populations do. The kernels
# know only how far such a series has moved so far, so its forecasts widen as it outgrows that.
#
# An order's `growth` has the `power` of the level that the movements follow, and for each line of
# the other mode the `usual` value of that power, at which the kernels are right.

# NULL unless a matrix has positive series that move.
learnt_growth <- function(posterior) {
  order <- posterior$order
  if (length(order$modes) != 1 || length(posterior$modes) != 2) {
    return(NULL)
  }
  series <- order$slots$index[[3 - order$modes]]
  units <- cell_units(posterior, order$slots)
  values <- units$centre + units$scale * order$values
  kept <- which(!series %in% series[values <= 0])
  power <- movement_power(values[kept], series[kept])
  if (power == 0) {
    return(NULL)
  }
  # The lines' own levels of noise have followed part of the growth already.
  squares <- (values^power / noise_along_order(posterior, order$slots))[kept]^2
  lines <- factor(series[kept], seq_len(slot_counts(posterior)[3 - order$modes]))
  list(power = power, usual = sqrt(as.double(tapply(squares, lines, mean))))
}

# The slope of the logarithm of a bend on that of the level, within series: its posterior mean, if
# any from 0 to 1 is as likely beforehand. The values are in order.
movement_power <- function(values, series) {
  middle <- which(diff(series, 2) == 0) + 1
  bends <- abs(diff(values, differences = 2))[middle - 1]
  levels <- (values[middle - 1] + values[middle] + values[middle + 1]) / 3
  moves <- bends > 1e-8 * levels
  if (sum(moves) < 4) {
    return(0)
  }
  within <- function(x) log(x[moves]) - stats::ave(log(x[moves]), series[middle][moves])
  x <- within(levels)
  y <- within(bends)
  powers <- seq(0, 1, by = 0.01)
  squares <- sum(y^2) - 2 * powers * sum(x * y) + powers^2 * sum(x^2)
  # Neighbouring bends share values, so each is worth about half.
  logs <- -length(y) / 4 * log(pmax(squares, 1e-12))
  stats::weighted.mean(powers, exp(logs - max(logs)))
}

# The part of noise_factors() that belongs to the ordered mode.
noise_along_order <- function(posterior, slots) {
  weights <- Map(function(mode, at) mode$weights[at], posterior$modes, slots$index)
  1 / sqrt(with_new_weights(weights, posterior, slots)[[posterior$order$modes]])
}

# What multiplies each cell's spread about its inner mean. It is 1 for all but forecasts.
growth_stretches <- function(posterior, slots, means) {
  growth <- posterior$order$growth
  if (is.null(growth) || is.null(slots$ticks)) {
    return(1)
  }
  units <- cell_units(posterior, slots)
  levels <- pmax(units$centre + units$scale * means, 0)
  usual <- growth$usual[slots$index[[3 - posterior$order$modes]]]
  stretches <- levels^growth$power / (usual * noise_along_order(posterior, slots))
  pmax(ifelse(is_ahead(posterior, slots), stretches, 1), 1, na.rm = TRUE)
}

# Is each cell a forecast?
is_ahead <- function(posterior, slots) {
  last <- lapply(posterior$order$lines, function(lines) max(lines$ticks))
  later <- Reduce(
    `|`, Map(`>`, slots$ticks, last[seq_along(slots$ticks)]), logical(cell_count(slots))
  )
  later & !is.na(later)
}
