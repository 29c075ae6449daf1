printed <- function(x) gsub("\\s+", " ", paste(capture.output(print(x)), collapse = " "))

# Stationary, with unit variance.
ar_noise <- function(n, phi) {
  shocks <- rnorm(n) * c(1, rep(sqrt(1 - phi^2), n - 1))
  c(stats::filter(shocks, phi, "recursive"))
}

test_that("each limit for independent rows keeps its level under the worst law", {
  # The loss is `size` with chance p, and otherwise 0.
  chance_wrong <- function(p, size, method, stated) {
    limits <- vapply(size * 0:400 / 400, risk_limit, 0, 0.05, 400, method, stated)
    sum(dbinom(0:400, 400, p)[limits < p * size])
  }
  for (p in c(0.05, 0.2, 0.6)) {
    wrong <- c(
      chance_wrong(p, 1, "binomial", list()), chance_wrong(p, 7, "hoeffding", list(cap = 7)),
      chance_wrong(p, 7, "hoeffding", list(kurtosis = 1 / p))
    )
    expect_lte(max(wrong), 0.05)
    # Nor is any limit needlessly high.
    expect_true(all(wrong > c(0.03, 0.004, 0.004)))
  }
  expect_equal(risk_limit(2, 0.05, 9, "hoeffding", list(kurtosis = 1)), 2)
  # Twenty zeros are no surprise if only one loss in nine is above 0.
  expect_identical(risk_limit(0, 0.05, 20, "hoeffding", list(kurtosis = 9)), Inf)
})

test_that("the limits for a series are where Cantelli's inequality is an equality", {
  cantelli <- function(variance, shortfall) variance / (variance + shortfall^2)
  limit <- risk_limit(2, 0.1, 5000, "cantelli", list(kurtosis = 4, dependence = 6))
  expect_equal(cantelli(6 * 3 * limit^2 / 5000, limit - 2), 0.1)
  limit <- risk_limit(2, 0.1, 500, "cantelli", list(cap = 9, dependence = 6))
  expect_equal(cantelli(6 * limit * (9 - limit) / 500, limit - 2), 0.1)
  expect_gt(limit, 2)
})

test_that("a series' certificate holds where the one for independent rows fails", {
  withr::local_seed(1)
  bounds <- replicate(100, {
    fit <- qb_aggregate(cbind(double(4000)), ar_noise(4000, 0.95))
    c(qb_certify(fit, kurtosis = 3)$bound, qb_certify(fit, kurtosis = 3, dependence = 19.5)$bound)
  })
  expect_gt(mean(bounds[1, ] < 1), 0.12)
  expect_lte(mean(bounds[2, ] < 1), 0.02)
  expect_lt(mean(bounds[2, ]), 1.9)
})

y <- withr::with_seed(1, rnorm(1000))
guesses <- withr::with_seed(2, cbind(a = 0, b = y / 2 + rnorm(1000), c = 9))

test_that("an aggregate's candidates share the chance of being wrong by their prior", {
  fit <- qb_aggregate(guesses, y, lambda = 2, prior = c(1, 3, 0))
  alone <- function(k, confidence, ...) {
    qb_certify(qb_aggregate(guesses[, k, drop = FALSE], y), confidence, ...)$bound
  }
  for (stated in list(list(kurtosis = 3), list(cap = 4, dependence = 2))) {
    each <- mapply(alone, 1:2, c(0.975, 0.925), MoreArgs = stated)
    expect_equal(do.call(qb_certify, c(list(fit, 0.9), stated))$bound, sum(coef(fit)[1:2] * each))
  }
  expect_match(printed(qb_certify(fit, kurtosis = 3)), "predict\\(\\) uses.*each candidate's")
  expect_match(printed(qb_certify(fit, cap = 4)), "drawn by its weight.*capped at 4")
  expect_identical(qb_certify(fit, cap = 4)$mean_rule_bound, 4)
  vote <- qb_certify(qb_aggregate(guesses > 0, y > -1.5, "zero_one"))
  expect_equal(vote$mean_rule_bound, 2 * vote$bound)
})

test_that("an aggregate with held-out rows is certified on its own predictions for them", {
  withr::local_seed(1)
  gaps <- replace(y, c(3, 990), NA)
  fit <- quietly(qb_aggregate(guesses, gaps, "absolute", lambda = 2, holdout = 0.25))
  held <- fit$held_out
  kept <- quietly(qb_aggregate(guesses[-held, ], gaps[-held], "absolute", lambda = 2))
  expect_identical(coef(fit), coef(kept))
  expect_lt(min(held), 50)
  certificate <- qb_certify(fit, cap = 2)
  expect_equal(certificate$empirical_risk, mean(pmin(abs(y - predict(fit, guesses)), 2)[held]))
  expect_equal(certificate$baseline, mean(pmin(abs(y[held] - median(y[held])), 2)))
  expect_identical(certificate$rule, "predict")

  series <- qb_aggregate(guesses, y, series = TRUE, holdout = 0.5)
  certificate <- qb_certify(series, kurtosis = 3, dependence = 2)
  expect_equal(certificate$empirical_risk, mean(residuals(series)[511:1000]^2))
  expect_match(printed(series), "holds out the last 500 rows")
  expect_match(
    printed(certificate), "kurtosis of at most 3 and.*stationary.*at most 2\\..*skips 10 rows"
  )
})

test_that("a default cap never depends on the rows that are counted", {
  for (dependence in list(NULL, 2)) {
    certify <- function(y) qb_certify(qb_aggregate(guesses, y), dependence = dependence)
    rows <- certified_rows(1:1000, NULL, TRUE, dependence)
    expect_length(intersect(unlist(rows$earlier), rows$counted), 0)
    expect_identical(certify(replace(y, rows$counted, 50))$cap, certify(y)$cap)
    expect_equal(certify(y)$n, length(rows$counted))
  }
  expect_equal(qb_certify(qb_aggregate(10 * guesses, 10 * y), dependence = 2)$bound / 100,
               certify(y)$bound)
})

test_that("the bound follows the stated kurtosis, and the sample's only casts doubt on it", {
  certify <- function(y, ...) qb_certify(qb_aggregate(cbind(0 * y), y), ...)
  spike <- c(sqrt(1000), double(999))
  flat <- rep(c(-1, 1), 500)
  expect_equal(certify(spike, kurtosis = 3)$bound, certify(flat, kurtosis = 3)$bound)
  expect_match(printed(certify(spike, kurtosis = 3)), "show a kurtosis of 1000")
  expect_no_match(printed(certify(y, kurtosis = 3)), "Take care")
  waves <- withr::with_seed(1, ar_noise(1000, 0.9))
  expect_match(printed(certify(waves, kurtosis = 3)), "If they are a time series")
  expect_match(printed(certify(y[1:9], kurtosis = 9)), "no finite bound")
  expect_match(printed(certify(y, kurtosis = 3)), "best constant does as well")
  expect_no_match(printed(qb_certify(qb_aggregate(cbind(y / 2), y))), "does as well")
  expect_identical(risk_text(1.2301e-4, "squared"), "0.000124")
})

test_that("an assumption that the fit cannot use is refused, with the remedy", {
  fit <- qb_aggregate(guesses, y)
  expect_error(qb_certify(fit, kurtosis = 0.5), "at least 1")
  expect_error(qb_certify(fit, dependence = 0.9), "at least 1")
  expect_error(qb_certify(fit, kurtosis = 3, cap = 1), "or `cap`")
  expect_error(qb_certify(fit, method = "catoni"), "randomised")
  expect_error(qb_certify(fit, dependence = 500), "No row is left")
  expect_error(qb_certify(qb_aggregate(guesses > 0, y > 0, "zero_one"), cap = 1), "needs no `cap`")
  expect_error(qb_certify(update(fit, series = TRUE)), "state its `dependence`")
  expect_error(qb_certify(update(fit, holdout = 0.5), dependence = 2), "series = TRUE")
  expect_error(update(fit, holdout = 200), "share of the rows")
})
