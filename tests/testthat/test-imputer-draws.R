test_that("the sampler of a table passes simulation-based calibration", {
  withr::local_seed(1)
  prior <- list(freedom = 5, scatter = 2, effect = 0.5, class_count = 1, level_count = 0.5)
  dirichlet <- function(count, shape) prop.table(rgamma(count, shape))
  run <- function() {
    root <- chol(solve(rWishart(1, prior$freedom, diag(2) / prior$scatter)[, , 1]))
    class <- sample(2, 12, TRUE, dirichlet(2, prior$class_count))
    labels <- vapply(2:3, function(levels) {
      chances <- replicate(2, dirichlet(levels, prior$level_count))
      vapply(class, function(k) sample(levels, 1, prob = chances[, k]), 0)
    }, double(12))
    effects <- matrix(rnorm(12), 6) %*% root / sqrt(prior$effect)
    design <- cbind(1, diag(2)[labels[, 1], ], diag(3)[labels[, 2], ])
    numbers <- design %*% effects + matrix(rnorm(24), 12) %*% root
    hidden <- list(numbers = c(1, 2, 13, 15), labels = c(1, 2, 4, 13, 17))
    job <- list(
      numbers = replace(numbers, hidden$numbers, NA), labels = replace(labels, hidden$labels, NA),
      levels = 2:3, prior = prior, classes = 2, warmup = 30, gap = 10, kept = 20
    )
    draws <- cpp_draw_table(job, seeded(qb_control(1)))$draws[, 1:39]
    values <- rbind(c(numbers[hidden$numbers], labels[hidden$labels]), t(draws))
    # Labels tie, so a random fraction decides their order.
    values[, 5:9] <- values[, 5:9] + runif(200)
    cbind(values, values[, 1] * values[, 3], values[, 5] * values[, 8])
  }
  expect_gt(min(calibration_p_values(run, 800)), 1e-3)
})

pooled_slope <- function(tables, formula) {
  slopes <- vapply(tables, function(table) coef(summary(lm(formula, table)))[2, 1:2], c(0, 0))
  c(mean(slopes[1, ]), sqrt(mean(slopes[2, ]^2) + (1 + 1 / length(tables)) * var(slopes[1, ])))
}

test_that("a slope within groups pools to the truth, from a table and from its completion", {
  withr::local_seed(1)
  kind <- sample(3, 2000, TRUE)
  x <- c(0, 3, 4)[kind] + rnorm(2000)
  table <- data.frame(x, y = 0.5 * x + c(4, -2, 3)[kind] + rnorm(2000), z = x + rnorm(2000))
  table$kind <- factor(kind)
  holed <- replace(table, matrix(runif(8000) < 0.25, 2000), NA)
  full <- coef(summary(lm(y ~ x + kind, table)))[2, 1:2]
  pooled <- pooled_slope(qb_impute(holed, 10), y ~ x + kind)
  expect_lt(abs(pooled[1] - full[1]), 2 * pooled[2])
  expect_true(pooled[2] > 1.1 * full[2] && pooled[2] < 2.5 * full[2])

  fit <- quietly(qb_complete(replace(holed, "kind", table["kind"])))
  pooled <- pooled_slope(quietly(qb_impute(fit, 10)), y ~ x + kind)
  expect_lt(abs(pooled[1] - full[1]), 2 * pooled[2])
  fit <- quietly(qb_complete(holed))
  filled <- quietly(qb_impute(fit))
  expect_identical(filled$kind, holed$kind)
  known <- is.na(holed$y) & !is.na(holed$kind)
  expect_lt(rmse(filled$y[known], table$y[known]), 1.15)
})

test_that("chains that disagree are seen", {
  withr::local_seed(1)
  agreeing <- matrix(rnorm(4000), 2)
  settles <- function(trace) has_settled(t(trace), list(chains = 2, warmup = 0), chain_rule(1))
  expect_true(settles(agreeing))
  apart <- agreeing + rbind(0, rep(0:1, each = 1000))
  expect_false(settles(apart))
})
