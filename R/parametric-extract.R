# The parameters of a fit, in the forms that other code expects.

#' @rdname summary.qb_parametric
#' @export
coef.qb_parametric <- function(object, ..., estimator = NULL, complete = TRUE) {
  object <- check_fit(object)
  check_no_dots(...)
  check_flag(complete, "complete")
  stored <- object$settings$estimator %||% "mean"
  estimator <- check_choice(estimator %||% stored, "estimator", c("mean", "mode", "draw"))
  if (!estimator %in% c("mean", stored)) {
    abort(
      "This fit did not keep the {.arg estimator} {.val {estimator}}.",
      "Fit it again with {.code estimator = \"{estimator}\"}."
    )
  }
  (if (estimator == stored) object$estimate) %||% object$posterior$mean
}

#' @rdname summary.qb_parametric
#' @export
vcov.qb_parametric <- function(object, ...) {
  object <- check_fit(object)
  names <- names(object$posterior$mean)
  `dimnames<-`(posterior_covariance(object$posterior), list(names, names))
}

chosen_parameters <- function(fit, parm, most = Inf) {
  chosen_places(names(fit$posterior$mean), parm, most)
}

#' @rdname summary.qb_parametric
#' @export
confint.qb_parametric <- function(object, parm = NULL, level = 0.95, ...) {
  object <- check_fit(object)
  check_no_dots(...)
  table <- coefficient_table(object, level)
  interval_matrix(table[chosen_parameters(object, parm), ], level)
}

#' @rdname summary.qb_parametric
#' @exportS3Method posterior::as_draws
as_draws.qb_parametric <- function(x, ndraws = NULL, ...) { # nolint: object_name_linter.
  x <- check_fit(x)
  check_no_dots(...)
  drawn <- parameter_draws(x$posterior, check_optional(ndraws, check_count, "ndraws"))
  estimated <- any(c("shape", "draws") %in% names(x$posterior$noise))
  values <- cbind(drawn$draws, sigma = if (estimated) drawn$sigma)
  if (!is.null(drawn$nuisance)) values <- cbind(values, do.call(cbind, family_parameters(x, drawn)))
  chained <- inherits(x$posterior, "qb_sample") && is.null(ndraws)
  draws_array(values, colnames(values), if (chained) x$control$chains)
}
