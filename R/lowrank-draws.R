#' Posterior draws from a matrix fit
#'
#' Draws of the noise level and of chosen cells, for the posterior and bayesplot packages. Cells are
#' given in place of factors because a rotation changes the factors and leaves the cells alone.
#'
#' @param x A fit made by [qb_complete()] or [qb_nmf()].
#' @param newdata The cells to draw, as for [predict.qb_lowrank()]. `NULL` takes a few that are
#'   spread over the matrix.
#' @param ndraws A whole number of draws. `NULL` gives a sampler's kept draws in their chains, or
#'   1,000 draws from a variational posterior.
#' @param ... Must be empty.
#' @return A [posterior::draws_array] with the variables `sigma` and `cell[row,column]`.
#'   [posterior::as_draws_df()] and its kin take the same arguments, and give the other formats.
#' @examples
#' fit <- qb_complete(weight ~ Chick + Time, ChickWeight)
#' draws <- posterior::as_draws(fit, data.frame(Chick = c(8, 44), Time = 21))
#' posterior::summarise_draws(draws, "mean", "sd")
#' @exportS3Method posterior::as_draws
as_draws.qb_lowrank <- function(x, newdata = NULL, ndraws = NULL, ...) { # nolint: object_name.
  check_no_dots(...)
  data <- check_lowrank(x)$data
  if (inherits(x$posterior, "qb_point")) refuse_point()
  ndraws <- check_optional(ndraws, check_count, "ndraws")
  cells <- if (is.null(newdata)) watched_cells(data) else newdata_cells(data, newdata)
  unnamed <- which(is.na(cells$row) | is.na(cells$col))
  if (length(unnamed) > 0) abort("Row {unnamed[1]} of {.arg newdata} lacks an ID. Remove it.")
  names <- if (is.null(newdata)) {
    cell_variables(data, cells)
  } else {
    do.call(sprintf, c("cell[%s,%s]", unname(Map(id_labels, cells$ids, names(cells$ids)))))
  }
  drawn <- cell_draws(x$posterior, named_slots(data, cells), ndraws, present_control(x))
  in_chains <- inherits(x$posterior, "qb_draws") && is.null(ndraws)
  draws_array(cbind(drawn$sigma, drawn$cells), c("sigma", names), if (in_chains) x$control$chains)
}
