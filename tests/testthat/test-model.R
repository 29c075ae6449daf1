data <- with(regression_data(300), cbind(hit, 1, a - 3, b))
log_lik <- function(theta, data) {
  plogis((2 * data[, 1] - 1) * drop(data[, -1] %*% theta), log.p = TRUE)
}
gradient <- function(theta, data) crossprod(data[, -1], data[, 1] - plogis(data[, -1] %*% theta))
start <- c(one = 0, a = 0, b = 0)

test_that("the logistic likelihood agrees with qb_glm", {
  prior <- qb_prior_normal(0.5, 1)
  reference <- quietly(
    qb_glm(data[, 1] ~ 0 + data[, -1], family = binomial(), alpha = 0.5, prior = prior)
  )
  settings <- list(
    svb = qb_control(seed = 1), svb = qb_control(seed = 1, batch_size = 40),
    mcmc = qb_control(seed = 1)
  )
  for (k in 1:3) {
    fit <- qb_model(
      log_lik, gradient, start, data, names(settings)[k], alpha = 0.5, prior = prior,
      control = settings[[k]]
    )
    expect_named(coef(fit), names(start))
    expect_lt(mean_error(fit, reference), 0.1)
    expect_close(vcov(fit), vcov(reference), 0.1, unit = covariance_unit(vcov(reference)))
  }
  expect_equal(loo::loo(fit)$estimates[1], loo::loo(reference)$estimates[1], tolerance = 0.005)
  expect_output(print(summary(update(fit, method = "svb"))), "close to the posterior")
})

test_that("the sampler is right where the Gaussian is not", {
  # The logarithm of an exponential variable.
  fit <- qb_model(
    function(t) t - exp(t), function(t) 1 - exp(t), 1,
    method = "mcmc", prior = qb_prior_normal(sd = 1000),
    control = qb_control(seed = 1, iterations = 4000)
  )
  expect_named(coef(fit), "theta[1]")
  expect_close(c(coef(fit), vcov(fit)), c(digamma(1), trigamma(1)), 0.1)
  expect_error(loo::loo(fit), "each observation")
})

test_that("a wrong gradient is caught, even where the start hides it", {
  expect_error(
    qb_model(log_lik, function(...) gradient(...) * c(1, 1.01, 1), start, data), "entry 2 is"
  )
  expect_error(qb_model(function(x) -sum(x^2), function(x) -x, c(0, 0)), "finite differences")
  expect_error(qb_model(log_lik, function(...) 1, start, data), "1 value, not 3")
})

test_that("an error or NaN in the user's function names the parameters", {
  # Neither strikes before the core is running.
  fails <- list(
    function(x) if (x > 1) stop("{too far}") else -x^2, function(x) if (x > 1) NaN else -x^2
  )
  for (log_lik in fails) {
    error <- expect_error(
      qb_model(log_lik, function(x) -2 * x, 0), "given the parameters", class = "qb_error"
    )
    expect_gt(error$parameters, 1)
  }
  expect_error(qb_model(fails[[1]], function(x) -2 * x, 0), "failed: {too far}", fixed = TRUE)
})

test_that("a chain that never moves has not converged", {
  trace <- data.frame(chain = 1, sweep = 1:40, stuck = 2, free = withr::with_seed(1, rnorm(40)))
  control <- list(warmup = 0, chains = 1, iterations = 40)
  result <- list(trace = trace, variables = c("stuck", "free"), chains = as.matrix(trace[3:4]))
  expect_warning(verdict <- convergence(result, control), "R-hat is Inf")
  expect_false(verdict$converged)
  expect_identical(verdict$diagnostics$ess[1], 1)
})

test_that("numerical gradients give the posterior that exact ones do", {
  log_lik <- function(theta, y) dnorm(y, theta[1], exp(theta[2]), log = TRUE)
  gradient <- function(theta, y) {
    z <- (y - theta[1]) / exp(theta[2])
    c(sum(z) / exp(theta[2]), sum(z^2 - 1))
  }
  control <- qb_control(seed = 1)
  fit <- function(gradient) qb_model(log_lik, gradient, c(3, 0), rock$shape, control = control)
  expect_equal(fit(NULL)$posterior, fit(gradient)$posterior, tolerance = 1e-4)
})

test_that("several starts find the higher mode, and say that there are two", {
  log_lik <- function(theta) log(0.02 * dnorm(theta, 2, 0.3) + 0.98 * dnorm(theta, -2, 0.3))
  expect_warning(fit <- qb_model(log_lik, start = 2), class = "qb_modes")
  expect_equal(unname(coef(fit)), -2, tolerance = 0.02)
  expect_equal(unname(coef(qb_model(log_lik, start = 2, starts = 1))), 2, tolerance = 0.02)
})

test_that("default chains that have not mixed go on, as longer ones would have", {
  # A valley that is crossed only now and then.
  log_lik <- function(theta) log(dnorm(theta, -3.3) + dnorm(theta, 3.3))
  fit <- function(...) {
    control <- qb_control(seed = 1, warmup = 200, ...)
    suppressWarnings(qb_model(log_lik, start = 3, method = "mcmc", control = control, starts = 1))
  }
  extended <- fit()
  expect_gt(extended$control$iterations, 1000)
  expect_identical(extended$posterior, fit(iterations = extended$control$iterations)$posterior)
  expect_identical(fit(iterations = 1000)$convergence$sweeps, 1000L)
  expect_identical(suppressMessages(fit(progress = TRUE))$posterior, extended$posterior)
})

test_that("a start whose names run out gets default ones", {
  start <- stats::setNames(c(1, 1), "a")
  fit <- qb_model(function(x) -sum(x^2), start = start, control = qb_control(seed = 1))
  expect_named(coef(fit), c("a", "theta[2]"))
})
