test_that("coef() gives the estimator that it is asked for, or refuses", {
  withr::local_seed(1)
  plain <- qb_glm(mpg ~ wt, mtcars)
  drawn <- qb_glm(mpg ~ wt, mtcars, estimator = "draw")
  expect_equal(coef(drawn, estimator = "mean"), coef(plain))
  expect_identical(coef(drawn, estimator = "draw"), coef(drawn))
  expect_gt(max(abs(coef(drawn) - coef(plain))), 1e-3)
  expect_identical(coef(plain, complete = FALSE), coef(plain))
  expect_error(coef(plain, estimator = "mode"), "Fit it again", class = "qb_error")
  expect_error(coef(plain, exponentiate = TRUE), "exponentiate", class = "qb_error")
})

test_that("working weights are those of glm()", {
  flat <- qb_prior_normal(0, 1e3)
  same <- function(formula, data, family) {
    fit <- suppressMessages(qb_glm(formula, data, family, prior = flat, estimator = "mode"))
    peer <- stats::glm(formula, family, data, control = list(epsilon = 1e-14))
    expect_equal(weights(fit, type = "working"), weights(peer, type = "working"), tolerance = 1e-3)
    expect_equal(weights(fit), weights(peer))
  }
  same(cbind(ncases, ncontrols) ~ alcgp, esoph, binomial("probit"))
  same(breaks ~ tension, warpbreaks, poisson())
  same(breaks ~ tension, warpbreaks, Gamma("log"))
  same(mpg ~ wt, mtcars, gaussian())
  ranked <- qb_glm(ordered(gear) ~ wt, mtcars, "ordinal")
  expect_error(weights(ranked, tpye = "working"), "tpye", class = "qb_error")
  expect_error(weights(ranked, type = "working"), "working weights", class = "qb_error")
  expect_error(weights(ranked, type = "robust"), "type", class = "qb_error")
})

test_that("marginaleffects takes a response or a term that is a matrix", {
  local_marginaleffects()
  formula <- cbind(ncases, ncontrols) ~ alcgp
  fit <- suppressMessages(qb_glm(formula, esoph, binomial()))
  expect_equal(
    marginaleffects::predictions(fit)$estimate,
    unname(fitted(stats::glm(formula, binomial(), esoph))),
    tolerance = 0.02
  )
  curve <- qb_glm(mpg ~ poly(wt, 2), mtcars)
  slopes <- coef(stats::lm(mpg ~ wt + I(wt^2), mtcars))
  expect_equal(
    marginaleffects::avg_slopes(curve)$estimate, slopes[[2]] + 2 * slopes[[3]] * mean(mtcars$wt),
    tolerance = 0.01
  )
})

test_that("a few levels that the user arranged are labels, whatever they spell", {
  doses <- c("0%", "5%", "10%")
  trial <- data.frame(dose = factor(rep(doses, 10), doses), y = rep(c(1, 4, 2), 10) + sin(1:30) / 9)
  expect_equal(coef(qb_glm(y ~ dose, trial)), coef(stats::lm(y ~ dose, trial)), tolerance = 0.01)
  trial$dose <- factor(as.character(trial$dose))
  expect_error(qb_glm(y ~ dose, trial), "read as text", class = "qb_error")
})

test_that("with few rows and a flat prior, intervals and draws are Student's, as lm()'s are", {
  withr::local_seed(1)
  fit <- qb_glm(demand ~ Time, BOD, prior = qb_prior_normal(sd = 1e4))
  peer <- lm(demand ~ Time, BOD)
  later <- data.frame(Time = c(3, 9))
  expect_equal(confint(fit), confint(peer), tolerance = 2e-3)
  expect_equal(
    as.matrix(predict(fit, later, interval = "prediction")[c("fit", "lwr", "upr")]),
    predict(peer, later, interval = "prediction"), tolerance = 2e-3
  )
  draws <- posterior::as_draws_matrix(posterior::as_draws(fit, ndraws = 4e4))
  ends <- quantile(draws[, "Time"], c(0.025, 0.975), names = FALSE)
  expect_equal(ends, unname(confint(peer)[2, ]), tolerance = 0.04)
  expect_equal(median(draws[, "sigma"]), sigma(peer) / sqrt(qchisq(0.5, 4) / 4), tolerance = 0.02)
})
