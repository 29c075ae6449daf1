# The tail of a count whose mean is log-normal (see R/family-law-counts.R). Its cells also have
# their mean's `log_centre` and `log_variance`.
#
# A gamma with a log-normal's two moments is close to it only while the logarithm varies little.
# Beyond that the gamma piles up at 0. So such a cell is a mixture of narrower ones.

most_gamma_variance <- 0.25

mixture_nodes <- seq(-4, 4, by = 0.5)

log_normal_tail <- list(
  linear = 1,
  quantile = function(p, cells) by_width(p, cells, count_tail$quantile, mixed_quantile),
  cdf = function(y, cells) by_width(y, cells, count_tail$cdf, mixed_cdf),
  log_density = function(y, cells) by_width(y, cells, count_tail$log_density, mixed_log_density)
)

# Calls `narrow` or `wide` for each cell.
by_width <- function(x, cells, narrow, wide) {
  x <- rep_len(x, length(cells$mean))
  is_wide <- cells$log_variance > most_gamma_variance
  x[!is_wide] <- narrow(x[!is_wide], some_counts(cells, !is_wide))
  if (any(is_wide)) x[is_wide] <- wide(x[is_wide], some_counts(cells, is_wide))
  x
}

some_counts <- function(cells, kept) {
  lapply(cells, function(part) if (is.function(part) || length(part) == 1) part else part[kept])
}

# A column of `measure(y, cells)` for each node. Its gamma has an eighth of the variance, which
# fills the gaps between the nodes, and matches the moments of the logarithm.
at_nodes <- function(y, cells, measure) {
  shape <- 8 / cells$log_variance + 0.5
  centres <- cells$log_centre + log(shape) - digamma(shape)
  matrix(ncol = length(mixture_nodes), vapply(mixture_nodes, function(node) {
    mean <- exp(pmin(centres + node * sqrt(7 / 8 * cells$log_variance), 300))
    measure(
      y, list(mean = mean, relative_variance = 1 / shape, quadratic = cells$quadratic_at(mean))
    )
  }, double(length(y))))
}

node_shares <- function() proportions(stats::dnorm(mixture_nodes))

mixed_cdf <- function(y, cells) drop(at_nodes(y, cells, count_tail$cdf) %*% node_shares())

mixed_log_density <- function(y, cells) {
  logs <- at_nodes(y, cells, count_tail$log_density)
  matrixStats::rowLogSumExps(logs + rep(log(node_shares()), each = nrow(logs)))
}

# Doubles an upper end until it is one, and then halves the range, to a count or a thousandth.
mixed_quantile <- function(p, cells) {
  low <- rep(-1, length(p))
  high <- rep(Inf, length(p))
  guess <- floor(exp(pmin(cells$log_centre + stats::qnorm(p) * sqrt(cells$log_variance), 100)))
  open <- seq_along(p)
  while (length(open) > 0) {
    reaches <- mixed_cdf(guess[open], some_counts(cells, open)) >= p[open]
    high[open[reaches]] <- guess[open[reaches]]
    low[open[!reaches]] <- guess[open[!reaches]]
    guess <- ifelse(is.finite(high), floor((low + high) / 2), 2 * low + 1)
    open <- which(high - low > pmax(1, low / 1000) & low < 1e100)
  }
  high
}
