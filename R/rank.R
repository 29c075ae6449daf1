#' The rank and the components of a matrix fit
#'
#' `qb_rank()` counts the components that a fit found, and `qb_factors()` returns them.
#'
#' For [qb_complete()] they are the singular vectors of the posterior mean of `u %*% t(v)`, each
#' side times the square root of the singular value, since any rotation of the factors fits equally
#' well. Offsets are not among them. A row or column with neither observations nor covariates has
#' factors of 0. Unless the rank was fixed, a component counts only if it is stronger than the noise
#' could make it. Weaker ones that are still in the posterior add a little to its predictions.
#'
#' For [qb_nmf()] they are the posterior means, or the mode, of the factors. Each column of `v` sums
#' to 1, so `u` says how much of a row's total each component holds. Known columns are as given.
#'
#' @param fit A fit made by [qb_complete()] or [qb_nmf()].
#' @return `qb_rank()` gives an integer. `qb_factors()` gives a list of two matrices, `u` for the
#'   rows and `v` for the columns, named by the data's labels, with the strongest component first.
#' @examples
#' fit <- qb_complete(weight ~ Chick + Time, ChickWeight)
#' qb_rank(fit)
#' qb_factors(fit)$v
#' @export
qb_rank <- function(fit) {
  length(check_lowrank(fit)$components$strength)
}

#' @rdname qb_rank
#' @export
qb_factors <- function(fit) {
  rank <- qb_rank(fit)
  check_memory(sum(axis_sizes(fit$data)) * rank, "Listing the factors", "Drop the empty rows")
  Map(on_axis, fit$components[c("u", "v")], fit$data$axes, list(component_names(fit)))
}

component_names <- function(fit) {
  fit$components$names %||% sprintf("component_%d", seq_len(qb_rank(fit)))
}

on_axis <- function(values, axis, names) {
  full <- matrix(0, axis$size, ncol(values), dimnames = list(axis$labels, names))
  full[axis$used, ] <- values
  full
}

# The factor "u" or "v" in long form.
factor_table <- function(fit, factor) {
  values <- fit$components[[factor]]
  labels <- used_labels(fit$data$axes[[if (factor == "u") 1 else 2]])
  table <- data.frame(c(col(values)), labels[row(values)], c(values))
  stats::setNames(table, c("component", if (factor == "u") "row" else "column", "estimate"))
}
