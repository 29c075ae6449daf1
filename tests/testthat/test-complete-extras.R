stars <- star_ratings()

test_that("weights are read as users give them", {
  table <- transform(stars, times = (1 + user %% 3) / 2)
  expected <- fitted(complete_long(table, weights = times))
  name <- "times"
  expect_identical(fitted(qb_complete(rating ~ user + item, table, weights = name)), expected)
  expect_identical(
    fitted(qb_complete(rating ~ user + item, stars, weights = table$times)), expected
  )
  wide <- matrix(NA, 80, 40)
  wide[as.matrix(stars[1:2])] <- stars$rating
  fit <- qb_complete(wide, weights = (1 + row(wide) %% 3) / 2)
  expect_equal(fitted(fit)[as.matrix(stars[1:2])], expected)
  expect_equal(weights(fit, "prior"), (1 + row(wide) %% 3) / 2 * wide / wide)

  weigh <- function(w) qb_complete(rating ~ user + item, table, weights = w)
  expect_error(weigh(replace(table$times, 7, -1)), "at least 0.*row 7")
  expect_error(weigh(replace(table$times, 7, NA)), "known.*row 7")
  expect_error(weigh(1:3), "3 values")
  expect_error(qb_complete(wide, weights = diag(2)), "80 x 40")
})

test_that("a projection weighs its observations as the fit did", {
  table <- transform(stars, times = 1 + item %% 3)
  fit <- qb_complete(rating ~ user + item, table, weights = times, rank = 2)
  new <- table[table$user == 1, ]
  repeated <- new[rep(seq_len(nrow(new)), new$times), 1:3]
  expect_equal(predict(qb_project(fit, new), new), predict(qb_project(fit, repeated), new))
})

test_that("everything keeps within the bounds", {
  table <- rbind(stars[1:3], data.frame(user = 1:80, item = 1, rating = NA))
  free <- quietly(complete_long(table))
  fit <- quietly(complete_long(table, bounds = c(1, 5)))
  expect_gt(max(fitted(free)), 5)
  expect_identical(fitted(fit), pmin(pmax(fitted(free), 1), 5))
  outputs <- list(
    predict(fit, interval = "prediction")[-2], simulate(fit, 3), qb_impute(fit, 1)[[1]]$rating,
    qb_recommend(fit, by = "upper")[c("score", "fit", "lwr", "upr")],
    unclass(posterior::as_draws_matrix(fit, stars))[, -1]
  )
  for (values in outputs) expect_identical(range(unlist(values), 1), c(1, 5))
  expect_error(complete_long(stars, bounds = c(1, 4)), "bounds, 1 to 4.*holds 5")
  expect_error(complete_long(stars, bounds = c(5, 1)), "lower and a higher")
})

moody <- withr::with_seed(1, {
  table <- as_long(low_rank_data(60, 80, observed = 0.7)$y)
  day <- sample(6, nrow(table), TRUE)
  transform(
    table, rating = rating + rnorm(360)[user + 60 * (day - 1)], day = as.Date("2020-01-01") + day
  )
})

test_that("sittings find a row's moods, and a new day has a wider interval", {
  held <- seq(1, nrow(moody), 7)
  fit <- complete_long(moody[-held, ], time = day)
  band <- predict(fit, moody[held, ], "prediction", 0.9)
  expect_lt(rmse(band$fit, moody$rating[held]), 0.42)
  expect_equal(covered(band, moody$rating[held]), 0.9, tolerance = 0.05)
  expect_equal(fit$posterior$scale^2 * fit$posterior$sittings[[1]]$variance, 1, tolerance = 0.2)
  later <- predict(fit, transform(moody[held, ], day = day + 100), "prediction", 0.9)
  expect_gt(min(later$se), 0.9)
  expect_identical(predict(fit, moody[held, 1:2], "prediction", 0.9), later)
  expect_output(print(summary(fit)), "for the\\s+day")
  own <- moody[moody$user <= 5, ]
  expect_lt(rmse(fitted(qb_project(fit, own)), own$rating), 0.35)
})

test_that("dates, date-times and seconds are the same time", {
  timed <- function(when) fitted(qb_complete(rating ~ user + item, moody, time = when))
  expected <- timed(moody$day)
  expect_identical(timed(as.POSIXct(moody$day)), expected)
  expect_identical(timed(as.POSIXlt(moody$day)), expected)
  expect_identical(timed(86400 * as.double(moody$day)), expected)
  expect_identical(timed(moody$day - as.Date("1970-01-01")), expected)
  expect_equal(timed(replace(moody$day, 1, NA))[-1], expected[-1], tolerance = 0.02)
  expect_error(timed(format(moody$day)), "as.Date")
  expect_error(timed(8.64e7 * as.double(moody$day)), "milliseconds")
  expect_error(qb_complete(rating ~ user + item, moody, time = time), "no column time")
})

test_that("a typo gets a weight near 0, by each method", {
  table <- as_long(low_rank_data()$y)
  table$rating[9] <- 40
  for (method in c("vb", "svb", "gibbs")) {
    fit <- fit_family(table, "student", method)
    expect_identical(which(weights(fit) < 0.05), 9L)
    expect_lt(abs(fitted(fit)[9] - low_rank_data()$truth[table$user[9], table$item[9]]), 0.5)
  }
  expect_identical(generics::augment(fit)$.weight, weights(fit))
  expect_identical(weights(complete_long(stars)), rep(1, nrow(stars)))
})

test_that("a time given as a vector is found again in new rows, and never borrowed from training", {
  expected <- predict(complete_long(moody, time = day), moody[9:1, ])
  by_vector <- qb_complete(rating ~ user + item, moody, time = moody$day)
  expect_identical(predict(by_vector, moody[9:1, ]), expected)
  shifted <- qb_complete(rating ~ user + item, moody, time = moody$day + 1)
  expect_identical(predict(shifted, moody), predict(shifted, moody[1:2]))
})

test_that("weights that make a fit follow the noise are warned of", {
  table <- as_long(low_rank_data(40, 25, observed = 0.45)$y)
  expect_warning(complete_long(table, weights = 0 * user + 3), "divide them by their mean")
})

test_that("a matrix of weights is matched by its names, where they are in another order", {
  withr::local_seed(1)
  x <- matrix(rnorm(120), 12, dimnames = list(letters[1:12], LETTERS[1:10]))
  weights <- replace(x, TRUE, rexp(120)^2)
  means <- function(weights) fitted(quietly(qb_complete(x, weights = weights)))
  expect_equal(means(weights[12:1, 10:1]), means(weights))
})
