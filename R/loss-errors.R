# The losses of a numeric prediction, and of a probability.

losses$squared <- new_loss(
  "gaussian",
  rate = "gaussian", needs_holdout = TRUE, has_oracle_bound = TRUE, measure = "squared error",
  kurtosis = "errors have a kurtosis of at most %s",
  of_values = function(values, y, quantile) (values - y)^2,
  lambda = function(risks, n, sigma) n / (4 * (if (is.null(sigma)) min(risks) else sigma^2)),
  # The core's Gaussian loss is half the square.
  design = function(x, y, rows, quantile) {
    list(
      x = x[rows, , drop = FALSE], response = y[rows], loss = core_loss("gaussian"),
      weights = rep(2, length(rows))
    )
  }
)

losses$quantile <- new_loss(
  "quantile",
  rate = "laplace", has_quantile = TRUE, measure = "quantile loss",
  of_values = function(values, y, quantile) (y - values) * (quantile - (y < values)),
  best_constant = function(y, quantile) stats::quantile(y, quantile, names = FALSE, type = 1)
)

# Only an aggregate takes these two, so the core has neither.

losses$absolute <- new_loss(
  NULL,
  measure = "absolute error", of_values = function(values, y, quantile) abs(values - y),
  best_constant = function(y, quantile) stats::median(y),
  slope = function(values, y) sign(values - y),
  lambda = function(risks, n, sigma) n / (2 * min(risks))
)

losses$log <- new_loss(
  NULL,
  of_classes = TRUE, measure = "log loss", lambda = function(risks, n, sigma) n,
  # A sure forecast that is wrong must leave a series' gains finite.
  slope = function(values, y) (1 - 2 * y) / pmax(y * values + (1 - y) * (1 - values), 1e-6),
  of_values = function(values, y, quantile) -log(y * values + (1 - y) * (1 - values))
)
