# What the as_draws() methods of every fit share.

# The array that as_draws() returns. `values` has a row for each draw, chain after chain.
draws_array <- function(values, variables, chains = NULL) {
  dim(values) <- c(nrow(values) / (chains %||% 1), chains %||% 1, ncol(values))
  dimnames(values) <- list(
    iteration = seq_len(nrow(values)), chain = seq_len(ncol(values)),
    variable = make.unique(variables)
  )
  # posterior's own conversion would copy the array twice.
  class(values) <- class(posterior::draws_array(x = 0))
  values
}

# posterior's default methods call as_draws() without the other arguments.
draws_method <- function(convert) {
  function(x, ...) getExportedValue("posterior", convert)(posterior::as_draws(x, ...))
}

# nolint start: object_name_linter.
#' @exportS3Method posterior::as_draws_array
as_draws_array.qb_fit <- draws_method("as_draws_array")

#' @exportS3Method posterior::as_draws_df
as_draws_df.qb_fit <- draws_method("as_draws_df")

#' @exportS3Method posterior::as_draws_list
as_draws_list.qb_fit <- draws_method("as_draws_list")

#' @exportS3Method posterior::as_draws_matrix
as_draws_matrix.qb_fit <- draws_method("as_draws_matrix")

#' @exportS3Method posterior::as_draws_rvars
as_draws_rvars.qb_fit <- draws_method("as_draws_rvars")
# nolint end

# Without this, posterior's default would call the methods above, and they it, for ever.
#' @exportS3Method posterior::as_draws
as_draws.qb_fit <- function(x, ...) { # nolint: object_name_linter.
  instead <- c(
    qb_mixture = "Use {.fn summary} for its clusters, and {.fn predict} for each point's chances.",
    qb_aggregate = "Its posterior is the candidates' weights, which {.fn coef} gives.",
    qb_imputer = "For random tables use {.code qb_impute(fit, times = 20)}."
  )
  abort(
    "A {.cls {class(x)[1]}} fit has no draws of parameters.",
    unname(instead[names(instead) %in% class(x)])
  )
}
