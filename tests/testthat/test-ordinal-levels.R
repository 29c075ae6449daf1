graded <- withr::with_seed(1, {
  d <- expand.grid(user = 1:30, item = 1:10)
  d$x <- rnorm(30)[d$user]
  transform(d, level = findInterval(2 * x + rlogis(300), c(-1, 1)) + 1)
})

fit_both <- function(y) {
  d <- cbind(graded, y)
  control <- qb_control(seed = 1)
  list(
    regression = function() unname(fitted(quietly(qb_glm(y ~ x, d, "ordinal", control = control)))),
    completion = function() fitted(quietly(qb_complete(y ~ user + item, d, family = "ordinal")))
  )
}

test_that("an order that is only alphabetical is refused", {
  for (words in list(c("Low", "Medium", "High"), c("low", "Mid", "high"), c("Low", "Hi", "Hi"))) {
    y <- words[graded$level]
    for (labels in list(y, factor(y), factor(y, sort(unique(y), method = "radix")))) {
      for (fit in fit_both(labels)) expect_error(fit(), "order", class = "qb_error")
    }
  }
  ranges <- c("5-9", "10-19", "20+")[graded$level]
  for (fit in fit_both(factor(ranges))) expect_error(fit(), "alphabetical")
  wide <- data.frame(matrix(c("Low", "Medium", "High")[graded$level], 30), stringsAsFactors = TRUE)
  expect_error(qb_complete(wide, family = "ordinal"), "alphabetical")
})

test_that("an order that was given, or that numbers show, is taken", {
  wanted <- lapply(fit_both(graded$level), function(fit) fit())
  labelled <- function(...) factor(graded$level, labels = c(...))
  cases <- list(
    labelled("Low", "Medium", "High"), as.ordered(labelled("A", "B", "C")),
    labelled("1 - poor", "2 - fair", "3 - good"), labelled("stage 1", "stage 2", "stage 3"),
    cut(graded$level, 0:3), factor(graded$level, c(3, 1, 2))
  )
  for (y in cases) expect_equal(lapply(fit_both(y), function(fit) fit()), wanted)
  text <- as.character(graded$level + 7)
  for (y in list(text, factor(text), ordered(text))) {
    expect_equal(lapply(fit_both(y), function(fit) fit() - 7), wanted)
  }
  d <- transform(graded, y = labelled("Low", "Medium", "High"))
  expect_gt(coef(quietly(qb_glm(y ~ x, d, "ordinal", subset = level < 3))), 1)
})

test_that("an ordinal regression on numbers answers in their values", {
  withr::local_seed(1)
  values <- c(-0.5, 2, 10)
  d <- transform(graded, y = values[level])
  fit <- qb_glm(y ~ x, d, "ordinal")
  chances <- predict(fit, type = "probability")
  expect_equal(fitted(fit), drop(chances %*% values))
  peer <- MASS::polr(factor(y) ~ x, d)
  expect_equal(fitted(fit), drop(fitted(peer) %*% values), tolerance = 0.02)
  expect_equal(residuals(fit, "response"), d$y - fitted(fit))
  expect_equal(abs(residuals(fit)), abs(residuals(qb_glm(level ~ x, d, "ordinal"))))
  expect_equal(sign(residuals(fit)), sign(d$y - fitted(fit)))
  band <- predict(fit, data.frame(x = c(-6, 0, 6)), interval = "prediction")
  expect_identical(c(band$lwr, band$upr), values[c(1, 1, 3, 1, 3, 3)])
  expect_gt(predict(fit, data.frame(x = 6), "response", "credible")$lwr, 9.9)
  expect_gt(predict(update(fit, estimator = "mode"), data.frame(x = 6), "response"), 9.9)
  expect_identical(as.character(predict(fit, data.frame(x = 6), "class")), "10")
  expect_setequal(simulate(fit)$sim_1, values)
  labelled <- simulate(qb_glm(ordered(y) ~ x, d, "ordinal"))$sim_1
  expect_setequal(as.character(labelled), as.character(values))
  skip_if_not_installed("bayesplot")
  expect_setequal(rstantools::posterior_predict(fit, ndraws = 5), values)
  expect_equal(colMeans(rstantools::posterior_epred(fit)), fitted(fit))
  expect_equal(rstantools::log_lik(fit, d[1:3, ]), rstantools::log_lik(fit)[, 1:3])
  expect_setequal(bayesplot::pp_check(fit, ndraws = 2)$data$value, values)
})
