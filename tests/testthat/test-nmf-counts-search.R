# Past 100,000 cells the search is hasty, and goes on under learnt shapes.
large <- count_data(330, 320, 7, level = 6)$y
hasty <- fit_counts(large)

test_that("a large fit passes the low ranks in a few sweeps, and stops at the true one", {
  expect_gt(sum(large > 0), 1e5)
  expect_identical(qb_rank(hasty), 7L)
  expect_lt(sum(hasty$trace$columns < 7), 15)
  expect_identical(qb_rank(fit_counts(large, "map")), 7L)
})

test_that("a large fit tries more components after it has learnt its shapes", {
  ranks <- rle(hasty$trace$columns)$values
  expect_equal(tail(ranks, 2), c(11, 7))
  expect_close(median(hasty$posterior$shapes), 0.6, 0.25)
  expect_close(fitted(hasty), fitted(fit_counts(large, rank = 7)), 0.1, max(large))
})

test_that("a hasty search resumes from a trial of either stage, and is the same on workers", {
  path <- withr::local_tempfile()
  run <- function(...) {
    fit_counts(large, control = qb_control(checkpoint = path, progress = FALSE, ...))
  }
  # The second stop is counted from the first.
  for (sweeps in c(7, nrow(hasty$trace) - 10)) {
    local({
      local_checkpoint_hook(function(written) if (written == sweeps) stop("killed"))
      expect_error(run(checkpoint_seconds = 0), "killed")
    })
  }
  stopped <- readBin(path, raw(), file.size(path))
  kept <- c("posterior", "trace")
  expect_identical(run()[kept], hasty[kept])
  writeBin(stopped, path)
  expect_equal(run(cluster = local_cluster())[kept], hasty[kept], tolerance = 1e-4)
})

test_that("an entry's variance lets the others of its line make up for it", {
  y <- count_data(40, 70, 9)$y
  for (kernels in c("double", "portable")) {
    fit <- fit_counts(y, rank = 9, control = sweeps(2, kernels = kernels))
    u <- fit$posterior$modes[[1]]$factors[, 1]
    shares <- proportions(u * fit$posterior$modes[[2]]$factors[, 1:70], 2)
    precision <- shares %*% (y[1, ] * t(shares)) + diag(fit$posterior$shapes)
    expect_close(fit$posterior$modes[[1]]$marginal[, 1], u^2 * diag(solve(precision)), 1e-6)
  }
})
