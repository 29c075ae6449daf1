# Three kinds of cell, in two batches that hold them in different shares.
batched_cells <- function(size = Inf) {
  kind <- c(sample(3, 120, TRUE, c(3, 2, 1)), sample(3, 120, TRUE, 1:3))
  batch <- rep(c("old", "new"), each = 120)
  v <- matrix(rgamma(300, 1), 100)
  factors <- cbind(old = 1, new = rlnorm(100, 0, 0.8))
  mean <- 5 * rlnorm(240, 0, 0.3) * t(v[, kind] * factors[, batch])
  y <- if (is.finite(size)) rnbinom(24000, size, mu = mean) else rpois(24000, mean)
  list(y = matrix(y, 240), mean = mean, kind = kind, batch = batch, ratios = factors[, "new"])
}

agreement <- function(fit, kind) {
  mean(ave(kind, qb_components(fit)$rows$component, FUN = median) == kind)
}

for (family in c("poisson", "negative_binomial")) {
  test_that(paste("batches are learnt with the components, under", family, "noise"), {
    cells <- batched_cells(if (family == "poisson") Inf else 5)
    x <- replace(cells$y, sample(24000, 1000), NA)
    fit <- fit_counts(x, family = family, batch = cells$batch)
    expect_equal(qb_rank(fit), 3)
    expect_gt(agreement(fit, cells$kind), 0.98)
    factors <- qb_components(fit)$batches
    expect_lt(sd(log(factors[, "new"] / factors[, "old"] / cells$ratios)), 0.15)
    expect_lt(rmse(fitted(fit), cells$mean) / mean(cells$mean), 0.2)
    holes <- which(is.na(x), arr.ind = TRUE)
    expect_equal(predict(fit, holes), fitted(fit)[holes])
    expect_close(covered(predict(fit, holes, "credible", 0.9), cells$mean[holes]), 0.85, 0.12, 1)
    expect_gt(qb_rank(fit_counts(x, family = family)), 3)
    expect_output(print(summary(fit)), "2 batches")
  })
}

test_that("new rows keep the factors of a known batch, and learn those of a new one", {
  cells <- batched_cells()
  fit <- fit_counts(cells$y, rank = 3, batch = cells$batch)
  again <- qb_project(fit, cells$y[121:130, ], batch = "new")
  expect_close(fitted(again), fitted(fit)[121:130, ], 0.05, mean(cells$y))
  mean <- t(t(cells$mean[1:120, ]) * rlnorm(100, 0, 0.8))
  third <- qb_project(fit, matrix(rpois(12000, mean), 120), batch = "third")
  expect_gt(agreement(third, cells$kind[1:120]), 0.98)
  expect_lt(rmse(fitted(third), mean) / mean(mean), 0.15)
  expect_error(qb_project(fit, cells$y[1:2, ]), "need a `batch`")
})

test_that("a batch that cannot be used is refused", {
  y <- count_data()$y
  batch <- rep(1:2, 30)
  expect_error(fit_counts(y, batch = 1:2), "each of the 60 rows")
  expect_error(fit_counts(y, batch = replace(batch, 7, NA)), "row 7")
  expect_error(fit_counts(y, batch = 1:60), "60 labels")
  expect_error(qb_nmf(y, batch = batch), "does not take batch")
  expect_error(fit_counts(y, "gibbs", batch = batch), "sampler")
  expect_error(qb_project(fit_counts(y), y, batch = batch), "made without")
  expect_equal(fitted(fit_counts(y, batch = rep("one", 60))), fitted(fit_counts(y)))
})

sparse_counts <- function() {
  mean <- tcrossprod(
    matrix(rgamma(1800, 0.5), 600), matrix(rgamma(2400, 0.5), 800) * rlnorm(800, -3.5, 1.5)
  )
  list(y = Matrix::Matrix(rnbinom(480000, 1, mu = mean), 600, sparse = TRUE), mean = mean)
}

test_that("the negative binomial that skips zeros agrees with the one that visits them", {
  data <- sparse_counts()
  data$y[sample(480000, 5000)] <- NA
  run <- function() fit_counts(data$y, rank = 3, family = "negative_binomial")
  skipping <- run()
  expect_true(intensity_input(skipping$data, noise_terms(skipping$settings))$skips_zeros)
  local_constant("fewest_weighed", Inf)
  whole <- run()
  expect_close(skipping$posterior$quadratic, 1, 0.1)
  expect_close(skipping$posterior$quadratic, whole$posterior$quadratic, 0.03)
  gap <- function(a, b) rmse(sqrt(a), sqrt(b))
  expect_lt(gap(fitted(skipping), fitted(whole)), gap(fitted(whole), data$mean) / 5)
})

test_that("skipped zeros and batches give on a cluster what they give in one process", {
  y <- sparse_counts()$y
  batch <- rep(1:3, c(20, 280, 300))
  run <- function(cluster) {
    control <- on_cluster(cluster, iterations = 2, tolerance = 0, kernels = "double")
    fit <- fit_counts(y, rank = 3, family = "negative_binomial", batch = batch, control = control)
    list(fitted(fit), confint(fit))
  }
  expect_equal(run(local_cluster()), run(NULL), tolerance = 1e-5)
})

test_that("the negative binomial's mode is no worse than the Poisson's, under its own likelihood", {
  for (seed in 1:4) {
    y <- count_data(40, 30, 6, size = 2, seed = seed)$y
    fit <- fit_counts(y, "map", rank = 4, family = "negative_binomial")
    score <- function(means) sum(dnbinom(y, 1 / fit$posterior$quadratic, mu = means, log = TRUE))
    expect_gt(score(fitted(fit)), score(fitted(fit_counts(y, "map", rank = 4))))
  }
})

test_that("counts with next to no noise show a component that Poisson noise would hide", {
  v <- proportions(matrix(rgamma(384, 0.5), 96), 2)
  u <- cbind(matrix(rexp(900, 1 / 5000), 300), rep(c(100, 0), c(10, 290)))
  fit <- fit_counts(round(tcrossprod(u, v)))
  expect_equal(qb_rank(fit), 4)
  expect_output(print(summary(fit)), "little noise")
  noisy <- fit_counts(matrix(rpois(28800, tcrossprod(u, v)), 300))
  expect_equal(qb_rank(noisy), 3)
  expect_null(noisy$posterior$sharpness)
})

test_that("batches are matched by name, and read from a long table's column", {
  cells <- batched_cells()
  x <- `dimnames<-`(cells$y, list(paste0("cell", 1:240), paste0("gene", 1:100)))
  expected <- qb_components(fit_counts(x, rank = 3, batch = cells$batch))$batches
  named <- fit_counts(x, rank = 3, batch = rev(setNames(cells$batch, rownames(x))))
  expect_equal(qb_components(named)$batches, expected)
  table <- as.data.frame.table(x, responseName = "count")
  table$protocol <- cells$batch
  long <- fit_counts(count ~ Var1 + Var2, data = table, rank = 3, batch = "protocol")
  expect_close(qb_components(long)$batches[rownames(expected), ], expected, 0.01)
  table$protocol[1] <- "new"
  expect_error(fit_counts(count ~ Var1 + Var2, data = table, batch = "protocol"), "two batches")
})
