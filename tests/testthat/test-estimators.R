test_that("a regression predicts with its estimator, and keeps the posterior's intervals", {
  fit <- function(...) quietly(qb_glm(am ~ wt, mtcars, binomial(), ..., control = seeded_control()))
  new <- data.frame(wt = c(2, 3.5))
  for (estimator in c("mode", "draw")) {
    point <- fit(estimator = estimator)
    expected <- plogis(coef(point)[[1]] + coef(point)[[2]] * new$wt)
    expect_equal(unname(predict(point, new, "response")), expected)
    found <- predict(point, new, "response", "credible")
    expect_equal(found$fit, expected)
    expect_identical(found[-1], predict(fit(), new, "response", "credible")[-1])
    expect_output(print(point), estimator)
  }
  flat <- fit(estimator = "mode", prior = qb_prior_normal(sd = 1e5))
  expect_close(coef(flat), coef(glm(am ~ wt, binomial(), mtcars)), 1e-4)
})

test_that("a single draw has the posterior's law", {
  draws <- vapply(1:100, function(seed) {
    coef(qb_glm(dist ~ speed, cars, estimator = "draw", control = seeded_control(seed)))
  }, double(2))
  fit <- qb_glm(dist ~ speed, cars)
  expect_close(rowMeans(draws), coef(fit), 0.35, unit = posterior_sd(fit))
  expect_close(apply(draws, 1, sd), posterior_sd(fit), 0.25)
})

test_that("an ordinal mode predicts with its own thresholds", {
  skip_if_not_installed("MASS")
  fit <- qb_glm(
    Sat ~ Infl, MASS::housing, "ordinal", weights = Freq, estimator = "mode",
    prior = qb_prior_normal(sd = 1e3)
  )
  peer <- MASS::polr(Sat ~ Infl, MASS::housing, Freq)
  expect_close(predict(fit, type = "probability"), fitted(peer), 1e-3)
})

# Counts with a log mean, whose posterior is skewed.
count_model <- function(..., data = c(0, 1, 0, 2)) {
  qb_model(
    function(theta, y) dpois(y, exp(theta), log = TRUE), function(theta, y) sum(y - exp(theta)),
    c(log_mean = 0), data, ..., prior = qb_prior_normal(sd = 2), control = seeded_control()
  )
}

test_that("a user's model gives its mode, a draw and a bound on its evidence", {
  log_joint <- function(x) {
    over_rows(4, function(i) dpois(c(0, 1, 0, 2)[i], exp(x), log = TRUE)) + dnorm(x, 0, 2, TRUE)
  }
  mode <- optimize(log_joint, c(-3, 3), maximum = TRUE, tol = 1e-8)$maximum
  fit <- count_model(estimator = "mode")
  expect_close(coef(fit), mode, 1e-3)
  expect_named(coef(fit), "log_mean")
  truth <- grid_posterior(list(midpoints(-8, 4)), log_joint)$log_evidence
  expect_close(log_evidence(fit), truth - 0.025, 0.03, unit = 1)
  drawn <- count_model(method = "mcmc", estimator = "draw")
  expect_true(coef(drawn) %in% drawn$posterior$draws)
})

test_that("a user's model has the divergences of the family that it is", {
  withr::local_seed(1)
  fit <- count_model(data = rpois(50, 3), alpha = 0.5)
  fresh <- rpois(20000, 3)
  means <- exp(withr::with_seed(fit$seed, parameter_draws(fit$posterior, 50)$draws))
  affinity <- function(a) means^a * 3^(1 - a) - a * means - (1 - a) * 3
  risk <- function(...) qb_renyi(fit, log(3), ..., newdata = fresh, ndraws = 50)
  expect_close(risk(), -2 * mean(affinity(0.5)), 0.04)
  expect_close(risk(alpha = 0.2), -mean(affinity(0.2)) / 0.8, 0.04)
  expect_close(risk("hellinger"), -2 * mean(expm1(affinity(0.5))), 0.04)
  expect_close(risk("kl"), mean(means * log(means / 3) - means + 3), 0.04)
  expect_error(qb_renyi(fit, log(3)), "newdata", class = "qb_error")
  expect_error(qb_renyi(fit, c(1, 2), newdata = fresh), "truth", class = "qb_error")
  expect_warning(qb_renyi(fit, log(30), newdata = rpois(500, 30)), "too few")
})
