# What only large fits do: single precision at any width, and a start that is cut to the signal.

test_that("the vector kernels agree with the portable ones at ranks that fill vectors unevenly", {
  y <- low_rank_data(500, 220, 3, observed = 0.5, sd = 0.5)$y
  local_exact_sweeps()
  for (rank in c(1, 4, 6, 13, 14, 20, 33, 70)) {
    fit_with <- function(kernels) {
      fitted(briefly(qb_complete(y, rank = rank, control = sweeps(2, kernels = kernels))))
    }
    portable <- fit_with("portable")
    for (kernels in c("auto", "avx2")) expect_close(fit_with(kernels), portable, 1e-3, unit = 1)
  }
})

test_that("cheap sweeps come near the exact ones at ranks that fill vectors unevenly", {
  y <- low_rank_data(500, 220, 3, observed = 0.5, sd = 0.5)$y
  for (rank in c(3, 6, 7, 14, 15, 38, 70)) {
    fits <- lapply(c("auto", "double"), function(kernels) {
      fitted(briefly(qb_complete(y, rank = rank, control = sweeps(8, kernels = kernels))))
    })
    expect_lt(rmse(fits[[1]], fits[[2]]), 0.02)
  }
})

test_that("a large fit starts with the components that plainly show, and two spares", {
  fit <- qb_complete(low_rank_data(1400, 650, 3, sd = 0.5)$y)
  expect_equal(fit$trace$columns[1], 5)
  expect_equal(qb_rank(fit), 3)
})

test_that("weak components that the strong ones hid from the start are still found", {
  withr::local_seed(1)
  sizes <- rep(c(0.6, 0.09), c(3, 6))
  cells <- data.frame(user = sample(3000, 6e5, TRUE), item = sample(2000, 6e5, TRUE))
  u <- matrix(rnorm(3000 * 9), ncol = 9) * rep(sizes, each = 3000)
  v <- matrix(rnorm(2000 * 9), ncol = 9)
  cells$rating <- rowSums(u[cells$user, ] * v[cells$item, ]) + rnorm(6e5, sd = 0.5)
  fit <- quietly(complete_long(cells))
  expect_equal(fit$trace$columns[1], 5)
  expect_equal(qb_rank(fit), 9)
})
