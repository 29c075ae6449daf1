test_that("a sure signal is in a set, however many copies share it", {
  withr::local_seed(1)
  signal <- rbinom(200, 2, 0.3)
  x <- cbind(matrix(signal, 200, 400), matrix(rbinom(200 * 100, 2, 0.3), 200))
  fit <- briefly(qb_sparse(x, signal + rnorm(200)))
  expect_lt(max(qb_inclusion(fit)[1:400]), 0.02)
  sets <- summary(fit)$sets
  expect_identical(nrow(sets), 1L)
  expect_true(all(sets$variables[[1]] %in% paste0("x", 1:400)))
  expect_gte(sets$probability, 0.95)
})
