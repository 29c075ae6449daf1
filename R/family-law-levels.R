# Predictions of binomial and ordinal values. A cell takes the level between the two thresholds that
# bracket its predictor plus logistic noise. The thresholds are held at their posterior means.

level_law <- function(...) {
  tails <- function(fit, slots) level_tails(fit$posterior, slots, present_control(fit))
  thresholds <- function(fit, slots) cell_thresholds(fit$posterior, slots)
  new_law(
    takes = "gibbs", is_linear = FALSE, check_sampler = check_whole_powers,
    means = function(fit, slots) expected_value(tails(fit, slots), fit$data$outcomes),
    at_predictor = function(fit, slots, eta) {
      value_at(eta, thresholds(fit, slots), fit$data$outcomes)
    },
    # The mean of a few levels is not one of them, but their median is.
    typical = function(fit, slots) level_quantile(tails(fit, slots), 0.5, fit$data$outcomes),
    credible = level_credible, prediction = level_prediction,
    at_least = function(fit, slots, value) {
      passed <- tails(fit, slots)
      sure <- rep(1, nrow(passed))
      unname(cbind(sure, passed, 0 * sure)[, 1 + sum(fit$data$outcomes$values < value)])
    },
    scores = function(fit, slots, values) {
      level_scores(tails(fit, slots), values, fit$data$outcomes)
    },
    sites = level_sites, parameters = thresholds, ...
  )
}

# A logistic term is a mixture of normals only when it is raised to a whole power.
check_whole_powers <- function(data, alpha) {
  powers <- if (is.numeric(alpha)) alpha * (data$weights %||% 1) else 0.5
  if (any(abs(powers - round(powers)) > 1e-9 | powers < 0.5)) {
    abort(
      "This sampler is exact only if {.arg alpha} times each weight is whole.",
      "Use {.code alpha = 1} and whole weights, or {.code method = \"vb\"}."
    )
  }
}

# A list with each threshold, for each cell.
cell_thresholds <- function(posterior, slots) {
  gaps <- posterior$modes[[2]]$thresholds
  if (NROW(gaps) == 0) {
    return(list(0))
  }
  needed <- unique(slots$index[[2]])
  cuts <- matrixStats::rowCumsums(
    cbind(double(length(needed)), t(exp(gaps[, needed, drop = FALSE])))
  )
  cuts <- cuts - rowMeans(cuts)
  spreads <- exp(posterior$modes[[1]]$thresholds[slots$index[[1]]])
  col <- match(slots$index[[2]], needed)
  lapply(seq_len(ncol(cuts)), function(k) spreads * cuts[col, k])
}

# The most draws that a sampler's chances are averaged over.
chance_draws <- 400

# The chance of passing each threshold, with a row for each cell.
level_tails <- function(posterior, slots, control) {
  if (posterior$draws == 1 || !is.null(posterior$sittings)) {
    return(normal_tails(posterior, slots, control))
  }
  thresholds <- cell_thresholds(posterior, slots)
  tails <- sampled_tails(without_links(posterior), slots, thresholds, control)
  linked <- linked_places(posterior, slots)
  if (length(linked) > 0) {
    tails[linked, ] <- normal_tails(posterior, cells_at(slots, linked), control)
  }
  tails
}

normal_tails <- function(posterior, slots, control) {
  thresholds <- cell_thresholds(posterior, slots)
  moments <- cell_moments(posterior, slots, control)
  logit <- list(name = "logit", parameters = list(), nuisance = double())
  # Against a response of 0, the slope of the expected loss is the expected chance.
  shifted <- unlist(lapply(thresholds, function(threshold) moments[, 1] - threshold))
  shifted <- cbind(shifted, rep(moments[, 2], length(thresholds)))
  tails <- cpp_expected_losses(logit, double(nrow(shifted)), shifted, control)[, 2]
  matrix(tails, nrow(moments), length(thresholds))
}

sampled_tails <- function(posterior, slots, thresholds, control) {
  picked <- evenly(posterior$draws, chance_draws)
  tails <- matrix(0, cell_count(slots), length(thresholds))
  each_draw_block(posterior, slots, picked, control, function(block, sigma, cells) {
    for (k in seq_along(thresholds)) {
      tails[, k] <<- tails[, k] + rowSums(1 / (1 + exp(thresholds[[k]] - cells))) / length(picked)
    }
  })
  tails
}

# No level is ruled out by rounding.
level_chances <- function(tails) {
  ones <- rep(1, nrow(tails))
  pmax(cbind(ones, tails, deparse.level = 0) - cbind(tails, 0 * ones), 1e-15)
}

expected_value <- function(tails, levels) levels$values[1] + drop(tails %*% diff(levels$values))

# The same at known predictors, `eta`: a vector, or a matrix with a column for each draw.
value_at <- function(eta, thresholds, levels) {
  step <- function(threshold, gap) gap * stats::plogis(eta - threshold)
  Reduce(`+`, Map(step, thresholds, diff(levels$values)), levels$values[1])
}

level_quantile <- function(tails, probability, levels) {
  levels$values[1 + rowSums(tails > 1 - probability)]
}

level_prediction <- function(fit, slots, level) {
  levels <- fit$data$outcomes
  tails <- level_tails(fit$posterior, slots, present_control(fit))
  mean <- expected_value(tails, levels)
  squares <- rowSums(level_chances(tails) * outer(mean, levels$values, `-`)^2)
  ends <- lapply((1 + c(-level, level)) / 2, level_quantile, tails = tails, levels = levels)
  interval_frame(mean, sqrt(squares), ends[[1]], ends[[2]])
}

# Quadrature gives the spread of the expected value.
level_credible <- function(fit, slots, level) {
  law <- law_of(fit)
  mean <- law$means(fit, slots)
  link <- linear_credible(fit, slots, level)
  rule <- hermite_rule(7)
  eta <- cbind(link$lwr, link$upr, link$fit + outer(link$se, rule$nodes))
  values <- array(law$at_predictor(fit, slots, eta), dim(eta))
  squares <- drop((values[, -(1:2), drop = FALSE] - mean)^2 %*% rule$weights)
  interval_frame(mean, sqrt(squares), values[, 1], values[, 2])
}

# The values as the core takes them.
level_numbers <- function(values, levels) {
  if (is.null(levels) || isTRUE(levels$shares)) values else as.double(match(values, levels$values))
}

# A share of trials is scored for each trial, and placed by its commoner outcome.
level_scores <- function(tails, values, levels) {
  chances <- level_chances(tails)
  number <- if (isTRUE(levels$shares)) 1 + (values > 0.5) else level_numbers(values, levels)
  taken <- cbind(seq_along(values), number)
  upto <- 1 - cbind(tails, 0)[taken]
  list(
    mean = expected_value(tails, levels),
    log_score = if (isTRUE(levels$shares)) {
      rowSums(cbind(1 - values, values) * log(chances))
    } else {
      log(chances[taken])
    },
    below = upto - chances[taken], upto = upto
  )
}

# The regression of a cell's level on its predictor, over the predictor's present law.
level_sites <- function(fit, slots, values) {
  moments <- cell_moments(fit$posterior, slots, fit$control)
  mean <- moments[, 1]
  nodes <- stats::qnorm(stats::ppoints(15))
  nodes <- nodes / sqrt(mean(nodes^2))
  sd <- sqrt(pmax(moments[, 2], 1e-6))
  eta <- mean + outer(sd, nodes)
  thresholds <- cell_thresholds(fit$posterior, slots)
  expected <- value_at(eta, thresholds, fit$data$outcomes)
  squares <- value_at(eta, thresholds, list(values = fit$data$outcomes$values^2))
  slope <- pmax(drop(expected %*% nodes) / length(nodes) / sd, 1e-8)
  left <- rowMeans(squares) - rowMeans(expected)^2 - (slope * sd)^2
  list(value = mean + (values - rowMeans(expected)) / slope, variance = pmax(left, 1e-8) / slope^2)
}
