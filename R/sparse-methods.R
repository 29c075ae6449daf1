# A sparse fit's covariance, simulations and augmented data.

#' @rdname summary.qb_sparse
#' @export
vcov.qb_sparse <- function(object, ...) {
  check_no_dots(...)
  found <- sparse_coefficients(check_sparse_fit(object))
  size <- length(found$names)
  check_memory(
    as.double(size)^2, "The covariance", "Use confint(), or as_draws() for a few of them"
  )
  covariance <- matrix(0, size, size, dimnames = list(found$names, found$names))
  covariance[found$places, found$places] <- stats::cov(t(found$draws))
  covariance
}

#' @rdname summary.qb_sparse
#' @param nsim,seed As for [stats::simulate()]. Each new response comes from a draw of its own.
#' @export
simulate.qb_sparse <- function(object, nsim = 1, seed = NULL, ...) {
  check_no_dots(...)
  features <- sparse_features(check_sparse_fit(object), object$x)
  responses <- function(count) {
    picked <- sample.int(ncol(object$posterior$draws), count, replace = TRUE)
    drawn <- with_sparse_draws(object, picked)
    means <- through_link(unname(as.matrix(features %*% drawn$posterior$draws)), drawn)
    noise <- matrix(stats::rnorm(length(means)), nrow(means))
    values <- if (is_binary_sparse(object)) {
      1 * (means + noise > 0)
    } else {
      means + noise * rep(object$posterior$sigma[picked], each = nrow(means))
    }
    lapply(seq_len(count), function(k) values[, k])
  }
  simulation_frame(responses, nsim, seed, object$nobs)
}

#' @rdname tidy.qb_parametric
#' @exportS3Method generics::augment
augment.qb_sparse <- function(x, newdata = NULL, # nolint: object_name_linter.
                              type = "response", ..., data = NULL) {
  rows <- newdata %||% data
  predictions <- stats::predict(check_sparse_fit(x), rows, type = type, ...)
  if (!is.null(rows)) {
    return(with_predictions(if (isS4(rows)) Matrix::as.matrix(rows) else rows, predictions))
  }
  # The fit keeps only the variables that some draw used.
  used <- `colnames<-`(Matrix::as.matrix(x$x), x$columns[x$posterior$used])
  table <- with_predictions(data.frame(.response = x$y, used, check.names = FALSE), predictions)
  if (!is.null(x$call$formula)) names(table)[1] <- deparse1(stats::formula(x)[[2]])
  replace(table, ".resid", list(unname(stats::residuals(x))))
}
