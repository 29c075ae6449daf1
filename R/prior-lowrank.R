#' The prior on the components of a low-rank matrix
#'
#' The entries of component `l`, in both factors, are normal with mean 0 and variance `gamma[l]`,
#' and `gamma[l]` is inverse gamma. The variances of components that the data do not need shrink
#' towards 0, which selects the rank.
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
