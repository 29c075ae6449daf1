# Simulation-based calibration of the samplers with latent variables, on a 6 x 4 matrix.

priors <- list(
  component_prior = list(shape = 3, rate = 2), offset_prior = list(shape = 3, rate = 1, level = 0),
  level_variance = 0.5, noise_prior = list(shape = 4, rate = 3)
)

prior_matrix <- function() {
  scales <- sqrt(rinverse_gamma(2, priors$component_prior))
  offsets <- Map(
    rnorm, c(6, 4), rnorm(2, sd = sqrt(0.5)), sqrt(rinverse_gamma(2, priors$offset_prior))
  )
  matrix(rnorm(12), 6) %*% (scales^2 * matrix(rnorm(8), 2)) + outer(offsets[[1]], offsets[[2]], `+`)
}

# 39 draws for the `cells`, under the true priors and the model's `changes`.
calibration_draws <- function(cells, family, changes, levels = NULL) {
  axes <- list(list(size = 6), list(size = 4))
  request <- sampler_request(new_cells(indexed(cells), axes, "dense", outcomes = levels), 2, family)
  problem <- sampler_problem(request)
  problem$model$units[c("centre", "scale")] <- list(0, 1)
  problem$model <- Reduce(modifyList, list(problem$model, priors, changes))
  control <- qb_control(1, iterations = 440, warmup = 50, chains = 1, progress = FALSE)
  control$draw_memory <- 39 * 8 * 12 * 3
  result <- sampled_arrays(problem, request, control, 2)
  result$cells <- cpp_draw_cells(result$posterior, indexed(all_cells(matrix(0, 6, 4))), control)
  result
}

# Each cell but the third, twice.
seen <- lapply(all_cells(matrix(0, 6, 4))[-3, ], rep, 2)
at_seen <- function(truth) truth[cbind(seen$row, seen$col)]

cell_ranks <- function(truth, result) {
  cells <- rbind(c(truth), result$cells)
  cbind(seen = cells[, 1], unseen = cells[, 3], size = rowSums(cells^2))
}

expect_calibrated <- function(run) {
  withr::local_seed(1)
  expect_gt(min(calibration_p_values(run, 300)), 1e-3)
}

test_that("the binomial sampler passes calibration, with several trials in a cell", {
  expect_calibrated(function() {
    truth <- prior_matrix()
    trials <- rep_len(c(1, 3), 46)
    cells <- c(
      seen, list(value = rbinom(46, trials, plogis(at_seen(truth))) / trials, weights = trials)
    )
    cell_ranks(truth, calibration_draws(cells, "binomial", list(), two_levels(NULL)))
  })
})

test_that("the ordinal sampler passes it, for its thresholds too", {
  gap_prior <- list(mean = c(0, 0.3), sd = c(0.3, 0.3))
  expect_calibrated(function() {
    truth <- prior_matrix()
    nuisance <- c(
      rnorm(2, gap_prior$mean, gap_prior$sd), rinverse_gamma(2, list(shape = 1, rate = 0.01))
    )
    spreads <- rnorm(6, sd = sqrt(nuisance[3]))
    gaps <- matrix(rnorm(8, nuisance[1:2], sqrt(nuisance[4])), 2)
    cuts <- apply(rbind(0, exp(gaps)), 2, function(gaps) cumsum(gaps) - mean(cumsum(gaps)))
    latent <- (at_seen(truth) + rlogis(46)) / exp(spreads[seen$row])
    cells <- c(seen, list(value = 1 + rowSums(latent > t(cuts)[seen$col, ])))
    levels <- list(labels = letters[1:4], values = 1:4)
    result <- calibration_draws(cells, "ordinal", list(response = list(prior = gap_prior)), levels)
    drawn <- result$observations
    cbind(
      cell_ranks(truth, result), rbind(nuisance, t(drawn$nuisance)), c(spreads[1], drawn$rows[, 1]),
      c(gaps[1, 1], drawn$cols[c(TRUE, FALSE), 1])
    )
  })
})

test_that("the Student-t sampler passes it, for its scale and its tail too", {
  response <- list(
    prior = list(mean = c(-0.5, 1), sd = c(0.4, 0.7)), parameters = list(least = 1e-9)
  )
  expect_calibrated(function() {
    truth <- prior_matrix()
    nuisance <- rnorm(2, response$prior$mean, response$prior$sd)
    cells <- c(seen, list(value = at_seen(truth) + exp(nuisance[1]) * rt(46, 1 + exp(nuisance[2]))))
    result <- calibration_draws(cells, "student", list(response = response))
    cbind(cell_ranks(truth, result), rbind(nuisance, t(result$observations$nuisance)))
  })
})

test_that("the sampler of sittings passes it", {
  prior <- list(shape = 3, rate = 2)
  day <- rep(1:2, each = 23)
  minute <- seen$col > 2
  expect_calibrated(function() {
    truth <- prior_matrix()
    variances <- rinverse_gamma(2, prior)
    sigma <- sqrt(rinverse_gamma(1, priors$noise_prior))
    shifts <- rnorm(24, sd = sqrt(variances[1]))[seen$row + 6 * (day - 1) + 12 * minute] +
      rnorm(12, sd = sqrt(variances[2]))[seen$row + 6 * (day - 1)]
    value <- at_seen(truth) + shifts + rnorm(46, sd = sigma)
    cells <- c(seen, list(value = value, time = 86400 * day + 3600 * minute))
    result <- calibration_draws(cells, "gaussian", list(sittings = list(prior = prior)))
    cbind(
      cell_ranks(truth, result), rbind(variances, t(result$observations$variances)),
      c(sigma, result$posterior$noise$draws)
    )
  })
})
