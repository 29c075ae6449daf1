# The bounds for any model, for Gaussian VB and for a loss. qb_bound() checks their arguments.

expectation_bound <- function(alpha, r_n) list(bound = (1 + alpha) / (1 - alpha) * r_n)

probability_bound <- function(alpha, r_n, n) {
  require_condition(n * r_n > 2, "n * r_n > 2")
  list(bound = 2 * expectation_bound(alpha, r_n)$bound, probability = 1 - 2 / (n * r_n))
}

probability_at_rate <- function(alpha, r_n, n) c(probability_bound(alpha, r_n, n), r_n = r_n)

misspecified_bound <- function(alpha, r_n, kl) {
  list(bound = alpha / (1 - alpha) * kl + expectation_bound(alpha, r_n)$bound)
}

stochastic_bound <- function(alpha, r_n, n, radius, lipschitz, steps) {
  gap <- radius * lipschitz * sqrt(2 / steps)
  list(bound = expectation_bound(alpha, r_n)$bound + gap / (n * (1 - alpha)))
}

lipschitz_bound <- function(alpha, n, theta, prior_sd, moments) {
  if (length(moments) != 2) refuse_argument(moments, "moments", "two numbers")
  d <- length(theta)
  complexity <- d / (2 * n) * (log(prior_sd^2 * n^2 * d) - 1) +
    (1 / n^2 + sum(theta^2)) / (2 * n * prior_sd^2)
  r_n <- max(moments / c(n, n^2), complexity)
  c(expectation_bound(alpha, r_n), r_n = r_n)
}

smooth_bound <- function(alpha, n, theta, prior_sd, curvature, covariance = "full") {
  d <- length(theta)
  if (any(dim(curvature) != d) || !isSymmetric(unname(curvature))) {
    abort("{.arg curvature} must be a symmetric {d} x {d} matrix.")
  }
  gain <- n * alpha * prior_sd^2 * curvature
  spectrum <- eigen(gain, symmetric = TRUE)
  require_condition(
    min(spectrum$values) > -1e-8 * max(spectrum$values), "a positive semi-definite curvature"
  )
  gains <- switch(
    covariance, full = spectrum$values, diagonal = diag(gain), isotropic = rep(mean(diag(gain)), d)
  )
  squares <- if (covariance == "full") {
    crossprod(spectrum$vectors, theta)^2 * gains / (1 + gains)
  } else {
    theta^2
  }
  list(bound = (sum(log1p(gains)) + sum(squares) / prior_sd^2) / (2 * n * (1 - alpha)))
}

require_cool <- function(lambda, limit, condition) {
  require_condition(lambda <= limit * (1 + 1e-12), condition)
}

aggregation_bound <- function(n, sigma, lambda, errors, prior = NULL) {
  require_cool(lambda, n / (4 * sigma^2), "lambda <= n / (4 sigma^2)")
  list(bound = min(errors - log(candidate_prior(prior, t(errors))) / lambda))
}

# What each comparison distribution pays, on both sides of the oracle inequality.
oracle_prices <- function(lambda, excess, divergences, confidence) {
  if (length(excess) != length(divergences)) {
    abort("{.arg excess} and {.arg divergences} must have the same length.")
  }
  require_condition(max(excess) <= 1, "a loss between 0 and 1")
  2 * (divergences + log(2 / (1 - confidence))) / lambda
}

slow_excess_bound <- function(n, lambda, excess, divergences, confidence = 0.95) {
  prices <- oracle_prices(lambda, excess, divergences, confidence)
  list(bound = min(excess + prices) + lambda / (4 * n), probability = confidence)
}

fast_excess_bound <- function(n, lambda, excess, divergences, bernstein, confidence = 0.95) {
  prices <- oracle_prices(lambda, excess, divergences, confidence)
  x <- 2 * lambda / n
  slack <- bernstein * (expm1(x) - x) / (2 * x)
  require_condition(slack < 1, "bernstein * (exp(x) - 1 - x) < 2 x, at x = 2 lambda / n")
  list(bound = min((1 + slack) * excess + prices) / (1 - slack), probability = confidence)
}
