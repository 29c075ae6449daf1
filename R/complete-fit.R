# From observed cells to a completion fit.

fit_completion <- function(data, method, settings, control, call) {
  note_empty_lines(data)
  control <- seeded(control)
  data$description <- describe(data$value, control)
  units <- if (settings$scale) column_units(data, settings, control)
  scaled <- if (settings$scale) scaled_cells(data, units, control) else data
  path <- if (settings$alpha == "auto") {
    completion_path(scaled, settings, path_control(control, method))
  }
  if (!is.null(path)) settings$alpha <- best_held_out_alpha(path)
  problem <- completion_problem(scaled, settings)
  result <- switch(method, vb = run_completion_vb, gibbs = run_completion_gibbs)(
    problem, scaled, control
  )
  if (result$repeats > 0) {
    note("{result$repeats} observation{?s} repeat{?s/} a cell. Each counts as its own observation.")
  }
  settings$prior$rate <- problem$model$component_prior$rate * problem$cells$scale
  data$description <- scaled$description
  whole <- with_cold_lines(result, data)
  fit <- new_lowrank_fit(
    "qb_completion", verb_call(call, "qb_complete"), method, settings, whole$data, whole$result
  )
  if (settings$scale) fit$posterior <- with_column_units(fit$posterior, units)
  fit$path <- path
  note_rank(fit, problem$model$ceiling)
  with_cold_components(fit)
}

with_cold_components <- function(fit) {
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
