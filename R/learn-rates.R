# Choosing a rule's temperature. Each function is given `fit_at(rate)`, and returns the best fit.

candidate_rates <- 2^(-1:4)

# The temperature of a Gaussian likelihood whose variance is the posterior's mean squared error.
gaussian_rate <- function(problem, fit_at, control) {
  variance <- problem$spread^2
  for (pass in 1:50) {
    found <- fit_at(1 / (2 * variance))
    before <- variance
    errors <- 2 * term_losses(problem$design, found$vb, control)[, 1]
    variance <- max(mean(errors), 1e-12 * problem$spread^2)
    if (abs(log(variance / before)) < 1e-3) break
  }
  found
}

laplace_rate <- function(problem, fit_at, control) {
  loss <- positive_scale(stats::IQR(problem$design$response), problem$spread) / 3
  least <- 1e-6 * loss
  for (pass in 1:4) {
    # The floor keeps the temperature finite on exact data.
    found <- fit_at(1 / max(loss, least))
    losses <- term_losses(problem$design, found$vb, control)[, 1]
    # An outlier hardly moves a quantile, so it must not cool the posterior either.
    loss <- mean(pmin(losses, 10 * stats::quantile(losses, 0.75, names = FALSE)))
  }
  found
}

doubled_rate <- function(problem, fit_at, control) {
  best <- list(loss = Inf)
  path <- NULL
  for (rate in candidate_rates) {
    found <- fit_at(rate)
    if (is.null(found$certificate)) {
      found$loss <- leave_one_out_risk(problem$design, found$vb, rate, control)
      margin <- sqrt(found$loss * (1 - found$loss) / problem$count) / 2
    } else {
      found$loss <- certified_risk(found$certificate, "maurer", 0.95)
      margin <- 0
    }
    path <- rbind(path, data.frame(lambda = rate * problem$count, loss = found$loss))
    if (found$loss + margin >= best$loss) break
    best <- found
  }
  c(best, list(path = path))
}

# Takes each term's own pull out of its linear predictor, then measures the 0-1 loss there.
leave_one_out_risk <- function(design, q, rate, control) {
  moments <- cpp_predictor_moments(design, q, control)
  terms <- term_losses(design, q, control, moments)
  variance <- moments[, 2] / pmax(1 - rate * terms[, 3] * moments[, 2], 0.1)
  design$loss <- core_loss("zero_one")
  left_out <- cbind(moments[, 1] + rate * terms[, 2] * variance, variance)
  mean(term_losses(design, q, control, left_out)[, 1])
}
