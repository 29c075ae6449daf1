test_that("factors with offsets multiply to the linear predictor", {
  y <- fixture_matrix()
  sparse <- replace(
    volcano, outer(1:87 > 40, 1:61 > 20) & row(volcano) %% 5 > 0 | row(volcano) == 3, NA
  )
  fits <- briefly(list(
    qb_complete(y), qb_complete(y, "gibbs", control = short_chains()),
    qb_complete(y, offsets = FALSE),
    qb_complete(data.frame(y, same = 2)), qb_complete(y, scale = "rows"), qb_nmf(volcano),
    qb_complete(round(y), family = "poisson"), qb_complete(y > 15, family = "binomial"),
    qb_complete(1 * (y > 15), family = "implicit", alpha = 0.4),
    qb_complete(sparse, pattern = TRUE),
    qb_complete(array(y, c(7, 6, 3)), scale = TRUE),
    qb_complete(array(y, c(7, 6, 3)), "gibbs", control = short_chains())
  ))
  for (fit in fits) {
    factors <- qb_factors(fit, offsets = TRUE)
    cells <- arrayInd(seq_along(fitted(fit)), dim(fitted(fit)))
    rows <- lapply(seq_along(factors), function(k) factors[[k]][cells[, k], ])
    expected <- quietly(predict(fit, cells, type = "link"))
    expect_close(unname(rowSums(Reduce(`*`, rows))), expected, 1e-9)
  }
  for (fit in quietly(list(qb_nmf(y), qb_complete(1 * (y > 15), family = "implicit")))) {
    expect_error(qb_factors(fit, offsets = TRUE), "predict")
  }
})

test_that("a matrix whose rows are in different units is filled as its transpose is", {
  hidden <- runif(400) < 0.15
  x <- replace(state.x77, hidden, NA)
  expect_message(fit <- qb_complete(t(x)), "rows seem to be in different units")
  error <- function(filled) {
    rmse(scale(filled - state.x77, FALSE, apply(state.x77, 2, sd))[hidden], 0)
  }
  expect_equal(error(t(fitted(fit))) / error(fitted(quietly(qb_complete(x)))), 1, tolerance = 0.1)
  again <- fitted(qb_project(fit, 1000 * t(x)[1:2, ]))
  expect_close(again / 1000, fitted(fit)[1:2, ], 0.05)
  best <- qb_recommend(fit, 1:2, n = 1)
  expect_equal(best$score, best$fit)
})

test_that("an NMF fills its holes, finds alike columns and gives its weights", {
  made <- nonnegative_data(sd = 0.1)
  x <- cbind(made$y, twin = 2 * made$truth[, 1] + rnorm(60, sd = 0.1))
  colnames(x)[1:40] <- paste0("c", 1:40)
  holes <- 1:50 * 37
  table <- data.frame(label = "a", replace(x, holes, NA))
  fit <- quietly(qb_nmf(table))
  filled <- quietly(qb_impute(fit, newdata = table))
  expect_identical(filled$label, table$label)
  expect_equal(as.matrix(filled[-1]), replace(x, holes, fitted(fit)[holes]))
  expect_equal(qb_impute(fit), filled[-1])
  expect_identical(qb_similar(fit, "c1", 1)$neighbour, "twin")
  expect_equal(weights(qb_nmf(x, weights = row(x)), "prior"), row(x), ignore_attr = TRUE)
})

test_that("an NMF is validated beside means", {
  x <- nonnegative_data(sd = 0.1)$y
  baseline <- qb_validate(qb_nmf(x), ranks = 3)$baseline
  expect_identical(baseline$model, c("best_rank", "column_means", "row_and_column_means"))
  expect_equal(baseline$rmse[1] / 0.1, 1, tolerance = 0.2)
  expect_equal(baseline$rmse[2], sqrt(mean(apply(x, 2, var))), tolerance = 0.03)
  independent <- outer(rowMeans(x), colMeans(x)) / mean(x)
  expect_equal(baseline$rmse[3] / rmse(independent, x), 1, tolerance = 0.15)
})

test_that("a sparse model's covariance and simulations are those of the true model's fit", {
  table <- data.frame(matrix(rnorm(2000), 400))
  table$y <- 1 + 2 * table$X1 - table$X2 + rnorm(400, sd = 0.5)
  fit <- qb_sparse(y ~ ., table)
  truth <- lm(y ~ X1 + X2, table)
  expect_close(diag(vcov(fit))[1:3], diag(vcov(truth)), 0.15)
  expect_equal(sd(unlist(simulate(fit, 20) - fitted(truth))) / sigma(truth), 1, tolerance = 0.03)
  expect_close(generics::augment(fit)$.resid, unname(residuals(truth)), 0.05, sigma(truth))
  expect_equal(generics::augment(fit, data = table[9:1, ])$.fitted, unname(fitted(fit)[9:1]))
  classes <- qb_sparse(y > 1 ~ ., table, binomial("probit"))
  expect_close(rowMeans(simulate(classes, 400)), unname(fitted(classes)), 0.1, 1)
})

test_that("a comma in an ID adds no dimension to the draws", {
  draws <- posterior::as_draws_rvars(qb_nmf(as.matrix(USJudgeRatings)))
  expect_length(dim(draws$cell), 2)
})
