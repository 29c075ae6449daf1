#' A tempered posterior for a model of your own
#'
#' Write your model's log likelihood as an R function, and give it to `qb_model()` with a starting
#' value. You get the posterior proportional to `likelihood^alpha * prior`, under a normal prior. To
#' learn from a loss with no likelihood, return minus the loss; `alpha` is then its temperature.
#'
#' Parameters range over all real numbers, so work with the logarithm of one that is positive. An
#' error or a `NaN` in either function stops the fit, and the error's `parameters` holds the value
#' that caused it. Return `-Inf` for a value that is impossible.
#'
#' `"svb"` and `"mcmc"` need a smooth function. A given gradient is first checked by finite
#' differences. They start from the highest mode that [stats::nlminb()] finds from several starts,
#' and warn if those end at different modes.
#'
#' `"smc"` uses no gradient, so it suits a loss with steps, and it can weigh several modes. It
#' starts from draws of the prior, so `log_lik` must work wherever the prior reaches, and `start`
#' only names the parameters. It calls `log_lik` about 100,000 times, or more with many parameters.
#'
#' @param log_lik A function of the parameter vector and, unless `data` is `NULL`, of the data. It
#'   returns the log likelihood, or one term for each observation, which [loo::loo()] needs.
#' @param gradient A function of the same arguments that returns the gradient of the sum. `NULL`
#'   takes finite differences, which cost two calls of `log_lik` for each parameter.
#' @param start A numeric vector of parameters. Its names are kept.
#' @param data Anything. With `qb_control(batch_size = )`, it is a data frame or matrix of
#'   independent rows, and stochastic VB passes the functions that many at a time.
#' @param method A string: `"svb"` approximates the posterior by a Gaussian; `"mcmc"` and `"smc"`
#'   draw from it. See [qb_methods].
#' @param alpha A positive number: the power on the likelihood.
#' @param prior A prior made by [qb_prior_normal()], with its `sd` given.
#' @param starts A whole number of searches for the mode: one from `start`, and the rest from points
#'   scattered about it.
#' @param estimator A string: what `coef()` gives. It is the posterior `"mean"`, its `"mode"`, or
#'   one `"draw"` made with the fit's seed.
#' @inheritParams qb_glm
#' @return A list of class `qb_model`. See [summary.qb_parametric()], [plot.qb_parametric()] and
#'   [qb_evidence()].
#' @examples
#' # The location and the log scale of a Student's t
#' log_lik <- function(theta, y) dt((y - theta[1]) / exp(theta[2]), 4, log = TRUE) - theta[2]
#' gradient <- function(theta, y) {
#'   z <- (y - theta[1]) / exp(theta[2])
#'   pull <- 5 * z / (4 + z^2)
#'   c(sum(pull) / exp(theta[2]), sum(pull * z - 1))
#' }
#' start <- c(location = 30, log_scale = 2)
#' summary(qb_model(log_lik, gradient, start, precip, prior = qb_prior_normal(sd = 100)))
#'
#' # A loss with steps: the errors made by a cut-off on weight
#' minus_errors <- function(cut, cars) -sum((cars$wt < cut) != cars$am)
#' qb_model(
#'   minus_errors, start = c(cut = 3), data = list(wt = mtcars$wt, am = mtcars$am), method = "smc",
#'   prior = qb_prior_normal(3, 1), control = qb_control(iterations = 200)
#' )
#' @export
qb_model <- function(log_lik, gradient = NULL, start, data = NULL, method = c("svb", "mcmc"), ...,
                     covariance = c("full", "diagonal", "isotropic"), alpha = 1,
                     prior = qb_prior_normal(sd = 10), control = qb_control(), starts = 5,
                     estimator = c("mean", "mode", "draw")) {
  check_no_dots(...)
  method <- check_choice(method, "method", also = "smc")
  settings <- list(
    covariance = check_covariance(covariance, method), alpha = check_positive(alpha, "alpha"),
    estimator = check_choice(estimator, "estimator")
  )
  if (is.null(check_made_by(prior, "prior", "qb_prior_normal")$sd)) {
    abort("Give the prior an {.arg sd}.")
  }
  model <- list(
    log_lik = check_function(log_lik, "log_lik"),
    gradient = check_optional(gradient, check_function, "gradient"), data = data,
    names = names(check_numbers(start, "start"))
  )
  check_posterior_memory(length(start))
  batched <- !is.null(check_made_by(control, "control", "qb_control")$batch_size)
  if (batched && length(dim(data)) != 2) {
    abort("Minibatches need {.arg data} to be a data frame or matrix.")
  }
  names <- model$names %||% character(length(start))
  names[names == ""] <- sprintf("theta[%d]", which(names == ""))
  terms <- length(user_log_lik(model, start))
  if (sum(user_log_lik(model, start)) == -Inf) refuse_at(start, "log_lik", "is -Inf at the start.")
  if (!is.null(gradient)) check_gradient(model, as.double(start))
  fit <- new_fit(
    c("qb_model", "qb_parametric"),
    call = verb_call(match.call(), "qb_model"), method = method, settings = settings, prior = prior,
    model = model, nobs = if (terms > 1) terms else NA_integer_
  )
  spec <- list(
    prior = expand_prior(prior, names), terms = if (batched) nrow(data) else 1L,
    starts = check_count(starts, "starts")
  )
  result <- run_model(model, spec, start, method, settings, control)
  map <- diag(length(start))
  fit <- with_coded_prior(fit, map, spec$prior, names)
  fit <- with_evidence(finish_parametric(fit, result, `rownames<-`(map, names)), result)
  with_estimate(fit, function() result$mode %||% sampled_mode(fit, result$losses))
}

run_model <- function(model, spec, start, method, settings, control) {
  evaluate <- function(x, rows = NULL, with_gradient = TRUE) {
    if (length(rows) > 0) model$data <- model$data[rows, , drop = FALSE]
    value <- sum(user_log_lik(model, x))
    slopes <- if (!with_gradient) NULL else if (value > -Inf) user_gradient(model, x) else 0 * x
    -settings$alpha * c(value, slopes)
  }
  run <- function(job, control, report) cpp_model_run(evaluate, spec, job, control, report)
  spec$losses <- function(points) {
    -settings$alpha * vapply(seq_len(ncol(points)), function(k) {
      sum(user_log_lik(model, points[, k]))
    }, 0)
  }
  if (method == "smc") {
    return(temper_target(run, length(start), control, particles = 1000))
  }
  facts <- list(batch_size = spec$terms, lipschitz = function(radius, floor) NULL)
  family <- function(covariance) core_family(list(basis = diag(length(start))), covariance)
  approximation <- best_laplace(evaluate, spec$prior, start, spec$starts)
  mode <- approximation$mean
  if (method == "mcmc") {
    control <- seeded(control)
    # This refuses a warm-up that is too long, before any work is done.
    resolve_control(control, iterations = 1000)
    brief <- inner_control(
      control, iterations = 10, tolerance = 0, progress = FALSE, seed = control$seed
    )
    # A posterior with a hard edge has no Gaussian approximation, but can still be sampled.
    approximation <- tryCatch(
      run_target(run, "svb", approximation, family("full"), brief, facts)$posterior,
      qb_breakdown = function(error) approximation
    )
  }
  result <- run_target(run, method, approximation, family(settings$covariance), control, facts)
  c(result, list(mode = mode))
}
