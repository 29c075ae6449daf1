# Preparing a regression for the core, and running each method on it.

# Under the prior that the fit stores or, if it has none yet, that it asks for.
glm_problem <- function(fit, control, x = model_matrix(fit$frame, fit$contrasts)) {
  family <- fit$settings$family
  offset <- stats::model.offset(fit$frame)
  design <- list(
    x = x, response = fit$response$y, weights = fit$response$weights,
    offset = if (!is.null(offset)) as.double(offset),
    loss = core_likelihood(family)
  )
  typical <- typical_predictor(fit, control)
  problem_under <- function(coded, temperature = fit$settings$alpha) {
    problem <- linear_problem(design, coded, typical, control)
    problem$temperature <- temperature
    problem <- with_nuisance_parameters(problem, fit)
    if (is.null(family_of(fit)$has_noise)) {
      return(problem)
    }
    with_noise(problem, fit$settings$sigma, fit$nobs)
  }
  coded <- fit$prior$coded %||%
    coded_prior(fit$prior, colnames(x), default_prior(fit, x, typical, control))
  if (is_crowded(sum(coded$free), max(fit$nobs, typical$cases))) {
    coded <- rescaled_prior(coded, problem_under(coded, temperature = 1), control)
  }
  problem_under(coded)
}

# A `sigma` of NULL is estimated.
with_noise <- function(problem, sigma, observations) {
  problem[c("sigma", "observations")] <- list(sigma, observations)
  problem$noise_unit <- problem$spread^2 * mean(problem$design$weights %||% 1)
  problem$noise_prior <- glm_noise_prior(problem)
  problem
}

# Where the columns could fit every row, a flat prior would let the noise vanish. A row of zeros
# is fitted without their help.
glm_noise_prior <- function(problem) {
  x <- problem$design$x
  blank <- which(x[, 1] == 0 & problem$design$response == 0)
  blank <- sum(rowSums(x[blank, , drop = FALSE] != 0) == 0)
  saturated <- ncol(x) >= problem$observations - blank
  if (saturated) {
    proper_noise_prior(problem)
  } else {
    list(shape = 1e-3, rate = 1e-14 * problem$noise_unit)
  }
}

fit_glm <- function(fit, problem, control) {
  problem$start <- best_start(problem, fit$settings$family$learnt, control)
  if (fit$method == "vb") control <- linear_control(control)
  vb <- first_fit(fit, problem, control)
  note_prior_decides(problem, vb)
  noise <- linear_noise(problem, vb)
  result <- switch(fit$method,
    vb = approximated(utils::modifyList(vb, as.list(vb$joint)), control),
    ep = propagate(problem, replace(vb, "root", list(covariance_root(vb$precision))), control),
    smc = temper_regression(problem, vb, control),
    svb = run_from_vb(fit, replace(problem, "sigma", noise$sigma), vb, control),
    mcmc = run_from_vb(fit, problem, vb, control)
  )
  noise <- if (is.null(result$chains)) result$noise %||% noise else sampled_noise(noise, result)
  fit <- with_coded_prior(fit, problem$map, problem$prior, colnames(problem$design$x))
  fit <- finish_parametric(fit, result, reported_map(problem), noise, problem$nuisance_count)
  if (fit$method %in% c("vb", "svb")) {
    fit$posterior$freedom <- noise_freedom(noise, result$posterior$root, problem$prior$sd)
  }
  if (!is.null(fit$posterior$nuisance)) fit["sigma"] <- list(family_parameters(fit)[["sigma"]])
  fit <- with_evidence(fit, result, likelihood_constant(fit, problem, control))
  with_estimate(fit, function() glm_mode(problem, vb, control))
}

# Variational Bayes holds an unknown noise at its estimate. Integrating it out makes the normal law
# a t, exactly so under a flat prior. What the prior decides does not vary with the noise, which
# Satterthwaite's rule allows for. `root` and the prior's `sds` are the core's.
noise_freedom <- function(noise, root, sds) {
  if (!is.null(noise$shape)) {
    from_data <- pmax(1 - rowSums(root^2) / sds^2, 0)
    share <- shares_of(sum(from_data^2), sum(from_data))
    max(min((2 * noise$shape - sum(from_data)) / share^2, 2 * noise$shape), 1)
  }
}

# The variational fit, which the other methods start from.
first_fit <- function(fit, problem, control) {
  if (fit$method == "vb") {
    return(linear_vb(problem, fit$settings$covariance, control))
  }
  # For two of them the mode is start enough, unless more than coefficients must be estimated.
  mode_serves <- fit$method %in% c("svb", "ep") && !is.null(problem$sigma) &&
    length(problem$start$nuisance) == 0
  linear_vb(problem, if (!mode_serves) "full", linear_control(inner_control(control)))
}

# Of the coefficients and the family's own parameters, with an unknown noise integrated out.
glm_mode <- function(problem, vb, control) {
  found <- linear_vb(problem, NULL, inner_control(control, 500, 1e-10), vb)
  drop(reported_map(problem) %*% c(found$mean, found$nuisance))
}

run_from_vb <- function(fit, problem, vb, control) {
  start <- vb$joint %||% list(mean = vb$mean, root = covariance_root(vb$precision))
  run <- function(job, control, report) cpp_regression_run(problem, job, control, report)
  family <- core_family(problem, fit$settings$covariance)
  family$basis <- with_nuisance_block(family$basis, problem)
  run_target(run, fit$method, start, family, control, glm_facts(problem, family_of(fit)))
}

# What the stochastic methods may ask of a regression.
glm_facts <- function(problem, entry) {
  design <- problem$design
  d <- ncol(design$x)
  lipschitz <- function(radius, floor) {
    if (is.null(entry$lipschitz)) {
      return(NULL)
    }
    norms <- entry$lipschitz * sqrt(rowSums(core_rows(design)^2))
    problem$temperature * sum((design$weights %||% 1) * norms) * sqrt(1 + d) + sqrt(d) / floor +
      (radius + sqrt(sum(problem$prior$mean^2))) / min(problem$prior$sd)^2
  }
  # A row costs several times more in a minibatch, so small data are read whole.
  rows <- nrow(design$x)
  list(batch_size = if (rows > 8000) 1000 else rows, lipschitz = lipschitz)
}

# With the noise integrated out, a draw's loss is shape * log(rate) of the noise's conditional.
sampled_noise <- function(noise, result) {
  if (is.null(noise$shape)) {
    return(noise)
  }
  rates <- exp(result$losses / noise$shape)
  draws <- with_own_seed(
    result$control$seed, sqrt(rates / stats::rgamma(length(rates), noise$shape))
  )
  list(sigma = 1 / sqrt(mean(noise$shape / rates)), draws = draws)
}

# What the core's loss leaves out besides noise_constant(), such as log(y!). That is the same at any
# parameters, so it is found by setting the family's density beside that loss at the posterior mean.
likelihood_constant <- function(fit, problem, control) {
  posterior <- fit$posterior
  centre <- list(
    draws = t(posterior$mean), nuisance = rbind(posterior$nuisance$mean), sigma = fit$sigma
  )
  coefficients <- double(ncol(problem$design$x))
  coefficients[reported_order(problem)[seq_along(posterior$mean)]] <- posterior$mean
  eta <- problem$design$x %*% coefficients + (problem$design$offset %||% 0)
  counted <- (fit$response$weights %||% 1) > 0
  problem[c("temperature", "sigma")] <- list(1, problem$sigma %||% fit$sigma)
  problem$prior$sd[] <- problem$nuisance_prior$sd[] <- Inf
  loss <- linear_energy(problem, control)$at(cbind(centre$draws, centre$nuisance))
  sum(glm_log_lik(fit, unname(eta), centre, fit$response)[counted]) + loss - noise_constant(problem)
}
