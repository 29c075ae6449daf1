test_that("a tolerance stays relative, however small the expected values", {
  expect_failure(expect_equal(0, 1e-3, tolerance = 0.1))
  expect_failure(expect_equal(2e-10, 1e-10))
  expect_failure(expect_equal(data.frame(a = 1, b = 0), data.frame(a = 1, b = 1e-12)))
  expect_failure(expect_equal(c(a = 1), c(b = 1)))
  expect_failure(expect_equal(c(1, NA), c(1, 2)))
  expect_success(expect_equal(1.05e-3, 1e-3, tolerance = 0.1))
  expect_success(expect_equal(c(1e-17, NA), c(0, NA)))
})

test_that("a small entry cannot hide beside a large one, nor a missing one at all", {
  expect_failure(expect_close(c(100, 0), c(101, 1), 0.1), "Entry 2")
  expect_failure(expect_close(c(1, NaN), c(1, 1), 0.1), "Entry 2")
  expect_failure(expect_close(NULL, NULL, 0.1))
  expect_failure(expect_close(1, c(1, 1), 0.1))
  expect_success(expect_close(c(100, 0), c(101, 1), 0.2, unit = 10))
})
