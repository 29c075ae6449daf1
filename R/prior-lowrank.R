#' The prior on the components of a low-rank matrix
#'
#' Give the result as the `prior` of [qb_complete()]. The default suits data in any units, so you
#' need it mainly to match a paper or a theorem. To control the rank, use `max_rank` or `rank`.
#'
#' The model's matrix is `u %*% t(v)`, and component `l` is column `l` of both factors. Its entries
#' are normal with mean 0 and variance `gamma[l]`. That variance is unknown too, with an inverse
#' gamma prior, whose density is proportional to `gamma^(-shape - 1) * exp(-rate / gamma)`.
#'
#' This is what finds the [rank][qb_rank]. With a small `rate` the prior favours variances near 0.
#' Where the data do not need a component, its variance shrinks, and takes all its entries to 0.
#'
#' @param shape A positive number: the inverse gamma's shape.
#' @param rate A positive number: its rate, in the units of the data as given. The default, `NULL`,
#'   is 0.01 times the spread of the observed values, which suits any unit.
#' @return A list of class `qb_prior_lowrank`, for the `prior` of [qb_complete()].
#' @examples
#' qb_complete(volcano, prior = qb_prior_lowrank(shape = 1, rate = 1e-6))
#' @export
qb_prior_lowrank <- function(shape = 1, rate = NULL) {
  prior <- list(
    shape = check_positive(shape, "shape"),
    rate = check_optional(rate, check_positive, "rate")
  )
  structure(prior, class = c("qb_prior_lowrank", "qb_prior"))
}
