# The engine of Gaussian NMF (src/models/nmf), and what that of counts shares with it.
#
# The core works on the data divided by their root mean square. Each column of its v is that of the
# fit divided by the component's `size`.

# `build(data, method, settings, known, control)` makes the problem.
nonnegative_engine <- function(build, ...) {
  utils::modifyList(list(
    verb = "qb_nmf", takes_tensors = FALSE, class = "qb_nmf", nonnegative = TRUE,
    title = "Non-negative factorisation", can = c("project", "similar", "impute", "read_parts"),
    compares_ranks = TRUE, highest_rank = shorter_side, build = build,
    admit = function(request) {
      note_empty_lines(request$data)
      request
    },
    identity = nmf_identity, prepare = function(request, control) request,
    path = nmf_path, best_alpha = best_held_out_alpha,
    problem = function(request, control) {
      problem <- build(request$data, request$method, request$settings, request$known, control)
      as_read_problem(problem, request, control)
    },
    read = read_nmf, project = project_nmf, refit = refit_nmf, stable_factors = without_spares,
    finish = list(without_working_settings)
  ), list(...))
}

engines$nmf <- function() {
  nonnegative_engine(
    gaussian_problem,
    subject = "Gaussian NMF", families = "gaussian",
    takes = c("gibbs", "sigma", "lambda", "noise", "weights", "prior", "cluster", "shards"),
    prepare = with_noise_levels, arrays = gaussian_arrays, projection = gaussian_projection,
    refit_settings = with_learnt_levels
  )
}

# What the problems of both engines have.
nonnegative_problem <- function(data, method, input, tolerance, ...) {
  # The copies in single precision take as much memory as a dense matrix itself.
  too_large <- is.matrix(data$matrix) && 8 * prod(used_sizes(data)) > memory_limit()
  plan <- function(rank) list(doubles = sum(used_sizes(data), 3) * rank + 1)
  problem <- list(
    input = input, units = input[c("centre", "scale")], sweeps = nmf_sweeps, tolerance = tolerance,
    class = if (method == "map") "qb_point" else c("qb_entrywise", "qb_variational"),
    chains = list(lengths = 1000, plan = plan), ...
  )
  replace(problem, "needs_doubles", too_large || isTRUE(problem$needs_doubles))
}

nmf_sweeps <- 2000

gaussian_tolerance <- 2e-3

gaussian_problem <- function(data, method, settings, known, control) {
  whitening <- settings$whitening
  inner <- whitened(data, whitening, control, settings$robustness)
  means <- known / if (is_uneven(whitening)) used_levels(whitening, data)[[2]] else 1
  scale <- positive_scale(weighted_size(inner, settings$robustness))
  adapts <- adapts_to_data(settings$prior)
  sizes <- as.double(if (adapts) apply(means, 2, max) else rep(sqrt(scale), ncol(known)))
  prior <- resolve_nmf_prior(settings$prior, scale)
  means <- means / rep(sizes, each = nrow(known))
  model <- list(
    alpha = settings$alpha, noise_prior = noise_prior,
    sigma = if (!is.null(settings$sigma)) settings$sigma / scale / sqrt(whitening$unit %||% 1),
    prior = core_nmf_prior(prior, scale, adapts, isTRUE(settings$sparse)),
    known = list(means = means, variances = 0 * means, scales = double()),
    ceiling = nmf_ceiling(
      under_ceiling(settings, settings$held_out$ceiling), data, ncol(known),
      packed = cell_count(data$holes) + length(inner$cell_weights) > 0
    ),
    fixed_rank = !is.null(settings$rank), variational = method != "map", shears = settings$shears,
    start = settings$first_factors
  )
  nonnegative_problem(
    data, method, core_grid(inner, scale), gaussian_tolerance,
    maker = "cpp_nmf_job", model = model,
    settings = list(prior = prior, adapts = model$prior$adapts),
    known = known, sizes = sizes, whitening = whitening, freedom = settings$freedom,
    join_chains = join_nmf_chains
  )
}

# Adds what a Gaussian fit settles before its sweeps: whether the prior may turn `sparse` and the
# sampler `shears`, the `whitening`, and what `held_out` cells said of the rank.
with_noise_levels <- function(request, control) {
  data <- request$data
  settings <- request$settings
  settings$sparse <- chosen(control, "sparse", may_be_sparse(settings$prior))
  settings$shears <- chosen(control, "shears", TRUE)
  settings$whitening <- weight_whitening(data, adapts_to_data(settings$prior))
  axes <- uneven_axes(settings, request$method)
  learnt <- if (length(axes) > 0) {
    chosen(control, "noise_levels", learn_noise(data, settings, request$known, axes, control))
  }
  settings$whitening$levels <- learnt$levels %||% settings$whitening$levels
  settings$held_out <- learnt$held_out
  replace(request, "settings", list(settings))
}

join_nmf_chains <- function(joined, results) {
  replace(joined, "scales", list(do.call(cbind, pluck(results, "scales"))))
}

nmf_identity <- function(request, control) {
  precisions <- request$data$precisions
  list(
    known = fingerprint(list(request$known)),
    workers = if (request$method == "gibbs") worker_count(control) else 1L,
    weights = if (!is.null(precisions)) fingerprint(list(precisions))
  ) |> c(
    if (!is.null(request$data$batch)) {
      list(batch = fingerprint(list(as.integer(request$data$batch))))
    }
  )
}

nmf_default_ceiling <- 100

# With `packed`, each row holds a packed matrix beside a few copies of its factors.
nmf_ceiling <- function(settings, data, known, packed = FALSE) {
  asked <- settings$rank %||% settings$max_rank
  if (!is.null(asked) && asked < known) {
    abort("{.arg known} has {known} columns, so {.arg rank} or {.arg max_rank} cannot be {asked}.")
  }
  if (identical(asked, known)) {
    return(known)
  }
  doubles <- function(rank) sum(used_sizes(data)) * (rank + 3) * (8 + packed * rank)
  max(known, rank_ceiling(settings, data, doubles, nmf_default_ceiling))
}

gaussian_arrays <- function(result, problem) {
  result$posterior$component_scales <- rowMeans(result$scales)
  if (length(result$zeros) > 0) result$posterior$zeros <- result$zeros
  if (!is.null(result$cone)) result$trace[nrow(result$trace), "sigma"] <- result$last_sigma
  with_marginals(result, problem)
}

read_nmf <- function(run, problem, request) {
  run <- unwhitened(run, problem$whitening, request$data, ncol(problem$known))
  run$components <- nmf_components(run$posterior, problem)
  if (request$method == "gibbs") run$watched_factors <- watched_factors(run, request$data)
  run
}

without_working_settings <- function(fit, work) {
  fit$settings[c(
    "whitening", "sparse", "shears", "held_out", "robustness", "freedom", "first_factors"
  )] <- NULL
  # Only a search for the rank of new data has a verdict to give.
  if (isTRUE(work$request$is_new) && !note_held_out(fit, work$request$settings$held_out)) {
    note_rank(fit, work$problem$model$ceiling, nmf_default_ceiling)
  }
  fit
}

# ---- Refits, which take the noise levels of `fit` and start from the `previous` one.

refit_nmf <- function(request, fit, previous, control) {
  engine <- engine_of(fit)
  control <- inner_control(control, progress = FALSE)
  stored <- order(fit$components$order)[seq_len(sum(fit$components$known))]
  request$known <- fit$components$factors$v[, stored, drop = FALSE]
  request$method <- "vb"
  request$settings <- engine$refit_settings(request$settings, fit)
  problem <- engine$problem(request, control)
  problem$model$start <- warm_start(previous, problem, request$data)
  fit_problem(problem, request, control)
}

with_learnt_levels <- function(settings, fit) {
  if (isTRUE(settings$adapts)) settings$prior[nmf_laws(fit$prior)$scales$sized] <- list(NULL)
  whitening <- weight_whitening(fit$data, adapts_to_data(settings$prior))
  whitening$levels <- Map(function(axis, side) {
    replace(rep(1, axis$size), axis$used, line_levels_of(side))
  }, fit$data$axes, fit$posterior$modes)
  c(settings, list(whitening = whitening))
}

# The factors of a fit at a lower rank, in the core's units and order.
warm_start <- function(fit, problem, data) {
  if (is.null(fit) || factor_rank(fit) <= ncol(problem$known)) {
    return(NULL)
  }
  levels <- if (is_uneven(problem$whitening)) used_levels(problem$whitening, data) else list(1, 1)
  list(
    u = factor_means(fit$posterior, 1) / levels[[1]],
    v = factor_means(fit$posterior, 2) / levels[[2]]
  )
}
