# As haven::labelled_spss() makes it.
spss <- function(x, ...) {
  structure(x, ..., class = c("haven_labelled_spss", "haven_labelled", "vctrs_vctr", "double"))
}

test_that("declared missing codes are missing, at every door", {
  clean <- transform(mtcars[c("mpg", "wt", "hp", "disp")], wt = replace(wt, 1:4, NA))
  coded <- clean
  coded$wt <- spss(replace(clean$wt, 1:4, c(99, 99, -1, -2)), na_values = 99, na_range = c(-9, 0))
  control <- qb_control(seed = 1)
  same <- function(run) expect_equal(quietly(run(coded)), quietly(run(clean)))
  same(function(d) fitted(qb_complete(d, control = control)))
  same(function(d) fitted(qb_nmf(d, control = control)))
  same(function(d) coef(qb_glm(mpg ~ log(wt), d)))
  same(function(d) predict(qb_glm(mpg ~ wt, mtcars), d))
  same(function(d) fitted(qb_complete(clean[-2], row_covariates = d["wt"], control = control)))
  same(function(d) nobs(suppressWarnings(qb_complete(wt ~ hp + disp, d), "qb_unlinked")))
  same(function(d) nobs(suppressWarnings(qb_complete(mpg ~ wt + disp, d), "qb_unlinked")))
})

test_that("new times are converted to the unit of the old, or refused", {
  d <- data.frame(day = as.Date("2024-01-01") + 0:29, y = sin(1:30) + 1:30)
  d$wait <- as.difftime(1:30, units = "days")
  hours <- data.frame(wait = as.difftime(240, units = "hours"))
  for (formula in c(y ~ wait, y ~ as.numeric(wait))) {
    fit <- qb_glm(formula, d)
    expect_equal(unname(predict(fit, hours)), unname(fitted(fit)[10]))
  }
  moment <- data.frame(day = as.POSIXct("2024-01-10", "UTC"))
  for (formula in c(y ~ day, y ~ as.numeric(day))) {
    expect_error(predict(qb_glm(formula, d), moment), "date-times, but held dates")
  }
  y <- outer(1:30, 1:6) + sin(1:180)
  fit <- quietly(qb_complete(y, row_covariates = d["wait"]))
  new_row <- function(table) fitted(quietly(qb_project(fit, NULL, row_covariates = table)))
  expect_equal(new_row(hours), new_row(data.frame(wait = d$wait[10])))
})

test_that("integer64 is read as numbers before bit64 is loaded", {
  skip_if_not_installed("bit64")
  skip_if_not_installed("callr")
  d <- data.frame(x = bit64::as.integer64(c(1:9, NA)), y = 2 * (1:10) + sin(1:10))
  slope <- callr::r(function(d) coef(suppressMessages(quasibayes::qb_glm(y ~ log(x), d))), list(d))
  expect_equal(slope, coef(quietly(qb_glm(y ~ log(x), transform(d, x = c(1:9, NA))))))
})

test_that("a factor of whole numbers is a label", {
  d <- transform(mtcars, am = factor(am), mpg = replace(mpg, 1:3, NA))
  expect_identical(quietly(qb_impute(qb_complete(d)))$am, d$am)
  expect_error(qb_complete(transform(d, wt = factor(wt))), "numbers as text")
})

test_that("IDs that differ only in case or Unicode form get a warning", {
  rate <- function(ids) qb_complete(y ~ id + item, data.frame(id = ids, item = 1, y = 1:3))
  for (ids in list(c("Ann", "ann", "b"), c("Jos\u00e9", "Jose\u0301", "b"))) {
    expect_warning(suppressMessages(rate(ids)), "letter case or Unicode form")
  }
  fit <- quietly(rate(c("ann", "bob", "cy")))
  expect_warning(quietly(predict(fit, data.frame(id = "BOB", item = 1))), "letter case")
})

test_that("a line of totals gets a note, by its name or by its sums", {
  y <- nonnegative_data(20, 8)$y
  for (verb in list(qb_complete, qb_nmf)) {
    said <- function(x) paste(capture_messages(verb(x)), collapse = "")
    expect_match(said(rbind(y, colSums(y))), "Row 21 looks like a total")
    expect_match(said(cbind(rowSums(y), y)), "Column 1 looks like a total")
    expect_match(said(data.frame(y, Total = y[, 1])), "Total. looks like a total")
    expect_no_match(said(y), "total")
  }
})
