# Running the core: progress, numerical failure and the verdict on convergence.

# Calls `run(report)`, where `report` takes the number of sweeps done.
run_core <- function(run, control, sampling) {
  report <- function(done) NULL
  if (control$progress) {
    total <- if (sampling) as.double(control$chains) * control$iterations else NA
    name <- if (sampling) "Sampling" else "Fitting"
    # Chains that are extended pass the total.
    bar <- cli::cli_progress_bar(name, total = total, auto_terminate = FALSE)
    report <- function(done) {
      cli::cli_progress_update(set = done, total = max(total, done), id = bar)
    }
  }
  tryCatch(run(report), "std::range_error" = function(error) {
    abort(
      "The fit broke down: {conditionMessage(error)}.",
      "Bring the temperature, {.arg sigma} and {.arg prior} nearer to the scale of the data.",
      class = "qb_breakdown"
    )
  })
}

# A data frame of the core's trace, with the sweep and, for a sampler, the chain.
trace_frame <- function(values, names, chains = NULL) {
  colnames(values) <- names
  if (is.null(chains)) {
    return(data.frame(sweep = seq_len(nrow(values)), values, check.names = FALSE))
  }
  sweeps <- nrow(values) / chains
  chain <- rep(seq_len(chains), each = sweeps)
  data.frame(chain = chain, sweep = seq_len(sweeps), values, check.names = FALSE)
}

# A sampler's result names the `variables` of its trace; an optimiser's says if it `converged`.
convergence <- function(result, control) {
  if (is.null(result$variables)) {
    optimiser_convergence(result$converged, result$trace, control)
  } else {
    sampler_convergence(
      result$trace, result$variables, control, !is.null(result$chains), result$watched_factors
    )
  }
}

optimiser_convergence <- function(converged, trace, control) {
  if (!converged && control$tolerance > 0) {
    warn(
      "The fit did not converge in {control$iterations} sweep{?s}.",
      "Raise {.arg iterations} or {.arg tolerance} in {.fn qb_control}."
    )
  }
  list(converged = converged, sweeps = if (nrow(trace) > 0) max(trace$sweep) else 0L)
}

rhat_limit <- 1.1

# What a matrix fit watches may be constant, but a parameter that `must_vary` and does not is stuck.
# `others` lists the kept draws of what the trace lacks.
sampler_convergence <- function(trace, variables, control, must_vary, others = NULL) {
  after_warmup <- trace[trace$sweep > control$warmup, variables, drop = FALSE]
  chains <- lapply(c(after_warmup, others), matrix, ncol = control$chains)
  constant <- vapply(chains, function(draws) all(draws == draws[1]), NA)
  diagnostics <- data.frame(
    variable = names(chains),
    rhat = vapply(chains, posterior::rhat, 0),
    # Anticorrelated draws have their ESS capped, which is no news to the user.
    ess = suppressWarnings(vapply(chains, posterior::ess_bulk, 0)),
    row.names = NULL
  )
  diagnostics[constant, c("rhat", "ess")] <- list(Inf, 1)
  diagnostics <- `rownames<-`(diagnostics[must_vary | !constant, ], NULL)
  converged <- isTRUE(all(diagnostics$rhat < rhat_limit))
  if (!converged) {
    warn(
      "The chains have not converged: the largest R-hat is {number_text(max(diagnostics$rhat))}.",
      "Raise {.arg iterations} in {.fn qb_control} until it is below {rhat_limit}."
    )
  }
  list(converged = converged, sweeps = control$iterations, diagnostics = diagnostics)
}

convergence_sentence <- function(convergence, control, projected = FALSE) {
  if (isTRUE(convergence$direct)) {
    return("It is solved in a fixed number of steps.")
  }
  verdict <- paste(
    if (projected) "The original fit" else "The fit",
    if (convergence$converged) "converged" else "did not converge"
  )
  checks <- convergence$diagnostics
  if (is.null(checks)) {
    return(paste0(verdict, " in ", counted(convergence$sweeps, "sweep"), "."))
  }
  cli::format_inline(
    "{verdict}: over {control$chains} chain{?s} of {convergence$sweeps} sweeps, ",
    "the largest R-hat is {number_text(max(checks$rhat, 1))} and the smallest effective ",
    "sample size is {round(min(checks$ess, Inf))}."
  )
}
