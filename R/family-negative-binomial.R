families$negative_binomial <- list(
  family = "negative_binomial", link = "log", core = "negative_binomial",
  title = "Negative binomial",
  code = code_counts,
  typical = typical_log_mean,
  # Poisson data would send the size to infinity. The prior stops it where the two are alike.
  learnt = function(y, offset, weights, response) {
    list(prior = list(mean = c(log_size = 1), sd = 3), starts = list(0))
  },
  natural = function(nuisance, learnt) list(size = exp(nuisance[, 1])),
  log_density = function(y, eta, par, response) {
    odds <- eta - log(par$size)
    chances <- y * stats::plogis(odds, log.p = TRUE) + par$size * stats::plogis(-odds, log.p = TRUE)
    (response$weights %||% 1) * (chances - log(y + par$size) - lbeta(par$size, y + 1))
  },
  draw = function(eta, par, response) {
    families$poisson$draw(eta + log(stats::rgamma(length(eta), par$size, par$size)))
  },
  variance = function(mu, par) mu + mu^2 / par$size,
  deviance = function(y, mu, eta, par) {
    2 * (log_ratio_term(y, mu) - (y + par$size) * log1p((y - mu) / (mu + par$size)))
  },
  log_affinity = function(eta, truth, par, alpha) {
    mixed <- function(sign) {
      log_chance <- function(eta) stats::plogis(sign * (eta - log(par$size)), log.p = TRUE)
      alpha * log_chance(eta) + (1 - alpha) * log_chance(truth)
    }
    par$size * (mixed(-1) - log(-expm1(mixed(1))))
  },
  kl = function(eta, truth, par) {
    gap <- log1p((exp(eta) - exp(truth)) / (exp(truth) + par$size))
    exp(eta) * (eta - truth) - (exp(eta) + par$size) * gap
  },
  law = function() {
    log_count_law(
      function(fit, mean) 1 / family_parameters(fit)$size, sentence = parameter_sentence
    )
  }
)

# Its size starts low, since components that noise has made are hard to undo.
families$negative_binomial_identity <- intensity_family(
  "negative_binomial", "negative binomial", families$negative_binomial, count_tail, quadratic = 1,
  takes = c("gibbs", "batch"), learnt = TRUE, nuisance = function(quadratic) -log(quadratic)
)
