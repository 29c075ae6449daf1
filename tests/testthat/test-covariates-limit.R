test_that("covariates beyond the memory limit are refused before any is coded", {
  withr::local_options(quasibayes.memory_limit = 1e5)
  x <- matrix(sin(1:120), 12)
  wide <- data.frame(price = paste0("$", 1:12), matrix(cos(1:1200), 12))
  rownames(x) <- rownames(wide) <- letters[1:12]
  expect_error(qb_complete(x, row_covariates = wide), "Coding the covariates", class = "qb_error")
})

test_that("covariates that are left out do not count towards the limit", {
  withr::local_options(quasibayes.memory_limit = 1e5)
  x <- matrix(sin(1:120), 12)
  fit_with <- function(table) fitted(suppressMessages(qb_complete(x, row_covariates = table)))
  one <- data.frame(a = cos(1:12))
  expect_equal(fit_with(cbind(one, matrix(1, 12, 100))), fit_with(one))
})
