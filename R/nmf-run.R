# Preparing an NMF problem for the core, and running each method on it.
#
# The core works on the data divided by their root mean square. Each column of its v is that of the
# fit divided by the component's `size`.

nmf_problem <- function(data, method, settings, known, control) {
  if (is.null(settings$variance)) {
    gaussian_problem(data, method, settings, known, control)
  } else {
    intensity_problem(data, method, settings, known, control$run$crew)
  }
}

gaussian_problem <- function(data, method, settings, known, control) {
  whitening <- settings$whitening
  inner <- whitened(data, whitening, control)
  means <- known / if (is_uneven(whitening)) used_levels(whitening, data)[[2]] else 1
  scale <- positive_scale(inner$description$rms)
  adapts <- adapts_to_data(settings$prior)
  sizes <- as.double(if (adapts) apply(means, 2, max) else rep(sqrt(scale), ncol(known)))
  prior <- resolve_nmf_prior(settings$prior, scale)
  means <- means / rep(sizes, each = nrow(known))
  model <- list(
    alpha = settings$alpha, noise_prior = noise_prior,
    sigma = if (!is.null(settings$sigma)) settings$sigma / scale / sqrt(whitening$unit %||% 1),
    prior = core_nmf_prior(prior, scale, adapts, isTRUE(settings$sparse)),
    known = list(means = means, variances = 0 * means, scales = double()),
    ceiling = nmf_ceiling(under_ceiling(settings, settings$held_out$ceiling), data, ncol(known)),
    fixed_rank = !is.null(settings$rank), variational = method != "map", shears = settings$shears
  )
  list(
    maker = "cpp_nmf_job", input = core_grid(inner, scale), model = model, prior = prior,
    known = known, sizes = sizes, whitening = whitening, join_chains = join_nmf_chains
  )
}

# Adds what a Gaussian fit settles before its sweeps: whether the prior may turn `sparse` and the
# sampler `shears`, the `whitening`, and what `held_out` cells said of the rank.
with_noise_levels <- function(settings, data, method, known, control) {
  if (!is.null(settings$variance)) {
    return(settings)
  }
  settings$sparse <- chosen(control, "sparse", may_be_sparse(settings$prior))
  settings$shears <- chosen(control, "shears", TRUE)
  settings$whitening <- weight_whitening(data, adapts_to_data(settings$prior))
  axes <- uneven_axes(settings, method)
  learnt <- if (length(axes) > 0) {
    chosen(control, "noise_levels", learn_noise(data, settings, known, axes, control))
  }
  settings$whitening$levels <- learnt$levels %||% settings$whitening$levels
  settings$held_out <- learnt$held_out
  settings
}

join_nmf_chains <- function(joined, results) {
  replace(joined, "scales", list(do.call(cbind, pluck(results, "scales"))))
}

# All that decides the fit, for its checkpoint.
nmf_identity <- function(data, method, settings, known, control) {
  c(list(
    model = "nmf", method = method, data = data$fingerprint %||% matrix_fingerprint(data$matrix),
    known = fingerprint(list(known)),
    workers = if (method == "gibbs") worker_count(control) else 1L,
    weights = if (!is.null(data$weights)) fingerprint(list(data$weights))
  ), settings[names(settings) != "family"])
}

check_nmf_cluster <- function(method, settings, control) {
  if (method != "gibbs" && is.null(settings$variance) && !is.null(control$run$crew)) {
    abort("Of the methods of Gaussian NMF, only {.val gibbs} runs on a {.arg cluster}.")
  }
}

nmf_ceiling <- function(settings, data, known) {
  asked <- settings$rank %||% settings$max_rank
  if (!is.null(asked) && asked < known) {
    abort("{.arg known} has {known} columns, so {.arg rank} or {.arg max_rank} cannot be {asked}.")
  }
  if (identical(asked, known)) {
    return(known)
  }
  # Each row has a few copies of its factors and, if there are holes, a packed matrix.
  packed <- length(data$holes$row) + length(data$weights) > 0 && is.null(settings$variance)
  doubles <- function(rank) sum(used_sizes(data)) * (rank + 3) * (8 + packed * rank)
  max(known, rank_ceiling(settings, data, doubles, nmf_default_ceiling))
}

fit_nmf <- function(problem, data, method, settings, control, call) {
  note_empty_lines(data)
  # The copies in single precision take as much memory as a dense matrix itself.
  too_large <- is.matrix(data$matrix) && 8 * prod(used_sizes(data)) > memory_limit()
  # Floats cannot hold the range of a spectrogram, or the noise of very large counts.
  too_wide <- !is.null(settings$variance) &&
    (problem$model$linear == 0 || data$description$highest > 1e6)
  if ((too_large || too_wide) && control$kernels != "portable") control$kernels <- "double"
  result <- if (method == "gibbs") {
    sample_nmf(problem, data, control)
  } else {
    optimise_nmf(problem, method, control)
  }
  result <- unwhitened(result, problem$whitening, data, ncol(problem$known))
  result$components <- nmf_components(result$posterior, problem)
  if (method == "gibbs") result$watched_factors <- watched_factors(result, data)
  settings[c("whitening", "sparse", "shears", "held_out")] <- NULL
  if (!is.null(problem$model$prior)) settings$adapts <- problem$model$prior$adapts
  settings$prior <- problem$prior
  new_lowrank_fit("qb_nmf", call, method, settings, data, result)
}

nmf_control <- function(control, problem = NULL) {
  resolve_control(control, iterations = 2000, tolerance = problem$tolerance %||% 2e-3)
}

# Adds what only the problem's model has.
with_own_parts <- function(wrapped, result, problem) {
  if (is.null(problem$finish)) {
    wrapped$posterior$scales <- rowMeans(result$scales)
    if (length(result$zeros) > 0) wrapped$posterior$zeros <- result$zeros
  } else {
    wrapped$posterior <- problem$finish(wrapped$posterior, result)
  }
  wrapped
}

optimise_nmf <- function(problem, method, control) {
  control <- nmf_control(control, problem)
  if (!is.null(control$run$crew)) {
    problem$shards <- problem$shards %||% intensity_shards(problem$input, worker_count(control))
  }
  result <- optimise_job(problem, control)
  class <- if (method == "vb") c("qb_entrywise", "qb_variational") else "qb_point"
  wrapped <- optimised_lowrank(result, class, problem$input, problem$model, control)
  with_own_parts(wrapped, result, problem)
}

sample_nmf <- function(problem, data, control) {
  control <- resolve_control(control, iterations = 1000)
  watched <- watched_cells(data)
  plan <- function(rank) {
    doubles <- sum(used_sizes(data), 3) * rank + 1
    list(watched = cell_slots(data, watched), kept = draws_to_keep(control, doubles))
  }
  result <- sample_job(problem, control, nmf_control(inner_control(control), problem), plan)
  wrapped <- sampled_lowrank(result, cell_variables(data, watched), problem$input, control)
  with_own_parts(wrapped, result, problem)
}
