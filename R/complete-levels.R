# Predictions of binomial and ordinal values. A cell takes the level between the two thresholds that
# bracket its predictor plus logistic noise. The thresholds are held at their posterior means.

has_levels <- function(fit) !is.null(fit$data$levels)

# A list with each threshold, for each cell.
cell_thresholds <- function(posterior, slots) {
  gaps <- posterior$cols$own
  if (NROW(gaps) == 0) {
    return(list(0))
  }
  needed <- unique(slots$col)
  cuts <- matrixStats::rowCumsums(
    cbind(double(length(needed)), t(exp(gaps[, needed, drop = FALSE])))
  )
  cuts <- cuts - rowMeans(cuts)
  spreads <- exp(posterior$rows$own[slots$row])
  col <- match(slots$col, needed)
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
    tails[linked, ] <- normal_tails(posterior, lapply(slots[c("row", "col")], `[`, linked), control)
  }
  tails
}

normal_tails <- function(posterior, slots, control) {
  thresholds <- cell_thresholds(posterior, slots)
  moments <- cell_moments(posterior, slots, control)
  logit <- list(name = "logit", parameters = list(), own = double())
  # Against a response of 0, the slope of the expected loss is the expected chance.
  shifted <- unlist(lapply(thresholds, function(threshold) moments[, 1] - threshold))
  shifted <- cbind(shifted, rep(moments[, 2], length(thresholds)))
  tails <- cpp_expected_losses(logit, double(nrow(shifted)), shifted, control)[, 2]
  matrix(tails, nrow(moments), length(thresholds))
}

sampled_tails <- function(posterior, slots, thresholds, control) {
  picked <- evenly(posterior$draws, chance_draws)
  tails <- matrix(0, length(slots$row), length(thresholds))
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

# An interval_frame() for the expected value, or for a new observation.
level_intervals <- function(fit, slots, interval, level) {
  levels <- fit$data$levels
  control <- present_control(fit)
  tails <- level_tails(fit$posterior, slots, control)
  mean <- expected_value(tails, levels)
  if (interval == "prediction") {
    squares <- rowSums(level_chances(tails) * outer(mean, levels$values, `-`)^2)
    ends <- lapply((1 + c(-level, level)) / 2, level_quantile, tails = tails, levels = levels)
    return(interval_frame(mean, sqrt(squares), ends[[1]], ends[[2]]))
  }
  link <- link_intervals(fit$posterior, slots, level, control)
  # Gauss-Hermite quadrature gives the spread of the expected value.
  nodes <- c(-3.750440, -2.366759, -1.154405, 0, 1.154405, 2.366759, 3.750440)
  weights <- c(0.000548269, 0.0307571, 0.2401232, 0.4571429, 0.2401232, 0.0307571, 0.000548269)
  eta <- cbind(link$lwr, link$upr, link$fit + outer(link$se, nodes))
  values <- value_at(eta, cell_thresholds(fit$posterior, slots), levels)
  dim(values) <- dim(eta)
  squares <- drop((values[, -(1:2), drop = FALSE] - mean)^2 %*% weights)
  interval_frame(mean, sqrt(squares), values[, 1], values[, 2])
}

# A new observation of each cell, given its predictor.
drawn_levels <- function(fit, eta, slots, thresholds) {
  levels <- fit$data$levels
  drawn <- family_of(fit)$draw(eta, thresholds, list(trials = slots$frequency))
  if (isTRUE(levels$shares)) drawn else levels$values[drawn]
}

level_sentence <- function(fit) {
  labels <- fit$data$levels$labels
  if (isTRUE(fit$data$levels$shares)) {
    return(paste0("The binomial family gives the chance of ", listed(labels[2]), "."))
  }
  paste0("The ordinal family has ", length(labels), " levels: ", listed(labels), ".")
}
