# The response law of a factor fit: how a cell's value follows from its predictor.
#
# A family's `law()` makes it, and docs/architecture.md lists its parts. Those that predict take the
# fit and the cells' slots. This file has what a law may leave out, and what is built on the parts.

law_of <- function(fit) family_law(fit$settings$family)

family_law <- function(family) find_family(family)$law()

# A part that not every law has. `purpose` is plain text.
law_part <- function(fit, part, purpose) {
  law <- law_of(fit)
  law[[part]] %||% abort("{law$subject(fit)} has no {purpose}.", law$advice[[part]])
}

new_law <- function(...) {
  utils::modifyList(list(
    takes = character(), is_linear = TRUE, is_plain = FALSE, even_noise = FALSE, level_variance = 1,
    subject = function(fit) paste("A fit of the", fit$settings$family$family, "family"),
    advice = list(
      chances = "Only levels have one each. To ask of other values, name one as {.arg at_least}."
    ),
    units = function(values) list(centre = 0, scale = 1),
    check_values = function(check, values) NULL,
    check_sampler = function(data, alpha) NULL,
    means = function(fit, slots) cell_means(fit$posterior, slots, present_control(fit)),
    at_predictor = function(fit, slots, eta) eta,
    typical = function(fit, slots) response_means(fit, slots),
    finds_alpha = function(count) FALSE, target = identity,
    note_misfit = function(values, means) NULL,
    family_predictor = identity, first_predictor = function(values) 0 * values,
    loss = function(fit, slots, values) -law_of(fit)$scores(fit, slots, values)$log_score
  ), list(...))
}

# What predict() gives: the expected value of each cell, within any bounds.
response_means <- function(fit, slots) bounded(law_of(fit)$means(fit, slots), fit$settings$bounds)

# An interval_frame() for the expected value, or for a new observation.
response_intervals <- function(fit, slots, interval, level) {
  intervals <- law_part(fit, interval, paste(interval, "intervals"))(fit, slots, level)
  ends <- c("fit", "lwr", "upr")
  if (!is.null(fit$settings$bounds)) {
    intervals[ends] <- lapply(intervals[ends], bounded, fit$settings$bounds)
  }
  intervals
}

linear_credible <- function(fit, slots, level, widen = identity) {
  predictor_intervals(fit$posterior, slots, level, present_control(fit), widen)
}

chance_at_least <- function(fit, slots, value) {
  chances <- law_part(fit, "at_least", "probabilities")(fit, slots, value)
  bounds <- fit$settings$bounds %||% c(-Inf, Inf)
  if (value > bounds[1] && value <= bounds[2]) chances else 0 * chances + (value <= bounds[1])
}

# A list of `count` new observations of the cells, each as `keep()` returns it.
predictive_draws <- function(fit, slots, count, keep = identity) {
  observe <- law_part(fit, "observer", "new observations to draw")(fit, slots)
  kept <- vector("list", count)
  picked <- picked_draws(fit$posterior, count)
  each_draw_block(fit$posterior, slots, picked, present_control(fit), \(block, sigma, cells) {
    kept[block] <<- lapply(seq_along(block), function(k) {
      keep(bounded(observe(cells[, k], sigma[k]), fit$settings$bounds))
    })
  })
  kept
}

# As cell_draws(), on the scale of predict().
response_draws <- function(fit, slots, count) {
  draws <- cell_draws(fit$posterior, slots, count, present_control(fit))
  law <- law_of(fit)
  if (law$is_linear && is.null(fit$settings$bounds)) {
    return(draws)
  }
  cells <- has_sigma(fit$posterior) + seq_len(cell_count(slots))
  values <- law$at_predictor(fit, slots, t(draws[, cells, drop = FALSE]))
  draws[, cells] <- t(bounded(values, fit$settings$bounds))
  draws
}

# For held-out `values`: the `error`, the `log_score`, and the predictive chances of falling `below`
# the value and `upto` it. `units` divide the values.
predictive_scores <- function(fit, slots, values, units) {
  scores <- law_part(fit, "scores", "log score")(fit, slots, values)
  data.frame(
    error = (bounded(scores$mean, fit$settings$bounds) - values) / units,
    log_score = scores$log_score + log(units), scores[c("below", "upto")],
    weight = slots$weights %||% 1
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

# The values on the inner scale.
inner_values <- function(fit, slots, values) {
  units <- cell_units(fit$posterior, slots)
  (values - units$centre) / units$scale
}
