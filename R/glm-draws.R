# What a regression's family makes of draws of the linear predictor, `eta`. That has a row for each
# observation and a column for each draw, and `par` has the family's parameters in the same shape.

predictor_draws <- function(x, offset, drawn) unname(tcrossprod(x, drawn$draws) + offset)

# Stacks `f(eta, par)` over blocks of the rows, with the same draws at every call.
over_draws <- function(fit, x, offset, f) {
  with_own_seed(fit$seed, {
    drawn <- parameter_draws(fit$posterior, NULL)
    width <- nrow(drawn$draws) * (1 + length(fit$posterior$nuisance$mean))
    by_blocks(nrow(x), width, function(rows) {
      eta <- predictor_draws(x[rows, , drop = FALSE], offset[rows], drawn)
      f(eta, parameters_for(eta, fit, drawn))
    })
  })
}

shaped_as <- function(values, eta) `dim<-`(values, dim(eta))

# The family, with the parts that depend on what the fit found in its response.
glm_law <- function(fit) {
  entry <- family_of(fit)
  found <- if (!is.null(entry$given)) entry$given(fit$settings$family$learnt)
  replace(entry, names(found), found)
}

# The response in its own values, where the fit has the numbers of its levels.
response_values <- function(fit) {
  values <- glm_law(fit)$values
  if (is.null(values)) fit$response$y else values[fit$response$y]
}

glm_means <- function(fit, eta, par) {
  mean <- glm_law(fit)$mean %||% function(eta, par) (inverse_link(fit)$apply %||% identity)(eta)
  shaped_as(mean(eta, par), eta)
}

# New responses, on the scale of their mean: proportions for a binomial, and levels' values.
glm_random <- function(fit, eta, par, response = list()) {
  shaped_as(glm_law(fit)$draw(eta, par, response), eta)
}

glm_log_lik <- function(fit, eta, drawn, response) {
  par <- parameters_for(eta, fit, drawn)
  shaped_as(glm_law(fit)$log_density(response$y, eta, par, response), eta)
}

as_level <- function(numbers, fit) {
  levels <- fit$settings$family$learnt$levels
  factor(levels[numbers], levels, ordered = TRUE)
}

# Drawn values as a factor, if that is how the levels came.
as_response <- function(values, fit) {
  known <- glm_law(fit)$values
  if (is.null(known) || !is.factor(fit$frame[[1]])) values else as_level(match(values, known), fit)
}
