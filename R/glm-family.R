# The families of qb_glm(): their responses, likelihoods and random draws.

# The core's name for a family's loss, or NULL if it has none.
glm_loss <- function(family) {
  switch(paste(family$family, family$link),
    "gaussian identity" = "gaussian",
    "binomial logit" = "logit",
    "binomial probit" = "probit",
    "poisson log" = "poisson"
  )
}

check_family <- function(family) {
  if (is.character(family) && length(family) == 1) {
    family <- switch(
      family, gaussian = stats::gaussian, binomial = stats::binomial, poisson = stats::poisson,
      family
    )
  }
  if (is.function(family)) family <- family()
  if (!inherits(family, "family") || is.null(glm_loss(family))) {
    abort(
      "{.arg family} must be gaussian(), poisson(), or binomial() with the logit or probit link."
    )
  }
  family
}

# The response `y`, each row's `weights` in the loss, and its binomial `trials`.
glm_response <- function(frame, family) {
  name <- names(frame)[1]
  y <- frame[[1]]
  locate <- row_locator(rownames(frame))
  require_values <- function(valid, values, what, wanted) {
    bad <- which(!valid)[1]
    if (!is.na(bad)) {
      abort("{.field {what}} must be {wanted}, but {locate(bad)} holds {values[bad]}.")
    }
  }
  weights <- stats::model.weights(frame)
  if (!is.null(weights)) {
    weights <- as_numbers(weights, "weights", locate)
    require_values(weights >= 0, weights, "weights", "at least 0")
  }
  trials <- weights
  if (family$family == "binomial" && NCOL(y) == 2) {
    require_values(y >= 0, y, name, "counts of successes and failures")
    trials <- rowSums(y)
    weights <- (weights %||% 1) * trials
    y <- y[, 1] / pmax(trials, .Machine$double.xmin)
  }
  if (NCOL(y) != 1) abort("{.field {name}} has {NCOL(y)} columns, too many for this family.")
  y <- response_numbers(y, name, family, locate)
  if (family$family == "binomial") require_values(y >= 0 & y <= 1, y, name, "from 0 to 1")
  if (family$family == "poisson") require_values(y >= 0, y, name, "at least 0")
  if (!is.null(weights) && all(weights == 0)) {
    abort("Every weight is 0, so there is nothing to fit.")
  }
  list(y = y, weights = unname(weights), trials = unname(trials))
}

response_numbers <- function(y, name, family, locate) {
  if (is_text(y) && family$family == "binomial") {
    return(successes(y, name))
  }
  if (is_text(y) && !is_mostly_numbers(y)) {
    abort("{.field {name}} holds labels. For two classes use {.code family = binomial()}.")
  }
  as_numbers(y, name, locate)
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

# Where the linear predictor lies when no covariate matters, and how far it may range. A constant
# added to the offset only moves the `centre`. `cases` counts the observations, if they are not rows.
typical_predictor <- function(response, offset, family, intercept, control) {
  weights <- response$weights
  counted <- function(values) if (is.null(weights)) values else values[weights > 0]
  if (family$family == "gaussian") {
    return(typical_values(counted(response$y - (offset %||% 0)), intercept, control))
  }
  offset <- if (is.null(offset)) 0 else counted(offset)
  shares <- counted(weights) %||% rep(1, length(response$y))
  if (family$family == "binomial") {
    return(list(centre = -sum(shares * offset) / sum(shares), spread = 1, cases = sum(shares)))
  }
  events <- sum(shares * counted(response$y)) + 0.5
  list(centre = log(events / sum(shares * exp(offset - max(offset)))) - max(offset), spread = 1)
}

# The same for a predictor on the scale of `values`. A rare level may lie far out in their range.
typical_values <- function(values, intercept, control) {
  values <- describe(values, control)
  spread <- positive_scale(if (intercept) values$sd, values$rms)
  list(
    centre = values$mean, spread = spread, jump = max(spread, (values$highest - values$lowest) / 5)
  )
}

# The log probabilities of a binomial trial's two outcomes.
log_chances <- function(eta, link) {
  cdf <- if (link == "logit") stats::plogis else stats::pnorm
  list(success = cdf(eta, log.p = TRUE), failure = cdf(-eta, log.p = TRUE))
}

# The log likelihood of each row (down) at each draw (across) of the linear predictor and sigma.
glm_log_lik <- function(eta, sigma, response, family) {
  y <- response$y
  weights <- response$weights %||% 1
  if (family$family == "gaussian") {
    return(stats::dnorm(eta, y, rep(sigma, each = length(y)) / sqrt(weights), log = TRUE))
  }
  if (family$family == "poisson") {
    return(weights * (y * eta - exp(eta) - lgamma(y + 1)))
  }
  chances <- log_chances(eta, family$link)
  trials <- response$trials %||% 1
  ways <- -log1p(trials) - lbeta(trials * y + 1, trials * (1 - y) + 1)
  weights * (y * chances$success + (1 - y) * chances$failure + ways / trials)
}

# New responses for a matrix of means, on the scale of `y`: proportions for a binomial.
glm_random <- function(mu, sigma, response, family) {
  trials <- response$trials %||% 1
  if (family$family == "binomial" && any(trials %% 1 != 0)) {
    abort("Binomial responses can be simulated only when the weights are whole numbers of trials.")
  }
  mu[] <- switch(family$family,
    gaussian = stats::rnorm(
      length(mu), mu, rep(sigma, each = nrow(mu)) / sqrt(replace(trials, trials == 0, 1))
    ),
    poisson = ifelse(is.finite(mu), stats::rpois(length(mu), replace(mu, mu == Inf, 0)), mu),
    binomial = stats::rbinom(length(mu), trials, mu) / pmax(trials, 1)
  )
  mu
}
