test_that("a blend's weights are near the quasi-posterior's mean, under each loss", {
  withr::local_seed(1)
  x <- rnorm(400)
  y <- rbinom(400, 1, plogis(2 * x))
  values <- cbind(a = plogis(2 * x + rnorm(400, sd = 2)), b = plogis(2 * x + rnorm(400, sd = 2)))
  # These are even steps under the Dirichlet prior of shapes 1/2.
  grid <- qbeta(ppoints(2000), 0.5, 0.5)
  blends <- values %*% rbind(grid, 1 - grid)
  risks <- list(squared = (blends - y)^2, log = -dbinom(y, 1, blends, log = TRUE))
  for (loss in names(risks)) {
    fit <- qb_aggregate(values, y, loss)
    energy <- fit$settings$lambda * colMeans(matrix(risks[[loss]], 400))
    expect_close(coef(fit)[["a"]], weighted.mean(grid, exp(min(energy) - energy)), 0.01)
    expect_lt(summary(fit)$loss, 0.95 * min(fit$risks))
  }
  noisy <- x + cbind(rnorm(400), 2 * rnorm(400))
  for (unit in c(1e-9, 1e9)) {
    expect_close(coef(qb_aggregate(unit * noisy, unit * x, "absolute"))[[1]], 0.8, 0.06)
  }
})

y <- withr::with_seed(1, rnorm(300))
forecasts <- withr::with_seed(2, {
  y + cbind(old = rep(c(0.5, 2), c(70, 230)), new = rep(c(2, 0.5), c(70, 230))) * rnorm(600)
})

test_that("a series' weights follow a change, and each row is forecast from those before it", {
  fit <- qb_aggregate(forecasts, y, series = TRUE)
  expect_gt(coef(fit)[["new"]], 0.85)
  expect_lt(rmse(fitted(fit), y), 0.6)
  early <- qb_aggregate(forecasts[1:99, ], y[1:99], series = TRUE)
  expect_equal(predict(early, forecasts[100, ]), fitted(fit)[100])
  later <- qb_aggregate(forecasts[100:300, 2:1], y[100:300], start = early)
  expect_equal(fitted(later), fitted(fit)[100:300])
  expect_equal(coef(qb_aggregate(1e-8 * forecasts, 1e-8 * y, series = TRUE)), coef(fit))
  expect_error(qb_aggregate(forecasts, y, start = early, lambda = 1), "no `lambda`")
})

test_that("a series of classes goes on one row at a time", {
  chances <- plogis(2 * forecasts)
  up <- ifelse(y > 0, "up", "down")
  fit <- qb_aggregate(chances[1:297, ], up[1:297], "log", series = TRUE)
  for (row in 298:300) fit <- qb_aggregate(chances[row, ], up[row], start = fit)
  expect_equal(coef(fit), coef(qb_aggregate(chances, up, "log", series = TRUE)))
  expect_error(qb_aggregate(chances[1:2, ], c("up", "flat"), start = fit), "has not seen")
})

test_that("candidates may be absent, or begin late", {
  gaps <- replace(forecasts, cbind(1:100, 2), NA)
  fit <- qb_aggregate(gaps, y, series = TRUE)
  expect_equal(fitted(fit)[1:100], forecasts[1:100, 1])
  expect_gt(coef(fit)[["new"]], 0.8)
  expect_equal(predict(fit, cbind(old = 1:2, new = NA)), 1:2)
  early <- quietly(qb_aggregate(gaps[1:100, ], y[1:100], series = TRUE))
  expect_equal(coef(qb_aggregate(gaps[101:300, ], y[101:300], start = early)), coef(fit))
})

test_that("probabilities of the wrong class are refused", {
  labels <- ifelse(y > 0, "case", "control")
  expect_error(qb_aggregate(plogis(forecasts), labels, "log"), "probabilities of \"case\"")
  expect_lt(summary(qb_aggregate(plogis(-forecasts), labels, "log"))$loss, log(2))
})

test_that("one wild row, or a column left out once, does not end the best candidate", {
  steady <- withr::with_seed(3, y + cbind(good = 0.3 * rnorm(300), b = rnorm(300), c = rnorm(300)))
  for (row in c(1, 20)) {
    fit <- qb_aggregate(replace(steady, row, 1e4), y, series = TRUE)
    expect_lt(rmse(fitted(fit)[101:300], y[101:300]), 0.36)
  }
  fit <- qb_aggregate(steady[1:298, ], y[1:298], series = TRUE)
  fit <- qb_aggregate(steady[299, -1], y[299], start = fit)
  expect_gt(coef(qb_aggregate(steady[300, ], y[300], start = fit))[["good"]], 0.7)
})

test_that("a series' weights follow changes that come often", {
  withr::local_seed(4)
  truth <- rnorm(2000)
  first <- rep(c(TRUE, FALSE), each = 50, length.out = 2000)
  turns <- truth + cbind(ifelse(first, 0.2, 2), ifelse(first, 2, 0.2)) * rnorm(4000)
  # The best fixed weights are equal, and have an error of 1.
  expect_lt(rmse(fitted(qb_aggregate(turns, truth, series = TRUE)), truth), 0.8)
})

test_that("a series keeps near the plain mean where nothing is better", {
  withr::local_seed(5)
  ratios <- replicate(40, {
    truth <- rnorm(100)
    alike <- truth + matrix(rnorm(600), 100)
    rmse(fitted(qb_aggregate(alike, truth, series = TRUE)), truth) / rmse(rowMeans(alike), truth)
  })
  expect_lt(mean(ratios), 1.02)
})

test_that("a poor candidate that begins late does little harm", {
  withr::local_seed(6)
  truth <- rnorm(1100)
  late <- truth + cbind(matrix(0.3 * rnorm(2200), 1100), c(rep(NA, 1000), 5 * rnorm(100)))
  errors <- fitted(qb_aggregate(late, truth, series = TRUE)) - truth
  expect_lt(rmse(errors[1001:1100], 0), 0.3)
})

graded <- withr::with_seed(7, y + cbind(good = 0.1 * rnorm(300), b = rnorm(300), c = rnorm(300)))

test_that("later rows keep the prior of their start", {
  prior <- c(0, 1, 3)
  early <- qb_aggregate(graded[1:100, ], y[1:100], series = TRUE, prior = prior)
  later <- qb_aggregate(graded[101:300, 3:1], y[101:300], start = early)
  expect_equal(coef(later)[3:1], coef(qb_aggregate(graded, y, series = TRUE, prior = prior)))
  expect_identical(coef(later)[["good"]], 0)
})

test_that("a candidate in the wrong units does not hide the best one", {
  fit <- qb_aggregate(cbind(graded, wild = 1000 * (5 + graded[, 2])), y, series = TRUE)
  expect_lt(rmse(fitted(fit)[151:300], y[151:300]), 0.15)
})

test_that("the best candidate keeps its weight through a gap, but not for ever", {
  weight <- function(values) coef(qb_aggregate(values, y, series = TRUE))[["good"]]
  expect_gt(weight(replace(graded, 299:300, NA)), 0.97 * weight(graded))
  ended <- cbind(replace(graded, 101:300, NA), next_best = y + 3 * rev(graded[, 1] - y))
  fit <- qb_aggregate(ended, y, series = TRUE)
  expect_lt(rmse(fitted(fit)[201:300], y[201:300]), 0.36)
})

test_that("ten rows do not leave the plain mean by chance", {
  withr::local_seed(8)
  errors <- replicate(100, {
    alike <- y[1:10] + matrix(rnorm(100), 10)
    blend <- fitted(qb_aggregate(alike, y[1:10], series = TRUE))
    c(rmse(blend, y[1:10]), rmse(rowMeans(alike), y[1:10]))
  })
  expect_lt(mean(errors[1, ]) / mean(errors[2, ]), 1.04)
})
