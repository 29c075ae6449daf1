# The Itakura-Saito family: a power that is exponential about its mean.

# The mean is taken to be inverse gamma, of this shape.
power_shape <- function(cells) 2 + 1 / pmax(cells$relative_variance, 1e-12)

power_tail <- list(
  linear = 0,
  quantile = function(p, cells) {
    shape <- power_shape(cells)
    cells$mean * (shape - 1) * expm1(-log1p(-p) / shape)
  },
  cdf = function(y, cells) {
    shape <- power_shape(cells)
    -expm1(-shape * log1p(pmax(y, 0) / cells$mean / (shape - 1)))
  },
  log_density = function(y, cells) {
    shape <- power_shape(cells)
    log(shape / (shape - 1) / cells$mean) - (shape + 1) * log1p(y / cells$mean / (shape - 1))
  }
)

families$itakura_saito <- intensity_family(
  "itakura_saito", "exponential (Itakura-Saito)", families$gamma, power_tail, quadratic = 1,
  nuisance = function(quadratic) 0
)
