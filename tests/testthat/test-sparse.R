seeded_sparse <- function(...) qb_sparse(..., control = qb_control(seed = 1))

curved <- function(n = 150, p = 40) {
  withr::with_seed(1, {
    x <- matrix(stats::runif(n * p, -1, 1), n, dimnames = list(NULL, paste0("v", seq_len(p))))
    list(x = x, noise = stats::rnorm(n, sd = 0.1))
  })
}

test_that("each shape finds its variables and its curves", {
  d <- curved()
  additive <- seeded_sparse(d$x, sin(3 * d$x[, 1]) + d$x[, 2]^2 + d$noise, shape = "additive")
  expect_named(which(qb_inclusion(additive) > 0.5), c("v1", "v2"))
  withr::local_pdf(NULL)
  curve <- plot(additive, "curves", variables = "v2")
  expect_lt(max(abs(curve$fit - (curve$x^2 - mean(d$x[, 2]^2)))), 0.08)

  score <- 2 * d$x[, 1] - d$x[, 2]
  index <- seeded_sparse(d$x, score^2 - score + d$noise, shape = "index")
  expect_equal(unname(coef(index)[1:2]), c(2, -1) / stats::sd(score), tolerance = 0.02)
  expect_lt(max(abs(fitted(index) - (score^2 - score))), 0.2)
  link <- plot(index, "curves")
  along <- mean(score) + stats::sd(score) * link$x
  expect_lt(max(abs(link$fit - (along^2 - along))), 0.3)
  expect_equal(plot(index)$inclusion, unname(qb_inclusion(index)))
  expect_named(plot(index, "trace")[1:4], c("chain", "sweep", "size", "sigma"))
})

test_that("two classes get chances near the truth in every shape", {
  d <- curved(600, 10)
  chance <- stats::pnorm(2 * d$x[, 1])
  classes <- factor(d$noise / 0.1 < 2 * d$x[, 1], labels = c("no", "yes"))
  for (shape in c("linear", "additive", "index")) {
    expect_message(fit <- seeded_sparse(d$x, classes, binomial(), shape), "probit")
    expect_lt(mean(abs(fitted(fit) - chance)), 0.04)
  }
  expect_error(predict(fit, interval = "prediction"), "no prediction interval")
  expect_error(sigma(fit), "no noise")
})

test_that("the form of the data, their units and the threads change nothing", {
  d <- weak_signals(50, 8)
  x <- `colnames<-`(d$x * (d$x > 0), letters[1:8])
  fit <- seeded_sparse(x, d$y)
  table <- data.frame(x, y = d$y)
  expect_equal(coef(seeded_sparse(Matrix::Matrix(x, sparse = TRUE), d$y)), coef(fit))
  expect_equal(coef(seeded_sparse(y ~ ., table)), coef(fit))
  expect_equal(coef(seeded_sparse(stats::reformulate(letters[1:8], "y"), table)), coef(fit))
  expect_equal(fitted(seeded_sparse(1e8 * x + 1e9, 1e-8 * d$y)) * 1e8, fitted(fit))
  alone <- qb_sparse(x, d$y, control = qb_control(seed = 1, threads = 1))
  expect_identical(alone$posterior, fit$posterior)
  expect_equal(predict(fit, x[, 8:1]), drop(cbind(1, x) %*% coef(fit)))
  expect_equal(predict(fit, Matrix::Matrix(x, sparse = TRUE)), fitted(fit))
})

test_that("copies of a variable share its inclusion, and form a set", {
  d <- curved(100, 20)
  d$x[, 2:3] <- d$x[, 1]
  fit <- seeded_sparse(d$x, d$x[, 1] + d$x[, 9] + d$noise)
  expect_true(all(qb_inclusion(fit)[1:3] < 0.7))
  sets <- summary(fit)$sets
  expect_equal(lapply(sets$variables, sort), list("v9", c("v1", "v2", "v3")))
  expect_equal(sets$probability, c(1, 1))
  expect_equal(sets$correlation, c(1, 1))
  expect_output(print(summary(fit)), "at least one matters")
})

test_that("gaps, constants, noise and exact data come out right", {
  table <- transform(datasets::airquality, Month = month.abb[Month], Site = 1)
  notes <- capture_messages(fit <- seeded_sparse(Ozone ~ ., table, shape = "additive"))
  expect_length(grep("Dropped|constant", notes), 2)
  expect_equal(nobs(fit), sum(stats::complete.cases(table)))
  expect_equal(qb_inclusion(fit)[["Site"]], 0)
  predictions <- predict(fit, table[6:7, ], interval = "credible")
  expect_equal(predictions$fit, c(NA, fitted(fit)[["7"]]))
  expect_length(predict(fit, table[0, ]), 0)

  d <- curved()
  expect_lt(max(qb_inclusion(seeded_sparse(d$x, d$noise))), 0.2)
  exact <- seeded_sparse(d$x, 2 * d$x[, 3])
  expect_equal(unname(coef(exact)), 2 * (0:40 == 3), tolerance = 1e-4)
})

test_that("bad input is refused by its cause", {
  d <- weak_signals(20, 3)
  expect_error(qb_sparse(d$x, d$y > 0, binomial("probit"), alpha = 0.5), "exact only")
  expect_error(qb_sparse(d$x, d$y, poisson()), "gaussian")
  expect_error(qb_sparse(d$x, d$y[-1]), "19 values")
  expect_error(qb_sparse(replace(d$x, 25, NA), d$y), "x2 holds NA at row 5")
  expect_error(qb_sparse(d$x, replace(d$y, 2, Inf)), "Inf at row 2")
  expect_error(qb_sparse(d$x, 0 * d$y), "same in every row")
  expect_error(qb_sparse(d$x, d$y, keep = "x4"), "no variable")
  expect_error(qb_sparse(d$x, d$y, alpha = 0.1), "at least 3")
  expect_error(qb_sparse(mpg ~ 0 + wt, datasets::mtcars), "intercept")
  wide <- data.frame(y = sin(1:300), id = factor(1:300))
  expect_error(qb_sparse(y ~ id, wide), "299 columns")
})

test_that("the mode is the likeliest model's fit, and draws spread as the posterior does", {
  d <- curved(100, 20)
  y <- d$x[, 1] - d$x[, 9] + d$noise
  fit <- seeded_sparse(d$x, y)
  mode <- coef(fit, estimator = "mode")
  expect_close(mode[mode != 0], coef(stats::lm(y ~ d$x[, c(1, 9)])), 0.003, unit = 1)
  withr::local_seed(1)
  row <- d$x[1, , drop = FALSE]
  draws <- replicate(150, predict(fit, row, estimator = "draw"))
  expect_equal(stats::sd(draws), predict(fit, row, interval = "credible")$se, tolerance = 0.2)
  expect_error(predict(fit, interval = "credible", estimator = "draw"), "whole posterior")
})

test_that("removed columns and odd names are handled as a user means them", {
  d <- weak_signals(50, 2)
  table <- data.frame(y = d$y, d$x, g = c("u", "v"), id = paste("row", 1:50))
  names(table)[2:4] <- c("my a", "size", "my g")
  fit <- qb_sparse(y ~ . - id, table, keep = c("my a", "my g"), control = qb_control(seed = 1))
  expect_named(qb_inclusion(fit), c("my a", "size", "my g"))
  expect_equal(predict(fit, table[2:4]), fitted(fit))
  expect_named(qb_inclusion(update(fit, . ~ . - size)), c("my a", "my g"))
  expect_equal(c(posterior::as_draws_matrix(fit)[, "size"]), sampled_sizes(fit))
  unnamed <- seeded_sparse(cbind(d$x[, 1], b = d$x[, 2]), table["y"])
  expect_named(qb_inclusion(unnamed), c("x1", "b"))
})

test_that("damaged draws are refused before any is read", {
  fit <- briefly(qb_sparse(mpg ~ wt + hp, mtcars, control = qb_control(seed = 1, iterations = 20)))
  fit$posterior$draws@i[1] <- 99L
  expect_error(predict(fit), "invalid", class = "qb_error")
  expect_error(predict(fit, estimator = "draw"), "invalid", class = "qb_error")
  expect_error(simulate(fit), "invalid", class = "qb_error")
})

test_that("draws of the wrong size are refused before they are read", {
  fit <- qb_sparse(Fertility ~ ., swiss, control = seeded_control())
  fit$posterior$draws@Dim[1] <- 1000L
  for (method in list(summary, coef, qb_inclusion, predict)) expect_error(method(fit), "damaged")
})
