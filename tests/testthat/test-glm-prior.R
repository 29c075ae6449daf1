# The default prior does not depend on how a design is coded.

trend_data <- function() {
  withr::local_seed(1)
  data <- expand.grid(year = 2011:2020, g = c("a", "b"), copy = 1:5)
  data$dose <- runif(100, 500, 510)
  data$y <- ifelse(data$g == "a", 1, -1) * (data$year - 2015.5) + (data$dose - 505)^2 / 5 +
    rnorm(100, sd = 0.5)
  data
}

test_that("products and powers of a variable far from zero are fitted as least squares has them", {
  data <- trend_data()
  formulas <- c(
    y ~ year * g + dose + I(dose^2), y ~ g / year + poly(dose, 2, raw = TRUE),
    y ~ 0 + g + g:year + dose + I(dose^2) + I(dose^3), y ~ year * g * dose + I(dose^2)
  )
  for (formula in formulas) {
    expect_close(fitted(qb_glm(formula, data)), fitted(lm(formula, data)), 0.03, unit = 1)
  }
})

test_that("shifting or rescaling a variable, or changing the contrasts, changes no fitted value", {
  data <- transform(trend_data(), hit = y > 2)[seq(1, 100, 3), ]
  recoded <- transform(data, year = (year - 2015) / 7, dose = 1000 * (dose - 400))
  contrasts(recoded$g) <- contr.sum(2)
  for (model in list(list(y ~ ., gaussian()), list(hit ~ ., binomial()))) {
    formula <- update(~ year * g + dose + I(dose^2), model[[1]])
    fits <- lapply(list(data, recoded), function(d) quietly(qb_glm(formula, d, model[[2]])))
    expect_close(predict(fits[[2]]), predict(fits[[1]]), 0.02, unit = 1)
  }
})

test_that("one observation of a level does not decide its sign", {
  data <- data.frame(g = rep(c("a", "z"), c(500, 1)), y = c(rep(0:1, 250), 0))
  fit <- quietly(qb_glm(y ~ g, data, binomial(), "mcmc", control = qb_control(seed = 1)))
  exact <- function(power) {
    integrate(function(b) b^power * plogis(-b) * dnorm(b, sd = 5), -Inf, Inf)$value
  }
  expect_close(coef(fit)[[2]], exact(1) / exact(0), 0.1)
  expect_gt(confint(quietly(qb_glm(y ~ g, data, binomial())))[2, 2], 0)
})

test_that("the unit of an offset moves only the intercept", {
  for (family in list(binomial(), poisson())) {
    events <- sapply(c(1, 365, 365 * 86400), function(unit) {
      data <- data.frame(y = rep(1:0, c(3, 57)), time = 2 * unit)
      sum(fitted(qb_glm(y ~ offset(log(time)), data, family)))
    })
    expect_close(events, rep(events[1], 3), 1e-3)
    expect_close(events[1], 3, 0.2)
  }
})

test_that("with far more columns than rows the prior's scale is learnt", {
  withr::local_seed(1)
  x <- matrix(rnorm(200 * 3), 200) %*% matrix(rnorm(3 * 300), 3) + rnorm(6e4, sd = 0.02)
  data <- data.frame(y = x[, 1] + rnorm(200, sd = 0.2), x = I(x))
  fit <- quietly(qb_glm(y ~ x, data[1:50, ]))
  band <- predict(fit, data[-(1:50), ], interval = "prediction")
  expect_close(mean(band$upr - band$lwr), 2 * 1.96 * 0.2, 0.4)
  expect_gt(covered(band, data$y[-(1:50)]), 0.88)
})

test_that("a prior may name some coefficients, and leaves the rest their default", {
  prior <- qb_prior_normal(mean = c(wt = -1), sd = 0.01)
  fit <- quietly(qb_glm(mpg ~ wt + hp, mtcars, prior = prior))
  expect_close(coef(fit)[["wt"]], -1, 0.01)
  expect_close(coef(fit)[["hp"]], coef(lm(mpg + wt ~ hp, mtcars))[["hp"]], 0.02)
  expect_error(
    qb_glm(mpg ~ wt, mtcars, prior = qb_prior_normal(sd = c(weight = 1))), "weight",
    class = "qb_error"
  )
})

test_that("a count that dwarfs the rest does not stall the search", {
  for (large in c(1e6, 1e10, 1e13)) {
    data <- data.frame(x = c(rep(0, 49), 1), y = c(rep(1:7, 7), large))
    fit <- quietly(qb_glm(y ~ x, data, poisson()))
    expect_close(coef(fit)[[2]], log(large / 4), 0.01)
    expect_true(fit$convergence$converged)
  }
})

test_that("exact data converge, and rows of zeros do not pass for exact data", {
  exact <- qb_glm(y ~ x, data.frame(x = 1:20, y = 3 + 2 * (1:20)))
  expect_true(exact$convergence$converged)
  withr::local_seed(1)
  padded <- as.data.frame(rbind(matrix(rnorm(420), 20), matrix(0, 20, 21)))
  expect_gt(sigma(quietly(qb_glm(V1 ~ 0 + ., padded))), 0.01)
})
