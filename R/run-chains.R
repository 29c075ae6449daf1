# The one rule for how long chains run. Unless the user gave `iterations`, chains that have not
# settled go on to twice their length, up to a sampler's `doublings`. They have settled when all
# that they watch has an R-hat of at most `rhat` and, if that is asked, an effective sample of
# `ess`.

chain_rule <- function(doublings, rhat = 1.05, ess = 0) {
  list(doublings = doublings, rhat = rhat, ess = ess)
}

# A factor model may stop early, so it asks for more than to escape the warning.
factor_chains <- chain_rule(doublings = 3, ess = 100)
factor_sweeps <- 800

# The lengths at which a completion's chains may stop, from the `first`.
completion_lengths <- function(control, first = factor_sweeps) {
  if (!is.null(control$warmup)) {
    return(factor_sweeps)
  }
  doublings <- chosen(control, "doublings", factor_chains$doublings) + log2(factor_sweeps / first)
  first * chain_stretches(replace(factor_chains, "doublings", doublings), control)
}

# The multiples of the first length at which the chains may stop.
chain_stretches <- function(rule, control) 2^seq(0, rule$doublings * is.null(control$iterations))

# The `trace` has a column for each quantity, chain after chain. A constant one has no diagnostics.
has_settled <- function(trace, control, rule) {
  settled <- function(values) {
    chains <- matrix(values, ncol = control$chains)
    chains <- chains[seq_len(nrow(chains)) > control$warmup, , drop = FALSE]
    if (rule$ess == 0) {
      return(posterior::rhat_basic(chains) <= rule$rhat)
    }
    posterior::rhat(chains) <= rule$rhat &&
      suppressWarnings(posterior::ess_bulk(chains)) >= rule$ess
  }
  all(apply(trace, 2, settled), na.rm = TRUE)
}

# For the core's loop, which gives it the trace and is told the further sweeps of each chain.
# `control` has the first length, and `watched(names)` picks the trace's columns.
more_sweeps <- function(rule, control, stretches, watched) {
  function(trace) {
    sweeps <- nrow(trace) / control$chains
    if (sweeps >= max(stretches) * control$iterations) {
      return(0)
    }
    if (has_settled(trace[, watched(colnames(trace)), drop = FALSE], control, rule)) 0 else sweeps
  }
}

# Independent chains that each give one draw need only have forgotten their start. `trace` has a
# quantity in each row, a sweep in each column and a chain in each layer. A quantity drifts if the
# chains moved one way by more than chance would, and by enough to matter beside their spread.
is_drifting <- function(trace) {
  at <- function(sweep) matrix(trace[, sweep, ], nrow(trace))
  sweeps <- ncol(trace)
  chains <- dim(trace)[3]
  moves <- at(sweeps) - at(1)
  spread <- sqrt((matrixStats::rowVars(at(sweeps)) + matrixStats::rowVars(at(1))) / 2)
  chance <- stats::qt(1 - 0.005 / nrow(trace), 2 * (chains - 1)) * spread * sqrt(2 / chains)
  abs(rowMeans(moves)) > pmax(chance, spread / 2, 1e-3)
}
