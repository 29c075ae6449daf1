test_that("a dated table is filled along its dates, for each unit", {
  withr::local_seed(1)
  whole <- data.frame(
    day = as.Date("2020-01-01") + 0:199, site = rep(c("a", "b", "c"), each = 200),
    level = c(apply(matrix(rnorm(600), 200), 2, cumsum))
  )
  whole$echo <- whole$level + rnorm(600, sd = 8)
  whole <- whole[sample(600), ]
  holed <- within(whole, level[runif(600) < 0.15] <- echo[runif(600) < 0.1] <- NA)
  holes <- is.na(holed$level)
  error <- function(filled) rmse(filled$level[holes], whole$level[holes])
  imputer <- qb_imputer(holed)
  expect_lt(error(qb_impute(imputer)), 0.9)
  expect_gt(error(qb_impute(holed, time = FALSE)), 1.2)
  expect_identical(summary(imputer)$series[3], 1)
  expect_close(summary(imputer)$error[3], 0.78, 0.3)
  expect_close(mean(vapply(qb_impute(imputer, 5), error, 0)), 1.1, 0.2)
  expect_false(anyNA(qb_impute(imputer, newdata = holed[holes, ])))
  numbered <- transform(holed, day = as.double(day) %% 1000)
  expect_lt(error(quietly(qb_impute(numbered, time = "day"))), 0.9)
  expect_error(qb_impute(holed, time = "site"), "must hold dates")
})

test_that("a time series comes back as one", {
  withr::local_seed(1)
  hidden <- c(20:23, 60, 100)
  filled <- qb_impute(replace(log(AirPassengers), hidden, NA))
  expect_identical(attributes(filled), attributes(AirPassengers))
  expect_lt(rmse(filled[hidden], log(AirPassengers)[hidden]), 0.06)
})

test_that("a short series and a panel by years use their order", {
  expect_close(qb_impute(replace(uspop, c(3, 17), NA))[c(3, 17)], uspop[c(3, 17)], 0.25)
  withr::local_seed(1)
  whole <- setNames(long_series(walking_series(20, 10), 1971:1990), c("y", "unit", "when"))
  holes <- runif(200) < 0.15
  holed <- within(whole, y[holes] <- NA)
  errors <- sapply(list(NULL, FALSE), \(time) rmse(qb_impute(holed, time = time)$y, whole$y))
  expect_lt(errors[1], 0.9 * errors[2])
})

test_that("a single series takes `time = FALSE`, and refuses new rows", {
  series <- ts(replace(sin(1:60 / 5), 8:9, NA))
  unordered <- qb_impute(data.frame(value = c(series)))$value
  expect_equal(c(qb_impute(series, time = FALSE)), unordered)
  expect_error(qb_impute(series, newdata = cbind(value = c(NA, 1))), "takes no `newdata`")
})
