data <- low_rank_data(120, 40, observed = 0.5)
long <- transform(as_long(data$y), user = paste0("u", user))
fit_by <- function(method, x = long, ...) {
  briefly(
    complete_long(x, method, ..., control = if (method == "gibbs") short_chains() else qb_control())
  )
}

for (method in c("vb", "gibbs")) {
  test_that(paste("projected rows agree with the fit's own under", method), {
    fit <- fit_by(method, pattern = TRUE)
    again <- qb_project(fit, long)
    expect_s3_class(again, class(fit), exact = TRUE)
    expect_equal(
      predict(again, long, "prediction"), predict(fit, long, "prediction"), tolerance = 0.03
    )
    expect_equal(qb_factors(again), qb_factors(fit), tolerance = 0.03)
    blank <- qb_project(fit, data.frame(user = "new", item = 1, rating = NA))
    cells <- data.frame(user = "new", item = 1:3)
    expect_identical(
      quietly(predict(blank, cells, "credible")), quietly(predict(fit, cells, "credible"))
    )
  })

  test_that(paste("recommendations are the best unseen cells under", method), {
    fit <- fit_by(method)
    unseen <- data.frame(user = "u7", item = setdiff(which(is.na(data$y[7, ])), 1:5))
    intervals <- predict(fit, unseen, "credible", level = 0.8)
    for (by in c("mean", "lower", "upper")) {
      scores <- intervals[[c(mean = "fit", lower = "lwr", upper = "upr")[by]]]
      top <- qb_recommend(fit, c("u9", "u7"), 4, exclude = 1:5, by = by)[5:8, ]
      expect_identical(top$item, unseen$item[order(-scores)[1:4]])
      expect_equal(top$score, sort(scores, decreasing = TRUE)[1:4])
    }
    left <- qb_recommend(fit, "u7", 99, exclude = unseen[1, ], candidates = 6:40)
    expect_setequal(left$item, unseen$item[-1])
    withr::local_seed(1)
    draws <- replicate(100, qb_recommend(fit, "u7", candidates = unseen$item[1], by = "draw")$score)
    expect_equal(sd(draws) / intervals$se[1], 1, tolerance = 0.25)
  })
}

table <- data.frame(label = paste("row", 1:120), data$y[, 1:12] * rep(10^(-5:6), each = 120))

test_that("a wide table's columns may be in any units", {
  plain <- fitted(qb_complete(data$y[, 1:12], scale = TRUE))
  expect_equal(
    unname(fitted(quietly(qb_complete(table)))) / rep(10^(-5:6), each = 120), plain,
    tolerance = 1e-6
  )
  expect_lt(rmse(plain, data$truth[, 1:12]), 0.45)
  expect_error(qb_complete(data$y, scale = TRUE, sigma = 1), "leave out")
})

test_that("imputing fills only the holes, and keeps the class and the names", {
  skip_if_not_installed("tibble")
  for (x in list(table, tibble::as_tibble(table), as.matrix(table[-1]))) {
    fit <- quietly(qb_complete(x))
    filled <- qb_impute(fit)
    expect_identical(class(filled), class(x))
    expect_identical(dimnames(filled), dimnames(x))
    expect_identical(replace(as.data.frame(filled), is.na(x), NA), as.data.frame(x))
    holes <- is.na(table$X3)
    expect_equal(as.data.frame(filled)$X3[holes], unname(fitted(fit)[holes, 3]))
  }
  gaps <- transform(long, rating = replace(rating, 5, NA))
  fit <- quietly(complete_long(gaps))
  expect_equal(
    qb_impute(fit), transform(gaps, rating = replace(rating, 5, predict(fit, gaps[5, ])))
  )
})

test_that("multiple imputations follow the predictive distribution", {
  withr::local_seed(1)
  # The original fit's tall table is drawn from a full covariance, but a projection's is not.
  fit <- quietly(qb_project(qb_complete(table), table))
  hole <- which(is.na(table$X9))[1]
  draws <- sapply(quietly(qb_impute(fit, 1000)), function(filled) filled$X9[hole])
  expected <- predict(fit, cbind(hole, 9), "prediction")
  expect_lt(abs(mean(draws) - expected$fit), 0.12 * expected$se)
  expect_equal(sd(draws), expected$se, tolerance = 0.08)
})

test_that("the held-out check scores cells that its refits never saw", {
  local_null_device()
  check <- qb_validate(complete_long(long))
  expect_identical(check$scores$model, c("fit", "offsets_only"))
  expect_named(check$calibration, c("level", "fit", "offsets_only"))
  expect_gt(check$scores$rmse[1], 0.3)
  expect_lt(check$scores$rmse[1], 0.4)
  expect_equal(check$scores$rmse[2], sd(long$rating), tolerance = 0.05)
  expect_close(check$scores$coverage, c(0.9, 0.9), 0.03, unit = 1)
  expect_equal(check$scores$log_score[1], -log(check$scores$rmse[1]) - 1.419, tolerance = 0.1)
  expect_identical(plot(check), check$calibration)
  expect_lt(quietly(qb_validate(qb_complete(table)))$scores$rmse[1], 0.8)
})

test_that("imputing keeps what a projection ignored, and shares nothing with a data.table", {
  parent <- quietly(qb_complete(replace(data$y, col(data$y) == 3, NA)))
  new <- data$truth[1:2, ]
  expect_identical(qb_impute(quietly(qb_project(parent, new))), new)
  expect_error(qb_validate(quietly(qb_project(parent, new))), "projection")
  skip_if_not_installed("data.table")
  x <- data.table::as.data.table(table)
  fit <- quietly(qb_complete(x))
  data.table::setorderv(x, "X1")
  expect_identical(qb_impute(fit)$label, table$label)
})

test_that("cells are excluded for unseen IDs too, and a mask is refused", {
  fit <- fit_by("vb")
  first <- quietly(qb_recommend(fit, "new", 3))
  second <- quietly(qb_recommend(fit, "new", 1, exclude = first[1:2, ]))
  expect_identical(second$item, first$item[3])
  expect_error(qb_recommend(fit, exclude = is.na(data$y)), "list cells")
})

test_that("a projection takes only its own rows from a table of every user", {
  users <- data.frame(user = paste0("u", 1:120), age = 1:120)
  fit <- complete_long(long[long$user != "u5", ], row_covariates = users[-5, ])
  new <- qb_project(fit, long[long$user == "u5", ], row_covariates = users)
  expect_identical(qb_recommend(new, n = 1)$user, "u5")
})

test_that("a projection never recommends what its row rated, even if the fit never saw it", {
  rated <- data.frame(user = c("new", "new", "other"), item = c(1, 1e5, 2), rating = 3)
  new <- quietly(qb_project(fit_by("vb"), rated))
  top <- quietly(qb_recommend(new, candidates = c(1L, 2L, 100000L)))
  expect_setequal(paste(top$user, top$item), c("new 2", "other 1", "other 100000"))
  parent <- quietly(qb_complete(replace(data$y, col(data$y) == 3, NA)))
  wide <- quietly(qb_project(parent, replace(data$truth[1, ], 7, NA)))
  expect_identical(qb_recommend(wide)$column, 7L)
})

test_that("imputing keeps attributes, and passes logical and empty columns through", {
  x <- cbind(table, flag = c(TRUE, NA, FALSE), empty = NA_real_)
  x$X9 <- structure(as.integer(x$X9), label = "Income")
  x$X2 <- structure(x$X2, class = "AsIs", unit = "kg")
  fit <- quietly(qb_complete(x))
  expect_match(capture_messages(filled <- qb_impute(fit)), 'unfilled.*"empty"', all = FALSE)
  expect_identical(filled[c("flag", "empty")], x[c("flag", "empty")])
  expect_identical(lapply(filled, attributes), lapply(x, attributes))
  expect_equal(c(filled$X9), ifelse(is.na(x$X9), unname(fitted(fit)[, "X9"]), x$X9))
  gaps <- long
  gaps$rating <- structure(replace(long$rating, 5, NA), label = "Stars")
  expect_identical(attr(qb_impute(quietly(complete_long(gaps)))$rating, "label"), "Stars")
})

test_that("a named vector may give only some of the columns", {
  fit <- quietly(qb_complete(table))
  whole <- replace(rep(NA, 12), c(3, 7), c(0.001, 20))
  new <- qb_project(fit, c(X7 = 20, X3 = 0.001))
  expect_identical(fitted(new), fitted(qb_project(fit, whole)))
  expect_named(qb_impute(new)[1, ], colnames(fitted(new)))
  expect_close(qb_impute(new)[1, ], replace(fitted(new)[1, ], c(3, 7), c(0.001, 20)), 1e-8)
  expect_message(qb_project(fit, c(X7 = 20, typo = 1)), '"typo"')
  expect_error(qb_project(fit, c(typo = 1)), "has no column", class = "qb_error")
})

test_that("new rows may be given by their covariates alone", {
  users <- data.frame(user = paste0("u", 1:120), taste = data$truth[, 1], kind = c("a", "b", "c"))
  fit <- complete_long(long[!long$user %in% users$user[5:7], ], row_covariates = users)
  cells <- data.frame(user = users$user[5:7], item = 1)
  strangers <- transform(users[5:7, ], user = paste("new", user))
  new <- qb_project(fit, long[0, ], row_covariates = strangers)
  expect_equal(predict(new, transform(cells, user = strangers$user)), predict(fit, cells))
  expect_error(qb_project(fit, long[0, ]), "no rows", class = "qb_error")

  y <- `rownames<-`(replace(data$y, row(data$y) %in% 5:7, NA), users$user)
  fit <- qb_complete(y, row_covariates = users)
  expect_equal(fitted(qb_project(fit, y[0, ], row_covariates = users[5:7, ])), fitted(fit)[5:7, ],
    ignore_attr = TRUE
  )
  keyed <- `rownames<-`(users[5:7, ], NULL)
  expect_equal(fitted(qb_project(fit, y[0, ], row_covariates = keyed)), fitted(fit)[5:7, ])
  expect_error(qb_project(fit, y[0, ]), "no rows", class = "qb_error")
})

test_that("a projected cell that is stored twice counts twice, in any order of columns", {
  fit <- qb_complete(`colnames<-`(low_rank_data(cols = 6)$y, letters[1:6]))
  project <- function(cols, values, names) {
    quietly(qb_project(fit, Matrix::sparseMatrix(
      rep(1, length(cols)), cols,
      x = values, dims = c(1, length(names)), dimnames = list(NULL, names), repr = "T"
    )))
  }
  in_order <- project(c(1, 1, 2), c(4, 5, 0), letters[1:6])
  reversed <- project(c(1, 6, 7, 7), c(9, 0, 4, 5), letters[7:1])
  expect_identical(nobs(reversed), 3L)
  expect_equal(fitted(reversed), fitted(in_order))
})

test_that("a projection does not report its parent's convergence as its own", {
  parent <- qb_complete(weight ~ Chick + Time, ChickWeight[-(1:12), ], rank = 1)
  new <- qb_project(parent, ChickWeight[1:12, ])
  expect_output(print(parent), "The fit converged")
  expect_output(print(new), "The original fit converged")
  expect_output(print(summary(new)), "The original fit converged")
  expect_null(generics::glance(new)$sweeps)
})
