# Classes N(-shift, I) and N(shift, I).
two_classes <- function(n, d = 3, signal = 1, share = 0.5) {
  y <- ifelse(runif(n) < share, 1, -1)
  data.frame(y, outer(y, rep(signal / sqrt(d), d)) + rnorm(n * d))
}

# The true risk of each row of coefficients, for equal classes.
true_risks <- function(coefficients, signal) {
  slopes <- coefficients[, -1, drop = FALSE]
  margins <- rowSums(slopes) * signal / sqrt(ncol(slopes)) + outer(coefficients[, 1], c(-1, 1))
  rowMeans(pnorm(-margins / sqrt(rowSums(slopes^2))))
}

data <- withr::with_seed(1, two_classes(600))
seeded_control <- qb_control(seed = 1)

test_that("each loss and estimator comes near the best rule", {
  for (loss in c("zero_one", "hinge")) {
    for (estimator in c("mean", "mode", "draw")) {
      fit <- qb_learn(y ~ ., data, loss, estimator = estimator, control = seeded_control)
      expect_lt(true_risks(t(coef(fit)), 1), pnorm(-1) + 0.025)
      expect_identical(identical(coef(fit), fit$posterior$mean), estimator == "mean")
    }
  }
  fit <- qb_learn(y ~ ., data, "auc", control = seeded_control)
  expect_lt(true_risks(t(c(-fit$threshold, coef(fit))), 1), pnorm(-1) + 0.025)
})

test_that("the fit minimises the stated objective, by Monte Carlo", {
  withr::local_seed(1)
  fit <- qb_learn(
    y ~ X1, data, lambda = 100, prior = qb_prior_normal(sd = 1), control = seeded_control
  )
  noise <- matrix(rnorm(8000), 2)
  objective <- function(mean, root) {
    wrong <- data$y * (cbind(1, data$X1) %*% (mean + root %*% cbind(noise, -noise))) < 0
    100 * mean(wrong) + (sum(mean^2, root^2) - 2) / 2 - log(abs(det(root)))
  }
  best <- with(fit$posterior, objective(mean, root))
  expect_equal(best, tail(fit$trace$objective, 1), tolerance = 0.005)
  expect_lt(
    best, with(fit$posterior, min(objective(mean * 0.7, root), objective(mean, root * 1.4)))
  )
})

test_that("classes come back in the user's labels", {
  labels <- list(c("no", "yes"), factor(c("b", "a"), c("b", "a")), c(FALSE, TRUE), c(3, 7))
  expected <- predict(qb_learn(y ~ ., data, control = seeded_control), data[1:20, ])
  for (classes in labels) {
    fit <- qb_learn(y ~ ., transform(data, y = classes[1 + (y > 0)]), control = seeded_control)
    expect_identical(unname(predict(fit, data[1:20, ])), classes[1 + (expected > 0)])
  }
  expect_error(qb_learn(round(X1) ~ X2, data), "two classes")
})

test_that("the AUC loss uses each row in few pairs, and all pairs when they are few", {
  pairs <- class_pairs(1:3000, 3001:13000)
  expect_lt(length(pairs$plus), 21 * 10000)
  expect_lte(diff(range(table(pairs$minus))), 2)
  first_matching <- pairs$minus[1:3000]
  expect_identical(anyDuplicated(first_matching), 0L)
  few <- class_pairs(1:7, 8:11)
  expect_setequal(paste(few$plus, few$minus), outer(1:7, 8:11, paste))
})

test_that("a quantile's mode is the pinball minimiser, and its mean is near the true quantile", {
  values <- data.frame(y = withr::with_seed(1, rexp(401)))
  mode <- qb_learn(y ~ 1, values, "quantile", quantile = 0.8, estimator = "mode")
  expect_equal(unname(coef(mode)), sort(values$y)[321], tolerance = 0.005)
  fit <- qb_learn(y ~ a, regression_data(2000), "quantile", quantile = 0.9)
  expect_equal(mean(residuals(fit) < 0), 0.9, tolerance = 0.01)
})

test_that("the regression's methods work on a rule", {
  local_null_device()
  fit <- qb_learn(y ~ ., data, control = seeded_control)
  expect_output(print(summary(fit)), "0-1 loss.*Pareto k")
  expect_identical(plot(fit, "path"), fit$path)
  expect_true(fit$settings$lambda %in% fit$path$lambda)
  expect_identical(generics::augment(fit)$.fitted, unname(fitted(fit)))
  expect_identical(update(fit, lambda = fit$settings$lambda)$settings$lambda, fit$settings$lambda)
  expect_error(residuals(fit), "no residuals")
})

test_that("the bounds agree with their definitions", {
  budget <- (7 + log(2 * sqrt(500))) / 500
  maurer <- pac_bayes_bound("maurer", 0.1, 7, 500)
  expect_equal(0.1 * log(0.1 / maurer) + 0.9 * log(0.9 / (1 - maurer)), budget, tolerance = 1e-8)
  expect_equal(pac_bayes_bound("maurer", 0, 7, 500), 1 - exp(-budget), tolerance = 1e-8)
  expect_equal(pac_bayes_bound("mcallester", 0.1, 7, 500), 0.1 + sqrt(budget / 2))
  lambda <- 500 * 2^seq(-6, 1.5, by = 0.5)
  catoni <- (1 - exp(-(lambda * 0.1 + 7 + log(16)) / 500)) / (1 - exp(-lambda / 500))
  expect_equal(pac_bayes_bound("catoni", 0.1, 7, 500), min(catoni))
  expect_equal(
    gaussian_kl(
      list(mean = 1:2, root = diag(c(2, 0.5))), list(mean = c(0, 0), precision = diag(c(4, 1)))
    ),
    (16 + 0.25 + 4 + 4 - 2 - log(4)) / 2
  )
})

test_that("certificates hold against the true risk, on noise and on wide data too", {
  withr::local_seed(1)
  # Rows, columns, signal, and the loosest bound to accept.
  for (design in list(c(400, 3, 1, 0.4), c(100, 3, 0, 0.85), c(30, 40, 0, 0.97))) {
    for (run in 1:8) {
      fit <- briefly(qb_learn(y ~ ., two_classes(design[1], design[2], design[3])))
      risk <- mean(true_risks(parameter_draws(fit$posterior, 1000)$draws, design[3]))
      expect_gt(qb_certify(fit)$bound, risk)
      expect_lt(qb_certify(fit)$bound, design[4])
    }
  }
  expect_output(print(qb_certify(fit)), "With 95% confidence, the randomised classifier")
})

test_that("the certificate's prior never sees the rows that it counts", {
  formula <- y ~ poly(X1, 2) + scale(X2) + X3
  fit <- qb_learn(formula, data, control = seeded_control)
  other <- data
  other[-fit$aside, -1] <- 3 * other[-fit$aside, -1] + 1
  refit <- qb_learn(formula, other, control = seeded_control)
  expect_identical(refit$prior, fit$prior)
  expect_identical(model.matrix(refit)[fit$aside, ], model.matrix(fit)[fit$aside, ])
  counted <- predict(fit, data[-fit$aside, ], interval = "credible")
  expect_equal(
    qb_certify(fit)$empirical_risk, mean(pnorm(-data$y[-fit$aside] * counted$fit / counted$se))
  )
  expect_true(qb_certify(qb_learn(y ~ ., data[1:101, ], "auc"))$n %in% 15:25)
})

test_that("a certificate is refused, with the reason, where it would not hold", {
  expect_error(qb_certify(qb_learn(X1 ~ X2, data, "quantile")), "unbounded")
  expect_error(qb_certify(qb_learn(y ~ X1, data, certify = FALSE)), "certify = TRUE")
  expect_error(qb_certify(qb_learn(y ~ I(X1 - mean(X1)), data)), "more than its row")
  expect_error(qb_certify(qb_learn(y ~ X1, data[1:10, ])), "8 rows")
})

test_that("a term that reads other rows or the response never earns a certificate", {
  for (seed in 1:6) {
    fit <- qb_learn(y ~ I(X1 - min(X1)), data, control = qb_control(seed = seed))
    expect_error(qb_certify(fit), "more than its row")
  }
  expect_error(qb_certify(qb_learn(y ~ ave(y, X1), data)), "more than its row")
  expect_lt(qb_certify(qb_learn(y ~ X1 + factor(X2 > 0), data))$bound, 0.5)
})

test_that("the certificate counts a score of 0 as predict() does", {
  tied <- data.frame(x = rep(0:1, c(700, 300)), y = rep(1:0, c(700, 300)))
  fit <- qb_learn(y ~ 0 + x, tied, control = seeded_control)
  expect_identical(mean(predict(fit) != tied$y), 0.7)
  expect_gt(qb_certify(fit)$bound, 0.7)
})

test_that("the 0-1 loss's mode is on the scale of the mean", {
  fit <- qb_learn(y ~ ., data, estimator = "mode", control = seeded_control)
  expect_close(coef(fit), fit$posterior$mean, 0.2, unit = max(abs(fit$posterior$mean)))
})

test_that("an outlier does not widen a quantile's interval", {
  clean <- regression_data(300)
  spread <- function(data) posterior_sd(qb_learn(y ~ a, data, "quantile"))
  expect_close(spread(transform(clean, y = replace(y, 1, 1e6))), spread(clean), 0.15)
})

test_that("the squared loss gives the Gaussian that its lambda defines", {
  fit <- qb_learn(
    X1 ~ y, data, "squared", lambda = 3, certify = FALSE, prior = qb_prior_normal(sd = 0.5)
  )
  x <- cbind(1, data$y)
  covariance <- solve(6 / 600 * crossprod(x) + diag(4, 2))
  expect_equal(unname(vcov(fit)), covariance, tolerance = 1e-3)
  expect_equal(
    unname(coef(fit)), drop(covariance %*% crossprod(x, data$X1)) / 100, tolerance = 1e-3
  )
  expect_output(print(summary(update(fit, holdout = 0.25))), "squared loss.*another 150 rows")
  precise <- transform(data[1:30, ], y = X1 + X3 / 1000)
  chosen <- qb_learn(y ~ X1 + X2, precise, "squared", certify = FALSE)
  expect_close(diag(vcov(chosen)) / diag(vcov(lm(y ~ X1 + X2, precise))), rep(1, 3), 0.01)
})

test_that("held-out rows leave no trace in the rule, and its certificate counts its errors", {
  formula <- y ~ poly(X1, 2) + scale(X2) + X3
  for (loss in c("zero_one", "hinge", "auc", "quantile", "squared")) {
    learn <- function(data) qb_learn(formula, data, loss, holdout = 1 / 3, control = seeded_control)
    fit <- learn(data)
    held <- data[fit$held_out, ]
    other <- data
    other[fit$held_out, ] <- cbind(if (is_share(loss)) 1 else 9, 3 * held[-1] + 1)
    refit <- learn(other)
    expect_identical(predict(refit, data, "score"), predict(fit, data, "score"))
    expect_identical(refit$threshold, fit$threshold)
    expect_identical(nobs(fit), 400L)

    scores <- predict(fit, held, "score")
    expected <- switch(loss,
      auc = mean(outer(scores[held$y > 0], scores[held$y < 0], `<`)),
      quantile = mean(abs(held$y - scores)) / 2,
      squared = mean((held$y - scores)^2),
      mean(predict(fit, held) != held$y)
    )
    certificate <- qb_certify(fit, kurtosis = if (!is_share(loss)) 5)
    expect_equal(certificate$empirical_risk, expected)
    expect_equal(certificate$n, if (loss == "auc") min(table(held$y)) else 200)
  }
})

test_that("a wide regression's prior does not see the held-out rows either", {
  wide <- withr::with_seed(1, two_classes(60, 25))
  fit <- quietly(qb_learn(X1 ~ ., wide, "squared", control = seeded_control))
  # Its own rows flatter it, so they must not set the cap alone.
  expect_gt(qb_certify(fit)$cap, max(residuals(fit)[-fit$held_out]^2))
  wide[fit$held_out, ] <- 5
  expect_identical(coef(quietly(update(fit))), coef(fit))
})

test_that("held-out rows certify every method and estimator, by the binomial limit", {
  gaps <- replace(data[1:150, ], cbind(4, 2), NA)
  withr::local_options(na.action = "na.exclude")
  for (case in list(c("vb", "draw"), c("ep", "mode"), c("smc", "mean"))) {
    fit <- briefly(qb_learn(
      y ~ ., gaps, holdout = 0.4, method = case[1], estimator = case[2], control = seeded_control
    ))
    held <- na.omit(gaps)[fit$held_out, ]
    exact <- binom.test(sum(predict(fit, held) != held$y), 60, alternative = "less")
    expect_equal(qb_certify(fit)$bound, exact$conf.int[2])
  }
  expect_output(print(qb_certify(fit)), "the rule that predict\\(\\) uses")
  expect_error(qb_certify(briefly(update(fit, holdout = 0))), "no strict certificate")
})

test_that("a heavy-tailed regression's certificate is true, and near the true risk", {
  withr::local_seed(1)
  ratios <- replicate(30, {
    x <- rnorm(2000)
    fit <- qb_learn(y ~ x, data.frame(x, y = x + rt(2000, 5)), "squared")
    qb_certify(fit, kurtosis = 9)$bound / (5 / 3 + sum((coef(fit) - 0:1)^2))
  })
  expect_gt(min(ratios), 1)
  expect_lt(mean(ratios), 1.35)
})

test_that("a series holds out its last rows, and only a series takes a dependence", {
  fit <- qb_learn(X1 ~ y, data, "quantile", quantile = 0.8, series = TRUE)
  errors <- residuals(fit)[311:600]
  expect_equal(
    qb_certify(fit, kurtosis = 3, dependence = 2)$empirical_risk,
    mean(pmax(0.8 * errors, -0.2 * errors))
  )
  expect_error(qb_certify(fit, kurtosis = 3), "state its `dependence`")
  expect_error(qb_certify(qb_learn(X1 ~ y, data, "squared"), dependence = 2), "series = TRUE")
  expect_error(qb_certify(qb_learn(y ~ X1, data), dependence = 2), "series = TRUE")
  unheld <- qb_learn(y ~ X1, data, series = TRUE, holdout = 0)
  expect_error(qb_certify(unheld, dependence = 2), "needs held-out rows")
  expect_error(qb_learn(y ~ X1, data[order(data$y), ], series = TRUE, holdout = 0.7), "one class")
  expect_error(qb_certify(qb_learn(X1 ~ I(X2 - mean(X2)), data, "squared")), "more than its row")
})
