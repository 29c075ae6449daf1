# The components of a completion fit, and which of them count towards its rank.

# The strength of a posterior mean component that just shows through noise of variance alpha.
# Noise alone has singular values up to sqrt(m) + sqrt(p); a component that reaches that edge is
# shrunk to about the harmonic mean of sqrt(m) and sqrt(p).
detection_limit <- function(data) 2 / sum(effective_sizes(data)^-0.5) / sqrt(total_weight(data))

# The singular vectors of the posterior mean, less those that the noise could make.
completion_components <- function(posterior, problem, data, control, searched = TRUE) {
  model <- problem$model
  svd <- cpp_principal_components(posterior, control)
  observed_size <- function(centred) {
    square <- function(vectors, axis) {
      shares <- axis$counts / total_weight(data)
      pmax(colSums(vectors^2 * shares) - centred * colSums(vectors * shares)^2, 0)
    }
    svd$d * sqrt(square(svd$u, data$axes[[1]]) * square(svd$v, data$axes[[2]]))
  }
  strength <- observed_size(FALSE)
  # A search that was cut short has not yet shrunk what the noise made.
  edge <- sum(sqrt(effective_sizes(data) / total_weight(data)))
  if (searched) edge <- model$detection
  limit <- edge * posterior$noise$sigma / sqrt(model$alpha)
  kept <- order(strength, decreasing = TRUE)
  # What the offsets could hold instead is no evidence for a component.
  if (!model$fixed_rank) kept <- kept[observed_size(model$offsets)[kept] > limit]
  signs <- vapply(kept, function(l) if (max(svd$v[, l]) < -min(svd$v[, l])) -1 else 1, 0)
  weight <- signs * sqrt(svd$d[kept]) * sqrt(posterior$scale)
  weigh <- function(vectors) vectors[, kept, drop = FALSE] * rep(weight, each = nrow(vectors))
  list(
    factors = list(u = weigh(svd$u), v = weigh(svd$v)), strength = strength[kept] * posterior$scale
  )
}
