exposed <- withr::with_seed(1, {
  d <- data.frame(x = rnorm(50), time = runif(50, 1, 100), note = "kept")
  transform(d, y = rpois(50, time * exp(0.3 * x)))
})

test_that("a term written with its table is read from the new rows", {
  d <- exposed
  new <- transform(d, time = 2, x = rev(x))
  expected <- predict(qb_glm(y ~ x, d, poisson(), offset = log(time)), new)
  expect_equal(predict(qb_glm(y ~ x, d, poisson(), offset = log(d$time)), new), expected)
  expect_equal(predict(qb_glm(y ~ d$x + offset(log(d[["time"]])), d, poisson()), new), expected)
})

test_that("a term that new rows cannot reproduce is refused, except for the training rows", {
  d <- exposed
  outside <- log(d$time)
  fits <- list(
    qb_glm(y ~ x, d, poisson(), offset = outside), qb_glm(y ~ x + outside, d),
    qb_glm(y ~ I(x - mean(x)), d), qb_glm(y ~ I(x / max(x)), d), qb_glm(y ~ I(x - min(x)), d),
    qb_glm(y ~ I(x > median(x)), d), qb_glm(y ~ I(x - mean(x)), d, subset = x > -1)
  )
  for (fit in fits) {
    expect_error(predict(fit, transform(d, x = x + 1)), "Make it a column")
    expect_equal(predict(fit, d)[names(predict(fit))], predict(fit))
  }
  expect_error(predict(fits[[3]], d[1, ]), "depends on all the rows")
})

test_that("terms that are functions of their own row are not refused", {
  formula <- y ~ poly(x, 2) + scale(time) + log(time) + cut(x, c(-9, 0, 9)) + factor(time > 50)
  fit <- qb_glm(formula, exposed)
  for (rows in list(1, 4:9)) expect_equal(predict(fit, exposed[rows, ]), predict(fit)[rows])
})

test_that("weights, frames, matrices and interval labels are those of glm()", {
  d <- transform(mtcars, wt = replace(wt, 2, NA), trials = carb + 1)
  formula <- cbind(am, trials) ~ wt + factor(cyl)
  fit <- quietly(qb_glm(formula, d, binomial(), na.action = na.exclude))
  peer <- suppressWarnings(glm(formula, binomial(), d, na.action = na.exclude))
  expect_equal(unname(weights(fit)), unname(weights(peer)))
  expect_equal(model.matrix(fit, data = d[1:5, ]), model.matrix(peer, data = d[1:5, ]))
  expect_equal(c(model.frame(fit, data = d[1:5, ])), c(model.frame(peer, data = d[1:5, ])))
  for (level in c(0.95, 2 / 3, 0.9999)) {
    labels <- dimnames(confint.default(peer, level = level))
    expect_identical(dimnames(confint(fit, level = level)), labels)
  }
  expect_identical(dimnames(simulate(fit, 2)), list(rownames(d), c("sim_1", "sim_2")))
})

test_that("augment() keeps the columns and the rows of the data that it is given", {
  d <- transform(exposed, x = replace(x, 3, NA))
  fit <- quietly(qb_glm(y ~ x, d))
  table <- generics::augment(fit, data = d)
  expect_identical(table[names(d)], d)
  expect_equal(table$.fitted, unname(predict(fit, d)))
  expect_equal(table$.resid, d$y - table$.fitted)
  expect_error(generics::augment(fit, data = d[1:5, ]), "training rows")
  chicks <- quietly(qb_complete(weight ~ Chick + Time, ChickWeight))
  table <- generics::augment(chicks, data = ChickWeight)
  expect_identical(table$Diet, ChickWeight$Diet)
  expect_equal(table$.resid, residuals(chicks))
})

test_that("loo() keeps its weights on request, and tells responses apart", {
  # No row of these data has much influence, so loo() has no Pareto k to warn of.
  fit <- qb_glm(eruptions ~ waiting, faithful, control = qb_control(seed = 1))
  kept <- loo::loo(fit, cores = 1, save_psis = TRUE)
  expect_identical(dim(kept$psis_object), c(4000L, 272L))
  expect_equal(kept$estimates, loo::loo(fit)$estimates)
  expect_no_warning(loo::loo_compare(kept, loo::loo(update(fit, eruptions ~ 1))))
  logged <- update(fit, log(eruptions) ~ 1)
  expect_warning(loo::loo_compare(kept, loo::loo(logged)), "y variable")
})
