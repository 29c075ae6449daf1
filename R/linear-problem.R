# A regression as the core takes it.
#
# The core's coefficients are independent under the prior. Its columns are the design's less their
# `centres`, times `recode` if there is one. `basis` takes the coefficients as coded to the core's,
# and `map` takes them back.

# `coded` is the prior, and `typical` has the `centre` and the `spread` of the linear predictor. The
# start reads the columns' scales from `reference`.
linear_problem <- function(design, coded, typical, control, reference = design$x) {
  columns <- design_moments(reference, control)
  sd <- diag(coded$root)
  map <- sweep(coded$root, 2, sd, `/`)
  intercept <- colnames(design$x) == "(Intercept)"
  recode <- map
  recode[intercept, !intercept] <- 0
  basis <- unit_inverse(recode)
  if (any(intercept)) {
    basis[intercept, !intercept] <- -(replace(map[intercept, ], intercept, 0) %*% basis)[!intercept]
  }
  design$centres <- drop(intercept %*% basis) * !intercept
  sizes <- hypotenuse(columns[, 2], columns[, 1] - design$centres)
  recoded <- colSums(recode != 0) > 1
  if (any(recoded)) {
    sizes <- drop(sizes %*% abs(recode))
    design$recode <- recode
    # Where large columns cancel, sums of their squares would lose what is left.
    design$recode_rows <- any((sizes * sd)[recoded] > 1e4 * typical$spread)
    sizes[recoded] <- pmin(sizes, 10 * typical$spread / sd)[recoded]
  }
  problem <- list(
    design = design, prior = list(mean = drop(basis %*% coded$mean), sd = sd), basis = basis,
    map = map, spread = typical$spread, sigma = 1, observations = 0,
    nuisance_prior = list(mean = double(), sd = double()), nuisance_count = 0
  )
  problem$start <- linear_start(problem, sizes)
  # A given prior's mean may be far from the data. The default's is the fit with no covariates.
  if (any(intercept) || all(map == diag(length(sd)))) {
    problem$start$mean <- intercept * typical$centre
  }
  problem
}

# Narrow enough that no expected loss overflows. `sizes` are those of the core's columns.
linear_start <- function(problem, sizes) {
  design <- problem$design
  d <- length(sizes)
  total <- if (is.null(design$weights)) length(design$response) else sum(design$weights)
  list(
    mean = problem$prior$mean, nuisance = problem$start$nuisance %||% double(),
    precision = diag((total + 1) * d * (sizes / problem$spread)^2 + problem$prior$sd^-2, d)
  )
}

# Each column's mean and standard deviation.
design_moments <- function(x, control) {
  columns <- cpp_describe_columns(x, control)
  bad <- which(!is.finite(columns[, 1] + columns[, 2]^2))
  if (length(bad) > 0) abort("{.field {colnames(x)[bad[1]]}} is too large. Rescale it.")
  columns
}

# A copy of the design in the core's coordinates.
core_rows <- function(design) {
  x <- sweep(design$x, 2, design$centres)
  if (is.null(design[["recode"]])) x else x %*% design$recode
}

core_family <- function(problem, covariance) list(kind = covariance, basis = problem$basis)

linear_control <- function(control) resolve_control(control, iterations = 500, tolerance = 1e-5)

# Deterministic VB, in the core's coordinates. `covariance = NULL` finds the mode.
linear_vb <- function(problem, covariance, control, start = problem$start) {
  family <- if (!is.null(covariance)) core_family(problem, covariance)
  run <- function(report) cpp_regression_vb(problem, start, family, control, report)
  run_core(run, control, sampling = FALSE)
}

last_objective <- function(vb) vb$trace[[nrow(vb$trace), "objective"]]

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
# Both are judged for the coefficients as coded, since each of the core's mixes several of those.
note_prior_decides <- function(problem, vb) {
  prior <- problem$prior
  spectrum <- eigen(vb$precision * tcrossprod(prior$sd), symmetric = TRUE)
  variances <- 1 / pmax(spectrum$values, 1)
  loadings <- problem$map %*% (prior$sd * spectrum$vectors)
  moved <- crossprod(spectrum$vectors, (vb$mean - prior$mean) / prior$sd)
  variance <- loadings^2 %*% variances
  pull <- abs(loadings %*% (variances * moved)) / sqrt(variance)
  unseen <- loadings^2 %*% (spectrum$values < 1.001) / variance
  names <- colnames(problem$design$x)
  if (problem$nuisance_count > length(problem$start$nuisance)) names[1] <- "(Thresholds)"
  decided <- names[pull > 0.5 | unseen > 0.25]
  if (length(decided) > 0) {
    note(
      "The prior decides much of {.val {cli::cli_vec(decided, list(`vec-trunc` = 6))}}.",
      "The data alone do not pin them down, as when columns are collinear or classes are separated."
    )
  }
}

# Each term's expected loss, slope and curvature under `q`, in three columns.
term_losses <- function(design, q, control, moments = cpp_predictor_moments(design, q, control)) {
  loss <- replace(design$loss, "nuisance", list(q$nuisance %||% double()))
  cpp_expected_losses(loss, design$response, moments, control)
}

linear_noise <- function(problem, vb) {
  noise <- list(sigma = vb$trace[[nrow(vb$trace), "sigma"]])
  if (is.null(problem$sigma)) noise$shape <- noise_shape(problem)
  noise
}

proper_noise_prior <- function(problem) list(shape = 1, rate = 0.1 * problem$noise_unit)

# Collinear columns on a large scale leave a precision that rounding has made indefinite.
covariance_root <- function(precision) {
  diag(precision) <- diag(precision) * (1 + 1e-12)
  backsolve(chol(precision), diag(nrow(precision)))
}

# Of the gamma posterior of an unknown noise precision.
noise_shape <- function(problem) {
  problem$noise_prior$shape + problem$temperature * problem$observations / 2
}
