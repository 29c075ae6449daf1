#' The prior on the components of a non-negative factorisation
#'
#' Give the result as the `prior` of a Gaussian [qb_nmf()]. The default suits data in any units, so
#' you need it mainly to match a paper or the theorem in `vignette("nmf")`. To control the rank, use
#' `max_rank` or `rank`.
#'
#' The model's matrix is `u %*% t(v)`, and component `l` is column `l` of both factors. Its entries
#' have the density `f(x / gamma[l]) / gamma[l]`: `entries` chooses the shape `f`, and the *scale*
#' `gamma[l]` says how large they are. The scale is unknown, and `scales` chooses its prior. It
#' shrinks towards 0 for a component that the data do not need. Any `entries` goes with any
#' `scales`.
#'
#' @section What adapts to the data:
#' A `rate` or `upper` that you give is in the units of the data. Left as `NULL`, it adapts: with
#' `s` the square root of the data's root mean square, the inverse gamma's rate is `0.01 * s`, the
#' gamma's is `1 / s`, and the uniform ends at `10 * s`. `method = "map"` then keeps each scale at
#' or above that of a component which just shows through the noise. Otherwise a component with many
#' zeros would vanish, since its joint mode with its scale is 0.
#'
#' With exponential entries and a scale that adapts, as by default, the prior can also learn exact
#' zeros. If half of a factor's entries are near 0 once the rank is found, each component is given a
#' share of entries that are exactly 0, with a uniform prior on that share. The change is kept if it
#' makes the data more probable.
#'
#' @param entries A string that names `f`: `"exponential"` is `exp(-x)`, `"truncated_gaussian"` is
#'   proportional to `exp(2 * location * x - x^2)`, and `"heavy_tail"` to `(1 + x)^-tail`.
#' @param scales A string: `"inverse_gamma"` or `"gamma"`, with `shape` and `rate`, or `"uniform"`
#'   from 0 to `upper`.
#' @param ... Must be empty: later arguments are given by name.
#' @param shape,rate,upper Positive numbers; `rate` and `upper` may be `NULL`.
#' @param location A number from -20 to 20.
#' @param tail A number above 1. The theorem needs it above 3.
#' @return A list of class `qb_prior_nmf`, for the `prior` of [qb_nmf()].
#' @examples
#' qb_nmf(volcano, max_rank = 4, prior = qb_prior_nmf("heavy_tail", "gamma", rate = 10))
#' @export
qb_prior_nmf <- function(entries = c("exponential", "truncated_gaussian", "heavy_tail"),
                         scales = c("inverse_gamma", "gamma", "uniform"), ..., shape = 1,
                         rate = NULL, upper = NULL, location = 0, tail = 4) {
  prior <- list(
    entries = check_choice(
      if (missing(entries)) entries[1] else entries, "entries", names(entry_laws)
    ),
    scales = check_choice(if (missing(scales)) scales[1] else scales, "scales", names(scale_laws)),
    shape = shape, rate = rate, upper = upper, location = location, tail = tail
  )
  laws <- nmf_laws(prior)
  checks <- c(laws$entries$check, laws$scales$check)
  others <- utils::modifyList(c(list(), laws$entries$defaults, laws$scales$defaults), list(...))
  if (...length() > sum(...names() %in% names(checks))) check_no_dots(...)
  unused <- setdiff(names(match.call())[-1], c("entries", "scales", names(checks)))
  if (length(unused) > 0) {
    abort("{.arg {unused[1]}} has no part in {prior$entries} entries with {prior$scales} scales.")
  }
  prior <- c(prior, others)
  prior[names(checks)] <- Map(function(check, value) check(value), checks, prior[names(checks)])
  structure(prior, class = c("qb_prior_nmf", "qb_prior"))
}

nmf_laws <- function(prior) {
  list(entries = entry_laws[[prior$entries]], scales = scale_laws[[prior$scales]])
}

adapts_to_data <- function(prior) is.null(prior[[nmf_laws(prior)$scales$sized]])

may_be_sparse <- function(prior) adapts_to_data(prior) && prior$entries == "exponential"

# The prior with its default filled in, for data of the size `scale`.
resolve_nmf_prior <- function(prior, scale) {
  law <- nmf_laws(prior)$scales
  prior[[law$sized]] <- prior[[law$sized]] %||% (law$typical * sqrt(scale)^law$unit_power)
  prior
}

# A resolved prior as the core reads it.
core_nmf_prior <- function(prior, scale, adapts = FALSE, sparse = FALSE) {
  laws <- nmf_laws(prior)
  sized <- laws$scales$sized
  prior[[sized]] <- prior[[sized]] / sqrt(scale)^laws$scales$unit_power
  named <- function(law, name) list(name = name, parameters = unclass(prior)[names(law$check)])
  c(Map(named, laws, prior[names(laws)]), adapts = adapts, sparse = sparse)
}
