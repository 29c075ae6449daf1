even <- nonnegative_data(150, 30, 4, sd = 0)$truth
noisy <- function(truth, sds, seed = 2) withr::with_seed(seed, truth + rnorm(length(truth)) * sds)
scaled <- t(t(even) * 10^seq(-2, 1, length.out = 30))
scaled_sds <- matrix(colMeans(scaled) / 10, 150, 30, byrow = TRUE)
mixed <- noisy(scaled, scaled_sds)

test_that("columns on different scales give the rank, and each its own intervals", {
  fit <- qb_nmf(mixed)
  expect_equal(qb_rank(fit), 4)
  expect_gt(qb_rank(quietly(qb_nmf(mixed, noise = "shared"))), 6)
  expect_equal(unname(colSums(qb_factors(fit)$v)), rep(1, 4))
  expect_equal(fitted(fit), do.call(tcrossprod, unname(qb_factors(fit))))
  predicted <- predict(fit, all_cells(mixed), "prediction", 0.9)
  expect_close(colMeans(matrix(predicted$se, 150)), scaled_sds[1, ], 0.35)
  expect_close(covered(predicted, c(noisy(scaled, scaled_sds, 3))), 0.9, 0.03, 1)
  expect_output(print(summary(fit)), "differs\\s+between[a-z[:space:]]+columns")
  expect_lt(sd(log(line_levels_of(fit$posterior$modes[[1]]))), 0.15)
  expect_close(fitted(qb_nmf(Matrix::Matrix(mixed, sparse = TRUE))), fitted(fit), 0.05, scaled_sds)
})

test_that("rows get their own levels, and so do new rows", {
  sds <- rep(c(0.1, 1), 75)
  y <- noisy(even, sds)
  fit <- qb_nmf(y[1:130, ])
  expect_equal(qb_rank(fit), 4)
  new <- qb_project(fit, y[131:150, ])
  noise <- matrix(predict(new, all_cells(y[131:150, ]), "prediction")$se, 20)
  expect_close(c(mean(noise[c(TRUE, FALSE), ]), mean(noise[c(FALSE, TRUE), ])), c(0.1, 1), 0.35)
})

test_that("known components, projections and the sampler are in the data's units", {
  fit <- qb_nmf(mixed)
  v <- qb_factors(fit)$v
  expect_close(fitted(qb_project(fit, mixed[1:9, ])), fitted(fit)[1:9, ], 0.3, scaled_sds[1:9, ])
  held <- qb_nmf(mixed, known = 7 * v[, 1:2])
  expect_equal(qb_factors(held)$v[, colnames(v)[1:2]], 7 * v[, 1:2])
  expect_close(fitted(held), scaled, 3, scaled_sds)
  sampled <- briefly(qb_nmf(mixed, "gibbs", control = short_chains()))
  expect_close(fitted(sampled), fitted(fit), 1, scaled_sds)
  watched <- index_matrix(watched_cells(sampled$data))
  expect_close(
    colMeans(sampled$trace[grep("^cell", names(sampled$trace))]), predict(fit, watched), 0.1
  )
})

test_that("even noise, a given sigma and least squares keep one level", {
  y <- noisy(even, 0.3)
  expect_identical(qb_nmf(y)$posterior, qb_nmf(y, noise = "shared")$posterior)
  expect_null(quietly(qb_nmf(mixed, sigma = 1))$posterior$modes[[2]]$weights)
  expect_null(qb_nmf(mixed, "map", rank = 4)$posterior$modes[[2]]$weights)
})

test_that("heavy tails do not make components that predict wildly", {
  withr::local_seed(4)
  y <- matrix(rlnorm(18000, 0, 1.5) * (runif(18000) < 0.3), 600) * rlnorm(600, 0, 0.5)
  holes <- sample(18000, 1800)
  x <- replace(y, holes, NA)
  error <- function(fit) rmse(fitted(fit)[holes], y[holes])
  baseline <- rmse(colMeans(x, na.rm = TRUE)[col(y)[holes]], y[holes])
  expect_message(fit <- qb_nmf(x), "rank stops at 1")
  expect_lt(error(fit), 1.1 * baseline)
  expect_lt(error(quietly(qb_nmf(x, noise = "shared"))), 1.1 * baseline)
})

test_that("weights give weighted least squares, and its standard errors", {
  withr::local_seed(1)
  v <- matrix(rexp(60), 30)
  weights <- matrix(rlnorm(600), 20) * rlnorm(20)
  y <- tcrossprod(matrix(runif(40, 20, 40), 20), v) + rnorm(600, sd = 0.1 / sqrt(weights))
  exact <- t(sapply(1:20, function(i) coef(lm(y[i, ] ~ v - 1, weights = weights[i, ]))))
  fit <- qb_nmf(y, known = v, rank = 2, sigma = 0.1, weights = weights, control = sweeps(200))
  stored <- order(fit$components$order)
  expect_close(qb_factors(fit)$u[, stored], exact, 1e-4)
  expect_equal(sigma(fit), 0.1)
  variances <- (0.01 / weights %*% v^2) %*% t(v^2)
  expect_close(predict(fit, all_cells(y), "prediction")$se, sqrt(variances + 0.01 / weights), 1e-3)
})

test_that("weights find the rank and sigma, and a weight of 0 is a hole", {
  weights <- matrix(withr::with_seed(1, sample(c(0.25, 100), 4500, TRUE)), 150)
  y <- noisy(even, 0.5 / sqrt(weights))
  fit <- qb_nmf(y, weights = weights)
  expect_equal(qb_rank(fit), 4)
  expect_close(sigma(fit), 0.5, 0.1)
  expect_lt(rmse(fitted(fit), even), rmse(fitted(quietly(qb_nmf(y))), even) / 3)
  expect_equal(
    fitted(qb_nmf(replace(y, 1:9, 1e6), weights = replace(weights, 1:9, 0))),
    fitted(qb_nmf(replace(y, 1:9, NA), weights = replace(weights, 1:9, NA)))
  )
  expect_error(qb_nmf(y, weights = weights[-1, ]), "must be 150 x 30")
  expect_error(qb_nmf(y, weights = replace(weights, 2, -1)), "-1 at cell [2, 1]", fixed = TRUE)
  expect_error(qb_nmf(y, weights = replace(weights, 2, NA)), "NA at cell [2, 1]", fixed = TRUE)
})

test_that("weights are matched to the cells by name", {
  y <- `dimnames<-`(noisy(even, 0.3), list(NULL, paste0("c", 1:30)))
  weights <- matrix(1:30, 150, 30, byrow = TRUE, dimnames = dimnames(y))
  fit <- function(weights) qb_nmf(y, rank = 4, weights = weights, noise = "shared")$posterior
  expect_identical(fit(weights[, 30:1]), fit(weights))
})
