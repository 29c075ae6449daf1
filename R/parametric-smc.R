# Sequential Monte Carlo on any target, and the path over temperatures that it leaves.

# `run(job, control, report)` calls the core. `guide(share)` lists any Gaussians that are close to
# the posterior at that share of its temperature.
temper_target <- function(run, d, control, guide = function(share) list(), particles = 2000) {
  control <- particle_control(seeded(control), d, particles)
  count <- as.double(control$iterations)
  chains <- round(sqrt(5 * count))
  job <- list(
    method = "smc", chains = chains, length = ceiling(count / chains),
    kept = min(count, max(1000, count %/% 2)),
    guide = function(share) lapply(guide(share), with_inverse)
  )
  found <- run_method(run, job, control)
  runs <- found$path[, colnames(found$path) == "log_evidence", drop = FALSE]
  path <- data.frame(found$path[, c("share", "loss"), drop = FALSE], pooled_evidence(runs))
  evidence <- as.list(path[nrow(path), c("log_evidence", "se")])
  first <- pooled_evidence(t(found$first_evidence))
  warn_unsure_evidence(evidence, first)
  path$se <- path_errors(path, first)
  list(
    chains = found$draws, kept = TRUE, losses = found$losses, control = control,
    evidence = evidence, tempering = path
  )
}

particle_control <- function(control, d, particles) {
  control$warmup <- 0L
  control <- with_lengths(control, iterations = max(particles, 40 * d))
  if (control$chains < 2 || control$iterations < 100) {
    abort(
      "Sequential Monte Carlo needs at least 2 {.arg chains}, its independent runs.",
      "It also needs at least 100 {.arg iterations}, the particles in each."
    )
  }
  count <- as.double(control$iterations)
  check_memory(
    10 * count * (control$chains + 2) * (d + 2), "Keeping the particles", "Lower `iterations`"
  )
  control
}

with_inverse <- function(q) {
  inverse <- solve(q$root, tol = 0)
  list(mean = q$mean, root = q$root, inverse = inverse, log_determinant = log_determinant(q$root))
}

# From a column for each run. It is the evidence, and not its logarithm, that has no bias.
pooled_evidence <- function(runs) {
  list(
    log_evidence = matrixStats::rowLogSumExps(runs) - log(ncol(runs)),
    se = matrixStats::rowSds(runs) / sqrt(ncol(runs))
  )
}

# Runs that all lag behind the temperature agree with each other. The second pass shows by how much
# the `first` had drifted at its end, and each stage is given a share of that.
path_errors <- function(path, first) {
  last <- nrow(path)
  drift <- (first$log_evidence - path$log_evidence[last])^2 - first$se^2 - path$se[last]^2
  sqrt(path$se^2 + max(drift, 0) * c(seq_len(last - 1) / last, 0)^2)
}

# An estimate is seldom far too high, so a `first` one far above shows that mass was since lost.
warn_unsure_evidence <- function(evidence, first) {
  gap <- first$log_evidence - evidence$log_evidence
  uncertainty <- max(evidence$se, if (gap > 3 + 3 * first$se) gap)
  if (uncertainty > 0.5) {
    warn(
      "The runs disagree: the log evidence is uncertain by {number_text(uncertainty)}.",
      "Raise {.arg iterations} in {.fn qb_control}, or lower the temperature."
    )
  }
}

# Adds to the log likelihood what the core left out of it: a value for each stage of any path.
with_constants <- function(result, constants) {
  result$evidence$log_evidence <- result$evidence$log_evidence + constants[length(constants)]
  if (!is.null(result$tempering)) {
    result$tempering$log_evidence <- result$tempering$log_evidence + constants
    result$tempering$loss <- result$tempering$loss - constants
  }
  result
}

temperature_name <- function(fit) if (inherits(fit, "qb_learner")) "lambda" else "alpha"

# The path as a user sees it. The divergence is by Catoni's lemma.
tempering_table <- function(fit, path) {
  name <- temperature_name(fit)
  temperature <- path$share * fit$settings[[name]]
  table <- data.frame(
    temperature, path[c("log_evidence", "se")], loss = path$loss / temperature,
    kl = pmax(-path$loss - path$log_evidence, 0)
  )
  stats::setNames(table, c(name, names(table)[-1]))
}

# Of each parameter's mean, from the spread of the runs.
run_errors <- function(fit) {
  draws <- fit$posterior$draws
  runs <- fit$control$chains
  size <- nrow(draws) / runs
  matrixStats::colSds(unname(rowsum(draws, rep(seq_len(runs), each = size))) / size) / sqrt(runs)
}

tempering_sentence <- function(fit) {
  error <- max(run_errors(fit) / sqrt(diag(stats::vcov(fit))), 0)
  paste0(
    "The fit ", if (fit$convergence$converged) "converged" else "did not converge", ": ",
    fit$control$chains, " independent runs of ", count_text(fit$control$iterations),
    " particles went through ", counted(nrow(fit$tempering), "temperature"),
    ". The means have a Monte Carlo error of at most ", signif(error, 2), " standard deviations."
  )
}

plot_tempering <- function(fit, ...) {
  path <- fit$tempering %||% abort('Only {.code method = "smc"} has a path over temperatures.')
  local_panels(2, columns = 2)
  panel <- function(values, label, limits = range(values)) {
    draw(graphics::plot, list(
      x = path[[1]], y = values, log = "x", type = "o", pch = 16, col = accent, ylim = limits,
      xlab = paste("Temperature,", names(path)[1]), ylab = label
    ), ...)
  }
  ends <- path$log_evidence + outer(path$se, c(-2, 2))
  panel(path$log_evidence, "Log evidence, with 2 standard errors", range(ends))
  graphics::segments(path[[1]], ends[, 1], y1 = ends[, 2], col = accent)
  panel(path$kl, "KL divergence from the prior")
  path
}

# Keeps what a method found of the evidence. `constant` is for each unit of the temperature.
with_evidence <- function(fit, result, constant = 0) {
  if (is.null(result$evidence)) {
    return(fit)
  }
  temperature <- fit$settings[[temperature_name(fit)]]
  result <- with_constants(result, constant * temperature * (result$tempering$share %||% 1))
  fit$evidence <- result$evidence
  if (!is.null(result$tempering)) {
    fit$tempering <- tempering_table(fit, result$tempering)
    fit$convergence$sweeps <- nrow(fit$tempering)
  }
  fit
}
