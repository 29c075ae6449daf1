# Runs `fit_with(path)` on a checkpoint of so many `sweeps`. One step must take it one sweep on.
expect_resumes <- function(bytes, sweeps, fit_with) {
  path <- withr::local_tempfile()
  writeBin(bytes, path)
  reached <- NULL
  step <- function(job) reached <<- c(reached, cpp_job_advance(job, 0)$sweeps)
  package <- asNamespace("quasibayes")
  hook <- as.call(list(step, quote(state$job)))
  suppressMessages(trace("resume_job", exit = hook, where = package, print = FALSE))
  withr::defer(suppressMessages(untrace("resume_job", where = package)))
  fit <- fit_with(path)
  expect_equal(reached, sweeps + 1)
  fit
}

for (format in c(1, 3)) {
  saved <- readRDS(test_path("fixtures", sprintf("format-%d.rds", format)))

  test_that(paste("fits of format", format, "open, and give the answers that they gave"), {
    expect_equal(lapply(saved$fits, fixture_answers), saved$answers, tolerance = 1e-9)
    for (fit in saved$fits) expect_output(print(suppressWarnings(summary(fit))))
    warm <- qb_complete(fixture_matrix(), start = saved$fits[[2]])
    expect_equal(fitted(warm), fitted(saved$fits[[2]]), tolerance = 0.01)
  })

  test_that(paste("checkpoints of format", format, "resume to the fits that they led to"), {
    for (checkpoint in saved$checkpoints) {
      resumed <- expect_resumes(checkpoint$bytes, 5, function(path) {
        checkpointed_fixture(checkpoint$case, path)
      })
      expect_equal(fixture_answers(resumed)[-2], checkpoint$answers[-2], tolerance = 1e-6)
    }
  })

  # The search may have improved since, so the fits need only agree within their uncertainty.
  test_that(paste("default fits of format", format, "resume from a search, a trial or a chain"), {
    for (stopped in readRDS(test_path("fixtures", sprintf("stopped-%d.rds", format)))) {
      answers <- fixture_answers(expect_resumes(stopped$bytes, stopped$case[[4]], function(path) {
        default_fixture(stopped$case, checkpoint = path)
      }))
      centre <- function(answers) as.data.frame(answers[[1]])[[1]]
      expect_lt(rmse(centre(answers), centre(stopped$answers)), 1.5)
      expect_equal(answers[[3]] / stopped$answers[[3]], 1, tolerance = 0.25)
    }
  })
}

for (name in list.files(test_path("fixtures"), "^families-")) {
  families <- readRDS(test_path("fixtures", name))

  test_that(paste("the fits in", name, "open, and give the answers that they gave"), {
    fits <- c(pluck(families$runs, "fit"), families$fits)
    answers <- c(pluck(families$runs, "answers"), families$answers)
    expect_equal(quietly(lapply(fits, family_answers)), answers, tolerance = 1e-6)
    for (fit in fits) expect_output(print(suppressWarnings(summary(fit))))
    filled <- qb_impute(fits[[1]])
    expect_identical(filled[-3], fixture_ratings()[-3])
    expect_false(anyNA(filled))
  })

  test_that(paste("the checkpoints in", name, "resume with the defaults that they began with"), {
    for (run in families$runs) {
      resumed <- expect_resumes(run$bytes, run$sweeps, function(path) {
        family_fixture(run$name, run$method, checkpoint = path)
      })
      expect_equal(family_answers(resumed)$cells, run$answers$cells, tolerance = 1e-6)
    }
  })
}

test_that("a fit from a newer format is refused", {
  for (fit in readRDS(test_path("fixtures", "format-1.rds"))$fits) {
    fit$format <- fit_format + 1L
    expect_error(print(fit), "Update the package")
    expect_error(summary(fit), "Update the package")
  }
})

# A method may now be that of a wider class.
released_function <- function(name) {
  package <- asNamespace("quasibayes")
  package[[name]] %||% package[[sub("qb_(tensor|completion)$", "qb_lowrank", name)]]
}

# A later version may add to these, at the end of the arguments or by name, but take nothing away.
test_that("every released function keeps its arguments, in their places", {
  package <- asNamespace("quasibayes")
  up_to_dots <- function(names) names[seq_len(match("...", names, length(names)))]
  for (signature in readLines(test_path("fixtures", "interface.txt"))) {
    call <- str2lang(signature)
    name <- as.character(call[[1]])
    released <- vapply(as.list(call)[-1], as.character, "")
    present <- names(formals(released_function(name)))
    expect_true(sub("[.].*", "", name) %in% getNamespaceExports(package), label = name)
    expect_identical(setdiff(released, present), character(), label = name)
    placed <- up_to_dots(released)
    expect_identical(present[seq_along(placed)], placed, label = name)
  }
})
