# NMF with Student's t noise, which is Gaussian NMF with a weight for each cell. Pilot fits find
# these `robustness` weights and the degrees of freedom, in turn.

engines$student_nmf <- function() {
  engine <- utils::modifyList(engines$nmf(), list(
    subject = "NMF with Student's t", families = "student",
    takes = c("sigma", "noise", "weights", "prior"), lends = c("sigma", "noise"),
    advice = "Leave it out.",
    prepare = with_robust_noise, projection = robust_projection,
    refit_settings = function(settings, fit) {
      c(with_learnt_levels(settings, fit), learnt_robustness(fit))
    }
  ))
  replace(engine, "finish", list(c(with_freedom, engine$finish)))
}

# With fewer, a narrow table's rows would fit some cells exactly and call the rest outliers.
freedom_range <- c(4, 100)

# The first rounds only find gross outliers, and start afresh. Otherwise one of those, while it
# still had some weight, could decide which optimum the fit ends in.
cold_rounds <- 4
cold_freedom <- 16
most_reweightings <- 15
settled_weights <- 0.01

# Weak components drift for long. If a warm round stopped by a tolerance, a slight change in the
# data would change how far they got.
warm_sweeps <- 40

with_robust_noise <- function(request, control) {
  request$data$matrix <- dense_grid(
    request$data$matrix, "Student's t, with a weight for every cell,"
  )
  request$settings <- chosen(control, "robust", robust_settings(request, without_run(control)))
  request
}

robust_settings <- function(request, control) {
  data <- request$data
  given <- request$settings
  if (identical(given$alpha, "auto")) request$settings$alpha <- 1
  if (length(c(data$precisions, given$sigma)) > 0) {
    request$settings$noise <- request$settings$noise %||% "shared"
  }
  request$settings$robustness <- first_robustness(data)
  for (round in seq_len(most_reweightings)) {
    is_cold <- round < cold_rounds
    # Against a small, given noise, outliers that still have some weight would pay for components.
    request$settings["sigma"] <- list(if (!is_cold) given$sigma)
    if (round %in% c(1, cold_rounds)) request <- with_noise_levels(request, control)
    pilot <- robust_pilot(
      gaussian_problem(data, "vb", request$settings, request$known, control), data, control
    )
    freedom <- if (is_cold) cold_freedom else likeliest_freedom(
      pilot$squares, request$settings$sigma
    )
    last <- request$settings$robustness
    request$settings[c("freedom", "robustness")] <- list(
      freedom, student_weights(pilot$squares, freedom)
    )
    request$settings$first_factors <- if (!is_cold) pilot$factors
    if (!is_cold && mean(abs(request$settings$robustness - last)) < settled_weights) break
  }
  replace(request$settings, "alpha", given$alpha)
}

# Cells far above most of their column start with little weight, so that none can claim a component.
first_robustness <- function(data) {
  sizes <- abs(data$matrix) * sqrt(data$precisions %||% 1)
  usual <- 2 * matrixStats::colQuantiles(replace(sizes, sizes == 0, NA), probs = 0.9, na.rm = TRUE)
  weights <- pmin(rep(usual, each = nrow(sizes)) / unname(sizes), 1)^4
  pmax(replace(weights, is.na(weights), 1), 1e-12)
}

# Each cell's expected squared error over its noise's variance, and the `factors` of the core.
robust_pilot <- function(problem, data, control) {
  length <- if (!is.null(problem$model$start)) list(iterations = warm_sweeps, tolerance = 0)
  result <- optimise_job(problem, utils::modifyList(pilot_control(control), as.list(length)))
  part <- function(name) {
    lapply(
      result$posterior$modes, function(mode) t(mode[[name]][, -ncol(mode$factors), drop = FALSE])
    )
  }
  means <- part("factors")
  kept <- seq_len(ncol(means[[1]])) <= ncol(problem$model$known$means) | !is_few_cells(means)
  means <- lapply(means, function(side) side[, kept, drop = FALSE])
  variances <- lapply(part("covariance"), function(side) side[, kept, drop = FALSE])
  inner <- whitened(data, problem$whitening, control)
  errors <- (used_part(inner) / problem$units$scale - tcrossprod(means[[1]], means[[2]]))^2 +
    tcrossprod(
      variances[[1]], means[[2]]^2 + variances[[2]]
    ) + tcrossprod(means[[1]]^2, variances[[2]])
  squares <- matrix(NA_real_, nrow(data$matrix), ncol(data$matrix))
  squares[data$axes[[1]]$used, data$axes[[2]]$used] <- errors / result$last_sigma^2
  list(
    squares = squares * (problem$whitening$cell_weights %||% 1),
    factors = if (sum(kept) > ncol(problem$model$known$means)) stats::setNames(means, c("u", "v"))
  )
}

# A component that lies in so few cells is those cells' error.
is_few_cells <- function(factors) {
  spreads <- lapply(factors, function(side) shares_of(colSums(side^2)^2, colSums(side^4)))
  spreads[[1]] * spreads[[2]] < 6
}

# A scale that is not given is fitted with it, or else the two would creep towards their place.
likeliest_freedom <- function(squares, sigma) {
  errors <- sqrt(stats::na.omit(squares[evenly(length(squares), 2e4)]))
  misfit <- function(log_df) {
    df <- exp(log_df)
    scale <- 1
    for (step in seq_len(if (is.null(sigma)) 8 else 0)) {
      scale <- sqrt(stats::weighted.mean(errors^2, 1 / (df + (errors / scale)^2)))
    }
    mean(log(scale) - stats::dt(errors / scale, df, log = TRUE))
  }
  exp(stats::optimize(misfit, log(freedom_range), tol = 0.02)$minimum)
}

# The precision that each cell is expected to have. A hole keeps 1.
student_weights <- function(squares, freedom) {
  pmax(replace((freedom + 1) / (freedom + squares), is.na(squares), 1), 1e-12)
}

# As the family reads them: see R/family-student.R.
with_freedom <- function(fit, work) {
  freedom <- work$problem$freedom
  fit$posterior$nuisance <- list(mean = c(log(fit$posterior$noise$sigma), log(freedom - 1)))
  fit$settings$family$learnt <- list(parameters = list(least = 0))
  fit
}

robustness_weights <- function(fit, cells = observed_cells(fit$data)) {
  weigh <- family_of(fit)$robustness
  if (is.null(weigh)) {
    return(NULL)
  }
  slots <- full_slots(fit$data, cells)
  moments <- cell_moments(fit$posterior, slots, present_control(fit))
  parameters <- if (is_grid(fit$data)) inner_parameters(fit, slots) else family_parameters(fit)
  weigh((inner_values(fit, slots, cells$value) - moments[, 1])^2, parameters)
}

learnt_robustness <- function(fit) {
  freedom <- family_parameters(fit)$df
  cells <- observed_cells(fit$data)
  weights <- matrix(1, nrow(fit$data$matrix), ncol(fit$data$matrix))
  weights[index_matrix(cells)] <- pmax(robustness_weights(fit, cells) * (1 + 1 / freedom), 1e-12)
  list(freedom = freedom, robustness = weights)
}

# Each new row has its own weights, under the fit's degrees of freedom.
robust_projection <- function(fit, data, method, known, control) {
  data$matrix <- dense_grid(data$matrix, "Student's t, with a weight for every cell,")
  freedom <- family_parameters(fit)$df
  weights <- array(1, dim(data$matrix))
  for (round in seq_len(2 * most_reweightings)) {
    # An outlier must not raise its row's level before it is found.
    problem <- gaussian_projection(
      fit, data, "vb", known, control, weights, round > most_reweightings
    )
    weights <- student_weights(robust_pilot(problem, data, control)$squares, freedom)
  }
  c(gaussian_projection(fit, data, method, known, control, weights), list(freedom = freedom))
}
