#' Aggregate the predictions of any models
#'
#' Give it several models' predictions of the same outcomes, and it blends them: `coef()` has a
#' weight for each *candidate* model, and `predict()` takes the weighted mean of their predictions
#' for new cases. The predictions must be honest: made on rows that the models were not fitted to,
#' or cross-validated. [qb_certify()] then bounds the blend's loss on new cases.
#'
#' A candidate's weight is in proportion to `prior * exp(-lambda * its mean loss)`. A large
#' `lambda` picks the best candidate, and a small one stays near the prior. The aim is to do almost
#' as well as the best candidate without knowing which it is, not to beat it.
#'
#' The *oracle inequality* makes that exact. Take the squared loss, `n` rows with Gaussian noise of
#' variance `sigma^2`, candidates that do not depend on `y`, and `lambda` at most
#' `n / (4 * sigma^2)`. Then the blend's expected mean squared distance from the truth, on those
#' rows, is at most any candidate's plus a *price* of `log(1 / prior) / lambda`. `summary()` gives
#' that price, and `vignette("learning")` shows the theorem at work.
#'
#' The default `lambda` is that limit for the squared loss, with the best candidate's loss for
#' `sigma^2` unless `sigma` is given; the theorem needs the true `sigma`, so the price is then
#' approximate. It is `n` over twice the best loss for the absolute loss, `n` for the log loss, and
#' `sqrt(8 * n * log(candidates))` for the 0-1 loss.
#'
#' @param predictions,newdata A matrix, data frame or list with a column for each candidate. For the
#'   log and 0-1 losses it holds probabilities of the second class, or the classes' labels.
#'   `newdata` is matched to `predictions` by name, if both have names. A named column that is
#'   empty or an ID is left out.
#' @param y A vector: numbers or, for the log and 0-1 losses, two classes. Rows with `NA` in it or
#'   in `predictions` are dropped, with a count. The fit keeps nothing of them, so to predict them
#'   give them as `newdata`.
#' @param loss A string: `"squared"`, `"absolute"`, `"log"` (minus the log of the probability
#'   given to the true class) or `"zero_one"` (1 for a wrong class).
#' @param lambda A positive number, or `NULL` for the default.
#' @param prior Non-negative numbers, one for each candidate, or `NULL` for equal ones.
#' @param sigma A positive number, the noise's standard deviation, or `NULL`.
#' @param holdout A number from 0 to below 1: the share of rows that the weights do not see, so that
#'   [qb_certify()] can test the blend on them. `NULL` is half for a series, and otherwise none.
#' @param series `TRUE` or `FALSE`. `TRUE` says that the rows are in time order, and holds out the
#'   last ones in place of a random sample.
#' @param object,x A fit made by `qb_aggregate()`.
#' @param type A string: `"score"` is the weighted mean, and `"class"` the label that it favours.
#'   `NULL` gives classes only for the 0-1 loss.
#' @param ... For `plot()`, graphical parameters. Otherwise it must be empty: later arguments are
#'   given by name.
#' @return A list of class `qb_aggregate`, whose `coef()` is the weights. `summary()` has the table
#'   of `candidates`, with each one's mean `loss`, `prior` and `weight`, and the `price`, which is
#'   `NULL` where the inequality does not apply. `held_out` has the numbers of the held-out rows.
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
                         series = FALSE) {
  check_no_dots(...)
  settings <- list(
    loss = check_choice(loss, "loss"), sigma = check_optional(sigma, check_positive, "sigma"),
    series = check_flag(series, "series"), holdout = check_holdout(holdout, series)
  )
  if (!is.null(sigma) && !losses[[settings$loss]]$has_oracle_bound) {
    abort("Only the squared loss has a {.arg sigma}.")
  }
  if (!is.atomic(y)) refuse_argument(y, "y", "a vector")
  y <- read_labels(true_values(y))
  classes <- if (losses[[settings$loss]]$of_classes) outcome_classes(y)
  columns <- measured_candidates(candidate_columns(predictions, "predictions"))
  labelled <- vapply(columns, holds_labels, NA, classes)
  values <- candidate_matrix(columns, labelled, classes)
  y <- if (is.null(classes)) as_numbers(y, "y") else match(y, classes) - 1
  if (length(y) != nrow(values)) {
    abort("{.arg y} has {length(y)} value{?s} for {nrow(values)} row{?s}.")
  }
  complete <- stats::complete.cases(values, check_finite(y, "y"))
  rows <- aggregate_rows(complete, settings)
  # A dropped row keeps its place and nothing else.
  values[!complete, ] <- y[!complete] <- NA
  seen <- rows$seen
  risks <- colMeans(losses[[settings$loss]]$of_values(values[seen, , drop = FALSE], y[seen]))
  prior <- candidate_prior(prior, values)
  if (!any(is.finite(risks[prior > 0]))) {
    abort("Every candidate's loss is infinite, so none can be weighted.")
  }
  lambda <- check_optional(lambda, check_positive, "lambda")
  settings$lambda <- lambda %||% default_lambda(risks, length(seen), settings)
  # Measured from the best, the losses can be of any size.
  logits <- log(prior) - settings$lambda * pmax(risks - min(risks[prior > 0]), 0)
  weights <- exp(logits - matrixStats::logSumExp(logits))
  new_fit(
    "qb_aggregate",
    call = verb_call(match.call(), "qb_aggregate"), settings = settings, prior = prior,
    nobs = length(seen), held_out = rows$held_out,
    weights = stats::setNames(
      weights, colnames(values) %||% sprintf("candidate_%d", seq_along(risks))
    ),
    risks = unname(risks), classes = classes, labelled = labelled, predictions = values,
    response = y
  )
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

outcome_classes <- function(y) {
  if (is.logical(y) || is.numeric(y) && all(y %in% c(0, 1, NA))) {
    return(as.vector(0:1, typeof(y)))
  }
  classes <- if (is.factor(y) && nlevels(y) == 2) {
    factor(levels(y), levels(y))
  } else {
    sorted_values(y)
  }
  if (length(classes) != 2) abort("{.arg y} must have two classes, but has {length(classes)}.")
  classes
}

candidate_columns <- function(x, arg) {
  if (!is.list(x) && !is.matrix(x)) refuse_argument(x, arg, "a matrix, a data frame or a list")
  columns <- if (is.matrix(x)) {
    stats::setNames(lapply(seq_len(ncol(x)), function(k) x[, k]), colnames(x))
  } else {
    as.list(x)
  }
  if (length(unique(lengths(columns))) != 1) {
    abort("{.arg {arg}} needs candidates, all of one length.")
  }
  lapply(true_columns(columns), read_labels)
}

# Candidates without names are matched by position, so none of them can be left out.
measured_candidates <- function(columns) {
  kept <- if (is.null(names(columns))) TRUE else is_measured(columns, NULL, "predictions")
  if (!any(kept)) abort("{.arg predictions} has no candidate left.")
  columns[kept]
}

# This is settled once, in training: in new data a 1 alone could be a label or a probability.
holds_labels <- function(column, classes) {
  numbers_match <- function() all(column %in% c(classes, NA)) && !all(column %in% c(0, 1, NA))
  !is.null(classes) && (is_text(column) || numbers_match())
}

candidate_matrix <- function(columns, labelled, classes) {
  names <- names(columns) %||% paste("candidate", seq_along(columns))
  values <- Map(candidate_values, columns, names, labelled, list(classes))
  matrix(as.double(unlist(values)), ncol = length(columns), dimnames = list(NULL, names(columns)))
}

candidate_values <- function(column, name, labelled, classes) {
  if (labelled) {
    places <- level_places(column, as.character(classes))
    unknown <- as.character(column)[places %in% 0]
    if (length(unknown) > 0) abort("{.field {name}} holds {.val {unknown[1]}}, which is no class.")
    return(places - 1)
  }
  values <- check_finite(as_numbers(column, name), name)
  bad <- if (!is.null(classes)) which(values < 0 | values > 1)
  if (length(bad) > 0) {
    abort("{.field {name}} holds {values[bad[1]]} at row {bad[1]}, which is no probability.")
  }
  values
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
