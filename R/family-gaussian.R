families$gaussian <- list(
  family = "gaussian", link = "identity", core = "gaussian", title = "Linear",
  make = function(link) stats::gaussian(link),
  has_noise = TRUE,
  sparse = list(classes = FALSE),
  typical = function(y, offset, weights, intercept, control) {
    typical_values(y - offset, intercept, control)
  },
  # A weight divides the variance.
  log_density = function(y, eta, par, response) {
    stats::dnorm(eta, y, par$sigma / sqrt(response$weights %||% 1), log = TRUE)
  },
  draw = function(eta, par, response) {
    weights <- response$weights %||% 1
    stats::rnorm(length(eta), eta, par$sigma / sqrt(replace(weights, weights == 0, 1)))
  },
  noise = function(level, par) normal_noise(par$sigma, level),
  cdf = function(y, eta, par) stats::pnorm(y, eta, par$sigma),
  # As in glm(), residuals are in the response's units.
  variance = function(mu, par) 1,
  deviance = function(y, mu, eta, par) (y - mu)^2,
  log_affinity = function(eta, truth, par, alpha) {
    -alpha * (1 - alpha) * ((eta - truth) / par$sigma)^2 / 2
  },
  kl = function(eta, truth, par) ((eta - truth) / par$sigma)^2 / 2,
  law = function() {
    additive_law(
      takes = c("gibbs", "sigma", "noise", "scale"), is_plain = TRUE,
      loss = function(fit, slots, values) mean_errors(fit, slots, values)^2,
      note_misfit = note_counts
    )
  }
)

note_counts <- function(values, means) {
  if (!all(values >= 0 & values == round(values) & values < 2^53)) {
    return(invisible())
  }
  squares <- (values - means)^2
  high <- means > mean(means)
  if (min(sum(high), sum(!high)) >= 30 && mean(squares[high]) > 3 * mean(squares[!high]) + 0.1) {
    note(
      "The values look like counts: they are whole, and their noise grows with their mean.",
      "Use {.code family = \"poisson\"} or {.code family = \"negative_binomial\"}."
    )
  }
}
