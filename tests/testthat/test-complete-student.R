spoilt <- function(size = 10, seed = 1) {
  withr::with_seed(seed, {
    truth <- tcrossprod(matrix(rnorm(900), 300), matrix(rnorm(600), 200))
    clean <- replace(truth + rnorm(6e4, sd = 0.5), runif(6e4) > 0.3, NA)
    outliers <- (runif(6e4) < 0.05) * sample(c(-0.5, 0.5) * size, 6e4, TRUE)
    list(truth = truth, clean = clean, y = clean + outliers)
  })
}

test_that("Student's t completes a matrix with outliers almost as well as a clean one", {
  data <- spoilt()
  error <- function(fit) sqrt(mean((fitted(fit) - data$truth)^2))
  clean <- error(qb_complete(data$clean))
  fit <- qb_complete(data$y, family = "student")
  expect_identical(qb_rank(fit), 3L)
  expect_lt(error(fit), 1.2 * clean)
  expect_lt(error(qb_complete(data$clean, family = "student")), 1.03 * clean)
  expect_lt(error(qb_complete(spoilt(1e4)$y, family = "student")), 1.4 * clean)
  expect_lt(error(qb_complete(as.data.frame(data$y), family = "student")), 1.4 * clean)
  holes <- which(is.na(data$y), arr.ind = TRUE)
  band <- predict(fit, holes, "credible", 0.9)
  expect_equal(mean(abs(band$fit - data$truth[holes]) < band$upr - band$fit), 0.9, tolerance = 0.05)
  new <- qb_project(fit, data$y[1:40, ])
  expect_equal(fitted(new), fitted(fit)[1:40, ], tolerance = 0.02)
})

test_that("its objective never rises at a given rank, with or without offsets", {
  for (offsets in c(TRUE, FALSE)) {
    y <- spoilt()$y[1:100, ]
    fit <- qb_complete(y, rank = 1, offsets = offsets, family = "student", control = sweeps(25))
    expect_lt(max(diff(fit$trace$objective)), 1e-6)
  }
})

test_that("its scale and its tails are learnt, and predictions and simulations use them", {
  withr::local_seed(1)
  truth <- tcrossprod(matrix(rnorm(400), 200), matrix(rnorm(300), 150))
  fit <- qb_complete(10 * (truth + 0.3 * rt(3e4, 3)), family = "student")
  expect_equal(sigma(fit), 3, tolerance = 0.05)
  expect_equal(family_parameters(fit)$df, 3, tolerance = 0.15)
  expect_output(print(fit), "student family has sigma")
  band <- predict(fit, interval = "prediction", level = 0.99)
  for (new in list(10 * (truth + 0.3 * rt(3e4, 3)), simulate(fit)$sim_1)) {
    expect_equal(mean(new < band$lwr | new > band$upr), 0.01, tolerance = 0.35)
  }
  scores <- qb_validate(fit, 3)$scores
  expect_equal(scores$coverage[1], 0.9, tolerance = 0.02)
  gaussian <- quietly(qb_validate(update(fit, family = "gaussian"), 3))$scores
  expect_gt(scores$log_score[1], gaussian$log_score[1])
})
