# From observed cells to a completion fit.

fit_completion <- function(data, method, settings, control, call, start = NULL) {
  if (isTRUE(settings$implicit)) {
    return(fit_clicks(data, settings, control, call, start))
  }
  note_empty_lines(data)
  if (method == "gibbs") check_exact_sampler(data, settings)
  if (method == "gibbs") check_sampler_memory(control, sum(used_sizes(data)), settings$rank)
  control <- resume_run(control, completion_identity(data, method, settings, control, start))
  if (is.null(data$shards)) data$description <- describe_cells(data, control)
  check_within_bounds(data, settings$bounds)
  note_one_value(data)
  units <- if (settings$scale) column_units(data, settings, control)
  scaled <- if (settings$scale) scaled_cells(data, units, control) else data
  path <- if (settings$alpha == "auto") {
    chosen(control, "path", completion_path(scaled, settings, path_control(control, method)))
  }
  if (!is.null(path)) settings$alpha <- best_held_out_alpha(path)
  large <- chosen(control, "line_sizes", line_sizes(scaled, settings))
  settings <- with_learnt_family(settings, scaled, large)
  problem <- completion_problem(scaled, method, settings, control, start, large)
  run <- if (method == "gibbs") run_completion_gibbs else run_completion_vb
  result <- run(problem, scaled, control)
  if (result$repeats > 0) {
    note("{result$repeats} observation{?s} repeat{?s/} a cell. Each counts as its own observation.")
  }
  searched_at <- if (seeks_rank(start, data, settings)) data$count else start$searched_at
  settings$prior$rate <- problem$model$component_prior$rate * problem$model$units$scale
  data$description <- scaled$description
  whole <- with_cold_lines(with_family_noise(result, data, settings), data)
  fit <- new_lowrank_fit(
    "qb_completion", verb_call(call, "qb_complete"), method, settings, whole$data, whole$result
  )
  if (settings$scale) fit <- with_column_units(fit, units, result$watched)
  fit$posterior$new_rows$sizes <- if (!is.null(large$usual)) large[c("centre", "usual")]
  fit <- with_true_curvature(fit, control)
  fit$data$sample <- NULL
  fit$path <- path
  fit$searched_at <- searched_at
  warn_heavy_weights(fit)
  note_rank(fit, problem$model$ceiling)
  with_groups(with_unseen_shifts(with_cold_components(fit), scaled, control))
}

note_one_value <- function(data) {
  constant <- data$description$lowest == data$description$highest
  if (constant && data$count < prod(used_sizes(data))) {
    note(
      "Every observation has the same value, so every cell is predicted to have it too.",
      "If these are clicks or purchases, use {.code family = \"implicit\"}."
    )
  }
}

check_completion <- function(fit) check_fit(fit, "qb_completion", "qb_complete()")

# All that decides the fit, for its checkpoint.
completion_identity <- function(data, method, settings, control, start) {
  covariates <- lapply(data$axes, function(axis) covariates_at(axis, axis$used))
  settings$family <- settings$family$family
  c(list(
    model = "completion", method = method,
    data = data$fingerprint %||% fingerprint(own_fields(data)),
    layout = list(intersect(c("frequency", "time"), names(data)), data$levels$values),
    covariates = fingerprint(covariates), start = fingerprint(start$posterior$cols),
    workers = if (method != "vb") worker_count(control)
  ), settings)
}

with_cold_components <- function(fit) {
  # Working this out would be most of the cost of projecting one row.
  if (fit$posterior$draws == 1) fit$posterior$new_rows$loading_map <- loading_map(fit, "cols", "v")
  for (k in 1:2) {
    counts <- fit$data$axes[[k]]$counts
    if (min(counts) > 0) next
    cold <- select_slots(
      fit$posterior[[c("rows", "cols")[k]]], c(which(counts == 0), length(counts) + 1)
    )
    factor <- c("u", "v")[k]
    loadings <- component_loadings(fit, cold, c("cols", "rows")[k], c("v", "u")[k])
    fit$components[[factor]] <- rbind(fit$components[[factor]], loadings)
  }
  fit
}
