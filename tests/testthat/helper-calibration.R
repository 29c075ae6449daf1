# Simulation-based calibration: over data drawn from the prior, the truth's rank among a correct
# sampler's draws is uniform.

# `run()` gives a matrix whose first row is the truth and whose other 39 rows are draws. Returns
# each column's p-value for uniform ranks.
calibration_p_values <- function(run, runs = 400) {
  ranks <- replicate(runs, {
    values <- run()
    stopifnot(nrow(values) == 40)
    colSums(values[-1, ] < rep(values[1, ], each = 39))
  })
  apply(ranks, 1, function(rank) stats::chisq.test(tabulate(rank %/% 5 + 1, 8))$p.value)
}

rinverse_gamma <- function(count, prior) 1 / rgamma(count, prior$shape, prior$rate)

# A tempered likelihood of `count` cells is that of noise 1 / sqrt(alpha) times as large, but for a
# power of the variance. This is the prior under which the sampler then has the exact posterior.
tempered_noise <- function(prior, alpha, count) {
  replace(prior, "shape", prior$shape + (1 - alpha) * count / 2)
}
