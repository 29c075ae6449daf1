product_of <- function(factors) {
  terms <- lapply(seq_len(ncol(factors[[1]])), function(l) {
    Reduce(outer, lapply(factors, function(mode) unname(mode[, l])))
  })
  Reduce(`+`, terms)
}

tensor_data <- function(sizes = c(20, 15, 12), rank = 3, share = 0.3, sd = 0.3, seed = 1) {
  withr::local_seed(seed)
  factors <- lapply(sizes, function(size) matrix(rnorm(size * rank), size))
  truth <- product_of(factors)
  y <- replace(truth + rnorm(length(truth), 0, sd), runif(length(truth)) > share, NA)
  list(factors = factors, truth = truth, y = y, hidden = which(is.na(y), arr.ind = TRUE))
}

long_tensor <- function(y) {
  cells <- which(!is.na(y), arr.ind = TRUE)
  data.frame(shop = paste0("s", cells[, 1]), item = cells[, 2], week = cells[, 3], y = y[cells])
}

brief <- qb_control(seed = 1, iterations = 300, chains = 2)
made <- tensor_data()
fit <- qb_complete(made$y)
sampled <- qb_complete(made$y, "gibbs", control = brief)

test_that("both methods find the rank, the noise, the factors and the hidden cells", {
  for (found in list(fit, sampled)) {
    expect_identical(qb_rank(found), 3L)
    expect_close(sigma(found), 0.3, 0.08)
    expect_lt(rmse(fitted(found), made$truth), 0.16)
    expect_gt(min(matched_cosines(qb_factors(found), made$factors)), 0.98)
  }
  expect_close(qb_factors(sampled)[[1]], qb_factors(fit)[[1]], 0.05, unit = 1)
})

test_that("intervals cover as often as they say", {
  covered <- function(method, seed) {
    made <- tensor_data(seed = seed)
    found <- suppressWarnings(qb_complete(made$y, method, control = brief))
    cells <- made$hidden[seq(1, nrow(made$hidden), 4), ]
    truth <- made$truth[cells]
    new <- withr::with_seed(-seed, truth + rnorm(length(truth), 0, 0.3))
    holds <- function(interval, y) with(predict(found, cells, interval, 0.9), lwr < y & y < upr)
    c(mean(holds("credible", truth)), mean(holds("prediction", new)))
  }
  for (method in c("vb", "gibbs")) {
    expect_close(rowMeans(sapply(1:6, covered, method = method)), c(0.9, 0.9), 0.035, unit = 1)
  }
})

test_that("the sampler draws from the exact tempered posterior of a single cell", {
  # The cell is a * b * c, and its variance's prior is all but a point at 1.
  table <- data.frame(i = 1, j = 1, k = 1, y = c(1.2, 2, 1.6, 2.4))
  draws <- posterior::as_draws(quietly(qb_complete(
    y ~ i + j + k, table, "gibbs", rank = 1, sigma = 0.5, alpha = 0.7, offsets = FALSE,
    prior = qb_prior_lowrank(1e6, 1e6), control = qb_control(seed = 1, iterations = 6000)
  )))[, , 2]
  prior <- withr::with_seed(1, rnorm(1e6) * rnorm(1e6) * rnorm(1e6))
  weight <- dnorm(prior, 1.8, 0.5 / sqrt(4 * 0.7))
  centre <- weighted.mean(prior, weight)
  expect_close(mean(draws), centre, 0.01)
  expect_close(sd(draws), sqrt(weighted.mean((prior - centre)^2, weight)), 0.03)
})

test_that("VB ends where each slice's covariance is that of its ridge regression", {
  found <- qb_complete(
    made$y, rank = 3, sigma = 0.3, alpha = 0.5, offsets = FALSE,
    prior = qb_prior_lowrank(1e8, 2e8), control = sweeps(300)
  )
  scale <- found$posterior$scale
  second <- function(mode, i) {
    slices <- found$posterior$modes[[mode]]
    half <- matrix(0, 4, 4)
    half[1:3, 1:3][upper.tri(diag(3), TRUE)] <- slices$covariance[, i]
    half + t(half) - diag(diag(half)) + tcrossprod(c(slices$factors[, i], 1))
  }
  cells <- which(!is.na(made$y[, 4, ]), arr.ind = TRUE)
  products <- Map(function(i, k) second(1, i) * second(3, k), cells[, 1], cells[, 2])
  weight <- 0.5 * (scale / 0.3)^2
  covariance <- solve(weight * Reduce(`+`, products)[1:3, 1:3] + diag(3) * scale^(2 / 3) / 2)
  pull <- Reduce(`+`, Map(`*`, products, made$y[, 4, ][cells] / scale))[1:3, 4]
  own <- second(2, 4)
  expect_close(own[1:3, 4], weight * covariance %*% pull, 1e-3)
  spread <- own[1:3, 1:3] - tcrossprod(own[1:3, 4])
  expect_close(spread, covariance, 1e-3, covariance_unit(covariance))
})

test_that("the objective never rises between changes of the rank", {
  trace <- quietly(qb_complete(made$y + 3, max_rank = 3, control = sweeps(100)))$trace
  # Lower ranks are trials, and the slices' noise levels join the objective in the first sweeps.
  same <- diff(trace$columns) == 0 & trace$columns[-1] == 3 & trace$sweep[-1] > 8
  expect_gt(sum(same), 30)
  expect_lt(max(diff(trace$objective)[same]), 1e-6)
})

test_that("offsets alone are the additive least-squares fit", {
  table <- long_tensor(made$y)
  table$y <- with(table, 50 + y / 10 + item + sin(week) * 5 + nchar(shop) * 4)
  found <- qb_complete(y ~ shop + item + week, table, rank = 0, noise = "shared", ordered = FALSE)
  reference <- predict(lm(y ~ shop + factor(item) + factor(week), table), se.fit = TRUE)
  intervals <- predict(found, interval = "credible")
  expect_close(intervals$fit, reference$fit, 0.02, unit = 1)
  expect_close(intervals$se, reference$se.fit, 0.1)
})

test_that("the rank is found with more modes, past a short side, and in a very sparse array", {
  expect_identical(qb_rank(qb_complete(tensor_data(c(8, 7, 6, 9), 3)$y)), 3L)
  expect_identical(qb_rank(qb_complete(tensor_data(c(6, 5, 7, 4, 5), 2)$y)), 2L)
  expect_identical(qb_rank(qb_complete(tensor_data(c(4, 20, 20), 7, 0.8)$y)), 7L)
  expect_identical(qb_rank(qb_complete(tensor_data(c(100, 100, 100), 2, 0.008)$y)), 2L)
  exact <- tensor_data(sd = 0)
  expect_lt(rmse(fitted(qb_complete(exact$y)), exact$truth), 1e-3)
})

test_that("a strong component is not split into copies", {
  expect_identical(qb_rank(qb_complete(tensor_data(c(40, 40, 40), 10, 0.6, 0.1)$y)), 10L)
})

test_that("overlapping spectra are told apart, with a sample of each alone", {
  peak <- function(at, size) dnorm(seq_len(size), at, size / 6) * size
  factors <- list(
    rbind(diag(3), c(0.5, 0.3, 0.3)), sapply(c(30, 18, 8), peak, 60), sapply(c(14, 12, 6), peak, 20)
  )
  truth <- product_of(factors)
  for (seed in 1:4) {
    y <- withr::with_seed(seed, replace(truth + rnorm(4800, 0, 0.03), runif(4800) > 0.3, NA))
    found <- qb_complete(y, rank = 3, offsets = FALSE)
    expect_gt(min(matched_cosines(qb_factors(found), factors)), 0.99)
  }
})

test_that("the rank can be fixed or limited", {
  expect_message(limited <- qb_complete(made$y, max_rank = 2), "ceiling of 2")
  expect_identical(qb_rank(limited), 2L)
  expect_message(padded <- qb_complete(made$y, rank = 5), "only 3 of the 5")
  expect_identical(colSums(qb_factors(padded)[[2]] != 0) > 0, 1:5 <= 3, ignore_attr = TRUE)
  expect_error(qb_complete(made$y, rank = 181), "more than 180")
  plain <- qb_complete(made$y, offsets = FALSE)
  expect_equal(product_of(qb_factors(plain)), fitted(plain))
})

test_that("a noisy slice is found, and gets wider prediction intervals", {
  y <- made$y
  y[, 2, ] <- y[, 2, ] + withr::with_seed(2, rnorm(240, 0, 3))
  for (method in c("vb", "gibbs")) {
    found <- qb_complete(y, method, noise = "mode_2", control = brief)
    expect_close(predict(found, cbind(1, 1:2, 1), "prediction")$se, c(0.33, 3), 0.3)
    expect_identical(summary(found)$modes$most_noise[-2], rep(sigma(found), 2))
  }
  error <- function(...) rmse(fitted(qb_complete(y, ...))[, -2, ], made$truth[, -2, ])
  expect_lt(error(), 0.9 * error(noise = "shared"))
})

test_that("an unseen ID is predicted as its mode's average, with that mode's spread", {
  table <- long_tensor(made$y + 10)
  for (method in c("vb", "gibbs")) {
    found <- qb_complete(y ~ shop + item + week, table, method, control = brief)
    asked <- data.frame(week = 3, item = 2, shop = c("new", NA))
    expect_message(expect_message(new <- predict(found, asked, "credible"), "lacks"), "no obs")
    others <- made$truth[, 2, 3] + 10
    expect_close(new$fit[1], mean(others), 0.2, unit = sd(others))
    expect_close(new$se[1], sd(others) * sqrt(21 / 20), 0.2)
    expect_true(all(is.na(new[2, ])))
  }
})

test_that("a table, its order, its units and the kernels do not change the fit", {
  table <- long_tensor(made$y)
  long <- qb_complete(y ~ shop + item + week, table)
  expect_close(fitted(long), predict(fit), 0.02, unit = 1)
  expect_equal(residuals(long), table$y - fitted(long))
  expect_identical(residuals(fit), made$y - fitted(fit))
  expect_named(qb_factors(long), c("shop", "item", "week"))
  expect_equal(rev(fitted(update(long, data = table[rev(seq_len(nrow(table))), ]))), fitted(long))
  for (unit in c(1e-8, 1e8)) expect_equal(fitted(qb_complete(made$y * unit)) / unit, fitted(fit))
  portable <- qb_complete(made$y, control = qb_control(kernels = "portable"))
  expect_equal(fitted(portable), fitted(fit), tolerance = 1e-6)
})

test_that("a large fit is the same on any number of threads, and in doubles", {
  y <- tensor_data(c(60, 50, 40), share = 0.5)$y
  run <- function(method, ...) {
    control <- qb_control(seed = 1, iterations = 12, chains = 1, ...)
    found <- suppressWarnings(qb_complete(y, method, rank = 3, control = control))
    predict(found, cbind(1:9, 2, 3))
  }
  expect_identical(run("vb", threads = 1), run("vb", threads = 2))
  expect_identical(run("gibbs", threads = 1), run("gibbs", threads = 2))
  # A hundredth of the noise.
  expect_close(run("vb"), run("vb", kernels = "double"), 0.01, unit = 0.3)
})

test_that("a huge array is never made dense", {
  withr::local_seed(1)
  table <- data.frame(i = 1:4000, j = sample(4000), k = sample(4000), y = rnorm(4000))
  withr::local_options(quasibayes.memory_limit = 2e7)
  expect_length(fitted(quietly(qb_complete(y ~ i + j + k, table))), 4000)
  expect_error(qb_complete(y ~ i + j + k, table, rank = 50), "above the limit")
  withr::local_options(quasibayes.memory_limit = 1e4)
  expect_error(fitted(fit), "20 x 15 x 12 array")
})

test_that("every method works at any rank, with empty slices and with bounds", {
  withr::local_pdf(NULL)
  noise <- withr::with_seed(1, array(rnorm(600), c(10, 10, 6)))
  noise[3, , ] <- NA
  expect_message(expect_message(empty <- qb_complete(noise), "1 of the slices"), "rank is 0")
  flat <- quietly(qb_complete(array(2, c(3, 3, 3))))
  expect_equal(fitted(flat), array(2, c(3, 3, 3)))
  bare <- quietly(qb_complete(noise, "gibbs", offsets = FALSE, rank = 0, control = brief))
  for (found in list(fit, sampled, empty, flat, bare)) {
    expect_output(print(found), "Tensor completion")
    expect_output(print(summary(found)), "mode_3")
    expect_identical(unname(lengths(qb_factors(found))), dim(fitted(found)) * qb_rank(found))
    expect_true(all(is.finite(unlist(predict(found, interval = "prediction")))))
    types <- setdiff(eval(formals(plot.qb_tensor)$type), "series")
    for (type in types) expect_s3_class(plot(found, type), "data.frame")
  }
  drawn <- plot(fit, "components", components = 2)
  expect_equal(drawn$value, unname(unlist(lapply(qb_factors(fit), function(mode) mode[, 2]))))
  clipped <- qb_complete(pmax(made$y, 0), bounds = c(0, Inf))
  expect_identical(min(fitted(clipped), predict(clipped, interval = "prediction")$lwr), 0)
})

test_that("cells are named by index or by dimnames, and draws match predictions", {
  y <- made$y
  dimnames(y) <- list(a = letters[1:20], b = NULL, c = month.abb)
  named <- qb_complete(y)
  expect_identical(dimnames(fitted(named)), dimnames(y))
  expect_identical(predict(named, data.frame(c = "Mar", a = "d", b = 2)), fitted(fit)[4, 2, 3])
  draws <- posterior::as_draws_matrix(sampled, cbind(4, 2, 3))
  expect_identical(colnames(draws), c("sigma", "cell[4,2,3]"))
  expect_close(colMeans(draws), c(sigma(sampled), fitted(sampled)[4, 2, 3]), 1e-3)
  cells <- posterior::as_draws_rvars(sampled, cbind(c(4, 20), 2, 3))$cell
  expect_named(cells, c("cell[4,2,3]", "cell[20,2,3]"))
})

test_that("validation scores held-out cells, slices and ranks", {
  scores <- qb_validate(fit)$scores
  expect_close(scores$rmse, c(0.34, sd(made$y, na.rm = TRUE)), 0.1)
  expect_close(scores$coverage[1], 0.9, 0.04)
  expect_gt(qb_validate(fit, by = "rows")$scores$rmse[1], 1)
  path <- qb_validate(fit, 3, ranks = 2:4)$scores
  expect_gt(path$log_score[2], path$log_score[1] + 0.1)
  expect_gt(path$least_stable[2], 0.9)
  expect_lt(path$least_stable[3], 0.5)
})

test_that("what a tensor does not support is refused by name", {
  refused <- list(method = "svb", start = fit, pattern = TRUE, col_covariates = cars)
  for (arg in names(refused)) {
    expect_error(
      do.call(qb_complete, c(list(made$y), refused[arg])), paste("not take", sub("col_", "", arg))
    )
  }
  table <- long_tensor(made$y)
  expect_error(qb_complete(y ~ shop + item + week, table, time = week), "not take time")
  expect_error(qb_complete(~ shop + item + week, table), "for a tensor")
  expect_identical(fitted(qb_complete(made$y, family = gaussian())), fitted(fit))
  expect_error(qb_complete(made$y, noise = "rows"), "mode_1")
  expect_error(qb_complete(volcano, start = fit), "tensor|start")
  for (verb in c(qb_recommend, qb_components, qb_similar, qb_project)) {
    expect_error(verb(fit), "tensor", class = "qb_error")
  }
})

test_that("bad cells are named, and a damaged fit is refused", {
  expect_error(qb_complete(replace(made$y, 22, Inf)), "Inf at cell [2, 2, 1]", fixed = TRUE)
  expect_error(qb_complete(made$y * NA), "no observed cell")
  expect_error(qb_complete(made$y, bounds = c(0, 1)), "within the bounds")
  expect_error(predict(fit, cbind(1, 1)), "3 columns")
  expect_error(predict(fit, cbind(1, 1, 13)), "from 1 to 12")
  table <- long_tensor(made$y)
  expect_error(qb_complete(y ~ shop + item + shop, table), "twice")
  expect_message(qb_complete(y ~ shop + item + week, rbind(table, table[1, ])), "^1 observation r")
  table$week[5] <- NA
  expect_message(qb_complete(y ~ shop + item + week, table), "from row 5")
  for (damage in list(function(x) x[-1, ], function(x) x[, 1:2], as.character, function(x) NULL)) {
    damaged <- fit
    damaged$posterior$modes[[2]]$factors <- damage(fit$posterior$modes[[2]]$factors)
    expect_error(predict(damaged), "damaged", class = "qb_error")
  }
})

test_that("single draws of a tensor spread as its posterior does", {
  withr::local_seed(1)
  y <- outer(outer(1:5, c(1, -1, 2, 3)), c(2, 1, -1)) + stats::rnorm(60)
  cell <- cbind(2, 3, 1)
  for (method in c("vb", "gibbs")) {
    fit <- briefly(qb_complete(y, method, rank = 1, control = qb_control(seed = 1)))
    whole <- predict(fit, cell, "credible")
    draws <- replicate(200, predict(fit, cell, estimator = "draw"))
    expect_close(c(mean(draws), stats::sd(draws)), c(whole$fit, whole$se), 0.2, unit = whole$se)
  }
  expect_error(predict(fit, estimator = "mode"), "holds no mode")
})

test_that("a misspelt mode is refused, and not matched by its place", {
  y <- array(sin(1:27), c(3, 3, 3), list(shop = NULL, week = NULL, year = NULL))
  cell <- data.frame(week = 1, Shop = 2, year = 3)
  expect_error(predict(quietly(qb_complete(y)), cell), "no column shop")
})
