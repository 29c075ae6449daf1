# Rows 1 to 3 are the ones to be left out. Their names, labels and numbers occur nowhere else.
marked_number <- 12345.678901
survey <- function() {
  d <- withr::with_seed(1, {
    d <- data.frame(x = runif(80, 1, 5), z = rnorm(80), g = rep_len(c("a", "b", "c"), 80))
    transform(d, y = x + (g == "b") + rnorm(80), site = paste0(hidden_word(), 1:2), w = 1)
  })
  d <- transform(d, hit = y > 3, count = round(abs(y)), g = replace(g, 1:3, hidden_word()))
  d$z[1:3] <- marked_number
  d$x[1:3] <- NA
  `rownames<-`(d, c(paste0(hidden_word(), 1:3), paste0("r", 4:80)))
}

expect_no_leak <- function(fit) {
  expect_false(saved_bytes_hold(fit, hidden_word()))
  expect_false(saved_bytes_hold(fit, writeBin(marked_number, raw(), endian = "big")))
}

# Runs `code` in the frame of a function that holds a secret, and the table `d`.
beside_secret <- function(code, d = survey()) {
  frame <- list2env(list(d = d, token = hidden_word(), k = 4), parent = parent.frame())
  evalq(root <- function(v) v^(1 / k), frame)
  quietly(eval(substitute(code), frame))
}

test_that("no fit holds its caller's frame, an unused column, or a row with a gap", {
  seeded <- qb_control(seed = 1)
  fits <- beside_secret(list(
    qb_glm(y ~ root(x) + I(z / k) + g, d, control = seeded),
    qb_glm(y ~ . - site - hit - count - w, d, control = seeded),
    qb_glm(hit ~ x + factor(g), d, binomial("probit"), control = seeded),
    qb_glm(hit ~ x + z, d, binomial(make.link("logit")), control = seeded),
    qb_glm(count ~ z + g, d, poisson("log"), offset = log(x / k), control = seeded),
    qb_glm(count ~ x + z, d, "negative_binomial", "ep", control = seeded),
    qb_glm(pmin(count, 4) ~ x + z, d, "ordinal", control = seeded),
    qb_glm(y ~ x + g, d, "student", contrasts = list(g = \(n) contr.sum(n)), control = seeded),
    qb_glm(d$y ~ d$x + d$z, control = seeded),
    qb_calibrate(qb_glm(y ~ root(x), d, control = seeded), 2, resamples = 80),
    qb_learn(hit ~ root(x) + z + g, d, control = seeded),
    qb_learn(y ~ . - site - hit - count - w, d, "squared", control = seeded),
    qb_certify(qb_learn(hit ~ x + z, d, control = seeded)),
    qb_sparse(y ~ . - site - hit - count - w, d, control = seeded),
    qb_sparse(hit ~ root(x) + z * g, d, binomial("probit"), control = seeded),
    qb_sparse(d[-(1:3), c("x", "z")], d$hit[-(1:3)], binomial("probit"), control = seeded),
    qb_aggregate(d[c("x", "z")], d$y)
  ))
  for (fit in fits) expect_no_leak(fit)
})

test_that("nor a row that `subset` or a weight of 0 left out", {
  d <- transform(survey(), x = replace(x, 1:3, 2), g = factor(g), w = rep(0:1, c(3, 77)))
  clean <- qb_glm(y ~ log(x) + z + g, d[-(1:3), ])
  chosen <- beside_secret(qb_glm(y ~ log(x) + z + g, d, subset = w > 0), d)
  weighed <- beside_secret(qb_glm(y ~ log(x) + z + g, d, weights = w), d)
  for (fit in list(chosen, weighed)) {
    expect_no_leak(fit)
    expect_equal(coef(fit), coef(clean), tolerance = 1e-6)
  }
  expect_equal(unname(fitted(weighed)), unname(c(NA, NA, NA, fitted(clean))), tolerance = 1e-6)
  expect_equal(unname(weights(weighed)), d$w)
  d$z[5] <- NA
  padded <- quietly(qb_glm(y ~ z, d, weights = w, na.action = na.exclude))
  expect_identical(unname(which(is.na(residuals(padded)))), c(1:3, 5L))
  expect_identical(unname(which(is.na(fitted(quietly(qb_glm(y ~ z, d, weights = w)))))), 1:3)
})

test_that("a reopened fit predicts with its own constants, and needs no removed column", {
  d <- survey()[-(1:3), ]
  fit <- unserialize(serialize(beside_secret(qb_glm(y ~ root(x) + I(z / k), d)), NULL))
  expect_equal(predict(fit, d), predict(lm(y ~ I(x^0.25) + z, d)), tolerance = 0.002)
  dotted <- qb_glm(y ~ . - site, d[c("y", "x", "site")])
  expect_equal(predict(dotted, d["x"]), fitted(dotted))
  expect_error(qb_glm(y ~ . - stie, d), "no column stie")
})

test_that("data from the environment are required of new rows", {
  x <- as.double(1:20)
  y <- x + sin(x)
  fit <- qb_glm(y ~ log(x))
  expect_false(exists("x", environment(fit$terms), inherits = FALSE))
  expect_equal(unname(predict(fit, data.frame(x = 1))), coef(fit)[[1]])
  expect_error(predict(fit, data.frame(z = 1:20)), "not in the new rows")
})

test_that("update() sees its caller's variables and the fit's constants", {
  d <- survey()[-(1:3), ]
  fit <- beside_secret(qb_glm(y ~ root(x), d))
  local_values <- d$z
  expected <- unname(coef(qb_glm(y ~ I(x^0.25) + z, d)))
  expect_equal(unname(coef(update(fit, . ~ . + local_values))), expected)
  sparse <- beside_secret(qb_sparse(y ~ root(x) + g, d))
  expect_named(qb_inclusion(update(sparse, . ~ . - g + local_values)), c("root(x)", "local_values"))
})

test_that("a link that only has a known link's name is refused", {
  link <- replace(make.link("cloglog"), "name", "logit")
  expect_error(qb_glm(am ~ wt, mtcars, binomial(link)), "another function")
})

test_that("marginaleffects needs no table from the frame in which the fit was made", {
  local_marginaleffects()
  fit <- beside_secret(qb_glm(y ~ I(x^2) + I(z / k), d))
  slopes <- marginaleffects::avg_slopes(fit, variables = c("x", "z"))$estimate
  expected <- unname(coef(fit)[-1]) * c(2 * mean(survey()$x, na.rm = TRUE), 1 / 4)
  expect_equal(slopes, expected, tolerance = 1e-4)
})
