#' Calibrate a credible interval
#'
#' Refits at the temperature that gives one coefficient's credible interval its stated frequentist
#' coverage. Use it when the model may be wrong, as under uneven noise, or when there is no model,
#' as in quantile regression.
#'
#' The rows are resampled, and the temperature is moved until the stated share of the resamples'
#' intervals hold the full data's estimate. Those fits are by variational Bayes. One temperature
#' calibrates one coefficient: the others' intervals may become too wide or too narrow.
#'
#' @param fit A fit made by [qb_glm()], or by [qb_learn()] with the quantile loss.
#' @param parm The name or the position of one coefficient.
#' @param level A number between 0 and 1: the coverage wanted.
#' @param ... Must be empty.
#' @param resamples A whole number of bootstrap samples, at least 20. They use the fit's seed.
#' @return The refitted model. Its `calibration` has the `parm`, the `level`, and the `path` of
#'   temperatures tried with the bootstrap coverage at each.
#' @examples
#' set.seed(1)
#' fit <- qb_glm(dist ~ speed, cars)
#' confint(fit, "speed")
#' confint(qb_calibrate(fit, "speed"), "speed")
#' @export
qb_calibrate <- function(fit, parm, level = 0.95, ..., resamples = 400) {
  check_no_dots(...)
  check_fit(fit, "qb_linear", "qb_glm() or qb_learn()")
  learner <- inherits(fit, "qb_learner")
  if (learner && is_classifier(fit)) {
    abort("A classifier's coefficients have no true values to cover.")
  }
  if (missing(parm) || length(parm) != 1) abort("{.arg parm} must name one coefficient.")
  place <- chosen_parameters(fit, parm)
  level <- check_probability(level, "level")
  problem <- fit_problem(fit)
  path <- calibration_path(
    problem, fit, place, level, check_count(resamples, "resamples", min = 20)
  )
  problem$temperature <- path$temperature[nrow(path)]
  name <- if (learner) "lambda" else "alpha"
  path$temperature <- path$temperature * if (learner) fit$nobs else 1
  fit$call[[name]] <- fit$settings[[name]] <- path$temperature[nrow(path)]
  fit$path <- NULL
  fit <- if (learner) fit_learner(fit) else fit_glm(fit, problem, fit$control)
  fit$calibration <- list(parm = names(fit$posterior$mean)[place], level = level, path = path)
  fit
}

# The problem that a linear fit solved.
fit_problem <- function(fit) {
  if (inherits(fit, "qb_glm")) {
    return(glm_problem(fit, fit$control))
  }
  problem <- learner_problem(fit, new_rows(fit, NULL)$x, fit$shuffled)
  problem$temperature <- fit$settings$lambda / length(problem$design$response)
  problem
}

# A standard deviation goes as 1 / sqrt(temperature), which says how far to move.
calibration_path <- function(problem, fit, place, level, resamples) {
  wanted <- stats::qnorm((1 + level) / 2)
  path <- NULL
  for (pass in 1:10) {
    errors <- withr::with_seed(fit$seed, bootstrap_errors(problem, fit, place, resamples))
    path <- rbind(
      path, data.frame(temperature = problem$temperature, coverage = mean(errors <= wanted))
    )
    ratio <- (wanted / stats::quantile(errors, level, names = FALSE, type = 6))^2
    if (abs(log(ratio)) < 0.04) {
      return(path)
    }
    problem$temperature <- problem$temperature * min(max(ratio, 0.1), 10)
  }
  warn(
    "No temperature was found with that coverage; the last had {number_text(path$coverage[pass])}.",
    "The prior may be deciding this coefficient. Widen it, or use more rows."
  )
  path
}

# How many of its own standard deviations each resample's estimate is from the full data's.
bootstrap_errors <- function(problem, fit, place, resamples) {
  control <- qb_control(fit$control$threads, 0, 200, 1e-4, kernels = fit$control$kernels)
  family <- core_family(problem, if (fit$method == "mcmc") "full" else fit$settings$covariance)
  refit <- function(problem, start) cpp_regression_vb(problem, start, family, control, identity)
  full <- refit(problem, problem$start)
  coefficient <- coding_map(problem$basis)[place, ]
  weights <- problem$design$weights %||% 1
  n <- nrow(problem$design$x)
  vapply(seq_len(resamples), function(resample) {
    problem$design$weights <- weights * tabulate(sample.int(n, n, TRUE), n)
    q <- refit(problem, full)
    abs(sum(coefficient * (q$mean - full$mean))) / sqrt(sum((coefficient %*% q$root)^2))
  }, 0)
}
