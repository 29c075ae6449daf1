# What the fits of all matrix models share.

# `result` has the posterior, components, trace and the control that was used.
new_lowrank_fit <- function(class, call, method, settings, data, result) {
  new_fit(
    c(class, "qb_lowrank"),
    call = call, method = method, settings = settings[names(settings) != "prior"],
    prior = settings$prior, seed = result$control$seed, control = without_run(result$control),
    data = data, nobs = data$count, posterior = result$posterior,
    sigma = if (has_sigma(result$posterior)) result$posterior$noise$sigma * result$posterior$scale,
    components = result$components, trace = result$trace,
    convergence = convergence(result, result$control)
  )
}

# Wraps an optimiser's output. `units` has the centre and the scale that the core's data had.
optimised_lowrank <- function(result, class, units, model, control) {
  trace <- trace_frame(result$trace, colnames(result$trace))
  noise <- list()
  if (!is.null(trace$sigma)) {
    noise$sigma <- trace$sigma[nrow(trace)]
    if (is.null(model$sigma)) noise$shape <- result$noise_shape
    trace$sigma <- trace$sigma * units$scale
  }
  posterior <- new_factor_posterior(result$posterior, class, units$centre, units$scale, noise)
  list(posterior = posterior, control = control, trace = trace, converged = result$converged)
}

# Wraps a sampler's output.
sampled_lowrank <- function(result, cell_names, units, control) {
  is_cell <- colnames(result$trace) == "cell"
  variables <- replace(colnames(result$trace), is_cell, make.unique(cell_names))
  trace <- trace_frame(result$trace, variables, control$chains)
  variances <- trace$sigma[trace$sweep > control$warmup]^2
  noise <- list(sigma = sqrt(mean(variances)), draws = c(result$sigma))
  if (is.null(result$sigma)) noise <- list(draws = double(result$posterior$draws))
  trace[variables] <- trace[variables] * units$scale
  trace[variables[is_cell]] <- trace[variables[is_cell]] + units$centre
  trace$columns <- factor_count(result$posterior)
  posterior <- new_factor_posterior(result$posterior, "qb_draws", units$centre, units$scale, noise)
  list(posterior = posterior, control = control, trace = trace, variables = variables)
}

# Noise that grows with the mean has no level of its own, and its draws of one are 0.
has_sigma <- function(posterior) !is.null(posterior$noise$sigma)

check_lowrank <- function(fit) check_fit(fit, "qb_lowrank", "qb_complete() or qb_nmf()")

# For a variance of standardised data. The small rate lets exact data be fitted almost exactly.
noise_prior <- list(shape = 1, rate = 1e-6)

noise_choices <- c("shared", "rows", "columns", "both")
