ratings <- as_long(low_rank_data()$y)
clean <- predict(complete_long(ratings), ratings)

test_that("IDs of any type give the same fit, and match each other by label", {
  skip_if_not_installed("bit64")
  types <- list(as.character, factor, as.double, bit64::as.integer64)
  for (convert in types) {
    converted <- transform(ratings, user = convert(user), item = convert(item))
    fit <- complete_long(converted)
    expect_identical(predict(fit, ratings), clean)
    expect_identical(class(fit$data$axes[[1]]$ids), class(converted$user))
  }
})

test_that("1e5 equals 100000L, however it is spelt", {
  fit <- complete_long(transform(ratings, user = user * 1e5))
  expect_identical(rownames(qb_factors(fit)$u)[1], "100000")
  expected <- predict(fit, data.frame(user = 1e5, item = 2))
  for (user in list(100000L, "100000", factor(1e5))) {
    expect_identical(expect_silent(predict(fit, data.frame(user, item = 2))), expected)
  }
})

test_that("long IDs stay distinct, and doubles too large to be exact are refused", {
  long_ids <- c("9007199254740992", "9007199254740993")
  data <- data.frame(user = long_ids, item = rep(1:3, each = 2), rating = c(1, 5, 2, 5, 1, 4))
  expect_identical(rownames(qb_factors(quietly(complete_long(data)))$u), long_ids)
  expect_error(complete_long(transform(data, user = as.double(user))), "colClasses")
  skip_if_not_installed("bit64")
  data$user <- bit64::as.integer64(data$user)
  expect_identical(rownames(qb_factors(quietly(complete_long(data)))$u), long_ids)
})

test_that("a tibble and a data.table equal a data frame", {
  skip_if_not_installed("tibble")
  skip_if_not_installed("data.table")
  for (data in list(tibble::as_tibble(ratings), data.table::as.data.table(ratings))) {
    expect_identical(predict(complete_long(data), data), clean)
  }
})

test_that("values read as text name the first bad one", {
  text <- transform(ratings, rating = as.character(rating))
  expect_equal(predict(complete_long(text), ratings), clean)
  text$rating[c(7, 9)] <- c("4,5", "n/a")
  expect_error(complete_long(text), 'row 7 holds "4,5".*dec =.*na.strings', class = "qb_error")
  expect_error(complete_long(transform(text[-7, ], rating = factor(rating))), '"n/a"')
})

test_that("IDs that differ by spaces warn, in training and in new data", {
  named <- transform(ratings, user = paste0("u", user))
  fit <- complete_long(named)
  expect_warning(quietly(predict(fit, data.frame(user = "u1 ", item = 1))), '"u1 " and "u1"')
  named$user[named$user == "u1"][1] <- " u1"
  expect_warning(complete_long(named), '" u1" and "u1"')
})

test_that("blank rows and NA are dropped with a count", {
  blanks <- data.frame(user = c(NA, "", "3"), item = c(NA, 2, 2), rating = c(NA, 1, NA))
  expect_message(fit <- complete_long(rbind(ratings, blanks)), "Dropped 3 rows")
  expect_identical(predict(fit, ratings), clean)
  expect_identical(nobs(fit), nrow(ratings))
})

test_that("Inf is an error that names the cell", {
  data <- data.frame(user = c("a", "b"), item = c("x", "y"), rating = c(1, -Inf))
  expect_error(complete_long(data), "-Inf at row 2 (b, y)", fixed = TRUE)
})

test_that("a cell given twice is two observations, never their sum", {
  data <- data.frame(user = "a", item = "x", rating = c(4, 5))
  expect_match(capture_messages(fit <- complete_long(data)), "repeats a cell", all = FALSE)
  expect_identical(nobs(fit), 2L)
  expect_equal(fitted(fit), c(4.5, 4.5))
})

test_that("the order of the rows, and of new data's columns, does not matter", {
  shuffled <- withr::with_seed(1, ratings[sample(nrow(ratings)), ])
  expect_equal(predict(complete_long(shuffled), ratings[3:1]), clean, tolerance = 1e-10)
})

test_that("an unseen ID gets the prior prediction, a wider interval and a note", {
  for (method in c("vb", "gibbs")) {
    fit <- briefly(complete_long(ratings, method, control = short_chains()))
    cells <- data.frame(user = c(1, 999, 999), item = c(1, 1, 999))
    expect_message(got <- predict(fit, cells, "credible"), "2 cells have an ID that had no")
    expect_gt(min(got$se[2:3]), 2 * got$se[1])
    expect_lt(abs(got$fit[3] - mean(ratings$rating)), 0.3)
  }
})

test_that("a missing ID in new data gives NA in its place, with a note", {
  fit <- complete_long(ratings)
  expect_message(got <- predict(fit, data.frame(user = c(NA, 2), item = 1)), "lacks an ID")
  expect_identical(got, c(NA, predict(fit, data.frame(user = 2, item = 1))))
  expect_identical(predict(fit, ratings[0, ]), numeric())
})

test_that("names and IDs are never evaluated", {
  trap <- "{stop('evaluated')}"
  data <- data.frame(c(trap, paste0(trap, " ")), 1:2, c(1, 2))
  names(data) <- c(trap, "item", "rating")
  formula <- as.formula(call("~", quote(rating), call("+", as.name(trap), quote(item))))
  expect_warning(quietly(qb_complete(formula, data)), trap, fixed = TRUE)
  expect_error(complete_long(data), trap, fixed = TRUE)
})

test_that("a malformed formula or table is explained", {
  expect_error(qb_complete(rating ~ user, ratings), "two ID columns")
  expect_error(qb_complete(rating ~ user + film, ratings), "no column film")
  expect_error(qb_complete(ratings, rating ~ user + item), "formula first")
  expect_error(complete_long(ratings[0, ]), "no observed cell")
})
