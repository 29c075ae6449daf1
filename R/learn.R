#' Learn a linear rule from a loss
#'
#' Give a formula, the data and the loss that you care about, and get a linear rule to `predict()`
#' with: a classifier, a ranking, a quantile or a mean. It needs no model for the data.
#' [qb_certify()] then bounds the rule's loss on new cases. For a bound on the very classifier that
#' `predict()` uses, fit with `holdout = 1/3`.
#'
#' The result is a *quasi-posterior* over the coefficients, in proportion to
#' `exp(-lambda * mean loss) * prior`. The *temperature* `lambda` weighs the data against the prior:
#' a larger one gives a narrower distribution, nearer the rule with the least training loss. Its
#' intervals have no promised coverage; for a quantile or a mean, [qb_calibrate()] mends that.
#'
#' @section The losses:
#' A row's *score* is its covariates times the coefficients.
#'
#' * `"zero_one"` is the share of rows misclassified by the score's sign.
#' * `"hinge"` is its convex stand-in, `max(0, 1 - y * score)` with `y` coded as -1 or 1.
#' * `"auc"` is the share of pairs, one from each class, that are ranked the wrong way round. Each
#'   row of the larger class is in about 20 pairs, so the cost is linear in the rows. The rule has
#'   no intercept; its classes come from the threshold with the fewest training errors.
#' * `"quantile"` is the pinball loss of quantile regression: the error times `quantile` if the
#'   score is too low, and times `1 - quantile` if it is too high.
#' * `"squared"` is the squared error. Use it for its certificate; otherwise [qb_glm()] gives more.
#'
#' The first and the third are not convex, and start from the hinge's fit.
#'
#' @section Which rows the rule learns from:
#' With `holdout` above 0 the rule never sees that share of the rows, and [qb_certify()] tests it on
#' them. That is so by default for the squared loss and for a `series`, which hold out half. Every
#' other default fit learns from all the rows. `fitted()` and `residuals()` cover all the rows in
#' either case, and `nobs()` counts those learnt from.
#'
#' @section The default temperature and prior:
#' For a classifier `lambda` doubles for as long as that tightens the randomised classifier's 95%
#' certificate. If rows are held out, or `certify` is `FALSE`, it doubles while that clearly lowers
#' an estimate of the leave-one-out error. For a quantile it is the number of rows over the mean
#' loss, outliers capped, as an asymmetric Laplace likelihood would have it. For the squared loss it
#' is half of that ratio, uncapped, as a Gaussian likelihood would have it.
#'
#' The prior is that of [qb_prior_normal()], with 1 in place of 2.5 for a classifier. Only a
#' quantile or a mean learns the prior's scale, and takes that of a Gaussian fit.
#'
#' @param formula A formula, as for [stats::lm()] but with no offset or random effect. A
#'   classifier's response has two distinct values, of any type; the later in sorted order counts as
#'   positive.
#' @param data A data frame. See [formula.qb_linear()] for how its columns are read.
#' @param loss A string: `"zero_one"`, `"hinge"`, `"auc"`, `"quantile"` or `"squared"`.
#' @param lambda A positive number: the temperature. `NULL` chooses it from the data.
#' @param certify `TRUE` or `FALSE`: whether to prepare for [qb_certify()]. A classifier with no
#'   `holdout` does so by scaling its columns, and learning the certificate's prior, on a random
#'   half of the rows; the rule itself still learns from every row. `FALSE` skips that, and makes
#'   the default `holdout` 0.
#' @param holdout A number from 0 to below 1: the share of rows to hold out. `NULL` is the default
#'   described below.
#' @param series `TRUE` or `FALSE`. `TRUE` says that the rows are in time order, and holds out the
#'   last ones in place of a random sample. Make any lagged covariates columns of `data`.
#' @param quantile A number between 0 and 1: which quantile the quantile loss is for.
#' @param estimator A string: the coefficients that `coef()` and `predict()` use. They are the
#'   posterior `"mean"`, its `"mode"`, or one `"draw"`. Under the 0-1 and AUC losses the mode is
#'   only a direction, and is given the mean's length.
#' @param method A string: how the quasi-posterior is computed. `"vb"` and `"ep"` approximate it by
#'   a Gaussian, which can be certified. `"smc"` draws from it exactly, takes longer, and is
#'   certified only with `holdout`. All use the `lambda` that `"vb"` chooses. See [qb_methods].
#' @inheritParams qb_glm
#' @return A list of class `qb_learner`. Its `held_out` has the places of any held-out rows among
#'   the complete ones. See [predict.qb_learner()], [qb_certify()],
#'   [summary.qb_parametric()], [plot.qb_parametric()] and [tidy.qb_parametric()].
#' @references Alquier, Ridgway and Chopin (2016). On the properties of variational approximations
#'   of Gibbs posteriors. *Journal of Machine Learning Research* 17.
#' @examples
#' set.seed(1)
#' fit <- qb_learn(mag > 4.6 ~ stations + depth, quakes, holdout = 1 / 3)
#' table(predict(fit), quakes$mag > 4.6)
#' qb_certify(fit)
#'
#' qb_certify(qb_learn(mag ~ log(stations) + depth, quakes, "squared"), kurtosis = 6)
#'
#' qb_learn(dist ~ speed, cars, "quantile", quantile = 0.9)
#' @export
qb_learn <- function(formula, data, loss = c("zero_one", "hinge", "auc", "quantile", "squared"),
                     ..., lambda = NULL, certify = TRUE, quantile = 0.5,
                     estimator = c("mean", "mode", "draw"),
                     covariance = c("full", "diagonal", "isotropic"), prior = qb_prior_normal(),
                     control = qb_control(), contrasts = NULL, method = c("vb", "ep", "smc"),
                     holdout = NULL, series = FALSE) {
  check_no_dots(...)
  check_formula(formula)
  if (missing(data) || !is.data.frame(data)) abort("{.arg data} must be a data frame.")
  method <- check_choice(method, "method")
  settings <- list(
    loss = check_choice(loss, "loss"),
    lambda = check_optional(lambda, check_positive, "lambda"),
    certify = check_flag(certify, "certify"), quantile = check_probability(quantile, "quantile"),
    estimator = check_choice(estimator, "estimator"),
    covariance = check_covariance(covariance, method), series = check_flag(series, "series")
  )
  entry <- losses[[settings$loss]]
  settings$holdout <- check_holdout(holdout, certify && (series || entry$needs_holdout))
  if (!missing(quantile) && !entry$has_quantile) {
    abort("Only the quantile loss has a {.arg quantile}.")
  }
  check_made_by(prior, "prior", "qb_prior_normal")
  prior$coded <- NULL
  control <- seeded(control)
  call <- verb_call(match.call(), "qb_learn")
  check_linear_method(dot_columns(formula, data), method, settings, control)
  frame <- model_frame(call, formula, data, parent.frame())
  if (!is.null(stats::model.offset(frame))) abort("{.fn qb_learn} takes no offset.")
  check_linear_method(frame_columns(frame), method, settings, control)
  split <- split_rows(frame, data, settings, control$seed)
  response <- learner_response(split$frame, settings$loss)
  entry$check_classes(response[[1]][split$shuffled] > 0)
  x <- model_matrix(split$frame, check_contrasts(contrasts, frame))
  fit <- new_linear_fit("qb_learner", call, method, settings, prior, split$frame, x, data)
  kept <- c("shuffled", "aside", "held_out", "leak")
  fit[kept] <- split[kept]
  fit[c("nobs", "control")] <- list(length(split$shuffled), control)
  fit[c("response", "classes")] <- response
  refuse_unseen_class(fit)
  fit_learner(fit)
}

is_classifier <- function(fit) is_share(fit$settings$loss)

refuse_unseen_class <- function(fit) {
  if (is_classifier(fit) && length(unique(fit$response[fit$shuffled])) == 1) {
    abort("Every row of one class is held out, so it cannot be learnt.", "Lower {.arg holdout}.")
  }
}

learner_response <- function(frame, loss) {
  y <- unname(frame[[1]])
  name <- names(frame)[1]
  if (NCOL(y) != 1) abort("{.field {name}} must be one column.")
  if (!is_share(loss)) {
    return(list(as_numbers(y, name), NULL))
  }
  classes <- sorted_values(y)
  if (length(classes) != 2) {
    abort(
      "{.field {name}} must have two classes, but has {length(classes)}.",
      "They begin with {.val {utils::head(as.character(classes))}}."
    )
  }
  list(ifelse(y == classes[2], 1, -1), classes)
}

fit_learner <- function(fit) {
  control <- fit$control
  # Every method takes its temperature and its start from variational fits.
  if (fit$method != "vb") fit$control <- inner_control(control, seed = control$seed)
  fit$control <- resolve_control(fit$control, iterations = 1000, tolerance = 1e-4)
  x <- new_rows(fit, NULL)$x
  fit$prior$coded <- fit$prior$coded %||% learner_prior(fit, x)
  problem <- learner_problem(fit, x, fit$shuffled)
  certifier <- if (length(fit$aside) > 0) new_certifier(fit, x)
  found <- learn_rule(problem, fit$settings, certifier, fit$control)
  problem$temperature <- found$temperature
  fit$settings$lambda <- found$temperature * length(problem$design$response)
  fit$path <- found$path
  result <- switch(fit$method,
    vb = approximated(found$vb, fit$control),
    ep = propagate(problem, found$vb, control),
    smc = temper_regression(problem, found$vb, control)
  )
  result$trace$sigma <- NULL
  # A certificate is for the Gaussian that the fit keeps. A sample has no exact divergence.
  fit$certificate <- switch(fit$method,
    vb = found$certificate,
    ep = if (!is.null(certifier)) certifier(c(result$posterior, result["precision"]), found$rate)
  )
  variational <- fit$control
  fit <- with_coded_prior(fit, problem$map, problem$prior, colnames(x))
  fit <- finish_parametric(fit, result, `rownames<-`(problem$map, colnames(x)))
  fit <- with_estimate(
    with_evidence(fit, result),
    function() drop(problem$map %*% rule_mode(problem, found$vb, variational))
  )
  fit$threshold <- loss_of(fit)$threshold(
    (x %*% stats::coef(fit))[fit$shuffled], fit$response[fit$shuffled]
  )
  fit
}
