# With so few dates, every cell has all the earlier ones for neighbours, and the core is exact.
small_table <- function() {
  table <- long_series(replace(walking_series(7, 5), c(3, 9, 10, 30), NA), c(1, 2, 4, 5, 6, 9, 10))
  transform(table, price = rnorm(nrow(table)), weight = rep_len(c(1, 2, 1), nrow(table)))
}

# A core whose first, rough whitening has been made again in full.
exact_model <- function(problem) {
  model <- cpp_ordered_model(problem, qb_control())
  cpp_ordered_observe(model, problem$values, problem$sites$noise, qb_control())
  model
}

test_that("a sweep equals a dense Gaussian reference", {
  withr::local_seed(1)
  problem <- order_problem(small_table(), covariates = ~price, weights = weight, alpha = 0.5)
  model <- exact_model(problem)
  order_round(model, 1, added = 2)
  blocks <- cpp_ordered_state(model)$blocks
  exact <- dense_conditional(problem, blocks[[1]]$means, blocks[[2]]$strengths)
  found <- c(unlist(pluck(blocks[3:5], "means")), t(blocks[[2]]$means))
  expect_lt(rmse(found, exact$gain %*% problem$values), 0.01 * sd(found))
  expect_gt(sd(blocks[[2]]$means), 0.05)
})

test_that("the deviations and the slopes' covariance are the exact posterior's", {
  withr::local_seed(1)
  problem <- order_problem(small_table(), covariates = ~price)
  model <- exact_model(problem)
  order_round(model, 1)
  exact <- dense_conditional(problem)$covariance
  expect_close(
    c(cpp_ordered_slopes(model, qb_control())) / exact[nrow(exact), nrow(exact)], 1, 0.02
  )
  drawn <- do.call(cbind, cpp_ordered_deviations(model, 4000, qb_control())[3:5])
  expect_lt(max(abs(cov(drawn) - exact) / sqrt(outer(diag(exact), diag(exact)))), 0.08)
})

test_that("the sampler passes simulation-based calibration", {
  withr::local_seed(1)
  problem <- order_problem(small_table(), covariates = ~price)
  model <- exact_model(problem)
  order_round(model, 1, added = 1)
  strengths <- unlist(pluck(cpp_ordered_state(model)$blocks[1:2], "strengths"))
  noise <- t(chol(dense_covariance(problem$kernel, problem$sites)))
  control <- qb_control(seed = 1)
  ranks <- vapply(1:300, function(run) {
    units <- t(rnorm(problem$sizes[1]) / sqrt(strengths[1]))
    law <- dense_conditional(problem, units, strengths[2])
    truth <- c(law$design %*% backsolve(chol(law$prior), rnorm(ncol(law$design))))
    chain <- cpp_ordered_copy(model)
    cpp_ordered_observe(
      chain, truth + c(noise %*% rnorm(length(truth))), problem$sites$noise, control
    )
    draws <- vapply(1:68, function(sweep) {
      drawn <- cpp_ordered_draw(chain, run, sweep, control)
      c(dense_design(problem, drawn[[1]]) %*% c(unlist(drawn[3:5]), drawn[[2]]))[c(1, 20)]
    }, c(0, 0))
    rowSums(draws[, seq(36, 68, 4)] < truth[c(1, 20)])
  }, c(0, 0))
  for (k in 1:2) expect_gt(chisq.test(tabulate(ranks[k, ] + 1, 10))$p.value, 0.002)
})

test_that("kriging from a few neighbours is near the exact, on one axis and on two", {
  withr::local_seed(1)
  order <- function(size, periods) {
    list(times = 1:size, origin = 1, step = 1, usual = 1, periods = periods)
  }
  for (across in c(1, 12)) {
    orders <- c(list(order(240 / across, c(6, 0))), if (across > 1) list(order(across, c(0, 0))))
    kernel <- start_kernel(orders)
    kernel$logs[1] <- -4
    if (across > 1) kernel$logs[-c(1, 2, 15, 37:48)] <- -Inf
    grid <- expand.grid(along = 1:(240 / across) - 1L, across = 1:across - 1L)
    hidden <- runif(240) < 0.3 | grid$along %in% 100:130
    sites <- function(rows, noise) {
      c(sheet = list(integer(sum(rows))), grid[rows, ], list(noise = rep(noise, sum(rows))))
    }
    known <- sites(!hidden, 1)
    ties <- dense_kernel(kernel, sites(hidden, 0), known)
    exact <- dense_kernel(kernel, sites(hidden, 0)) - ties %*% solve(
      dense_covariance(kernel, known), t(ties)
    )
    found <- regression_on(kernel, known, sites(hidden, 0), qb_control())
    expect_close(found$variances / diag(exact), rep(1.1, sum(hidden)), 0.092)
    errors <- error_drawer(regression_on(kernel, known, sites(hidden, 0), qb_control(), TRUE))(3000)
    expect_close(var(colSums(errors)) / sum(exact), 1, 0.25)
  }
})

test_that("the noise's kernel is learnt", {
  at <- list(sheet = integer(4), along = c(0, 1, 3, 10), across = integer(4))
  variograms <- vapply(1:4, function(seed) {
    withr::local_seed(seed)
    x <- stats::filter(matrix(rnorm(12000), 400), 0.8, "recursive") + rnorm(12000, sd = 0.7)
    fit <- quietly(qb_complete(unclass(x)[, ], ordered = 1, noise = "shared"))
    expect_identical(qb_rank(fit), 0L)
    ties <- dense_kernel(fit$posterior$order$kernel, at)[1, ] * fit$posterior$scale^2
    sigma(fit)^2 + ties[1] - ties[-1]
  }, double(3))
  expect_close(rowMeans(variograms), 0.49 + (1 - 0.8^at$along[-1]) / 0.36, 0.15)
})

test_that("an ordered fit is the same on any number of threads, and leaves R's generator alone", {
  withr::local_seed(1)
  x <- replace(walking_series(300, 60, 2), runif(18000) < 0.1, NA)
  state <- .Random.seed
  fits <- lapply(1:2, function(threads) quietly(qb_complete(ts(x), control = qb_control(threads))))
  expect_identical(.Random.seed, state)
  expect_identical(fits[[1]]$posterior, fits[[2]]$posterior)
  expect_identical(qb_rank(fits[[1]]), 2L)
  portable <- quietly(qb_complete(ts(x), control = qb_control(kernels = "portable")))
  expect_lt(rmse(fitted(portable), fitted(fits[[1]])), 0.02)
})

test_that("averaging takes a kernel's weights to their posterior means", {
  withr::local_seed(1)
  table <- data.frame(unit = "a", time = 1:9, y = cumsum(rnorm(9)) + rnorm(9))
  problem <- order_problem(table, offsets = FALSE)
  # Only the nugget and the level are in use, and their lengths are held.
  problem$kernel$logs[3:4] <- -Inf
  problem$kernel$sds[37:48] <- 0
  problem$uneven[] <- FALSE
  model <- exact_model(problem)
  average_kernels(model, qb_control())
  grid <- as.matrix(expand.grid(seq(-12, 6, 0.2), seq(-12, 8, 0.2)))
  logs <- apply(grid, 1, function(weights) {
    problem$kernel$logs[1:2] <- weights
    root <- chol(dense_covariance(problem$kernel, problem$sites))
    white <- backsolve(root, problem$values, transpose = TRUE)
    -sum(log(diag(root)), white^2 / 2) - diff(weights)^2 / 36
  })
  exact <- colSums(exp(grid) * proportions(exp(logs - max(logs))))
  expect_close(exp(cpp_ordered_state(model)$logs[1:2]) / unname(exact), c(1, 1), 0.15)
  expect_gt(max(exact / exp(grid[which.max(logs), ])), 1.4)
})
