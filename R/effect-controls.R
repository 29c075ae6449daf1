# Checking a counterfactual on the units that were not treated. The model leans on quiet units and
# smooths over common shocks, so its errors in the same periods have a mean, and may be larger than
# it expects. Both would pass for an effect.

least_controls <- 5
most_controls <- 100

# Each treated cell's `shift`, and the `stretch` of all their errors. A shift is in proportion to
# the cell's standard deviation, so that a small unit does not take on the errors of large ones.
control_errors <- function(fit, cells) {
  ticks <- cell_ticks(fit$data, cells)[[1]]
  spreads <- prediction_spreads(fit, cells)$se
  periods <- lapply(split(ticks, cells$index[[1]]), function(own) sort(unique(own)))
  patterns <- unique(periods)
  pattern <- match(periods, patterns)[match(cells$index[[1]], names(periods))]
  shift <- double(length(ticks))
  squares <- 1
  for (k in seq_along(patterns)) {
    found <- hidden_controls(fit, patterns[[k]], cells$index[[1]][pattern == k])
    if (is.null(found)) next
    period <- factor(match(found$ticks, patterns[[k]]), seq_along(patterns[[k]]))
    shares <- tapply(found$errors, period, sum) / tapply(found$se, period, sum)
    shares[tabulate(period, nlevels(period)) < least_controls] <- 0
    own <- pattern == k
    shift[own] <- shares[match(ticks[own], patterns[[k]])] * spreads[own]
    squares <- c(squares, (found$errors / found$se - shares[period])^2)
  }
  list(shift = shift, stretch = sqrt(max(mean(squares), 1)))
}

prediction_spreads <- function(fit, cells) {
  intervals <- response_intervals(fit, full_slots(fit$data, cells), "prediction", 0.5)
  intervals$se <- if (all(is.finite(intervals$se))) intervals$se else intervals$upr - intervals$lwr
  replace(intervals, "se", list(pmax(intervals$se, .Machine$double.xmin)))
}

# The other units' errors in some periods, when their noise is kriged without those. The factors
# stay.
hidden_controls <- function(fit, periods, treated) {
  data <- fit$data
  ticks <- cell_ticks(data, data)[[1]]
  inside <- ticks %in% periods
  units <- setdiff(intersect(data$index[[1]][inside], data$index[[1]][!inside]), treated)
  if (length(units) < least_controls) {
    return(NULL)
  }
  units <- sort(units)[evenly(length(units), most_controls)]
  cells <- cells_at(data, inside & data$index[[1]] %in% units)
  order <- fit$posterior$order
  kept <- !order$sites$along %in% periods
  fit$posterior$order[c("sites", "slots", "values")] <- list(
    lapply(order$sites, `[`, kept), cells_at(order$slots, kept), order$values[kept]
  )
  found <- prediction_spreads(fit, cells)
  list(ticks = cell_ticks(data, cells)[[1]], errors = cells$value - found$fit, se = found$se)
}
