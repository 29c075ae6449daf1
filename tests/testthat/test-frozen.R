test_that("every model and family gives its stored answers", {
  stored <- readRDS(test_path("fixtures", "frozen.rds"))
  present <- frozen_answers()
  expect_named(present, names(stored))
  for (name in names(stored)) {
    expect_equal(
      present[[name]][names(stored[[name]])], stored[[name]], tolerance = 1e-5, info = name
    )
  }
})
