#' Posterior draws from a matrix fit
#'
#' Use draws to get an interval for any function of several cells, such as a difference or a total,
#' or to pass a fit to the posterior and bayesplot packages. Name the cells in `newdata`; each draw
#' has a value for all of them, and for the noise level if the [family][qb_families] has one.
#'
#' The values have no noise added, and are on the scale of [predict()][predict.qb_lowrank], so a
#' binomial fit gives probabilities. A completion has no draws of its factors, because many
#' different factors give the same cells.
#'
#' @param x A fit made by [qb_complete()] or [qb_nmf()].
#' @param newdata The cells to draw, as for [predict.qb_lowrank()]. `NULL` takes a few that are
#'   spread over the matrix.
#' @param ndraws A whole number of draws. `NULL` gives a sampler's kept draws in their chains, or
#'   1,000 draws from a variational posterior.
#' @param ... Must be empty.
#' @param factors `TRUE` or `FALSE`: for [qb_nmf()], draw the entries `u[row,component]` and
#'   `v[column,component]` of [qb_factors()] in place of cells? Every draw has its components in
#'   the same order.
#' @return A [posterior::draws_array] with the variables `sigma`, if the fit has one, and
#'   `cell[row,column]`.
#'   [posterior::as_draws_df()] and its kin take the same arguments, and give the other formats.
#'   [posterior::as_draws_rvars()] gives `cell` as a matrix, in which a numeric ID is a position.
#'   If that would take over 10,000 cells, the matrix has only the rows and columns that were asked
#'   for, with their IDs as its names.
#' @examples
#' fit <- qb_complete(weight ~ Chick + Time, ChickWeight)
#' draws <- posterior::as_draws(fit, data.frame(Chick = c(8, 44), Time = 21))
#' posterior::summarise_draws(draws, "mean", "sd")
#' @exportS3Method posterior::as_draws
as_draws.qb_lowrank <- function(x, newdata = NULL, ndraws = NULL, ..., factors = FALSE) { # nolint
  check_no_dots(...)
  x <- check_factored(x)
  if (check_flag(factors, "factors")) {
    if (!is.null(newdata)) abort("Give {.arg newdata} or {.code factors = TRUE}, not both.")
    draws <- factor_draws(x, check_optional(ndraws, check_count, "ndraws"))
    return(draws_array(draws, colnames(draws), draw_chains(x, ndraws)))
  }
  cells <- cells_to_draw(x, newdata)
  named_draws(x, cells, ndraws, cell_variables(cells$labels))
}

# posterior reads numeric IDs as positions, and fills an array as large as the largest.
#' @rdname as_draws.qb_lowrank
#' @exportS3Method posterior::as_draws_rvars
as_draws_rvars.qb_lowrank <- function(x, newdata = NULL, ndraws = NULL, ..., # nolint: object_name.
                                      factors = FALSE) {
  check_no_dots(...)
  if (check_flag(factors, "factors")) {
    return(posterior::as_draws_rvars(posterior::as_draws(x, newdata, ndraws, factors = TRUE)))
  }
  x <- check_factored(x)
  cells <- cells_to_draw(x, newdata)
  if (length(cells$index) > 2) {
    return(listed_rvars(x, cells, ndraws))
  }
  lines <- lapply(cells$labels, unique)
  spans <- vapply(lines, function(labels) {
    if (all(grepl("^[1-9][0-9]*$", labels, useBytes = TRUE))) max(as.double(labels)) else NA
  }, 0)
  if (prod(ifelse(is.na(spans), lengths(lines), spans)) <= 1e4) {
    return(posterior::as_draws_rvars(posterior::as_draws(x, newdata, ndraws)))
  }
  check_memory(
    prod(lengths(lines), ndraws %||% natural_draws(x$posterior)),
    "An array of these rows by these columns", "Use as_draws_df()"
  )
  names <- do.call(sprintf, c("cell[%d,%d]", Map(match, cells$labels, lines)))
  draws <- named_draws(x, cells, ndraws, names)
  rvars <- posterior::as_draws_rvars(
    draws[, , c(if (has_sigma(x$posterior)) TRUE, !duplicated(names))]
  )
  dimnames(rvars$cell) <- lines
  rvars
}

# A tensor's cells are a named vector, since their array could be vast.
listed_rvars <- function(fit, cells, ndraws) {
  draws <- named_draws(fit, cells, ndraws, sprintf("cell[%d]", seq_len(cell_count(cells))))
  rvars <- posterior::as_draws_rvars(draws)
  names(rvars$cell) <- make.unique(cell_variables(cells$labels))
  rvars
}

cells_to_draw <- function(fit, newdata) {
  data <- fit$data
  if (inherits(fit$posterior, "qb_point")) refuse_point()
  cells <- if (is.null(newdata)) watched_cells(data) else newdata_cells(data, newdata)
  check_placed(cells, "newdata")
  cells$labels <- if (is.null(newdata)) {
    cell_labels(data, cells)
  } else {
    unname(Map(id_labels, cells$ids, names(cells$ids)))
  }
  cells
}

check_placed <- function(cells, arg) {
  unnamed <- which(!is_placed(cells))
  if (length(unnamed) > 0) abort("Row {unnamed[1]} of {.arg {arg}} lacks an ID. Remove it.")
}

named_draws <- function(fit, cells, ndraws, names) {
  ndraws <- check_optional(ndraws, check_count, "ndraws")
  draws_array(
    response_draws(fit, named_slots(fit$data, cells), ndraws),
    c(if (has_sigma(fit$posterior)) "sigma", names), draw_chains(fit, ndraws)
  )
}

draw_chains <- function(fit, ndraws) {
  if (fit$posterior$draws > 1 && is.null(ndraws)) fit$control$chains
}
