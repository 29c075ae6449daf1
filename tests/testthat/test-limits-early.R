# A request past a limit is refused before the work that it asks for begins.

expect_refused_early <- function(code, cause) {
  expect_error(code, paste0(cause, ".*above the limit"), class = "qb_error")
}

test_that("a regression's method is refused before its model matrix is made", {
  # A contrast is first used when the matrix is made.
  never <- list(id = function(...) stop("The model matrix was made."))
  ids <- function(count) data.frame(y = seq_len(2 * count) %% 3, id = factor(seq_len(count)))
  fit <- function(count, ...) qb_glm(y ~ id, ids(count), ..., contrasts = never)
  expect_refused_early(fit(2500, method = "ep"), "Expectation propagation")
  expect_refused_early(fit(2500, "negative_binomial", "ep"), "Expectation propagation")
  expect_refused_early(fit(456, method = "smc"), "particles")
  expect_refused_early(fit(3000, method = "mcmc", control = qb_control(chains = 40)), "draws")
  expect_refused_early(
    qb_learn(y > 0 ~ id, ids(456), method = "smc", contrasts = never), "particles"
  )
  graded <- replace(ids(2450), "y", seq_len(4900) %% 90)
  expect_refused_early(
    qb_glm(y ~ id, graded, "ordinal", "ep", contrasts = never), "Expectation propagation"
  )
  projected <- qb_control(projected = list(radius = 10))
  expect_error(fit(9, method = "svb", covariance = "diagonal", control = projected), "full cov")
  expect_error(fit(2499, method = "ep"), "matrix was made")
  expect_error(fit(2500, method = "ep", sigma = 1), "matrix was made")
  expect_error(fit(455, method = "smc"), "matrix was made")
})

test_that("a dot is counted before it is expanded", {
  wide <- as.data.frame(matrix(0, 2, 6600))
  expect_refused_early(qb_glm(V1 ~ . + stop("Expanded."), wide), "posterior")
  expect_refused_early(qb_learn(V1 ~ . + stop("Expanded."), wide), "posterior")
})

test_that("a sampler of factors is refused before the fit that would start it", {
  long <- qb_control(iterations = 4e6)
  withr::defer(suppressMessages(untrace("run_core", where = qb_nmf)))
  withr::defer(suppressMessages(untrace("open_job", where = qb_nmf)))
  for (name in c("run_core", "open_job")) {
    suppressMessages(trace(name, quote(stop("A fit began.")), print = FALSE, where = qb_nmf))
  }
  expect_error(qb_complete(volcano, "gibbs", alpha = "auto"), "A fit began")
  expect_refused_early(qb_complete(volcano, "gibbs", alpha = "auto", control = long), "trace")
  expect_refused_early(qb_nmf(volcano, "gibbs", control = long), "trace")
  expect_refused_early(qb_complete(HairEyeColor + 0, "gibbs", control = long), "trace")
  small <- qb_control(draw_memory = 1e4)
  expect_error(qb_complete(volcano, "gibbs", rank = 5, control = small), "above their budget")
  expect_error(qb_nmf(volcano, "gibbs", rank = 5, control = small), "above their budget")
})

test_that("a user's model is refused before it is called", {
  never <- function(x) stop("The likelihood was called.")
  expect_refused_early(qb_model(never, start = double(6455)), "posterior")
  expect_refused_early(qb_model(never, start = double(456), method = "smc"), "particles")
  expect_refused_early(
    qb_model(never, start = 0, method = "mcmc", control = qb_control(iterations = 1e8)), "draws"
  )
})
