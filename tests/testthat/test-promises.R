for (format in seq_len(max(fit_format, checkpoint_format))) {
  saved <- readRDS(test_path("fixtures", sprintf("format-%d.rds", format)))

  test_that(paste("fits of format", format, "open, and give the answers that they gave"), {
    expect_equal(lapply(saved$fits, fixture_answers), saved$answers, tolerance = 1e-9)
    for (fit in saved$fits) expect_output(print(suppressWarnings(summary(fit))))
    warm <- qb_complete(fixture_matrix(), start = saved$fits[[2]])
    expect_equal(fitted(warm), fitted(saved$fits[[2]]), tolerance = 0.01)
  })

  test_that(paste("checkpoints of format", format, "resume to the fits that they led to"), {
    for (checkpoint in saved$checkpoints) {
      path <- withr::local_tempfile()
      writeBin(checkpoint$bytes, path)
      resumed <- checkpointed_fixture(checkpoint$case, path)
      expect_equal(fixture_answers(resumed)[-2], checkpoint$answers[-2], tolerance = 1e-6)
    }
  })

  # The search may have improved since, so the fits need only agree within their uncertainty.
  test_that(paste("default fits of format", format, "resume from a search, a trial or a chain"), {
    for (stopped in readRDS(test_path("fixtures", sprintf("stopped-%d.rds", format)))) {
      path <- withr::local_tempfile()
      writeBin(stopped$bytes, path)
      answers <- fixture_answers(default_fixture(stopped$case, checkpoint = path))
      centre <- function(answers) as.data.frame(answers[[1]])[[1]]
      expect_lt(rmse(centre(answers), centre(stopped$answers)), 1.5)
      expect_equal(answers[[3]] / stopped$answers[[3]], 1, tolerance = 0.25)
    }
  })
}

test_that("a fit from a newer format is refused", {
  for (fit in saved$fits) {
    fit$format <- fit_format + 1L
    expect_error(print(fit), "Update the package")
    expect_error(summary(fit), "Update the package")
  }
})

# A later version may add to these, at the end of the arguments or by name, but take nothing away.
test_that("every released function keeps its arguments, in their places", {
  package <- asNamespace("quasibayes")
  up_to_dots <- function(names) names[seq_len(match("...", names, length(names)))]
  for (signature in readLines(test_path("fixtures", "interface.txt"))) {
    call <- str2lang(signature)
    name <- as.character(call[[1]])
    released <- vapply(as.list(call)[-1], as.character, "")
    present <- names(formals(package[[name]]))
    expect_true(sub("[.].*", "", name) %in% getNamespaceExports(package), label = name)
    expect_identical(setdiff(released, present), character(), label = name)
    placed <- up_to_dots(released)
    expect_identical(present[seq_along(placed)], placed, label = name)
  }
})
