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

test_that("a linear model has its closed form however its size falls on the kernels' tiles", {
  for (size in list(c(5, 1), c(24, 3), c(25, 4), c(241, 13), c(1001, 66))) {
    x <- matrix(rnorm(prod(size)), size[1]) + rnorm(size[1])
    y <- rnorm(size[1])
    weights <- rep_len(c(1, 2, 0.5), size[1])
    covariance <- solve(crossprod(x, weights * x) + diag(size[2]))
    mean <- drop(covariance %*% crossprod(x, weights * y))
    for (kernels in c("auto", "avx2", "portable")) {
      control <- qb_control(kernels = kernels)
      fit <- quietly(qb_glm(
        y ~ 0 + x,
        sigma = 1, weights = weights, prior = qb_prior_normal(sd = 1), control = control
      ))
      expect_equal(unname(vcov(fit)), covariance, tolerance = 1e-8)
      expect_equal(unname(coef(fit)), mean, tolerance = 1e-8)
      moments <- cpp_predictor_moments(
        glm_problem(fit, control)$design, list(mean = mean, root = t(chol(covariance))), control
      )
      expect_equal(moments, cbind(x %*% mean, rowSums(x %*% covariance * x)))
    }
  }
})

test_that("a value that is not finite is found anywhere in a column, and a huge one passes", {
  for (place in 1:9) {
    for (value in c(NA, NaN, Inf, -Inf)) expect_false(cpp_all_finite(replace(1:9, place, value)))
  }
  expect_true(cpp_all_finite(rep(.Machine$double.xmax, 9)))
})
