# What a method cannot hold or do is refused before any work, from the least that is known.

# For `d` parameters. `outer` counts the noise or the family's own, which EP integrates out.
check_method_memory <- function(method, d, control, outer = 0, particles = 2000) {
  check_posterior_memory(d)
  if (method == "smc") particle_control(control, d, particles)
  if (method == "mcmc") chain_control(control, d)
  if (method == "ep" && outer > 0) {
    check_memory(80 * (d + outer)^2, "Expectation propagation", 'Use `method = "vb"`')
  }
}

check_projection <- function(projected, covariance, d) {
  if (covariance != "full") abort("The projected algorithm has a full covariance.")
  if (projected$floor * sqrt(d) >= projected$radius) {
    abort("{.arg floor} times sqrt({d}) must be below {.arg radius}.")
  }
}
