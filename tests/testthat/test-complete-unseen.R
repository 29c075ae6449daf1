# Each user treats rare items in a way of their own.
niche_ratings <- function() {
  withr::with_seed(1, {
    d <- expand.grid(user = 1:150, item = 1:400)
    d <- d[runif(nrow(d)) < ifelse(d$item <= 40, 0.5, 0.03), ]
    taste <- rnorm(150)
    transform(d, y = 3 + ifelse(item <= 40, 0, taste[user]) + rnorm(nrow(d), sd = 0.5))
  })
}

test_that("an unseen item is predicted like rare ones, by every method and every function", {
  d <- niche_ratings()
  train <- d[d$item <= 340, ]
  test <- d[d$item > 340, ]
  error <- function(predictions) sqrt(mean((predictions - test$y)^2))
  for (method in c("vb", "gibbs")) {
    control <- if (method == "gibbs") short_chains() else qb_control(seed = 1)
    fit <- briefly(qb_complete(y ~ user + item, train, method, pattern = TRUE, control = control))
    predictions <- quietly(predict(fit, test))
    expect_lt(error(predictions), 0.9 * error(tapply(train$y, train$user, mean)[test$user]))
    draws <- quietly(posterior::as_draws_matrix(fit, test[1:20, ], ndraws = 4000))
    expect_lt(max(abs(colMeans(draws)[-1] - predictions[1:20])), 0.06)
    best <- quietly(qb_recommend(fit, c(1, 999), n = 3, candidates = c(1, 300, 999)))
    expect_equal(best$score, quietly(predict(fit, best[1:2])))
  }
})

test_that("fitted() agrees with predict() in empty rows and columns", {
  d <- niche_ratings()
  y <- replace(matrix(NA_real_, 151, 401), cbind(d$user, d$item), d$y)
  fit <- quietly(qb_complete(y, pattern = TRUE))
  cells <- cbind(c(1, 151, 151, 2), c(401, 3, 401, 2))
  expect_equal(fitted(fit)[cells], quietly(predict(fit, cells)))
  new <- quietly(qb_project(fit, y[1:2, ]))
  expect_identical(new$posterior$modes[[1]]$unseen[, 1:2], matrix(0, 2, 2))
})
