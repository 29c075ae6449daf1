# What a regression's family makes of draws of the linear predictor, `eta`. That has a row for each
# observation and a column for each draw, and `par` has the family's parameters in the same shape.

predictor_draws <- function(x, offset, drawn) unname(tcrossprod(x, drawn$draws) + offset)

# Stacks `f(eta, par)` over blocks of the rows, with the same draws at every call.
over_draws <- function(fit, x, offset, f) {
  with_own_seed(fit$seed, {
    drawn <- parameter_draws(fit$posterior, NULL)
    width <- nrow(drawn$draws) * (1 + length(fit$posterior$own$mean))
    by_blocks(nrow(x), width, function(rows) {
      eta <- predictor_draws(x[rows, , drop = FALSE], offset[rows], drawn)
      f(eta, parameters_for(eta, fit, drawn))
    })
  })
}

shaped_as <- function(values, eta) `dim<-`(values, dim(eta))

glm_means <- function(fit, eta, par) {
  mean <- family_of(fit)$mean %||% function(eta, par) (inverse_link(fit)$apply %||% identity)(eta)
  shaped_as(mean(eta, par), eta)
}

# New responses, on the scale of `y`: proportions for a binomial, and the numbers of levels.
glm_random <- function(fit, eta, par, response = list()) {
  shaped_as(family_of(fit)$draw(eta, par, response), eta)
}

glm_log_lik <- function(fit, eta, drawn, response) {
  par <- parameters_for(eta, fit, drawn)
  shaped_as(family_of(fit)$log_density(response$y, eta, par, response), eta)
}

as_response <- function(values, fit) {
  levels <- fit$settings$family$learnt$levels
  if (is.null(levels)) values else factor(levels[values], levels, ordered = TRUE)
}
