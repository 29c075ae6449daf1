noisy_matrix <- function() {
  truth <- tcrossprod(matrix(runif(40, 0, 2), 20), matrix(runif(24, 0, 2), 12))
  replace(truth + rnorm(240, sd = 0.2), sample(240, 40), NA)
}

test_that("single draws have the posterior's mean and spread", {
  withr::local_seed(1)
  x <- noisy_matrix()
  cells <- data.frame(row = c(1, 7, 20), col = c(2, 12, 5))
  chain <- qb_control(iterations = 300, chains = 1)
  fits <- suppressWarnings(list(
    qb_complete(x), qb_complete(x * rep(1:12, each = 20), scale = TRUE), qb_nmf(x),
    qb_complete(x, "gibbs", control = chain), qb_nmf(round(9 * abs(x)), family = "poisson")
  ))
  for (fit in fits) {
    law <- predict(fit, cells, "credible")
    draws <- replicate(200, predict(fit, cells, estimator = "draw"))
    expect_lt(max(abs(rowMeans(draws) - law$fit) / law$se), 0.3)
    expect_equal(apply(draws, 1, sd) / law$se, rep(1, 3), tolerance = 0.15)
  }
})

test_that("a drawn matrix is one joint draw, which the seed repeats", {
  withr::local_seed(1)
  x <- `dimnames<-`(noisy_matrix(), list(letters[1:20], month.abb))
  for (fit in list(qb_complete(x, rank = 2, offsets = FALSE), qb_nmf(x, rank = 2))) {
    drawn <- withr::with_seed(2, fitted(fit, estimator = "draw"))
    expect_identical(dimnames(drawn), dimnames(x))
    expect_identical(qr(drawn)$rank, 2L)
    expect_gt(sd(drawn - fitted(fit)), 0.02)
    expect_lt(sd(drawn - fitted(fit)), 0.3)
    expect_identical(withr::with_seed(2, fitted(fit, estimator = "draw")), drawn)
  }
})

test_that("the mode of levels plugs in the predictor, and that of measurements is their mean", {
  withr::local_seed(1)
  x <- noisy_matrix()
  votes <- qb_complete(x > 2, family = "binomial", rank = 1)
  link <- predict(votes, arrayInd(1:240, dim(x)), type = "link")
  expect_equal(c(fitted(votes, estimator = "mode")), plogis(link))
  expect_true(all(abs(fitted(votes, estimator = "mode") - 0.5) > abs(fitted(votes) - 0.5)))
  for (fit in list(qb_complete(x), qb_nmf(x, "map"))) {
    expect_equal(fitted(fit, estimator = "mode"), fitted(fit))
  }
})

test_that("estimates keep to the bounds, and to the rows that were asked for", {
  withr::local_seed(1)
  chicks <- transform(ChickWeight, weight = pmin(weight, 200))
  fit <- qb_complete(weight ~ Chick + Time, chicks, bounds = c(0, 200))
  drawn <- fitted(fit, estimator = "draw")
  expect_gt(cor(drawn, fitted(fit)), 0.98)
  expect_identical(max(drawn), 200)
  expect_gt(max(predict(fit, type = "link", estimator = "draw")), 200)
  expect_message(
    drawn <- predict(fit, data.frame(Chick = c(8, NA, 8), Time = 21), estimator = "draw"), "lacks"
  )
  expect_identical(drawn, c(drawn[1], NA, drawn[1]))
  expect_identical(predict(fit, ChickWeight[0, ], estimator = "draw"), double())
})

test_that("an estimator that a fit lacks is refused, with the remedy", {
  withr::local_seed(1)
  x <- noisy_matrix()
  sampled <- suppressWarnings(qb_complete(x, "gibbs", control = qb_control(iterations = 20)))
  expect_error(fitted(sampled, estimator = "mode"), "no mode.*vb", class = "qb_error")
  expect_error(predict(qb_nmf(x), estimator = "mode"), "no mode.*map", class = "qb_error")
  expect_error(fitted(qb_nmf(x, "map"), estimator = "draw"), "single point", class = "qb_error")
  expect_error(predict(sampled, interval = "credible", estimator = "draw"), "whole posterior")
  expect_error(predict(sampled, at_least = 2, estimator = "draw"), "whole posterior")
  expect_error(predict(sampled, estimator = "median"), "estimator", class = "qb_error")
  withr::local_options(quasibayes.memory_limit = 1e4)
  expect_error(fitted(sampled, estimator = "draw"), "above the limit", class = "qb_error")
})
