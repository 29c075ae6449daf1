# The law of a new observation, in any family of a completion.

# The predictor's `mean`, and the parameters `par` of the noise about it. The cell's own uncertainty
# widens the noise, which is exact for a Gaussian.
widened_noise <- function(fit, slots) {
  posterior <- fit$posterior
  moments <- cell_moments(posterior, slots, present_control(fit))
  units <- cell_units(posterior, slots$col)
  sigma <- hypotenuse(posterior$noise$sigma * noise_factors(posterior, slots), sqrt(moments[, 2]))
  list(
    mean = units$centre + units$scale * moments[, 1], par = cell_parameters(
      fit, units$scale * sigma
    )
  )
}

chance_at_least <- function(fit, slots, value) {
  if (has_levels(fit)) {
    tails <- level_tails(fit$posterior, slots, present_control(fit))
    sure <- rep(1, nrow(tails))
    return(unname(cbind(sure, tails, 0 * sure)[, 1 + sum(fit$data$levels$values < value)]))
  }
  law <- widened_noise(fit, slots)
  bounds <- fit$settings$bounds %||% c(-Inf, Inf)
  # Both noises are symmetric, and this way round keeps a small chance accurate.
  chances <- family_of(fit)$cdf(law$mean, value, law$par)
  if (value > bounds[1] && value <= bounds[2]) chances else 0 * chances + (value <= bounds[1])
}

# A level may be given by its label.
check_level <- function(value, arg, levels) {
  if (is_text(value) && length(value) == 1 && value %in% levels$labels) {
    return(levels$values[match(value, levels$labels)])
  }
  if (is.logical(value)) value <- as.double(value)
  if (!is_number(value)) refuse_argument(value, arg, "a number, or the label of a level")
  as.double(value)
}

cell_chances <- function(fit, slots, at_least) {
  refuse_scores(fit, "probabilities")
  if (!is.null(at_least) && inherits(fit, "qb_completion")) {
    return(chance_at_least(fit, slots, check_level(at_least, "at_least", fit$data$levels)))
  }
  if (!has_levels(fit)) {
    abort(
      "Only a binomial or an ordinal completion has a probability for each level.",
      "For any other completion, name a value as {.arg at_least}."
    )
  }
  tails <- level_tails(fit$posterior, slots, present_control(fit))
  levels <- fit$data$levels
  if (isTRUE(levels$shares)) tails[, 1] else `colnames<-`(level_chances(tails), levels$labels)
}

# For held-out `cells`: the `error`, the `log_score`, and the predictive chances of falling `below`
# the value and `upto` it. `units` divide the values.
predictive_scores <- function(fit, cells, units = 1) {
  slots <- full_slots(fit$data, cells)
  scores <- if (has_levels(fit)) {
    level_scores(
      level_tails(fit$posterior, slots, present_control(fit)), cells$value, fit$data$levels
    )
  } else {
    law <- widened_noise(fit, slots)
    below <- family_of(fit)$cdf(cells$value, law$mean, law$par)
    list(
      error = (bounded(law$mean, fit$settings$bounds) - cells$value) / units,
      log_score = family_of(fit)$log_density(cells$value, law$mean, law$par, list()) + log(units),
      below = below, upto = below
    )
  }
  data.frame(scores, weight = cells$frequency %||% 1)
}

# A share of trials is scored for each trial, and placed by its commoner outcome.
level_scores <- function(tails, values, levels) {
  chances <- level_chances(tails)
  number <- if (isTRUE(levels$shares)) 1 + (values > 0.5) else level_numbers(values, levels)
  own <- cbind(seq_along(values), number)
  upto <- 1 - cbind(tails, 0)[own]
  list(
    error = expected_value(tails, levels) - values,
    log_score = if (isTRUE(levels$shares)) {
      rowSums(cbind(1 - values, values) * log(chances))
    } else {
      log(chances[own])
    },
    below = upto - chances[own], upto = upto
  )
}

# How much of each observation the central interval holds. A level that straddles an end counts in
# part, so that a calibrated fit covers as much as it states.
covered_share <- function(scores, level) {
  ends <- (1 + c(-level, level)) / 2
  width <- scores$upto - scores$below
  inside <- pmax(pmin(scores$upto, ends[2]) - pmax(scores$below, ends[1]), 0)
  ifelse(width > 1e-12, inside / width, scores$upto >= ends[1] & scores$upto <= ends[2])
}
