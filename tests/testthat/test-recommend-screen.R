# The search screens in floats. Its lists must be those of scoring every cell in doubles.

# A side's last slot is the prior's. Columns come in clusters whose members floats cannot tell
# apart, and some are exact copies.
awkward_posterior <- function(rank, draws = 1, offsets = FALSE, covariance = NULL, size = 1) {
  side <- function(count, copies, size) {
    lines <- function(height, sd) {
      values <- matrix(rnorm(height * count, sd = sd), height, count)
      values <- values * rep(exp(rnorm(count)), each = height)
      values[, copies, drop = FALSE] * (1 + outer(rnorm(height), sample(0:5, count, TRUE)) * 1e-9)
    }
    roots <- lines(rank + offsets, 0.3) * c(rep(size, rank), if (offsets) 1)
    packed <- function(root) (tcrossprod(root) + diag(root^2))[upper.tri(diag(root), TRUE)]
    list(
      factors = lines(rank * draws, size), offsets = if (offsets) lines(draws, 1),
      covariance = switch(
        covariance %||% "none", diagonal = roots^2, full = apply(roots, 2, packed)
      ),
      unseen = if (offsets) rbind(lines(1, 1), copies == copies[count])
    )
  }
  modes <- list(side(61, 1:61, size), side(701, sample(c(1:15, 1:300), 701, TRUE), 1 / size))
  modes[[1]]$factors[, 3] <- 0
  class <- if (is.null(covariance)) "qb_draws" else "qb_variational"
  new_factor_posterior(list(draws = as.integer(draws), modes = modes), class, 0, 1, list())
}

expect_exact_lists <- function(posterior, by = "mean", count = 7, columns = 1:700) {
  excluded <- matrix(runif(length(columns) * 61) < 0.2, ncol = 61)
  excluded[-(1:3), 5] <- TRUE
  request <- square_request(1:61, length(columns), col(excluded)[excluded], row(excluded)[excluded])
  request$slots$index[[2]] <- columns
  cells <- cells_of(c(col(excluded)), columns[row(excluded)])
  band <- predictor_intervals(posterior, cells, 0.8, qb_control())
  scores <- matrix(band[[c(mean = "fit", lower = "lwr", upper = "upr")[[by]]]], ncol = 61)
  scores[excluded] <- -Inf
  best <- apply(-scores, 2, order)[seq_len(count), ]
  scores <- matrix(scores[cbind(c(best), c(col(best)))], count)
  for (kernels in c("auto", "avx2", "portable")) {
    search <- column_search(posterior, request, by, 0.8, qb_control(kernels = kernels))
    found <- search(1:61, count)
    expect_identical(found$columns, 1 * best * (scores > -Inf))
    expect_equal(found$scores, scores, tolerance = 1e-14)
  }
}

test_that("lists by the mean are exact, with ties to the earlier column", {
  for (rank in c(0, 1, 20, 150)) {
    expect_exact_lists(awkward_posterior(rank))
    expect_exact_lists(awkward_posterior(rank, offsets = TRUE), columns = 701:2)
  }
  expect_exact_lists(awkward_posterior(3, draws = 4, offsets = TRUE))
  expect_exact_lists(awkward_posterior(3), count = 700)
  expect_exact_lists(awkward_posterior(3), columns = 1:128)
})

test_that("lists by an interval's end are exact", {
  for (by in c("lower", "upper")) {
    expect_exact_lists(awkward_posterior(20, covariance = "diagonal"), by)
    expect_exact_lists(awkward_posterior(4, covariance = "full"), by)
    expect_exact_lists(awkward_posterior(4, offsets = TRUE, covariance = "full"), by, 7, 1:701)
  }
})

test_that("lists are exact in any units, and beyond the range of floats", {
  for (size in c(1e-200, 1e-60, 1e60)) expect_exact_lists(awkward_posterior(20, size = size))
  posterior <- awkward_posterior(20, offsets = TRUE, covariance = "full", size = 1e30)
  expect_exact_lists(posterior, "upper")
  for (units in list(c(0, 1e-100), c(1e8, 1e-8), c(-3e100, 1e100))) {
    posterior[c("centre", "scale")] <- units
    expect_exact_lists(posterior)
  }
  posterior[c("centre", "scale")] <- c(0, 1)
  posterior$modes[[2]][c("centres", "scales")] <- list(t(rnorm(701, sd = 30)), t(rexp(701)))
  for (by in c("mean", "upper")) expect_exact_lists(posterior, by)
})
