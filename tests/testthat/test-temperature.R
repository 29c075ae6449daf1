test_that("SafeBayes lowers the risk of a wrong model, and spares a right one", {
  withr::local_seed(1)
  truth <- rep(c(0.1, 0), c(4, 46))
  risks <- replicate(6, {
    x <- matrix(rnorm(5000), 100)
    data <- data.frame(y = x %*% truth + rnorm(100, sd = sqrt(0.05)), x) * (runif(100) < 0.5)
    sapply(list(1, "auto"), function(alpha) {
      0.05 + sum((coef(quietly(qb_glm(y ~ 0 + ., data, alpha = alpha))) - truth)^2)
    })
  })
  expect_lt(mean(risks[2, ]), 0.65 * mean(risks[1, ]))
  for (model in list(list(hit ~ a + b, binomial()), list(count ~ a + b, poisson()))) {
    expect_gte(
      qb_glm(model[[1]], regression_data(500), model[[2]], alpha = "auto")$settings$alpha, 0.5
    )
  }
})

test_that("SafeBayes scores each row by the posterior of the rows before it", {
  data <- regression_data(40)
  fit <- qb_glm(
    y ~ 1, data, alpha = "auto", sigma = 2, prior = qb_prior_normal(sd = 1),
    control = qb_control(seed = 3)
  )
  y <- data$y[withr::with_seed(3, sample.int(40))]
  ends <- unique(ceiling(40 * 1.25^(-10:0)))
  seen <- rep(head(ends, -1), diff(ends))
  expected <- sapply(fit$path$alpha, function(alpha) {
    variance <- 1 / (1 + alpha * seen / 4)
    mean(
      ((y[-seq_len(ends[1])] - variance * alpha * cumsum(y)[seen] / 4)^2 + variance) / 8 + log(2)
    )
  })
  expect_equal(fit$path$loss, expected, tolerance = 1e-3)
})

test_that("matrix models cool a fit whose noise was understated, and keep the path", {
  local_null_device()
  cases <- list(
    list(qb_complete, low_rank_data(60, 50, sd = 1)), list(qb_nmf, nonnegative_data(60, 50, sd = 1))
  )
  for (case in cases) {
    fit_at <- function(alpha, ...) briefly(case[[1]](case[[2]]$y, ..., sigma = 0.6, alpha = alpha))
    auto <- fit_at("auto", control = qb_control(seed = 1))
    expect_lt(auto$settings$alpha, 1)
    expect_identical(fitted(auto), fitted(fit_at(auto$settings$alpha)))
    expect_lt(rmse(fitted(auto), case[[2]]$truth), rmse(fitted(fit_at(1)), case[[2]]$truth))
    expect_identical(plot(auto, "path"), auto$path)
    expect_identical(fit_at("auto", "gibbs", control = short_chains())$path, auto$path)
  }
  expect_error(plot(fit_at(1), "path"), "not chosen")
  expect_error(fit_at("best"), '"auto"')
})

test_that("calibration finds the sandwich's standard error under uneven noise", {
  withr::local_seed(1)
  x <- rnorm(1500)
  data <- data.frame(x, y = x + rnorm(1500) * (0.3 + abs(x)))
  fit <- qb_calibrate(qb_glm(y ~ x, data), "x", resamples = 1500)
  sandwich <- sqrt(sum((x - mean(x))^2 * residuals(lm(y ~ x, data))^2)) / sum((x - mean(x))^2)
  expect_equal(posterior_sd(fit)[["x"]] / sandwich, 1, tolerance = 0.08)
  expect_equal(coef(update(fit)), coef(fit))
  expect_output(print(fit), "95% interval of x is calibrated")
})

test_that("calibration finds the bootstrap's interval for a median, from any temperature", {
  withr::local_seed(1)
  data <- data.frame(y = rnorm(2000))
  fit <- qb_calibrate(qb_learn(y ~ 1, data, "quantile", lambda = 100), 1)
  errors <- replicate(1000, median(sample(data$y, replace = TRUE))) - median(data$y)
  expect_equal(
    diff(c(confint(fit))) / 2 / quantile(abs(errors), 0.95, names = FALSE), 1, tolerance = 0.2
  )
  expect_error(qb_calibrate(qb_learn(y > 0 ~ 1, data), 1), "no true values")
})

test_that("calibration refuses what resampling cannot measure", {
  data <- transform(regression_data(60), rare = seq_along(y) <= 2)
  expect_error(qb_calibrate(qb_glm(y ~ rare, data), 2), "about 2 rows")
  expect_error(qb_calibrate(qb_glm(y ~ b, data), 2, 0.999), "resamples")
  expect_error(quietly(qb_calibrate(qb_glm(2 * b ~ b, data), 2)), "No temperature")
})

test_that("a calibrated fit plots its search", {
  local_null_device()
  fit <- qb_glm(dist ~ speed, cars, control = qb_control(seed = 1))
  fit <- qb_calibrate(fit, "speed", resamples = 100)
  expect_identical(plot(fit, "path"), fit$calibration$path)
})
