#' Predictions from a sparse model
#'
#' Averages the predictions of all the models that [qb_sparse()] drew. Intervals thus allow for the
#' doubt about which variables matter.
#'
#' @param object A fit made by [qb_sparse()].
#' @param newdata New rows in the form of the training data, a data frame or a matrix; or `NULL` for
#'   the training rows. Columns are matched by name. A row with a gap in a variable that some model
#'   uses gets `NA`. One with a level that training did not have is predicted as the average
#'   level, with an interval that allows for how much the levels differ.
#' @param type A string. For two classes, `"link"` gives a score on the probit scale, and
#'   `"response"` the chance of success. Both rank the rows. For a Gaussian they are the same.
#' @param interval A string: `"none"`, `"credible"` for an interval on the mean, or `"prediction"`
#'   for one on a new Gaussian response.
#' @param level A number between 0 and 1: the probability of the interval.
#' @param ... Must be empty.
#' @param estimator A string: the `"mean"` over all models; the `"mode"`, which is the mean within
#'   the model that was drawn most often; or one `"draw"`, picked afresh at each call. Only the
#'   first goes with an `interval`.
#' @return A vector with a value for each row or, with an interval, a data frame with `fit`, `se`,
#'   `lwr` and `upr`. `fitted()` and `residuals()` are on the scale of the response.
#' @examples
#' fit <- qb_sparse(mpg ~ ., mtcars[-(1:3), ])
#' predict(fit, mtcars[1:3, ], interval = "prediction")
#' @export
predict.qb_sparse <- function(object, newdata = NULL, type = c("link", "response"),
                              interval = c("none", "credible", "prediction"), level = 0.95, ...,
                              estimator = "mean") {
  check_no_dots(...)
  as_chance <- check_choice(type, "type") == "response" && is_binary_sparse(check_fit(object))
  interval <- check_choice(interval, "interval")
  level <- check_probability(level, "level")
  if (interval == "prediction" && is_binary_sparse(object)) {
    abort('Two classes have no prediction interval. Use {.code type = "response"} for the chance.')
  }
  object <- estimated_by(check_sparse_fit(object), estimator, interval == "none")
  new <- sparse_rows(object, newdata, level)
  x <- new$x
  complete <- which(!is.na(Matrix::rowSums(x)))
  width <- sum(dim(object$posterior$draws))
  values <- by_blocks(length(complete), width, function(rows) {
    features <- sparse_features(object, x[complete[rows], , drop = FALSE])
    spread <- new$spread[complete[rows]]
    sparse_predictions(object, features, as_chance, if (interval != "none") level, spread)
  })
  values <- values[match(seq_len(nrow(x)), complete), , drop = FALSE]
  if (interval == "none") {
    return(stats::setNames(values$fit, rownames(x)))
  }
  if (interval == "prediction") {
    arm <- object$sigma * stats::qt((1 + level) / 2, object$settings$alpha * object$nobs - 1)
    values <- add_noise(values, list(sd = object$sigma, arm = arm))
  }
  `rownames<-`(values, if (!is.null(rownames(x))) make.unique(paste(rownames(x))))
}

#' @rdname predict.qb_sparse
#' @export
fitted.qb_sparse <- function(object, ...) {
  check_no_dots(...)
  stats::predict(object, type = "response")
}

#' @rdname predict.qb_sparse
#' @export
residuals.qb_sparse <- function(object, ...) check_fit(object)$y - stats::fitted(object, ...)

# The fit with only the draws that the estimator averages.
estimated_by <- function(fit, estimator, plain = TRUE) {
  estimator <- check_matrix_estimator(fit, estimator, plain)
  if (estimator == "mean") {
    return(fit)
  }
  count <- ncol(fit$posterior$draws)
  with_sparse_draws(fit, if (estimator == "draw") sample.int(count, 1) else modal_draws(fit))
}

with_sparse_draws <- function(fit, picked) {
  posterior <- fit$posterior
  posterior$draws <- posterior$draws[, picked, drop = FALSE]
  posterior$intercept <- posterior$intercept[picked]
  posterior$link <- posterior$link[, picked, drop = FALSE]
  posterior$mean <- Matrix::rowMeans(posterior$draws)
  replace(fit, "posterior", list(posterior))
}

modal_draws <- function(fit) {
  included <- included_variables(fit)
  draw <- factor(rep(seq_len(ncol(included)), diff(included@p)), seq_len(ncol(included)))
  models <- vapply(split(included@i, draw), toString, "")
  first <- match(models, models)
  which(first == which.max(tabulate(first)))
}

# Matrix trusts its slots, and would crash on those of a damaged fit.
check_sparse_fit <- function(fit) {
  fit <- check_fit(fit)
  as_input_error(methods::validObject(fit$posterior$draws))
  if (nrow(fit$posterior$draws) != length(fit$posterior$mean)) abort("The fit's draws are damaged.")
  fit
}

sparse_features <- function(fit, x) {
  posterior <- fit$posterior
  if (fit$settings$shape == "additive") {
    return(curve_features(fit$x, x, posterior, present_control(fit)))
  }
  t((t(as.matrix(x)) - posterior$centres) * inverse_scales(posterior))
}

inverse_scales <- function(posterior) ifelse(posterior$scales > 0, 1 / posterior$scales, 0)

# An interval_frame(), or with no `level` just its `fit`. A row's `spread` widens only its interval.
sparse_predictions <- function(fit, features, as_chance, level, spread = NULL) {
  posterior <- fit$posterior
  is_linear <- !as_chance && is.null(posterior$link)
  if (is_linear) {
    centre <- in_response_units(mean(posterior$intercept) + drop(features %*% posterior$mean), fit)
    if (is.null(level)) {
      return(data.frame(fit = unname(centre)))
    }
  }
  drawn <- function(sums) {
    values <- through_link(sums, fit)
    if (as_chance) values[] <- stats::pnorm(values)
    values
  }
  sums <- unname(as.matrix(features %*% posterior$draws))
  values <- drawn(sums)
  if (!is_linear) centre <- rowMeans(values)
  if (is.null(level)) {
    return(data.frame(fit = centre))
  }
  if (any(spread > 0)) values <- drawn(sums + outer(spread, normal_scores(ncol(sums))))
  replace(draw_intervals(values, level), "fit", list(unname(centre)))
}

# `sums` has a column for each draw.
through_link <- function(sums, fit) {
  posterior <- fit$posterior
  if (!is.null(posterior$link)) sums <- cpp_link_values(list(index = sums, link = posterior$link))
  in_response_units(sums + rep(posterior$intercept, each = nrow(sums)), fit)
}

in_response_units <- function(values, fit) {
  fit$posterior$units$mean + fit$posterior$units$sd * values
}
