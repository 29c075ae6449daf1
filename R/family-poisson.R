families$poisson <- list(
  family = "poisson", link = "log", core = "poisson", title = "Poisson",
  make = function(link) stats::poisson(link),
  code = code_counts,
  typical = typical_log_mean,
  log_density = function(y, eta, par, response) {
    (response$weights %||% 1) * (y * eta - exp(eta) - lgamma(y + 1))
  },
  draw = function(eta, par, response) {
    mu <- exp(eta)
    ifelse(is.finite(mu), stats::rpois(length(mu), replace(mu, mu == Inf, 0)), mu)
  },
  variance = function(mu, par) mu,
  deviance = function(y, mu, eta, par) 2 * (log_ratio_term(y, mu) - (y - mu)),
  log_affinity = function(eta, truth, par, alpha) {
    exp(truth) * (expm1(alpha * (eta - truth)) - alpha * expm1(eta - truth))
  },
  kl = function(eta, truth, par) exp(eta) * (eta - truth + expm1(truth - eta)),
  overdispersed = function(dispersion) 'Use `family = "negative_binomial"`.'
)
