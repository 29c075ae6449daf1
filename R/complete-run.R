# Preparing a completion problem for the core, and running each method on it.

# The core works on standardised values. Priors given in the data's units are converted exactly.
completion_problem <- function(data, method, settings, control, start = NULL,
                               large = line_sizes(data, settings)) {
  model <- completion_model(data, settings, large)
  if (method == "svb" && !chosen(control, "few_rows", has_few_rows(data, control))) {
    model$first_axis <- 0L
    if (is.null(start)) model$batches <- batch_count(data, control)
  }
  if (!is.null(start)) model <- with_warm_start(model, start, data, settings)
  held <- !is.null(data$shards)
  windows <- telling_windows(data)
  model$sittings <- core_sittings(windows)
  list(
    maker = "completion_job", input = if (!held) core_cells(data, windows), held = held,
    windows = lapply(windows, `[`, c("length", "stride", "keys")),
    model = model, shards = row_shards(data, method, control),
    dealer = list(input = shard_of, model = shard_model, join = join_shards),
    join_chains = join_completion_chains, columns = settings$rank %||% settings$max_rank
  )
}

# Of the components' variances, on standardised data.
default_rate <- 0.01

completion_model <- function(data, settings, large) {
  centre <- large$centre %||% if (settings$offsets) data$description$mean else 0
  scale <- large$scale %||%
    positive_scale(if (settings$offsets) data$description$sd, data$description$rms)
  family <- with_learnt_family(settings, data, large)$family
  sizes <- used_sizes(data)
  # Each row's table holds the packed second moments of its factors, its offset and a constant.
  doubles <- function(rank) sum(sizes) * (rank + 2) * (rank + 3)
  ceiling <- rank_ceiling(settings, data, doubles)
  search_ceiling <- if (is.null(settings$rank)) ceiling else spare_rank(ceiling, sizes, doubles)
  list(
    units = list(rows = sizes[1], cols = sizes[2], centre = centre, scale = scale),
    alpha = settings$alpha,
    sigma = if (!is.null(settings$sigma)) settings$sigma / scale else if (!is.null(family)) 1,
    response = core_response(family),
    offsets = settings$offsets,
    uneven_rows = settings$noise %in% c("rows", "both"),
    uneven_cols = settings$noise %in% c("columns", "both"),
    pattern = pattern_use(settings$pattern),
    row_covariates = covariates_at(data$axes[[1]], data$axes[[1]]$used),
    col_covariates = covariates_at(data$axes[[2]], data$axes[[2]]$used),
    row_pulls = large$pulls$row, col_pulls = large$pulls$col,
    component_prior = list(
      shape = settings$prior$shape,
      rate = if (is.null(settings$prior$rate)) default_rate else settings$prior$rate / scale
    ),
    noise_prior = noise_prior,
    offset_prior = list(shape = 1, rate = 0.01),
    relevance_prior = list(shape = 0.5, rate = 1e-5),
    level_variance = 1,
    detection = detection_limit(data),
    start_rank = min(search_ceiling, first_rank(data)),
    ceiling = ceiling, search_ceiling = search_ceiling,
    fixed_rank = !is.null(settings$rank),
    # The larger side goes first, since its table is then never transformed.
    first_axis = as.integer(sizes[1] < sizes[2]), batches = 1L, warm_start = NULL
  )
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
first_rank <- function(data) {
  supported <- total_weight(data) / sum(effective_sizes(data))
  ceiling(min(20, supported / 2, used_sizes(data) / 3))
}

# A fixed rank may be checked by a search with a few more components, beside a copy of the fit.
spare_rank <- function(rank, sizes, doubles) {
  most <- min(rank + max(4, rank %/% 2), sizes)
  if (8 * (doubles(most) + doubles(rank) / 2) <= memory_limit()) most else rank
}

vb_control <- function(control) resolve_control(control, iterations = 500, tolerance = 5e-4)

# Moves what only completion has into the posterior. The prior's slot has a weight of 1.
with_line_weights <- function(result, problem) {
  result$posterior <- with_observations(result$posterior, result$observations)
  result$posterior$sittings <- kept_sittings(problem$windows, result$observations)
  result$posterior$rows$weights <- cbind(result$weights[[1]], 1)
  result$posterior$cols$weights <- cbind(result$weights[[2]], 1)
  result$posterior$new_rows <- result$new_rows
  result
}

run_completion_vb <- function(problem, data, control) {
  control <- vb_control(control)
  result <- with_line_weights(optimise_job(problem, control), problem)
  fitted <- optimised_lowrank(
    result, "qb_variational", problem$model$units, problem$model, control
  )
  components <- completion_components(fitted$posterior, problem, data, control, result$searched)
  c(fitted, list(components = components, repeats = result$repeats))
}

run_completion_gibbs <- function(problem, data, control) {
  control <- seeded(control)
  problem$model$relaxation <- chain_relaxation(problem$model, control)
  result <- sample_completion(problem, data, control, chosen(control, "columns", problem$columns))
  result$components <- completion_components(result$posterior, problem, data, control)
  used <- factor_count(result$posterior)
  if (length(result$components$strength) < used || used >= problem$model$ceiling) {
    return(result)
  }
  problem$columns <- 2 * used
  if (!is.null(control$run)) control$run$choices[c("columns", "round")] <- list(problem$columns, 1)
  run_completion_gibbs(problem, data, control)
}

# `columns = NULL` takes a few more than the variational start has.
sample_completion <- function(problem, data, control, columns) {
  force(columns)
  watched <- watched_cells(data)
  rounds <- chain_rounds(problem$model, control)
  longest <- rounds[[length(rounds)]]
  plan <- function(start_columns) {
    columns <- min(columns %||% (start_columns + 3), problem$model$ceiling)
    doubles <- (sum(used_sizes(data)) + 2) * (columns + 1)
    list(
      watched = cell_slots(data, watched), columns = columns,
      kept = draws_to_keep(longest, doubles), relaxation = problem$model$relaxation
    )
  }
  result <- sample_job(problem, longest, vb_control(inner_control(control)), plan, rounds)
  result <- with_line_weights(result, problem)
  control <- result$control
  is_own <- colnames(result$trace) == "own"
  own_trace <- unname(result$trace[, is_own, drop = FALSE])
  result$trace <- result$trace[, !is_own, drop = FALSE]
  sampled <- sampled_lowrank(result, cell_variables(data, watched), problem$model$units, control)
  c(
    sampled, result[c("repeats", "observations")],
    list(watched = cell_slots(data, watched), own_trace = own_trace)
  )
}
