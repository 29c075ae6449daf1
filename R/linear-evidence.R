# A linear model's energy and the constants that the core's losses drop.

linear_energy <- function(problem, control) {
  at <- function(draws) {
    draws <- draws[, order(reported_order(problem)), drop = FALSE]
    points <- tcrossprod(with_nuisance_block(problem$basis, problem), draws)
    cpp_regression_energies(problem, points, control)
  }
  list(at = at, cost = as.double(length(problem$design$response)) * (ncol(problem$design$x) + 40))
}

# What the core's loss leaves out of the log likelihood for the noise, at a `share` of the
# temperature.
noise_constant <- function(problem, share = 1) {
  count <- share * problem$temperature * problem$observations
  if (!is.null(problem$sigma)) {
    return(-count * log(problem$sigma))
  }
  prior <- problem$noise_prior
  prior$shape * log(prior$rate) - lgamma(prior$shape) + lgamma(prior$shape + count / 2)
}
