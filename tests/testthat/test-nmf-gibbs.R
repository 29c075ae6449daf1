# One run of calibration, on a 4 x 3 matrix of rank 2 with a hole. The sampler is given the true
# model, with `changes`.
nmf_calibration <- function(entries, scales, changes = list(), alpha = 1) {
  noise <- list(shape = 4, rate = 3)
  draw_entries <- switch(entries,
    exponential = rexp,
    truncated_gaussian = function(n) qnorm(runif(n, pnorm(0, 0.5, sqrt(0.5)), 1), 0.5, sqrt(0.5)),
    heavy_tail = function(n) runif(n)^(-1 / 3) - 1
  )
  draw_scales <- switch(scales,
    inverse_gamma = function() 1 / rgamma(2, 5, 4),
    gamma = function() rgamma(2, 5, 4),
    uniform = function() runif(2, 0, 1.5)
  )
  prior <- modifyList(
    qb_prior_nmf(entries, scales),
    list(shape = 5, rate = 4, upper = 1.5, location = 0.5, tail = 4)
  )
  settings <- list(rank = 2L, alpha = 1, prior = prior)
  control <- qb_control(1, iterations = 372, warmup = 60, chains = 1, progress = FALSE)
  function() {
    gamma <- draw_scales()
    u <- matrix(draw_entries(8), 4) %*% diag(gamma)
    v <- matrix(draw_entries(6), 3) %*% diag(gamma)
    sigma <- sqrt(rinverse_gamma(1, noise))
    y <- replace(tcrossprod(u, v) + rnorm(12, sd = sigma / sqrt(alpha)), 3, NA)

    data <- grid_data(y, control)
    problem <- gaussian_problem(data, "gibbs", settings, matrix(0, 3, 0), control)
    problem$input <- core_grid(data, 1)
    problem$model[c("noise_prior", "prior")] <- list(
      tempered_noise(noise, alpha, 11), core_nmf_prior(modifyList(prior, changes), 1)
    )
    problem$model$alpha <- changes$alpha %||% alpha
    plan <- function(rank) list(watched = cells_of(1L, 1L), kept = 39L)
    result <- sample_job(
      problem, resolve_control(control), optimiser_control(inner_control(control), problem), plan
    )
    cells <- rbind(
      c(tcrossprod(u, v)), cpp_draw_cells(result$posterior, indexed(all_cells(y)), control)
    )
    cbind(
      sigma = c(sigma, result$sigma), seen = cells[, 1], unseen = cells[, 3],
      total = rowSums(cells),
      error = colSums((t(cells) - c(y))^2, na.rm = TRUE),
      scales = c(sum(gamma * colSums(v)), colSums(result$scales))
    )
  }
}

for (k in seq_len(nrow(nine_priors))) {
  prior <- nine_priors[k, ]
  test_that(paste("the sampler is calibrated under", prior$entries, "and", prior$scales), {
    withr::local_seed(k)
    expect_gt(min(calibration_p_values(nmf_calibration(prior$entries, prior$scales), 300)), 2e-4)
  })
}

test_that("the sampler is calibrated at an alpha below 1, and only at the one that it is given", {
  withr::local_seed(1)
  p_value <- function(changes) {
    min(calibration_p_values(nmf_calibration("exponential", "gamma", changes, alpha = 0.5), 300))
  }
  expect_gt(p_value(list()), 2e-4)
  expect_lt(p_value(list(alpha = 1)), 1e-5)
})

test_that("calibration fails when a conditional is broken", {
  withr::local_seed(1)
  for (changes in list(list(location = 0), list(shape = 3))) {
    run <- nmf_calibration("truncated_gaussian", "gamma", changes)
    expect_lt(min(calibration_p_values(run, 300)), 1e-5)
  }
})

test_that("the sampler's intervals cover the true cells", {
  data <- nonnegative_data(120, 90, rank = 4, sd = 1)
  fit <- briefly(
    qb_nmf(data$y, "gibbs", control = qb_control(seed = 1, iterations = 400, chains = 2))
  )
  coverage <- covered(predict(fit, interval = "credible", level = 0.9), data$truth)
  expect_gt(coverage, 0.87)
  expect_lt(coverage, 0.94)
})

test_that("draws are aligned before the factors are averaged", {
  # Labels switch freely here, and unaligned components would both average to (1/2, 1/2).
  fit <- briefly(qb_nmf(
    diag(c(4, 3)), "gibbs",
    rank = 2, sigma = 0.8, prior = qb_prior_nmf(shape = 20, rate = 20),
    control = qb_control(seed = 1, iterations = 8000)
  ))
  expect_gt(min(apply(qb_factors(fit)$v, 2, max)), 0.68)
})
