#' Draws for each row of a regression
#'
#' Use these to get a matrix of posterior draws for each row, or to plot replicated data against the
#' real ones, as you would with rstanarm or brms. The generics belong to the rstantools and
#' bayesplot packages: load one of those, or write `rstantools::posterior_predict(fit)`.
#'
#' @param object A fit made by [qb_glm()].
#' @param newdata A data frame, or `NULL` for the training rows. For `log_lik()` it must hold the
#'   response too.
#' @param ndraws A whole number of draws. `NULL` gives a sampler's kept draws, or 4,000 from a
#'   Gaussian approximation.
#' @param transform `TRUE` or `FALSE`: give the mean in place of the linear predictor?
#' @param type A string: the name of a bayesplot function less its `ppc_`, such as `"stat"`.
#' @param ... For `pp_check()`, passed to that function. Otherwise empty.
#' @return A matrix with a row for each draw and a column for each row of the data, and for
#'   `pp_check()` a ggplot.
#' * `posterior_linpred()` has the linear predictor, and `posterior_epred()` the response's mean.
#' * `posterior_predict()` has new responses: counts of successes for a binomial, and for an ordinal
#'   response its values, with labels counted as 1, 2, and so on. A new row has a weight of 1 and,
#'   unless it holds the two columns of a binomial response, one trial.
#' * `log_lik()` has the log likelihood, untempered.
#' @examplesIf requireNamespace("rstantools", quietly = TRUE)
#' fit <- qb_glm(breaks ~ wool + tension, warpbreaks, "negative_binomial")
#' replicates <- rstantools::posterior_predict(fit, ndraws = 500)
#' quantile(apply(replicates, 1, max))
#' @name posterior_predict.qb_glm
NULL

# nolint start: object_name_linter.

#' @rdname posterior_predict.qb_glm
#' @exportS3Method rstantools::posterior_predict
posterior_predict.qb_glm <- function(object, newdata = NULL, ndraws = NULL, ...) {
  object <- check_fit(object)
  check_no_dots(...)
  counted <- is.matrix(object$frame[[1]]) &&
    all(all.vars(object$terms[[2]]) %in% names(newdata))
  response <- if (is.null(newdata) || counted) new_response(object, newdata)
  sizes <- response[intersect(c("weights", "trials"), names(response))]
  row_draws(object, newdata, ndraws, function(eta, drawn, rows) {
    response <- lapply(sizes, `[`, rows)
    values <- glm_random(object, eta, parameters_for(eta, object, drawn), response)
    if (is.null(response$trials)) values else round(values * response$trials)
  })
}

#' @rdname posterior_predict.qb_glm
#' @exportS3Method rstantools::posterior_epred
posterior_epred.qb_glm <- function(object, newdata = NULL, ndraws = NULL, ...) {
  object <- check_fit(object)
  check_no_dots(...)
  row_draws(object, newdata, ndraws, function(eta, drawn, rows) {
    glm_means(object, eta, parameters_for(eta, object, drawn))
  })
}

#' @rdname posterior_predict.qb_glm
#' @exportS3Method rstantools::posterior_linpred
posterior_linpred.qb_glm <- function(object, transform = FALSE, newdata = NULL, ndraws = NULL,
                                     ...) {
  object <- check_fit(object)
  check_no_dots(...)
  if (check_flag(transform, "transform")) {
    return(posterior_epred.qb_glm(object, newdata, ndraws))
  }
  row_draws(object, newdata, ndraws, function(eta, drawn, rows) eta)
}

#' @rdname posterior_predict.qb_glm
#' @exportS3Method rstantools::log_lik
log_lik.qb_glm <- function(object, newdata = NULL, ndraws = NULL, ...) {
  object <- check_fit(object)
  check_no_dots(...)
  response <- new_response(object, newdata)
  row_draws(object, newdata, ndraws, function(eta, drawn, rows) {
    glm_log_lik(object, eta, drawn, lapply(response, `[`, rows))
  })
}

#' @rdname posterior_predict.qb_glm
#' @exportS3Method bayesplot::pp_check
pp_check.qb_glm <- function(object, type = "dens_overlay", ndraws = NULL, ...) {
  object <- check_fit(object)
  types <- sub("^ppc_", "", grep("^ppc_", getNamespaceExports("bayesplot"), value = TRUE))
  type <- check_choice(type, "type", sort(types))
  ndraws <- ndraws %||% if (grepl("overlay", type)) 50 else if (grepl("hist|box", type)) 8 else 500
  y <- response_values(object)
  if (!is.null(object$response$trials)) y <- round(y * object$response$trials)
  plot <- getExportedValue("bayesplot", paste0("ppc_", type))
  plot(y, posterior_predict.qb_glm(object, ndraws = ndraws), ...)
}

# nolint end

# `f(eta, drawn, rows)` gives the values of a block of rows, in the shape of `eta`. The natural
# number of draws is the same draws at every call, so that the matrices line up.
row_draws <- function(fit, newdata, ndraws, f) {
  rows <- rows_as_coded(fit, newdata)
  if (meets_new_levels(fit, rows)) {
    note_new_levels(rows$unseen, "is drawn as one more of the levels")
    fit <- widened_fit(fit, 0.95)
    rows <- rows_as_coded(fit, newdata)
  }
  drawn <- if (is.null(ndraws)) {
    with_own_seed(fit$seed, parameter_draws(fit$posterior, NULL))
  } else {
    parameter_draws(fit$posterior, check_count(ndraws, "ndraws"))
  }
  shape <- c(nrow(drawn$draws), nrow(rows$x))
  check_memory(prod(shape), "The draws", "Lower `ndraws`")
  values <- matrix(NA_real_, shape[1], shape[2], dimnames = list(NULL, rownames(rows$x)))
  complete <- which(stats::complete.cases(rows$x, rows$offset))
  row_doubles <- shape[1] * (1 + length(fit$posterior$nuisance$mean))
  each_block(length(complete), row_doubles, function(block) {
    block <- complete[block]
    eta <- predictor_draws(rows$x[block, , drop = FALSE], rows$offset[block], drawn)
    values[, block] <<- t(f(eta, drawn, block))
  })
  values
}

# Coded as the training response was.
new_response <- function(fit, newdata) {
  if (is.null(newdata)) {
    return(fit$response)
  }
  frame <- new_frame(fit, newdata, fit$terms)
  trained <- fit$frame[[1]]
  levels <- fit$response$levels %||% if (is_text(trained) && !is_mostly_numbers(trained)) {
    levels(as.factor(trained))
  }
  if (!is.null(levels)) {
    numbers <- as.integer(coded_variable(frame[[1]], names(frame)[1], levels))
    frame[[1]] <- ordered(numbers, seq_along(levels))
  }
  if (anyNA(frame[[1]])) abort("{.field {names(frame)[1]}} is missing in some of the new rows.")
  glm_response(frame, family_of(fit))
}
