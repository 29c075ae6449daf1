# Columns whose factors and offsets follow two covariates.
described_data <- function() {
  withr::local_seed(1)
  items <- data.frame(item = 1:80, size = rnorm(80), kind = sample(c("a", "b"), 80, TRUE))
  v <- cbind(items$size, 2 * (items$kind == "a") - 1) + rnorm(160, sd = 0.2)
  truth <- tcrossprod(matrix(rnorm(200), 100), v) + rep(items$size, each = 100)
  y <- replace(truth + rnorm(8000, sd = 0.5), runif(8000) < 0.6 | col(truth) > 70, NA)
  list(y = y, long = as_long(y), items = items, truth = truth)
}
data <- described_data()
cold <- expand.grid(user = 1:100, item = 71:80)
cold_truth <- c(data$truth[, 71:80])

for (method in c("vb", "gibbs")) {
  test_that(paste("an ID with covariates and no ratings gets a real prediction under", method), {
    items <- transform(data$items, size = replace(size, 3, NA))[80:1, ]
    control <- if (method == "gibbs") short_chains() else qb_control()
    fit <- briefly(complete_long(data$long, method, col_covariates = items, control = control))
    got <- expect_silent(predict(fit, cold, "credible", level = 0.9))
    expect_lt(rmse(got$fit, cold_truth), 0.25 * sd(cold_truth))
    expect_gt(covered(got, cold_truth), 0.85)
    expect_lt(
      mean(got$se),
      0.4 * mean(quietly(predict(fit, data.frame(user = 1:100, item = 0), "credible"))$se)
    )
    expect_gt(min(rowSums(qb_factors(fit)$v[as.character(71:80), ]^2)), 0)
  })
}

test_that("useless covariates are shrunk away, and a matrix matches them by position", {
  junk <- withr::with_seed(2, data.frame(matrix(rnorm(1600), 80)))
  error <- function(..., cols = 1:70) {
    rmse(fitted(quietly(qb_complete(data$y, ...)))[, cols], data$truth[, cols])
  }
  expect_equal(error(col_covariates = junk), error(), tolerance = 0.01)
  expect_equal(error(col_covariates = junk, cols = 71:80), error(cols = 71:80), tolerance = 0.05)
  expect_lt(error(col_covariates = data$items[-1]), error())
})

test_that("the objective never worsens with covariates and uneven noise", {
  for (offsets in c(TRUE, FALSE)) {
    trace <- complete_long(
      data$long,
      col_covariates = data$items, pattern = TRUE, noise = "both", rank = 4, alpha = 0.8,
      offsets = offsets, control = sweeps(40)
    )$trace
    # A trial of another start comes after the fit has settled.
    trace <- trace[cumsum(trace$columns != 4) == 0, ]
    expect_gt(nrow(trace), 10)
    expect_lt(max(diff(trace$objective)), 1e-9 * max(abs(trace$objective)))
  }
})

test_that("the pattern is used only where it has structure, and then helps", {
  withr::local_seed(1)
  taste <- outer(rep(c(-1, 1), 150), rep(c(-1, 1), 50))
  truth <- matrix(0.5 * taste[, 2], 300, 100)
  y <- replace(truth + rnorm(30000), runif(30000) > 0.08 + 0.07 * taste, NA)
  error <- function(...) rmse(fitted(quietly(qb_complete(y, ...))), truth)
  expect_lt(error(), 0.9 * error(pattern = FALSE))
  plain <- low_rank_data(100, 80, observed = 0.3)$y
  expect_identical(fitted(qb_complete(plain)), fitted(qb_complete(plain, pattern = FALSE)))
})

test_that("bad covariates are explained", {
  expect_error(complete_long(data$long, col_covariates = data$items[-1]), "no column item")
  expect_error(complete_long(data$long, col_covariates = data$items[c(1, 1), ]), "twice")
  expect_error(quietly(qb_complete(data$y, col_covariates = data$items[-1, ])), "needs 80 rows")
  expect_message(
    complete_long(data$long, col_covariates = cbind(data$items, title = paste("t", 1:80))), "title"
  )
})

test_that("each column's noise level is found", {
  withr::local_seed(1)
  sd <- rep(c(0.2, 1), 15)
  y <- low_rank_data(400, 30)$truth + rnorm(12000, sd = rep(sd, each = 400))
  held <- which(matrix(runif(12000) < 0.3, 400), arr.ind = TRUE)
  for (method in c("vb", "gibbs")) {
    control <- if (method == "gibbs") short_chains() else qb_control()
    fit <- briefly(qb_complete(replace(y, held, NA), method, noise = "columns", control = control))
    got <- predict(fit, held, "prediction")
    expect_close(tapply((got$fit - y[held]) / got$se, sd[held[, 2]], stats::sd), c(1, 1), 0.06)
  }
})

test_that("a matrix's covariates are matched by their ID column, never by a false position", {
  items <- transform(data$items, item = paste0("i", item))
  named <- `colnames<-`(data$y, items$item)
  expect_equal(
    fitted(qb_complete(named, col_covariates = `rownames<-`(items[80:1, ], NULL))),
    fitted(qb_complete(named, col_covariates = items[-1])),
    tolerance = 1e-6
  )
  expect_error(qb_complete(data$y, col_covariates = items), "IDs that the data lack")
})
