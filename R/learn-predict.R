#' Predictions from a learnt rule
#'
#' Give new rows, and get a classifier's labels or the predicted quantile or mean. With no `newdata`
#' it predicts the rows that the fit was given, held-out ones included. It uses the coefficients
#' that `coef()` gives.
#'
#' A row with a level that training did not have is predicted as the average of the known levels.
#' Its interval is Student's for one more level like those, so it is wide if they are few or differ.
#'
#' @param object A fit made by [qb_learn()].
#' @param type A string: `"class"`, in the labels that the response had, or `"score"`, the linear
#'   predictor. `NULL` gives classes if the rule has them and no interval is asked for.
#' @param interval A string: `"none"`, or `"credible"` for an interval on the score.
#' @inheritParams predict.qb_glm
#' @return A vector with a value for each row or, with an interval, a data frame with `fit`, `se`,
#'   `lwr` and `upr`. A classifier has no `residuals()`.
#' @examples
#' fit <- qb_learn(dist ~ speed, cars, "quantile")
#' predict(fit, data.frame(speed = c(10, 20)), interval = "credible")
#' @export
predict.qb_learner <- function(object, newdata = NULL, type = NULL,
                               interval = c("none", "credible"), level = 0.95, ...) {
  check_no_dots(...)
  interval <- check_choice(interval, "interval")
  level <- check_probability(level, "level")
  types <- c(if (is_classifier(check_fit(object)) && interval == "none") "class", "score")
  type <- check_choice(type %||% types, "type", types)
  rows <- rows_as_coded(object, newdata)
  if (meets_new_levels(object, rows)) {
    again <- function(fit) stats::predict(fit, newdata, type, interval, level)
    return(predict_new_levels(object, rows, level, again))
  }
  predict_rows(object, newdata, rows = rows, function(x, offset) {
    scores <- drop(x %*% stats::coef(object))
    if (interval == "credible") {
      return(replace(linear_intervals(object$posterior, x, 0, level), "fit", list(scores)))
    }
    if (type == "class") object$classes[1 + (scores > object$threshold)] else scores
  })
}

#' @rdname predict.qb_learner
#' @export
fitted.qb_learner <- function(object, ...) {
  check_no_dots(...)
  stats::predict(object)
}

#' @rdname predict.qb_learner
#' @export
residuals.qb_learner <- function(object, ...) {
  check_no_dots(...)
  if (is_classifier(check_fit(object))) abort("A classifier has no residuals. Use {.fn predict}.")
  stats::naresid(object$na.action, object$response) - stats::predict(object)
}
