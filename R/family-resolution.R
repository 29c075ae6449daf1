# How finely some values were recorded. A likelihood with heavy tails must know: it would take ties
# for exact fits, and all other values for outliers.

# The step between the values that could have been recorded, or 0 if they show none.
value_resolution <- function(values) {
  runs <- rle(sort(values))
  counts <- runs$lengths
  others <- counts[-which.max(counts)]
  if (sum(others[others > 1]) <= sum(others) / 2) {
    return(grid_step(runs$values))
  }
  # Most values repeat, so one that does not is a stray, such as a mean put in for a gap.
  levels <- runs$values[counts > 1]
  counts <- counts[counts > 1]
  if (sum(counts[counts^2 > length(values)]) <= length(values) / 2) {
    return(grid_step(levels))
  }
  # A few levels hold most values. They may be uneven, as the logarithms of counts are.
  pairs <- pmin(counts[-1], counts[-length(counts)])
  gaps <- diff(levels)
  real <- gaps > rounding_error(levels)
  if (!any(real)) 0 else middle_value(gaps[real], pairs[real])
}

# Values closer than this differ only by the arithmetic that made them.
rounding_error <- function(values) 1e-12 * stats::median(abs(values))

middle_value <- function(values, weights) {
  order <- order(values)
  values[order][which(cumsum(weights[order]) >= sum(weights) / 2)[1]]
}

# The greatest common divisor of the gaps between sorted values, by Euclid's algorithm. A gap is on
# the grid if it is within a thousandth of a step of it, which a wild value's need not be.
grid_step <- function(levels) {
  gaps <- diff(levels)
  gaps <- gaps[gaps > rounding_error(levels)]
  if (length(gaps) == 0) {
    return(0)
  }
  step <- min(gaps)
  usual <- stats::median(gaps)
  # Any numbers lie close to some grid that is fine enough.
  while (step > usual / 100) {
    rests <- abs(gaps - step * round(gaps / step))
    rests <- rests[rests > step / 1000 & gaps < 1e6 * usual]
    if (length(rests) == 0) {
      return(step)
    }
    step <- min(rests)
  }
  0
}

# The values with each tie spread evenly over its step, so that their quantiles do not jump.
untied <- function(values) {
  resolution <- value_resolution(values)
  if (resolution == 0) {
    return(values)
  }
  values <- sort(values)
  counts <- rle(values)$lengths
  values + resolution * ((sequence(counts) - 0.5) / rep(counts, counts) - 0.5)
}

# Over half of the values are the same, and rounding does not explain it: a t that put so many on
# one step would put over half of the others on the next steps, and these have under a tenth there.
is_spiked <- function(values, weights, resolution) {
  distances <- abs(values - middle_value(values, weights))
  rest <- sum(weights[distances > 0])
  beside <- sum(weights[distances > 0 & distances < 1.5 * resolution])
  rest < sum(weights) / 2 && beside < rest / 10
}
