errors <- function(fit) unname(sqrt(diag(vcov(fit))))

# For a canonical link, from each row's `residuals` and the `curvatures` of its loss.
direct_sandwich <- function(x, residuals, curvatures = 1, clusters = NULL) {
  bread <- solve(crossprod(x * sqrt(curvatures)))
  leverage <- curvatures * rowSums(x %*% bread * x)
  scores <- if (is.null(clusters)) x * residuals / (1 - leverage) else rowsum(
    x * residuals, clusters
  )
  unname(sqrt(colSums((scores %*% bread)^2)))
}

counts <- withr::with_seed(1, {
  x <- runif(600, 0, 2)
  school <- rep(1:60, 10)
  data.frame(x, school, y = rnbinom(600, 1, mu = exp(1 + x + rnorm(60, 0, 0.5)[school])))
})
design <- cbind(1, counts$x)
means <- fitted(glm(y ~ x, poisson(), counts))
expected <- direct_sandwich(design, counts$y - means, means)
poisson_fit <- function(...) quietly(qb_glm(y ~ x, counts, poisson(), ...))

test_that("calibration gives the sandwich by every method, and at any temperature", {
  for (method in c("vb", "ep", "mcmc")) {
    fit <- poisson_fit(method, alpha = 0.5, control = qb_control(seed = 1))
    calibrated <- qb_calibrate(fit)
    expect_close(errors(calibrated), expected, if (method == "mcmc") 0.12 else 0.02)
    expect_equal(coef(calibrated), coef(fit))
    expect_equal(vcov(qb_calibrate(calibrated)), vcov(calibrated))
    band <- predict(calibrated, data.frame(x = 0), "link", "credible")
    expect_equal(band$se, errors(calibrated)[1])
  }
  expect_error(qb_calibrate(poisson_fit(covariance = "diagonal")), "full")
})

test_that("a user's model is calibrated from its terms, and chooses its temperature", {
  log_lik <- function(b, data) dpois(data$y, exp(b[1] + b[2] * data$x), log = TRUE)
  model <- function(log_lik, ...) {
    quietly(qb_model(log_lik, start = c(0, 0), data = counts, control = qb_control(seed = 1), ...))
  }
  expect_close(errors(qb_calibrate(model(log_lik))), expected, 0.05)
  expect_close(errors(model(log_lik, alpha = "auto")), expected, 0.35)
  expect_error(model(function(b, data) sum(log_lik(b, data)), alpha = "auto"), "each observation")
})

test_that("learnt rules get the errors of least squares and of the median", {
  withr::local_seed(1)
  data <- data.frame(x = rnorm(3000))
  data$y <- data$x + abs(data$x) * rnorm(3000)
  squared <- quietly(qb_learn(y ~ x, data, "squared", holdout = 0))
  direct <- direct_sandwich(cbind(1, data$x), residuals(lm(y ~ x, data)))
  expect_close(errors(qb_calibrate(squared)), direct, 0.05)
  data$y <- data$x + rnorm(3000)
  median <- quietly(qb_learn(y ~ x, data, "quantile", holdout = 0))
  expect_close(errors(qb_calibrate(median)), rep(sqrt(pi / 2 / 3000), 2), 0.25)
})

test_that("under a right model the family's own parameters change nothing", {
  withr::local_seed(1)
  data <- data.frame(x = rnorm(4000, 50))
  data$level <- cut(data$x - 50 + rlogis(4000), c(-Inf, -1, 0, 2, Inf), ordered_result = TRUE)
  data$count <- rnbinom(4000, 2, mu = exp(data$x - 50))
  fits <- list(qb_glm(level ~ x, data, "ordinal"), qb_glm(count ~ x, data, "negative_binomial"))
  for (fit in fits) {
    expect_close(errors(qb_calibrate(fit)), errors(fit), 0.06)
    expect_close(summary(qb_calibrate(fit))$family$sd, summary(fit)$family$sd, 0.12)
  }
})

test_that("clusters are summed, also when rows were dropped", {
  direct <- direct_sandwich(design, counts$y - means, means, counts$school) * sqrt(60 / 59)
  expect_close(errors(qb_calibrate(poisson_fit(), clusters = counts$school)), direct, 0.1)
  holed <- rbind(data.frame(x = NA, school = 7, y = 1), counts)
  fit <- qb_calibrate(quietly(qb_glm(y ~ x, holed, poisson())), clusters = holed$school)
  expect_equal(errors(fit), errors(qb_calibrate(poisson_fit(), clusters = counts$school)))
  expect_output(print(fit), "60 clusters")
  expect_error(qb_calibrate(fit, clusters = 1:3), "3 labels")
  expect_error(qb_calibrate(fit, clusters = counts$school %% 2), "too few")
})

test_that("a level with one row, or a cluster's own effect, keeps its doubt", {
  data <- transform(counts, y = sqrt(y), lone = seq_along(y) == 1)
  fit <- qb_glm(y ~ x + lone, data)
  expect_close(errors(qb_calibrate(fit))[3], errors(fit)[3], 0.3)
  fit <- qb_glm(y ~ factor(school), data)
  expect_gt(min(errors(qb_calibrate(fit, clusters = data$school)) / errors(fit)), 0.4)
})

test_that("whole weights repeat rows, and the others are sampling weights", {
  data <- transform(counts, y = y > 5, w = exp(9 + x), times = 1 + school %% 3)
  fit <- function(data, by = 1) qb_glm(y ~ x, cbind(data, by), binomial(), weights = by)
  expect_close(
    errors(qb_calibrate(fit(data, data$times))),
    errors(qb_calibrate(fit(data[rep(1:600, data$times), ]))), 0.01
  )
  chances <- fitted(glm(y ~ x, quasibinomial(), data, w / mean(w)))
  direct <- direct_sandwich(design, data$w * (data$y - chances), data$w * chances * (1 - chances))
  expect_close(errors(fit(data, data$w)), direct, 0.03)
  expect_output(print(fit(data, data$w)), "sampling weights")
})

test_that("the summary shows a wrong model, and \"auto\" widens for it", {
  expect_close(summary(poisson_fit())$coefficients$sandwich, expected, 0.02)
  expect_output(print(summary(poisson_fit())), "qb_calibrate")
  expect_null(summary(qb_glm(mpg ~ wt, mtcars))$coefficients$sandwich)
  auto <- poisson_fit(alpha = "auto", control = qb_control(seed = 1))
  expect_close(errors(auto), expected, 0.35)
  expect_output(print(auto), "as wide as the sandwich")
})

test_that("a level with no events keeps its interval", {
  data <- data.frame(rare = rep(0:1, c(100, 8)), y = rep(c(0, 1, 0), c(60, 40, 8)))
  for (family in c("binomial", "poisson")) {
    fit <- quietly(qb_glm(y ~ rare, data, family))
    expect_close(errors(qb_calibrate(fit))[2], errors(fit)[2], 0.1)
  }
})

test_that("unequal clusters get CR2, and loo() is that of the fit", {
  withr::local_seed(1)
  id <- rep(1:30, rep(c(60, 5), c(3, 27)))
  x <- cbind(1, rnorm(30)[id])
  y <- rnorm(30)[id] + rnorm(315)
  residuals <- lm.fit(x, y)$residuals
  for (rows in split(seq_along(id), id)) {
    parts <- eigen(diag(length(rows)) - x[rows, ] %*% solve(crossprod(x), t(x[rows, ])), TRUE)
    residuals[rows] <- parts$vectors %*% (crossprod(
      parts$vectors, residuals[rows]
    ) / sqrt(parts$values))
  }
  fit <- qb_glm(y ~ slope, data.frame(y, slope = x[, 2]))
  calibrated <- expect_silent(qb_calibrate(fit, clusters = id))
  direct <- direct_sandwich(x, residuals, 1, id)
  root <- fit$posterior$root
  scores <- cluster_scores(glm_terms(fit, root), id)
  expect_close(sqrt(colSums(tcrossprod(scores, root)^2)), direct, 0.01)
  # They are worth at most 9 of equal size, and t with 8 degrees of freedom has a variance of 8 / 6.
  expect_gt(min(errors(calibrated) / direct), sqrt(8 / 6))
  judged <- function(fit) withr::with_seed(1, loo::loo(fit)$estimates)
  expect_equal(judged(calibrated), judged(fit))
})

test_that("a mean over few clusters gets the interval of Student's t", {
  withr::local_seed(1)
  for (count in c(5, 8, 20)) {
    id <- rep(seq_len(count), each = 10)
    y <- rnorm(count)[id] + rnorm(10 * count)
    found <- confint(qb_calibrate(qb_glm(y ~ 1, data.frame(y)), clusters = id))
    expect_close(diff(c(found)), diff(t.test(tapply(y, id, mean))$conf.int), 0.03)
  }
})

test_that("thresholds with no coefficient are calibrated", {
  data <- data.frame(y = rep(1:3, c(100, 200, 100)))
  for (method in c("vb", "mcmc")) {
    fit <- quietly(qb_glm(y ~ 1, data, "ordinal", method, control = qb_control(seed = 1)))
    expect_close(summary(qb_calibrate(fit))$family$sd, rep(1 / sqrt(400 * 3 / 16), 2), 0.15)
  }
})

test_that("a calibrated spread is not blamed on the default prior", {
  weights <- ChickWeight$weight
  fit <- qb_calibrate(qb_model(\(m) -(weights - m)^2, start = c(m = 100)))
  expect_close(errors(fit), sd(weights) / sqrt(length(weights)), 0.02)
  expect_false(any(grepl("do not bound", capture.output(print(fit)))))
})
