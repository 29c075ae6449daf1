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
#' differences. They start from the highest mode that is found from several starts, and warn if
#' those end at different modes. Every step of the search and of the differences is measured in the
#' likelihood's own widths, so the parameters may be in any units.
#'
#' `"smc"` uses no gradient, so it suits a loss with steps, and it can weigh several modes. It
#' starts from draws of the prior, so `log_lik` must work wherever the prior reaches. It calls
#' `log_lik` about 100,000 times, or more with many parameters.
#'
#' @section The default prior:
#' Each parameter has a normal prior that is centred on the highest point of `likelihood^alpha`, and
#' is 30 times as wide as its standard error there. The posterior is then all but that of a flat
#' prior, in any units and by any method. The prior is widened to cover any other mode that the
#' starts find and, for a loss with steps, to cover `start` and zero. The fit prints it, and keeps
#' it in `fit$prior$coded`. To compare models by a Bayes factor, give a prior of your own.
#'
#' The data may not bound a parameter, as under separation or when only a sum is identified. Its
#' prior is then centred where the likelihood levels off, or nearest to `start`, and is 5 times as
#' wide as the likelihood's shoulder or the parameter's own size. A note says that the prior decides
#' it. A likelihood that rises for ever, as for a noise level on exact data, is refused.
#'
#' @section Random effects:
#' You may add the log density of random effects to `log_lik`, with their spread as a parameter.
#' That makes a *funnel*: the density rises without bound as the spread shrinks, and has no mode.
#' The search finds such a spread, and sets it where the other parameters have the most mass. Its
#' default prior is 5 standard errors wide. `"svb"` gives good means if the data show some spread,
#' but understates the doubt about it. Samplers move better if you write each effect as the spread
#' times a parameter, and give those parameters `qb_prior_normal(sd = 1)` by name.
#'
#' @section What a fit keeps:
#' A fit keeps `data` and copies of your functions, for [summary()] and [loo::loo()]. The copies
#' hold by value only the variables and helper functions that their code names, so a saved fit works
#' in a new session, once any packages that they use are attached. From a data frame or list, a fit
#' drops the columns and row names that the code does not name and that change no value.
#'
#' @param log_lik A function of the parameter vector and, unless `data` is `NULL`, of the data. It
#'   returns the log likelihood, or one term for each observation, which [loo::loo()] needs.
#' @param gradient A function of the same arguments that returns the gradient of the sum. `NULL`
#'   takes finite differences, which cost one more call of `log_lik` for each parameter.
#' @param start A numeric vector of parameters. Its names are kept.
#' @param data Anything. With `qb_control(batch_size = )`, it is a data frame or matrix of
#'   independent rows, and stochastic VB passes the functions that many at a time.
#' @param method A string: `"svb"` approximates the posterior by a Gaussian; `"mcmc"` and `"smc"`
#'   draw from it. See [qb_methods].
#' @param alpha A positive number: the power on the likelihood. `"auto"` fits twice, to take the one
#'   at which intervals are as wide as those of [qb_calibrate()], on average.
#' @param prior A prior made by [qb_prior_normal()]. Parameters that it gives no `sd` take the
#'   default, which is described below.
#' @param starts A whole number of searches for the mode: one from `start`, and the rest from points
#'   scattered about it.
#' @param estimator A string: what `coef()` gives. It is the posterior `"mean"`, its `"mode"`, or
#'   one `"draw"` made with the fit's seed. A funnel's `"mode"` is the centre of its mass.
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
#' summary(qb_model(log_lik, gradient, start, precip))
#'
#' # A loss with steps: the errors made by a cut-off on weight
#' minus_errors <- function(cut, cars) -sum((cars$wt < cut) != cars$am)
#' qb_model(
#'   minus_errors, start = c(cut = 3), data = list(wt = mtcars$wt, am = mtcars$am), method = "smc",
#'   prior = qb_prior_normal(3, 1), control = qb_control(iterations = 200)
#' )
#' @export
qb_model <- function(log_lik, gradient = NULL, start, data = NULL,
                     method = c("svb", "mcmc", "smc"), ...,
                     covariance = c("full", "diagonal", "isotropic"), alpha = 1,
                     prior = qb_prior_normal(), control = qb_control(), starts = 5,
                     estimator = c("mean", "mode", "draw")) {
  check_no_dots(...)
  method <- check_choice(method, "method")
  settings <- list(
    covariance = check_covariance(covariance, method), alpha = check_alpha(alpha),
    estimator = check_choice(estimator, "estimator")
  )
  check_made_by(prior, "prior", "qb_prior_normal")
  model <- list(
    log_lik = check_function(log_lik, "log_lik"),
    gradient = check_optional(gradient, check_function, "gradient"), data = data,
    names = names(check_numbers(start, "start"))
  )
  batched <- !is.null(check_made_by(control, "control", "qb_control")$batch_size)
  if (batched && length(dim(data)) != 2) {
    abort("Minibatches need {.arg data} to be a data frame or matrix.")
  }
  check_method_memory(method, length(start), control, particles = 1000)
  starts <- check_count(starts, "starts")
  names <- model$names %||% character(length(start))
  unnamed <- which(names %in% c("", NA))
  names[unnamed] <- sprintf("theta[%d]", unnamed)
  start <- as.double(start)
  terms <- user_log_lik(model, start)
  if (sum(terms) == -Inf) refuse_at(start, "log_lik", "is -Inf at the start.")
  if (!is.null(gradient)) check_gradient(model, start)
  check_detachable(model, start)
  fit <- new_fit(
    c("qb_model", "qb_parametric"),
    call = verb_call(match.call(), "qb_model"), method = method, settings = settings, prior = prior,
    model = model, nobs = if (length(terms) > 1) length(terms) else NA_integer_
  )
  run <- function(fit) fit_model(fit, start, names, starts, control)
  fit <- run(if (alpha == "auto") with_covering_alpha(fit, run) else fit)
  fit$model <- kept_model(model, start, fit)
  note_default_decides(fit)
  fit
}

with_covering_alpha <- function(fit, run) {
  check_terms(fit, "`alpha = \"auto\"`")
  alpha <- covering_alpha(fit, run, model_terms)
  reason <- if (alpha < 1) covering_reason else untempered_reason
  fit$settings[c("alpha", "alpha_reason")] <- list(alpha, reason)
  fit
}

fit_model <- function(fit, start, names, starts, control) {
  found <- survey_model(fit, start, names, starts)
  terms <- if (is.null(control$batch_size)) 1L else nrow(fit$model$data)
  spec <- list(prior = found$prior, terms = terms)
  result <- run_model(fit$model, spec, found$centre, fit$method, fit$settings, control)
  map <- diag(length(start))
  fit <- with_coded_prior(fit, map, spec$prior, names)
  fit$survey <- found$survey
  fit <- with_evidence(finish_parametric(fit, result, `rownames<-`(map, names)), result)
  with_estimate(fit, function() {
    if (fit$method == "smc") sampled_mode(fit, result$losses) else mode_near(fit, found$centre)
  })
}

# The whole `prior`, the frame at the posterior's `centre`, and the `survey` that a fit keeps: which
# parameters took the `default` prior, the `scales` of any funnels, and the count of other `modes`.
survey_model <- function(fit, start, names, starts) {
  prior <- if (is.null(fit$prior$sd)) {
    list(mean = 0 * start, sd = NA * start)
  } else {
    given_prior(fit$prior, names)
  }
  default <- is.na(prior$sd)
  if (fit$method == "smc" && !any(default)) {
    return(list(prior = prior, survey = list(default = default)))
  }
  surface_under <- function(prior) model_surface(fit$model, fit$settings$alpha, prior)
  centre <- best_centre(surface_under(prior), start, starts, prior$sd)
  survey <- list(default = default, scales = centre$scales, modes = length(centre$rivals))
  if (fit$method != "smc") warn_other_modes(centre)
  if (any(default)) {
    weak <- default_model_prior(surface_under(prior), centre, start, names)
    prior$mean[default] <- weak$mean[default]
    prior$sd[default] <- weak$sd[default]
    if (weak$matters && length(centre$scales) == 0) {
      centre <- descend(surface_under(prior), weak$mean, centre$widths, watches = FALSE)
    }
  }
  list(prior = prior, centre = centre, survey = survey)
}

run_model <- function(model, spec, centre, method, settings, control) {
  run <- function(job, control, report) cpp_model_run(evaluate, spec, job, control, report)
  evaluate <- function(x, rows) {
    if (length(rows) > 0) model$data <- model$data[rows, , drop = FALSE]
    value <- sum(user_log_lik(model, x))
    -settings$alpha * c(value, if (value > -Inf) slopes(model, x, value) else 0 * x)
  }
  spec$losses <- function(points) {
    -settings$alpha * vapply(seq_len(ncol(points)), function(k) {
      sum(user_log_lik(model, points[, k]))
    }, 0)
  }
  d <- length(spec$prior$mean)
  if (method == "smc") {
    return(temper_target(run, d, control, particles = 1000))
  }
  slopes <- function(model, x, value) user_gradient(model, x)
  if (is.null(model$gradient)) slopes <- numerical_gradient(centre)
  facts <- list(batch_size = spec$terms, lipschitz = function(radius, floor) NULL)
  family <- function(covariance) core_family(list(basis = diag(d)), covariance)
  approximation <- list(mean = centre$x, root = centre$root / sqrt(centre$level))
  if (method == "mcmc") {
    control <- seeded(control)
    brief <- inner_control(
      control, iterations = 10, tolerance = 0, progress = FALSE, seed = control$seed
    )
    # A posterior with a hard edge has no Gaussian approximation, but can still be sampled.
    approximation <- tryCatch(
      run_target(run, "svb", approximation, family("full"), brief, facts)$posterior,
      qb_breakdown = function(error) approximation
    )
  }
  run_target(run, method, approximation, family(settings$covariance), control, facts)
}
