#' A normal prior on coefficients
#'
#' Independent normals on the coefficients as they are coded, the intercept included.
#'
#' Without `sd`, the prior adapts to the data. Each slope has a standard deviation of 2.5 over that
#' of its column, and the intercept, taken at the columns' means, has 2.5. For a Gaussian response
#' both are multiplied by its standard deviation. For a Gaussian or Poisson response that intercept
#' is centred on the fit with no covariates.
#'
#' @param mean,sd Numbers: one for all coefficients, or one for each. Named ones are matched to the
#'   coefficients by name. `sd` is positive, or `NULL`.
#' @return A list of class `qb_prior_normal`, for the `prior` of [qb_glm()], [qb_model()] or
#'   [qb_learn()].
#' @examples
#' qb_glm(am ~ wt, mtcars, binomial(), prior = qb_prior_normal(sd = c(20, 5)))
#' @export
qb_prior_normal <- function(mean = 0, sd = NULL) {
  if (is.null(sd) && !missing(mean)) abort("Give {.arg sd} too: only the default prior adapts.")
  if (!is.null(sd) && any(check_numbers(sd, "sd") <= 0)) refuse_argument(sd, "sd", "positive")
  structure(
    list(mean = check_numbers(mean, "mean"), sd = sd),
    class = c("qb_prior_normal", "qb_prior")
  )
}

# The prior with a mean and an sd for each of the `names`.
expand_prior <- function(prior, names) {
  expand <- function(arg) {
    values <- prior[[arg]]
    if (length(values) == 1 && is.null(names(values))) values <- rep(values, length(names))
    places <- if (is.null(names(values))) seq_along(values) else match(names, names(values))
    if (length(values) != length(names) || anyNA(places)) {
      abort("The prior's {.arg {arg}} needs one value, or one for each of {.val {names}}.")
    }
    as.double(values[places])
  }
  list(mean = expand("mean"), sd = expand("sd"))
}
