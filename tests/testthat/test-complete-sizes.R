# Rows and columns of very different sizes.

sized_data <- function(rows = rep(1, 200), cols = rep(1, 100), seed = 1) {
  truth <- low_rank_data(200, 100, 3, seed = seed)$truth * rows * rep(cols, each = 200)
  withr::local_seed(seed)
  list(y = replace(truth + rnorm(2e4, sd = 0.1), runif(2e4) < 0.5, NA), truth = truth)
}

hole_intervals <- function(fit, data, chosen) {
  cells <- is.na(data$y) & chosen
  band <- predict(fit, which(cells, arr.ind = TRUE), "credible", level = 0.9)
  truth <- data$truth[cells]
  c(covered = covered(band, truth), error = rmse(band$fit, truth) / rmse(0, truth))
}

test_that("a large row or column is fitted, and does not spoil the rest", {
  for (size in c(20, 100, 1e4)) {
    large <- list(
      list(sized_data(rows = c(size, rep(1, 199))), row),
      list(sized_data(cols = c(size, rep(1, 99))), col)
    )
    for (case in large) {
      data <- case[[1]]
      fit <- quietly(qb_complete(data$y))
      first <- case[[2]](data$y) == 1
      expect_equal(qb_rank(fit), 3)
      for (scores in lapply(list(first, !first), hole_intervals, fit = fit, data = data)) {
        expect_gt(scores[["covered"]], 0.7)
        expect_lt(scores[["error"]], 0.05)
      }
    }
  }
})

test_that("rows whose sizes span many orders of magnitude are fitted by every method", {
  sizes <- withr::with_seed(2, exp(rnorm(200, sd = 2)))
  data <- sized_data(sizes)
  for (method in c("vb", "svb", "gibbs")) {
    control <- if (method == "gibbs") short_chains() else qb_control(seed = 1)
    fit <- briefly(qb_complete(data$y, method, control = control))
    scores <- hole_intervals(fit, data, sizes[row(data$y)] > 20)
    expect_gt(scores[["covered"]], 0.7)
    expect_lt(scores[["error"]], 0.02)
  }
})

test_that("the objective never worsens with large lines and covariates", {
  data <- sized_data(c(50, rep(1, 199)), c(50, rep(1, 99)))
  trace <- quietly(qb_complete(
    data$y, rank = 3, row_covariates = data.frame(x = data$truth[, 2]), control = sweeps(12)
  ))$trace
  expect_lt(max(diff(trace$objective[cumsum(trace$columns != 3) == 0])), 1e-6)
})

test_that("a large new row is projected, and a lone outlier makes no line large", {
  data <- sized_data(c(100, 100, rep(1, 198)))
  projected <- qb_project(quietly(qb_complete(data$y[-1, ])), data$y[1, ])
  expect_lt(rmse(fitted(projected), data$truth[1, ]), 0.05 * sd(data$truth[1, ]))
  cells <- plain_cells(replace(sized_data()$y, 1, 1e4))
  cells$description <- describe(cells$value, qb_control())
  settings <- list(offsets = TRUE, scale = FALSE, family = gaussian())
  expect_identical(line_sizes(cells, settings), list())
})

test_that("a matrix in mixed units is told from one that is not", {
  expect_match(capture_messages(qb_complete(state.x77)), "different units", all = FALSE)
  expect_no_match(c("", capture_messages(qb_complete(state.x77, scale = TRUE))), "units")
})

test_that("a scaled fit gives its trace and its divergence in the data's units", {
  data <- low_rank_data(60, 20, observed = 1, sd = 1)
  units <- 10^(1:20 %% 4)
  fits <- lapply(list(1, rep(units, each = 60)), function(unit) {
    fit <- briefly(qb_complete(unit * data$y, "gibbs", scale = TRUE, control = short_chains()))
    list(fit = fit, kl = qb_renyi(fit, unit * data$truth, "kl"))
  })
  expect_close(fits[[2]]$kl, fits[[1]]$kl, 0.01)
  fit <- fits[[2]]$fit
  band <- predict(fit, as.data.frame(watched_cells(fit$data)), "credible")
  traced <- colMeans(fit$trace[fit$trace$sweep > 60, grep("^cell", names(fit$trace))])
  expect_close(traced, band$fit, 0.5, unit = band$se)
})

test_that("values that are all the same get a note on clicks", {
  bought <- data.frame(user = c(1, 1, 2, 3), item = c(1, 2, 2, 1), rating = 1)
  expect_match(capture_messages(complete_long(bought)), "same value.*clicks", all = FALSE)
})
