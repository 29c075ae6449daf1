test_that("a matrix or a long table in mixed units is filled as its data frame is", {
  hidden <- withr::with_seed(1, runif(400) < 0.15)
  x <- replace(state.x77, hidden, NA)
  expected <- fitted(qb_complete(as.data.frame(x)))
  expect_message(fit <- qb_complete(x), "different units")
  expect_equal(fitted(fit), expected)
  expect_output(print(summary(fit)), "own scale")
  long <- na.omit(as.data.frame(as.table(x)))
  by_formula <- quietly(qb_complete(Freq ~ Var1 + Var2, long))
  expect_close(predict(by_formula, as.data.frame(as.table(x)))[hidden], expected[hidden], 0.05)
  expect_false(qb_complete(x, scale = FALSE)$settings$scale)
  expect_true(qb_complete(x, start = fit)$settings$scale)
})

test_that("columns that one strong component spreads keep their shared unit", {
  x <- withr::with_seed(1, outer(rnorm(100), exp(rnorm(50, sd = 1.5))) + rnorm(5000, sd = 0.01))
  expect_gt(max(apply(x, 2, sd)) / quantile(apply(x, 2, sd), 0.1), 30)
  expect_equal(sigma(qb_complete(x)) / 0.01, 1, tolerance = 0.05)
})

test_that("weights of importance give one fit in any unit", {
  table <- as_long(low_rank_data()$y)
  importance <- withr::with_seed(1, rlnorm(nrow(table), 0, 0.3))
  for (family in c("gaussian", "student")) {
    weigh <- function(w) complete_long(cbind(table, w), weights = w, family = family)
    expected <- weigh(importance / mean(importance))
    for (unit in c(1e-6, 1e3)) {
      fit <- weigh(importance * unit)
      expect_equal(fitted(fit), fitted(expected), tolerance = 1e-6)
    }
    plain <- complete_long(table, family = family)
    expect_equal(fitted(weigh(1000)), fitted(plain), tolerance = 1e-4)
  }
  expect_equal(weights(fit, "prior"), importance * 1e3)
  expect_output(print(summary(fit)), "divided by their mean")
  rows <- table$user == 1
  new <- function(fit, w) fitted(qb_project(fit, cbind(table, w)[rows, ]))
  expect_close(new(fit, importance * 1e3), new(expected, importance / mean(importance)), 1e-6)
})

test_that("a table of frequencies and a count of trials stay counts", {
  cells <- expand.grid(user = 1:12, item = 1:8)
  cells$yes <- withr::with_seed(1, rbinom(96, 50, plogis(sin(cells$user) * cos(cells$item))))
  tally <- rbind(transform(cells, y = 1, n = yes), transform(cells, y = 0, n = 50 - yes))
  widths <- function(...) {
    predict(quietly(qb_complete(..., family = "binomial", ordered = FALSE)), cells, "credible")$se
  }
  expected <- widths(cbind(yes, 50 - yes) ~ user + item, cells)
  expect_lt(mean(expected), sqrt(0.25 / 50))
  expect_close(widths(y ~ user + item, tally, weights = n), expected, 0.1)
  expect_close(widths(yes / 50 ~ user + item, cells, weights = 0 * yes + 50), expected, 0.01)
})

test_that("numbers that need not be seconds are refused as a time", {
  table <- star_ratings()[1:3]
  timed <- function(time) qb_complete(rating ~ user + item, cbind(table, time), time = time)
  step <- table$item %% 12
  for (time in list(2000 + step, step, 18000 + 30 * step, 20000131 + 1e4 * step)) {
    expect_error(timed(time), "years, days or seconds", class = "qb_error")
  }
  expect_identical(
    fitted(timed(as.difftime(step, units = "days"))), fitted(timed(86400 * step))
  )
})

test_that("a measurement is refused as an ID, and a numeric ID is not", {
  table <- expand.grid(shop = 1:30, week = 1:25)
  table$price <- withr::with_seed(1, round(runif(750, 20, 200), 1))
  table$sales <- sin(table$shop) * cos(table$week) + table$price / 100
  expect_error(qb_complete(sales ~ shop + week + price, table), "price looks like a measurement")
  table$price <- round(table$price)
  expect_error(qb_complete(sales ~ price + shop + week, table), "price looks like a measurement")
  expect_error(qb_complete(week ~ shop + sales, table), "sales looks like a measurement")
  spectra <- expand.grid(sample = 1:4, wavelength = 400 + 1:30 / 2, day = 1:3)
  spectra$light <- with(spectra, sample * sin(wavelength) + day)
  expect_equal(nobs(quietly(qb_complete(light ~ sample + wavelength + day, spectra))), 360)
})

test_that("an ID that lost its leading zeros is still that ID", {
  table <- star_ratings()
  padded <- transform(table, item = sprintf("%03d", item))
  fit <- complete_long(padded)
  expect_identical(predict(fit, table), predict(fit, padded))
  expect_identical(predict(complete_long(table), padded), predict(fit, padded))
  expect_identical(label_places(c("7", "8"), c("07", "007", "08"), TRUE), c(0L, 3L))
  expect_identical(label_places("7", "007", FALSE), 0L)
  parts <- list(padded[table$user <= 40, ], table[table$user > 40, ])
  expect_error(complete_long(qb_shards(parts, identity)), "001.*leading zeros", class = "qb_error")
})

test_that("a summary counts the components of a fixed rank that are alive", {
  x <- withr::with_seed(1, outer(runif(80, 1, 3), runif(40, 1, 3)) + rnorm(3200, sd = 0.1))
  for (fit in quietly(list(qb_complete(x, rank = 20, offsets = FALSE), qb_nmf(x, rank = 20)))) {
    expect_equal(summary(fit)$alive, 1)
    expect_output(print(summary(fit)), "20 components asked for, only 1 is alive")
  }
  expect_output(print(summary(qb_nmf(x, rank = 1))), "fixed at 1")
})

test_that("a smooth panel whose columns differ in size keeps its shared unit", {
  trends <- outer(1:50 / 50, 1:3, `^`) %*% matrix(runif(240), 3)
  panel <- (1 + trends) * rep(exp(rnorm(80, 10, 2)), each = 50)
  hidden <- runif(4000) < 0.15
  error <- function(...) {
    filled <- fitted(quietly(qb_complete(replace(panel, hidden, NA), ...)))
    rmse((filled / panel)[hidden], 1)
  }
  expect_lt(error(), 1.01 * min(error(scale = FALSE), error(scale = TRUE)))
})
