data <- nonnegative_data()
y <- pmax(data$y - 2, 0)
clean <- fitted(qb_nmf(y, rank = 3))

test_that("dense, sparse and table forms agree, with NA too", {
  for (x in list(y, replace(y, c(3, 70, 900), NA))) {
    for (method in c("map", "vb", "gibbs")) {
      fit <- function(x) unname(fitted(briefly(qb_nmf(x, method, rank = 3, control = sweeps(20)))))
      sparse <- Matrix::Matrix(x, sparse = TRUE)
      forms <- list(sparse, methods::as(sparse, "TsparseMatrix"), as.data.frame(x), as.table(x))
      for (form in forms) expect_equal(fit(form), fit(x), tolerance = 1e-7)
    }
  }
})

test_that("each cell of a sparse matrix is found, in empty and full columns too", {
  withr::local_seed(1)
  for (rows in c(1, 2, 7, 8, 9, 33)) {
    shares <- rep(c(0, 1, 0.2, 0, 0.7, 0), each = rows)
    dense <- matrix(rbinom(6 * rows, 1, shares) * seq_len(6 * rows), rows)
    for (x in list(dense, dense[, 1:2, drop = FALSE], 0 * dense)) {
      sparse <- grid_matrix(Matrix::Matrix(x, sparse = TRUE), "x")
      expect_equal(sparse_values(sparse, c(row(x)), c(col(x))), c(x))
    }
  }
})

test_that("a sparse matrix is never made dense", {
  x <- Matrix::sparseMatrix(rep(1:3, 3), rep(1:3, each = 3), x = 5, dims = c(1e5, 1e5))
  fit <- qb_nmf(x, "map", rank = 1)
  expect_equal(predict(fit, cbind(c(1, 9), 2)), c(5, 0), tolerance = 1e-4)
  expect_identical(nobs(fit), 1e10)
  expect_error(fitted(fit), "80 GB")
  expect_error(residuals(fit), "above the limit")
  local_null_device()
  expect_identical(nrow(plot(fit, "fit")), 5000L)
})

test_that("the scale of the values and the order of the rows do not matter", {
  for (scale in c(1e-8, 1e8)) {
    expect_equal(fitted(qb_nmf(scale * y, rank = 3)) / scale, clean, tolerance = 1e-6)
  }
  expect_lt(rmse(fitted(qb_nmf(data$y[60:1, 40:1]))[60:1, 40:1], fitted(qb_nmf(data$y))), 0.03)
})

test_that("zero lines, single lines and constants work under each method", {
  shapes <- list(
    matrix(1:6, 1), matrix(1:6), matrix(2), matrix(3, 6, 5), rbind(0, cbind(0, outer(1:5, 1:4)))
  )
  for (method in c("map", "vb", "gibbs")) {
    for (x in shapes) {
      control <- if (method == "gibbs") short_chains() else qb_control()
      fit <- briefly(qb_nmf(x, method, control = control))
      expect_identical(qb_rank(fit), 1L)
      expect_lt(rmse(fitted(fit), x), 0.1)
    }
  }
})

test_that("counts that are all 0 have rank 0, whether dense or sparse", {
  zeros <- matrix(0, 10, 6)
  for (x in list(zeros, Matrix::Matrix(zeros, sparse = TRUE))) {
    expect_message(fit <- qb_nmf(x, family = "poisson"), "The rank is 0")
    expect_equal(qb_rank(fit), 0)
  }
})

test_that("an empty row or an unseen name gets the prior prediction", {
  x <- rbind(NA, data$y)
  rownames(x) <- 0:60
  expect_message(fit <- qb_nmf(x), "1 of the rows")
  expect_equal(unname(fitted(fit)[-1, ]), fitted(qb_nmf(data$y)))
  cells <- quietly(predict(fit, data.frame(c("0", "new", "1"), 1), "credible"))
  expect_identical(cells$fit[1], cells$fit[2])
  expect_equal(cells$fit[1], mean(data$y[, 1]), tolerance = 0.3)
  expect_gt(cells$se[1], 5 * cells$se[3])
})

test_that("bad data are explained", {
  expect_warning(quietly(qb_nmf(-data$y)), "qb_complete")
  expect_error(qb_nmf(replace(y, 62, Inf)), "cell [2, 2]", fixed = TRUE)
  expect_error(
    qb_nmf(Matrix::Matrix(replace(y, 62, Inf), sparse = TRUE)), "cell [2, 2]", fixed = TRUE
  )
  expect_error(qb_nmf(data.frame(a = c("1,5", "2"), b = 1:2)), "dec =")
  expect_error(qb_nmf(matrix(NA_real_, 2, 2)), "no observed cell")
  expect_error(qb_nmf(y, rank = 41), "smaller side is 40")
  expect_error(qb_nmf(y, rnak = 4), "rnak")
  expect_message(qb_nmf(data$y, max_rank = 2), "ceiling of 2")
})
