test_that("every model and family gives its stored answers", {
  stored <- readRDS(test_path("fixtures", "frozen.rds"))
  present <- frozen_answers()
  expect_named(present, names(stored))
  for (name in names(stored)) {
    expect_equal(
      present[[name]][names(stored[[name]])], stored[[name]], tolerance = 1e-5, info = name
    )
  }
})

test_that("rounding does not decide the draws for groups that share no lines", {
  apart <- replace(volcano[1:40, 1:30], outer(1:40 > 20, 1:30 > 15, xor), NA)
  draws <- function(kernels) {
    control <- qb_control(seed = 1, iterations = 24, chains = 2, kernels = kernels)
    fit <- suppressMessages(qb_complete(apart, "gibbs", ordered = FALSE, control = control))
    fit$posterior$noise$draws
  }
  found <- suppressWarnings(lapply(c("portable", "auto"), draws))
  expect_equal(found[[1]], found[[2]], tolerance = 1e-5)
})
