data <- low_rank_data(600, 60, 3, observed = 0.5, sd = 0.5)

test_that("stochastic VB finds the rank and ends at VB's fit", {
  for (offsets in c(TRUE, FALSE)) {
    fit_by <- function(method) {
      qb_complete(data$y, method, offsets = offsets, control = qb_control(seed = 1))
    }
    vb <- fit_by("vb")
    svb <- fit_by("svb")
    expect_identical(qb_rank(svb), 3L)
    expect_identical(class(svb$posterior), class(vb$posterior))
    expect_true(svb$convergence$converged)
    expect_lt(rmse(fitted(svb), fitted(vb)), 0.02)
    expect_equal(sigma(svb), sigma(vb), tolerance = 0.01)
  }
})

test_that("its objective is VB's: it comes down to the same optimum, and never below", {
  objectives <- function(method) {
    qb_complete(data$y, method, rank = 3, control = sweeps(150))$trace$objective
  }
  best <- min(objectives("vb"))
  stochastic <- objectives("svb")
  expect_gt(min(stochastic), best - 0.05)
  expect_lt(stochastic[150], best + 0.5)
})

test_that("one pass in batches beats one sweep, and one batch is one sweep", {
  y <- low_rank_data(3000, 80, 5, observed = 0.2, sd = 0.3)
  after_one <- function(...) quietly(qb_complete(y$y, ..., max_rank = 8))
  vb <- after_one(control = sweeps(1))
  expect_lt(rmse(fitted(after_one("svb", control = sweeps(1))), y$truth), rmse(fitted(vb), y$truth))
  whole <- after_one("svb", control = sweeps(1, batch_size = 3000))
  expect_equal(fitted(whole), fitted(vb), tolerance = 1e-8)
})

test_that("rows in a sorted order, single rows and wide data all work", {
  sorted <- order(data$truth[, 1])
  fit <- qb_complete(data$y[sorted, ], "svb", control = qb_control(seed = 1))
  expect_lt(rmse(fitted(fit), data$truth[sorted, ]), 0.25)
  expect_lt(rmse(fitted(qb_complete(t(data$y), "svb")), t(data$truth)), 0.25)
  small <- low_rank_data()
  singly <- qb_complete(small$y, "svb", control = qb_control(seed = 1, batch_size = 1))
  expect_lt(rmse(fitted(singly), small$truth), 0.2)
})

test_that("it adds components when it uses all that it began with", {
  rich <- low_rank_data(300, 100, 26, observed = 0.9, sd = 0.1)
  expect_identical(qb_rank(qb_complete(rich$y, "svb", control = qb_control(seed = 1))), 26L)
})

test_that("covariates and the pattern inform it as they do VB", {
  described <- described_ratings()
  fits <- lapply(
    c("vb", "svb"), complete_described, data = described, control = qb_control(seed = 1)
  )
  cells <- expand.grid(user = 1:90, item = 1:41)
  expect_lt(rmse(predict(fits[[1]], cells), predict(fits[[2]], cells)), 0.03)
  expect_equal(dim(fits[[2]]$posterior$new_rows$laws), dim(fits[[1]]$posterior$new_rows$laws))
  expect_s3_class(qb_project(fits[[2]], described$ratings[1:5, ]), "qb_completion")
})

test_that("single precision changes a large fit only by rounding, and is not used on faint noise", {
  fit_with <- function(y, kernels, method = "vb") {
    briefly(qb_complete(y, method, rank = 3, control = sweeps(6, kernels = kernels, chains = 1)))
  }
  noisy <- low_rank_data(1400, 600, 3, observed = 0.6, sd = 0.5)$y
  local_exact_sweeps()
  for (method in c("vb", "gibbs")) {
    gap <- max(
      abs(fitted(fit_with(noisy, "auto", method)) - fitted(fit_with(noisy, "portable", method)))
    )
    expect_lt(gap, 1e-3)
    expect_gt(gap, 1e-10)
  }
  faint <- low_rank_data(1400, 600, 3, observed = 0.6, sd = 1e-4)$y
  expect_close(sigma(qb_complete(faint, rank = 3)), 1e-4, 0.01)
})
