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
    width = if (is_classifier(fit)) 1 else 2.5, rows = rows, centred = fit$settings$loss == "auc"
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
  if (fit$settings$loss == "quantile") {
    typical$centre <- stats::quantile(y, fit$settings$quantile, names = FALSE)
  }
  typical
}

scaling_response <- function(fit) fit$response[scaling_rows(fit) %||% TRUE]

# The problem on some `rows`. Its start is scaled as the prior is.
learner_problem <- function(fit, x, rows) {
  loss <- fit$settings$loss
  y <- fit$response
  reference <- if (is.null(scaling_rows(fit))) x else x[scaling_rows(fit), , drop = FALSE]
  if (loss == "auc") {
    design <- c(
      list(x = x, loss = core_loss("zero_one")), class_pairs(rows[y[rows] > 0], rows[y[rows] < 0])
    )
    reference <- sweep(reference, 2, colMeans(reference))
  } else if (loss == "squared") {
    # The core's Gaussian loss is half the square.
    design <- list(
      x = x[rows, , drop = FALSE], response = y[rows], loss = core_loss("gaussian"),
      weights = rep(2, length(rows))
    )
  } else {
    design <- list(
      x = x[rows, , drop = FALSE], response = y[rows], loss = core_loss(loss, fit$settings$quantile)
    )
  }
  problem <- linear_problem(design, fit$prior$coded, typical_score(fit), fit$control, reference)
  problem$count <- if (loss == "auc") min(sum(y[rows] > 0), sum(y[rows] < 0)) else length(rows)
  # A corner is smoothed only by the posterior's own spread, so the start must be wide.
  problem$start$precision <- problem$start$precision / (length(design$response) + 1)
  problem
}

# Each shift matches every row of the smaller class to a different row of the larger. The mean loss
# is thus an average of means of independent terms, which is what a certificate needs.
class_pairs <- function(positive, negative) {
  sizes <- range(length(positive), length(negative))
  shifts <- if (sizes[1] > 0) evenly(sizes[2], shift_count(sizes))
  few <- rep(seq_len(sizes[1]), length(shifts))
  many <- (few + rep(shifts, each = sizes[1])) %% sizes[2] + 1
  swapped <- length(positive) > length(negative)
  list(
    plus = positive[if (swapped) many else few], minus = negative[if (swapped) few else many],
    response = rep(1, length(few))
  )
}

shift_count <- function(sizes) min(sizes[2], ceiling(20 * sizes[2] / max(sizes[1], 1)))

check_pairs_memory <- function(positive) {
  sizes <- as.double(range(sum(positive), sum(!positive)))
  check_memory(12 * sizes[1] * shift_count(sizes), "Pairing the classes", "Use fewer rows")
}

candidate_rates <- 2^(-1:4)

# A function of the rate that gives the `vb` fit and its `temperature` for each term. Each fit
# starts from the one before, and the first for a loss that is not convex from the hinge's.
rule_fitter <- function(problem, covariance, control) {
  previous <- NULL
  function(rate) {
    problem$temperature <- rate * problem$count / length(problem$design$response)
    if (is.null(previous) && problem$design$loss$name == "zero_one") {
      convex <- problem
      convex$design$loss <- core_loss("hinge")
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
  choose <- switch(settings$loss, quantile = laplace_rate, squared = gaussian_rate, doubled_rate)
  choose(problem, fit_at, control)
}

# The temperature of a Gaussian likelihood whose variance is the posterior's mean squared error.
gaussian_rate <- function(problem, fit_at, control) {
  variance <- problem$spread^2
  for (pass in 1:50) {
    found <- fit_at(1 / (2 * variance))
    before <- variance
    errors <- 2 * term_losses(problem$design, found$vb, control)[, 1]
    variance <- max(mean(errors), 1e-12 * problem$spread^2)
    if (abs(log(variance / before)) < 1e-3) break
  }
  found
}

laplace_rate <- function(problem, fit_at, control) {
  loss <- positive_scale(stats::IQR(problem$design$response), problem$spread) / 3
  least <- 1e-6 * loss
  for (pass in 1:4) {
    # The floor keeps the temperature finite on exact data.
    found <- fit_at(1 / max(loss, least))
    losses <- term_losses(problem$design, found$vb, control)[, 1]
    # An outlier hardly moves a quantile, so it must not cool the posterior either.
    loss <- mean(pmin(losses, 10 * stats::quantile(losses, 0.75, names = FALSE)))
  }
  found
}

doubled_rate <- function(problem, fit_at, control) {
  best <- list(loss = Inf)
  path <- NULL
  for (rate in candidate_rates) {
    found <- fit_at(rate)
    if (is.null(found$certificate)) {
      found$loss <- leave_one_out_risk(problem$design, found$vb, rate, control)
      margin <- sqrt(found$loss * (1 - found$loss) / problem$count) / 2
    } else {
      found$loss <- certified_risk(found$certificate, "maurer", 0.95)
      margin <- 0
    }
    path <- rbind(path, data.frame(lambda = rate * problem$count, loss = found$loss))
    if (found$loss + margin >= best$loss) break
    best <- found
  }
  c(best, list(path = path))
}

# Takes each term's own pull out of its linear predictor, then measures the 0-1 loss there.
leave_one_out_risk <- function(design, q, rate, control) {
  moments <- cpp_predictor_moments(design, q, control)
  terms <- term_losses(design, q, control, moments)
  variance <- moments[, 2] / pmax(1 - rate * terms[, 3] * moments[, 2], 0.1)
  design$loss <- core_loss("zero_one")
  left_out <- cbind(moments[, 1] + rate * terms[, 2] * variance, variance)
  mean(term_losses(design, q, control, left_out)[, 1])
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
  # No scale changes the 0-1 loss, so its mode is only a direction. It takes the mean's length.
  is_direction <- problem$design$loss$name == "zero_one" && size(vb) > 0
  if (is_direction) vb$mean * (before / size(vb)) else vb$mean
}
