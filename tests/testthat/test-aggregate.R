probabilities <- withr::with_seed(1, matrix(runif(60), 20, dimnames = list(NULL, c("a", "b", "c"))))
y <- rep(0:1, 10)

test_that("the weights agree with a direct calculation under each loss", {
  losses <- list(
    squared = (probabilities - y)^2, absolute = abs(probabilities - y),
    log = -dbinom(y, 1, probabilities, log = TRUE), zero_one = round(probabilities) != y
  )
  for (loss in names(losses)) {
    weights <- c(a = 1, b = 2, c = 5) * exp(-3 * colMeans(losses[[loss]]))
    fit <- qb_aggregate(probabilities, y, loss, lambda = 3, prior = c(c = 5, a = 1, b = 2))
    expect_equal(coef(fit), weights / sum(weights))
  }
  expect_equal(
    coef(qb_aggregate(as.data.frame(probabilities), y)), coef(qb_aggregate(probabilities, y))
  )
})

test_that("the weights stay right when every loss is huge, or one is infinite", {
  far <- cbind(1e9, 1e9 + 1, 1e300)
  expect_equal(
    unname(coef(qb_aggregate(far, 0, "absolute", lambda = 2))), c(plogis(c(2, -2)), 0)
  )
  expect_identical(
    coef(qb_aggregate(cbind(sure = 0, unsure = 0.5), 1, "log")), c(sure = 0, unsure = 1)
  )
  expect_identical(unname(coef(qb_aggregate(cbind(y, 1 - y), y))), c(1, 0))
  expect_error(qb_aggregate(cbind(0, 0), 1, "log"), "infinite")
})

test_that("predictions are weighted means, matched by name, in the user's labels", {
  fit <- qb_aggregate(probabilities, y)
  expect_equal(predict(fit, probabilities[, 3:1]), drop(probabilities %*% coef(fit)))
  labels <- factor(c("no", "yes"))[y + 1]
  votes <- data.frame(right = labels, wrong = rev(labels), lazy = "no")
  expect_identical(predict(qb_aggregate(votes, labels, "zero_one"), votes), labels)
})

test_that("the summary gives the price only where the inequality applies", {
  local_null_device()
  fit <- qb_aggregate(probabilities, y, sigma = 0.5)
  expect_equal(summary(fit)$price, 4 * 0.25 * log(3) / 20)
  expect_null(summary(update(fit, lambda = 21))$price)
  expect_output(
    print(qb_aggregate(probabilities, y, "absolute", lambda = 1)), "needs the squared loss"
  )
  expect_equal(plot(fit)$weight, unname(sort(coef(fit), decreasing = TRUE)))
})

test_that("bad input is explained", {
  expect_error(qb_aggregate(probabilities, y[-1]), "19 values for 20 rows")
  expect_error(qb_aggregate(2 * probabilities, y, "log"), "no probability")
  expect_message(qb_aggregate(probabilities, replace(y, 2, NA)), "Dropped 1 row")
})

test_that("a probability of 1 is not mistaken for the label 1", {
  fit <- qb_aggregate(probabilities, y + 1, "log")
  expect_identical(predict(fit, cbind(a = 1, b = 1, c = 1), "class"), 2)
  expect_equal(quietly(predict(fit, data.frame(id = "x", a = 1, b = 1, c = 1))), 1)
})

test_that("augment() adds the aggregate's predictions to the candidates'", {
  fit <- quietly(qb_aggregate(probabilities, replace(y, 2, NA)))
  means <- drop(probabilities %*% coef(fit))
  expected <- data.frame(probabilities, .fitted = means, .resid = y - means)
  expected[2, ] <- NA
  expect_equal(generics::augment(fit), expected)
  expect_equal(
    generics::augment(fit, probabilities[3, 3:1]),
    data.frame(t(probabilities[3, 3:1]), .fitted = means[3])
  )
  votes <- data.frame(right = c("no", "yes")[y + 1], lazy = "no")
  classifier <- qb_aggregate(votes, votes$right, "zero_one")
  expect_identical(generics::augment(classifier, votes), cbind(votes, .fitted = votes$right))
  expect_error(residuals(classifier), "no residuals", class = "qb_error")
})

test_that("an aggregate made by do.call() keeps no data in its call", {
  table <- data.frame(probabilities, row.names = paste0("private", seq_along(y)))
  fit <- do.call(qb_aggregate, list(table, y))
  expect_length(grepRaw("private", serialize(fit, NULL), fixed = TRUE), 0)
  expect_error(update(fit), "Give `.*` again")
  expect_identical(coef(update(fit, predictions = probabilities, y = y)), coef(fit))
})
