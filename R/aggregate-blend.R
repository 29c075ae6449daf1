# The weights of an aggregate whose rows have no order.

logit_weights <- function(logits) exp(logits - matrixStats::logSumExp(logits))

# The classical aggregate: a posterior over which one candidate is best.
exponential_weights <- function(risks, prior, lambda) {
  # Measured from the best, the losses can be of any size.
  logit_weights(log(prior) - lambda * pmax(risks - min(risks[prior > 0]), 0))
}

# The quasi-posterior over convex combinations, under a Dirichlet prior whose shapes are `prior`.
# Its mode in the weights' logarithms stands for its mean, as it does exactly for a Dirichlet.
convex_weights <- function(values, y, prior, settings) {
  loss <- losses[[settings$loss]]
  energy <- function(logits) {
    risk <- mean(loss$of_values(drop(values %*% logit_weights(logits)), y))
    settings$lambda * risk - sum(prior * (logits - matrixStats::logSumExp(logits)))
  }
  gradient <- function(logits) {
    weights <- logit_weights(logits)
    blend <- drop(values %*% weights)
    slopes <- drop(crossprod(values - blend, loss$slope(blend, y))) / length(y)
    weights * (settings$lambda * slopes + sum(prior)) - prior
  }
  # In units of the start's energy, the first step is short whatever the data's size.
  control <- list(maxit = 2000, reltol = 1e-14, fnscale = 1 + energy(log(prior)))
  logit_weights(stats::optim(log(prior), energy, gradient, method = "BFGS", control = control)$par)
}
