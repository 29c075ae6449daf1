# The response is a proportion of `trials`.
binomial_family <- function(link, title, cdf) {
  log_chances <- function(eta, par) list(cdf(eta, log.p = TRUE), cdf(-eta, log.p = TRUE))
  c(finite_divergences(log_chances), list(
    family = "binomial", link = link, core = link, title = title,
    make = function(link) stats::binomial(link),
    read = read_successes,
    code = function(y, check) {
      check(y >= 0 & y <= 1, "from 0 to 1")
      list(y = y)
    },
    typical = function(y, offset, weights, ...) {
      list(centre = -sum(weights * offset) / sum(weights), spread = 1, cases = sum(weights))
    },
    log_density = function(y, eta, par, response) {
      # All successes, or none, come in one way and need one chance.
      if (isTRUE(all(y == 0 | y == 1))) {
        return((response$weights %||% 1) * cdf((2 * y - 1) * eta, log.p = TRUE))
      }
      chances <- log_chances(eta)
      trials <- response$trials %||% 1
      ways <- -log1p(trials) - lbeta(trials * y + 1, trials * (1 - y) + 1)
      (response$weights %||% 1) * (y * chances[[1]] + (1 - y) * chances[[2]] + ways / trials)
    },
    draw = function(eta, par, response) {
      trials <- response$trials %||% 1
      if (any(trials %% 1 != 0)) {
        abort("Binomial responses can be simulated only when the weights are whole numbers.")
      }
      stats::rbinom(length(eta), trials, cdf(eta)) / pmax(trials, 1)
    },
    probabilities = function(eta, par) list(cdf(eta)),
    variance = function(mu, par) mu * (1 - mu),
    deviance = function(y, mu, eta, par) {
      2 * (log_ratio_term(y, mu) + log_ratio_term(1 - y, 1 - mu))
    },
    overdispersed = function(dispersion) {
      sprintf("Use `alpha = %.2g`, which widens them as a quasi-binomial fit does.", 1 / dispersion)
    }
  ))
}

read_successes <- function(y, name, weights, locate) {
  if (NCOL(y) != 2) {
    return(list(y = if (is_text(y)) successes(y, name) else y, weights = weights, trials = weights))
  }
  check_values(y, name, locate)(y >= 0, "counts of successes and failures")
  trials <- rowSums(y)
  list(
    y = y[, 1] / pmax(trials, .Machine$double.xmin), weights = (weights %||% 1) * trials,
    trials = trials
  )
}

# As in glm(), the first level is failure.
successes <- function(y, name) {
  y <- as.factor(y)
  if (nlevels(y) < 2) {
    abort(
      "{.field {name}} is always {.val {levels(y)}}, so its class is unclear. Give it as 0 or 1."
    )
  }
  if (nlevels(y) > 2) {
    note("{.field {name}}: {.val {levels(y)[1]}} is failure, and all else success.")
  }
  as.double(as.integer(y) > 1)
}

two_levels <- function(labels, name) {
  if (!is.null(labels) && length(labels) != 2) {
    abort(
      "The binomial family takes two values, but {.field {name}} has {listed(labels)}.",
      "Give them as 0 and 1, or use {.code family = \"ordinal\"} for ordered levels."
    )
  }
  if (is.character(labels)) note("{.val {labels[2]}} counts as 1, and {.val {labels[1]}} as 0.")
  list(labels = as.character(labels %||% 0:1), values = c(0, 1), shares = TRUE)
}

binomial_law <- function() {
  level_law(
    observer = function(fit, slots) {
      function(eta, sigma) families$logit$draw(eta, list(), list(trials = slots$weights))
    },
    chances = function(fit, slots) level_tails(fit$posterior, slots, present_control(fit))[, 1],
    sentence = function(fit) {
      paste0("The binomial family gives the chance of ", listed(fit$data$outcomes$labels[2]), ".")
    }
  )
}

families$logit <- c(
  binomial_family("logit", "Logistic", stats::plogis),
  list(lipschitz = 1, levels = two_levels, law = binomial_law),
  list(sparse = list(classes = TRUE, instead = "probit"))
)

families$probit <- c(
  binomial_family("probit", "Probit", stats::pnorm), list(sparse = list(classes = TRUE))
)
