#' The prior on the components of a non-negative factorisation
#'
#' The entries of component `l`, in both factors, have density `f(x / gamma[l]) / gamma[l]`, and
#' the scale `gamma[l]` has a prior of its own. Any `entries` goes with any `scales`.
#'
#' A `rate` or `upper` that you give is taken as given, on the data as given. Left as `NULL`, it
#' adapts to the data: with `s` the square root of the data's root mean square, the inverse gamma's
#' rate is `0.01 * s`, the gamma's is `1 / s`, and the uniform ends at `10 * s`.
#'
#' @param entries A string that names `f`: `"exponential"` is `exp(-x)`, `"truncated_gaussian"` is
#'   proportional to `exp(2 * location * x - x^2)`, and `"heavy_tail"` to `(1 + x)^-tail`.
#' @param scales A string: `"inverse_gamma"` or `"gamma"`, with `shape` and `rate`, or `"uniform"`
#'   from 0 to `upper`.
#' @param ... Must be empty: later arguments are given by name.
#' @param shape,rate,upper Positive numbers; `rate` and `upper` may be `NULL`.
#' @param location A number from -20 to 20.
#' @param tail A number above 1. The oracle inequality needs it above 3.
#' @return A list of class `qb_prior_nmf`, for the `prior` of [qb_nmf()].
#' @examples
#' qb_nmf(volcano, max_rank = 4, prior = qb_prior_nmf("heavy_tail", "gamma", rate = 10))
#' @export
qb_prior_nmf <- function(entries = c("exponential", "truncated_gaussian", "heavy_tail"),
                         scales = c("inverse_gamma", "gamma", "uniform"), ..., shape = 1,
                         rate = NULL, upper = NULL, location = 0, tail = 4) {
  check_no_dots(...)
  prior <- list(
    entries = check_choice(entries, "entries"),
    scales = check_choice(scales, "scales"),
    shape = check_positive(shape, "shape"),
    rate = check_optional(rate, check_positive, "rate"),
    upper = check_optional(upper, check_positive, "upper"),
    location = check_number(location, "location", min = -20, max = 20),
    tail = check_number(tail, "tail")
  )
  if (tail <= 1) refuse_argument(tail, "tail", "a number above 1")
  used <- c(
    "entries", "scales", if (prior$scales == "uniform") "upper" else c("shape", "rate"),
    switch(prior$entries, truncated_gaussian = "location", heavy_tail = "tail")
  )
  unused <- setdiff(names(match.call())[-1], used)
  if (length(unused) > 0) {
    abort("{.arg {unused[1]}} has no part in {prior$entries} entries with {prior$scales} scales.")
  }
  structure(prior, class = c("qb_prior_nmf", "qb_prior"))
}

adapts_to_data <- function(prior) is.null(prior$rate) && is.null(prior$upper)

# What each hyperparameter is multiplied by when the data are multiplied by `scale`.
prior_units <- function(prior, scale) {
  list(rate = if (prior$scales == "gamma") 1 / sqrt(scale) else sqrt(scale), upper = sqrt(scale))
}

# The prior with its defaults filled in, in the data's units.
resolve_nmf_prior <- function(prior, scale) {
  units <- prior_units(prior, scale)
  if (prior$scales == "uniform") {
    prior$upper <- prior$upper %||% (10 * units$upper)
  } else {
    prior$rate <- prior$rate %||% (units$rate * if (prior$scales == "gamma") 1 else 0.01)
  }
  prior
}

# A resolved prior as the core reads it.
core_nmf_prior <- function(prior, scale) {
  units <- prior_units(prior, scale)
  place <- function(arg) match(prior[[arg]], eval(formals(qb_prior_nmf)[[arg]]))
  list(
    entries = place("entries"), location = prior$location, tail = prior$tail,
    scales = place("scales"), shape = prior$shape,
    rate = (prior$rate %||% NA) / units$rate, upper = (prior$upper %||% NA) / units$upper
  )
}
