# Requests at and past each limit. They run in one child process with 3 GB of address space, so an
# allocation that comes before its check fails there with R's own error.

setup <- quote({
  library(quasibayes)
  options(quasibayes.threads = 1)
  most <- .Machine$integer.max
  brief <- function(...) qb_control(seed = 1, progress = FALSE, ...)
  corners <- function(rows, cols = rows) {
    Matrix::sparseMatrix(c(1, 2, rows), c(1, 2, cols), x = c(1, 2, 4), repr = "T")
  }
  y <- replace(volcano[1:12, 1:8], c(5, 30), NA)
  small <- qb_complete(y)
  sampled <- qb_complete(y, "gibbs", control = brief(iterations = 400))
  huge <- qb_complete(corners(1e6))
  widest <- qb_complete(corners(most))
  parts <- qb_nmf(corners(1e6), rank = 1, control = brief(iterations = 2))
  diagonal <- Matrix::sparseMatrix(1:1e5, 1:1e5, x = rep_len(1:7, 1e5))
  line <- qb_glm(mpg ~ wt, mtcars)
  chain <- qb_glm(mpg ~ wt, mtcars, method = "mcmc", control = brief(iterations = 40))
  ids <- data.frame(y = 1:6e4 %% 2, id = factor(1:6e4))
  crossed <- data.frame(y = 1:900, a = factor(1:900), b = factor(900:1), c = factor(1:900))
  own <- function(start, ...) qb_model(function(x) -sum(x^2), function(x) -2 * x, start, ...)
})

refused <- alist(
  fitted(huge), fitted(widest), fitted(parts), residuals(parts), predict(parts), simulate(parts),
  generics::augment(parts), qb_nmf(corners(most)),
  qb_impute(huge), qb_impute(small, most), qb_impute(qb_complete(matrix(c(1, NA))), 1e8),
  qb_recommend(huge, n = 1e6), qb_recommend(widest), qb_recommend(widest, 1, candidates = 1:2),
  qb_recommend(small, n = 2^31),
  posterior::as_draws(small, ndraws = most), posterior::as_draws(sampled, ndraws = most),
  posterior::as_draws(line, ndraws = most), posterior::as_draws(chain, ndraws = most),
  posterior::as_draws(small, cbind(rep(1, 1e5), 1), ndraws = 2e7),
  simulate(small, most), simulate(line, most), simulate(line, 2^31),
  qb_project(sampled, Matrix::sparseMatrix(1:1e6, rep(1, 1e6), x = 1, dims = c(1e6, 8))),
  qb_complete(y, rank = most), qb_complete(diagonal, rank = 5e4), qb_nmf(diagonal, rank = 5e4),
  qb_complete(diagonal, max_rank = most), qb_complete(y, max_rank = 2^31),
  qb_complete(y, "gibbs", control = brief(chains = most)),
  qb_nmf(y, "gibbs", control = brief(chains = most)),
  qb_complete(y, "gibbs", control = brief(iterations = most)),
  qb_nmf(y, "gibbs", control = brief(warmup = most - 1)),
  simulate(qb_complete(matrix(1)), 1e8),
  qb_glm(mpg ~ wt, mtcars, method = "mcmc", control = brief(chains = most)),
  qb_glm(mpg ~ wt, mtcars, method = "mcmc", control = brief(iterations = most)),
  own(0, method = "mcmc", control = brief(iterations = most)), qb_control(iterations = 2^31),
  qb_glm(y ~ id, ids), qb_learn(y ~ id, ids), qb_glm(y ~ a:b:c, crossed), own(double(1e5)),
  qb_complete(corners(most), row_covariates = data.frame(a = 1:3)),
  qb_complete(corners(3e6, 3), row_covariates = data.frame(a = factor(1:3e6 %% 100))),
  qb_complete(y, row_covariates = matrix(1:12, 12, 2e4)),
  qb_calibrate(qb_glm(mag ~ depth, quakes), "depth", resamples = most),
  qb_renyi(line, c(1, 1), ndraws = most), qb_rate_study(identity, identity, 1:2, runs = most),
  qb_simulate("linear", most), qb_simulate("linear", 5, theta = double(1e5)),
  qb_simulate("nmf", 1e5), qb_simulate("completion", 5, side = 1e5),
  qb_simulate("aggregation", most),
  withr::with_options(list(quasibayes.memory_limit = 100), fitted(small)),
  withr::with_options(list(quasibayes.memory_limit = -1), fitted(small))
)

granted <- alist(
  nobs(parts) == 1e12,
  any(grepl("1,000,000,000,000", capture.output(parts))),
  identical(predict(widest, cbind(most, most)), predict(huge, cbind(1e6, 1e6))),
  identical(dim(residuals(widest)), c(most, most)),
  any(grepl("2,147,483,647 x", capture.output(summary(widest)))),
  nrow(qb_recommend(huge, 1e6, 3)) == 3,
  nrow(qb_recommend(small, n = most)) == 2,
  identical(fitted(qb_complete(y, max_rank = most)), fitted(small)),
  identical(fitted(qb_complete(y, control = brief(iterations = most))), fitted(small)),
  identical(fitted(qb_nmf(y, control = brief(iterations = most))), fitted(qb_nmf(y))),
  identical(coef(qb_glm(mpg ~ wt, mtcars, control = brief(iterations = most))), coef(line)),
  all(abs(coef(line) - coef(update(
    line, method = "svb", control = brief(iterations = most, batch_size = most)
  ))) < 0.5),
  local({
    tall <- qb_complete(corners(1e6, 3), "gibbs", control = brief(iterations = 400))
    isTRUE(all.equal(fitted(tall)[c(9, 1e6), 3], predict(tall, cbind(c(9, 1e6), 3))))
  })
)

# Each request's "granted", "refused", or else what went wrong.
answer_requests <- function(setup, requests) {
  hush <- function(code) suppressWarnings(suppressMessages(code), classes = "qb_warning")
  hush(eval(setup, globalenv()))
  answer <- function(request) {
    tryCatch(
      if (isTRUE(hush(eval(request, globalenv())))) "granted" else "not TRUE",
      qb_error = function(error) {
        text <- conditionMessage(error)
        if (grepl("cannot allocate|\\bNA\\b|needs -", text)) text else "refused"
      },
      error = conditionMessage, warning = conditionMessage
    )
  }
  vapply(requests, answer, "")
}

in_small_process <- function(code, ...) {
  job <- withr::local_tempfile()
  saveRDS(list(code = `environment<-`(code, globalenv()), args = list(...)), job)
  script <- "f <- commandArgs(TRUE); j <- readRDS(f); saveRDS(do.call(j$code, j$args, TRUE), f)"
  command <- shQuote(c(file.path(R.home("bin"), "Rscript"), "-e", script, job))
  withr::local_envvar(
    R_LIBS = paste(.libPaths(), collapse = ":"), R_TESTS = "", OPENBLAS_NUM_THREADS = 1
  )
  status <- system(paste(c("ulimit -v 3000000 && exec", command), collapse = " "), timeout = 300)
  if (status != 0) stop("The child process ended with status ", status)
  readRDS(job)
}

test_that("each request at a limit works, or is refused before it allocates", {
  skip_if_not(Sys.info()[["sysname"]] == "Linux")
  skip_if(nzchar(Sys.getenv("ASAN_OPTIONS")), "AddressSanitizer reserves terabytes of addresses")
  requests <- c(refused, granted)
  answers <- in_small_process(answer_requests, setup, requests)
  expected <- rep(c("refused", "granted"), c(length(refused), length(granted)))
  for (k in seq_along(requests)) {
    expect_identical(answers[k], expected[k], label = deparse1(requests[[k]]))
  }
})
