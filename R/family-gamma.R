families$gamma <- list(
  family = "Gamma", link = "log", core = "gamma", title = "Gamma",
  make = function(link) stats::Gamma(link),
  code = function(y, check) {
    check(y > 0, "positive")
    list(y = y)
  },
  typical = function(y, offset, weights, ...) {
    logs <- log(y) - offset
    centre <- matrixStats::logSumExp(logs + log(weights)) - log(sum(weights))
    list(centre = centre, spread = max(1, stats::sd(logs), na.rm = TRUE))
  },
  learnt = function(y, offset, weights, response) {
    list(prior = list(mean = c(log_shape = 1), sd = 3), starts = list(0))
  },
  natural = function(nuisance, learnt) list(shape = exp(nuisance[, 1])),
  log_density = function(y, eta, par, response) {
    ratios <- stats::dgamma(y * exp(-eta), par$shape, par$shape, log = TRUE)
    (response$weights %||% 1) * (ratios - eta)
  },
  draw = function(eta, par, response) exp(eta) * stats::rgamma(length(eta), par$shape, par$shape),
  variance = function(mu, par) mu^2 / par$shape,
  deviance = function(y, mu, eta, par) 2 * par$shape * ((y - mu) / mu - log(y / mu)),
  log_affinity = function(eta, truth, par, alpha) {
    par$shape * (alpha * (truth - eta) - log1p(alpha * expm1(truth - eta)))
  },
  kl = function(eta, truth, par) par$shape * (expm1(eta - truth) - (eta - truth))
)
