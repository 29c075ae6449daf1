#' Summarise and check a fit of a vector of parameters
#'
#' Call `summary()` after every fit. It gives each parameter's posterior mean, standard deviation
#' and credible interval (`lwr` to `upr`), and says whether they can be trusted and, if not, what to
#' do.
#'
#' @section Checking the model:
#' The column `sandwich` appears if a coefficient would vary much more over repeated samples than
#' its posterior says. [qb_calibrate()] then gives intervals that cover.
#'
#' @section Checking draws:
#' A fit by `"mcmc"` or `"smc"` has more columns. `rhat` compares the chains, or runs, and should be
#' below 1.1. `ess`, the effective sample size, is the number of independent draws that would be as
#' precise. For `"smc"`, `mcse` is the Monte Carlo standard error of the mean, from the spread of
#' the independent runs.
#'
#' @section Checking a Gaussian approximation:
#' A fit by `"vb"`, `"svb"` or `"ep"` is checked by drawing from it, and weighing each draw by the
#' posterior's density over the approximation's (Yao, Vehtari, Simpson and Gelman 2018). Equal
#' weights would mean that it is exact. Two figures describe them:
#' * The `efficiency` is their effective sample size for each draw. A fit passes above 95%, and
#'   fails below 2%.
#' * Between those, *Pareto k* decides. It measures how heavy the tail of the weights is. A fit
#'   passes below 0.7, or 0.5 without a full covariance.
#'
#' A fit that fails has missed some of the posterior's mass, so intervals are too narrow in some
#' direction, though means may still be good. The check uses up to 4,000 draws, fewer on large data,
#' and the fit's own seed. Where the efficiency overrules k, only the efficiency is printed.
#'
#' A fit by [qb_model()] also fails if the weights move a mean by over 0.2 standard deviations, or
#' if its search met a funnel or a second mode, which the draws would not reach. The check takes the
#' prior as it is, so a separate sentence names the parameters that the prior decides.
#'
#' @param object,x A fit made by [qb_glm()], [qb_model()] or [qb_learn()].
#' @param level A number between 0 and 1: the probability of each equal-tailed credible interval.
#' @param parm Names or positions of parameters, or `NULL` for all.
#' @param ndraws A whole number of draws. `NULL` gives a sampler's draws in their chains, or 4,000
#'   draws from a Gaussian approximation.
#' @param estimator A string: `"mean"`, or the `estimator` that the fit was made with, which is
#'   what `NULL` gives.
#' @param complete `TRUE` or `FALSE`, as other packages pass it to [stats::coef()]. No coefficient
#'   is ever aliased, so both give them all.
#' @param ... Must be empty.
#' @return
#' * `summary()`: a list of class `summary.qb_parametric`, with the table `coefficients` and, for a
#'   Gaussian one, `efficiency` and `pareto_k`. That is `-Inf` when the approximation is exact.
#' * `coef()` and `vcov()`: the posterior mean, or the fit's other `estimator`, and the covariance.
#' * `confint()`: a matrix of credible intervals.
#' * `as_draws()`: a [posterior::draws_array], with `sigma` if it was estimated.
#'   [posterior::as_draws_df()] and its kin take `ndraws` too.
#' @examples
#' fit <- qb_glm(mpg ~ wt + hp, mtcars)
#' summary(fit)
#' confint(fit, "wt", level = 0.9)
#' summary(update(fit, covariance = "diagonal"))$pareto_k
#' @order 1
#' @export
summary.qb_parametric <- function(object, level = 0.95, ...) {
  object <- check_fit(object)
  check_no_dots(...)
  table <- coefficient_table(object, level)
  checks <- object$convergence$diagnostics
  places <- match(names(object$trace)[2 + seq_len(nrow(table))], checks$variable)
  if (!is.null(checks)) table[c("rhat", "ess")] <- checks[places, c("rhat", "ess")]
  if (object$method == "smc") table$mcse <- run_errors(object)
  table$sandwich <- differing_errors(object, table$sd)
  summary <- list(
    sentences = parametric_sentences(object), coefficients = table, level = level,
    covariance = object$settings$covariance, can_sample = !inherits(object, "qb_learner")
  )
  summary$family <- family_table(object, level)
  if (inherits(object$posterior, "qb_gaussian") && is.null(object$pooled)) {
    object$posterior <- uncalibrated(object)
    summary <- c(summary, importance_check(object))
  }
  structure(summary, class = "summary.qb_parametric")
}

family_table <- function(fit, level) {
  if (is.null(fit$posterior$nuisance)) {
    return(NULL)
  }
  drawn <- with_own_seed(fit$seed, parameter_draws(fit$posterior, NULL))
  values <- do.call(rbind, family_parameters(fit, drawn))
  table <- stats::setNames(draw_intervals(values, level), c("mean", "sd", "lwr", "upr"))
  `rownames<-`(table, rownames(values))
}

# What print() and summary() say of a fit, as plain text.
parametric_sentences <- function(fit) {
  settings <- fit$settings
  c(
    paste0(
      model_title(fit), " by ", method_names[[fit$method]],
      if (!is.na(fit$nobs)) paste(":", counted(fit$nobs, "observation")), "."
    ),
    parameter_sentence(fit),
    if (!is.null(fit$pooled)) paste("The posterior is pooled over", fit$pooled, "random tables."),
    holdout_sentence(length(fit$held_out), settings$series),
    if (inherits(fit, "qb_glm") && !is.null(family_of(fit)$has_noise)) {
      paste0(
        "The noise has a standard deviation of ", number_text(fit$sigma), " ",
        noise_source(settings), "."
      )
    },
    temperature_sentence(settings), settings$alpha_reason,
    if (inherits(fit, "qb_model")) model_prior_sentences(fit),
    if (!is.null(settings$lambda)) paste0("lambda is ", number_text(settings$lambda), "."),
    if (!is.null(fit$estimate)) paste0(
      if (inherits(fit, "qb_model")) "It reports" else "It predicts with", " the estimator \"",
      settings$estimator, "\"."
    ),
    calibration_sentence(fit),
    if (fit$method == "smc") {
      tempering_sentence(fit)
    } else if (is.null(fit$guarantee)) {
      convergence_sentence(fit$convergence, fit$control)
    } else {
      paste(
        "After", counted(fit$control$iterations, "projected step"),
        "the expected objective is within",
        number_text(fit$guarantee$gap), "of the best in the ball, if the likelihood is log-concave."
      )
    }
  )
}

model_title <- function(fit) {
  family <- fit$settings$family
  if (inherits(fit, "qb_learner")) {
    titles <- c(
      zero_one = "0-1", hinge = "hinge", auc = "AUC", squared = "squared",
      quantile = paste(fit$settings$quantile, "quantile")
    )
    return(paste0("A linear rule for the ", titles[[fit$settings$loss]], " loss, learnt"))
  }
  if (is.null(family)) {
    return("A model of your own")
  }
  paste(family_of(fit)$title, "regression")
}

#' @export
print.qb_parametric <- function(x, ...) {
  x <- check_fit(x)
  say_plain(parametric_sentences(x))
  cat("\n")
  values <- stats::coef(x)
  shown <- if (length(values) > 30) 20 else length(values)
  print(utils::head(values, shown), digits = 4)
  if (shown < length(values)) say("And {count_text(length(values) - shown)} more: see coef().")
  invisible(x)
}

#' @export
print.summary.qb_parametric <- function(x, ...) {
  say_plain(x$sentences, if (!is.null(x$pareto_k)) pareto_sentence(x))
  cat("\nPosterior, with ", format(100 * x$level), "% intervals:\n", sep = "")
  print(x$coefficients, digits = 3)
  if (!is.null(x$coefficients$sandwich)) {
    say_plain(
      "The sandwich's standard errors are much larger than sd, so the model looks wrong.",
      "For intervals that cover, use qb_calibrate()."
    )
  }
  if (!is.null(x$family)) {
    cat("\nThe family's parameters:\n")
    print(x$family, digits = 3)
  }
  invisible(x)
}
