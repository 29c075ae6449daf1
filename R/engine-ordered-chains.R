# Sampling an ordered model. The chains start from the variational fit, whose rank, kernels and
# strengths they keep.

ordered_sweeps <- 200

ordered_chains <- function(model, run, problem, request, control) {
  lengths <- ordered_sweeps * chain_stretches(factor_chains, control)
  rounds <- lapply(
    if (is.null(control$warmup)) lengths else lengths[1], resolve_control, control = seeded(control)
  )
  doubles <- sum(problem$sizes) * (factor_count(run$means) + 1)
  models <- replicate(control$chains, cpp_ordered_copy(model), FALSE)
  chains <- rep(list(list()), control$chains)
  watched <- watched_cells(request$data)
  for (control in rounds) {
    kept <- min(draws_to_keep(control, doubles), ordered_sweeps)
    chains <- run_core(function(report) {
      lapply(
        seq_along(chains), \(k) longer_chain(chains[[k]], models[[k]], k, kept, control, report)
      )
    }, control, TRUE)
    drawn <- stacked_draws(run$means, unlist(lapply(chains, utils::tail, kept), FALSE), problem)
    trace <- watched_trace(drawn, request$data, watched, control)
    if (has_settled(trace, replace(control, "warmup", 0), factor_chains)) break
  }
  variables <- colnames(trace)
  trace <- trace_frame(
    problem$units$centre + problem$units$scale * trace, variables, control$chains
  )
  stride <- (control$iterations - control$warmup) %/% kept
  trace$sweep <- control$iterations - (kept - trace$sweep) * stride
  trace$columns <- factor_count(drawn)
  list(
    means = run$means, posterior = drawn, trace = trace, variables = variables, control = control,
    watched = cell_slots(request$data, watched)
  )
}

# The draws of a chain that has gone on to its `control`'s length. They are named by their sweeps,
# and are `kept` evenly after the warm-up.
longer_chain <- function(draws, model, chain, kept, control, report) {
  stride <- (control$iterations - control$warmup) %/% kept
  wanted <- control$iterations - stride * (seq_len(kept) - 1)
  done <- max(as.integer(names(draws)), 0)
  for (sweep in seq(done + 1, control$iterations)) {
    drawn <- cpp_ordered_draw(model, chain, sweep, control)
    if (sweep %in% wanted) draws[[as.character(sweep)]] <- drawn
    report((chain - 1) * control$iterations + sweep)
  }
  draws[as.integer(names(draws)) > control$warmup]
}

stacked_draws <- function(means, draws, problem) {
  tables <- lapply(seq_along(draws[[1]]), function(block) do.call(rbind, pluck(draws, block)))
  drawn <- block_modes(tables, problem)
  means$modes <- Map(utils::modifyList, means$modes, drawn$modes, keep.null = TRUE)
  replace(means, c("slopes", "draws"), list(drawn$slopes, length(draws)))
}

# The watched cells' factors' part, with a row for each draw.
watched_trace <- function(posterior, data, watched, control) {
  draws <- t(tensor_draws(posterior, cell_slots(data, watched), control))
  `colnames<-`(draws, make.unique(cell_variables(cell_labels(data, watched))))
}
