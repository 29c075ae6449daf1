# Two groups in the first two modes, or in all three, with some `cells` between them.
linked_tensor <- function(cells, all_modes = FALSE, seed = 1) {
  withr::local_seed(seed)
  sizes <- c(24, 24, 10)
  component <- function() Reduce(outer, lapply(sizes, stats::rnorm))
  truth <- component() + component()
  later <- lapply(1:3, function(k) slice.index(truth, k) > sizes[k] / 2)
  across <- later[[1]] != later[[2]] | all_modes & later[[2]] != later[[3]]
  across[sample(which(across), cells)] <- FALSE
  y <- replace(truth + stats::rnorm(length(truth), sd = 0.1), across, NA)
  list(y = y, truth = truth, across = across)
}

test_that("a tensor's intervals between groups cover, and narrow as cells cross", {
  for (all_modes in c(FALSE, TRUE)) {
    widths <- vapply(c(0, 2, 20, 200), function(cells) {
      data <- linked_tensor(cells, all_modes)
      band <- band_across(hushed(qb_complete(data$y)), data)
      truth <- data$truth[data$across]
      expect_gt(share_covered(band, truth), 0.85)
      expect_lt(root_mean_square(band$fit - truth) / stats::sd(truth), 1.15)
      root_mean_square(band$se)
    }, 0)
    expect_lt(widths[4], 0.1)
  }
})

test_that("a tensor's means and draws between groups agree with its intervals", {
  withr::local_seed(1)
  data <- linked_tensor(2)
  fit <- hushed(qb_complete(data$y, "gibbs", control = qb_control(iterations = 500, chains = 2)))
  data$across[-sample(which(data$across), 20)] <- FALSE
  band <- band_across(fit, data)
  expect_equal(fitted(fit)[data$across], band$fit)
  cells <- which(data$across, TRUE)
  draws <- posterior::as_draws_matrix(fit, cells)[, -1]
  expect_lt(max(abs(colMeans(draws) - band$fit) / band$se), 0.25)
  expect_lt(max(abs(apply(draws, 2, stats::sd) / band$se - 1)), 0.15)
  single <- replicate(100, predict(fit, cells, estimator = "draw"))
  expect_equal(root_mean_square((single - band$fit) / band$se), 1, tolerance = 0.15)
})

test_that("a tensor that is observed at random has no links", {
  withr::local_seed(1)
  y <- linked_tensor(0)$y
  y[] <- sample(y)
  expect_null(hushed(qb_complete(y))$posterior$links)
})
