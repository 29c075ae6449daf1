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

# For a linear model with at least so many `columns`. Until they are known, a family's own
# parameters count as one.
check_linear_method <- function(columns, method, settings, control) {
  entry <- if (!is.null(settings$family)) find_family(settings$family)
  own <- length(settings$family$learnt$prior$mean)
  learns <- !is.null(entry$learnt) || !is.null(entry$has_noise) && is.null(settings$sigma)
  if (method == "ep") {
    check_method_memory(method, columns, control, outer = max(own, learns))
  } else {
    check_method_memory(method, columns + own, control)
  }
  if (method == "svb" && !is.null(control$projected)) {
    check_projection(control$projected, settings$covariance, columns + own)
  }
}

frame_columns <- function(frame) coded_columns(frame) - 1 + attr(attr(frame, "terms"), "intercept")

# The columns that a dot stands for at least. R takes quadratic time and memory to expand one.
dot_columns <- function(formula, data) {
  dotted <- is.data.frame(data) && "." %in% all.vars(formula[[length(formula)]])
  if (dotted) max(ncol(data) - length(all.vars(formula)), 0) else 0
}
