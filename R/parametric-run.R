# Running the stochastic methods on any target, and wrapping what any method found.

# `run(job, control, report)` calls the core. `facts` has a default `batch_size`, and a function
# `lipschitz(radius, floor)` that may give the theorem's constant.
run_target <- function(run, method, start, family, control, facts) {
  if (method == "mcmc") {
    return(sample_target(run, start, control))
  }
  if (!is.null(control$projected)) {
    return(project_target(run, length(start$mean), family, control, facts))
  }
  control <- resolve_control(control, iterations = 2000, tolerance = 0.03)
  job <- list(
    method = "svb", start = start, family = family,
    batch_size = control$batch_size %||% facts$batch_size
  )
  approximated(run_method(run, job, control), control)
}

run_method <- function(run, job, control) {
  run_core(function(report) run(job, control, report), control, sampling = job$method == "mcmc")
}

approximated <- function(result, control) {
  list(
    posterior = result[c("mean", "root")],
    trace = trace_frame(result$trace, colnames(result$trace)),
    converged = result$converged, stalled = isTRUE(result$stalled), control = control
  )
}

# The lengths that `control` leaves open, filled in without drawing a seed.
with_lengths <- function(control, iterations) {
  resolved <- resolve_control(replace(control, "seed", 0L), iterations)
  replace(resolved, "seed", list(control$seed))
}

chain_doubles <- function(control, d) 6 * as.double(control$iterations) * control$chains * (d + 2)

chain_control <- function(control, d) {
  control <- with_lengths(control, iterations = 1000)
  check_memory(chain_doubles(control, d), "Keeping the draws", "Lower `iterations`")
  control
}

sample_target <- function(run, start, control) {
  rule <- chain_rule(doublings = 2, rhat = 1.02)
  stretches <- chain_stretches(rule, control)
  control <- chain_control(seeded(control), length(start$mean))
  if (32 * chain_doubles(control, length(start$mean)) > memory_limit()) stretches <- 1
  more <- more_sweeps(rule, control, stretches, function(names) names == "parameter")
  trace <- run_method(run, list(method = "mcmc", start = start, more = more), control)$trace
  control$iterations <- nrow(trace) %/% control$chains
  kept <- rep(seq_len(control$iterations) > control$warmup, control$chains)
  divergent <- sum(trace[kept, "divergent"])
  if (divergent > 0.01 * sum(kept)) {
    warn(
      "{divergent} of the {sum(kept)} trajectories diverged, so a narrow region may be missed.",
      "Try a tighter prior, or parameters that can take any real value."
    )
  }
  list(
    chains = trace[, colnames(trace) == "parameter", drop = FALSE], kept = kept,
    losses = trace[kept, "loss"], control = control
  )
}

# The theorem's own algorithm: a fixed number of projected steps, with the `guarantee` they earn.
project_target <- function(run, d, family, control, facts) {
  control <- resolve_control(control, iterations = 10000, tolerance = 0)
  control$tolerance <- 0
  job <- c(control$projected, method = "projected")
  check_projection(job, family$kind, d)
  job$lipschitz <- job$lipschitz %||% facts$lipschitz(job$radius, job$floor) %||%
    abort("Give {.arg lipschitz} in {.arg projected}: it is known only for logistic regression.")
  # The start has the least diagonal and is otherwise 0, so no feasible point is beyond the radius.
  job$step <- job$radius / (job$lipschitz * sqrt(2 * control$iterations))
  result <- run_method(run, job, control)
  fitted <- approximated(result, control)
  fitted$trace <- data.frame(sweep = fitted$trace$step, objective = fitted$trace$objective)
  fitted$guarantee <- c(
    job[c("radius", "floor", "lipschitz", "step")],
    gap = job$radius * job$lipschitz * sqrt(2 / control$iterations)
  )
  fitted
}

with_coded_prior <- function(fit, map, prior, names) {
  fit$prior$coded <- list(
    mean = stats::setNames(drop(map %*% prior$mean), names), root = sweep(map, 2, prior$sd, `*`)
  )
  fit
}

# Completes a fit with a method's result. `map` takes it from the core's coordinates to the user's,
# and has their names. The last `nuisance` of those belong to the family.
finish_parametric <- function(fit, result, map, noise = NULL, nuisance = 0) {
  control <- result$control
  if (is.null(result$chains)) {
    q <- result$posterior
    part <- function(places) {
      map <- map[places, , drop = FALSE]
      mean <- stats::setNames(drop(map %*% q$mean), rownames(map))
      list(mean = mean, root = unname(map %*% q$root))
    }
  } else {
    chains <- tcrossprod(result$chains, map)
    part <- function(places) {
      draws <- chains[result$kept, places, drop = FALSE]
      list(mean = colMeans(draws), draws = draws)
    }
    # A coefficient may be called "sweep" or "chain".
    result$variables <- make.unique(c("chain", "sweep", rownames(map)))[-(1:2)]
    result$trace <- trace_frame(chains, result$variables, control$chains)
  }
  is_own <- seq_len(nrow(map)) > nrow(map) - nuisance
  class <- if (is.null(result$chains)) "qb_gaussian" else "qb_sample"
  posterior <- structure(part(!is_own), class = class)
  posterior$noise <- noise
  if (nuisance > 0) posterior$nuisance <- part(is_own)
  fit[c("seed", "control", "posterior", "sigma", "trace", "convergence")] <- list(
    control$seed, control, posterior, noise$sigma, result$trace,
    result$convergence %||% parametric_convergence(result, control)
  )
  fit$guarantee <- result$guarantee
  fit
}

parametric_convergence <- function(result, control) {
  if (!isTRUE(result$stalled)) {
    return(convergence(result, control))
  }
  warn(
    "The fit stalled short of its optimum: rounding hides every step that would improve it.",
    "Some counts, weights or offsets dwarf the rest, or the temperature is extreme. Check them."
  )
  list(converged = FALSE, sweeps = nrow(result$trace))
}

check_covariance <- function(covariance, method) {
  covariance <- check_choice(covariance, "covariance", covariance_kinds)
  if (covariance != "full" && method %in% c("ep", "smc")) {
    abort("Only variational Bayes takes {.code covariance = \"{covariance}\"}.")
  }
  covariance
}

# Keeps the `estimate` that the fit's estimator asks for, unless that is the mean. `mode()` gives
# the parameters as the fit reports them, a family's own last.
with_estimate <- function(fit, mode) {
  values <- switch(fit$settings$estimator %||% "mean",
    mode = mode(),
    draw = unlist(
      with_own_seed(fit$seed, parameter_draws(fit$posterior, 1))[c("draws", "nuisance")]
    )
  )
  if (!is.null(values)) {
    is_own <- seq_along(values) > length(fit$posterior$mean)
    fit$estimate <- stats::setNames(values[!is_own], names(fit$posterior$mean))
    if (any(is_own)) fit$own_estimate <- unname(values[is_own])
  }
  fit
}

covariance_kinds <- c("full", "diagonal", "isotropic")
