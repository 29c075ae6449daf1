families$gaussian <- list(
  family = "gaussian", link = "identity", core = "gaussian", title = "Linear",
  make = function(link) stats::gaussian(link),
  has_noise = TRUE,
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
  noise = function(level, par) {
    list(sd = par$sigma, arm = stats::qnorm((1 + level) / 2) * par$sigma)
  },
  cdf = function(y, eta, par) stats::pnorm(y, eta, par$sigma),
  # As in glm(), residuals are in the response's units.
  variance = function(mu, par) 1,
  deviance = function(y, mu, eta, par) (y - mu)^2,
  log_affinity = function(eta, truth, par, alpha) {
    -alpha * (1 - alpha) * ((eta - truth) / par$sigma)^2 / 2
  },
  kl = function(eta, truth, par) ((eta - truth) / par$sigma)^2 / 2
)
