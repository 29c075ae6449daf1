#' Blend the predictions of any models
#'
#' Give it several models' predictions of the same outcomes, and it blends them: `coef()` has a
#' weight for each *candidate* model, and `predict()` takes the weighted mean of their predictions
#' for new cases. The predictions must be made without the rows that they predict. Cross-validated
#' ones serve for the weights. [qb_certify()] needs more: models fitted to none of these rows.
#'
#' The weights come from a quasi-posterior over all weighted means, in proportion to
#' `exp(-lambda * the blend's mean loss)` times a Dirichlet prior. So the blend can beat every
#' candidate. Here `lambda` is the number of rows `n` for the log loss; `n` over four times the best
#' candidate's loss for the squared loss; and `n` over twice it for the absolute loss.
#'
#' @section A series:
#' With `series = TRUE` the weights are updated after each row, by ML-Poly (Gaillard, Stoltz and van
#' Erven 2014), so they follow a change in which candidate is best. The same rule learns how far
#' back to look, and whether to leave the plain mean at all. `fitted()` gives each row's forecast
#' from the rows before it, and `coef()` the last weights. Give later rows with `start`. A candidate
#' may be `NA` in some rows, or begin late; the others share its weight in those rows. After more
#' than ten in a run, it must earn its weight again.
#'
#' @section The classical aggregate:
#' With `lambda` or `sigma`, and for the 0-1 loss outside a series, a candidate's weight is in
#' proportion to `prior * exp(-lambda * its own mean loss)`. A large `lambda` picks the best
#' candidate, and a small one stays near the prior. The aim is to do almost as well as the best
#' candidate without knowing which it is.
#'
#' The *oracle inequality* makes that exact. Take the squared loss, `n` rows with Gaussian noise of
#' variance `sigma^2`, candidates that do not depend on `y`, and `lambda` at most
#' `n / (4 * sigma^2)`. Then the blend's expected mean squared distance from the truth, on those
#' rows, is at most any candidate's plus a *price* of `log(1 / prior) / lambda`. `summary()` gives
#' that price, and `vignette("learning")` shows the theorem at work. With `sigma`, `lambda` is that
#' limit. For the 0-1 loss it is `sqrt(8 * n * log(candidates))`.
#'
#' @param predictions,newdata A matrix, data frame or list with a column for each candidate. For the
#'   log and 0-1 losses it holds probabilities of the second class, or the classes' labels.
#'   `newdata` is matched to `predictions` by name, if both have names. A named column that is
#'   empty or holds ID numbers is left out.
#' @param y A vector: numbers or, for the log and 0-1 losses, two classes. Rows with `NA` in it or,
#'   outside a series, in `predictions` are dropped, with a count. The fit keeps nothing of them, so
#'   to predict them give them as `newdata`.
#' @param loss A string: `"squared"`, `"absolute"`, `"log"` (minus the log of the probability
#'   given to the true class) or `"zero_one"` (1 for a wrong class).
#' @param lambda A positive number, or `NULL` for the default.
#' @param prior Non-negative numbers, one for each candidate. `NULL` is equal ones, or `start`'s.
#' @param sigma A positive number, the noise's standard deviation, or `NULL`.
#' @param holdout A number from 0 to below 1: the share of rows that the weights do not see, so that
#'   [qb_certify()] can test the blend on them. `NULL` is none, or half for the classical aggregate
#'   of a series.
#' @param series `TRUE` or `FALSE`. `TRUE` says that the rows are in time order. Any that are held
#'   out are then the last ones, in place of a random sample.
#' @param start A fit of the same series' earlier rows, or `NULL`. Candidates are matched by name,
#'   and the `loss` and the `prior` are kept.
#' @param object,x A fit made by `qb_aggregate()`.
#' @param type A string: `"score"` is the weighted mean, and `"class"` the label that it favours.
#'   `NULL` gives classes only for the 0-1 loss.
#' @param ... For `plot()`, graphical parameters. Otherwise it must be empty: later arguments are
#'   given by name.
#' @return A list of class `qb_aggregate`, whose `coef()` is the weights. `summary()` has the table
#'   of `candidates`, with each one's mean `loss`, `prior` and `weight`; the blend's own `loss`;
#'   and the `price`, which is `NULL` where the inequality does not apply. `held_out` has the
#'   numbers of the held-out rows.
#' @examples
#' # Cross-validated predictions of four polynomials
#' set.seed(1)
#' fold <- sample(rep_len(1:10, nrow(cars)))
#' fit_degree <- function(degree, rows) lm(dist ~ poly(speed, degree), cars[rows, ])
#' held_out <- sapply(c(linear = 1, quadratic = 2, cubic = 3, sextic = 6), function(degree) {
#'   unsplit(lapply(1:10, function(k) predict(fit_degree(degree, fold != k), cars[fold == k, ])),
#'   fold)
#' })
#' fit <- qb_aggregate(held_out, cars$dist)
#' summary(fit)
#' plot(fit)
#'
#' new <- data.frame(speed = c(10, 20))
#' predict(fit, sapply(c(1, 2, 3, 6), function(degree) predict(fit_degree(degree, TRUE), new)))
#' @order 1
#' @export
qb_aggregate <- function(predictions, y, loss = c("squared", "absolute", "log", "zero_one"), ...,
                         lambda = NULL, prior = NULL, sigma = NULL, holdout = NULL,
                         series = !is.null(start), start = NULL) {
  check_no_dots(...)
  if (!is.null(start)) start <- check_fit(start, "qb_aggregate", "qb_aggregate()")
  loss <- if (missing(loss) && !is.null(start)) start$settings$loss else check_choice(loss, "loss")
  settings <- aggregate_settings(loss, lambda, sigma, holdout, series)
  fit <- aggregate_data(predictions, y, settings, start)
  state <- started_state(start, fit$predictions, settings)
  present <- !is.na(fit$predictions)
  fit$prior <- candidate_prior(prior %||% state$prior[seq_len(ncol(present))], fit$predictions)
  usable <- if (settings$follows) drop(present %*% fit$prior) > 0 else rowSums(!present) == 0
  complete <- usable & !is.na(fit$response)
  rows <- aggregate_rows(complete, settings)
  # A dropped row keeps its place and nothing else.
  fit$predictions[!complete, ] <- fit$response[!complete] <- NA
  refuse_other_class(fit, rows$seen)
  fit <- with_weights(fit, rows$seen, with_prior(state, fit$prior))
  names(fit$weights) <- candidate_names(fit$predictions)
  fit[c("call", "nobs", "held_out")] <- list(
    kept_call(verb_call(match.call(), "qb_aggregate")), length(rows$seen), rows$held_out
  )
  fit
}

# An aggregate `follows` a series, or `blends`, or else is the classical one.
aggregate_settings <- function(loss, lambda, sigma, holdout, series) {
  if (!is.null(sigma) && !losses[[loss]]$has_oracle_bound) {
    abort("Only the squared loss has a {.arg sigma}.")
  }
  free <- is.null(lambda) && is.null(sigma)
  series <- check_flag(series, "series")
  list(
    loss = loss, sigma = check_optional(sigma, check_positive, "sigma"), series = series,
    holdout = check_holdout(holdout, series && !free), follows = free && series,
    blends = free && !series && !is_share(loss),
    lambda = check_optional(lambda, check_positive, "lambda")
  )
}

with_weights <- function(fit, seen, state) {
  values <- fit$predictions[seen, , drop = FALSE]
  y <- fit$response[seen]
  fit$risks <- unname(colMeans(loss_of(fit)$of_values(values, y), na.rm = TRUE))
  if (fit$settings$follows) {
    fit$risks[is.nan(fit$risks)] <- NA
    found <- followed_series(values, y, fit$prior, loss_of(fit), state)
    fit$forecasts <- replace(NA * fit$response, seen, found$forecasts)
    fit[c("state", "weights")] <- list(found$state, series_weights(found$state, fit$prior))
    return(fit)
  }
  open <- is.finite(fit$risks) & fit$prior > 0
  if (!any(open)) abort("Every candidate's loss is infinite, so none can be weighted.")
  fit$settings$lambda <- fit$settings$lambda %||% default_lambda(fit$risks, length(y), fit$settings)
  fit$weights <- exponential_weights(fit$risks, fit$prior, fit$settings$lambda)
  # Nothing improves on a candidate with no loss, or with so little that the others' overflow.
  lossless <- min(fit$risks[open]) == 0 || !is.finite(fit$settings$lambda * max(fit$risks[open]))
  if (fit$settings$blends && !lossless) {
    fit$weights[open] <- convex_weights(
      values[, open, drop = FALSE], y, fit$prior[open], fit$settings
    )
  }
  fit
}

# The complete rows that the weights have `seen`, and those `held_out`.
aggregate_rows <- function(complete, settings) {
  if (!any(complete)) abort("The data have no complete row, so there is nothing to fit.")
  if (!all(complete)) note("Dropped {sum(!complete)} row{?s} with a missing value.")
  rows <- which(complete)
  at_random <- settings$holdout > 0 && !settings$series
  held_out <- held_out_rows(
    if (at_random) rows[sample.int(length(rows))] else rows, settings$holdout
  )
  list(seen = setdiff(rows, held_out), held_out = held_out)
}

candidate_prior <- function(prior, values) {
  prior <- check_numbers(prior %||% rep(1, ncol(values)), "prior")
  if (any(prior < 0) || sum(prior) == 0) {
    refuse_argument(prior, "prior", "non-negative, and not all 0")
  }
  prior <- matched_values(prior, column_axis(values), "prior")
  prior / sum(prior)
}

default_lambda <- function(risks, n, settings) {
  lambda <- losses[[settings$loss]]$lambda(risks, n, settings$sigma)
  min(lambda, .Machine$double.xmax)
}
