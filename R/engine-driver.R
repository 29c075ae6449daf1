# The one way from data to a factor fit.
#
# A *request* has the `engine`'s name, the `data`, the `method`, the `settings` and the `call`, and
# perhaps a `start` or `known` components. The engine turns it into a *problem* for R/run-job.R,
# which also has the core's `units`, and the `sweeps` and `tolerance` that its optimiser defaults
# to.

fit_factors <- function(request, control) {
  engine <- engine_of(request)
  request <- engine$admit(request)
  if (request$method == "gibbs") {
    family_law(request$settings$family)$check_sampler(request$data, request$settings$alpha)
    check_sampler_memory(control, sum(used_sizes(request$data)), request$settings$rank)
  }
  control <- resume_run(control, request$method, fit_identity(request, control))
  request <- with_temperature(engine$prepare(request, control), control)
  fit <- fit_problem(engine$problem(request, control), request, control)
  fit$path <- request$path
  fit
}

# All that decides the fit, for its checkpoint.
fit_identity <- function(request, control) {
  c(
    list(model = request$engine, method = request$method, data = data_fingerprint(request$data)),
    engine_of(request)$identity(request, control),
    replace(request$settings, "family", request$settings$family$family)
  )
}

with_temperature <- function(request, control) {
  if (request$settings$alpha != "auto") {
    return(request)
  }
  engine <- engine_of(request)
  # A sampler's settings are for its chains, not for the fits along the path.
  if (request$method == "gibbs") control[c("iterations", "warmup")] <- list(NULL)
  request$path <- chosen(control, "path", engine$path(request, control))
  request$settings$alpha <- engine$best_alpha(request$path)
  request
}

# The engine's `finish` lists the steps that complete a fit, in order. Each is given the fit and the
# `work` that led to it.
fit_problem <- function(problem, request, control) {
  engine <- engine_of(request)
  if (isTRUE(problem$needs_doubles) && control$kernels != "portable") control$kernels <- "double"
  request$settings[names(problem$settings)] <- problem$settings
  repeat {
    run <- engine$run %||% if (request$method == "gibbs") sampled_run else optimised_run
    run <- engine$read(run(problem, request, control), problem, request)
    wider <- if (!is.null(engine$widen)) engine$widen(run, problem, control)
    if (is.null(wider)) break
    problem <- wider
  }
  if (isTRUE(run$repeats > 0)) {
    note("{run$repeats} observation{?s} repeat{?s/} a cell. Each counts as its own observation.")
  }
  work <- list(request = request, problem = problem, run = run)
  Reduce(function(fit, step) step(fit, work), engine$finish, new_factor_fit(request, run))
}

new_factor_fit <- function(request, run) {
  engine <- engine_of(request)
  settings <- request$settings
  new_fit(
    c(engine$class, "qb_lowrank"),
    call = request$call, engine = request$engine, method = request$method,
    settings = settings[names(settings) != "prior"], prior = settings$prior,
    seed = run$control$seed, control = without_run(run$control), data = request$data,
    nobs = request$data$count, posterior = run$posterior,
    sigma = if (has_sigma(run$posterior)) run$posterior$noise$sigma * run$posterior$scale,
    components = run$components, trace = run$trace, convergence = convergence(run, run$control)
  )
}

# ---- A *run* is the core's result, with its `posterior`, `trace` and `control` as a fit has them.

optimiser_control <- function(control, problem) {
  resolve_control(control, problem$sweeps, problem$tolerance)
}

optimised_run <- function(problem, request, control) {
  control <- optimiser_control(control, problem)
  as_optimised_run(optimise_job(problem, control), problem, request, control)
}

as_optimised_run <- function(result, problem, request, control) {
  result <- engine_of(request)$arrays(result, problem)
  trace <- trace_frame(result$trace, colnames(result$trace))
  noise <- list()
  if (!is.null(trace$sigma) && !isFALSE(problem$has_noise)) {
    noise$sigma <- trace$sigma[nrow(trace)]
    if (is.null(problem$model$sigma)) noise$shape <- result$noise_shape
    trace$sigma <- trace$sigma * problem$units$scale
  }
  posterior <- new_factor_posterior(
    result$posterior, problem$class, problem$units$centre, problem$units$scale, noise
  )
  replace(result, c("posterior", "trace", "control"), list(posterior, trace, control))
}

# The problem's `chains` has their `lengths`, and a `plan(columns)` that is told the columns of the
# variational start. That gives the `doubles` of one draw, and what else the core needs.
sampled_run <- function(problem, request, control) {
  watched <- watched_cells(request$data)
  slots <- cell_slots(request$data, watched)
  rounds <- lapply(problem$chains$lengths, resolve_control, control = seeded(control))
  longest <- rounds[[length(rounds)]]
  # Chains that go on keep no more draws than those of the usual length.
  usual <- rounds[[max(sum(problem$chains$lengths <= factor_sweeps), 1)]]
  plan <- function(columns) {
    plan <- problem$chains$plan(columns)
    c(plan, list(watched = slots, kept = draws_to_keep(usual, plan$doubles)))
  }
  start <- optimiser_control(inner_control(control), problem)
  result <- engine_of(request)$arrays(sample_job(problem, longest, start, plan, rounds), problem)
  names <- cell_variables(cell_labels(request$data, watched))
  c(as_sampled_run(result, names, problem$units), list(watched = slots))
}

as_sampled_run <- function(result, cell_names, units) {
  control <- result$control
  is_nuisance <- colnames(result$trace) == "nuisance"
  values <- result$trace[, !is_nuisance, drop = FALSE]
  is_cell <- colnames(values) == "cell"
  variables <- replace(colnames(values), is_cell, make.unique(cell_names))
  trace <- trace_frame(values, variables, control$chains)
  variances <- trace$sigma[trace$sweep > control$warmup]^2
  noise <- list(sigma = sqrt(mean(variances)), draws = c(result$sigma))
  if (is.null(result$sigma)) noise <- list(draws = double(result$posterior$draws))
  trace[variables] <- trace[variables] * units$scale
  trace[variables[is_cell]] <- trace[variables[is_cell]] + units$centre
  trace$columns <- factor_count(result$posterior)
  replace(result, c("posterior", "trace", "variables", "nuisance_trace"), list(
    new_factor_posterior(result$posterior, "qb_draws", units$centre, units$scale, noise), trace,
    variables, unname(result$trace[, is_nuisance, drop = FALSE])
  ))
}

# A fit of `train` that is like `fit`, but for some `changes` to its settings.
refit_factors <- function(fit, train, changes, method, control, previous = NULL) {
  settings <- replace(c(fit$settings, list(prior = fit$prior)), names(changes), changes)
  request <- list(
    engine = fit$engine, data = train, method = method, call = fit$call,
    settings = within_data(settings, train, settings$alpha, engine_of(fit))
  )
  refit <- engine_of(fit)$refit
  if (is.null(refit)) fit_factors(request, control) else refit(request, fit, previous, control)
}
