# Starting a completion from an earlier fit.

check_start <- function(start, settings, engine) {
  if (is.null(start)) {
    return(NULL)
  }
  if (inherits(start, factor_classes)) start <- check_factored(start)
  if (!inherits(start, factor_classes) || engine_of(start)$verb != "qb_complete") {
    refuse_argument(start, "start", "a fit made by qb_complete()")
  }
  if ((engine_of(start)$unordered %||% engine_of(start)$variant_of %||% start$engine) != engine) {
    abort("{.arg start} is of another kind. {engine_of(start)$subject} cannot start this fit.")
  }
  for (name in c("offsets", "scale")) {
    if (start$settings[[name]] != settings[[name]]) {
      abort("{.arg start} was fitted with {.arg {name}} = {start$settings[[name]]}. Use the same.")
    }
  }
  start
}

# Spare components take many sweeps to die. They are not tried if the earlier fit found its rank
# freely and with the same settings, and the data have since grown by less than a fifth.
seeks_rank <- function(start, data, settings) {
  if (is.null(start)) {
    return(TRUE)
  }
  limit <- start$settings$rank %||% start$settings$max_rank %||% Inf
  decisive <- c("alpha", "sigma", "noise", "pattern")
  found <- start$convergence$converged && factor_rank(start) > 0 &&
    factor_count(start$posterior) < limit
  settings$prior$rate <- settings$prior$rate %||% (default_rate * start$posterior$scale)
  alike <- isTRUE(
    all.equal(c(start$settings[decisive], start$prior), c(settings[decisive], settings$prior))
  )
  alike <- alike && identical(start$settings$family$family, settings$family$family)
  !found || !alike || data$count > 1.2 * start$searched_at
}

# Both fits work on standardised values, so the earlier one needs no change of units.
with_warm_start <- function(model, start, data, settings) {
  posterior <- start$posterior
  columns <- min(factor_count(posterior), model$ceiling)
  whole <- earlier_sides(start, data)
  sides <- lapply(whole, leading_components, posterior, columns)
  sigma <- posterior$new_rows$site_sigma %||% posterior$noise$sigma
  model$warm_start <- list(modes = sides, draws = 1L, variance = sigma^2)
  alike <- identical(start$settings$family$family, settings$family$family) &&
    identical(start$data$outcomes, data$outcomes)
  if (!is.null(posterior$nuisance) && alike) {
    model$response$nuisance <- posterior$nuisance$mean
    model$response$rows <- whole[[1]]$thresholds
    model$response$cols <- whole[[2]]$thresholds
  }
  if (!model$fixed_rank) {
    sought <- min(model$ceiling, max(columns + 4, model$start_rank))
    model$start_rank <- if (seeks_rank(start, data, settings)) sought else columns
  }
  model
}

earlier_sides <- function(start, data) {
  Map(
    function(side, earlier, axis) select_slots(side, earlier_slots(earlier, axis)),
    start$posterior$modes, start$data$axes, data$axes
  )
}

# By label or, without labels, by position. A new line takes the prior's slot.
earlier_slots <- function(earlier, axis, arg = "start") {
  labels <- function(axis) make.unique(axis$labels[axis$used] %||% id_labels(axis$used))
  slots <- match(labels(axis), labels(earlier))
  if (all(is.na(slots))) {
    abort("{.arg {arg}} was fitted to other IDs: it lacks {.val {labels(axis)[1]}} and the rest.")
  }
  replace(slots, is.na(slots), length(earlier$used) + 1L)
}

# Of the first draw, if there are several.
leading_components <- function(side, posterior, columns) {
  kept <- c(seq_len(columns), if (!is.null(side$offsets)) factor_count(posterior) + 1)
  packed <- outer(kept, kept * (kept - 1) / 2, `+`)[upper.tri(diag(length(kept)), diag = TRUE)]
  list(
    factors = side$factors[seq_len(columns), , drop = FALSE],
    offsets = side$offsets[1, , drop = FALSE],
    covariance = side$covariance[packed, , drop = FALSE] %||%
      matrix(0, length(packed), ncol(side$factors)),
    weights = side$weights
  )
}
