# Past 256 columns the core shares one Hessian between its tasks, and inverts it by halves.

test_that("a wide linear model has its closed form, on any number of threads", {
  withr::local_seed(1)
  x <- matrix(rnorm(2200 * 531), 2200) + rnorm(2200)
  y <- drop(x %*% rnorm(531)) + rnorm(2200)
  weights <- rep(1:2, 1100)
  fit_on <- function(threads) {
    qb_glm(
      y ~ 0 + x,
      sigma = 2, weights = weights, prior = qb_prior_normal(sd = 3),
      control = qb_control(threads, seed = 1)
    )
  }
  fit <- fit_on(2)
  covariance <- solve(crossprod(x, weights * x) / 4 + diag(531) / 9)
  expect_equal(unname(vcov(fit)), covariance, tolerance = 1e-8)
  expect_equal(
    unname(coef(fit)), drop(covariance %*% crossprod(x, weights * y)) / 4, tolerance = 1e-8
  )
  expect_identical(fit_on(1)$posterior, fit$posterior)
})
