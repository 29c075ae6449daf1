#' The rank and the components of a matrix or tensor fit
#'
#' Use `qb_rank()` to count the components that a fit found, and `qb_factors()` to get them.
#'
#' A *component* is one pattern in the data. It has a number for each row and one for each column,
#' its *factors*, and it adds their product to each cell. The *rank* is the number of components.
#' With the rows' factors in a matrix `u` and the columns' in `v`, the components add up to
#' `u %*% t(v)`. Rows with similar factors behave alike, and so do columns.
#'
#' For a matrix fitted by [qb_complete()], many choices of `u` and `v` give the same product. Those
#' returned are its singular vectors, as in principal components, each times the square root of its
#' singular value. They leave out the *offsets*, which are each row's and each column's own level. A
#' row or column with neither observations nor covariates has factors of 0. Unless the rank was
#' fixed, a component counts only if it is stronger than noise alone could make it. Weaker ones
#' still add a little to the predictions.
#'
#' For a [tensor][qb_tensor], an array with three or more dimensions, each dimension has a matrix of
#' factors, and a component adds the product of one from each. They are posterior means, scaled to
#' be equally large in every dimension, and they too leave out the offsets.
#'
#' For [qb_nmf()] they are the posterior means, or the mode, of the factors. Each column of `v` sums
#' to 1, so `u` says how much of a row's total each component holds. Known columns are as given.
#'
#' @param fit A fit made by [qb_complete()] or [qb_nmf()].
#' @return `qb_rank()` gives an integer. `qb_factors()` gives a list of two matrices, `u` for the
#'   rows and `v` for the columns, named by the data's labels, with the strongest component first.
#'   For a tensor the list has a matrix for each dimension, under its name.
#' @examples
#' fit <- qb_complete(weight ~ Chick + Time, ChickWeight)
#' qb_rank(fit)
#' qb_factors(fit)$v
#' @export
qb_rank <- function(fit) {
  if (inherits(fit, "qb_mixture")) {
    return(length(check_fit(fit)$posterior$sizes))
  }
  length(check_factored(fit)$components$strength)
}

#' @rdname qb_rank
#' @export
qb_factors <- function(fit) {
  rank <- qb_rank(fit)
  check_memory(sum(axis_sizes(fit$data)) * rank, "Listing the factors", "Drop the empty rows")
  factors <- fit$components$factors %||% fit$components[c("u", "v")]
  Map(on_axis, factors, fit$data$axes, list(component_names(fit)))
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
