# The problems of qb_learn(), and the choice of their temperature. A `rate` is lambda for each
# independent observation.

# The problem on some `rows`. Its scaling comes from the rows set aside, if there are any.
learner_problem <- function(fit, x, rows) {
  loss <- fit$settings$loss
  y <- fit$response
  reference <- if (length(fit$aside) > 0) x[fit$aside, , drop = FALSE] else x
  if (loss == "auc") {
    design <- c(list(x = x, loss = core_loss("zero_one")), class_pairs(rows[y[rows] > 0], rows[y[rows] < 0]))
    reference <- sweep(reference, 2, colMeans(reference))
  } else {
    design <- list(x = x[rows, , drop = FALSE], response = y[rows], loss = core_loss(loss, fit$settings$quantile))
  }
  typical <- if (is_classifier(fit)) {
    list(centre = 0, spread = 1)
  } else {
    values <- describe(y, fit$control)
    spread <- positive_scale(if (attr(fit$terms, "intercept") == 1) values$sd, values$rms)
    list(centre = stats::quantile(y, fit$settings$quantile, names = FALSE), spread = spread)
  }
  problem <- linear_problem(design, fit$prior, typical, fit$control, if (is_classifier(fit)) 1 else 2.5, reference)
  problem$count <- if (loss == "auc") min(sum(y[rows] > 0), sum(y[rows] < 0)) else length(rows)
  # A corner is smoothed only by the posterior's own spread, so the start must be wide.
  problem$start$precision <- problem$start$precision / (length(design$response) + 1)
  problem$spread <- typical$spread
  problem
}

# Each shift matches every row of the smaller class to a different row of the larger. The mean loss
# is thus an average of means of independent terms, which is what a certificate needs.
class_pairs <- function(positive, negative) {
  sizes <- range(length(positive), length(negative))
  shifts <- if (sizes[1] > 0) evenly(sizes[2], ceiling(20 * sizes[2] / sizes[1]))
  check_memory(12 * as.double(sizes[1]) * length(shifts), "Pairing the classes", "Use fewer rows")
  few <- rep(seq_len(sizes[1]), length(shifts))
  many <- (few + rep(shifts, each = sizes[1])) %% sizes[2] + 1
  swapped <- length(positive) > length(negative)
  list(
    plus = positive[if (swapped) many else few], minus = negative[if (swapped) few else many],
    response = rep(1, length(few))
  )
}

# Returns the `vb` fit, its `temperature` for each term and, if the rate was chosen, the `path`.
learn_rule <- function(problem, settings, rate, control) {
  fit_at <- function(rate, start, loss = problem$design$loss) {
    problem$design$loss <- loss
    problem$temperature <- rate * problem$count / length(problem$design$response)
    list(vb = linear_vb(problem, settings$covariance, control, start), temperature = problem$temperature)
  }
  start <- problem$start
  if (loss_kinds[problem$design$loss$kind] == "zero_one") {
    start <- fit_at(c(rate, 1)[1], start, core_loss("hinge"))$vb
  }
  if (length(rate) == 1) {
    return(fit_at(rate, start))
  }
  if (settings$loss == "quantile") laplace_rate(problem, fit_at, control) else doubled_rate(problem, fit_at, start, control)
}

laplace_rate <- function(problem, fit_at, control) {
  found <- list(vb = problem$start)
  loss <- problem$spread / 3
  for (pass in 1:4) {
    # The floor keeps the temperature finite on exact data.
    found <- fit_at(1 / max(loss, 1e-6 * problem$spread), found$vb)
    loss <- mean(term_losses(problem$design, found$vb, control)[, 1])
  }
  found
}

doubled_rate <- function(problem, fit_at, start, control) {
  best <- NULL
  path <- NULL
  for (rate in 2^(-1:4)) {
    found <- fit_at(rate, best$vb %||% start)
    risk <- leave_one_out_risk(problem$design, found$vb, rate, control)
    path <- rbind(path, data.frame(lambda = rate * problem$count, loss = risk))
    if (!is.null(best) && risk > best$risk - sqrt(best$risk * (1 - best$risk) / problem$count) / 2) break
    best <- c(found, risk = risk)
  }
  c(best, list(path = path))
}

term_losses <- function(design, q, control, moments = cpp_predictor_moments(design, q, control)) {
  cpp_expected_losses(design$loss, design$response, moments, control)
}

# Takes each term's own pull out of its linear predictor, then measures the 0-1 loss there.
leave_one_out_risk <- function(design, q, rate, control) {
  moments <- cpp_predictor_moments(design, q, control)
  terms <- term_losses(design, q, control, moments)
  variance <- moments[, 2] / pmax(1 - rate * terms[, 3] * moments[, 2], 0.1)
  design$loss <- core_loss("zero_one")
  mean(term_losses(design, q, control, cbind(moments[, 1] + rate * terms[, 2] * variance, variance))[, 1])
}

# Raising the whole density to a power keeps its mode, and draws the variational mean to it.
rule_mode <- function(problem, vb, control) {
  for (pass in 1:8) {
    problem$temperature <- 4 * problem$temperature
    problem$prior$sd <- problem$prior$sd / 2
    vb <- linear_vb(problem, "full", control, vb)
  }
  vb$mean
}
