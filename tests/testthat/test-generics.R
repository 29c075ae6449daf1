test_that("a fit without draws refuses every format of them", {
  withr::local_seed(1)
  fits <- quietly(list(
    qb_mixture(faithful), qb_imputer(airquality[1:40, 1:4]),
    qb_aggregate(cbind(a = 1:9, b = 9:1), c(1:8, 7))
  ))
  formats <- paste0("as_draws", c("", "_array", "_df", "_list", "_matrix", "_rvars"))
  for (fit in fits) {
    for (format in c(formats, "summarise_draws")) {
      expect_error(getExportedValue("posterior", format)(fit), "no draws", class = "qb_error")
    }
  }
})

test_that("tidy() exponentiates where it can, and otherwise refuses", {
  withr::local_seed(1)
  fit <- quietly(qb_sparse(log(mpg) ~ wt + hp + qsec, mtcars))
  plain <- generics::tidy(fit)
  ratios <- generics::tidy(fit, exponentiate = TRUE)
  moved <- c("estimate", "conf.low", "conf.high")
  expect_equal(ratios, replace(plain, moved, exp(plain[moved])))
  expect_error(generics::tidy(fit, level = 0.5), "conf.level")
  others <- quietly(list(
    qb_mixture(faithful), qb_aggregate(cbind(a = 1:9, b = 9:1), c(1:8, 7)),
    qb_nmf(volcano, rank = 1)
  ))
  for (fit in others) {
    expect_error(generics::tidy(fit, exponentiate = TRUE), "exponentiate")
    expect_identical(generics::tidy(fit, exponentiate = FALSE, effects = "x"), generics::tidy(fit))
  }
})

test_that("augment() follows rows that were sorted, with or without their names", {
  withr::local_seed(1)
  d <- transform(mtcars, id = 1:32, wt = replace(wt, 3, NA), gear = as.character(gear))
  fits <- quietly(list(
    qb_glm(mpg ~ wt, d), qb_glm(log(mpg) ~ poly(hp, 2) + gear, d, subset = gear != "5"),
    qb_glm(am ~ factor(cyl), d, binomial(), weights = carb),
    qb_glm(carb ~ vs, d, poisson(), offset = log(hp)), qb_learn(am ~ hp + qsec, d, holdout = 0.25)
  ))
  for (fit in fits) {
    added <- function(data) {
      table <- generics::augment(fit, data = data)
      as.list(table[order(table$id), setdiff(names(table), names(d)), drop = FALSE])
    }
    wanted <- added(d)
    trained <- match(rownames(model.frame(fit)), rownames(d))
    expect_equal(wanted$.fitted[trained], unname(fitted(fit)))
    expect_true(all(is.na(wanted$.fitted[-trained])))
    sorted <- d[sample(32), ]
    expect_equal(added(sorted), wanted)
    expect_equal(added(tibble::as_tibble(sorted)), wanted)
  }
})

test_that("augment() refuses data that are not the training rows, or cannot be matched to them", {
  fit <- qb_glm(mpg ~ cyl, mtcars)
  expect_error(generics::augment(fit, data = transform(mtcars, cyl = cyl + 1)), "training rows")
  expect_error(generics::augment(fit, data = data.frame(cyl = rev(mtcars$cyl))), "rows apart")
  expect_equal(generics::augment(fit, data = mtcars[32:1, 3:4])$.fitted, unname(rev(fitted(fit))))
})
