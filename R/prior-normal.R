#' A normal prior on coefficients
#'
#' Give the result as the `prior` of a regression when you know roughly how large a coefficient is.
#' `qb_prior_normal(mean = c(wt = -3), sd = c(wt = 0.5))` speaks of one coefficient, and
#' `qb_prior_normal(sd = 1)` of all. These are independent normals on the coefficients as `coef()`
#' lists them, the intercept included, so they are in the units of the data.
#'
#' @section The default:
#' Without `sd` the prior is weak, and adapts to the data's units. The fitted values then do not
#' depend on how the variables are scaled or the factors are coded.
#'
#' * Each slope has a standard deviation of 2.5 over that of its column. The intercept, taken at the
#'   columns' means, has 2.5. It is centred on the fit with no covariates or, for a binomial
#'   response, on even odds at the mean offset.
#' * Any two levels of a factor differ with a standard deviation of 5, whatever their counts and the
#'   contrasts. So do the two values of a column that has no others.
#' * A product or a power, such as `year:g`, `I(year^2)` or a raw polynomial, has its prior on what
#'   the simpler terms in the same variables leave over. Shifting or rescaling a variable then
#'   changes no fitted value. Write such terms in the formula: a column that was computed beforehand
#'   counts as a variable of its own.
#' * For a Gaussian response all are multiplied by its standard deviation or, for levels, by a fifth
#'   of its range if that is more.
#' * When slopes are many, all standard deviations but the intercept's are narrowed by the one
#'   factor that makes the data most probable. That is ridge regression by empirical Bayes. "Many"
#'   is at least as many as there are rows, or at least 10 and half as many. A binomial row counts
#'   once for each trial.
#'
#' A fit keeps the prior that it used in `fit$prior$coded`: a `mean`, and a `root` whose
#' [tcrossprod()] is the covariance.
#'
#' @param mean,sd Numbers: one for all coefficients, or one for each. Named ones are matched to the
#'   coefficients by name, and may leave some out. Those take the default; [qb_model()] describes
#'   its own. `sd` is positive, or `NULL`.
#' @return A list of class `qb_prior_normal`, for the `prior` of [qb_glm()], [qb_model()] or
#'   [qb_learn()].
#' @examples
#' qb_glm(am ~ wt, mtcars, binomial(), prior = qb_prior_normal(sd = c(20, 5)))
#' qb_glm(mpg ~ wt + hp, mtcars, prior = qb_prior_normal(mean = c(wt = -3), sd = 0.5))
#' @export
qb_prior_normal <- function(mean = 0, sd = NULL) {
  if (is.null(sd) && !missing(mean)) abort("Give {.arg sd} too: only the default prior adapts.")
  if (!is.null(sd) && any(check_numbers(sd, "sd") <= 0)) refuse_argument(sd, "sd", "positive")
  structure(
    list(mean = check_numbers(mean, "mean"), sd = sd),
    class = c("qb_prior_normal", "qb_prior")
  )
}

# A mean and an sd for each of the `names`. The sd is NA for those left to the default.
given_prior <- function(prior, names) {
  expand <- function(arg) {
    values <- prior[[arg]]
    if (is.null(names(values))) {
      if (!length(values) %in% c(1, length(names))) {
        abort("The prior's {.arg {arg}} needs one value, names, or one for each of {.val {names}}.")
      }
      return(rep_len(as.double(values), length(names)))
    }
    bad <- names(values)[!names(values) %in% names | duplicated(names(values))]
    if (length(bad) > 0) {
      abort(
        "The prior's {.arg {arg}} names {.val {bad[1]}}, which is no coefficient or is repeated.",
        "The coefficients are {.val {names}}."
      )
    }
    as.double(values[match(names, names(values))])
  }
  given <- list(mean = expand("mean"), sd = expand("sd"))
  lacking <- intersect(names(prior$mean), names[is.na(given$sd)])
  if (length(lacking) > 0) abort("The prior gives {.val {lacking[1]}} a mean. Give its sd too.")
  if (is.null(names(prior$sd)) && length(prior$sd) == 1) given$sd[is.na(given$mean)] <- NA
  given$mean[is.na(given$mean) | is.na(given$sd)] <- 0
  given
}

# A linear model's prior as coded: a `mean`, a `root`, and which of the root's columns are `free` to
# be rescaled. What the user left out has its `default`, given the rest; that is evaluated lazily.
coded_prior <- function(prior, names, default) {
  if (is.null(prior$sd)) {
    return(default)
  }
  given <- given_prior(prior, names)
  known <- !is.na(given$sd)
  if (all(known)) {
    return(list(mean = given$mean, root = diag(given$sd, length(names)), free = !known))
  }
  sd <- diag(default$root)
  basis <- unit_inverse(sweep(default$root, 2, sd, `/`))
  mean <- ifelse(known, given$mean, basis %*% default$mean)
  basis[known, ] <- diag(length(names))[known, ]
  map <- unit_inverse(basis)
  list(
    mean = drop(map %*% mean), root = sweep(map, 2, ifelse(known, given$sd, sd), `*`),
    free = default$free & !known
  )
}

# The inverse of a matrix with a unit diagonal that is triangular in some order of its columns.
unit_inverse <- function(a) {
  linked <- rowSums(a != 0) + colSums(a != 0) > 2
  if (any(linked)) a[linked, linked] <- solve(a[linked, linked], tol = 0)
  a
}
