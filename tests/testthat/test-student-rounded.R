test_that("the resolution of values is found, whatever their units, strays and outliers", {
  withr::local_seed(1)
  ratings <- sample(5, 300, TRUE, c(1, 1, 2, 12, 4))
  expect_equal(value_resolution(ratings), 1)
  expect_equal(value_resolution(1e-8 * (ratings + 1 / 3)), 1e-8)
  expect_equal(value_resolution(c(ratings, rep(3.47, 8), runif(20, 1, 5), 9999)), 1)
  expect_equal(value_resolution(log(ratings)), log(5 / 4))
  expect_equal(value_resolution(round(3 * 1:50 + rnorm(50, sd = 0.4))), 1)
  expect_equal(value_resolution(c(0, 0, 1, rep(c(0, 10), 50), 1, 9, 9, 11, 11)), 1)
  expect_equal(value_resolution(mtcars$mpg), 0.1)
  expect_identical(value_resolution(rnorm(300)), 0)
  expect_identical(value_resolution(sample(rnorm(300), replace = TRUE)), 0)
  expect_identical(value_resolution(rep(2, 9)), 0)
})

test_that("the core's loss for a rounded value is minus the log of its step's chance", {
  grid <- expand.grid(y = c(0, 1, 40), mean = c(0.1, 0.5), sd = c(0, 0.2))
  z <- seq(-8, 8, by = 0.02)
  for (nuisance in list(c(-3, -2), c(-1, 1), c(2, 3))) {
    expected <- function(k, shift = 0, at = nuisance) {
      error <- grid$y[k] - grid$mean[k] - shift - grid$sd[k] * z
      above <- function(end) pt(-(abs(error) + end) / (0.1 + exp(at[1])), 1 + exp(at[2]))
      -sum(log(above(-0.5) - above(0.5)) * dnorm(z)) * 0.02
    }
    loss <- list(
      name = "student", parameters = list(least = 0.1, resolution = 1), nuisance = nuisance
    )
    for (k in seq_len(nrow(grid))) {
      core <- function(...) {
        moments <- cbind(grid$mean[k], grid$sd[k]^2)
        cpp_expected_losses(c(loss, ...), grid$y[k], moments, qb_control())
      }
      at <- vapply(c(-1e-3, 0, 1e-3), expected, 0, k = k)
      own_slopes <- apply(diag(1e-4, 2), 1, function(step) {
        (expected(k, 0, nuisance + step) - expected(k, 0, nuisance - step)) / 2e-4
      })
      wanted <- c(at[2], (at[3] - at[1]) / 2e-3, sum(at * c(1, -2, 1)) / 1e-6, own_slopes)
      expect_close(c(core(), attr(core(), "nuisance_slope")), wanted, 5e-3, 1 + abs(wanted))
      expect_gt(core(site = TRUE)[1] - core()[1], -1e-9)
      expect_gt(core(site = TRUE)[3], 0)
    }
  }
})

test_that("every method finds the posterior of rounded values that quadrature gives", {
  y <- rep(c(-1, 0, 1, 2, 9), c(1, 26, 11, 1, 1))
  grid <- expand.grid(
    mean = seq(-0.3, 0.9, 0.02), scale = seq(-14, 0.5, 0.25), df = seq(-5, 6, 0.5)
  )
  log_density <- with(grid, {
    step <- function(value) {
      ends <- outer(value - mean, c(-0.5, 0.5), `+`) / (0.1 + exp(scale))
      log(pt(ends[, 2], 1 + exp(df)) - pt(ends[, 1], 1 + exp(df)))
    }
    drop(sapply(unique(y), step) %*% table(y)) + dnorm(df, log(5), 1.5, TRUE) +
      dnorm(scale, log(mean(abs(y))), 5, TRUE)
  })
  chances <- proportions(exp(log_density - max(log_density)))
  centre <- sum(chances * grid$mean)
  spread <- sqrt(sum(chances * (grid$mean - centre)^2))
  for (method in c("vb", "svb", "ep", "mcmc", "smc")) {
    control <- qb_control(seed = 1, progress = FALSE)
    fit <- qb_glm(y ~ 1, data.frame(y), "student", method, control = control)
    # Variational Bayes holds the scale at one value, though these data leave it far from known.
    expect_close(coef(fit), centre, if (grepl("vb", method)) 0.6 else 0.2, spread)
    expect_close(sqrt(vcov(fit)), spread, 0.2)
  }
})

test_that("a regression on rounded values finds the effect and the scale from before rounding", {
  withr::local_seed(1)
  d <- data.frame(treated = rep(0:1, 500))
  d$change <- round(0.3 * d$treated + 0.25 * rt(1000, 3))
  fit <- qb_glm(change ~ treated, d, "student")
  expect_close(coef(fit), c(0, 0.3), 3, sqrt(diag(vcov(fit))))
  expect_close(sigma(fit), 0.25, 0.25)
  tenths <- qb_glm(change / 10 ~ treated, d, "student")
  expect_equal(10 * confint(tenths), confint(fit), tolerance = 0.01)
  band <- predict(fit, interval = "prediction")
  expect_gt(mean(band$lwr <= d$change & d$change <= band$upr), 0.9)
  # With a step of 1, the densities of all the values that could be recorded add up to 1.
  skip_if_not_installed("rstantools")
  densities <- exp(rstantools::log_lik(fit, data.frame(treated = 1, change = -300:300), 3))
  expect_equal(rowSums(densities), rep(1, 3), tolerance = 1e-3)
})

test_that("a completion of ratings that mostly tie keeps its scale and its coverage", {
  withr::local_seed(1)
  latent <- 3 + 0.35 * tcrossprod(matrix(rnorm(200), 100), matrix(rnorm(100), 50))
  truth <- Reduce(`+`, lapply(1:4 + 0.5, function(cut) pnorm(latent, cut, 0.3)), 1)
  y <- replace(pmin(pmax(round(latent + rnorm(5000, sd = 0.3)), 1), 5), runif(5000) < 0.4, NA)
  holes <- which(is.na(y), arr.ind = TRUE)
  error <- function(fit) sqrt(mean((predict(fit, holes) - truth[holes])^2))
  control <- qb_control(iterations = 200, progress = FALSE)
  fits <- list(
    qb_complete(y, family = "student"), qb_complete(as.data.frame(y), family = "student"),
    qb_complete(y, "gibbs", family = "student", control = control)
  )
  for (fit in fits) {
    band <- predict(fit, holes, "credible", 0.9)
    expect_gt(mean(band$lwr < truth[holes] & truth[holes] < band$upr), 0.85)
    expect_lt(error(fit), 1.3 * error(qb_complete(y, scale = fit$settings$scale)))
  }
})

test_that("values that are mostly the same without being rounded are refused", {
  withr::local_seed(1)
  d <- expand.grid(user = 1:30, item = 1:10)
  d$spent <- round((runif(300) < 0.3) * rexp(300, 0.02), 2)
  expect_error(qb_glm(spent ~ item, d, "student"), "values are the same")
  expect_error(qb_complete(spent ~ user + item, d, family = "student"), "values are the same")
})

test_that("a rounded value is certain under light tails and a scale far below the step", {
  loss <- list(
    name = "student", parameters = list(least = 0, resolution = 1), nuisance = log(c(0.02, 1e4))
  )
  losses <- cpp_expected_losses(loss, c(0, 0), cbind(c(-0.4, 0.4), 0), qb_control())[, 1]
  expect_lt(max(abs(losses)), 0.01)
})
