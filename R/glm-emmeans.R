# The methods that emmeans asks of a model.

# nolint start: object_name_linter.

#' @exportS3Method emmeans::recover_data
recover_data.qb_glm <- function(object, data = NULL, params = "pi", ...) {
  object <- check_fit(object)
  terms <- stats::delete.response(object$terms)
  kept <- effect_data(object)
  constants <- if (!is.null(kept)) setdiff(all.vars(terms), names(kept))
  emmeans::recover_data(
    object$call, terms, object$na.action,
    data = data %||% kept, params = union(params, constants), frame = object$frame,
    pwts = object$response$weights, ...
  )
}

#' @exportS3Method emmeans::emm_basis
emm_basis.qb_glm <- function(object, trms, xlev, grid, vcov. = NULL, ...) {
  object <- check_fit(object)
  covariance <- effect_covariance(object, vcov., "vcov.")
  if (has_thresholds(object)) {
    return(ordinal_basis(object, trms, xlev, grid, covariance, ...))
  }
  frame <- stats::model.frame(trms, grid, na.action = stats::na.pass, xlev = xlev)
  family <- object$settings$family
  # family: emmeans heads any family whose name holds "binomial" as a probability.
  if (family$family != "binomial") family$family <- sub("binomial", "", family$family)
  list(
    X = stats::model.matrix(trms, frame, object$contrasts), bhat = unname(object$posterior$mean),
    nbasis = matrix(NA), V = covariance, dffun = function(k, dfargs) dfargs$df,
    dfargs = list(df = object$posterior$freedom %||% Inf),
    misc = emmeans::.std.link.labels(family, list())
  )
}

# nolint end

# The model is that of MASS::polr(), so emmeans' method for it gives every mode.
ordinal_basis <- function(fit, trms, xlev, grid, covariance, mode = "latent", ...) {
  polr <- structure(class = "polr", list(
    coefficients = fit$posterior$mean, zeta = unlist(family_parameters(fit)), method = "logistic",
    contrasts = fit$contrasts, terms = fit$terms
  ))
  # That method would number the levels 1, 2, and so on.
  averages <- isTRUE(pmatch(mode, "mean.class") == 1)
  if (averages) mode <- "linear.predictor"
  basis <- emmeans::emm_basis(polr, trms, xlev, grid, mode = mode, vcov. = covariance, ...)
  if (averages) basis$misc$postGridHook <- mean_value_hook(glm_law(fit)$values)
  basis
}

# Turns a grid of the log odds of lying below each cut into one of mean values. The mean is the
# highest value, less each gap times the chance of lying below it.
mean_value_hook <- function(values) {
  force(values)
  function(object, ...) {
    below <- emmeans::regrid(object, transform = "response")
    count <- nrow(below@grid) / (length(values) - 1)
    weights <- kronecker(t(-diff(values)), diag(count)) %*% below@linfct
    means <- below
    means@bhat <- max(values) + drop(weights %*% below@bhat)
    means@V <- weights %*% tcrossprod(below@V, weights)
    means@linfct <- diag(count)
    means@grid <- below@grid[seq_len(count), names(below@grid) != "cut", drop = FALSE]
    means@levels <- below@levels[names(below@levels) %in% names(means@grid)]
    means@roles$multresp <- character()
    means@misc$estName <- "mean.class"
    means
  }
}
