# The kernels that an ordered fit starts from, and their priors (src/models/ordered/kernel.h).

# `orders` has none, one or two axes' orders. With two, a drift is a plain constant, by which one
# axis's curves repeat along the other.
start_kernel <- function(orders) {
  # A drift moves little within the span, so it needs a large weight to compete with the slope.
  drift <- if (length(orders) == 2) 10 else 100
  axes <- c(lapply(orders, kernel_axis, drift), rep(list(no_kernel_axis), 2 - length(orders)))
  weights <- outer(axes[[1]]$shapes, axes[[2]]$shapes)
  logs <- c(log(weights / sum(weights)), axes[[1]]$lengths, axes[[2]]$lengths)
  spans <- as.integer(c(axes[[1]]$span, axes[[2]]$span))
  list(
    spans = spans, drifts = (if (length(orders) == 2) 1000 else 5) * pmax(spans, 1),
    periods = cbind(axes[[1]]$periods, axes[[2]]$periods), logs = logs, means = logs,
    sds = rep(c(3, 1.5), c(36, 12))
  )
}

no_kernel_axis <- list(
  span = 0, periods = c(0, 0), shapes = c(1, 0, 0, 0, 0, 0), lengths = double(6)
)

# A level lasts past the span, as a random walk's does, a slope for a fifth of it, and a season for
# ten of its periods.
kernel_axis <- function(order, drift) {
  span <- max(ticks_of(order), 1)
  periods <- pmax(order$periods, 1)
  sharpness <- pmax(periods / order$usual, 2)
  list(
    span = span, periods = as.double(order$periods), shapes = c(1, 1, 1, drift, order$periods > 0),
    lengths = log(c(2 * span, span / 5, rbind(10 * periods, sharpness)))
  )
}

# The prior of a mode's lines, which are given by their sorted `ticks`. A few curves cannot
# tell a random walk from a level that comes back, and forecasts that count on that are too sure.
line_kernel <- function(order, ticks) {
  kernel <- start_kernel(list(order))
  kernel$sds[37] <- 0.5
  c(kernel, list(positions = as.integer(ticks)))
}

# A site's variance is all of its noise.
with_fixed_nugget <- function(kernel) {
  kernel$logs[1] <- kernel$means[1] <- kernel$sds[1] <- 0
  kernel
}

# The first weight is the nugget's, which then holds nine tenths of the variance.
with_little_persistence <- function(kernel) {
  kernel$logs[2:36] <- kernel$logs[2:36] - log(9 * sum(exp(kernel$logs[2:36] - kernel$logs[1])))
  kernel
}

# What predictions need of a `start` that has learnt its `logs`.
learnt_kernel <- function(start, logs) c(start[c("spans", "drifts", "periods")], list(logs = logs))

nugget_of <- function(kernel) exp(kernel$logs[1])
