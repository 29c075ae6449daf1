# How the completion sampler's chains move, and how long they run.

# Over-relaxation speeds up the weak components of large, sparse data, but squares such as a cell's
# spread then mix more slowly. So it is kept for fits with too many lines to keep every draw.
relaxed_lines <- 2000
relaxed_correlation <- -0.85

# NULL for plain draws, which is what a checkpoint that records no choice was making.
chain_relaxation <- function(model, control) {
  gains <- model$units$rows + model$units$cols >= relaxed_lines &&
    is.null(model$response) && is.null(model$sittings) && is.null(control$run$state)
  correlation <- chosen(control, "relaxation", if (gains) relaxed_correlation else 0)
  if (correlation != 0) correlation
}

# `columns = NULL` takes a few more than the variational start has.
with_chains <- function(problem, columns, control) {
  force(columns)
  model <- problem$model
  lines <- model$units$rows + model$units$cols
  # Chains that may go on are all held at once, each with a table of second moments.
  bytes <- 4 * lines * (model$start_rank + 5)^2 * control$chains
  first <- if (is.null(model$relaxation)) factor_sweeps else 200
  plan <- function(start_columns) {
    count <- min(columns %||% (start_columns + 3), model$ceiling)
    list(columns = count, relaxation = model$relaxation, doubles = (lines + 2) * (count + 1))
  }
  lengths <- if (bytes <= memory_limit() / 4) completion_lengths(control, first) else factor_sweeps
  replace(problem, "chains", list(list(lengths = lengths, plan = plan)))
}

# If the chains used every column, the problem with twice as many.
with_more_columns <- function(run, problem, control) {
  used <- factor_count(run$posterior)
  if (is.null(problem$chains) || factor_rank(run) < used || used >= problem$model$ceiling) {
    return(NULL)
  }
  if (!is.null(control$run)) control$run$choices[c("columns", "round")] <- list(2 * used, 1)
  with_chains(problem, 2 * used, control)
}
