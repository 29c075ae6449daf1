#' Tidy tables from a fit
#'
#' Call `tidy()` for a data frame of a fit's parameters, `glance()` for one row about the whole fit,
#' and `augment()` for the data with predictions added. Attach broom or generics to get them.
#'
#' @param x A fit made by this package.
#' @param conf.int `TRUE` or `FALSE`: add credible intervals?
#' @param conf.level A number between 0 and 1: the probability of the intervals.
#' @param exponentiate `TRUE` or `FALSE`: exponentiate the estimates and the intervals' ends, as for
#'   odds or rate ratios? As in broom, `std.error` stays on the original scale.
#' @param type A string, `"response"` or `"link"`: the scale of `.fitted` and its interval. The
#'   default is that of `fitted()`, and the only one that a prediction interval or a factor model
#'   has.
#' @param factor A string, `"v"` or `"u"`: the side of a matrix fit to list. For a tensor, the name
#'   of a mode; by default all are listed.
#' @param newdata A data frame as `predict()` takes it, or `NULL` for the training data.
#' @param data The data frame that the fit was made from, whose other columns are then kept, or
#'   `NULL`. Its rows may be in any order, and one that the fit left out gets `NA`.
#' @param ... For `augment()`, passed to `predict()`: `type`, `interval` and `level`. Otherwise
#'   ignored, as the generics ask, but `tidy()` refuses an `exponentiate` or a `conf.int` that it
#'   cannot honour.
#' @return A data frame.
#' * `tidy()` has a row for each parameter, or for each entry of a factor. Only non-negative factors
#'   have intervals, since a rotation changes those of a completion.
#' * `glance()` has one row.
#' * `augment()` is the data with `.fitted`; with an interval, `.se.fit`, `.lower` and `.upper`; and
#'   for the training data `.resid`, if the fit has residuals. An aggregate's data are its
#'   candidates' predictions. A regression's `.resid` is the deviance residual. A classifier's
#'   `.fitted` is its class, or with an interval its score.
#' @examples
#' fit <- qb_glm(mpg ~ wt, mtcars)
#' generics::tidy(fit)
#' generics::glance(fit)
#' head(generics::augment(fit, interval = "prediction"))
#' @name tidy.qb_parametric
#' @order 1
NULL

# The names are those of the generics package.
# nolint start: object_name_linter.

#' @rdname tidy.qb_parametric
#' @exportS3Method generics::tidy qb_parametric
tidy.qb_parametric <- function(x, conf.int = TRUE, conf.level = 0.95, exponentiate = FALSE, ...) {
  x <- check_fit(x)
  check_tidy_dots(...)
  table <- coefficient_table(x, check_probability(conf.level, "conf.level"))
  tidy <- data.frame(
    term = names(stats::coef(x)), estimate = unname(stats::coef(x)), std.error = table$sd
  )
  if (check_flag(conf.int, "conf.int")) tidy[c("conf.low", "conf.high")] <- table[c("lwr", "upr")]
  exponentiated(tidy, exponentiate)
}

#' @rdname tidy.qb_parametric
#' @exportS3Method generics::tidy qb_aggregate
tidy.qb_aggregate <- function(x, ...) {
  check_tidy_dots(...)
  `rownames<-`(summary(x)$candidates, NULL)
}

#' @rdname tidy.qb_parametric
#' @exportS3Method generics::glance
glance.qb_fit <- function(x, ...) {
  x <- check_fit(x)
  convergence <- if (!is_projection(x)) x$convergence
  columns <- list(
    method = x$method, nobs = x$nobs,
    rank = if (inherits(x, c(factor_classes, "qb_mixture"))) qb_rank(x),
    alpha = x$settings$alpha, lambda = x$settings$lambda, sigma = x$sigma,
    converged = convergence$converged, sweeps = convergence$sweeps
  )
  as.data.frame(Filter(Negate(is.null), columns))
}

#' @rdname tidy.qb_parametric
#' @exportS3Method generics::augment
augment.qb_linear <- function(x, newdata = NULL, ..., data = NULL) {
  x <- check_fit(x)
  fit <- x
  x["na.action"] <- list(NULL)
  predictions <- stats::predict(x, newdata, ...)
  if (!is.null(newdata)) {
    return(with_predictions(newdata, predictions))
  }
  results <- with_predictions(fit$frame[0], predictions)
  if (is.null(x$classes)) results$.resid <- unname(stats::residuals(x))
  places <- if (is.null(data)) seq_len(nrow(results)) else training_places(fit, data, results)
  table <- data %||% structure(fit$frame, terms = NULL)
  for (name in names(results)) table[[name]] <- results[[name]][places]
  table
}

#' @rdname tidy.qb_parametric
#' @exportS3Method generics::augment
augment.qb_glm <- function(x, newdata = NULL, type = "response", ..., data = NULL) {
  x <- check_fit(x)
  augment.qb_linear(x, newdata, type = type, ..., data = data)
}

#' @rdname tidy.qb_parametric
#' @exportS3Method generics::augment
augment.qb_aggregate <- function(x, newdata = NULL, ...) {
  predictions <- stats::predict(x, newdata, ...)
  if (is.atomic(newdata) && is.vector(newdata)) newdata <- t(newdata)
  table <- newdata %||% `colnames<-`(x$predictions, names(x$weights))
  if (!is.data.frame(table)) table <- as.data.frame(table, check.names = FALSE)
  table <- with_predictions(table, predictions)
  if (is.null(newdata) && is.null(x$classes)) table$.resid <- stats::residuals(x)
  table
}

# nolint end
