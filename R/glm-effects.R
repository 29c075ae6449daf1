#' Marginal means and effects of a regression
#'
#' Give a fit made by [qb_glm()] to `emmeans::emmeans()` for the mean at each level of a factor, or
#' to the marginaleffects package for slopes and contrasts. Both treat the posterior as normal, with
#' its mean and covariance, and linearise any transformation (the delta method). For an ordinal
#' response emmeans works on the linear predictor, and marginaleffects on each level's probability.
#'
#' @examplesIf requireNamespace("emmeans", quietly = TRUE)
#' fit <- qb_glm(breaks ~ wool + tension, warpbreaks, "negative_binomial")
#' emmeans::emmeans(fit, "tension", type = "response")
#' @name qb_effects
NULL

# nolint start: object_name_linter.

#' @exportS3Method emmeans::recover_data
recover_data.qb_glm <- function(object, ...) {
  emmeans::recover_data(
    object$call, stats::delete.response(object$terms), object$na.action, frame = object$frame,
    pwts = object$response$weights, ...
  )
}

#' @exportS3Method emmeans::emm_basis
emm_basis.qb_glm <- function(object, trms, xlev, grid, ...) {
  frame <- stats::model.frame(trms, grid, na.action = stats::na.pass, xlev = xlev)
  x <- stats::model.matrix(trms, frame, object$contrasts)
  if (!is.null(family_of(object)$absorbs_intercept)) x <- x[, -1, drop = FALSE]
  link <- if (is.null(family_of(object)$mean)) {
    emmeans::.std.link.labels(object$settings$family, list())
  }
  list(
    X = x, bhat = unname(object$posterior$mean), nbasis = matrix(NA), V = stats::vcov(object),
    dffun = function(k, dfargs) Inf, dfargs = list(), misc = as.list(link)
  )
}

#' @exportS3Method marginaleffects::get_coef
get_coef.qb_glm <- function(model, ...) c(model$posterior$mean, model$posterior$own$mean)

#' @exportS3Method marginaleffects::set_coef
set_coef.qb_glm <- function(model, coefs, ...) {
  is_own <- seq_along(coefs) > length(model$posterior$mean)
  model$posterior$mean[] <- coefs[!is_own]
  if (any(is_own)) model$posterior$own$mean[] <- coefs[is_own]
  model
}

#' @exportS3Method marginaleffects::get_vcov
get_vcov.qb_glm <- function(model, ...) {
  joint <- model$posterior
  joint$root <- rbind(joint$root, joint$own$root)
  joint$draws <- cbind(joint$draws, joint$own$draws)
  `dimnames<-`(posterior_covariance(joint), rep(list(names(get_coef.qb_glm(model))), 2))
}

# At the posterior's mean, which is what the delta method moves.
#' @exportS3Method marginaleffects::get_predict
get_predict.qb_glm <- function(model, newdata = NULL, type = "response", ...) {
  rows <- new_rows(model, newdata)
  eta <- unname(drop(rows$x %*% model$posterior$mean)) + rows$offset
  ids <- newdata[["rowid"]] %||% seq_along(eta)
  levels <- model$response$levels
  par <- family_parameters(model)
  if (check_choice(type %||% "response", "type", c("response", "link")) == "link") {
    return(data.frame(rowid = ids, estimate = eta))
  }
  if (is.null(levels)) {
    return(data.frame(rowid = ids, estimate = glm_means(model, eta, par)))
  }
  data.frame(
    rowid = ids, group = rep(factor(levels, levels), each = length(eta)),
    estimate = unlist(family_of(model)$probabilities(eta, par), use.names = FALSE)
  )
}

# nolint end

# marginaleffects refuses a class that this option does not list.
announce_to_marginaleffects <- function() {
  known <- getOption("marginaleffects_model_classes")
  options(marginaleffects_model_classes = union(known, "qb_glm"))
}
