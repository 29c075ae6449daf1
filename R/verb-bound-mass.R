# The rate that the prior's mass near the truth gives. qb_bound() checks the arguments.

prior_mass_bound <- function(alpha, n, log_mass) {
  is_enough <- function(log_r) {
    mass <- log_mass(exp(log_r))
    if (!is.numeric(mass) || !isTRUE(mass <= 0)) {
      refuse_argument(mass, "log_mass(r)", "the logarithm of a probability")
    }
    -mass <= n * exp(log_r)
  }
  ends <- c(-60, 60)
  require_condition(is_enough(ends[2]), "a prior with mass near the truth")
  # Bisection keeps an end at which the condition holds, even if the mass jumps.
  for (pass in 1:50) ends[1 + is_enough(mean(ends))] <- mean(ends)
  probability_at_rate(alpha, exp(ends[2]), n)
}

linear_mass_bound <- function(alpha, n, theta, prior_sd, sigma) {
  prior_mass_bound(alpha, n, function(r) {
    # That is sigma^2 (sqrt(1 + 2 r) - 1), with no cancellation.
    squared_radius <- sigma^2 * 2 * r / (sqrt(1 + 2 * r) + 1)
    log_ball_mass(squared_radius / prior_sd^2, length(theta), sum(theta^2) / prior_sd^2)
  })
}

# The non-central chi-square, as a Poisson mixture: pchisq() underflows in this tail. The terms left
# out only lower the mass, which keeps the bound true.
log_ball_mass <- function(q, d, shift) {
  peak <- round(min(shift, sqrt(shift * q)) / 2)
  reach <- min(ceiling(10 * sqrt(peak)) + d + 50, 1e4)
  k <- max(peak - reach, 0) + 0:(2 * reach)
  terms <- stats::dpois(k, shift / 2, log = TRUE) + stats::pchisq(q, d + 2 * k, log.p = TRUE)
  min(matrixStats::logSumExp(terms), 0)
}
