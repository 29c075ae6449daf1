# Fitting an ordered model. A *round* learns the kernels, may add components, and sweeps.

ordered_run <- function(problem, request, control) {
  sampled <- request$method == "gibbs"
  own <- optimiser_control(if (sampled) inner_control(control) else control, problem)
  sites <- first_sites(problem)
  problem$values <- sites$values %||% problem$values
  problem$sites$noise <- sites$noise %||% problem$sites$noise
  found <- best_ordered_search(problem, sites, request, own)
  model <- found$model
  run_core(\(report) average_kernels(model, own), own, FALSE)
  problem$values <- found$sites$values %||% problem$values
  problem$sites$noise <- found$sites$noise %||% problem$sites$noise
  means <- ordered_posterior(cpp_ordered_state(model), problem, found$sites)
  run <- list(means = means, trace = found$trace, converged = found$converged, control = own)
  if (sampled) {
    return(ordered_chains(model, run, problem, request, control))
  }
  count <- request$deviations %||% deviation_count(length(problem$values))
  drawn <- run_core(\(report) cpp_ordered_deviations(model, count, own), own, FALSE)
  run$posterior <- with_deviations(means, drawn, count, problem)
  run$posterior$order$slope_covariance <- cpp_ordered_slopes(model, own)
  run
}

# Noise that is learnt first can take each series' share of a smooth common curve for its own, and
# then leaves a component too little to grow from. So a small table is also fitted with components
# first, and the better bound wins. Sites differ between searches, so their bounds do not compare.
best_ordered_search <- function(problem, sites, request, control) {
  search <- function(problem, ...) {
    run <- function(report) ordered_search(problem, sites, request, control, report, ...)
    run_core(run, control, FALSE)
  }
  found <- search(problem)
  cells <- length(problem$values)
  can_share <- all(length(problem$axes) > 0, problem$ceiling > 0, cells > problem$sizes)
  if (!can_share || !is.null(sites) || cells > most_cells_searched_twice) {
    return(found)
  }
  problem$kernel <- with_little_persistence(problem$kernel)
  other <- search(problem, components_first = TRUE, rival = found$objective)
  if (other$objective < found$objective) other else found
}

most_cells_searched_twice <- 2e4

ordered_round <- function(model, control, ...) {
  cpp_ordered_round(model, list(solver_steps = 4, solver_tolerance = 0.05, ...), control)
}

# Takes each kernel that few values leave in doubt to its posterior mean, and lets the means follow.
average_kernels <- function(model, control) {
  ordered_round(
    model, control,
    sweeps = 2, kernel_steps = 2, added = 0, number = 0, learns = FALSE, drops = FALSE,
    averages = TRUE
  )
}

# They stand for the posterior's covariance, which matters most where the cells are few.
deviation_count <- function(cells) as.integer(min(max(6e4 / cells, 12), 40))

# The rank doubles for as long as half the new components live. A round gives its objective and
# rank.
grown_rank <- function(run_round, last, first, ceiling, has_time) {
  added <- min(first, ceiling - last[2])
  while (added > 0 && has_time()) {
    before <- last[2]
    run_round(6, 2, added)
    last <- run_round(4, 3)
    added <- if (last[2] - before >= added / 2) min(last[2], ceiling - last[2]) else 0
  }
  last
}

# Once the rank is found, rounds go on until a sweep gains less than the tolerance for each cell.
# The search is given up when four more rounds like its last would not reach a `rival` objective.
ordered_search <- function(problem, sites, request, control, report, components_first = FALSE,
                           rival = Inf) {
  model <- cpp_ordered_model(problem, control)
  fixed <- !is.null(request$settings$rank)
  trace <- list()
  sweeps <- 0
  run_round <- function(count, kernel_steps, added = 0) {
    if (sweeps > 0 && !is.null(sites)) {
      sites <<- next_sites(sites, model, problem, control)
      cpp_ordered_observe(model, sites$values, sites$noise, control)
    }
    result <- ordered_round(
      model, control,
      sweeps = count, kernel_steps = kernel_steps, added = added, number = length(trace),
      learns = TRUE, drops = !fixed, averages = FALSE
    )
    sweeps <<- sweeps + count
    trace[[length(trace) + 1]] <<- list(
      sweep = as.integer(sweeps), objective = result[1], columns = result[2]
    )
    report(sweeps)
    result
  }
  first <- if (fixed) problem$ceiling else min(4, problem$ceiling)
  run_round(2, 0)
  if (components_first) run_round(6, 0, first)
  last <- run_round(2, 8)
  last <- grown_rank(run_round, last, first, problem$ceiling, \() sweeps < control$iterations)
  converged <- FALSE
  gain <- Inf
  while (!converged && sweeps < control$iterations && last[1] - 4 * gain < rival) {
    gain <- last[1] - (last <- run_round(4, 2))[1]
    converged <- all(
      control$tolerance > 0, gain < 4 * control$tolerance * length(problem$values),
      sites$change < 0.02
    )
  }
  list(
    model = model, objective = last[1], trace = list2DF(do.call(Map, c(c, trace))),
    converged = converged, sites = sites
  )
}
