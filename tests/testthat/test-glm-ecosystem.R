counts <- function() qb_glm(breaks ~ wool + tension, warpbreaks, "negative_binomial")

test_that("draws for each row agree with predict() and with the density", {
  skip_if_not_installed("rstantools")
  withr::local_seed(1)
  fit <- counts()
  means <- rstantools::posterior_epred(fit)
  expect_equal(colMeans(means), fitted(fit), tolerance = 0.01)
  expect_equal(exp(rstantools::posterior_linpred(fit)), means)
  new <- rstantools::posterior_predict(fit, warpbreaks[1:3, ])
  band <- predict(fit, warpbreaks[1:3, ], interval = "prediction")
  expect_equal(unname(apply(new, 2, sd)), band$se, tolerance = 0.06)
  size <- withr::with_seed(fit$seed, posterior::as_draws_df(fit)$size)
  expected <- dnbinom(warpbreaks$breaks[7], size, mu = means[, 7], log = TRUE)
  expect_equal(rstantools::log_lik(fit)[, 7], expected)
  expect_equal(rstantools::log_lik(fit, warpbreaks[7, ])[, 1], expected)
})

test_that("new responses are coded as the training ones were", {
  skip_if_not_installed("rstantools")
  d <- transform(mtcars, box = c("auto", "manual")[am + 1], trials = 10 * carb)
  fits <- list(
    quietly(qb_glm(box ~ wt, d, binomial())), qb_glm(gear ~ wt, d, "ordinal"),
    quietly(qb_glm(cbind(cyl, trials) ~ wt, d, binomial()))
  )
  for (fit in fits) {
    expect_equal(rstantools::log_lik(fit, d[2, ])[, 1], rstantools::log_lik(fit)[, 2])
  }
  successes <- withr::with_seed(1, rstantools::posterior_predict(fits[[3]], d))
  expect_equal(colMeans(successes), fitted(fits[[3]]) * (d$cyl + d$trials), tolerance = 0.02)
})

test_that("pp_check() draws the data beside its replicates", {
  skip_if_not_installed("bayesplot")
  plot <- bayesplot::pp_check(counts(), ndraws = 7)
  expect_identical(nrow(plot$data), 8L * 54L)
})

test_that("emmeans and marginaleffects give what they give for glm()", {
  formula <- case ~ spontaneous + education
  fit <- qb_glm(formula, infert, binomial())
  peer <- glm(formula, binomial(), infert)
  expect_identical(family(fit)[1:2], family(peer)[1:2])
  skip_if_not_installed("emmeans")
  means <- function(fit) as.data.frame(emmeans::emmeans(fit, "education", type = "response"))
  expect_equal(means(fit)[c("prob", "SE")], means(peer)[c("prob", "SE")], tolerance = 0.1)
  local_marginaleffects()
  slopes <- function(fit) {
    table <- as.data.frame(marginaleffects::avg_slopes(fit, variables = "spontaneous"))
    c(table$estimate, table$std.error)
  }
  expect_equal(slopes(fit), slopes(peer), tolerance = 0.03)
  formula <- education ~ spontaneous + age
  peer <- MASS::polr(formula, infert, Hess = TRUE)
  expect_equal(slopes(quietly(qb_glm(formula, infert, "ordinal"))), slopes(peer), tolerance = 0.05)
})

test_that("priors print as sentences, and a wide fit briefly", {
  expect_output(print(qb_prior_normal(sd = c(wt = 2))), "standard deviation 2\\s+for\\s+wt")
  expect_output(print(qb_prior_lowrank(shape = 3)), "its\\s+shape\\s+3")
  expect_output(print(qb_prior_nmf(scales = "gamma", shape = 2)), "gamma, with its shape 2")
  wide <- withr::with_seed(1, as.data.frame(matrix(rnorm(300 * 81), 300)))
  expect_output(print(qb_glm(V1 ~ ., wide)), "And 61 more")
})
