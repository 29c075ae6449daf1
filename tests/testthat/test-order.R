modes_of <- function(...) ordered_modes(quietly(qb_complete(...))$data)

test_that("an order is found in each form of data, and not in a shuffle", {
  withr::local_seed(1)
  x <- walking_series(80)
  days <- as.Date("2020-01-01") + 0:79
  expect_identical(modes_of(x), 1L)
  expect_identical(modes_of(t(x)), 2L)
  expect_identical(modes_of(ts(x)), 1L)
  expect_identical(modes_of(data.frame(days, x)[sample(80), ]), 1L)
  expect_identical(modes_of(`colnames<-`(t(x), 1901:1980)[, sample(80)]), 2L)
  expect_identical(modes_of(aperm(array(x, c(80, 4, 2)), c(2, 3, 1))), 3L)
  for (times in list(days, as.POSIXct(days), -40:39 / 4, sort(ordered(1:80, sample(80))))) {
    expect_identical(modes_of(y ~ unit + time, long_series(x, times)), 2L)
  }
  expect_length(modes_of(x, ordered = FALSE), 0)
  expect_length(modes_of(as.data.frame(x)), 0)
  expect_length(modes_of(x, rank = 1), 0)
  expect_length(modes_of(y ~ unit + time, long_series(x, paste0("t", 101:180))), 0)
  expect_lte(sum(lengths(replicate(20, modes_of(x[sample(80), sample(8)]), FALSE))), 1)
  shuffled <- x[sample(80), ]
  expect_identical(
    quietly(qb_complete(shuffled))$posterior,
    quietly(qb_complete(shuffled, ordered = FALSE))$posterior
  )
  expect_identical(modes_of(shuffled, ordered = "rows"), 1L)
})

test_that("gaps are filled better than by straight lines, with intervals that cover", {
  withr::local_seed(1)
  x <- walking_series(300)
  hidden <- runif(length(x)) < 0.1 | (row(x) + 30 * col(x)) %% 100 < 8 | row(x) %in% 50:53
  fit <- expect_silent(qb_complete(replace(x, hidden, NA)))
  lines <- apply(replace(x, hidden, NA), 2, function(y) approx(y, xout = 1:300, rule = 2)$y)
  found <- predict(fit, which(hidden, TRUE), "prediction", 0.9)
  expect_lt(rmse(found$fit, x[hidden]), 0.8 * rmse(lines[hidden], x[hidden]))
  expect_close(mean(found$lwr < x[hidden] & x[hidden] < found$upr), 0.9, 0.05)
  expect_equal(fitted(fit)[hidden], found$fit)
  expect_equal(qb_impute(fit)[hidden], found$fit)
  expect_output(print(summary(fit)), "order of the rows")
})

test_that("an image uses both of its modes", {
  withr::local_seed(1)
  part <- volcano[20:60, 10:45]
  holed <- replace(part, runif(length(part)) < 0.7, NA)
  fit <- quietly(qb_complete(holed))
  expect_setequal(ordered_modes(fit$data), 1:2)
  expect_lt(rmse(fitted(fit)[is.na(holed)], part[is.na(holed)]), 1.1)
})

test_that("forecasts follow a trend and a season, and widen", {
  withr::local_seed(1)
  months <- seq(as.Date("2010-01-01"), by = "month", length.out = 108)
  x <- outer(1:108 / 20, 1:6 / 3) + outer(rep(rnorm(12), 9), rnorm(6, 1, 0.3)) +
    apply(matrix(rnorm(648, sd = 0.05), 108), 2, cumsum)
  fit <- quietly(qb_complete(y ~ unit + time, long_series(x[1:96, ], months)))
  later <- long_series(x[97:108, ], months[97:108])
  ahead <- expect_silent(predict(fit, later, "prediction"))
  expect_lt(rmse(ahead$fit, later$y), 0.25)
  expect_true(all(diff(matrix(ahead$se, 12)[c(1, 6, 12), ]) > 0))
  expect_equal(predict(fit, later[7, ], "prediction"), ahead[7, ], ignore_attr = TRUE)
  expect_output(print(fit), "season of 12 steps")
  for (form in list(ts(x[1:96, ], frequency = 12), x[1:96, ])) {
    expect_lt(
      rmse(predict(quietly(qb_complete(form)), cbind(97:108, rep(1:6, each = 12))), later$y), 0.25
    )
  }
  expect_error(predict(fit, data.frame(unit = "u1", time = 2019)), "held dates")
  days <- quietly(qb_complete(y ~ unit + time, long_series(x)))
  expect_error(predict(days, data.frame(unit = "u1", time = 20240131)), "Check its unit")
})

test_that("uneven steps count by their length", {
  withr::local_seed(1)
  times <- cumsum(rexp(200)^2 + 0.05)
  x <- apply(matrix(rnorm(2000) * sqrt(diff(c(0, times))), 200), 2, cumsum)
  fit <- quietly(qb_complete(y ~ unit + time, long_series(x, times)))
  ahead <- expand.grid(time = max(times) + c(1, 9), unit = paste0("u", 1:10))
  expect_close(rowMeans(matrix(predict(fit, ahead, "prediction")$se, 2)), c(1, 3), 0.2)
})

test_that("joint draws give an honest interval for a mean over the future", {
  z <- vapply(1:25, function(seed) {
    withr::local_seed(seed)
    x <- walking_series(160, 6)
    fit <- quietly(qb_complete(x[1:150, ], ordered = 1))
    cells <- cbind(151:160, rep(1:6, each = 10))
    draws <- as.matrix(simulate(fit, 400, newdata = cells))
    means <- rowsum(draws, cells[, 2]) / 10
    expect_close(mean(apply(draws, 1, sd) / predict(fit, cells, "prediction")$se), 1, 0.15)
    (colMeans(x[151:160, ]) - rowMeans(means)) / apply(means, 1, sd)
  }, double(6))
  expect_close(sqrt(mean(z^2)), 1, 0.25)
})

test_that("the sampler agrees with the variational fit, and a low temperature widens it", {
  withr::local_seed(1)
  x <- replace(walking_series(40, 6), sample(240, 30), NA)
  cells <- rbind(which(is.na(x), TRUE), cbind(41:42, 1))
  of <- function(...) predict(quietly(qb_complete(x, ordered = 1, ...)), cells, "credible")
  control <- qb_control(seed = 1, progress = FALSE)
  fit <- expect_silent(qb_complete(x, "gibbs", ordered = 1, control = control))
  sampled <- predict(fit, cells, "credible")
  expect_lt(max(abs(sampled$fit - of()$fit) / sampled$se), 0.5)
  expect_close(mean(sampled$se / of()$se), 1, 0.1)
  expect_gt(mean(of(alpha = 0.3)$se / of()$se), 1.05)
  expect_identical(posterior::nchains(posterior::as_draws(fit, cells)), 4L)
  local_null_device()
  for (type in c("trace", "components", "series")) expect_gt(nrow(plot(fit, type)), 0)
})

test_that("counts, chances and heavy tails use the order", {
  withr::local_seed(1)
  eta <- sin(outer(1:150 / 8, runif(6, 0.5, 1.5)) + rep(runif(6, 0, 6), each = 150))
  cases <- list(
    poisson = list(rpois(900, exp(2 + eta)), 2 + eta, 0.15),
    negative_binomial = list(rnbinom(900, 5, mu = exp(3 + eta)), 3 + eta, 0.25),
    binomial = list(rbinom(900, 1, plogis(3 * eta)), 3 * eta, 1.15),
    student = list(eta + 0.1 * rt(900, 1.5), eta, 0.1)
  )
  fits <- Map(function(case, family) {
    fit <- quietly(qb_complete(ts(matrix(case[[1]], 150)), family = family))
    link <- predict(fit, which(eta < 9, TRUE), "credible", 0.9, type = "link")
    expect_lt(rmse(link$fit, case[[2]]), case[[3]], label = family)
    expect_gt(mean(link$lwr < case[[2]] & case[[2]] < link$upr), 0.8, label = family)
    fit
  }, cases, names(cases))
  expect_close(family_parameters(fits$negative_binomial)$size, 5, 0.3)
  expect_lt(family_parameters(fits$student)$df, 3)
})

test_that("a cell's covariates get slopes whose intervals cover, with an order or without", {
  z <- vapply(1:30, function(seed) {
    withr::local_seed(seed)
    table <- long_series(walking_series(30, 10))
    table$price <- 50 + 10 * c(walking_series(30, 10))
    table$offer <- sample(c("no", "yes"), 300, TRUE)
    table$y <- table$y - 0.05 * table$price + (table$offer == "yes")
    fit <- quietly(qb_complete(y ~ unit + time, table, covariates = ~ price + offer))
    (coef(fit) - c(-0.05, 1)) / sqrt(diag(vcov(fit)))
  }, c(0, 0))
  expect_close(unname(sqrt(rowMeans(z^2))), c(1, 1), 0.35)

  withr::local_seed(1)
  table <- expand.grid(shop = letters, item = LETTERS[1:12])
  table$price <- rnorm(312) + rnorm(26)[table$shop]
  table$y <- 2 * table$price + rnorm(26)[table$shop] * rnorm(12)[table$item] + rnorm(312, sd = 0.1)
  fit <- quietly(qb_complete(y ~ shop + item, table, covariates = ~price))
  expect_close(c(confint(fit)), c(2, 2), 0.02)
  expect_equal(diff(predict(fit, transform(table[c(1, 1), ], price = 0:1))), coef(fit)[[1]])
  expect_message(
    expect_identical(predict(fit, transform(table[1, ], price = NA_real_)), NA_real_), "covariate"
  )
  expect_error(predict(fit, table[1:2]), "no column price")
  expect_output(print(summary(fit)), "price +2")
  expect_lt(qb_validate(fit, 2)$scores$rmse[1], 0.5)
  expect_error(coef(quietly(qb_complete(y ~ shop + item, table))), "no meaning")
})

test_that("validation holds out gaps and the future, beside the simple rules", {
  withr::local_seed(1)
  x <- ts(walking_series(100, 5, persistence = 0.3) + 3 * sin(1:100 * pi / 2), frequency = 4)
  fit <- quietly(qb_complete(x, scale = FALSE))
  future <- quietly(qb_validate(fit, by = "future"))
  expect_identical(future$scores$model, c("fit", "offsets_only", "interpolation", "last_season"))
  expect_equal(
    future$scores$rmse[3:4],
    c(rmse(x[91:100, ], x[rep(90, 10), ]), rmse(x[91:100, ], x[rep_len(87:90, 10), ]))
  )
  expect_null(future$ranking)
  for (by in c("gaps", "blocks", "cells")) {
    scores <- quietly(qb_validate(fit, 3, by = by))$scores
    expect_lt(scores$rmse[1], min(scores$rmse[-1]))
  }
  held <- replace(matrix(FALSE, 100, 5), held_folds(fit, 5, "gaps")[[1]], TRUE)
  expect_identical(max(with(rle(held[, 1]), lengths[values])), 3L)
  plain <- quietly(qb_complete(x, ordered = FALSE, scale = FALSE))
  expect_error(qb_validate(plain, by = "future"), "ordered mode")
  expect_null(quietly(qb_validate(plain, 2))$ranking)
})

test_that("the verbs of a plain completion serve an ordered one", {
  withr::local_seed(1)
  x <- replace(walking_series(50, 6), sample(300, 60), NA)
  fit <- quietly(qb_complete(x))
  best <- qb_recommend(fit, n = 1)
  expect_equal(best$score, apply(replace(fitted(fit), !is.na(x), -Inf), 1, max)[best$row])
  factors <- qb_factors(fit, offsets = TRUE)
  expect_equal(tcrossprod(factors$u, factors$v), fitted(fit))
  expect_message(projected <- qb_project(fit, x[1:3, ]), "does not use the order")
  expect_equal(
    fitted(projected), fitted(qb_project(quietly(qb_complete(x, ordered = FALSE)), x[1:3, ]))
  )
  expect_equal(fitted(quietly(qb_complete(x, start = fit))), fitted(fit))
  expect_false(has_order(quietly(qb_complete(x[sample(50), ], start = fit))$posterior))
  local_null_device()
  expect_equal(plot(fit)$fit[1:50], fitted(fit)[, which.max(colSums(is.na(x)))])
  expect_gt(nrow(plot(fit, "components")), 50)
  expect_equal(plot(fit, "matrix")$mean, fitted(fit))
})

test_that("an order that cannot be had is refused", {
  withr::local_seed(1)
  x <- walking_series(20, 4)
  expect_error(qb_complete(x, ordered = "year"), "must name or number")
  expect_error(qb_complete(x, ordered = TRUE), "names or numbers")
  expect_error(qb_complete(x, "svb", ordered = 1), "does not take method")
  expect_error(qb_complete(round(x), family = "ordinal", ordered = 1), "ordinal family")
  expect_error(qb_complete(y ~ unit + time, long_series(x), ordered = "unit"), "holds text")
  expect_error(qb_complete(array(x, c(5, 4, 4)), ordered = 1:3), "At most two")
  expect_error(
    qb_complete(y ~ unit + time, long_series(x), covariates = y ~ time), "formula that names"
  )
  expect_error(
    qb_complete(y ~ unit + time, cbind(long_series(x), a = 1), covariates = ~a), "does not vary"
  )
})

test_that("odd series give finite fits", {
  withr::local_seed(1)
  odd <- list(
    matrix(5, 12, 3), cbind(1:30), outer(1:20, 1:3), matrix(rnorm(6), 2),
    1e8 * walking_series(20, 3)
  )
  for (x in odd) {
    fit <- quietly(qb_complete(replace(x, 2, NA), ordered = 1))
    found <- predict(fit, cbind(c(2, nrow(x) + 1), 1), "prediction")
    expect_true(all(is.finite(unlist(found))))
    if (nrow(x) == 30) expect_close(found$fit, c(2, 31), 0.02)
  }
})

test_that("growth goes on, in a lone series and in a short panel", {
  fit <- quietly(qb_complete(log(window(AirPassengers, end = c(1958, 12)))))
  expect_lt(rmse(predict(fit, cbind(121:144, 1)), log(AirPassengers)[121:144]), 0.12)
  expect_error(predict(fit, cbind(1959, 1)), "no index")
  trees <- transform(Loblolly, Seed = as.character(Seed), year = ordered(age + 1950))
  for (formula in c(height ~ Seed + age, height ~ Seed + year)) {
    fit <- quietly(qb_complete(formula, subset(trees, age < 25)))
    expect_lt(rmse(predict(fit, subset(trees, age == 25)), trees$height[trees$age == 25]), 12)
  }
  plain <- quietly(qb_complete(height ~ Seed + age, subset(trees, age < 25), ordered = FALSE))
  expect_message(predict(plain, trees), "To forecast")
})

test_that("a table with dates is forecast by date, whichever way it is sorted", {
  months <- seq(as.Date("1974-01-01"), by = "month", length.out = 74)
  table <- data.frame(date = months[1:72], men = c(mdeaths), women = c(fdeaths))
  fit <- expect_silent(qb_complete(table))
  expected <- predict(fit, cbind(72:74, 1))
  expect_equal(predict(fit, data.frame(months[72:74], "men")), expected)
  expect_equal(
    predict(qb_complete(table[72:1, ]), cbind(c(1, 73, 74), 1)), expected, tolerance = 1e-3
  )
})

test_that("years come before IDs that are sorted by size", {
  withr::local_seed(1)
  table <- expand.grid(firm = 1:10, year = 1951:1957)
  table$y <- (table$year - 1945 + rnorm(70)) / table$firm
  expect_identical(modes_of(y ~ firm + year, table), 2L)
})
