test_that("a regular model's risk has slope -1 and the sharp constant, under its bound", {
  withr::local_seed(1)
  local_null_device()
  prior <- qb_prior_normal(sd = 1)
  study <- qb_rate_study(
    function(n) qb_simulate("linear", n),
    function(sim) qb_glm(y ~ 0 + ., sim$data, alpha = 0.5, sigma = 1, prior = prior),
    c(200, 800, 3200),
    runs = 40,
    bound = function(sim, fit) {
      qb_bound(
        "gaussian_smooth", alpha = 0.5, n = sim$size, theta = sim$truth, prior_sd = 1,
        curvature = diag(5)
      )
    }
  )
  expect_equal(summary(study)$slope, -1, tolerance = 0.1)
  expect_lt(summary(study)$risk_over_bound, 1)
  expect_equal(mean(study$risks$size * study$risks$risk), 5 * 1.5 / 2, tolerance = 0.1)
  expect_identical(plot(study), study$risks)
})

test_that("the slope's standard error is its spread over repeated studies", {
  withr::local_seed(1)
  slopes <- replicate(150, unlist(qb_rate_study(
    function(n) rnorm(n), mean, c(4, 16, 64),
    runs = 12, risk = function(sim, fit) abs(fit)
  )$slopes[c("slope", "se")]))
  expect_equal(mean(slopes[1, ]), -0.5, tolerance = 0.06)
  expect_equal(sd(slopes[1, ]) / mean(slopes[2, ]), 1, tolerance = 0.2)
})

test_that("each design has the noise that it states, round its truth", {
  withr::local_seed(1)
  sim <- qb_simulate("completion", 20000, sigma = 0.2)
  expect_equal(sd(sim$data$y - sim$truth[as.matrix(sim$data[1:2])]), 0.2, tolerance = 0.02)
  sim <- qb_simulate("nmf", 100, noise = "uniform")
  expect_equal(max(abs(sim$data - tcrossprod(sim$u, sim$v))), sqrt(2), tolerance = 0.01)
  sim <- qb_simulate("aggregation", 100)
  expect_equal(colMeans((sim$data - sim$truth)^2), sim$errors)
  sim <- qb_simulate("logistic", 20000, correlation = 0.5)
  expect_equal(unname(coef(glm(y ~ 0 + ., binomial, sim$data))), sim$truth, tolerance = 0.06)
  expect_close(cov(sim$data[-1]), sim$second_moments, 0.04, covariance_unit(sim$second_moments))
  expect_error(qb_simulate("nmf", 10, rnak = 2), "rnak")
})

test_that("a simulation prints in a few lines", {
  for (design in eval(formals(qb_simulate)$design)) {
    text <- capture.output(qb_simulate(design, 20))
    expect_lte(length(text), 4)
    expect_match(text[1], paste0(design, ".* 20 x "))
  }
})

test_that("no slope is shown for a risk that levels off, on other axes, or when none is wanted", {
  withr::local_seed(1)
  run <- function(..., sizes = 10^(1:5)) {
    qb_rate_study(
      identity, list(falls = function(n) 1 / n, levels = function(n) 0.01 + 1 / n), sizes,
      risk = function(sim, fit) fit * runif(1, 0.8, 1.2), ...
    )
  }
  study <- run()
  expect_equal(summary(study)$slope, c(-1, NA), tolerance = 0.01)
  expect_identical(is.na(summary(study)$se), c(FALSE, TRUE))
  expect_identical(study_labels(study), c("falls, slope -1.00", "levels"))
  expect_identical(study_labels(study, log = "y"), c("falls", "levels"))
  expect_output(print(study), "follows no power law")

  unwanted <- run(slope = FALSE)
  expect_identical(summary(unwanted)$slope, c(NA_real_, NA_real_))
  expect_false(any(grepl("method +slope", capture.output(print(unwanted)))))
  expect_false(anyNA(summary(run(sizes = c(10, 1000)))$slope))
  expect_error(run(slope = "no"), "slope", class = "qb_error")

  study$slopes$meaningful <- NULL # as in a study that an earlier version saved
  expect_false(anyNA(summary(study)$slope))
})

test_that("noise alone seldom passes for a bend", {
  withr::local_seed(1)
  kept <- replicate(60, qb_rate_study(
    function(n) rexp(1) / sqrt(n), identity, 2^(1:4), runs = 10, risk = function(sim, fit) fit
  )$slopes$meaningful)
  expect_gt(mean(kept), 0.9)
})

test_that("a bound that is no number is refused by name", {
  study <- function(limit) {
    qb_rate_study(identity, identity, 1:2, risk = \(sim, fit) 1 / sim, bound = \(sim, fit) limit)
  }
  expect_error(study(NULL), "bound(sim, fit)", fixed = TRUE, class = "qb_error")
  expect_error(study("1"), "bound(sim, fit)", fixed = TRUE, class = "qb_error")
  expect_identical(study(NA)$risks$bound, c(NA_real_, NA_real_))
  expect_identical(study(2)$risks$bound, c(2, 2))
})
