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
  expect_error(fit(2499, method = "ep"), "matrix was made")
  expect_error(fit(2500, method = "ep", sigma = 1), "matrix was made")
  expect_error(fit(455, method = "smc"), "matrix was made")
})

test_that("a user's model is refused before it is called", {
  never <- function(x) stop("The likelihood was called.")
  expect_refused_early(qb_model(never, start = double(6455)), "posterior")
  expect_refused_early(qb_model(never, start = double(456), method = "smc"), "particles")
  expect_refused_early(
    qb_model(never, start = 0, method = "mcmc", control = qb_control(iterations = 1e8)), "draws"
  )
})
