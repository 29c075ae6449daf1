# The problems of qb_learn(), and the choice of their temperature. A `rate` is lambda for each
# independent observation.

# The prior as coded. Its scales never come from rows that a certificate counts, nor a classifier's
# from the response.
learner_prior <- function(fit, x) {
  rows <- scaling_rows(fit)
  if (!is.null(rows)) x <- x[rows, , drop = FALSE]
  typical <- typical_score(fit)
  coded <- coded_prior(fit$prior, colnames(x), default_prior(
    fit, x, typical, fit$control,
    width = if (is_classifier(fit)) 1 else 2.5, rows = rows, centred = loss_of(fit)$of_pairs
  ))
  if (is_classifier(fit) || !is_crowded(sum(coded$free), nrow(x))) {
    return(coded)
  }
  design <- list(x = x, response = scaling_response(fit), loss = core_loss("gaussian"))
  gaussian <- with_noise(linear_problem(design, coded, typical, fit$control), NULL, nrow(x))
  rescaled_prior(coded, c(gaussian, temperature = 1), fit$control)
}

typical_score <- function(fit) {
  if (is_classifier(fit)) {
    return(list(centre = 0, spread = 1))
  }
  y <- scaling_response(fit)
  typical <- typical_values(y, attr(fit$terms, "intercept") == 1, fit$control)
  if (loss_of(fit)$has_quantile) {
    typical$centre <- stats::quantile(y, fit$settings$quantile, names = FALSE)
  }
  typical
}

scaling_response <- function(fit) fit$response[scaling_rows(fit) %||% TRUE]

# The problem on some `rows`. Its start is scaled as the prior is.
learner_problem <- function(fit, x, rows) {
  loss <- loss_of(fit)
  y <- fit$response
  reference <- if (is.null(scaling_rows(fit))) x else x[scaling_rows(fit), , drop = FALSE]
  if (loss$of_pairs) reference <- sweep(reference, 2, colMeans(reference))
  design <- loss$design(x, y, rows, fit$settings$quantile)
  problem <- linear_problem(design, fit$prior$coded, typical_score(fit), fit$control, reference)
  problem$count <- loss$count(y[rows])
  problem$loss <- loss
  # A corner is smoothed only by the posterior's own spread, so the start must be wide.
  problem$start$precision <- problem$start$precision / (length(design$response) + 1)
  problem
}

# A function of the rate that gives the `vb` fit and its `temperature` for each term. Each fit
# starts from the one before, and the first for a loss that is not convex from the hinge's.
rule_fitter <- function(problem, covariance, control) {
  previous <- NULL
  function(rate) {
    problem$temperature <- rate * problem$count / length(problem$design$response)
    if (is.null(previous) && !is.null(problem$loss$convex_start)) {
      convex <- problem
      convex$design$loss <- core_loss(problem$loss$convex_start)
      previous <<- linear_vb(convex, covariance, control)
    }
    previous <<- linear_vb(problem, covariance, control, previous %||% problem$start)
    list(vb = previous, rate = rate, temperature = problem$temperature)
  }
}

# As rule_fitter() gives it, with its `certificate` if there is a `certifier`, and its `path` if the
# rate was chosen along one.
learn_rule <- function(problem, settings, certifier, control) {
  fitter <- rule_fitter(problem, settings$covariance, control)
  fit_at <- function(rate) {
    found <- fitter(rate)
    if (!is.null(certifier)) found$certificate <- certifier(found$vb, rate)
    found
  }
  if (!is.null(settings$lambda)) {
    return(fit_at(settings$lambda / problem$count))
  }
  choose <- list(laplace = laplace_rate, gaussian = gaussian_rate, doubled = doubled_rate)
  choose <- choose[[problem$loss$rate]]
  choose(problem, fit_at, control)
}

# Raising the whole density to a power keeps its mode, and draws the variational mean to it.
rule_mode <- function(problem, vb, control) {
  size <- function(q) sqrt(sum((q$mean / problem$prior$sd)^2)) * min(problem$prior$sd)
  before <- size(vb)
  for (pass in 1:8) {
    problem$temperature <- 4 * problem$temperature
    problem$prior$sd <- problem$prior$sd / 2
    vb <- linear_vb(problem, "full", control, vb)
  }
  # A mode that is only a direction takes the mean's length.
  is_direction <- isTRUE(problem$loss$is_direction) && size(vb) > 0
  if (is_direction) vb$mean * (before / size(vb)) else vb$mean
}
