# How close a variational fit is to its posterior, by importance sampling.

#' @export
posterior_energy.qb_linear <- function(fit) { # nolint: object_name_linter.
  fit <- check_fit(fit)
  fit$control <- present_control(fit)
  linear_energy(linear_problem_of(fit), fit$control)
}

# The `draws` from the approximation, and the log `ratios` of the posterior's density to its own, up
# to a constant.
importance_draws <- function(fit) {
  energy <- posterior_energy(fit)
  count <- round(min(4000, max(300, 2e10 / energy$cost)))
  drawn <- with_own_seed(fit$seed, parameter_draws(as_fitted(fit$posterior), count))
  ratios <- -energy$at(cbind(drawn$draws, drawn$nuisance)) - drawn$log_density
  list(draws = drawn$draws, ratios = ratios)
}

importance_check <- function(fit) {
  drawn <- importance_draws(fit)
  # A draw that the posterior rules out has no weight.
  ratios <- pmax(drawn$ratios - max(drawn$ratios), -700)
  if (anyNA(ratios)) {
    return(list(pareto_k = Inf, efficiency = 0))
  }
  exact <- stats::sd(ratios) < 1e-4
  k <- if (exact) -Inf else loo::pareto_k_values(suppressWarnings(loo::psis(ratios, r_eff = 1)))
  check <- list(pareto_k = k, efficiency = mean(exp(ratios))^2 / mean(exp(2 * ratios)))
  if (inherits(fit, "qb_model")) check$doubt <- model_doubt(fit, drawn$draws, exp(ratios))
  check
}

# Why a user's model cannot pass, whatever the weights' tail. They see only where the draws go, and
# a light tail still allows a mean to be off.
model_doubt <- function(fit, draws, weights) {
  names <- names(fit$posterior$mean)
  if (isTRUE(fit$survey$modes > 0)) {
    return(list(reason = "it describes one of several modes", method = "smc"))
  }
  if (length(fit$survey$scales) > 0) {
    reason <- paste("no Gaussian has the shape of the funnel in", listed(names[fit$survey$scales]))
    return(list(reason = reason, method = "mcmc"))
  }
  weights <- proportions(weights)
  scores <- scale(draws, fit$posterior$mean, sqrt(rowSums(fit$posterior$root^2)))
  shifts <- abs(colSums(weights * scores))
  worst <- which.max(shifts)
  if (shifts[worst] > 0.2 + 3 * sqrt(sum(weights^2))) {
    reason <- sprintf(
      "the mean of %s is off by about %.1f standard deviations", listed(names[worst]), shifts[worst]
    )
    list(reason = reason, method = "mcmc")
  }
}

pareto_sentence <- function(x) {
  if (!is.null(x$doubt)) {
    return(sprintf(
      'The approximation is rough: %s. Check it with method = "%s".', x$doubt$reason, x$doubt$method
    ))
  }
  if (x$pareto_k == -Inf) {
    return("The approximation is exact.")
  }
  # k ignores the ratios' scale, so it can be high where they hardly vary. It also reads low for
  # the narrow families, whose draws never reach what they miss.
  light_tail <- x$pareto_k < if (x$covariance == "full") 0.7 else 0.5
  close <- x$efficiency > 0.95 || light_tail && x$efficiency > 0.02
  # Where the efficiency overrules k, showing k would only confuse.
  figures <- toString(c(
    if (close == light_tail) sprintf("Pareto k %.2f", x$pareto_k),
    sprintf("efficiency %.0f%%", 100 * x$efficiency)
  ))
  if (close) {
    return(paste0("The approximation is close to the posterior (", figures, ")."))
  }
  remedies <- c(
    if (x$covariance != "full") 'covariance = "full"',
    if (x$can_sample) 'method = "mcmc"' else 'method = "smc"'
  )
  paste0(
    "The approximation is poor (", figures, "): intervals may be too narrow. Refit with ",
    paste(remedies, collapse = " or "), "."
  )
}

# The problem that a linear fit solved, under the prior that it stores.
linear_problem_of <- function(fit) {
  check_not_pooled(fit)
  if (inherits(fit, "qb_glm")) {
    return(glm_problem(fit, fit$control))
  }
  problem <- learner_problem(fit, new_rows(fit, NULL)$x, fit$shuffled)
  problem$temperature <- fit$settings$lambda / length(problem$design$response)
  problem
}
