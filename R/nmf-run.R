# Preparing an NMF problem for the core, and running each method on it.
#
# The core works on the data divided by their root mean square. Each column of its v is that of the
# fit divided by the component's `size`.

nmf_problem <- function(data, method, settings, known) {
  scale <- positive_scale(data$description$rms)
  sizes <- if (adapts_to_data(settings$prior)) {
    apply(known, 2, max)
  } else {
    rep(sqrt(scale), ncol(known))
  }
  prior <- resolve_nmf_prior(settings$prior, scale)
  means <- known / rep(as.double(sizes), each = nrow(known))
  model <- list(
    alpha = settings$alpha, sigma = if (!is.null(settings$sigma)) settings$sigma / scale,
    noise_prior = noise_prior, prior = core_nmf_prior(prior, scale, adapts_to_data(settings$prior)),
    known = list(means = means, variances = 0 * means, scales = double()),
    ceiling = nmf_ceiling(settings, data, ncol(known)), fixed_rank = !is.null(settings$rank),
    variational = method != "map"
  )
  list(
    maker = "cpp_nmf_job", input = core_grid(data, scale), model = model, prior = prior,
    known = known, sizes = as.double(sizes), join_chains = join_nmf_chains
  )
}

join_nmf_chains <- function(joined, results) {
  replace(joined, "scales", list(do.call(cbind, pluck(results, "scales"))))
}

# All that decides the fit, for its checkpoint.
nmf_identity <- function(data, method, settings, known, control) {
  x <- data$matrix
  values <- if (is_sparse(x)) list(dim(x), x@i, x@p, x@x) else list(dim(x), x)
  c(list(
    model = "nmf", method = method, data = fingerprint(values), known = fingerprint(list(known)),
    workers = worker_count(control)
  ), settings)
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
  packed <- length(data$holes$row) > 0
  doubles <- function(rank) sum(used_sizes(data)) * (rank + 3) * (8 + packed * rank)
  max(known, rank_ceiling(settings, data, doubles, nmf_default_ceiling))
}

fit_nmf <- function(problem, data, method, settings, control, call) {
  note_empty_lines(data)
  # The copies in single precision take as much memory as a dense matrix itself.
  too_large <- !is_sparse(data$matrix) && 8 * prod(used_sizes(data)) > memory_limit()
  if (too_large && control$kernels == "auto") control$kernels <- "double"
  result <- if (method == "gibbs") {
    sample_nmf(problem, data, control)
  } else {
    optimise_nmf(problem, method, control)
  }
  result$components <- nmf_components(result$posterior, problem)
  settings$prior <- problem$prior
  new_lowrank_fit("qb_nmf", call, method, settings, data, result)
}

nmf_control <- function(control) resolve_control(control, iterations = 2000, tolerance = 2e-3)

optimise_nmf <- function(problem, method, control) {
  control <- nmf_control(control)
  result <- optimise_job(problem, control)
  result$posterior$scales <- rowMeans(result$scales)
  class <- if (method == "vb") c("qb_entrywise", "qb_variational") else "qb_point"
  optimised_lowrank(result, class, problem$input, problem$model, control)
}

sample_nmf <- function(problem, data, control) {
  control <- resolve_control(control, iterations = 1000)
  watched <- watched_cells(data)
  plan <- function(rank) {
    doubles <- sum(used_sizes(data), 3) * rank + 1
    list(watched = cell_slots(data, watched), kept = draws_to_keep(control, doubles))
  }
  result <- sample_job(problem, control, nmf_control(inner_control(control)), plan)
  result$posterior$scales <- rowMeans(result$scales)
  sampled_lowrank(result, cell_variables(data, watched), problem$input, control)
}
