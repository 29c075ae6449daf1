# The parameters that a family learns beside the coefficients: its "own".
#
# The core has them after the coefficients, on scales where they may take any value. A posterior
# keeps them apart, as `own`. A family that absorbs the intercept has it as the first of its own.

learnt_parameters <- function(fit) {
  entry <- family_of(fit)
  if (!is.null(entry$absorbs_intercept) && attr(fit$terms, "intercept") == 0) {
    abort("The {entry$family} family needs the intercept. Remove {.code 0 +} or {.code - 1}.")
  }
  if (!is.null(entry$learnt)) {
    rows <- counted_rows(fit)
    entry$learnt(rows$y, rows$offset, rows$weights, fit$response)
  }
}

with_own_parameters <- function(problem, fit) {
  learnt <- fit$settings$family$learnt
  if (is.null(learnt)) {
    return(problem)
  }
  problem$own_prior <- learnt$prior
  problem$start$own <- learnt$starts[[1]]
  problem$own_count <- length(learnt$prior$mean) + sum(family_of(fit)$absorbs_intercept)
  problem
}

# A posterior with several modes gets a fit from each start. Each first holds the `held` parameters.
best_start <- function(problem, learnt, control) {
  if (length(learnt$starts) < 2) {
    return(problem$start)
  }
  control <- inner_control(control, iterations = 200, tolerance = 1e-3, progress = FALSE)
  fits <- lapply(learnt$starts, function(own) {
    holding <- problem
    holding$own_prior$mean[learnt$held] <- own[learnt$held]
    holding$own_prior$sd[learnt$held] <- 1e-3 / sqrt(length(problem$design$response))
    holding$start$own <- own
    linear_vb(problem, "full", control, linear_vb(holding, "full", control))
  })
  fits[[which.min(vapply(fits, last_objective, 0))]]
}

with_own_block <- function(map, problem) {
  whole <- diag(nrow(map) + length(problem$start$own))
  whole[seq_len(nrow(map)), seq_len(ncol(map))] <- map
  whole
}

# The place in the core of each parameter that a fit reports.
reported_order <- function(problem) {
  own <- length(problem$start$own)
  absorbed <- seq_len(problem$own_count - own)
  c(setdiff(seq_len(nrow(problem$map)), absorbed), absorbed, nrow(problem$map) + seq_len(own))
}

# From the core's parameters to those, with their names.
reported_map <- function(problem) {
  map <- with_own_block(problem$map, problem)
  rownames(map) <- c(colnames(problem$design$x), names(problem$own_prior$mean))
  map[reported_order(problem), , drop = FALSE]
}
