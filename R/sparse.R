#' Find the few variables that matter
#'
#' Give `qb_sparse()` a response and many candidate variables, even many more than there are rows.
#' It samples over *models*, which are subsets of the variables, and averages their predictions.
#' Then read [summary()][summary.qb_sparse] for the variables that it found.
#'
#' @section Shapes:
#' | `shape` | the mean, or for two classes its probit | use it when |
#' |---|---|---|
#' | `"linear"` | `a + b1 x1 + b2 x2 + ...` | effects are straight lines |
#' | `"additive"` | `a + f1(x1) + f2(x2) + ...` | each variable may have its own curve |
#' | `"index"` | `f(b1 x1 + b2 x2 + ...)` | one score acts through an unknown curve, the *link* |
#'
#' A curve is a sum of *terms*: a line, then ever faster waves. The sampler learns how many each
#' curve needs: up to 20, fewer on small data, or 10 for a link. Past the training values an
#' additive curve goes on along its linear trend. A factor, or any term of the formula with several
#' columns, enters or leaves whole. It may have up to 200 columns, and gets no curve.
#'
#' For two classes, `predict()` also gives the score that ranks rows best by their chance of
#' success, so it serves for bipartite ranking (the area under the ROC curve).
#'
#' @section The prior, and what the theorems cover:
#' Columns are standardised. A model with `k` of `p` variables has prior weight
#' `0.9^k / choose(p, k)`, and a curve with `m` terms has a share proportional to `0.8^m` of that.
#' Coefficients are normal with variance `g * sigma^2`, divided by `m^2` for term `m`. The *slab*
#' `g` is learnt from an inverse gamma prior with shape 1/2 and rate 1/8, and for two classes is at
#' most 2.5. The intercept and `log(sigma)` have flat priors. An index has a uniform direction.
#'
#' The papers below use the same kind of weights on models, and prove a risk of order
#' `k log(p) / n`. But their coefficients are uniform on a ball, their noise level is known, their
#' temperature is below 1, and their ranking is learnt from the share of misranked pairs. Normal
#' coefficients can be integrated out, which is why this sampler is fast. So the theorems describe a
#' close relative of this fit, and not the fit itself. `vignette("sparse")` measures its rate.
#'
#' @section Sampling:
#' Each chain makes 400 sweeps by default, and goes on to at most 3,200 if the chains disagree on
#' the model's size, on the noise or on the predictions for three rows. The warm-up learns which
#' variables to propose often. Any variable can still enter after it, so the draws are exact.
#' Chains mix slowly where dozens of variables together separate two classes.
#'
#' @param x A numeric matrix, dense or from the Matrix package, or a data frame of numbers. It has a
#'   row for each observation and a column for each variable, and no missing values.
#'   Blank rows are left out, and so are columns of IDs that `keep` does not name.
#' @param y A vector with a value for each row of `x`: numbers, or two classes as for [qb_glm()].
#' @param formula A formula with an intercept, and no offset. It may add up any number of
#'   terms, as `y ~ .` does. See [formula.qb_linear()] for how the columns are read.
#' @param data A data frame.
#' @param family `gaussian()`, or `binomial("probit")` for two classes. `binomial()` is also fitted
#'   with the probit link.
#' @param shape A string: `"linear"`, `"additive"` or `"index"`. See "Shapes".
#' @param alpha A positive number: the power on the likelihood. Two classes need 1, the only value
#'   at which their sampler is exact.
#' @param ... Must be empty: later arguments are given by name.
#' @param keep The names of variables that are in every model, or `NULL`.
#' @param max_size A whole number: the most variables in a model, besides those kept. `NULL` allows
#'   half as many as there are rows, up to 200. A warning says if this ceiling binds.
#' @param control Settings made by [qb_control()].
#' @return A list of class `qb_sparse`. See [qb_inclusion()], [summary.qb_sparse()],
#'   [predict.qb_sparse()] and [plot.qb_sparse()].
#' @references Guedj and Alquier (2013). PAC-Bayesian estimation and prediction in sparse additive
#'   models. *Electronic Journal of Statistics* 7.
#'
#'   Alquier and Biau (2013). Sparse single-index model. *Journal of Machine Learning Research* 14.
#'
#'   Guedj and Robbiano (2018). PAC-Bayesian high dimensional bipartite ranking. *Journal of
#'   Statistical Planning and Inference* 196.
#' @examples
#' fit <- qb_sparse(mpg ~ ., mtcars)
#' summary(fit)
#'
#' curves <- qb_sparse(Ozone ~ ., na.omit(airquality), shape = "additive")
#' plot(curves, type = "curves")
#' @export
qb_sparse <- function(x, ...) {
  place <- match("formula", ...names())
  if (!is.na(place)) UseMethod("qb_sparse", check_formula(...elt(place)))
  if (missing(x)) abort("{.arg x} is missing. Give a matrix or a formula as the first argument.")
  UseMethod("qb_sparse")
}

#' @rdname qb_sparse
#' @export
qb_sparse.default <- function(x, y, family = stats::gaussian(),
                              shape = c("linear", "additive", "index"), alpha = 1, ...,
                              keep = NULL, max_size = NULL, control = qb_control()) {
  check_no_dots(...)
  if (missing(y)) abort("{.arg y} is missing. Give the response after {.arg x}.")
  if (inherits(y, "formula")) abort("Give the formula first: {.code qb_sparse(y ~ ., data)}.")
  settings <- sparse_settings(family, check_choice(shape, "shape"), alpha, keep, max_size)
  control <- seeded(control)
  check_draws_memory(control, 0)
  fit_sparse(sparse_matrix_input(x, y, settings), settings, control, match.call())
}

#' @rdname qb_sparse
#' @export
qb_sparse.formula <- function(formula, data, family = stats::gaussian(),
                              shape = c("linear", "additive", "index"), alpha = 1, ...,
                              keep = NULL, max_size = NULL, control = qb_control()) {
  check_no_dots(...)
  if (missing(data) || !is.data.frame(data)) abort("{.arg data} must be a data frame.")
  settings <- sparse_settings(family, check_choice(shape, "shape"), alpha, keep, max_size)
  control <- seeded(control)
  check_draws_memory(control, 0)
  fit_sparse(sparse_formula_input(formula, data, settings), settings, control, match.call())
}

sparse_settings <- function(family, shape, alpha, keep, max_size) {
  family <- check_family(family)
  alpha <- check_positive(alpha, "alpha")
  sparse <- find_family(family)$sparse
  if (is.null(sparse)) {
    abort("{.fn qb_sparse} takes {.code gaussian()} or {.code binomial()}. See {.fn qb_glm}.")
  }
  if (sparse$classes && alpha != 1) {
    abort("For two classes the sampler is exact only at {.code alpha = 1}.")
  }
  if (!is.null(sparse$instead)) {
    note('The link is the probit, not the logit. {.code binomial("probit")} silences this note.')
    family <- family_object(families[[sparse$instead]])
  }
  if (!is.null(keep) && !is.character(keep)) refuse_argument(keep, "keep", "names of variables")
  list(
    family = family, shape = shape, alpha = alpha, keep = unique(keep),
    max_size = check_optional(max_size, check_count, "max_size")
  )
}

has_classes <- function(family) find_family(family)$sparse$classes

is_binary_sparse <- function(fit) has_classes(fit$settings$family)
