# One run of calibration. The sampler is given the true model, with `changes`. With `extras` the
# rows have a covariate, and each column a noise level. `prior_weights` widen the rows' priors.
completion_calibration <- function(changes = list(), extras = FALSE, alpha = 1, both = FALSE,
                                   prior_weights = rep(1, 6)) {
  model <- list(
    component_prior = list(shape = 3, rate = 2), noise_prior = list(shape = 4, rate = 3),
    offset_prior = list(shape = 3, rate = 1, level = 0), level_variance = 0.5,
    relevance_prior = list(shape = 3, rate = 2)
  )
  covariate <- rep(c(-1, 1), 3)
  if (extras) model[c("row_covariates", "uneven_cols")] <- list(cbind(covariate), TRUE)
  if (both) model[c("uneven_rows", "uneven_cols")] <- TRUE
  observed <- outer(1:6, 1:4, `+`) %% 4 != 0
  function() {
    scales <- sqrt(rinverse_gamma(2, model$component_prior))
    u <- matrix(rnorm(12) / sqrt(prior_weights), 6) %*% diag(scales)
    v <- matrix(rnorm(8), 4) %*% diag(scales)
    spreads <- sqrt(rinverse_gamma(2, model$offset_prior))
    offsets <- Map(
      rnorm, c(6, 4), rnorm(2, sd = sqrt(0.5)), list(spreads[1] / sqrt(prior_weights), spreads[2])
    )
    weights <- 1
    if (extras) {
      slopes <- rnorm(
        3, sd = c(scales, spreads[1]) * sqrt(rinverse_gamma(1, model$relevance_prior))
      )
      u <- u + outer(covariate, slopes[1:2])
      offsets[[1]] <- offsets[[1]] + covariate * slopes[3]
      shape <- 2^sample(-3:12, 1)
      weights <- rep(rgamma(4, shape, shape), each = 6)
    }
    if (both) {
      mild <- function(count, shape = 2^sample(6:12, 1)) rgamma(count, shape, shape)
      weights <- c(outer(mild(6), mild(4)))
    }
    sigma <- sqrt(rinverse_gamma(1, model$noise_prior))
    truth <- tcrossprod(u, v) + outer(offsets[[1]], offsets[[2]], `+`)
    y <- replace(truth + rnorm(24, sd = sigma / sqrt(alpha * weights)), !observed, NA)

    request <- sampler_request(plain_cells(y), rank = 2)
    problem <- sampler_problem(request)
    problem$model$units[c("centre", "scale")] <- list(0, 1)
    problem$model <- Reduce(modifyList, list(problem$model, model, list(
      alpha = alpha, noise_prior = tempered_noise(model$noise_prior, alpha, sum(observed)),
      row_prior_weights = if (any(prior_weights != 1)) prior_weights
    ), changes))
    control <- qb_control(1, iterations = 440, warmup = 50, chains = 1, progress = FALSE)
    control$draw_memory <- 39 * 8 * 12 * 3
    posterior <- sampled_arrays(problem, request, control, 2)$posterior
    cells <- rbind(c(truth), cpp_draw_cells(posterior, indexed(all_cells(y)), control))
    size <- function(true, side) {
      c(sum(true^2), colSums(matrix(rowSums(side$factors[, seq_len(nrow(true))]^2), 2)))
    }
    cbind(
      sigma = c(sigma, posterior$noise$draws), seen = cells[, 1], unseen = cells[, 3],
      error = colSums((t(cells) - c(y))^2, na.rm = TRUE),
      u = size(u, posterior$modes[[1]]), v = size(v, posterior$modes[[2]]),
      offset = c(offsets[[1]][1], posterior$modes[[1]]$offsets[, 1])
    )
  }
}

test_that("the sampler passes simulation-based calibration", {
  withr::local_seed(1)
  expect_gt(min(calibration_p_values(completion_calibration(), 600)), 1e-3)
})

test_that("the sampler passes it with a covariate and uneven noise too", {
  withr::local_seed(1)
  expect_gt(min(calibration_p_values(completion_calibration(extras = TRUE), 400)), 1e-3)
})

test_that("it passes with the default noise, at an alpha below 1, and with a very large row", {
  withr::local_seed(1)
  cases <- list(list(both = TRUE), list(alpha = 0.5), list(prior_weights = c(0.01, rep(1, 5))))
  for (case in cases) {
    expect_gt(min(calibration_p_values(do.call(completion_calibration, case), 300)), 5e-4)
  }
})

test_that("it passes with over-relaxed draws", {
  withr::local_seed(1)
  relaxed <- list(relaxation = relaxed_correlation)
  for (case in list(list(extras = TRUE), list(both = TRUE, prior_weights = c(0.01, rep(1, 5))))) {
    run <- do.call(completion_calibration, c(list(relaxed), case))
    expect_gt(min(calibration_p_values(run, 300)), 5e-4)
  }
})

test_that("calibration fails when a conditional is broken", {
  withr::local_seed(1)
  broken <- list(
    factors = list(alpha = 1.6), variances = list(component_prior = list(shape = 6)),
    noise = list(noise_prior = list(rate = 1.5))
  )
  for (changes in broken) {
    expect_lt(min(calibration_p_values(completion_calibration(changes), 200)), 1e-5)
  }
})

test_that("the sampler finds the rank, agrees with VB and covers the truth", {
  data <- low_rank_data(100, 80, rank = 3, observed = 0.5, sd = 1)
  fit <- qb_complete(data$y, "gibbs", control = qb_control(seed = 1, progress = FALSE))
  expect_identical(qb_rank(fit), 3L)
  expect_lt(rmse(fitted(fit), fitted(qb_complete(data$y))), 0.06)
  coverage <- covered(predict(fit, all_cells(data$y), "credible", level = 0.9), data$truth)
  expect_gt(coverage, 0.87)
  expect_lt(coverage, 0.96)
  expect_identical(fit$convergence$diagnostics$variable[1:2], c("sigma", "signal"))
})

test_that("a sampler that uses all its columns is given more", {
  request <- sampler_request(plain_cells(low_rank_data(rank = 3, observed = 0.9)$y))
  problem <- with_chains(sampler_problem(request), 3, short_chains())
  result <- briefly(fit_problem(problem, request, short_chains()))
  expect_identical(factor_count(result$posterior), 6L)
  expect_length(result$components$strength, 3)
})

test_that("chains that have not mixed warn", {
  y <- low_rank_data()$y
  control <- qb_control(iterations = 8, seed = 1)
  expect_warning(qb_complete(y, "gibbs", control = control), "R-hat")
})

test_that("kept draws stay within their budget", {
  y <- low_rank_data()$y
  fit <- briefly(qb_complete(y, "gibbs", rank = 2, control = short_chains(draw_memory = 2e4)))
  expect_identical(fit$posterior$draws, 10L)
  expect_lte(
    8 * length(unlist(lapply(setNames(fit$posterior$modes, c("rows", "cols")), `[`, 1:2))), 2e4
  )
  expect_error(qb_complete(y, "gibbs", control = short_chains(draw_memory = 100)), "draw_memory")
})

test_that("set.seed() fixes the draws", {
  y <- low_rank_data()$y
  draw <- function(seed) {
    withr::local_seed(seed)
    briefly(qb_complete(y, "gibbs", control = qb_control(iterations = 10)))$posterior
  }
  expect_identical(draw(1), draw(1))
  expect_false(identical(draw(1), draw(2)))
})
