data <- low_rank_data(200, 80, 3, observed = 0.4, sd = 0.5)
ratings <- as_long(data$y)
cells <- stats::setNames(all_cells(data$y), c("user", "item"))
error_of <- function(fit) rmse(predict(fit, cells), c(data$truth))
cold <- complete_long(ratings)

test_that("a converged fit is a fixed point of its own warm start, in any units", {
  for (offsets in c(TRUE, FALSE)) {
    settled <- qb_complete(data$y, rank = 3, offsets = offsets, control = sweeps(300))
    again <- qb_complete(
      1e3 * data$y + 7e3 * offsets,
      rank = 3, offsets = offsets, start = settled, control = sweeps(1)
    )
    expect_equal((fitted(again) - 7e3 * offsets) / 1e3, fitted(settled), tolerance = 1e-4)
    expect_equal(again$trace$objective, settled$trace$objective[300], tolerance = 1e-5)
  }
})

test_that("new ratings, rows and columns need fewer sweeps, and lose nothing", {
  earlier <- complete_long(subset(ratings[-seq(1, 6400, 100), ], user != 7 & item != 3))
  for (method in c("vb", "svb")) {
    warm <- complete_long(ratings, method, start = earlier)
    expect_lt(error_of(warm), 1.01 * error_of(cold))
    expect_lt(warm$convergence$sweeps, 0.6 * cold$convergence$sweeps)
  }
})

test_that("lines are matched by ID, not by their order", {
  named <- `dimnames<-`(data$y, list(1:200, 1:80))
  one_sweep <- function(y) fitted(qb_complete(y, start = cold, control = sweeps(1)))
  expect_equal(one_sweep(named[200:1, 80:1]), one_sweep(data$y)[200:1, 80:1], ignore_attr = TRUE)
})

test_that("the rank can rise once the data have grown, or the ceiling has", {
  sparse <- quietly(complete_long(ratings[seq(1, 6400, 12), ]))
  expect_lt(qb_rank(sparse), 3)
  expect_identical(qb_rank(complete_long(ratings, start = sparse)), 3L)
  capped <- quietly(complete_long(ratings, max_rank = 1))
  expect_identical(qb_rank(complete_long(ratings, start = capped)), 3L)
  expect_identical(qb_rank(complete_long(ratings, rank = 4, start = capped)), 4L)
  expect_identical(qb_rank(quietly(complete_long(ratings, max_rank = 2, start = cold))), 2L)
})

test_that("the rank is sought again after an early stop, other settings or other values", {
  rich <- low_rank_data(200, 120, 24, observed = 0.9, sd = 1)$y
  expect_identical(qb_rank(qb_complete(rich, start = qb_complete(rich, control = sweeps(2)))), 24L)
  noisy <- low_rank_data(100, 80, 5, sd = 1.5)$y
  cooled <- quietly(qb_complete(noisy, alpha = 0.2))
  expect_lt(qb_rank(cooled), 5)
  expect_identical(qb_rank(qb_complete(noisy, start = cooled)), 5L)
  for (other_rank in 0:1) {
    other <- quietly(qb_complete(low_rank_data(100, 80, other_rank, seed = 2)$y))
    expect_identical(qb_rank(qb_complete(noisy, start = other)), 5L)
  }
})

test_that("small gains add up to a new search for the rank", {
  fit <- complete_long(ratings[seq_len(6400) %% 50 >= 10, ])
  step <- function(held) complete_long(ratings[seq_len(6400) %% 50 >= held, ], start = fit)
  fit <- step(5)
  expect_equal(fit$searched_at, 5120)
  expect_gt(step(0)$trace$columns[1], factor_count(fit$posterior))
})

test_that("a sampler can give a start, and take one", {
  drawn <- briefly(complete_long(ratings, "gibbs", start = cold, control = short_chains()))
  expect_lt(error_of(drawn), 1.05 * error_of(cold))
  expect_lt(error_of(complete_long(ratings, start = drawn)), 1.02 * error_of(cold))
})

test_that("a start that cannot serve is refused", {
  expect_error(
    complete_long(ratings, start = qb_nmf(volcano, max_rank = 30)), "made by qb_complete"
  )
  expect_error(complete_long(ratings, offsets = FALSE, start = cold), "offsets")
  expect_error(complete_long(transform(ratings, user = -user), start = cold), "other IDs")
})
