#' Intervals on the entries of non-negative factors
#'
#' Call `confint(fit)` to see how sure [qb_nmf()] is of each entry of its components, or
#' `confint(fit, "u")` for the rows' loadings. The credible intervals are on the scale of
#' [qb_factors()].
#'
#' A sampled fit uses the quantiles of its draws, with the components put in one order. A
#' variational fit uses a gamma distribution for each entry. Its variance allows for the other
#' entries of the same row or column, and for how far the components can be mixed without changing
#' any cell.
#'
#' That is settled by rows that lack a component. If no rows come near to lacking one, the data
#' leave the components *open*, and `summary()` says so. The intervals then reach from the tightest
#' answer to the widest, in which the components have as many zeros as they can. Draws of the
#' factors stay near the answer that was taken.
#'
#' Noise can hide that the components are open. The intervals are then about the tightest
#' components that hold the rows, and no data can show whether the true ones lie further out.
#'
#' Past a rank of 40, or if the rows fit no set of components cleanly, a rough rule allows for
#' mixing: a component's least shares, of a row or a column, may all come from the others. Under
#' Gaussian noise those intervals cover, but may be several times too wide.
#'
#' @param object A fit made by [qb_nmf()] or [qb_project()], by any method but `"map"`.
#' @param parm A string: `"v"` for the components' entries, or `"u"` for the rows' loadings.
#' @param level A number between 0 and 1: each interval's probability.
#' @param ... Must be empty.
#' @return A data frame with `component`, `column` or `row` (its name, or else its index),
#'   `estimate`, `lwr` and `upr`. Rows and columns with no observations are left out.
#' @examples
#' head(confint(qb_nmf(volcano, rank = 2), level = 0.9))
#' @export
confint.qb_nmf <- function(object, parm = c("v", "u"), level = 0.95, ...) {
  check_no_dots(...)
  parm <- check_choice(parm, "parm")
  level <- check_probability(level, "level")
  object <- check_factored(object)
  components <- object$components
  table <- factor_table(object, parm)
  bounds <- entry_intervals(object$posterior, if (parm == "u") 1 else 2, level)
  unit <- if (parm == "u") object$posterior$scale / components$size else components$size
  table[c("lwr", "upr")] <- lapply(bounds, function(bound) {
    c(t(bound[components$order, -ncol(bound), drop = FALSE] * unit))
  })
  # An entry that is all but surely 0 has a mean beyond its upper quantile.
  table$lwr <- pmin(table$lwr, table$estimate)
  table$upr <- pmax(table$upr, table$estimate)
  if (parm == "v") {
    table$upr <- pmin(table$upr, stats::ave(table$estimate, table$component, FUN = sum))
  }
  table
}

# `lwr` and `upr` for mode k, each with a row for each component and a column for each slot.
entry_intervals <- function(posterior, k, level) UseMethod("entry_intervals")

#' @export
entry_intervals.qb_entrywise <- function(posterior, k, level) {
  sds <- sqrt(entry_variances(posterior, k))
  bounds <- gamma_bounds(posterior$modes[[k]]$factors, sds, level)
  if (length(posterior$cone$other) == 0) {
    return(bounds)
  }
  other <- gamma_bounds(other_factors(posterior, k), sds, level)
  list(lwr = pmin(bounds$lwr, other$lwr), upr = pmax(bounds$upr, other$upr))
}

#' @export
entry_intervals.qb_draws <- function(posterior, k, level) {
  factors <- posterior$modes[[k]]$factors
  draws <- array(factors, c(factor_count(posterior), posterior$draws, ncol(factors)))
  bounds <- apply(draws, c(1, 3), stats::quantile, (1 + c(-level, level)) / 2, FALSE, FALSE, 6)
  bounds <- matrix(as.double(bounds), 2)
  list(
    lwr = matrix(bounds[1, ], ncol = ncol(factors)), upr = matrix(bounds[2, ], ncol = ncol(factors))
  )
}

#' @export
entry_intervals.qb_point <- function(posterior, k, level) refuse_point()
