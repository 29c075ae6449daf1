towns <- withr::with_seed(1, {
  d <- data.frame(x = rnorm(1600), town = letters[1:8], kind = rep(c("old", "new"), each = 800))
  effect <- rnorm(8)[match(d$town, letters)]
  transform(d, y = x + effect + effect^2 * x / 2 + (kind == "old") + rnorm(1600, sd = 0.2))
})
seeded <- qb_control(seed = 1)
new <- data.frame(x = c(1, 2, -1, NA), town = c("a", "zz", "yy", "zz"), kind = "old")

# A new town is one more of the towns: Student's interval from the predictions for those.
by_towns <- function(fit, row, ...) {
  known <- predict(fit, data.frame(row[c("x", "kind")], town = letters[1:8], row.names = NULL), ...)
  mean(known) + c(0, -1, 1) * qt(0.95, 7) * sd(known) * sqrt(1 + 1 / 8)
}

expect_like_another_town <- function(fit) {
  expect_message(got <- predict(fit, new, interval = "credible", level = 0.9), '"zz", "yy"')
  expect_equal(got[1, ], predict(fit, new[1, ], interval = "credible", level = 0.9))
  expect_equal(got$fit, unname(quietly(predict(fit, new))))
  expect_true(all(is.na(got[4, ])))
  for (row in 2:3) {
    expected <- by_towns(fit, new[row, ])
    expect_equal(got$fit[row], expected[1])
    expect_equal(c(got$lwr[row], got$upr[row]), expected[2:3], tolerance = 0.03)
  }
}

test_that("a learner and a sparse model predict a new level as one more of the levels", {
  for (formula in list(y ~ x * town + kind, y ~ kind:town + town:x, y ~ 0 + town + x)) {
    expect_like_another_town(qb_learn(formula, towns, "quantile", control = seeded))
  }
  summed <- list(town = "contr.sum")
  fit <- qb_learn(y ~ town * x, towns, "quantile", contrasts = summed, control = seeded)
  expect_like_another_town(fit)
  for (formula in list(y ~ kind + town * x, y ~ .)) {
    expect_like_another_town(briefly(qb_sparse(formula, towns, control = seeded)))
  }
})

test_that("a classifier gives a new level a class, and model.matrix() drops its row", {
  fit <- qb_learn(y > 0 ~ x + town, towns, control = seeded)
  got <- quietly(predict(fit, data.frame(x = c(-9, 9), town = "zz")))
  expect_identical(unname(got), c(FALSE, TRUE))
  expect_message(x <- model.matrix(fit, data = new), "lacked")
  expect_identical(rownames(x), "1")
})
