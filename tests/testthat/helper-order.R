# Series that share `rank` random walks, each with noise of its own that persists. A row for each
# date.
walking_series <- function(dates = 120, series = 8, rank = 1, persistence = 0.8, noise = 0.1) {
  walks <- apply(matrix(rnorm(dates * rank), dates), 2, cumsum)
  own <- stats::filter(matrix(rnorm(dates * series, sd = 0.5), dates), persistence, "recursive")
  walks %*% matrix(rnorm(rank * series), rank) + c(own) + rnorm(dates * series, sd = noise)
}

long_series <- function(x, times = seq_len(nrow(x))) {
  stats::na.omit(data.frame(y = c(x), unit = paste0("u", c(col(x))), time = times[row(x)]))
}

# The kernel of src/models/ordered/kernel.h, from its definition, between two lists of sites.
dense_kernel <- function(kernel, a, b = a) {
  shapes <- function(axis, name) {
    lag <- abs(outer(a[[name]], b[[name]], `-`))
    reach <- exp(kernel$logs[30 + 6 * axis + 1:6])
    matern <- function(reach) (1 + lag / reach) * exp(-lag / reach)
    season <- function(s) {
      period <- kernel$periods[s, axis]
      if (period == 0) {
        0
      } else {
        exp(-lag / reach[1 + 2 * s] - reach[2 + 2 * s] * sin(pi * lag / period)^2)
      }
    }
    list(
      lag == 0, exp(-lag / reach[1]), matern(reach[2]), matern(kernel$drifts[axis]), season(1),
      season(2)
    )
  }
  weights <- replace(matrix(exp(kernel$logs[1:36]), 6), 1, 0)
  along <- shapes(1, "along")
  across <- shapes(2, "across")
  total <- 0
  for (i in 1:6) for (j in 1:6) total <- total + weights[i, j] * along[[i]] * across[[j]]
  total * outer(a$sheet, b$sheet, `==`)
}

dense_covariance <- function(kernel, sites) {
  dense_kernel(kernel, sites) + diag(exp(kernel$logs[1]) * sites$noise, length(sites$sheet))
}

# The core's problem for a long table, with its start's kernels and strengths of 1.
order_problem <- function(table, ...) {
  fit <- quietly(qb_complete(y ~ unit + time, table, ordered = "time", scale = FALSE, ...))
  request <- list(scaled = fit$data, settings = c(fit$settings, list(prior = fit$prior)))
  ordered_problem(request, fit$control)
}

order_round <- function(model, sweeps, added = 0) {
  cpp_ordered_round(model, list(
    sweeps = sweeps, added = added, number = 0, kernel_steps = 0, solver_steps = 500,
    solver_tolerance = 1e-12, averages = FALSE, learns = FALSE, drops = FALSE
  ), qb_control())
}

# What multiplies a matrix's offsets, its slopes and, given the `units`' factors, its times'.
dense_design <- function(problem, units = NULL) {
  indicators <- function(k) diag(problem$sizes[k])[problem$lines[[k]] + 1, ]
  by_units <- lapply(seq_len(NROW(units)), \(r) indicators(2) * units[r, problem$lines[[1]] + 1])
  do.call(cbind, c(list(indicators(1), indicators(2), problem$covariates), by_units))
}

# Their normal law.
dense_conditional <- function(problem, units = NULL, strengths = NULL) {
  ticks <- problem$priors[[2]]$positions
  line_sites <- list(sheet = 0 * ticks, along = ticks, across = 0 * ticks, noise = 1)
  curve <- solve(dense_covariance(problem$priors[[2]], line_sites))
  priors <- list(diag(problem$sizes[1]), curve, diag(0.01, ncol(problem$covariates)))
  prior <- as.matrix(Matrix::bdiag(c(priors, lapply(strengths, `*`, curve))))
  design <- dense_design(problem, units)
  weighted <- problem$alpha * solve(dense_covariance(problem$kernel, problem$sites), design)
  covariance <- solve(crossprod(design, weighted) + prior)
  list(design = design, prior = prior, covariance = covariance, gain = covariance %*% t(weighted))
}
