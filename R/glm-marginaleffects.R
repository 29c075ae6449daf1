# The methods that marginaleffects asks of a model.

# nolint start: object_name_linter, object_length_linter.

#' @exportS3Method marginaleffects::get_coef
get_coef.qb_glm <- function(model, ...) effect_parameters(model)

#' @exportS3Method marginaleffects::set_coef
set_coef.qb_glm <- function(model, coefs, ...) {
  is_own <- seq_along(coefs) > length(model$posterior$mean)
  model$posterior$mean[] <- coefs[!is_own]
  if (any(is_own)) {
    model$posterior$nuisance$mean[] <- family_of(model)$nuisance_from_thresholds(coefs[is_own])
  }
  model
}

#' @exportS3Method marginaleffects::get_vcov
get_vcov.qb_glm <- function(model, vcov = NULL, ...) {
  model <- check_fit(model)
  if (!isFALSE(vcov)) effect_covariance(model, if (!isTRUE(vcov)) vcov, "vcov")
}

# At the posterior's mean, which is what the delta method moves.
#' @exportS3Method marginaleffects::get_predict
get_predict.qb_glm <- function(model, newdata = NULL, type = "response", ...) {
  model <- check_fit(model)
  rows <- new_rows(model, newdata)
  eta <- unname(drop(rows$x %*% model$posterior$mean)) + rows$offset
  ids <- newdata[["rowid"]] %||% seq_along(eta)
  levels <- model$response$levels
  par <- family_parameters(model)
  types <- c("response", "link", if (!is.null(levels)) "probs")
  if (check_choice(type %||% "response", "type", types) == "link") {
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

# predictions() finds its intervals on the link's scale only if a model's first class is in a closed
# list. "Gam" is on that list and has no methods in marginaleffects, so those above still serve.
#' @exportS3Method marginaleffects::sanitize_model_specific
sanitize_model_specific.qb_glm <- function(model, calling_function = NULL, ...) {
  model <- check_fit(model)
  linked <- model$settings$family$link != "identity" && !has_thresholds(model)
  if (linked && identical(calling_function, "predictions")) {
    class(model) <- union("Gam", class(model))
  }
  model
}

#' @exportS3Method insight::get_data
get_data.qb_glm <- function(x, ...) effect_data(x) %||% NextMethod()

#' @exportS3Method insight::link_inverse
link_inverse.qb_glm <- function(x, ...) x$settings$family$linkinv

# nolint end

# marginaleffects refuses a class that this option does not list.
announce_to_marginaleffects <- function() {
  known <- getOption("marginaleffects_model_classes")
  options(marginaleffects_model_classes = union(known, "qb_glm"))
}
