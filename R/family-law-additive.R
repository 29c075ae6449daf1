# The law of a predictor plus symmetric noise, for a family that has `noise`, `cdf` and `draw`.

additive_law <- function(...) {
  new_law(
    even_noise = TRUE, credible = linear_credible,
    prediction = function(fit, slots, level) {
      noise <- family_of(fit)$noise(level, inner_parameters(fit, slots))
      linear_credible(fit, slots, level, function(inner) add_noise(inner, noise))
    },
    observer = function(fit, slots) {
      factors <- noise_factors(fit$posterior, slots) * mode_scales(fit$posterior, slots)
      function(eta, sigma) family_of(fit)$draw(eta, cell_parameters(fit, sigma * factors), list())
    },
    # This way round keeps a small chance accurate.
    at_least = function(fit, slots, value) {
      widened <- widened_noise(fit, slots)
      family_of(fit)$cdf(widened$mean, value, widened$par)
    },
    scores = additive_scores,
    sites = function(fit, slots, values) {
      arm <- family_of(fit)$noise(0.9, inner_parameters(fit, slots))$arm
      list(value = inner_values(fit, slots, values), variance = (arm / stats::qnorm(0.95))^2)
    },
    parameters = function(fit, slots) {
      cell_parameters(fit, fit$sigma * mode_scales(fit$posterior, slots))
    },
    sentence = parameter_sentence, ...
  )
}

# The family's parameters, for cells whose noise has the scale `sigma`.
cell_parameters <- function(fit, sigma) {
  utils::modifyList(family_parameters(fit), list(sigma = sigma))
}

inner_parameters <- function(fit, slots) {
  cell_parameters(fit, fit$posterior$noise$sigma * noise_factors(fit$posterior, slots))
}

# The predictor's `mean`, and the parameters `par` of the noise about it. The cell's own uncertainty
# widens the noise, which is exact for a Gaussian.
widened_noise <- function(fit, slots) {
  posterior <- fit$posterior
  moments <- cell_moments(posterior, slots, present_control(fit))
  units <- cell_units(posterior, slots)
  sigma <- hypotenuse(posterior$noise$sigma * noise_factors(posterior, slots), sqrt(moments[, 2]))
  list(
    mean = units$centre + units$scale * moments[, 1],
    par = cell_parameters(fit, units$scale * sigma)
  )
}

additive_scores <- function(fit, slots, values) {
  widened <- widened_noise(fit, slots)
  below <- family_of(fit)$cdf(values, widened$mean, widened$par)
  list(
    mean = widened$mean, below = below, upto = below,
    log_score = family_of(fit)$log_density(values, widened$mean, widened$par, list())
  )
}

mean_errors <- function(fit, slots, values) law_of(fit)$means(fit, slots) - values
