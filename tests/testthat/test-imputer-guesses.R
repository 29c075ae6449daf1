hidden_at_random <- function(x, share) replace(x, runif(length(x)) < share, NA)

test_that("columns that span orders of magnitude are guessed on a log scale", {
  withr::local_seed(1)
  size <- rnorm(500, 0, 1.8)
  whole <- exp(outer(size, c(3, 8, 9), `+`) + rnorm(1500, sd = 0.2))
  x <- hidden_at_random(whole, 0.15)
  x[rowSums(!is.na(x)) == 0, 1] <- whole[rowSums(!is.na(x)) == 0, 1]
  guessable <- is.na(x)
  expect_lt(rmse(log(qb_impute(x)[guessable]), log(whole[guessable])), 0.33)
  expect_lt(rmse(log(qb_impute(x, 1)[[1]][guessable]), log(whole[guessable])), 0.48)
})

test_that("a guess on a log scale is a mean, and sums stay sums", {
  withr::local_seed(1)
  means <- replicate(6, {
    table <- data.frame(y = hidden_at_random(exp(1.3 * rnorm(2000)), 0.2), x = rnorm(2000))
    mean(qb_impute(table)$y[is.na(table$y)])
  })
  expect_close(mean(means), exp(1.3^2 / 2), 0.15)
  parts <- data.frame(a = exp(1.5 * rnorm(400)), b = exp(1.5 * rnorm(400)))
  parts$total <- replace(parts$a + parts$b, 1:50, NA)
  expect_lt(median(abs(qb_impute(parts)$total[1:50] / (parts$a + parts$b)[1:50] - 1)), 0.02)
})

test_that("a column that is 90% missing is guessed as well as by a regression", {
  withr::local_seed(1)
  a <- rnorm(1000)
  y <- 3 * a + rnorm(1000, sd = 0.1)
  table <- data.frame(a, b = rnorm(1000), y = replace(y, 101:1000, NA))
  for (model in list(NULL, "covariance")) {
    filled <- qb_impute(table, model = model, bounds = list(y = c(-Inf, Inf)))
    expect_lt(rmse(filled$y[-(1:100)], y[-(1:100)]), 0.13)
  }
  for (others in c(0, 20)) {
    report <- summary(qb_imputer(cbind(table, matrix(rnorm(1000 * others), 1000))))
    expect_lt(report$error[3], 0.3)
  }
})

test_that("the fitted rows are a fair sample, and hold the rows of a rare column", {
  withr::local_seed(1)
  table <- data.frame(shift = rep_len(c("am", "pm"), 9999), x = rnorm(9999))
  y <- 10 * (table$shift == "pm") + table$x + rnorm(9999, sd = 0.1)
  table$y <- hidden_at_random(y, 0.05)
  expect_lt(rmse(qb_impute(table)$y[is.na(table$y)], y[is.na(table$y)]), 0.12)
  codes <- cbind(1, replace(rep(NA, 1e5), 1:40 * 2000, 1))
  rows <- sampled_rows(codes, 5000, 1)
  expect_identical(sum(!is.na(codes[rows, 2])), 40L)
  expect_lte(length(rows), 5040)
})

test_that("labels that follow rules are guessed by the trees", {
  withr::local_seed(1)
  table <- data.frame(a = runif(600), b = runif(600), c = rnorm(600))
  kind <- ifelse(table$a > 0.7, "east", ifelse(abs(table$b - 0.5) < 0.15, "band", "rest"))
  table$kind <- replace(kind, 1:150, NA)
  wrong <- function(model) mean(qb_impute(table, model = model)$kind[1:150] != kind[1:150])
  expect_lt(max(wrong(NULL), wrong("trees")), 0.05)
  expect_gt(wrong("covariance"), 0.15)
})

test_that("the report is true of the holes, also where columns go missing together", {
  withr::local_seed(1)
  z <- rnorm(3000)
  whole <- data.frame(z, a = z + rnorm(3000), own = exp(z / 2 + rnorm(3000, sd = 0.3)))
  whole$b <- whole$a + rnorm(3000, sd = 0.05)
  table <- whole
  table[1:900, c("a", "b")] <- NA
  table$own <- hidden_at_random(whole$own, 0.3)
  imputer <- qb_imputer(table)
  errors <- mapply(function(filled, truth, holed) {
    rmse(filled[is.na(holed)], truth[is.na(holed)])
  }, qb_impute(imputer), whole, table)
  expect_close(summary(imputer)$error[c(2, 4)] / unname(errors[c(2, 4)]), c(1, 1), 0.15)
  expect_close(summary(imputer)$error[3] / errors[[3]], 1, 0.25)
})

test_that("a table too short to hold any cell out is still filled", {
  withr::local_seed(1)
  table <- data.frame(a = c(2, NA, NA), b = c(1, 2, 4), c = c(5, 3, NA), d = c("u", "v", "u"))
  filled <- quietly(qb_impute(table))
  expect_equal(filled$a, rep(2, 3))
  expect_lt(abs(filled$c[3] - 4), 3)
})
