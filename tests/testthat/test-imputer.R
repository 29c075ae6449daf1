# A column of each type, all of which follow `size`.
every_type <- function(rows = 200) {
  withr::local_seed(1)
  size <- rnorm(rows)
  near <- function() size + rnorm(rows, sd = 0.3)
  data.frame(
    id = seq_len(rows), number = exp(near()), count = as.integer(round(10 + 3 * near())),
    flag = near() > 0, kind = factor(ifelse(near() > 0, "big", "small"), c("small", "big", "none")),
    grade = cut(near(), c(-Inf, -0.5, 0.5, Inf), c("c", "b", "a"), ordered_result = TRUE),
    word = ifelse(near() > 0, "yes", "no"), day = as.Date("2020-01-01") + round(30 * near()),
    moment = as.POSIXct("2020-01-01", tz = "Asia/Tokyo") + 1e5 * near(),
    wait = as.difftime(20 + near(), units = "mins"), remark = paste("note", seq_len(rows)),
    empty = NA, items = I(as.list(size))
  )
}

whole <- every_type()
filling <- 2:10
holed <- whole
for (k in filling) holed[seq(k, 200, 11), k] <- NA
holes <- is.na(holed[filling])

expect_only_holes_change <- function(filled, table = holed) {
  expect_false(anyNA(filled[filling]))
  for (k in filling) filled[[k]][is.na(table[[k]])] <- NA
  expect_identical(filled, table)
}

test_that("a table comes back with its types, and only its holes changed", {
  attr(holed$number, "label") <- "A size"
  expect_message(filled <- qb_impute(holed), '"id", "remark", "empty", "items"')
  for (table in c(list(filled), quietly(qb_impute(holed, 3)))) {
    expect_only_holes_change(table, holed)
    for (name in c("number", "count", "day", "moment", "wait")) {
      expect_identical(range(table[[name]]), range(holed[[name]], na.rm = TRUE))
    }
    expect_true(all(as.double(table$day) %% 1 == 0))
  }
  for (k in filling) {
    codes <- lapply(list(filled, whole), function(table) xtfrm(table[[k]])[is.na(holed[[k]])])
    expect_gt(
      cor(as.double(codes[[1]]), as.double(codes[[2]])), if (is.factor(whole[[k]])) 0.4 else 0.7
    )
  }
  skip_if_not_installed("tibble")
  skip_if_not_installed("data.table")
  for (convert in c(tibble::as_tibble, data.table::as.data.table)) {
    expect_identical(quietly(qb_impute(convert(holed))), convert(filled))
  }
})

test_that("blank text is a hole, a matrix stays one, and bounds widen the range", {
  blank <- transform(holed, word = replace(word, is.na(word), ""))
  expect_identical(quietly(qb_impute(blank))$word, quietly(qb_impute(holed))$word)
  expect_identical(qb_impute(as.matrix(airquality)), as.matrix(qb_impute(airquality)))
  line <- data.frame(a = sin(1:60) + 0:59 / 10, b = 2 * (sin(1:60) + 0:59 / 10))
  line[60, ] <- c(9, NA)
  expect_identical(qb_impute(line)$b[60], max(line$b, na.rm = TRUE))
  free <- qb_imputer(line, "covariance", list(b = c(-Inf, Inf)))
  expect_equal(qb_impute(free)$b[60], 18, tolerance = 0.05)
  expect_error(qb_imputer(line, bounds = list(b = c(0, 1))), "b must be within 0 and 1")
  expect_error(qb_imputer(line, bounds = list(z = c(0, 1))), "no column z")
})

test_that("the covariance model's step equals a plain EM step", {
  values <- scale(as.matrix(airquality[1:4]))
  values[cbind(1:9, 3)] <- NA
  job <- list(
    values = values, filled = replace(values, is.na(values), 0), sizes = 1L, to_diagonal = 0,
    to_shared = 1, ridge = 0
  )
  steps <- lapply(0:1, function(steps) cpp_fit_mixtures(c(job, steps = steps), sweeps(1)))
  centre <- c(steps[[1]][[1]]$means)
  covariance <- solve(steps[[1]][[1]]$precisions)
  filled <- values
  doubt <- 0 * covariance
  for (i in which(!complete.cases(values))) {
    h <- is.na(values[i, ])
    slopes <- covariance[h, !h, drop = FALSE] %*% solve(covariance[!h, !h])
    filled[i, h] <- centre[h] + slopes %*% (values[i, !h] - centre[!h])
    doubt[h, h] <- doubt[h, h] + covariance[h, h] - slopes %*% covariance[!h, h]
  }
  expect_equal(c(model_fill(steps[[1]], values, sweeps(1))), c(filled))
  expected <- (crossprod(scale(filled, scale = FALSE)) + doubt) / 153
  expect_equal(solve(steps[[2]][[1]]$precisions), unname(expected))
})

test_that("the models are weighed by what suits the table", {
  withr::local_seed(1)
  x <- runif(400, -3, 3)
  table <- data.frame(x, curve = x^2 + rnorm(400, sd = 0.3), line = 3 * x + rnorm(400, sd = 0.05))
  gaps <- table
  gaps$curve[1:60] <- gaps$line[61:120] <- NA
  imputer <- qb_imputer(gaps)
  filled <- qb_impute(imputer)
  expect_lt(rmse(filled$curve[1:60], table$curve[1:60]), 0.6)
  expect_lt(rmse(filled$line[61:120], table$line[61:120]), 0.07)
  report <- summary(imputer)
  expect_gt(report$mixture[2], 0.5)
  expect_close(report$baseline, sapply(table, sd), 0.25)
  expect_gt(rmse(qb_impute(qb_imputer(gaps, "covariance"))$curve[1:60], table$curve[1:60]), 2)

  wide <- low_rank_data(30, 80, observed = 0.8)
  imputer <- qb_imputer(wide$y)
  expect_gt(mean(imputer$weights[, "low_rank"]), 0.7)
  expect_lt(rmse(qb_impute(imputer)[is.na(wide$y)], wide$truth[is.na(wide$y)]), 0.4)
  expect_message(draws <- suppressWarnings(qb_impute(wide$y, 2)), "can bias a regression")
  expect_lt(rmse(draws[[1]][is.na(wide$y)], wide$truth[is.na(wide$y)]), 0.6)
})

test_that("a typo is listed, stays, and does not spread; a long tail is no typo", {
  typo <- holed
  typo$count[1] <- 9000L
  imputer <- quietly(qb_imputer(typo))
  expect_identical(imputer$outliers, data.frame(row = 1L, column = "count", value = 9000))
  blank <- quietly(qb_impute(within(typo, count[1] <- NA)))
  expect_identical(qb_impute(imputer), within(blank, count[1] <- 9000L))
  expect_identical(nrow(qb_imputer(data.frame(rivers, root = sqrt(rivers)))$outliers), 0L)
})

test_that("new rows are filled by name, each by itself", {
  imputer <- quietly(qb_imputer(holed))
  filled <- qb_impute(imputer)
  expect_equal(qb_impute(imputer, newdata = holed[13:2, 10:2]), filled[13:2, 10:2])
  typed <- qb_impute(imputer, newdata = transform(holed[5, ], kind = NA))
  expect_identical(typed$kind, filled$kind[5])
  expect_only_holes_change(qb_impute(imputer, 2, holed[2:13, ])[[2]], holed[2:13, ])
  expect_message(qb_impute(imputer, newdata = transform(holed[2, ], word = "maybe")), "new labels")
  expect_error(qb_impute(imputer, newdata = holed[1:3]), "no column flag")
})

test_that("one and two threads fill alike, and the report is drawn", {
  imputers <- lapply(1:2, function(k) quietly(qb_imputer(holed, control = qb_control(k))))
  expect_identical(qb_impute(imputers[[1]]), qb_impute(imputers[[2]]))
  draws <- lapply(imputers, function(imputer) withr::with_seed(1, qb_impute(imputer, 3)))
  expect_identical(draws[[1]], draws[[2]])
  expect_output(print(imputers[[1]]), paste(sum(holes), "holes"))
  local_null_device()
  expect_identical(nrow(plot(imputers[[1]])), 9L)
  shares <- plot(imputers[[1]], "values", columns = c("word", "day"))
  expect_equal(shares$word["Observed", "yes"], mean(holed$word == "yes", na.rm = TRUE))
})

test_that("tables at the edges are filled or refused plainly", {
  expect_equal(qb_impute(data.frame(a = c(1.5, NA, 2.5, 5)))$a[2], 3, tolerance = 1e-6)
  expect_identical(qb_impute(data.frame(a = c(7, NA, 7), b = c("x", "x", NA)))$b[3], "x")
  labels <- holed[c("flag", "kind", "word")]
  expect_false(anyNA(qb_impute(labels, 2)[[2]]))
  expect_identical(qb_impute(mtcars, 2)[[2]], mtcars)
  expect_error(qb_impute(mtcars[0, ]), "no column")
  expect_error(qb_impute(data.frame(a = c("1,5", "2,5", NA), b = 1:3)), "dec")
  expect_error(qb_impute(data.frame(a = c(1, Inf, 3, NA))), "Inf at row 2")
})

test_that("a scaled column, a level for NA and a table with no names are kept", {
  table <- transform(airquality, Month = addNA(factor(replace(Month, 1:9, NA))))
  table$Ozone <- scale(table$Ozone)
  filled <- qb_impute(table)
  expect_identical(filled$Month, table$Month)
  expect_identical(replace(filled$Ozone, is.na(table$Ozone), NA), table$Ozone)
  expect_false(anyNA(filled$Ozone))
  expect_identical(qb_impute(unname(airquality)), unname(qb_impute(airquality)))
})

test_that("a data.table loses the key and the indices that its fillings outdate", {
  skip_if_not_installed("data.table")
  table <- data.table::setindexv(data.table::data.table(airquality, key = "Ozone"), "Solar.R")
  for (filled in list(qb_impute(table), quietly(qb_impute(qb_complete(table))))) {
    expect_null(c(data.table::key(filled), data.table::indices(filled)))
  }
  expect_identical(data.table::key(qb_impute(data.table::setkeyv(table, "Month"))), "Month")
})
