# The sums over a tensor's cells, and the search that repeats them.

low_rank_array <- function(sizes, rank) {
  Reduce(`+`, lapply(seq_len(rank), function(l) Reduce(`%o%`, lapply(sizes, rnorm))))
}

resumable <- function(y) {
  function(path) quietly(qb_complete(y, control = every_sweep(path, seed = 1, threads = 1)))
}

# The second moments of each slice's entries and 1.
slice_moments <- function(slices) {
  rank <- nrow(slices$factors)
  lapply(seq_len(ncol(slices$factors)), function(i) {
    half <- matrix(0, rank + 1, rank + 1)
    half[1:rank, 1:rank][upper.tri(diag(rank), TRUE)] <- slices$covariance[, i]
    half + t(half) - diag(diag(half)) + tcrossprod(c(slices$factors[, i], 1))
  })
}

test_that("full, gappy, sparse and repeating fibres all give a slice its ridge regression", {
  withr::local_seed(1)
  for (sizes in list(c(12, 30, 10), c(5, 4, 30, 6))) {
    modes <- length(sizes)
    y <- low_rank_array(sizes, 9)
    y <- y + rnorm(length(y), 0, 0.3)
    # The last mode's fibres run along the one before it.
    share <- c(1, 0.8, 0.3)[slice.index(y, 1) %% 3 + 1]
    cells <- which(array(runif(length(y)) <= share, sizes), arr.ind = TRUE)
    cells <- rbind(cells, cells[cells[, 1] == 1 & cells[, modes - 1] == 2, ])
    table <- data.frame(cells, y = y[cells])
    for (kernels in c("auto", "portable")) {
      found <- quietly(qb_complete(
        reformulate(colnames(cells), "y"), table, rank = 9, sigma = 0.3, offsets = FALSE,
        prior = qb_prior_lowrank(1e8, 2e8), control = sweeps(400, kernels = kernels)
      ))
      scale <- found$posterior$scale
      moments <- lapply(found$posterior$modes, slice_moments)
      own <- which(cells[, modes] == 3)
      products <- lapply(own, function(e) {
        Reduce(`*`, Map(`[[`, moments[-modes], cells[e, -modes]))
      })
      weight <- (scale / 0.3)^2
      precision <- weight * Reduce(`+`, products)[1:9, 1:9] + diag(9) * scale^(2 / modes) / 2
      pull <- weight * Reduce(`+`, Map(`*`, products, table$y[own] / scale))[1:9, 10]
      slice <- moments[[modes]][[3]]
      expect_close(slice[1:9, 10], solve(precision, pull), 1e-3)
      covariance <- solve(precision)
      spread <- slice[1:9, 1:9] - tcrossprod(slice[1:9, 10])
      expect_close(spread, covariance, 1e-3, covariance_unit(covariance))
    }
  }
})

# Its most precise cells are too precise for floats, and its slices are not.
uneven <- withr::with_seed(1, {
  sizes <- c(40, 40, 40)
  noise <- Reduce(`%o%`, lapply(sizes, function(size) rep(c(0.5, 1), c(4, size - 4))))
  y <- low_rank_array(sizes, 2) + rnorm(64000, 0, 0.1 * noise)
  replace(y, sample(64000, 8000), NA)
})

test_that("a search in floats ends at the fixed point of one in doubles", {
  run <- function(...) qb_complete(uneven, control = qb_control(tolerance = 1e-8, ...))
  rough <- run()
  exact <- run(kernels = "double")
  expect_false(identical(rough$trace$objective[1:15], exact$trace$objective[1:15]))
  expect_close(tail(rough$trace$objective, 1), tail(exact$trace$objective, 1), 1e-3, unit = 1)
  expect_close(fitted(rough), fitted(exact), 1e-5, unit = 1)
})

test_that("a fit that has left floats resumes without them", {
  fit_with <- resumable(uneven)
  unbroken <- fit_with(NULL)
  path <- withr::local_tempfile()
  writeBin(stopped_bytes(fit_with, nrow(unbroken$trace) - 1), path)
  expect_identical(fit_with(path)$posterior, unbroken$posterior)
})

test_that("growth is small once a large one has failed, even after resuming", {
  y <- withr::with_seed(4, {
    terms <- lapply(1:24, function(l) 0.85^l * low_rank_array(c(16, 14, 12), 1))
    Reduce(`+`, terms) + rnorm(2688, 0, 0.1)
  })
  fit_with <- resumable(y)
  unbroken <- fit_with(NULL)
  steps <- diff(unbroken$trace$columns)
  later <- which(steps > 2 & seq_along(steps) > which.max(steps))
  expect_gt(max(steps), 8)
  expect_identical(max(steps[later]), 4)
  path <- withr::local_tempfile()
  writeBin(stopped_bytes(fit_with, later[1] - 1), path)
  expect_identical(fit_with(path)$trace, unbroken$trace)
})
