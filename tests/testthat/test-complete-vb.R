for (offsets in c(FALSE, TRUE)) {
  test_that(paste("one sweep equals the reference, with offsets", offsets), {
    y <- low_rank_data(rows = 13, cols = 9, observed = 0.8)$y + 3
    fit_for <- function(count) {
      qb_complete(
        y, rank = 3, alpha = 0.8, offsets = offsets, noise = "shared", control = sweeps(count)
      )
    }
    before <- fit_for(2)
    after <- fit_for(3)
    z <- standardised(y, before)
    tau <- 0.8 / before$posterior$noise$sigma^2
    cols <- reference_side(before$posterior$modes[[2]])
    rows <- reference_update(reference_side(before$posterior$modes[[1]]), cols, z, tau, offsets)
    cells <- reference_cells(rows, reference_update(cols, rows, t(z), tau, offsets), offsets)

    got <- predict(after, all_cells(y), interval = "credible")
    expect_equal(standardised(got$fit, after), c(cells$mean), tolerance = 1e-9)
    expect_equal((got$se / after$posterior$scale)^2, c(cells$variance), tolerance = 1e-9)
    variance <- (1e-6 + 0.8 * expected_error(cells, z) / 2) / (1 + 0.8 * nobs(after) / 2)
    expect_equal(sigma(after), sqrt(variance) * after$posterior$scale, tolerance = 1e-9)

    sides <- lapply(setNames(after$posterior$modes, c("rows", "cols")), reference_side)
    beta <- 0.01 + (reference_squares(sides$rows) + reference_squares(sides$cols))[1:3] / 2
    expect_equal(diag(sides$rows$prior$cov)[1:3], beta / (1 + 22 / 2), tolerance = 1e-9)
  })
}

test_that("the objective falls by what the reference says", {
  y <- low_rank_data(rows = 13, cols = 9, observed = 0.8)$y
  fits <- lapply(c(1, 4), function(count) {
    qb_complete(y, rank = 2, sigma = 0.4, alpha = 0.7, offsets = FALSE, control = sweeps(count))
  })
  expected <- diff(sapply(fits, reference_objective, y, a = 1, b = 0.01))
  expect_equal(diff(fits[[2]]$trace$objective[c(1, 4)]), expected, tolerance = 1e-8)
})

test_that("the objective never worsens between sweeps with the same number of columns", {
  withr::local_seed(1)
  for (case in 1:25) {
    y <- low_rank_data(sample(8:90, 1), sample(8:40, 1), sample(4, 1), runif(1, 0.3), 0.5, case)$y
    trace <- briefly(qb_complete(
      y,
      alpha = runif(1, 0.5, 1.2), offsets = case %% 2 == 0, sigma = if (case %% 3 == 0) 0.5,
      control = sweeps(40)
    ))$trace
    rises <- diff(trace$objective)[diff(trace$columns) == 0]
    expect_lt(max(rises), 1e-9 * max(abs(trace$objective)))
  }
})

test_that("the rank is found, and intervals cover the truth", {
  for (rank in c(1, 3, 6)) {
    data <- low_rank_data(300, 200, rank, observed = 0.3, sd = 1, seed = rank)
    fit <- qb_complete(data$y)
    expect_identical(qb_rank(fit), as.integer(rank))
    expect_equal(sigma(fit), 1, tolerance = 0.03)
    coverage <- covered(predict(fit, all_cells(data$y), "credible", level = 0.9), data$truth)
    expect_gt(coverage, 0.86)
    expect_lt(coverage, 0.97)
  }
})

test_that("exact data are recovered, above the first number of columns too", {
  for (rank in c(2, 26)) {
    data <- low_rank_data(120, 100, rank, observed = 0.8, sd = 0)
    fit <- qb_complete(data$y)
    expect_identical(qb_rank(fit), as.integer(rank))
    expect_lt(rmse(fitted(fit), data$truth), 1e-4)
  }
})

test_that("a narrow matrix of noise has rank 0", {
  y <- low_rank_data(2000, 20, rank = 0, observed = 0.75, sd = 1)$y
  expect_message(fit <- qb_complete(y), "rank is 0")
  expect_equal(sigma(fit), 1, tolerance = 0.03)
})

test_that("few observations do not pass for noise", {
  withr::local_seed(1)
  fit <- qb_complete(replace(volcano, runif(length(volcano)) < 0.8, NA))
  expect_lt(rmse(fitted(fit), volcano), 4)
})

test_that("a ceiling that binds is reported, and a fixed rank is kept", {
  y <- low_rank_data(rank = 4, observed = 0.9)$y
  expect_message(fit <- qb_complete(y, max_rank = 2), "ceiling of 2")
  expect_identical(qb_rank(fit), 2L)
  expect_identical(qb_rank(qb_complete(y, rank = 7)), 7L)
})

test_that("tempering with known noise equals inflating the noise", {
  y <- low_rank_data()$y
  tempered <- qb_complete(y, rank = 2, sigma = 0.3, alpha = 0.25, control = sweeps(20))
  inflated <- qb_complete(y, rank = 2, sigma = 0.6, control = sweeps(20))
  expect_equal(fitted(tempered), fitted(inflated), tolerance = 1e-10)
  expect_equal(sigma(tempered), 0.3)
})

test_that("a prior's rate is in the data's units, and a tiny one keeps the rank", {
  y <- low_rank_data()$y
  fit_with <- function(y, rate) qb_complete(y, prior = qb_prior_lowrank(2, rate))
  expect_equal(fitted(fit_with(100 * y, 50)), 100 * fitted(fit_with(y, 0.5)), tolerance = 1e-6)
  expect_gt(rmse(fitted(fit_with(y, 50)), fitted(fit_with(y, 0.5))), 1e-3)
  expect_identical(qb_rank(fit_with(y, 1e-30)), 2L)
})

test_that("running out of sweeps warns, unless a count was asked for", {
  y <- low_rank_data()$y
  expect_warning(qb_complete(y, control = qb_control(iterations = 2)), "Raise `iterations`")
  expect_identical(nrow(expect_silent(qb_complete(y, control = sweeps(37)))$trace), 37L)
})
