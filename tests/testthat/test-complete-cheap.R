# From 50,000 cells VB finds its way by cheap sweeps. `kernels = "double"` makes only exact ones.

large_ratings <- function(rows = 700, cols = 250, count = 6e4) {
  u <- matrix(rnorm(rows * 3), rows)
  v <- matrix(rnorm(cols * 3), cols)
  places <- sample(rows * cols, count, prob = outer(rexp(rows) + 0.1, rexp(cols) + 0.1))
  table <- data.frame(user = (places - 1) %% rows + 1, item = (places - 1) %/% rows + 1)
  table$signal <- (rowSums(u[table$user, ] * v[table$item, ]) + rnorm(cols)[table$item]) / 2
  transform(table, rating = signal + rnorm(count, sd = 0.7), time = 86400 * (item %% 7 + 400))
}

large <- withr::with_seed(1, large_ratings())
some <- large[1:500, ]

fit_large <- function(table = large, ..., control = list()) {
  control <- do.call(qb_control, c(control, seed = 1, progress = FALSE))
  briefly(qb_complete(rating ~ user + item, table, ..., control = control))
}

expect_same_posterior <- function(fit, exact, tolerance) {
  ends <- lapply(list(fit, exact), predict, some, "credible")
  expect_lt(rmse((ends[[1]]$fit - ends[[2]]$fit) / ends[[2]]$se, 0), tolerance)
  expect_lt(rmse(log(ends[[1]]$se / ends[[2]]$se), 0), tolerance)
}

test_that("a tight tolerance reaches the exact sweeps' fixed point", {
  fit <- fit_large(rank = 3, control = list(tolerance = 1e-9))
  exact <- fit_large(rank = 3, control = list(tolerance = 1e-9, kernels = "double"))
  expect_false(isTRUE(all.equal(fit$trace$objective[2], exact$trace$objective[2], 1e-4)))
  expect_same_posterior(fit, exact, 0.005)
  expect_close(tail(fit$trace$objective, 1), tail(exact$trace$objective, 1), 0.2, 1)
})

test_that("the default finds the rank, and intervals that cover, on any threads", {
  fit <- fit_large(control = list(threads = 2))
  expect_identical(fit$posterior, fit_large(control = list(threads = 1))$posterior)
  expect_identical(qb_rank(fit), 3L)
  ends <- predict(fit, large, "credible", 0.9)
  expect_close(mean(ends$lwr < large$signal & large$signal < ends$upr), 0.9, 0.025)
  expect_same_posterior(fit, fit_large(control = list(kernels = "double")), 0.15)
})

test_that("a cheap sweep's objective is the bound of the posterior that it leaves", {
  stopped <- fit_large(
    rank = 3, sigma = 0.7, offsets = FALSE, pattern = FALSE, control = list(iterations = 2)
  )
  exact <- fit_large(
    rank = 3, sigma = 0.7, offsets = FALSE, pattern = FALSE,
    control = list(iterations = 2, kernels = "double")
  )
  # Up to a constant, for independent normal lines whose three variances are inverse gamma.
  bound <- function(fit) {
    cells <- predict(fit, large, "credible")
    lines <- lapply(fit$posterior$modes, function(mode) {
      used <- -ncol(mode$factors)
      packed <- mode$covariance[, used]
      log_det <- apply(packed, 2, function(x) log(det(matrix(x[c(1, 2, 4, 2, 3, 5, 4:6)], 3))))
      c(sum(log_det), ncol(packed), rowSums(mode$factors[, used]^2 + packed[c(1, 3, 6), ]))
    })
    sums <- lines[[1]] + lines[[2]]
    sum((cells$fit - large$rating)^2 + cells$se^2) / 0.98 - sums[1] / 2 +
      (fit$prior$shape + sums[2] / 2) * sum(log(default_rate + sums[3:5] / 2))
  }
  gap <- stopped$trace$objective[2] - exact$trace$objective[2]
  expect_gt(abs(gap), 20)
  expect_close(bound(stopped) - bound(exact), gap, 0.1, 1)
})

test_that("every family, with weights and times, ends near the exact sweeps' fit", {
  values <- list(
    student = large$rating, binomial = 1 * (large$rating > 0),
    ordinal = findInterval(large$rating, -1:1), poisson = rpois(6e4, exp(1 + large$signal / 2))
  )
  for (family in names(values)) {
    table <- transform(large, rating = values[[family]], weight = 1 + user %% 2)
    fits <- lapply(c("auto", "double"), function(kernels) {
      fit_large(
        table, family = family, alpha = 0.6, weights = weight, time = time, max_rank = 6,
        control = list(kernels = kernels)
      )
    })
    expect_identical(qb_rank(fits[[1]]), qb_rank(fits[[2]]))
    expect_same_posterior(fits[[1]], fits[[2]], 0.2)
  }
})

test_that("cheap sweeps resume to the unbroken fit, after a pass in batches too", {
  for (method in c("vb", "svb")) {
    path <- withr::local_tempfile()
    saving <- list(checkpoint = path, checkpoint_seconds = 0)
    states <- list()
    unbroken <- local({
      local_checkpoint_hook(function(k) states[[k]] <<- readBin(path, raw(), file.size(path)))
      fit_large(large, method, max_rank = 6, control = saving)
    })
    for (state in states[c(2, 3, length(states))]) {
      writeBin(state, path)
      resumed <- fit_large(large, method, max_rank = 6, control = saving)
      expect_identical(resumed$posterior, unbroken$posterior)
    }
  }
})

test_that("two workers make the cheap sweeps of one process", {
  shared <- fit_large(control = list(cluster = local_cluster()))
  expect_close(predict(shared, some), predict(fit_large(), some), 1e-4, 1)
})

test_that("a covariate that says nothing of the offsets informs the factors at once", {
  taste <- data.frame(user = 1:400, taste = rnorm(400))
  table <- data.frame(user = rep(1:400, 4), item = sample(30, 1600, TRUE))
  signal <- taste$taste[table$user] * scale(rnorm(30))[table$item]
  table$rating <- signal + rnorm(1600)
  fit <- fit_large(table, row_covariates = taste, rank = 1, control = list(iterations = 3))
  law <- fit$posterior$new_rows$laws
  expect_gt(abs(law[1]) * sqrt(law[3]), 0.9)
})

test_that("cheap sweeps settle on real data whose noise is very uneven, and predict as well", {
  skip_if_not_installed("dslabs")
  x <- dslabs::tissue_gene_expression$x
  hidden <- runif(length(x)) < 0.2
  error <- function(fit) rmse(fitted(fit)[hidden], x[hidden])
  fit <- quietly(qb_complete(replace(x, hidden, NA), scale = FALSE))
  expect_lt(fit$convergence$sweeps, 40)
  local_exact_sweeps()
  expect_lt(error(fit), 1.003 * error(quietly(qb_complete(replace(x, hidden, NA), scale = FALSE))))
})

test_that("a rank that fills two thirds of a growth does not grow for ever", {
  fit <- qb_complete(low_rank_data(400, 250, 8, observed = 0.6, sd = 0.3)$y)
  expect_identical(qb_rank(fit), 8L)
  expect_true(12 %in% fit$trace$columns[-(1:3)])
  expect_lt(fit$convergence$sweeps, 30)
})

test_that("where lines have few and sharp cells, exact sweeps go on to their own optimum", {
  made <- low_rank_data(9000, 14, 4, observed = 0.5, sd = 0.3)
  error <- function() rmse(fitted(quietly(qb_complete(made$y))), made$truth)
  cheaply <- error()
  local_exact_sweeps()
  expect_lt(cheaply, 1.002 * error())
})
