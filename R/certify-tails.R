# Upper confidence limits on an expected loss, from its mean `risk` over `n` rows. Each is wrong
# with a chance of at most `chance`.

binary_kl <- function(p, q) sum(c(p, 1 - p) * log(pmax(c(p, 1 - p), 1e-300) / c(q, 1 - q)))

# The largest chance within a divergence of `budget` from `risk`.
kl_limit <- function(risk, budget) {
  excess <- function(q) binary_kl(risk, q) - budget
  ends <- c(max(risk, 1e-300), 1 - 1e-12)
  if (ends[1] >= ends[2] || excess(ends[2]) <= 0) {
    return(1)
  }
  stats::uniroot(excess, ends, tol = 1e-12)$root
}

# `complexity` is the KL divergence plus the log of the priors tried over the chance of failure.
pac_bayes_bound <- function(method, risk, complexity, n) {
  if (method == "catoni") {
    rates <- 2^seq(-6, 1.5, by = 0.5)
    return(min(expm1(-rates * risk - (complexity + log(length(rates))) / n) / expm1(-rates)))
  }
  budget <- (complexity + log(2 * sqrt(n))) / n
  if (method == "mcallester") risk + sqrt(budget / 2) else kl_limit(risk, budget)
}

# Which limit the loss and the `stated` assumptions allow.
limit_method <- function(loss, stated) {
  if (!is.null(stated$dependence)) {
    return("cantelli")
  }
  losses[[loss]]$tails
}

risk_limit <- function(risk, chance, n, method, stated) {
  if (is.null(stated$kurtosis)) {
    cap <- stated$cap %||% 1
    return(cap * bounded_limit(min(risk / cap, 1), chance, n, method, stated$dependence))
  }
  share <- if (method == "cantelli") {
    1 - sqrt((stated$kurtosis - 1) * cantelli_factor(chance, n, stated$dependence))
  } else {
    least_share(stated$kurtosis, -log(chance) / n)
  }
  if (share > 0) risk / share else Inf
}

# The mean falls short of its expectation by at most the root of this times one loss's variance.
cantelli_factor <- function(chance, n, dependence) {
  min(dependence * (1 - chance) / (n * chance), 1e100)
}

# For a loss between 0 and 1, whose variance is thus at most R (1 - R).
bounded_limit <- function(risk, chance, n, method, dependence) {
  if (method == "hoeffding") {
    return(kl_limit(risk, -log(chance) / n))
  }
  if (method == "binomial") { # family: none; this names an inequality
    errors <- round(n * risk)
    return(stats::qbeta(chance, errors + 1, n - errors, lower.tail = FALSE))
  }
  k <- cantelli_factor(chance, n, dependence)
  min((risk + k / 2 + sqrt(k * risk * (1 - risk) + k^2 / 4)) / (1 + k), 1)
}

# How small a share of its expectation the mean of independent non-negative losses can be. The worst
# law is 0 but for a chance of 1 / kurtosis, so this is a binomial's lower tail.
least_share <- function(kurtosis, budget) {
  if (kurtosis == 1) {
    return(1)
  }
  excess <- function(share) binary_kl(share / kurtosis, 1 / kurtosis) - budget
  if (excess(0) <= 0) 0 else stats::uniroot(excess, 0:1, tol = 1e-12)$root
}
