# The parameters of a fit, in the forms that other code expects.

#' @rdname summary.qb_parametric
#' @export
coef.qb_parametric <- function(object, ...) {
  check_fit(object)$estimate %||% object$posterior$mean
}

#' @rdname summary.qb_parametric
#' @export
vcov.qb_parametric <- function(object, ...) {
  names <- names(check_fit(object)$posterior$mean)
  `dimnames<-`(posterior_covariance(object$posterior), list(names, names))
}

chosen_parameters <- function(fit, parm, most = Inf) {
  names <- names(fit$posterior$mean)
  if (is.null(parm)) {
    return(seq_len(min(length(names), most)))
  }
  places <- match(parm, if (is.numeric(parm)) seq_along(names) else names)
  if (length(places) == 0 || anyNA(places)) {
    abort("{.arg parm} must name or number some of {listed(names)}.")
  }
  places
}

#' @rdname summary.qb_parametric
#' @export
confint.qb_parametric <- function(object, parm = NULL, level = 0.95, ...) {
  check_no_dots(...)
  table <- coefficient_table(check_fit(object), level)
  table <- table[chosen_parameters(object, parm), c("lwr", "upr")]
  percents <- format(50 * (1 + c(-level, level)), trim = TRUE, scientific = FALSE, digits = 3)
  `colnames<-`(as.matrix(table), paste(percents, "%"))
}

#' @rdname summary.qb_parametric
#' @exportS3Method posterior::as_draws
as_draws.qb_parametric <- function(x, ndraws = NULL, ...) { # nolint: object_name_linter.
  check_no_dots(...)
  drawn <- parameter_draws(check_fit(x)$posterior, check_optional(ndraws, check_count, "ndraws"))
  estimated <- any(c("shape", "draws") %in% names(x$posterior$noise))
  values <- cbind(drawn$draws, sigma = if (estimated) drawn$sigma)
  if (!is.null(drawn$own)) values <- cbind(values, do.call(cbind, family_parameters(x, drawn)))
  chained <- inherits(x$posterior, "qb_sample") && is.null(ndraws)
  draws_array(values, colnames(values), if (chained) x$control$chains)
}
