# The engine of NMF whose noise grows with the mean: counts and powers (src/models/intensity).

engines$intensity <- function() {
  engine <- nonnegative_engine(
    intensity_problem,
    subject = "NMF of counts or powers",
    families = c("poisson_identity", "negative_binomial_identity", "itakura_saito"),
    takes = c("gibbs", "cluster", "shards", "batch"), advice = "That is for Gaussian noise.",
    deals_rows = TRUE, problem = dealt_intensity_problem, arrays = intensity_arrays,
    projection = intensity_projection, refit_settings = function(settings, fit) settings
  )
  replace(engine, "finish", list(c(with_attribution, engine$finish)))
}

# The terms of the noise's variance, and the family's `title`.
noise_terms <- function(settings) {
  entry <- find_family(settings$family)
  c(entry$noise_terms, entry["title"])
}

dealt_intensity_problem <- function(request, control) {
  problem <- intensity_problem(
    request$data, request$method, request$settings, request$known, control
  )
  if (request$method != "gibbs" && !is.null(control$run$crew)) {
    problem$shards <- problem$shards %||% intensity_shards(problem$input, worker_count(control))
  }
  as_read_problem(problem, request, control)
}

intensity_problem <- function(data, method, settings, known, control = NULL) {
  family <- c(noise_terms(settings), samples = method == "gibbs", batches = !is.null(data$batch))
  input <- if (on_workers(data)) {
    worker_intensity_input(data, family, control$run$crew)
  } else {
    intensity_input(data, family)
  }
  sizes <- colSums(known)
  # The highest of a sparse matrix that stores no value is -Inf.
  blank <- data$description$highest <= 0 && is.null(settings$rank)
  model <- c(family[c("linear", "quadratic")], list(
    learnt = isTRUE(family$learnt), alpha = settings$alpha,
    known = known / rep(sizes, each = nrow(known)),
    ceiling = if (blank) ncol(known) else nmf_ceiling(settings, data, ncol(known)),
    fixed_rank = !is.null(settings$rank), variational = method != "map",
    settled = intensity_tolerance(input), batches = new_batches(data),
    sharpens = family$linear > 0 && method != "gibbs"
  ))
  nonnegative_problem(
    data, method, input, model$settled,
    maker = "cpp_intensity_job", model = model, known = known, sizes = unname(sizes),
    join_chains = function(joined, results) joined,
    nuisance = find_family(settings$family)$nuisance,
    on_workers = on_workers(data), shards = data$shards, dealer = list(
      input = intensity_shard, model = intensity_shard_model,
      join = join_intensity_shards
    ),
    # Floats cannot hold the range of a spectrogram, or the noise of very large counts.
    needs_doubles = family$linear == 0 || data$description$highest > 1e6
  )
}

# A small fit must be compared to within a nat or so. In a large one a component is worth thousands.
intensity_tolerance <- function(input) {
  1e-4 * sqrt(max(1, input$stored / 2e4))
}

join_intensity_shards <- function(results, shards) {
  joined <- results[[1]]
  joined$posterior$modes[[1]] <- join_tables(result_modes(results, 1), shards)
  if (!is.null(joined$relative_variances)) {
    variances <- pluck(results, "relative_variances", "rows")
    joined$relative_variances$rows <- in_slot_order(variances, shards)
  }
  joined
}

intensity_arrays <- function(result, problem) {
  posterior <- result$posterior
  posterior[c("prior_means", "shapes", "quadratic")] <- result[c("levels", "shapes", "quadratic")]
  if (!is.null(problem$nuisance)) {
    posterior$nuisance <- list(mean = problem$nuisance(result$quadratic))
  }
  if (!is.null(problem$model$batches)) posterior <- with_batches(posterior, result, problem)
  if (isTRUE(result$sharpness > 1)) posterior$sharpness <- result$sharpness
  with_marginals(replace(result, "posterior", list(posterior)), problem)
}

# New rows take the fit's components, its prior and its size as known.
intensity_projection <- function(fit, data, method, known, control) {
  settings <- replace(fit$settings, "rank", ncol(known))
  problem <- intensity_problem(data, method, settings, known)
  prior <- list(levels = fit$posterior$prior_means, shapes = fit$posterior$shapes)
  # The mode's prior is too weak to give intervals, so Jeffreys' stands in.
  if (fit$method == "map" && method != "map") prior$shapes[] <- 0.5
  problem$model[c("priors", "quadratic", "learnt")] <- list(
    list(prior), fit$posterior$quadratic, FALSE
  )
  problem$model$batches <- projected_batches(fit, data)
  problem
}
