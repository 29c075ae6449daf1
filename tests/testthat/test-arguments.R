y <- low_rank_data()$y

test_that("a misspelt or unnamed argument is an error", {
  expect_error(qb_complete(y, max_rnak = 3), "max_rnak")
  expect_error(qb_complete(y, "vb", 3), "by name")
  expect_error(qb_control(iteratons = 3), "iteratons")
  expect_error(predict(qb_complete(y), intreval = "credible"), "intreval")
})

test_that("a bad value names its argument", {
  bad <- list(
    method = "em", max_rank = 1.5, rank = -1, alpha = 0, sigma = NA, offsets = "yes",
    prior = list(), control = list()
  )
  for (arg in names(bad)) {
    expect_error(do.call(qb_complete, c(list(y), bad[arg])), arg, class = "qb_error")
  }
  bad <- list(threads = 0, seed = "a", iterations = 1e10, tolerance = -1, chains = 1:2, kernels = 1)
  for (arg in names(bad)) expect_error(do.call(qb_control, bad[arg]), arg, class = "qb_error")
  expect_error(qb_prior_lowrank(rate = 0), "rate")
  expect_error(qb_complete(1:3), "matrix")
  expect_error(qb_rank(list()), "fit")
  expect_error(qb_complete(y, "gibbs", control = qb_control(iterations = 5, warmup = 5)), "warmup")
})

test_that("a fit from a newer format is refused", {
  fit <- qb_complete(y)
  fit$format <- fit$format + 1L
  expect_error(predict(fit), "Update the package")
})

test_that("a generic with no meaning for a fit says what to use", {
  for (generic in list(coef, vcov, confint)) expect_error(generic(qb_complete(y)), "qb_factors")
})

test_that("a matrix model warns of an alpha above 1, unless sigma is given", {
  positive <- nonnegative_data(20, 15)$y
  for (verb in list(qb_complete, qb_nmf)) {
    expect_warning(verb(positive, alpha = 2, rank = 2, control = sweeps(3)), "fit the noise")
    expect_silent(verb(positive, alpha = 2, sigma = 0.3, rank = 2, control = sweeps(3)))
  }
  expect_warning(complete_long(as_long(y), alpha = 2, rank = 2), "fit the noise")
})

test_that("a misplaced argument is told where it belongs", {
  for (verb in list(qb_complete, qb_nmf)) {
    expect_error(verb(y, seed = 2), "control = qb_control(seed = ...)", fixed = TRUE)
  }
  expect_error(qb_glm(am ~ wt, mtcars, chains = 2), "qb_control(chains = ...)", fixed = TRUE)
  expect_error(qb_simulate("linear", 5, seed = 2), "takes no `control`")
  expect_error(qb_glm(am ~ wt, binomial, mtcars), "`data` comes second")
  expect_error(qb_glm(mtcars$am ~ mtcars$wt, binomial()), "`data` comes second")
})

test_that("a list in a message is whole, or says how much is left out", {
  expect_error(qb_glm(am ~ wtt, mtcars), '"gear", "carb".', fixed = TRUE)
  wide <- as.data.frame(y)
  expect_error(qb_glm(V1 ~ wtt, wide), '"V12" and 18 more.', fixed = TRUE)
  expect_error(qb_complete(V1 ~ a + b, wide), '"V12" and 18 more.', fixed = TRUE)
})

test_that("a number after the loss is not taken for lambda", {
  expect_error(qb_learn(dist ~ speed, cars, "quantile", 0.9), "by name")
  expect_error(qb_aggregate(cars, cars$dist, "squared", 0.9), "by name")
})
