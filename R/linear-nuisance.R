# The parameters that a family learns beside the coefficients: its "own".
#
# The core has them after the coefficients, on scales where they may take any value. A posterior
# keeps them apart, as `nuisance`. A family that absorbs the intercept has it as the first of its
# own.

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

with_nuisance_parameters <- function(problem, fit) {
  learnt <- fit$settings$family$learnt
  if (is.null(learnt)) {
    return(problem)
  }
  problem$nuisance_prior <- learnt$prior
  problem$start$nuisance <- learnt$starts[[1]]
  problem$nuisance_count <- length(learnt$prior$mean) + sum(family_of(fit)$absorbs_intercept)
  problem
}

# A posterior with several modes gets a fit from each start. Each first holds the `fixed_first`
# parameters.
best_start <- function(problem, learnt, control) {
  if (length(learnt$starts) < 2) {
    return(problem$start)
  }
  control <- inner_control(control, iterations = 200, tolerance = 1e-3, progress = FALSE)
  fits <- lapply(learnt$starts, function(nuisance) {
    holding <- problem
    holding$nuisance_prior$mean[learnt$fixed_first] <- nuisance[learnt$fixed_first]
    holding$nuisance_prior$sd[learnt$fixed_first] <- 1e-3 / sqrt(length(problem$design$response))
    holding$start$nuisance <- nuisance
    linear_vb(problem, "full", control, linear_vb(holding, "full", control))
  })
  fits[[which.min(vapply(fits, last_objective, 0))]]
}

with_nuisance_block <- function(map, problem) {
  whole <- diag(nrow(map) + length(problem$start$nuisance))
  whole[seq_len(nrow(map)), seq_len(ncol(map))] <- map
  whole
}

# The place in the core of each parameter that a fit reports.
reported_order <- function(problem) {
  nuisance <- length(problem$start$nuisance)
  absorbed <- seq_len(problem$nuisance_count - nuisance)
  c(setdiff(seq_len(nrow(problem$map)), absorbed), absorbed, nrow(problem$map) + seq_len(nuisance))
}

# From the core's parameters to those, with their names.
reported_map <- function(problem) {
  map <- with_nuisance_block(problem$map, problem)
  rownames(map) <- c(colnames(problem$design$x), names(problem$nuisance_prior$mean))
  map[reported_order(problem), , drop = FALSE]
}

# The rows that count, with an offset and a weight for each.
counted_rows <- function(fit) {
  rows <- list(
    y = fit$response$y, offset = stats::model.offset(fit$frame) %||% 0,
    weights = fit$response$weights %||% rep(1, nrow(fit$frame))
  )
  if (is.null(fit$response$weights)) {
    return(rows)
  }
  lapply(rows, function(values) rep_len(values, nrow(fit$frame))[rows$weights > 0])
}
