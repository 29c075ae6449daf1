for (name in names(runtime_cases)) {
  fit_with <- function(...) briefly(runtime_cases[[name]](sweeps(12, chains = 2, ...)))

  test_that(paste(name, "is identical on one thread and on two"), {
    expect_identical(fit_with(threads = 1)$posterior, fit_with(threads = 2)$posterior)
  })

  test_that(paste(name, "agrees between the kernels"), {
    expect_equal(fitted(fit_with(kernels = "portable")), fitted(fit_with()), tolerance = 1e-6)
  })

  test_that(paste(name, "survives saving, and repeats on the other thread backend"), {
    fit <- fit_with()
    path <- withr::local_tempfile()
    saveRDS(fit, path)
    there <- in_new_process(function(path, run) {
      library(quasibayes)
      saved <- readRDS(path)
      list(saved = fitted(saved), refit = suppressWarnings(run(saved$control))$posterior)
    }, path, runtime_cases[[name]], env = c(RCPP_PARALLEL_BACKEND = "tinythread"))
    expect_identical(there$saved, fitted(fit))
    expect_identical(there$refit, fit$posterior)
  })

  test_that(paste(name, "finishes in a forked process"), {
    skip_on_os("windows")
    fits <- in_new_process(function(run, control) {
      fit <- function(k) suppressWarnings(run(control))$posterior
      c(list(fit()), parallel::mclapply(1:2, fit, mc.cores = 2))
    }, runtime_cases[[name]], sweeps(12, chains = 2))
    expect_identical(fits[[3]], fits[[1]])
  })

  test_that(paste(name, "stops when interrupted, and leaves R usable"), {
    skip_on_os("windows")
    outcome <- in_new_process(function(run) {
      short <- quasibayes::qb_control(iterations = 5, tolerance = 0, seed = 1, chains = 1)
      before <- suppressWarnings(run(short))$posterior
      endless <- quasibayes::qb_control(iterations = 1e6, tolerance = 0, draw_memory = 1e7)
      system(sprintf("(sleep 0.5; kill -INT %d)", Sys.getpid()), wait = FALSE)
      stopped <- tryCatch(run(endless), interrupt = function(condition) TRUE)
      c(stopped, identical(suppressWarnings(run(short))$posterior, before))
    }, runtime_cases[[name]])
    expect_identical(outcome, c(TRUE, TRUE))
  })
}

test_that("a long fit shows a progress bar", {
  shown <- in_new_process(function(run) {
    options(cli.progress_show_after = 0, cli.dynamic = TRUE)
    endless <- quasibayes::qb_control(iterations = 1e6, draw_memory = 1e7)
    callCC(function(leave) {
      withCallingHandlers(run(endless), message = function(shown) {
        if (grepl("%", conditionMessage(shown))) leave(conditionMessage(shown))
      })
    })
  }, runtime_cases$completion_gibbs)
  expect_match(shown, "Sampling.*0%")
})
