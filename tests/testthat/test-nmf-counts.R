counts <- count_data()
spread <- count_data(size = 10, seed = 2)

# One slow sweep of VB from a fit, by the textbook updates.
reference_sweep <- function(fit, y) {
  sides <- lapply(setNames(fit$posterior$modes, c("rows", "cols")), function(side) {
    lapply(side[c("factors", "covariance")], function(table) t(table[, -ncol(table)]))
  })
  means <- pluck(sides, "factors")
  shapes <- lapply(sides, function(side) side$factors^2 / side$covariance)
  geometric <- Map(function(mean, shape) mean * exp(digamma(shape)) / shape, means, shapes)
  sizes <- intensity_input(fit$data, noise_terms(fit$settings))$row_sizes
  family <- noise_terms(fit$settings)
  cell_means <- tcrossprod(means$rows, means$cols)
  weights <- fit$settings$alpha * (!is.na(y)) /
    (family$linear + fit$posterior$quadratic * cell_means)
  ratios <- weights * replace(y, is.na(y), 0) / fit$posterior$scale /
    tcrossprod(geometric$rows, geometric$cols)
  prior <- rep(fit$posterior$shapes, each = nrow(y))
  shape <- prior + geometric$rows * (ratios %*% geometric$cols)
  rate <- prior / outer(sizes, colMeans(means$rows / sizes)) + weights %*% means$cols
  list(before = list(shapes$rows, means$rows), after = list(shape, shape / rate))
}

for (family in intensity_families) {
  test_that(paste("the sweeps of", family, "end where a slow reference stands still"), {
    local_constant("cone_rank", 0)
    y <- count_data(25, 21, 2, size = 10)$y + 0.25
    for (x in list(y, replace(y, seq(1, 525, 11), NA))) {
      control <- sweeps(400, kernels = "double")
      sweep <- reference_sweep(
        fit_counts(x, rank = 2, alpha = 0.6, control = control, family = family), x
      )
      expect_close(sweep$after[[1]], sweep$before[[1]], 1e-5)
      expect_close(sweep$after[[2]], sweep$before[[2]], 1e-5)
    }
  })

  test_that(paste(family, "is the same from sparse input, on one thread, and in doubles"), {
    y <- count_data(400, 150, level = 2)$y + (family == "itakura_saito")
    run <- function(x, ...) fit_counts(x, rank = 3, family = family, control = sweeps(2, ...))
    fit <- run(y, threads = 2)
    expect_identical(run(y, threads = 1)$posterior, fit$posterior)
    expect_equal(run(Matrix::Matrix(y, sparse = TRUE))$posterior, fit$posterior)
    expect_close(fitted(run(y, kernels = "portable")), fitted(fit), 0.01, mean(y))
  })
}

test_that("the mode at rank 1 is the product of the margins", {
  y <- counts$y
  expect_close(fitted(fit_counts(y, "map", rank = 1)), outer(rowSums(y), colSums(y)) / sum(y), 1e-3)
})

test_that("counts give their rank, their size and honest intervals, with no random numbers", {
  withr::local_seed(1)
  for (method in c("vb", "map")) expect_equal(qb_rank(fit_counts(counts$y, method)), 3)
  fit <- fit_counts(spread$y, family = "negative_binomial")
  expect_identical(fit$posterior, fit_counts(spread$y, family = "negative_binomial")$posterior)
  expect_equal(qb_rank(fit), 3)
  expect_close(1 / fit$posterior$quadratic, 10, 0.2)
  expect_equal(fitted(fit), do.call(tcrossprod, unname(qb_factors(fit))))
  fresh <- rnbinom(2400, 10, mu = spread$truth)
  expect_close(covered(predict(fit, all_cells(spread$y), "prediction", 0.9), fresh), 0.92, 0.03, 1)
  expect_close(sd(unlist(simulate(fit, 3)) - c(fitted(fit))), sd(fresh - spread$truth), 0.2)
})

test_that("missing cells are predicted, and are not taken for zeros", {
  holes <- withr::with_seed(1, sample(2400, 800))
  for (family in c("poisson", "negative_binomial")) {
    fit <- fit_counts(replace(counts$y, holes, NA), family = family)
    expect_equal(qb_rank(fit), 3)
    expect_close(sum(fitted(fit)[holes]), sum(counts$truth[holes]), 0.03)
  }
})

test_that("exposures follow each sample's total, and unused signatures are flagged", {
  withr::local_seed(1)
  known <- proportions(matrix(rgamma(96 * 5, 0.3), 96, dimnames = list(NULL, letters[1:5])), 2)
  totals <- c(0, round(10^seq(1.5, 5, length.out = 29)))
  y <- matrix(
    rpois(30 * 96, totals * tcrossprod(proportions(matrix(rexp(90), 30), 1), known[, 1:3])), 30
  )
  expect_message(fit <- qb_nmf(y, family = "poisson", known = known, rank = 5), "do not use 2")
  expect_setequal(qb_components(fit)$unused, c("d", "e"))
  for (exposures in list(fit, quietly(qb_project(fit, y)))) {
    sums <- rowSums(qb_factors(exposures)$u)
    expect_close(sums[-1], rowSums(y)[-1], 0.15)
    expect_lt(sums[1], 1)
  }
  expect_equal(qb_rank(fit_counts(y, known = known[, 1:2])), 3)
})

test_that("a spectrogram gives its notes, however loud it is", {
  withr::local_seed(1)
  v <- cbind(sapply(c(5, 8, 11), function(pitch) (1:48 %% pitch == 0) / (1:48) + 1e-6), 1e-4)
  u <- cbind(matrix(rexp(450) * (runif(450) < 0.3), 150) + 1e-6, 1)
  y <- tcrossprod(u, v) * rexp(150 * 48)
  fit <- fit_counts(y, family = "itakura_saito")
  expect_equal(qb_rank(fit), 4)
  expect_gt(min(matched_cosines(v, qb_factors(fit)$v)), 0.9)
  expect_close(fitted(fit_counts(y * 1e-9, family = "itakura_saito")), fitted(fit) * 1e-9, 1e-3)
})

test_that("each family's log density and quantiles are those of its law", {
  cells <- function(spread, quadratic) {
    list(mean = 3, relative_variance = spread, quadratic = quadratic)
  }
  expect_close(
    count_tail$log_density(0:9, cells(0, 0.5)), dnbinom(0:9, 2, mu = 3, log = TRUE), 1e-9
  )
  expect_close(count_tail$log_density(0:9, cells(0, 0)), dpois(0:9, 3, log = TRUE), 1e-6)
  density <- function(y) exp(power_tail$log_density(y, cells(0.4, 1)))
  end <- power_tail$quantile(0.8, cells(0.4, 1))
  expect_close(
    c(integrate(density, 0, end)$value, power_tail$cdf(end, cells(0.4, 1))), c(0.8, 0.8), 1e-6
  )
  expect_close(integrate(function(y) y * density(y), 0, Inf)$value, 3, 1e-4)
})

test_that("the wrong family is named, and the right one passes in silence", {
  expect_message(qb_nmf(spread$y, family = "poisson", rank = 3), "negative_binomial")
  expect_message(qb_nmf(counts$y, rank = 3), "look like counts")
  expect_no_condition(qb_nmf(counts$y, family = "poisson"))
  expect_no_condition(qb_nmf(spread$y, family = "negative_binomial"))
})

test_that("what counts cannot be is refused", {
  for (x in list(counts$y, Matrix::Matrix(counts$y, sparse = TRUE))) {
    x[2, 3] <- -1
    expect_error(fit_counts(x), "-1 at cell [2, 3]", fixed = TRUE, class = "qb_error")
  }
  expect_error(fit_counts(counts$y, sigma = 1), "for Gaussian noise")
  expect_error(fit_counts(counts$y, weights = counts$y), "for Gaussian noise")
  expect_error(
    fit_counts(counts$y, "gibbs", family = "itakura_saito"), 'does not take method = "gibbs"'
  )
  withr::local_options(quasibayes.memory_limit = 1e5)
  expect_error(fit_counts(counts$y + 1, family = "itakura_saito"), "visits every cell")
})

for (method in c("vb", "map", "gibbs")) {
  test_that(paste("every method works on counts by", method), {
    local_null_device()
    control <- if (method == "gibbs") short_chains() else qb_control()
    for (y in list(counts$y, 0 * counts$y)) {
      fit <- briefly(qb_nmf(y, method, family = "poisson", control = control))
      expect_equal(qb_rank(fit), if (sum(y) > 0) 3 else 0)
      expect_output(print(summary(fit)), "noise is Poisson")
      expect_equal(residuals(fit), y - fitted(fit))
      expect_true(all(unlist(simulate(fit, 2)) %% 1 == 0))
      projected <- briefly(qb_project(fit, y[1:3, ], control = control))
      expect_close(fitted(projected), fitted(fit)[1:3, ], 0.1, mean(y) + 1)
      for (type in c("strength", "components", "proportions", "trace", "fit")) plot(fit, type)
      if (method != "map") expect_match(posterior::variables(posterior::as_draws(fit)), "^cell")
    }
  })
}

test_that("the search gives up on a trial that is far behind", {
  fit <- fit_counts(count_data(100, 60, 4, level = 200)$y)
  expect_identical(qb_rank(fit), 4L)
  after_growth <- fit$trace$columns[-seq_len(match(4, fit$trace$columns))]
  expect_setequal(after_growth, 3:6)
  expect_lt(sum(after_growth != 4), 40)
})
