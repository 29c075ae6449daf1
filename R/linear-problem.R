# A regression as the core takes it.
#
# Under the default prior the core centres the columns, so its intercept is that at the columns'
# means. `basis` maps the coefficients as coded to the core's.

loss_kinds <- c("gaussian", "logit", "probit", "poisson", "zero_one", "hinge", "quantile")

core_loss <- function(name, level = 0.5) list(kind = match(name, loss_kinds), level = level)

covariance_kinds <- c("full", "diagonal", "isotropic")

# `typical` has the `centre` and the `spread` of the linear predictor. The default prior is `width`
# such spreads wide, and reads the columns' scales from `reference`.
linear_problem <- function(design, prior, typical, control, width = 2.5, reference = design$x) {
  d <- ncol(design$x)
  columns <- cpp_describe_columns(reference, control)
  bad <- which(!is.finite(columns[, 1] + columns[, 2]^2))
  if (length(bad) > 0) abort("{.field {colnames(design$x)[bad[1]]}} is too large. Rescale it.")
  intercept <- colnames(design$x) == "(Intercept)"
  centred <- is.null(prior$sd) && any(intercept)
  design$centres <- if (centred) columns[, 1] * !intercept else double(d)
  sizes <- hypotenuse(columns[, 2], columns[, 1] - design$centres)
  # A constant column is left with a coefficient of the size that its value calls for.
  sizes[sizes == 0] <- abs(columns[sizes == 0, 1])
  sizes[sizes == 0] <- 1
  basis <- diag(d)
  if (centred) basis[intercept, !intercept] <- design$centres[!intercept]
  prior <- if (is.null(prior$sd)) {
    list(mean = intercept * typical$centre, sd = width * typical$spread / sizes)
  } else {
    expand_prior(prior, colnames(design$x))
  }
  total <- if (is.null(design$weights)) length(design$response) else sum(design$weights)
  start <- list(
    mean = intercept * typical$centre,
    precision = diag((total + 1) * d * (sizes / typical$spread)^2 + prior$sd^-2, d)
  )
  list(design = design, prior = prior, basis = basis, start = start, sigma = 1, observations = 0)
}

core_family <- function(problem, covariance) {
  list(kind = match(covariance, covariance_kinds), basis = problem$basis)
}

# The inverse of the basis, which differs from the identity in one row.
coding_map <- function(basis) 2 * diag(nrow(basis)) - basis

linear_control <- function(control) resolve_control(control, iterations = 500, tolerance = 1e-5)

# Deterministic VB, in the core's coordinates. `covariance = NULL` finds the mode.
linear_vb <- function(problem, covariance, control, start = problem$start) {
  family <- if (!is.null(covariance)) core_family(problem, covariance)
  run <- function(report) cpp_regression_vb(problem, start, family, control, report)
  run_core(run, control, sampling = FALSE)
}

# The same problem on some of its rows, which may repeat.
problem_rows <- function(problem, rows) {
  design <- problem$design
  design$x <- design$x[rows, , drop = FALSE]
  for (name in c("response", "weights", "offset")) design[name] <- list(design[[name]][rows])
  problem$design <- design
  if (problem$observations > 0) problem$observations <- length(rows) - sum(design$weights == 0)
  problem
}

# Separation leaves a mean that the prior holds back; collinearity a direction that only it sets.
note_prior_decides <- function(problem, vb) {
  prior <- problem$prior
  spectrum <- eigen(vb$precision * tcrossprod(prior$sd), symmetric = TRUE)
  inverse <- spectrum$vectors %*% (t(spectrum$vectors) / pmax(spectrum$values, 1))
  pull <- abs(inverse %*% ((vb$mean - prior$mean) / prior$sd)) / sqrt(diag(inverse))
  unseen <- rowSums(spectrum$vectors[, spectrum$values < 1.001, drop = FALSE]^2)
  decided <- colnames(problem$design$x)[pull > 0.5 | unseen > 1e-3]
  if (length(decided) > 0) {
    note(
      "The prior decides much of {.val {cli::cli_vec(decided, list(`vec-trunc` = 6))}}.",
      "The data alone do not pin them down, as when columns are collinear or classes are separated."
    )
  }
}

# The problem that a linear fit solved.
fit_problem <- function(fit) {
  if (inherits(fit, "qb_glm")) {
    return(glm_problem(fit, fit$control))
  }
  problem <- learner_problem(fit, new_rows(fit, NULL)$x, fit$shuffled)
  problem$temperature <- fit$settings$lambda / length(problem$design$response)
  problem
}

# Each term's expected loss, slope and curvature under `q`, in three columns.
term_losses <- function(design, q, control, moments = cpp_predictor_moments(design, q, control)) {
  cpp_expected_losses(design$loss, design$response, moments, control)
}
