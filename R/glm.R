#' Tempered generalised linear models
#'
#' Fits a Gaussian, binomial or Poisson regression with the interface of [stats::glm()], and returns
#' a posterior. [summary()][summary.qb_parametric] checks a variational fit, and says if it is poor.
#'
#' @details
#' * `"vb"` finds the Gaussian that is closest to the posterior, with closed forms or quadrature. It
#'   uses no random numbers, and is exact for a Gaussian response with known noise. It runs at most
#'   500 sweeps, to a tolerance of 1e-5.
#' * `"svb"` finds the same Gaussian by stochastic gradients, on minibatches of 1,000 rows if there
#'   are over 8,000. It starts from the mode, and is preconditioned by the curvature there. It
#'   averages rounds of `100 + 4 * d` steps, at most 2,000 of them, until every mean has a standard
#'   error below `tolerance` (0.03) standard deviations. `qb_control(projected = )` runs the
#'   theorem's own algorithm in its place. Both hold an unknown noise at its variational estimate.
#' * `"mcmc"` samples the exact posterior by Hamiltonian Monte Carlo, started and preconditioned
#'   from the variational fit. Each chain runs 1,000 sweeps by default.
#'
#' An unknown noise variance has a nearly flat prior on its logarithm. With at least as many columns
#' as rows it is inverse gamma, with shape 1 and a tenth of the response's variance as its rate.
#'
#' Separated classes, collinear columns and more columns than rows all give a finite fit, with a
#' note on the coefficients that the prior decides.
#'
#' @param formula A formula, as for [stats::glm()]. A binomial response is 0 or 1, logical, a factor
#'   whose first level is failure, a proportion with `weights`, or two columns of counts.
#' @param data A data frame, or missing to use the formula's environment.
#' @param family `gaussian()`, `binomial()`, `binomial("probit")` or `poisson()`; or such a family's
#'   function or name.
#' @param method A string: `"vb"`, `"svb"` or `"mcmc"`.
#' @param ... Must be empty: later arguments are given by name.
#' @param covariance A string: the variational covariance of the coefficients as coded. `"diagonal"`
#'   and `"isotropic"` understate the uncertainty when columns are correlated or uncentred.
#' @param alpha A positive number: the power on the likelihood.
#' @param sigma A positive number, a Gaussian response's standard deviation, or `NULL` to estimate
#'   it.
#' @param weights,subset,na.action,offset Vectors, or for `na.action` a function, as for
#'   [stats::glm()].
#' @param prior A prior made by [qb_prior_normal()].
#' @param control Settings made by [qb_control()].
#' @return A list of class `qb_glm`. See [summary.qb_parametric()], [predict.qb_glm()],
#'   [plot.qb_parametric()], [loo.qb_glm()] and [tidy.qb_parametric()].
#' @examples
#' fit <- qb_glm(case ~ spontaneous + induced, infert, binomial())
#' summary(fit)
#' predict(fit, data.frame(spontaneous = 0:2, induced = 0), "response", "credible")
#'
#' qb_glm(breaks ~ wool * tension, warpbreaks, poisson(), "mcmc")
#' @export
qb_glm <- function(formula, data, family = stats::gaussian(), method = c("vb", "svb", "mcmc"), ...,
                   covariance = c("full", "diagonal", "isotropic"), alpha = 1, sigma = NULL,
                   weights, subset, na.action, offset, # nolint: object_name_linter.
                   prior = qb_prior_normal(), control = qb_control()) {
  check_no_dots(...)
  check_formula(formula)
  method <- check_choice(method, "method")
  settings <- list(
    family = check_family(family), covariance = check_choice(covariance, "covariance"),
    alpha = check_positive(alpha, "alpha"), sigma = check_optional(sigma, check_positive, "sigma")
  )
  if (!is.null(sigma) && settings$family$family != "gaussian") {
    abort("Only a Gaussian response has a {.arg sigma}.")
  }
  check_made_by(prior, "prior", "qb_prior_normal")
  check_made_by(control, "control", "qb_control")
  call <- verb_call(match.call(), "qb_glm")
  data <- if (!missing(data)) data
  frame <- model_frame(call, data, parent.frame())
  x <- model_matrix(frame)
  fit <- new_linear_fit("qb_glm", call, method, settings, prior, frame, x, names(data))
  fit$response <- glm_response(frame, settings$family)
  fit$nobs <- nrow(frame) - sum(fit$response$weights == 0)
  fit_glm(fit, glm_problem(fit, control, x), control)
}

new_linear_fit <- function(class, call, method, settings, prior, frame, x, columns) {
  fit <- new_fit(
    c(class, "qb_linear", "qb_parametric"),
    call = call, method = method, settings = settings, prior = prior, frame = frame,
    na.action = attr(frame, "na.action"), nobs = nrow(frame)
  )
  fit[c("terms", "xlevels", "contrasts")] <- linear_coding(frame, x)
  fit$variables <- intersect(all.vars(stats::delete.response(fit$terms)), columns)
  fit
}

glm_problem <- function(fit, control, x = model_matrix(fit$frame, fit$contrasts)) {
  family <- fit$settings$family
  offset <- stats::model.offset(fit$frame)
  design <- list(
    x = x, response = fit$response$y, weights = fit$response$weights,
    offset = if (!is.null(offset)) as.double(offset),
    loss = core_loss(glm_losses[[paste(family$family, family$link)]])
  )
  typical <- typical_predictor(
    fit$response, offset, family, attr(fit$terms, "intercept") == 1, control
  )
  problem <- linear_problem(design, fit$prior, typical, control)
  problem$temperature <- fit$settings$alpha
  if (family$family == "gaussian") {
    problem[c("sigma", "observations")] <- list(fit$settings$sigma, fit$nobs)
    problem$noise_unit <- typical$spread^2 * mean(design$weights %||% 1)
    problem <- with_noise_prior(problem)
  }
  problem
}

# Where the columns could fit every row, a flat prior would let the noise vanish.
with_noise_prior <- function(problem) {
  saturated <- ncol(problem$design$x) >= problem$observations
  problem$noise_prior <- if (saturated) {
    list(shape = 1, rate = 0.1 * problem$noise_unit)
  } else {
    list(shape = 1e-3, rate = 1e-14 * problem$noise_unit)
  }
  problem
}

fit_glm <- function(fit, problem, control) {
  covariance <- fit$settings$covariance
  if (fit$method == "vb") control <- linear_control(control)
  # The mode is start enough for stochastic VB, unless the noise must be estimated.
  vb <- if (fit$method == "vb") {
    linear_vb(problem, covariance, control)
  } else {
    family <- if (fit$method == "mcmc" || is.null(problem$sigma)) "full"
    linear_vb(problem, family, linear_control(start_control(control)))
  }
  note_prior_decides(problem, vb)
  noise <- list(sigma = vb$trace[nrow(vb$trace), 2])
  if (is.null(problem$sigma)) {
    noise$shape <- problem$noise_prior$shape + problem$temperature * problem$observations / 2
  }
  result <- if (fit$method == "vb") {
    approximated(vb, c("objective", "sigma"), control)
  } else {
    if (fit$method == "svb") problem$sigma <- noise$sigma
    start <- list(mean = vb$mean, root = backsolve(chol(vb$precision), diag(length(vb$mean))))
    run <- function(job, control, report) cpp_regression_run(problem, job, control, report)
    run_target(
      run, fit$method, start, core_family(problem, covariance), control, glm_facts(problem)
    )
  }
  if (fit$method == "mcmc") noise <- sampled_noise(noise, result)
  finish_parametric(fit, result, problem$basis, problem$prior, colnames(problem$design$x), noise)
}

# What the stochastic methods may ask of a regression.
glm_facts <- function(problem) {
  design <- problem$design
  d <- ncol(design$x)
  lipschitz <- function(radius, floor) {
    if (loss_kinds[design$loss$kind] != "logit") {
      return(NULL)
    }
    norms <- sqrt(rowSums(sweep(design$x, 2, design$centres)^2))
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
  draws <- withr::with_seed(
    result$control$seed, sqrt(rates / stats::rgamma(length(rates), noise$shape))
  )
  list(sigma = 1 / sqrt(mean(noise$shape / rates)), draws = draws)
}
