# The engine that completes a matrix (src/models/completion).

engines$completion <- function() {
  list(
    verb = "qb_complete", takes_tensors = FALSE, class = "qb_completion",
    title = "Matrix completion", subject = "Completion", families = cell_families,
    takes = c(
      "svb", "gibbs", "sigma", "noise", "scale", "weights", "time", "covariates", "pattern",
      "start", "bounds", "rate", "cluster", "shards"
    ),
    can = c("project", "recommend", "similar", "impute", "defer_to_imputer"),
    highest_rank = shorter_side, plain_settings = function(settings) list(noise = "shared"),
    admit = admit_cells, identity = cells_identity, prepare = prepare_cells,
    path = function(request, control) {
      cells_path(
        request, control, \(data, settings) completion_problem(data, "vb", settings, control)
      )
    },
    best_alpha = best_held_out_alpha,
    problem = function(request, control) {
      data <- request$scaled
      large <- chosen(control, "line_sizes", line_sizes(data, request$settings))
      completion_problem(data, request$method, request$settings, control, request$start, large)
    },
    arrays = completion_arrays, read = read_completion, widen = with_more_columns,
    project = project_completion, project_rows = projected_rows,
    finish = list(
      # First, since every later step reads the slots that this one adds.
      with_cold_lines,
      # The next step reads the values on the inner scale, which takes these units.
      with_mode_units, with_true_curvature, without_sample,
      # The rest need the final means and covariances.
      with_cold_components, with_unseen_shifts, with_completion_verdict, with_linked_groups
    )
  )
}

# The core works on standardised values. Priors given in the data's units are converted exactly.
completion_problem <- function(data, method, settings, control, start = NULL,
                               large = line_sizes(data, settings)) {
  units <- if (is.null(large$scale)) standard_units(data, settings) else large[c("centre", "scale")]
  family <- learnt_family(settings, data, units)
  # A sampler pays for every column of its start, and exact sweeps leave fewer.
  cheap <- method != "gibbs" && data$count >= cheap_cells && chosen(control, "cheap_sweeps", TRUE)
  model <- completion_model(data, settings, family, units, large, cheap)
  if (method == "svb" && !chosen(control, "few_rows", has_few_rows(data, control))) {
    model$first_axis <- 0L
    if (is.null(start)) model$batches <- batch_count(data, control)
  }
  if (!is.null(start)) model <- with_warm_start(model, start, data, settings)
  prior <- replace(settings$prior, "rate", model$component_prior$rate * units$scale)
  windows <- telling_windows(data)
  model$sittings <- core_sittings(windows)
  problem <- list(
    maker = "completion_job", input = if (!on_workers(data)) core_cells(data, windows),
    on_workers = on_workers(data), units = units, large = large, sweeps = 500, tolerance = 5e-4,
    class = "qb_variational", settings = list(family = family, prior = prior),
    windows = lapply(windows, `[`, c("length", "stride", "keys")),
    seeks_rank = seeks_rank(start, data, settings), model = model,
    shards = row_shards(data, method, control),
    dealer = list(input = shard_of, model = shard_model, join = join_shards),
    join_chains = join_completion_chains
  )
  if (method != "gibbs") {
    return(problem)
  }
  problem$model$relaxation <- chain_relaxation(model, control)
  with_chains(problem, chosen(control, "columns", settings$rank %||% settings$max_rank), control)
}

# With fewer, the core keeps to double precision, and exact sweeps take a moment anyway.
cheap_cells <- 5e4

# Of the components' variances, on standardised data.
default_rate <- 0.01

completion_model <- function(data, settings, family, units, large, cheap) {
  scale <- units$scale
  sizes <- used_sizes(data)
  # Each row's table holds the packed second moments of its factors, its offset and a constant.
  doubles <- function(rank) sum(sizes) * (rank + 2) * (rank + 3)
  ceiling <- rank_ceiling(settings, data, doubles)
  search_ceiling <- if (is.null(settings$rank)) ceiling else spare_rank(ceiling, sizes, doubles)
  c(core_noise(settings, family, units), list(
    units = c(list(rows = sizes[1], cols = sizes[2]), units),
    offsets = settings$offsets,
    uneven_rows = settings$noise %in% c("rows", "both"),
    uneven_cols = settings$noise %in% c("columns", "both"),
    pattern = pattern_use(settings$pattern),
    row_covariates = covariates_at(data$axes[[1]], data$axes[[1]]$used),
    col_covariates = covariates_at(data$axes[[2]], data$axes[[2]]$used),
    row_prior_weights = large$prior_weights$row, col_prior_weights = large$prior_weights$col,
    component_prior = list(
      shape = settings$prior$shape,
      rate = if (is.null(settings$prior$rate)) default_rate else settings$prior$rate / scale
    ),
    offset_prior = offset_prior(data, family, 0.01),
    relevance_prior = list(shape = 0.5, rate = 1e-5),
    level_variance = family_law(family)$level_variance,
    detection = detection_limit(data),
    start_rank = min(search_ceiling, first_rank(data, cheap)), cheap = cheap,
    ceiling = ceiling, search_ceiling = search_ceiling,
    fixed_rank = !is.null(settings$rank),
    # The larger side goes first, since its table is then never transformed.
    first_axis = as.integer(sizes[1] < sizes[2]), batches = 1L, warm_start = NULL
  ))
}

pattern_use <- function(pattern) {
  if (is.null(pattern)) "if_structured" else if (pattern) "always" else "never"
}

# A batch of a few long rows says too little of any column, so they are all taken at once.
has_few_rows <- function(data, control) {
  is.null(control$batch_size) && used_sizes(data)[1] < used_sizes(data)[2] / 10
}

# Each batch ends by solving for every column, so it should bring each a few hundred cells.
batch_count <- function(data, control) {
  sizes <- used_sizes(data)
  usual <- min(max(round(total_weight(data) / sizes[2] / 200), 4), 32)
  count <- if (is.null(control$batch_size)) usual else ceiling(sizes[1] / control$batch_size)
  min(count, sizes[1] %/% worker_count(control))
}

# Many more components than the data can pin down would pass the signal off as noise, or the noise
# as signal. The fit adds components when it uses all of these.
first_rank <- function(data, cheap) {
  supported <- total_weight(data) / sum(effective_sizes(data))
  # Ample data hold many components that are too weak to count, and yet predict. With an offset and
  # a constant, the least and the most of these fill whole vectors of floats.
  usual <- if (cheap) min(max(sqrt(data$count) / 22, 14), 46) else 20
  ceiling(min(usual, supported / 2, used_sizes(data) / 3))
}

# A fixed rank may be checked by a search with a few more components, beside a copy of the fit.
spare_rank <- function(rank, sizes, doubles) {
  most <- min(rank + max(4, rank %/% 2), sizes)
  if (8 * (doubles(most) + doubles(rank) / 2) <= memory_limit()) most else rank
}

# The prior's slot has a weight of 1.
completion_arrays <- function(result, problem) {
  posterior <- with_observations(result$posterior, result$observations)
  posterior$sittings <- kept_sittings(problem$windows, result$observations)
  for (k in 1:2) posterior$modes[[k]]$weights <- cbind(result$weights[[k]], 1)
  posterior$new_rows <- result$new_rows
  if (!is.null(problem$large$usual)) posterior$new_rows$sizes <- problem$large[c("centre", "usual")]
  replace(result, "posterior", list(posterior))
}

read_completion <- function(run, problem, request) {
  run$components <- completion_components(
    run$posterior, problem, request$scaled, run$control, run$searched %||% TRUE
  )
  with_family_noise(run, request)
}

with_completion_verdict <- function(fit, work) {
  fit$searched_at <- if (work$problem$seeks_rank) fit$nobs else work$request$start$searched_at
  warn_heavy_weights(fit)
  note_rank(fit, work$problem$model$ceiling)
  fit
}
