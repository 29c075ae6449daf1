for (name in names(runtime_cases)) {
  fit_with <- function(...) briefly(runtime_cases[[name]](sweeps(12, chains = 2, ...)))

  test_that(paste(name, "is identical on one thread and on two"), {
    expect_identical(fit_with(threads = 1)$posterior, fit_with(threads = 2)$posterior)
  })

  test_that(paste(name, "agrees between the kernels"), {
    widest <- fitted(fit_with())
    expect_equal(fitted(fit_with(kernels = "portable")), widest, tolerance = 1e-6)
    expect_equal(fitted(fit_with(kernels = "avx2")), widest, tolerance = 1e-6)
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

# The numbers of threads that the core is given while `code` runs.
threads_used <- function(code) {
  package <- asNamespace("quasibayes")
  bindings <- Filter(
    function(name) "control" %in% names(formals(package[[name]])), ls(package, pattern = "^cpp_")
  )
  seen <- integer()
  record <- function(control) seen <<- union(seen, control$threads)
  suppressMessages(trace(bindings, bquote(.(record)(control)), print = FALSE, where = package))
  withr::defer(suppressMessages(untrace(bindings, where = package)))
  force(code)
  seen
}

test_that("work on a fit takes the smaller of its threads and the present default", {
  local_null_device()
  y <- low_rank_data()$y
  fit_all <- function(threads) {
    control <- qb_control(threads, seed = 1)
    list(
      matrix = qb_complete(y, control = control),
      glm = qb_glm(hit ~ a, regression_data(), binomial(), control = control),
      rule = qb_learn(hit ~ a, regression_data(), control = control)
    )
  }
  use_all <- function(fits) {
    fit <- fits$matrix
    list(
      predict(fit), predict(fit, interval = "credible"), fitted(fit), residuals(fit), simulate(fit),
      posterior::as_draws(fit), plot(fit, "matrix"), qb_impute(fit), qb_recommend(fit),
      qb_renyi(fit, low_rank_data()$truth), qb_validate(fit, 2), fitted(fits$glm),
      summary(fits$glm), qb_calibrate(fits$glm, "a", 0.8, resamples = 100), summary(fits$rule)
    )
  }
  withr::local_options(quasibayes.threads = 1)
  expect_identical(threads_used(fits <- fit_all(2)), 2L)
  expect_identical(threads_used(use_all(fits)), 1L)
  withr::local_options(quasibayes.threads = 8)
  expect_identical(threads_used(use_all(fits)), 2L)
})

test_that("progress = FALSE also silences the fits made on the way", {
  bars <- 0
  count <- function() bars <<- bars + 1
  cli <- asNamespace("cli")
  suppressMessages(trace("cli_progress_bar", bquote(.(count)()), print = FALSE, where = cli))
  withr::defer(suppressMessages(untrace("cli_progress_bar", where = cli)))
  briefly(qb_glm(mpg ~ wt, mtcars, method = "mcmc", control = short_chains(progress = FALSE)))
  qb_validate(qb_complete(low_rank_data()$y, control = qb_control(progress = FALSE)), 2)
  expect_identical(bars, 0)
  qb_glm(mpg ~ wt, mtcars)
  expect_identical(bars, 1)
})

test_that("a child that loads the package after a fork starts no thread", {
  skip_if_not(dir.exists("/proc/self/task"))
  skip_if_not(isTRUE(parallel::detectCores() > 1))
  outcomes <- in_new_process(function(run, control) {
    fit <- function(...) {
      before <- length(dir("/proc/self/task"))
      posterior <- suppressWarnings(run(control))$posterior
      list(posterior = posterior, started = length(dir("/proc/self/task")) - before)
    }
    # cli starts a thread of its own.
    lapply(c("cli", "RcppParallel"), loadNamespace)
    stopifnot(!isNamespaceLoaded("quasibayes"))
    list(child = parallel::mccollect(parallel::mcparallel(fit()))[[1]], parent = fit())
  }, runtime_cases$completion_vb, sweeps(3, threads = 2), env = c(
    OPENBLAS_NUM_THREADS = "1", OMP_NUM_THREADS = "1", RCPP_PARALLEL_BACKEND = "tbb"
  ))
  expect_identical(outcomes$child$started, 0L)
  # On a busy machine TBB may start a spare one.
  expect_gte(outcomes$parent$started, 1L)
  expect_identical(outcomes$child$posterior, outcomes$parent$posterior)
})
