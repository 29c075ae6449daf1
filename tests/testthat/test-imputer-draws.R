# The values that some tables draw for a column's holes, a column for each table.
drawn_values <- function(table, name, times = 10, ...) {
  holes <- is.na(table[[name]])
  sapply(quietly(qb_impute(table, times, ...)), function(filled) xtfrm(filled[[name]])[holes])
}

test_that("normal draws follow the posterior predictive law of a regression", {
  withr::local_seed(1)
  table <- data.frame(x = c(rnorm(14), 2.5))
  table$y <- c(table$x[-15] + rnorm(14), NA)
  draws <- drawn_values(table, "y", 4000, model = "covariance", bounds = list(y = c(-Inf, Inf)))
  exact <- predict(lm(y ~ x, table), table[15, ], se.fit = TRUE)
  spread <- sqrt(exact$se.fit^2 + exact$residual.scale^2)
  expect_gt(ks.test((draws - exact$fit) / spread, "pt", 13)$p.value, 1e-3)
})

test_that("the tables of a lone column vary as a Bayesian bootstrap's do", {
  withr::local_seed(1)
  values <- rexp(60)^2
  draws <- drawn_values(data.frame(y = c(values, rep(NA, 120))), "y", 3000)
  expect_true(all(draws %in% values))
  spread <- mean((values - mean(values))^2)
  expect_close(var(colMeans(draws)) / (spread * (1 / 61 + 60 / 61 / 120)), 1, 0.2)
  expect_close(mean(draws), mean(values), 0.02)
})

test_that("zeros, heaps and forced values are kept", {
  withr::local_seed(1)
  rows <- 1500
  table <- data.frame(x = rnorm(rows), smoker = runif(rows) < 0.3, age = sample(90, rows, TRUE))
  table$spent <- (runif(rows) < 0.2) * exp(4 + 0.3 * table$x + 0.6 * rnorm(rows))
  table$cigarettes <- table$smoker * (1 + rpois(rows, 12))
  weight <- round(75 + 8 * table$x + 6 * rnorm(rows))
  table$weight <- ifelse(runif(rows) < 0.6, 5 * round(weight / 5), weight)
  table$pay <- (table$age >= 18) * exp(3 + 0.4 * rnorm(rows))
  holed <- table
  holed[4:7] <- lapply(table[4:7], function(values) replace(values, runif(rows) < 0.3, NA))
  filled <- do.call(rbind, qb_impute(holed, 10))
  drawn <- function(name) filled[rep(is.na(holed[[name]]), 10), ]
  expect_close(mean(drawn("spent")$spent > 0), 0.2, 0.15)
  expect_lt(with(drawn("cigarettes"), mean((cigarettes > 0) != smoker)), 0.005)
  expect_close(mean(drawn("weight")$weight %% 5 == 0), 0.68, 0.08)
  expect_lt(with(drawn("pay"), mean((pay > 0) != (age >= 18))), 0.01)
})

pooled_slope <- function(tables, formula, place = 2) {
  slopes <- vapply(tables, function(table) coef(summary(lm(formula, table)))[place, 1:2], c(0, 0))
  c(mean(slopes[1, ]), sqrt(mean(slopes[2, ]^2) + (1 + 1 / length(tables)) * var(slopes[1, ])))
}

test_that("an interaction, a curve and a spread are kept, among many columns", {
  withr::local_seed(1)
  rows <- 2000
  table <- data.frame(matrix(rnorm(rows * 20), rows), x = rnorm(rows), g = runif(rows) < 0.5)
  table$y <- table$x * table$g + rnorm(rows, sd = 0.5)
  table$curve <- table$X20^2 + rnorm(rows, sd = 0.5)
  table$fan <- rnorm(rows) * ifelse(table$X19 > 0, 3, 1)
  for (name in c("y", "curve", "fan")) table[runif(rows) < 0.4, name] <- NA
  tables <- qb_impute(table, 5)
  expect_close(pooled_slope(tables, y ~ x * g, 4)[1], 1, 0.08)
  expect_close(pooled_slope(tables, curve ~ I(X20^2))[1], 1, 0.06)
  drawn <- tables[[1]][is.na(table$fan), ]
  expect_close(c(tapply(drawn$fan, drawn$X19 > 0, sd)), c(1, 3), 0.15)
})

test_that("pooled intervals of a skewed mean cover, where the holes depend on a column", {
  covered <- vapply(1:150, function(seed) {
    withr::local_seed(seed)
    x <- rnorm(200)
    y <- (x + rnorm(200) > 0.5) * rexp(200)
    tables <- qb_impute(data.frame(x, y = replace(y, runif(200) < plogis(x - 0.7), NA)), 10)
    pooled <- pooled_slope(tables, y ~ 1, 1)
    (pooled[1] - pnorm(-0.5 / sqrt(2))) / pooled[2]
  }, 0)
  expect_lt(abs(mean(covered)), 0.5)
  expect_close(sd(covered), 1.08, 0.2)
})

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

test_that("near copies that go missing together keep their tie to a third column", {
  withr::local_seed(1)
  z <- rnorm(1000)
  table <- data.frame(a = z + rnorm(1000), z)
  table$b <- table$a + rnorm(1000, sd = 0.05)
  table[1:400, c("a", "b")] <- NA
  drawn <- expect_silent(qb_impute(table, 4))[[1]][1:400, ]
  expect_close(cor(drawn$a, drawn$z), sqrt(0.5), 0.1)
  expect_gt(cor(drawn$a, drawn$b), 0.99)
})

test_that("a total is drawn as the sum of its parts", {
  withr::local_seed(1)
  table <- data.frame(a = rpois(300, 20), b = rpois(300, 30), c = rpois(300, 5))
  table$total <- replace(rowSums(table), 1:60, NA)
  expect_gt(mean(drawn_values(table, "total", 2) == rowSums(table[1:60, 1:3])), 0.95)
})

test_that("an ordered factor is drawn by its order, beyond the ages at which it was seen", {
  withr::local_seed(1)
  age <- runif(600, 0, 20)
  stages <- c("none", "early", "middle", "late", "adult")
  stage <- cut(age + rnorm(600), c(-Inf, 10, 12, 14, 16, Inf), stages, ordered_result = TRUE)
  table <- data.frame(age, stage = replace(stage, age < 8 | runif(600) < 0.3, NA))
  draws <- drawn_values(table, "stage")
  young <- age[is.na(table$stage)] < 8
  expect_lt(mean(draws[young, ] >= 3), 0.01)
  expect_lt(mean(abs(draws - as.integer(stage)[is.na(table$stage)]) > 1), 0.03)
})

test_that("each of 40 labels is drawn where it belongs", {
  withr::local_seed(1)
  town <- sample(40, 2000, TRUE)
  table <- data.frame(
    east = town %% 8 + rnorm(2000, sd = 0.1), north = town %% 5 + rnorm(2000, sd = 0.1)
  )
  table$town <- factor(replace(town, 1:300, NA))
  expect_gt(mean(drawn_values(table, "town", 4) == town[1:300]), 0.9)
})

test_that("a wide table is drawn by low rank only if that guesses it better", {
  withr::local_seed(1)
  rare <- matrix(rbinom(40 * 30, 1, 0.3) * rexp(40 * 30), 40)
  holed <- replace(rare, runif(1200) < 0.1, NA)
  tables <- expect_silent(qb_impute(holed, 5))
  expect_close(mean(sapply(tables, `[`, is.na(holed)) == 0), 0.7, 0.15)
})

test_that("chains that drift are seen, and their column is named", {
  withr::local_seed(1)
  trace <- array(rnorm(3 * 4 * 20), c(3, 4, 20))
  expect_identical(is_drifting(trace), logical(3))
  trace[2, 4, ] <- trace[2, 4, ] + 2
  expect_identical(is_drifting(trace), c(FALSE, TRUE, FALSE))

  restless <- function(trace) seq_len(nrow(trace)) == 5
  draw <- `environment<-`(settled_draws, list2env(list(is_drifting = restless), parent = topenv()))
  imputer <- unfitted_imputer(airquality)
  job <- chained_job(imputer$columns, trained_codes(imputer), rep(NA, 6), 4, imputer$control)
  expect_warning(draw(job, imputer$columns, imputer$control), "Solar.R have not converged")
})

test_that("a label that only holes have does not move their draws", {
  withr::local_seed(1)
  table <- data.frame(site = sample(c("a", "b", "c"), 300, TRUE), x = rnorm(300))
  table$y <- replace(table$x + rnorm(300, sd = 0.3), table$site == "c", NA)
  for (model in list(NULL, "covariance")) {
    gaps <- colMeans(drawn_values(table, "y", model = model) - table$x[table$site == "c"])
    expect_lt(max(abs(gaps)), 0.25)
  }
})

test_that("a positive column that is mostly missing stays positive", {
  withr::local_seed(1)
  size <- rnorm(60, sd = 3)
  table <- data.frame(body = exp(size), brain = c(exp(size + rnorm(60))[1:20], rep(NA, 40)))
  expect_gt(min(drawn_values(table, "brain", 20)), 0)
})

test_that("a column that is a matrix informs, and comes back as it was", {
  withr::local_seed(1)
  x <- rnorm(300)
  table <- data.frame(x = replace(x, 1:100, NA), other = rnorm(300))
  table$outcome <- I(cbind(c(x[-300] + rnorm(299, sd = 0.2), NA), runif(300) < 0.5, 1))
  tables <- expect_silent(qb_impute(table, 2))
  for (filled in list(tables[[2]], qb_impute(table), as.data.frame(tables)[301:600, ])) {
    expect_lt(rmse(filled$x[1:100], x[1:100]), 0.4)
    expect_identical(filled$outcome, table$outcome)
  }
  expect_output(print(qb_imputer(table)), "outcome")
})

test_that("a given seed repeats the tables", {
  withr::local_seed(1)
  draw <- function(...) qb_impute(airquality, 2, ...)
  expect_identical(draw(control = qb_control(seed = 3)), draw(control = qb_control(seed = 3)))
  expect_false(identical(draw(), draw()))
})

test_that("a table of constant columns is drawn as its constants", {
  table <- data.frame(a = c(7, NA, 7), b = c("x", "x", NA))
  expect_identical(qb_impute(table, 2)[[2]], data.frame(a = rep(7, 3), b = "x"))
})

test_that("draws pass the observed range where a skewed cause puts the holes beyond it", {
  slopes <- vapply(1:12, function(seed) {
    withr::local_seed(seed)
    x <- 5 + rgamma(100, 2, 0.2)
    y <- 2 * x - 30 + rnorm(100, sd = 10)
    table <- data.frame(x, y = replace(y, runif(100) < plogis((x - 16) / 3), NA))
    tables <- quietly(qb_impute(table, times = 10))
    c(coef(qb_glm(y ~ x, tables))[["x"]], coef(lm(y ~ x, table))[["x"]])
  }, c(0, 0))
  # The complete rows are unbiased here, since the holes depend on the covariate alone.
  expect_equal(mean(slopes[1, ]), mean(slopes[2, ]), tolerance = 0.1)
})

test_that("one row with an extreme cause does not open a range on a log scale", {
  withr::local_seed(1)
  x <- c(rnorm(99), 9)
  y <- replace(exp(2 * x + rnorm(100, sd = 0.5)), c(1:9, 100), NA)
  tables <- quietly(qb_impute(data.frame(x, y), times = 5))
  expect_equal(max(unlist(lapply(tables, `[[`, "y"))), max(y, na.rm = TRUE))
})
