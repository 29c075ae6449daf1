test_that("the prior learns its share of zeros, and positive cells are then covered", {
  withr::local_seed(1)
  factor <- function(lines) matrix(rexp(lines * 8) * (runif(lines * 8) < 0.3), lines)
  truth <- tcrossprod(factor(120), factor(90))
  y <- truth + rnorm(length(truth), sd = 0.2)
  cells <- which(truth > 0, arr.ind = TRUE)
  fits <- list(qb_nmf(y), briefly(qb_nmf(y, "gibbs", control = short_chains())))
  for (fit in fits) {
    expect_close(mean(fit$posterior$zeros), 0.7, 0.07, 1)
    expect_gt(covered(predict(fit, cells, "credible", 0.9), truth[cells]), 0.84)
  }
  expect_lt(max(diff(qb_nmf(y, rank = 8, control = sweeps(60))$trace$objective)), 1e-4)
  expect_null(qb_nmf(y, prior = qb_prior_nmf(rate = 1))$posterior$zeros)
  expect_null(qb_nmf(nonnegative_data()$y)$posterior$zeros)
})

test_that("an entry that may be 0 has the posterior that quadrature gives", {
  v <- cbind(c(1, 0.5, 2))
  y <- t(c(0.9, -0.2, 1.1))
  slab <- function(power) {
    mass <- function(u) 0.4 * dexp(u, 1 / 2) * exp(-0.7 * sum((y - u * c(v))^2) / 2)
    integrate(function(u) u^power * vapply(u, mass, 0), 0, 30)$value
  }
  spike <- 0.6 * exp(-0.7 * sum(y^2) / 2)
  moments <- c(slab(1), slab(2)) / (slab(0) + spike)
  control <- qb_control(1, 1, iterations = 40010, warmup = 10, chains = 1, progress = FALSE)
  problem <- list(
    maker = "cpp_nmf_job", input = core_grid(grid_data(y, control), 1),
    model = list(
      alpha = 0.7, sigma = 1, prior = core_nmf_prior(qb_prior_nmf(rate = 1), 1), ceiling = 1,
      known = list(means = v, variances = 0 * v, scales = 2, zeros = 0.6),
      fixed_rank = TRUE, variational = TRUE
    )
  )
  entry <- lapply(optimise_job(problem, pilot_control(control))$posterior$modes[[1]], `[`, 1)
  expect_close(c(entry$factors, entry$factors^2 + entry$covariance), moments, 1e-4)
  plan <- function(rank) list(watched = cells_of(1L, 1L), kept = 40000L)
  sampled <- sample_job(problem, resolve_control(control), pilot_control(control), plan)
  draws <- sampled$posterior$modes[[1]]$factors[, 1]
  expect_close(c(mean(draws), mean(draws^2)), moments, 0.04)
  expect_close(mean(draws == 0), spike / (slab(0) + spike), 0.02)
})
