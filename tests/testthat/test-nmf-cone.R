exponentials <- function(rows, rank = 3) matrix(rexp(rows * rank), rows)
bunched <- function(rows, rank = 3) matrix(rgamma(rows * rank, 5, 5), rows)
with_zeros <- function(rows, rank = 3) exponentials(rows, rank) * (runif(rows * rank) < 0.5)
measured <- function(u, v, sd) tcrossprod(u, v) + rnorm(nrow(u) * nrow(v), sd = sd)

observers <- list(
  gaussian = function(mean) mean + rnorm(length(mean), sd = 10),
  poisson = function(mean) rpois(length(mean), mean),
  negative_binomial = function(mean) rnbinom(length(mean), 100, mu = mean),
  student = function(mean) mean + 10 * rt(length(mean), 5)
)

for (family in names(observers)) {
  test_that(paste("intervals on the factors cover, for", family, "noise"), {
    coverage <- replicate(8, {
      u <- 30 * exponentials(200)
      v <- exponentials(40)
      y <- matrix(observers[[family]](tcrossprod(u, v)), 200)
      factor_coverage(quietly(qb_nmf(y, rank = 3, family = family)), u, v)
    })
    expect_close(rowMeans(coverage), c(0.9, 0.9), 0.07, 1)
  })
}

test_that("pure rows come out pure, in tall and in wide data, however small the noise", {
  for (shape in list(c(100, 60, 1e-4), c(30, 200, 1e-5))) {
    places <- seq(1, 60, length.out = shape[2])
    v <- proportions(sapply(c(20, 30, 40), function(peak) dnorm(places, peak, 8) + 0.01), 2)
    u <- rbind(diag(3), proportions(exponentials(shape[1] - 3), 1))
    fit <- qb_nmf(measured(u, v, shape[3]), rank = 3)
    expect_gt(min(apply(qb_components(fit)$proportions[1:3, ], 1, max)), 0.97)
    expect_lt(rmse(fitted(fit), tcrossprod(u, v)), shape[3] / 2)
    expect_equal(fitted(fit), do.call(tcrossprod, unname(qb_factors(fit))), ignore_attr = TRUE)
  }
})

test_that("where no row nears an edge, zeros in the components decide, or the intervals are wide", {
  u <- bunched(200)
  v <- with_zeros(60)
  expect_lt(worst_angle(qb_nmf(measured(u, v, 0.05), rank = 3), v), 1.5)
  v <- bunched(40)
  fit <- qb_nmf(measured(u, v, 0.05), rank = 3)
  expect_gt(factor_coverage(fit, u, v)[["v"]], 0.75)
  expect_output(print(summary(fit)), "partly open")
  firm <- qb_nmf(measured(with_zeros(200), v, 0.05), rank = 3)
  expect_false(is_open(firm$posterior))
})

test_that("a known component stays as given, and the others are tightened round it", {
  u <- exponentials(300)
  v <- exponentials(40)
  fit <- qb_nmf(measured(u, v, 0.1), known = cbind(given = v[, 1]), rank = 3)
  expect_equal(unname(qb_factors(fit)$v[, "given"]), v[, 1])
  expect_lt(worst_angle(fit, v), 2)
  bounds <- subset(confint(fit), component == "given")
  expect_equal(bounds$upr, bounds$lwr)
})

test_that("a loading's variance is that of least squares, and new rows carry the cone's too", {
  v <- exponentials(40) + 2
  y <- measured(bunched(50) + 1, v, 0.1)
  bounds <- confint(qb_nmf(y, known = v, rank = 3, sigma = 0.1), "u", pnorm(1) - pnorm(-1))
  exact <- setNames(0.1 * sqrt(diag(solve(crossprod(v)))), paste0("known_", 1:3))
  expect_close((bounds$upr - bounds$lwr) / 2, exact[as.character(bounds$component)], 0.02)
  coverage <- replicate(6, {
    u <- exponentials(300)
    v <- exponentials(40)
    y <- measured(u, v, 0.3)
    factor_coverage(qb_project(qb_nmf(y[1:200, ], rank = 3), y[201:300, ]), u[201:300, ], v)[["u"]]
  })
  expect_close(mean(coverage), 0.9, 0.07, 1)
})

test_that("the cone does not depend on the units of the columns", {
  u <- exponentials(300)
  v <- exponentials(30)
  units <- 10^seq(-2, 2, length.out = 30)
  coverage <- replicate(6, {
    y <- t(t(measured(u, v, 0.3)) * units)
    factor_coverage(qb_nmf(y, rank = 3), u, v * units)[["u"]]
  })
  expect_gt(mean(coverage), 0.8)
})

test_that("intervals still cover where the rank is too high for a cone", {
  withr::local_seed(1)
  u <- exponentials(600, 42)
  v <- with_zeros(200, 42)
  fit <- qb_nmf(measured(u, v, 0.3), rank = 42)
  expect_gt(min(factor_coverage(fit, u, v)), 0.85)
  fit$posterior$cone <- NULL
  expect_lt(max(factor_coverage(fit, u, v)), 0.7)
})

test_that("an interval holds its estimate, and no entry may exceed its component's sum", {
  for (x in list(unclass(crimtab), state.x77)) {
    bounds <- confint(quietly(qb_nmf(x)))
    expect_true(all(bounds$lwr <= bounds$estimate & bounds$estimate <= bounds$upr))
    expect_lt(max(bounds$upr), 1 + 1e-9)
  }
})
