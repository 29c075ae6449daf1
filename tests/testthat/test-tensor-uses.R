sizes <- c(20, 15, 12)
signal <- withr::with_seed(1, {
  Reduce(`%o%`, lapply(sizes, rnorm)) + Reduce(`%o%`, lapply(sizes, rnorm))
})
noisy <- withr::with_seed(2, signal + rnorm(3600, sd = 0.3))
hidden <- withr::with_seed(3, array(runif(3600) < 0.3, sizes))
holed <- replace(noisy, hidden, NA)
plain <- qb_complete(holed)

test_that("a tensor's whole weights equal repeats", {
  table <- na.omit(as.data.frame(as.table(holed)))
  table$times <- 1 + seq_len(nrow(table)) %% 2
  control <- qb_control(tolerance = 1e-7)
  fit <- function(...) {
    quietly(qb_complete(Freq ~ Var1 + Var2 + Var3, ..., rank = 2, control = control))
  }
  weighted <- fit(table, weights = times)
  repeated <- fit(table[rep(seq_len(nrow(table)), table$times), ])
  expect_close(
    predict(weighted, table, "credible")$se, predict(repeated, table, "credible")$se, 0.01
  )
  expect_close(fitted(weighted), predict(repeated, table), 0.002, sd(signal))
  expect_equal(weights(weighted, "prior"), table$times)
})

test_that("Student's t ignores a tensor's outliers, by each method", {
  wild <- which(!hidden)[1:30 * 50]
  for (method in c("vb", "gibbs")) {
    control <- if (method == "gibbs") short_chains() else qb_control()
    fit <- briefly(
      qb_complete(replace(holed, wild, 30), method, family = "student", control = control)
    )
    expect_lt(rmse(fitted(fit), signal), 1.5 * rmse(fitted(plain), signal))
    expect_identical(which(weights(fit) < 0.01), wild)
  }
})

test_that("a tensor of levels gets probabilities near the true ones, by each method", {
  latent <- withr::with_seed(4, 2 * signal + rlogis(3600))
  for (method in c("vb", "gibbs")) {
    control <- if (method == "gibbs") short_chains() else qb_control()
    fit <- function(x, family) briefly(qb_complete(x, method, family = family, control = control))
    expect_lt(rmse(fitted(fit(latent > 0, "binomial")), plogis(2 * signal)), 0.09)
    ordinal <- fit(array(findInterval(latent, c(-1, 1)), sizes), "ordinal")
    expect_lt(rmse(predict(ordinal, at_least = 2), c(plogis(2 * signal - 1))), 0.08)
  }
})

test_that("the slices of a mode in different units are each fitted as well", {
  units <- 10^(1:12 %% 4 * 2)[slice.index(signal, 3)]
  expect_message(fit <- qb_complete(holed * units), "slices of mode_3")
  expect_lt(rmse(fitted(fit) / units, signal), 1.3 * rmse(fitted(plain), signal))
  expect_equal(fitted(qb_complete(holed * units, scale = "mode_3")), fitted(fit))
  expect_false(plain$settings$scale)
})

# One thread, since a busy machine is slow to wake another for each sweep.
test_that("a tensor resumes from any checkpoint to the unbroken fit", {
  cases <- list(
    list(holed), list(holed > 0, family = "binomial"),
    list(holed, "gibbs", family = "student", control = list(iterations = 6, chains = 2))
  )
  for (case in cases) {
    fit_with <- function(path) {
      control <- do.call(every_sweep, c(list(path, seed = 1, threads = 1), case$control))
      briefly(do.call(qb_complete, replace(case, "control", list(control))))
    }
    unbroken <- fit_with(NULL)
    for (sweeps in evenly(nrow(unbroken$trace) - 2, 4)) {
      path <- withr::local_tempfile()
      writeBin(stopped_bytes(fit_with, sweeps), path)
      expect_identical(fit_with(path)$posterior, unbroken$posterior)
    }
  }
})

test_that("a variational tensor's draws have the moments of its intervals", {
  cells <- rbind(c(1, 2, 3), c(20, 15, 12))
  draws <- unclass(posterior::as_draws_matrix(plain, cells, ndraws = 20000))[, -1]
  expected <- predict(plain, cells, "credible")
  expect_close(unname(colMeans(draws)), expected$fit, 0.01, unit = 1)
  expect_close(unname(apply(draws, 2, sd)), expected$se, 0.03)
})

test_that("a tensor is imputed, tidied and validated by blocks", {
  expect_equal(qb_impute(plain), ifelse(hidden, fitted(plain), noisy))
  expect_equal(sd(qb_impute(plain, 1)[[1]][hidden] - signal[hidden]) / 0.3, 1, tolerance = 0.1)
  table <- as.data.frame(as.table(holed))
  long <- quietly(qb_complete(Freq ~ Var1 + Var2 + Var3, table))
  expect_close(qb_impute(long)$Freq, c(qb_impute(plain)), 1e-6)
  expect_equal(generics::augment(plain)$.resid, residuals(plain)[!hidden])
  expect_equal(generics::tidy(plain, "mode_2")$estimate, c(qb_factors(plain)$mode_2))
  scores <- qb_validate(plain, 3, by = "blocks")$scores
  expect_lt(scores$rmse[1], 0.4 * scores$rmse[2])
  expect_equal(scores$block_coverage[1], 0.9, tolerance = 0.06)
})
