# Pupils in schools. `x` varies between the schools too, and there has another slope.
schools <- function(count = 150, size = 6) {
  withr::local_seed(1)
  school <- rep(seq_len(count), each = size)
  context <- rnorm(count)
  table <- data.frame(
    school = paste0("s", school), x = context[school] + rnorm(count * size),
    budget = round(100 + 10 * context + rnorm(count, sd = 5), 1)[school],
    sector = c("public", "private")[1 + (runif(count) < 0.4)][school]
  )
  table$y <- table$x - 2 * context[school] + rnorm(count)[school] + rnorm(count * size)
  table
}

within_school <- function(values, table) values - ave(values, table$school)

test_that("draws keep the variance between groups, and the slope within them", {
  whole <- schools()
  withr::local_seed(2)
  holed <- whole[c("school", "x", "y")]
  for (name in c("x", "y")) holed[runif(900) < 0.25, name] <- NA
  measures <- function(table) {
    x <- within_school(table$x, table)
    y <- within_school(table$y, table)
    c(sum(x * y) / sum(x^2), var(y), var(ave(table$y, table$school)))
  }
  expect_message(tables <- qb_impute(holed, 10), 'Taken as groups.*"school"')
  expect_close(rowMeans(sapply(tables, measures)) / measures(whole), rep(1, 3), 0.08)
  ignored <- quietly(qb_impute(holed, 4, group = FALSE))
  expect_gt(measures(ignored[[1]])[2] / measures(whole)[2], 1.2)
})

test_that("a random intercept's draws agree with the closed form", {
  withr::local_seed(1)
  group <- rep(1:1000, each = 4)
  y <- 2 * rnorm(1000)[group] + rnorm(4000)
  table <- data.frame(group, y = replace(y, 1:100 * 4, NA))
  tables <- quietly(qb_impute(table, 200, group = "group", model = "covariance"))
  draws <- sapply(tables, function(filled) filled$y[1:100 * 4])
  sums <- rowsum(table$y, group, na.rm = TRUE)[1:100]
  expect_lt(rmse(rowMeans(draws), sums / (3 + 1 / 4)), 0.15)
  expect_close(mean(apply(draws, 1, var)), 1 + 1 / (3 + 1 / 4), 0.08)
})

test_that("a column that is constant within groups is filled once for each", {
  whole <- schools()
  withr::local_seed(2)
  holed <- whole
  holed[runif(900) < 0.2, c("budget", "sector")] <- NA
  lacking <- seq_len(900) <= 180
  holed[lacking, c("budget", "sector")] <- NA
  best <- quietly(qb_impute(holed))
  tables <- quietly(qb_impute(holed, 10))
  for (filled in c(list(best), tables)) {
    expect_identical(filled[!lacking, ], whole[!lacking, ])
    expect_identical(nrow(unique(filled[c("school", "budget", "sector")])), 150L)
  }
  expect_lt(rmse(best$budget[lacking], whole$budget[lacking]), 8)
  budgets <- sapply(tables, function(filled) filled$budget[lacking])
  expect_close(sqrt(mean(apply(budgets, 1, var))), 6, 0.3)
  report <- summary(quietly(qb_imputer(holed)))
  expect_close(report$error[report$column == "budget"], 6, 0.4)
})

test_that("best guesses use a row's group, in new rows too", {
  whole <- schools()[c("school", "budget", "y")]
  whole$y <- whole$y + 5 * sin(rep(1:150, each = 6)^2)
  holes <- 1:150 * 6
  imputer <- quietly(qb_imputer(within(whole, y[holes] <- NA)))
  filled <- qb_impute(imputer)
  expect_lt(rmse(filled$y[holes], whole$y[holes]), 1.9)
  new <- data.frame(y = NA, budget = NA, school = c("s2", "elsewhere"))
  guessed <- qb_impute(imputer, newdata = new)
  expect_equal(unlist(guessed[1, 1:2]), unlist(filled[12, 3:2]))
  expect_lt(abs(guessed$budget[2] - 100), 10)
  expect_identical(qb_impute(imputer, 2, new)[[2]]$budget[1], whole$budget[12])
})

test_that("groups are named by the user, and a missing one is left", {
  table <- transform(schools(60), school = rep(1:60, each = 6) * 7)
  table[1, "school"] <- table[1:2, "y"] <- NA
  expect_message(filled <- qb_impute(table, group = "school"), "missing group is not guessed")
  expect_identical(filled$school, table$school)
  expect_false(anyNA(quietly(qb_impute(table, 2, group = "school"))[[1]]$y))
  expect_error(qb_impute(table, group = "class"), "no column class")
  expect_error(qb_imputer(table, group = 1), "names of columns")
  expect_error(qb_impute(quietly(qb_imputer(table)), group = "school"), "Only a table")
})

test_that("draws keep the differences between the groups' slopes", {
  withr::local_seed(1)
  whole <- data.frame(school = paste0("s", rep(1:100, each = 10)), x = rnorm(1000))
  whole$y <- rep(rnorm(100), each = 10) + rep(rnorm(100, 1), each = 10) * whole$x +
    rnorm(1000, sd = 0.5)
  spread <- function(table) {
    x <- within_school(table$x, table)
    sd(rowsum(x * table$y, table$school) / rowsum(x^2, table$school))
  }
  tables <- quietly(qb_impute(within(whole, y[runif(1000) < 0.3] <- NA), 5))
  expect_close(mean(sapply(tables, spread)) / spread(whole), 1, 0.08)
})

test_that("a group's own value is guessed from the means of its rows", {
  withr::local_seed(1)
  whole <- data.frame(school = paste0("s", rep(1:100, each = 20)), x = rnorm(2000), z = rnorm(2000))
  whole$usual <- ave(whole$x, whole$school)
  filled <- quietly(qb_impute(within(whole, usual[1:400] <- NA)))
  expect_lt(rmse(filled$usual[1:400], whole$usual[1:400]), 0.3 * sd(whole$usual))
})
