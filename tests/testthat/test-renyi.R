for (family in list(gaussian(), binomial(), binomial("probit"), poisson())) {
  test_that(paste("the risk agrees with integration under the", family$link, "link"), {
    data <- transform(regression_data(30), r = switch(family$link, identity = y, log = count, hit))
    fit <- quietly(qb_glm(r ~ 0 + b, data, family, alpha = 0.3, control = qb_control(seed = 1)))
    outcomes <- switch(family$link, identity = seq(-12, 12, 0.05), log = 0:150, 0:1)
    chances <- function(eta) {
      mu <- family$linkinv(eta)
      switch(
        family$link, identity = 0.05 * dnorm(outcomes, mu, 0.8), log = dpois(outcomes, mu),
        dbinom(outcomes, 1, mu)
      )
    }
    # Sums over the outcomes at each of two covariates, then over the posterior.
    risk <- function(term, finish) {
      z <- seq(-5, 5, 0.25)
      values <- sapply(coef(fit) + posterior_sd(fit) * z, function(theta) {
        finish(
          sapply(
            c(0.5, 1.5), function(x) sum(term(chances(theta * x), chances(-0.4 * x)), na.rm = TRUE)
          )
        )
      })
      weighted.mean(values, dnorm(z))
    }
    expect_risk <- function(expected, ...) {
      got <- qb_renyi(
        fit, -0.4, ..., sigma = 0.8, newdata = data.frame(b = c(0.5, 1.5)), ndraws = 1e5
      )
      expect_equal(got / expected, 1, tolerance = 0.015)
    }
    affinity <- function(p, p0) p^0.3 * p0^0.7
    expect_risk(risk(affinity, function(a) -log(mean(a)) / 0.7))
    expect_risk(risk(affinity, function(a) -mean(log(a)) / 0.7), design = "fixed")
    expect_risk(risk(function(p, p0) p * log(p / pmax(p0, 1e-300)), mean), "kl")
    expect_risk(risk(function(p, p0) (sqrt(p) - sqrt(p0))^2, mean), "hellinger")
  })
}

test_that("a matrix's risk agrees with its posterior moments, in any form of the data", {
  data <- low_rank_data()
  fit <- qb_complete(data$y, sigma = 0.3, alpha = 0.5, control = qb_control(seed = 1))
  cells <- predict(fit, all_cells(data$y), "credible")
  kl <- mean((cells$fit - data$truth)^2 + cells$se^2) / (2 * 0.09)
  expect_equal(qb_renyi(fit, data$truth, "kl", ndraws = 2000), kl, tolerance = 0.01)
  expect_lt(qb_renyi(fit, data$truth), 0.5 * kl)
  long <- complete_long(as_long(data$y), sigma = 0.3, alpha = 0.5, control = qb_control(seed = 1))
  expect_equal(qb_renyi(long, data$truth), qb_renyi(fit, data$truth))

  data <- nonnegative_data()
  mode <- qb_nmf(data$y, "map", alpha = 0.5, sigma = 0.3)
  expect_equal(
    qb_renyi(mode, data$truth), -2 * log(mean(exp(-(fitted(mode) - data$truth)^2 / 0.72)))
  )
  expect_error(qb_renyi(mode, t(data$truth)), "size of the data")
})

test_that("a far truth gives a finite risk, and a named one is matched by name", {
  fit <- qb_glm(hit ~ a, regression_data(), binomial("probit"), alpha = 0.5)
  expect_true(is.finite(qb_renyi(fit, c(0, 50), design = "fixed")))
  data <- lapply(low_rank_data(), `colnames<-`, 1:30)
  fit <- qb_complete(data$y)
  expect_identical(qb_renyi(fit, data$truth[, 30:1]), qb_renyi(fit, data$truth))
})

test_that("a true function sees the training columns that enter through a term", {
  fit <- qb_glm(mpg ~ log(wt), mtcars, alpha = 0.5, control = qb_control(seed = 1))
  truth <- function(rows) 37 - 5 * rows$wt
  expect_equal(qb_renyi(fit, truth), qb_renyi(fit, truth, newdata = mtcars))
})
