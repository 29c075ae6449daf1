# Preparing a completion problem for the core, and running each method on it.

# The core works on standardised values. Priors given in the data's units are converted exactly.
completion_problem <- function(data, settings) {
  centre <- if (settings$offsets) data$description$mean else 0
  scale <- positive_scale(if (settings$offsets) data$description$sd, data$description$rms)
  sizes <- used_sizes(data)
  cells <- c(cell_slots(data), list(
    value = data$value, rows = sizes[1], cols = sizes[2], centre = centre, scale = scale
  ))
  # Each row's table holds the packed second moments of its factors, its offset and a constant.
  ceiling <- rank_ceiling(settings, data, function(rank) sum(sizes) * (rank + 2) * (rank + 3))
  model <- list(
    alpha = settings$alpha,
    sigma = if (!is.null(settings$sigma)) settings$sigma / scale,
    offsets = settings$offsets,
    uneven_rows = settings$noise %in% c("rows", "both"),
    uneven_cols = settings$noise %in% c("columns", "both"),
    pattern = settings$pattern %||% NA,
    row_covariates = covariates_at(data$axes[[1]], data$axes[[1]]$used),
    col_covariates = covariates_at(data$axes[[2]], data$axes[[2]]$used),
    component_prior = list(
      shape = settings$prior$shape,
      rate = if (is.null(settings$prior$rate)) 0.01 else settings$prior$rate / scale
    ),
    noise_prior = noise_prior,
    offset_prior = list(shape = 1, rate = 0.01),
    relevance_prior = list(shape = 0.5, rate = 1e-5),
    level_variance = 1,
    detection = detection_limit(data),
    start_rank = settings$rank %||% min(ceiling, first_rank(data)),
    ceiling = ceiling,
    fixed_rank = !is.null(settings$rank)
  )
  list(cells = cells, model = model, columns = settings$rank %||% settings$max_rank)
}

# Many more components than the data can pin down would pass the signal off as noise, or the noise
# as signal. The fit adds components when it uses all of these.
first_rank <- function(data) {
  supported <- length(data$value) / sum(effective_sizes(data))
  ceiling(min(20, supported / 2, used_sizes(data) / 3))
}

vb_control <- function(control) resolve_control(control, iterations = 500, tolerance = 5e-4)

# Moves what only completion has into the posterior. The prior's slot has a weight of 1.
with_line_weights <- function(result) {
  result$posterior$rows$weights <- cbind(result$weights[[1]], 1)
  result$posterior$cols$weights <- cbind(result$weights[[2]], 1)
  result$posterior$new_rows <- result$new_rows
  result
}

run_completion_vb <- function(problem, data, control) {
  control <- vb_control(control)
  result <- run_core(
    function(report) cpp_complete_vb(problem$cells, problem$model, control, report),
    control,
    sampling = FALSE
  )
  fitted <- optimised_lowrank(
    with_line_weights(result), "qb_variational", problem$cells, problem$model, control
  )
  components <- completion_components(fitted$posterior, problem, data, control)
  c(fitted, list(components = components, repeats = result$repeats))
}

run_completion_gibbs <- function(problem, data, control, columns = problem$columns) {
  control <- resolve_control(control, iterations = 800)
  result <- sample_completion(problem, data, control, columns)
  result$components <- completion_components(result$posterior, problem, data, control)
  used <- factor_count(result$posterior)
  binds <- length(result$components$strength) == used && used < problem$model$ceiling
  if (binds) run_completion_gibbs(problem, data, control, 2 * used) else result
}

# `columns = NULL` takes a few more than the variational start has.
sample_completion <- function(problem, data, control, columns) {
  watched <- watched_cells(data)
  sampler <- list(
    start_control = vb_control(start_control(control)),
    watched = cell_slots(data, watched),
    plan = function(start_columns) {
      columns <- min(columns %||% (start_columns + 3), problem$model$ceiling)
      doubles <- (sum(used_sizes(data)) + 2) * (columns + 1)
      list(columns = columns, kept = draws_to_keep(control, doubles))
    }
  )
  result <- run_core(
    function(report) cpp_complete_gibbs(problem$cells, problem$model, control, sampler, report),
    control,
    sampling = TRUE
  )
  c(
    sampled_lowrank(
      with_line_weights(result), cell_variables(data, watched), problem$cells, control
    ),
    list(repeats = result$repeats)
  )
}
