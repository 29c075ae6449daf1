sources <- nonnegative_data(150, 20)
places <- c(7, 520, 1444)
spoilt <- replace(sources$y, places, sources$y[places] * c(100, 1e4, 10) + 20)

test_that("outlying cells do no harm under Student's t, and weights() finds them", {
  clean <- qb_factors(qb_nmf(sources$y, rank = 3))$v
  for (rank in list(3, NULL)) {
    fit <- quietly(qb_nmf(spoilt, rank = rank, family = "student"))
    expect_equal(qb_rank(fit), 3)
    expect_lt(worst_angle(fit, clean), 2)
    expect_setequal(head(order(weights(fit)), 3), places)
    expect_close(sigma(fit), 0.3, 0.15)
  }
  expect_gt(worst_angle(briefly(qb_nmf(spoilt, rank = 3, noise = "shared")), clean), 20)
})

test_that("Student's t learns its degrees of freedom, and its intervals cover", {
  truth <- nonnegative_data(300, 40, sd = 0)$y
  noisy <- function() truth + 0.2 * rt(12000, 5)
  fit <- quietly(qb_nmf(noisy(), rank = 3, family = "student"))
  expect_close(family_parameters(fit)$df, 5, 0.45)
  expect_close(covered(predict(fit, all_cells(truth), "prediction", 0.9), c(noisy())), 0.9, 0.02, 1)
  expect_close(qb_validate(fit, 2, ranks = 3)$scores$coverage, 0.9, 0.03, 1)
})

test_that("a new row's outlier does no harm either", {
  fit <- quietly(qb_nmf(sources$y[-7, ], rank = 3, family = "student"))
  loadings <- function(y) qb_factors(qb_project(fit, y[7, ]))$u
  expect_close(loadings(spoilt), loadings(sources$y), 0.05, sum(loadings(sources$y)))
})

test_that("new rows take weights, which give weighted least squares", {
  v <- matrix(rexp(60), 30)
  sds <- matrix(rlnorm(3600, -3), 120)
  y <- tcrossprod(matrix(rexp(240) + 1, 120), v) + rnorm(3600, sd = sds)
  fit <- qb_nmf(y[1:100, ], known = v, rank = 2, weights = 1 / sds[1:100, ]^2, sigma = 1)
  new <- qb_project(fit, y[101:120, ], weights = 1 / sds[101:120, ]^2)
  bounds <- subset(confint(new, "u", pnorm(1) - pnorm(-1)), component == "known_1")
  exact <- sapply(101:120, function(i) {
    covariance <- solve(crossprod(v / sds[i, ]))
    c((covariance %*% crossprod(v, y[i, ] / sds[i, ]^2))[1], sqrt(covariance[1]))
  })
  expect_close(bounds$estimate, exact[1, ], 0.2, exact[2, ])
  expect_close((bounds$upr - bounds$lwr) / 2, exact[2, ], 0.03)
  expect_error(qb_project(fit, y[1:2, ], weights = sds), "2 x 30")
  expect_error(qb_project(qb_complete(y), y[1:2, ], weights = sds[1:2, ]), "does not support")
})

test_that("the holes of a table in mixed units are predicted better than by column means", {
  truth <- as.matrix(USArrests)
  scores <- replicate(8, {
    holes <- which(matrix(runif(200) < 0.1, 50), arr.ind = TRUE)
    x <- replace(truth, holes, NA)
    fit <- quietly(qb_nmf(x))
    predicted <- predict(fit, holes, "prediction", 0.9)
    expect_equal(predicted$fit, fitted(fit)[holes])
    error <- function(values) mean(((values - truth[holes]) / apply(truth, 2, sd)[holes[, 2]])^2)
    c(error(predicted$fit), error(colMeans(x, TRUE)[holes[, 2]]), covered(predicted, truth[holes]))
  })
  expect_lt(sum(scores[1, ]), 0.8 * sum(scores[2, ]))
  expect_close(mean(scores[3, ]), 0.9, 0.08, 1)
  low_rank <- qb_nmf(replace(sources$y, sample(3000, 300), NA))
  expect_equal(
    fitted(low_rank), do.call(tcrossprod, unname(qb_factors(low_rank))), ignore_attr = TRUE
  )
})

test_that("outliers do no harm when sigma is given", {
  fit <- quietly(qb_nmf(spoilt, family = "student", sigma = 0.3))
  expect_equal(qb_rank(fit), 3)
  expect_lt(worst_angle(fit, qb_factors(qb_nmf(sources$y, rank = 3))$v), 2)
})

test_that("held-out cells are not the holes that a user drew with the same seed", {
  holes <- withr::with_seed(1, sample(3000, 300))
  data <- grid_data(replace(sources$y, holes, NA), qb_control())
  expect_lt(mean(random_places(data, 1) %in% holes), 0.2)
})
