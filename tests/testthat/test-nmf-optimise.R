oracle_error <- function(y, rank, sd) sd^2 * rank * (sum(dim(y)) - rank) / length(y)

for (k in seq_len(nrow(nine_priors))) {
  prior <- do.call(qb_prior_nmf, nine_priors[k, ])
  name <- paste(prior$entries, "and", prior$scales)

  test_that(paste("the MAP and VB objectives never worsen under", name), {
    y <- nonnegative_data(37, 21, sd = 1, seed = k)$y
    for (method in c("map", "vb")) {
      for (x in list(y, replace(y, seq_along(y) %% 5 == 0, NA))) {
        fit <- qb_nmf(x, method, rank = 5, alpha = 0.7, prior = prior, control = sweeps(60))
        objective <- fit$trace$objective
        expect_lt(max(diff(objective)), 1e-9 * max(abs(objective)))
        expect_lt(objective[60], objective[1])
      }
    }
  })

  test_that(paste("each method finds the rank under", name), {
    data <- nonnegative_data(seed = k)
    for (method in c("map", "vb", "gibbs")) {
      control <- if (method == "gibbs") short_chains() else qb_control()
      fit <- briefly(qb_nmf(data$y, method, prior = prior, control = control))
      expect_identical(qb_rank(fit), 3L)
      expect_lt(mean((fitted(fit) - data$truth)^2), 1.4 * oracle_error(data$y, 3, 0.3))
    }
  })
}

test_that("VB's fixed point agrees with a slow reference", {
  # With v known, u is the only factor, and its scale's update is conjugate.
  data <- nonnegative_data(7, 9, rank = 2, sd = 1)
  y <- replace(data$y, c(2, 11), NA)
  prior <- qb_prior_nmf(shape = 2, rate = 3)
  fit <- qb_nmf(y, rank = 2, known = data$v, lambda = 0.4, prior = prior, control = sweeps(500))
  u <- data$u
  for (sweep in 1:500) {
    for (l in 1:2) {
      tau <- 0.8 * drop((!is.na(y)) %*% data$v[, l]^2)
      rest <- y - outer(u[, 3 - l], data$v[, 3 - l])
      z <- 0.8 * drop(replace(rest, is.na(rest), 0) %*% data$v[, l])
      centre <- (z - (2 + 7) / (3 + sum(u[, l]))) / tau
      u[, l] <- centre + dnorm(centre * sqrt(tau)) / pnorm(centre * sqrt(tau)) / sqrt(tau)
    }
  }
  expect_equal(fitted(fit), tcrossprod(u, data$v), tolerance = 1e-8)
})

test_that("MAP agrees with a general optimiser", {
  y <- nonnegative_data(5, 4, rank = 1)$y
  objective <- function(x) {
    5 * sum((y - outer(x[1:5], x[6:9]))^2) + sum(x[1:9]) / x[10] + (9 - 11) * log(x[10]) + 7 * x[10]
  }
  best <- optim(
    rep(1, 10), objective, method = "L-BFGS-B", lower = 1e-9, control = list(factr = 10)
  )$par
  prior <- qb_prior_nmf(scales = "gamma", shape = 12, rate = 7)
  fit <- qb_nmf(y, "map", rank = 1, lambda = 5, prior = prior, control = sweeps(300))
  expect_equal(fitted(fit), outer(best[1:5], best[6:9]), tolerance = 1e-4)
})

test_that("components do not stay split at low noise, with or without holes", {
  data <- nonnegative_data(200, 150, rank = 8, sd = 0.1)
  holes <- withr::with_seed(1, runif(length(data$y)) < 0.3)
  for (method in c("map", "vb")) {
    fit <- qb_nmf(data$y, method, max_rank = 20)
    expect_identical(qb_rank(fit), 8L)
    expect_lt(mean((fitted(fit) - data$truth)^2), 1.3 * oracle_error(data$y, 8, 0.1))
    fit <- qb_nmf(replace(data$y, holes, NA), method)
    expect_identical(qb_rank(fit), 8L)
    expect_lt(rmse(fitted(fit)[holes], data$truth[holes]), 0.06)
  }
})

test_that("the non-negative rank is found where it exceeds the rank", {
  corners <- rbind(c(1, 1, 0, 0), c(0, 1, 1, 0), c(0, 0, 1, 1), c(1, 0, 0, 1))
  truth <- corners %x% matrix(1, 12, 10)
  y <- truth + withr::with_seed(1, rnorm(length(truth), sd = 0.02))
  for (method in c("map", "vb")) {
    fit <- qb_nmf(y, method)
    expect_identical(qb_rank(fit), 4L)
    expect_lt(rmse(fitted(fit), truth), 0.012)
  }
})

test_that("exact data keep their rank", {
  data <- nonnegative_data(sd = 0)
  for (method in c("map", "vb")) {
    fit <- expect_silent(qb_nmf(data$y, method))
    expect_identical(qb_rank(fit), 3L)
    expect_lt(rmse(fitted(fit), data$truth), 0.005)
  }
})

test_that("the paper's prior removes components as its rate grows", {
  withr::local_seed(1)
  y <- tcrossprod(
    matrix(runif(200, 0, 3), 100), matrix(runif(200, 0, 3), 100)
  ) + rnorm(1e4, sd = 0.1)
  ranks <- sapply(c(1e3, 1e7, 1e9), function(rate) {
    prior <- qb_prior_nmf(scales = "gamma", shape = 199.5, rate = rate)
    qb_rank(quietly(qb_nmf(y, "map", max_rank = 5, lambda = 25, prior = prior)))
  })
  expect_identical(ranks, c(2L, 2L, 1L))
})

test_that("lambda is alpha over twice the noise variance, and excludes them", {
  y <- nonnegative_data()$y
  expect_equal(fitted(qb_nmf(y, lambda = 2)), fitted(qb_nmf(y, alpha = 0.36, sigma = 0.3)))
  expect_error(qb_nmf(y, lambda = 2, alpha = 1), "not both")
  expect_error(qb_nmf(y, lambda = 2, sigma = 1), "not both")
})

test_that("a prior refuses values that it would ignore", {
  expect_error(qb_prior_nmf(scales = "uniform", rate = 2), "`rate` has no part")
  expect_error(qb_prior_nmf("heavy_tail", tail = 1), "above 1")
})

test_that("single precision changes a large fit only by rounding, and is not used on faint noise", {
  noisy <- nonnegative_data(1001, 503, 7, sd = 1)$y
  fit_with <- function(kernels) {
    fitted(qb_nmf(noisy, rank = 7, control = sweeps(5, kernels = kernels)))
  }
  gap <- max(abs(fit_with("auto") - fit_with("portable")))
  expect_lt(gap, 5e-3)
  expect_gt(gap, 1e-9)
  faint <- nonnegative_data(1001, 503, 2, sd = 1e-4)$y
  fits <- lapply(c("auto", "portable"), function(kernels) {
    briefly(qb_nmf(faint, "map", control = qb_control(kernels = kernels)))
  })
  expect_identical(qb_rank(fits[[1]]), 2L)
  expect_close(sigma(fits[[1]]), sigma(fits[[2]]), 1e-3)
})
