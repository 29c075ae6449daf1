# The representations that only NMF has.
#
# `qb_entrywise` is variational, with a mean and a variance for each non-negative entry. Entries and
# cells are read as gamma distributions, which are exact at both ends of a truncated normal's range:
# the exponential and the normal. `qb_point` is a mode.

gamma_bounds <- function(mean, sd, level) {
  uncertain <- sd > 0 & mean > 0
  shape <- (mean[uncertain] / sd[uncertain])^2
  lapply(c(lwr = 1 - level, upr = 1 + level) / 2, function(probability) {
    replace(mean, uncertain, mean[uncertain] * stats::qgamma(probability, shape, shape))
  })
}

# The generics are in posterior-cells.R and posterior-draws.R.
# nolint start: object_name_linter.

#' @export
cell_intervals.qb_entrywise <- function(posterior, slots, level, control) {
  moments <- cpp_summarise_cells(posterior, slots, 2, 0, control)
  bounds <- gamma_bounds(moments[, 1], moments[, 2], level)
  interval_frame(moments[, 1], moments[, 2], bounds$lwr, bounds$upr)
}

#' @export
draw_mode.qb_entrywise <- function(posterior, axis, count, control) {
  side <- posterior$modes[[axis]]
  repeated <- rep(seq_len(factor_count(posterior)), count)
  draws <- side$factors[repeated, , drop = FALSE]
  shape <- draws^2 / side$covariance[repeated, , drop = FALSE]
  uncertain <- which(is.finite(shape) & shape > 0)
  shape <- shape[uncertain]
  draws[uncertain] <- draws[uncertain] * stats::rgamma(length(shape), shape, shape)
  list(factors = draws, offsets = NULL, covariance = NULL)
}

refuse_point <- function() {
  abort(
    "A fit by {.code method = \"map\"} is a single point, with no intervals or draws.",
    "Refit with {.code method = \"vb\"} or {.code method = \"gibbs\"}."
  )
}

#' @export
cell_intervals.qb_point <- function(posterior, slots, level, control) refuse_point()

# For simulate(), which then adds noise to the mode as it does for lm().
#' @export
draw_factors.qb_point <- function(posterior, picked, control) {
  posterior$noise$draws <- posterior$noise$sigma %||% 0
  draw_factors.qb_draws(posterior, rep(1L, length(picked)), control)
}

# nolint end

# ---- Holes that an imputer predicts: see R/verb-nmf-holes.R.

# Each cell's place among them, or NA.
borrowed_places <- function(posterior, slots) {
  ids <- Map(function(mode, at) mode$ids[at], posterior$modes, slots$index)
  match(complex(real = ids[[1]], imaginary = ids[[2]]), posterior$borrowed$cells)
}

borrowed_units <- function(units, posterior, slots) {
  places <- borrowed_places(posterior, slots)
  Map(
    function(own, lent) ifelse(is.na(places), own, lent[places]), units,
    posterior$borrowed[names(units)]
  )
}

borrowed_noise <- function(factors, posterior, slots) {
  places <- borrowed_places(posterior, slots)
  inner <- posterior$borrowed$noise / posterior$borrowed$scale / posterior$noise$sigma
  ifelse(is.na(places), factors, pmax(inner[places], 1e-6))
}
