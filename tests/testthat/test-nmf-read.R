# Three groups of rows, each marked by five columns, over a large baseline.
group <- rep(1:3, each = 20)
marked <- withr::with_seed(1, {
  marks <- outer(group, rep(1:4, each = 5), `==`) * runif(60, 1, 2)
  y <- marks + rep(runif(20, 20, 30), each = 60) + rnorm(1200, sd = 0.05)
  `colnames<-`(y, letters[1:20])
})

test_that("components are read by what sets them apart, and a baseline can be set aside", {
  fit <- qb_nmf(marked, rank = 4)
  read <- qb_components(fit, top = 5, baseline = TRUE)
  leading <- tapply(read$rows$component, group, unique)
  expect_length(unique(unlist(leading)), 3)
  expect_length(unlist(leading), 3)
  for (k in 1:3) {
    expect_setequal(
      read$features$column[read$features$component == leading[[k]]], letters[5 * k - 4:0]
    )
  }
  expect_equal(unname(rowSums(read$proportions)), rep(1, 60))
  expect_equal(
    qb_components(fit)$proportions, proportions(qb_factors(fit)$u, 1), ignore_attr = TRUE
  )
  expect_output(print(summary(fit)), "baseline = TRUE")
  local_null_device()
  drawn <- plot(fit, "proportions", baseline = TRUE)
  expect_equal(drawn[rownames(read$proportions), ], read$proportions)
  expect_false(is.unsorted(max.col(drawn, "first")))
  expect_error(qb_components(qb_complete(marked)), "qb_factors")
})

test_that("names in a summary are never evaluated", {
  colnames(marked) <- paste0("{stop('", letters[1:20], "')}")
  known <- cbind("{stop('x')}" = replace(double(20), 20, 1))
  expect_output(
    print(summary(quietly(qb_nmf(marked, known = known, rank = 3)))), "{stop(", fixed = TRUE
  )
})

test_that("a path of ranks levels off at the true one, past which components are unstable", {
  local_null_device()
  fits <- list(
    qb_nmf(nonnegative_data()$y), fit_counts(Matrix::Matrix(count_data()$y, sparse = TRUE))
  )
  for (fit in fits) {
    check <- qb_validate(fit, 3, ranks = 4:1)
    scores <- plot(check)
    expect_equal(scores$rank, 1:4)
    expect_gt(min(diff(scores$log_score[1:3])), 0.1)
    expect_lt(abs(diff(scores$log_score[3:4])), 0.05)
    expect_gt(scores$least_stable[3], 0.95)
    expect_lt(scores$least_stable[4], 0.8)
    expect_close(scores$coverage[3], 0.91, 0.04, 1)
    expect_output(print(check), "Rank 3 is the lowest")
  }
  expect_close(qb_validate(fits[[1]])$scores$rmse[3], 0.3 * 1.1, 0.1)
  expect_error(qb_validate(fit, ranks = 0:2), "from 1 to 40")
  expect_lt(diff(qb_validate(qb_complete(low_rank_data()$y), ranks = 1:2)$scores$rmse), -0.3)
})

test_that("draws of the factors have the factors' means and intervals", {
  y <- nonnegative_data()$y
  withr::local_seed(1)
  fits <- list(
    briefly(qb_nmf(y, "gibbs", control = short_chains())), qb_nmf(y), fit_counts(count_data()$y)
  )
  for (fit in fits) {
    fit$posterior$cone$other <- NULL
    draws <- posterior::as_draws_rvars(fit, factors = TRUE)
    for (name in c("u", "v")) {
      table <- confint(fit, name, 0.8)
      expect_close(
        mean(draws[[name]]), table$estimate, 0.15,
        table$upr - table$lwr + mean(table$estimate) / 100
      )
      expect_close(
        sum(quantile(draws[[name]], 0.9) - table$estimate), sum(table$upr - table$estimate), 0.1
      )
    }
  }
  expect_equal(posterior::nchains(posterior::as_draws(fits[[1]], factors = TRUE)), 2)
  expect_error(posterior::as_draws(qb_complete(y), factors = TRUE), "rotation")
})

test_that("the sampler turns factors that the data leave free, and watches them", {
  withr::local_seed(1)
  y <- tcrossprod(matrix(runif(40, 1, 2), 20), matrix(runif(30, 1, 2), 15)) + rnorm(300, sd = 0.003)
  run <- function(count, ...) {
    control <- qb_control(iterations = count, seed = 1, progress = FALSE)
    briefly(qb_nmf(y, "gibbs", rank = 2, noise = "shared", control = control, ...))
  }
  width <- function(fit) with(confint(fit), mean(upr - lwr))
  short <- run(1000)
  expect_close(width(short), width(run(20000)), 0.25)
  expect_true("total[2]" %in% short$convergence$diagnostics$variable)
  # Heavy tails have no such move, so there the cells settle and the factors do not.
  checks <- run(1000, prior = qb_prior_nmf("heavy_tail"))$convergence
  expect_false(checks$converged)
  expect_lt(max(checks$diagnostics$rhat[startsWith(checks$diagnostics$variable, "cell")]), 1.1)
})
