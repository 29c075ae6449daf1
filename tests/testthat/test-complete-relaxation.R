# Draws of a model with offsets alone, whose every variance is pinned. It returns the rows' offsets.
pinned_offsets <- function(y, sigma, iterations, level_variance = 1e-12,
                           covariates = matrix(0, nrow(y), 0)) {
  request <- sampler_request(plain_cells(y), rank = 0)
  problem <- sampler_problem(request)
  pinned <- list(shape = 1e10, rate = 1e10)
  problem$model <- modifyList(problem$model, list(
    units = list(centre = 0, scale = 1), sigma = sigma, offset_prior = c(pinned, level = 0),
    pattern = "never",
    relevance_prior = pinned, level_variance = level_variance, row_covariates = covariates,
    relaxation = relaxed_correlation
  ))
  control <- qb_control(1, 1, iterations, warmup = 50, chains = 1, progress = FALSE)
  sampled_arrays(problem, request, control, 0)$posterior$modes[[1]]$offsets[, seq_len(nrow(y))]
}

test_that("over-relaxed draws of the prior are an autoregression with standard normal steps", {
  offsets <- pinned_offsets(matrix(sin(1:2000), 1000), sigma = 1e6, iterations = 2051)
  steps <- (offsets[-1, ] - relaxed_correlation * offsets[-nrow(offsets), ]) /
    sqrt(1 - relaxed_correlation^2)
  edges <- c(-Inf, seq(-4.2, 4.2, 0.2), Inf)
  counts <- tabulate(findInterval(steps, edges), length(edges) - 1)
  expect_gt(chisq.test(counts, p = diff(pnorm(edges)))$p.value, 1e-3)
  expect_lt(abs(mean(steps[-1, ] * steps[-nrow(steps), ])), 0.003)
})

test_that("over-relaxed draws with covariates have the posterior's closed form, and mix faster", {
  withr::local_seed(1)
  y <- replace(matrix(rnorm(60, 1, 2), 30), 31:45, NA)
  covariates <- scale(matrix(rnorm(60), 30) %*% chol(cbind(c(1, 0.6), c(0.6, 1)))) * sqrt(30 / 29)
  offsets <- pinned_offsets(y, 6, 20050, level_variance = 0.5, covariates = covariates)

  prior <- diag(30) + 0.5 + tcrossprod(covariates)
  rows <- diag(30)[row(y)[!is.na(y)], ]
  cols <- diag(2)[col(y)[!is.na(y)], ]
  total <- rows %*% prior %*% t(rows) + cols %*% (diag(2) + 0.5) %*% t(cols) + diag(36, 45)
  gain <- prior %*% t(rows) %*% solve(total)
  covariance <- prior - gain %*% rows %*% prior
  expect_lt(max(abs(colMeans(offsets) - gain %*% y[!is.na(y)])), 0.06)
  expect_equal(apply(offsets, 2, var) / diag(covariance), rep(1, 30), tolerance = 0.04)
  slopes <- offsets %*% covariates
  expect_equal(cov(slopes) / (t(covariates) %*% covariance %*% covariates), matrix(1, 2, 2),
    tolerance = 0.08, ignore_attr = TRUE
  )
  # Plain draws of these have an effective sample of about 400.
  expect_gt(min(apply(slopes, 2, posterior::ess_bulk)), 2000)
})

# Small data stand in for large, and short rounds for long.
local_rounds <- function(lengths, frame = parent.frame()) {
  put <- function(values) Map(utils::assignInNamespace, names(values), values, "quasibayes")
  before <- mget(c("relaxed_lines", "chain_stretches"), asNamespace("quasibayes"))
  withr::defer(put(before), frame)
  stretches <- function(rule, control) if (is.null(control$iterations)) lengths / 200 else 1
  put(list(relaxed_lines = 0, chain_stretches = stretches))
}

sampled <- function(...) {
  y <- withr::with_seed(1, low_rank_data(observed = 0.7)$y)
  nine_each <- 9 * 4 * 8 * (sum(dim(y)) + 2) * 3
  control <- qb_control(seed = 1, progress = FALSE, ..., draw_memory = nine_each)
  briefly(qb_complete(y, "gibbs", rank = 2, control = control))
}

test_that("chains stop at the first length that meets the diagnostics", {
  local_rounds(c(12, 600, 1200))
  fit <- sampled()
  expect_equal(fit$convergence$sweeps, 600)
  expect_equal(fit$control$warmup, 150)
  expect_lte(max(fit$convergence$diagnostics$rhat), 1.05)
  expect_gte(min(fit$convergence$diagnostics$ess), 100)
  expect_identical(fit$trace, sampled(iterations = 600)$trace)
})

test_that("chains that go on keep new draws, an odd number of sweeps apart", {
  local_rounds(c(8, 12, 48))
  fit <- sampled()
  noise <- matrix(fit$trace$sigma, ncol = 4)
  kept <- matrix(fit$posterior$noise$draws * fit$posterior$scale, ncol = 4)
  for (chain in 1:4) {
    sweeps <- vapply(kept[, chain], function(draw) which.min(abs(noise[, chain] - draw)), 0L)
    expect_equal(noise[sweeps, chain], kept[, chain])
    expect_true(all(diff(c(12, sweeps)) %in% c(3, 5)))
  }
  expect_equal(mean(fit$posterior$modes[[1]]$weights), 1, tolerance = 0.1)
})

test_that("over-relaxed chains resume from either round, and run on a cluster", {
  local_rounds(c(4, 8))
  ratings <- withr::with_seed(1, described_ratings())
  fit_with <- function(control) {
    control$draw_memory <- 3 * 2 * 8 * 132 * 3
    complete_described(ratings, "gibbs", rank = 2, control = control)
  }
  folder <- withr::local_tempdir()
  path <- withr::local_tempfile()
  unbroken <- local({
    local_checkpoint_hook(function(k) file.copy(path, file.path(folder, sprintf("%04d", k))))
    fit_with(every_sweep(path, seed = 1, chains = 2))
  })
  expect_equal(unbroken$convergence$sweeps, 8)
  for (copy in utils::tail(list.files(folder, full.names = TRUE), 15)) {
    expect_identical(fit_with(every_sweep(copy, chains = 2)), unbroken)
  }
  skip_on_cran()
  shared <- fit_with(on_cluster(local_cluster(3), chains = 2))
  expect_identical(shared$trace, unbroken$trace)
  expect_equal(fitted(shared), fitted(unbroken))
})

test_that("a checkpoint from before over-relaxation goes on with plain draws", {
  local_rounds(c(4, 8))
  for (format in c(1, 3)) {
    saved <- readRDS(test_path("fixtures", sprintf("format-%d.rds", format)))$checkpoints
    chain <- Find(function(one) identical(one$case, c("qb_complete", "gibbs")), saved)
    path <- withr::local_tempfile()
    writeBin(chain$bytes, path)
    answers <- fixture_answers(checkpointed_fixture(chain$case, path))
    expect_equal(answers[-2], chain$answers[-2], tolerance = 1e-6)
  }
})
