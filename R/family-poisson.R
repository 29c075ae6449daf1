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
    counts <- stats::rpois(length(mu), replace(mu, mu == Inf, 0))
    if (all(is.finite(mu))) counts else ifelse(is.finite(mu), counts, mu)
  },
  variance = function(mu, par) mu,
  deviance = function(y, mu, eta, par) 2 * (log_ratio_term(y, mu) - (y - mu)),
  log_affinity = function(eta, truth, par, alpha) {
    exp(truth) * (expm1(alpha * (eta - truth)) - alpha * expm1(eta - truth))
  },
  kl = function(eta, truth, par) exp(eta) * (eta - truth + expm1(truth - eta)),
  overdispersed = function(dispersion) 'Use `family = "negative_binomial"`.',
  law = function() quasi_poisson_law()
)

# Held to Poisson noise, a low-rank fit of overdispersed counts would follow that noise with ever
# more components. So it learns a dispersion, which stays near 1 for counts that are truly Poisson.
quasi_poisson_law <- function() {
  excess <- function(fit) exp(fit$posterior$nuisance$mean)
  log_count_law(
    function(fit, mean) excess(fit) / pmax(mean, .Machine$double.xmin),
    core = "quasipoisson", parameters = function(fit, slots) list(),
    # Real counts have bursts, which pass for components. Fewer cells than these cannot spare any.
    finds_alpha = function(count) count >= 20,
    # It starts with all the variation taken for noise.
    learnt = function(values, groups) {
      spread <- mean((values - mean(values))^2) / positive_scale(mean(values))
      list(prior = list(mean = c(log_excess = 0), sd = 5), starts = list(log(max(spread - 1, 1))))
    },
    sentence = function(fit) {
      paste0(
        "The counts vary ", signif(1 + excess(fit), 3), " times as much as Poisson noise would."
      )
    }
  )
}

families$poisson_identity <- intensity_family(
  "poisson", "Poisson", families$poisson, count_tail, quadratic = 0, takes = c("gibbs", "batch"),
  note_misfit = function(values, means) note_overdispersed(values, means)
)

# Pearson's statistic says little where the mean is small. Its standard error is then about
# sqrt(3 / n), and fitting only lowers it.
note_overdispersed <- function(values, means) {
  ratios <- ((values - means)^2 / means)[means >= 1]
  if (length(ratios) > 0 && mean(ratios) > 1.1 + 4 * sqrt(3 / length(ratios))) {
    note(
      "The counts vary {number_text(mean(ratios))} times as much as Poisson noise allows.",
      "Such overdispersion adds false components. Use {.code family = \"negative_binomial\"}."
    )
  }
}
