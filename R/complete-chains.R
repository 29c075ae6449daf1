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

relaxed_lengths <- c(200, 400, 800)

# A control for each length at which the chains may stop. Chains that may go on are all held at
# once, each with a table of second moments.
chain_rounds <- function(model, control) {
  held <- 4 * (model$units$rows + model$units$cols) * (model$start_rank + 5)^2 * control$chains
  flexible <- !is.null(model$relaxation) && is.null(control$iterations) &&
    is.null(control$warmup) && held <= min(256e6, memory_limit() / 4)
  lapply(if (flexible) relaxed_lengths else 800, resolve_control, control = control)
}
