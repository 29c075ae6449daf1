# From the linear predictor to the mean.

# The inverse link, with the `moments` of its value at a normal; NULL for the identity.
inverse_link <- function(fit) {
  link <- fit$settings$family$link
  if (link == "identity") {
    return(NULL)
  }
  moments <- function(mean, sd) {
    if (link == "log") {
      return(list(mean = exp(mean + sd^2 / 2), sd = exp(mean + sd^2 / 2) * sqrt(expm1(sd^2))))
    }
    if (link == "probit") { # family: only this link has a closed form
      return(probit_moments(mean, sd))
    }
    # At a response of 0 the logistic loss has slope p and curvature p (1 - p).
    design <- list(loss = core_loss("logit"), response = 0 * mean)
    terms <- term_losses(design, NULL, present_control(fit), cbind(mean, sd^2))
    list(mean = terms[, 2], sd = sqrt(pmax(terms[, 2] * (1 - terms[, 2]) - terms[, 3], 0)))
  }
  list(
    apply = switch(link, log = exp, logit = stats::plogis, probit = stats::pnorm), moments = moments
  )
}

# The variance is Plackett's integral of the bivariate normal density over its correlation.
probit_moments <- function(mean, sd) {
  edge <- mean / sqrt(1 + sd^2)
  angle <- asin(sd^2 / (1 + sd^2))
  heights <- exp(-edge^2 / (1 + sin(outer(angle, (1:64 - 0.5) / 64))))
  list(mean = stats::pnorm(edge), sd = sqrt(angle * rowMeans(heights) / (2 * pi)))
}
