forecast_at <- function(x, row, ...) {
  fit <- quietly(qb_complete(ts(rbind(x, array(NA, c(row - nrow(x), ncol(x))))), ...))
  list(fit = fit, cells = cbind(row, seq_len(ncol(x))))
}

forecast_errors <- function(forecast) predict(forecast$fit, forecast$cells, "prediction")$se

test_that("a series that moves in proportion to its level is forecast so", {
  withr::local_seed(1)
  ratios <- replicate(12, {
    x <- cbind(100 * exp(cumsum(rnorm(60, 0.05, 0.05))))
    forecast_errors(forecast_at(x, 61)) / (0.05 * x[60])
  })
  expect_close(median(ratios), 1, 0.15)
})

test_that("draws of such a forecast agree with its interval, and gaps are left alone", {
  withr::local_seed(1)
  x <- replace(cbind(100 * exp(cumsum(rnorm(60, 0.05, 0.05)))), 55, NA)
  forecast <- forecast_at(x, 66)
  draws <- simulate(forecast$fit, 2000, seed = 1, newdata = forecast$cells)
  expect_close(sd(unlist(draws)), forecast_errors(forecast), 0.06)
  plain <- forecast
  plain$fit$posterior$order$growth <- NULL
  expect_gt(forecast_errors(forecast), 1.2 * forecast_errors(plain))
  gap <- function(forecast) predict(forecast$fit, cbind(55, 1), "prediction")
  expect_equal(gap(forecast), gap(plain))
})

test_that("the power of the level is found, and is 0 for even noise", {
  withr::local_seed(1)
  series <- rep(1:2, each = 500)
  for (power in c(0, 0.5, 1)) {
    values <- rep(seq(1e2, 1e4, length.out = 500), 2)
    values <- values + 0.02 * series * values^power * rnorm(1000)
    expect_lt(abs(movement_power(values, series) - power), 0.1)
  }
  expect_equal(movement_power(double(), integer()), 0)
  expect_equal(movement_power(rep(3, 20), rep(1, 20)), 0)
})

test_that("series in different units share their rough times", {
  withr::local_seed(1)
  steps <- matrix(rnorm(600), 120) * rep(c(1, 5), c(90, 30))
  units <- 10^(0:4)
  x <- sweep(apply(steps, 2, cumsum), 2, units, `*`)
  expect_close(mean(forecast_errors(forecast_at(x, 121, scale = TRUE)) / units), 5, 0.2)
})

test_that("forecasts of short series cover, whatever kind of curve they follow", {
  withr::local_seed(1)
  kinds <- list(
    walk = \() cumsum(rnorm(21)), bending = \() cumsum(cumsum(rnorm(21, 0, 0.2)) + rnorm(21)),
    growing = \() exp(cumsum(rnorm(21, 0.05, 0.06)))
  )
  coverage <- vapply(kinds, function(series) {
    mean(replicate(60, {
      y <- series()
      fit <- quietly(qb_complete(ts(y[1:15])))
      covered(predict(fit, cbind(16:21, 1), "prediction", 0.9), y[16:21])
    }))
  }, 0)
  expect_close(unname(coverage), rep(0.9, 3), 0.11, 1)
})

test_that("a lone series is forecast even if its neighbours are unalike", {
  withr::local_seed(1)
  y <- rnorm(200, 5, 2)
  forecast <- predict(quietly(qb_complete(ts(y))), cbind(201, 1), "prediction")
  expect_close(c(forecast$fit, forecast$se), c(5, 2), 0.15)
})

test_that("a few short series keep their dates, though their trends cancel", {
  table <- data.frame(
    series = rep(c("a", "b"), each = 5), date = as.Date("2020-01-01") + 0:4,
    y = c(10, 12, 15, 16, 19, 30, 29, 27, 24, 23)
  )
  later <- data.frame(series = c("a", "b"), date = as.Date("2020-01-06"))
  expect_close(quietly(predict(qb_complete(y ~ series + date, table), later)), c(21, 21), 1, 1)
  wide <- quietly(qb_complete(table[1:5, c("date", "y")]))
  expect_error(predict(wide, later["date"]), "name of its series")
})

for (family in c("poisson", "negative_binomial")) {
  test_that(paste("a short series of", family, "counts is forecast along its growth"), {
    fit <- quietly(qb_complete(ts(10 * 2^(0:5)), family = family))
    expect_close(predict(fit, cbind(6:7, 1)) / c(320, 640), c(1, 1), 0.15)
  })

  test_that(paste("far forecasts of", family, "counts agree with their draws"), {
    fit <- quietly(qb_complete(ts(c(3, 5, 4, 7, 12, 16)), family = family))
    cells <- cbind(c(12, 30), 1)
    draws <- as.matrix(simulate(fit, 8000, seed = 1, newdata = cells))
    found <- predict(fit, cells, "prediction", 0.8)
    expect_close(rowMeans(draws <= found$upr), c(0.9, 0.9), 0.02, 1)
    expect_close(predict(fit, cells, at_least = 20), rowMeans(draws >= 20), 0.03, 1)
    expect_close(found$fit / matrixStats::rowMedians(draws), c(1.25, 1.25), 0.2)
  })
}

test_that("a bursty series of counts that does not grow is forecast at its mean", {
  withr::local_seed(1)
  y <- rpois(600, exp(3 + stats::arima.sim(list(ar = 0.7), 600)))
  forecast <- predict(quietly(qb_complete(ts(y), family = "poisson")), cbind(630, 1))
  expect_close(forecast / exp(3 + 1 / (1 - 0.7^2) / 2), 1, 0.3)
})
