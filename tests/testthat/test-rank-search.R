# A fit that ends early, or is given the true rank, is not much worse than the whole search.

test_that("a long matrix has its exact rank, and its noise", {
  for (shape in list(c(5000, 10), c(20, 4000))) {
    for (rank in c(0, 2)) {
      y <- low_rank_data(shape[1], shape[2], rank, observed = 1, sd = 1)$y
      for (method in c("vb", "svb")) {
        fit <- quietly(qb_complete(y, method, control = qb_control(seed = 1)))
        expect_equal(qb_rank(fit), rank)
        expect_close(sigma(fit), 1, 0.03)
      }
    }
  }
})

test_that("a search that is cut short reports no component of the noise", {
  for (shape in list(c(100, 100), c(3000, 15))) {
    y <- low_rank_data(shape[1], shape[2], 2, observed = 0.8, sd = 1)$y
    for (count in c(1:4, 8, 16, 20, 24)) {
      expect_equal(qb_rank(quietly(qb_complete(y, control = sweeps(count)))), 2)
    }
  }
})

test_that("the true rank does as well as a free one, however few the observations", {
  for (seed in 1:6) {
    data <- low_rank_data(300, 300, 1, observed = 0.027, sd = 0.1, seed = seed)
    error <- function(...) rmse(fitted(briefly(qb_complete(data$y, ...))), data$truth)
    expect_lt(error(rank = 1), 1.5 * error())
  }
})

test_that("a fixed rank stays fixed wherever its trial is cut short", {
  y <- low_rank_data(60, 60, 1, observed = 0.15, sd = 0.1)$y
  whole <- quietly(qb_complete(y, rank = 1))
  expect_gt(max(whole$trace$columns), 1)
  for (count in seq_len(nrow(whole$trace))) {
    stopped <- quietly(qb_complete(y, rank = 1, control = sweeps(count)))
    expect_equal(factor_count(stopped$posterior), 1)
  }
})

test_that("an NMF trial that is cut short is rolled back", {
  for (method in c("vb", "map")) {
    sigmas <- vapply(40:70, function(count) {
      sigma(briefly(qb_nmf(volcano, method, control = qb_control(iterations = count))))
    }, 0)
    expect_lt(max(sigmas), 1.5 * sigma(qb_nmf(volcano, method)))
  }
})

test_that("NMF searches for its rank at a tolerance of 0, or a loose one", {
  y <- nonnegative_data(100, 80, 6, sd = 0.1)$y
  y[withr::with_seed(1, sample(8000, 2400))] <- NA
  expect_equal(qb_rank(qb_nmf(y, control = sweeps(300))), 6)
  expect_equal(qb_rank(qb_nmf(y, control = qb_control(tolerance = 0.1))), 6)
})

# A body, and four limbs in four positions each: 16 parts that span 13 dimensions.
parts_data <- function(sd) {
  poses <- as.matrix(expand.grid(1:4, 1:4, 1:4, 1:4))
  shown <- poses[, rep(1:4, each = 4)] == rep(rep(1:4, 4), each = 256)
  truth <- cbind(matrix(1, 256, 17), shown[, rep(1:16, each = 6)], matrix(0, 256, 911))
  truth + withr::with_seed(1, rnorm(length(truth), sd = sd))
}

test_that("the mode keeps sparse parts that stand out from the noise", {
  fit <- qb_nmf(parts_data(0.35), "map")
  expect_gte(qb_rank(fit), 10)
  expect_close(sigma(fit), 0.35, 0.03)
})

test_that("NMF at the true rank replaces a component that its start wasted", {
  expect_close(sigma(qb_nmf(parts_data(0.01), "map", rank = 16)), 0.01, 0.05)
})
