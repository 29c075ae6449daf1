y <- low_rank_data()$y
clean <- fitted(qb_complete(y))

as_sparse <- function(y, ...) {
  long <- as_long(y)
  Matrix::sparseMatrix(long$user, long$item, x = long$rating, dims = dim(y), ...)
}

test_that("every matrix-like form equals the plain matrix", {
  forms <- list(
    as.data.frame(y), as.table(y), Matrix::Matrix(y, sparse = FALSE),
    as_sparse(y), as_sparse(y, repr = "T"), as_sparse(y, repr = "R")
  )
  for (x in forms) expect_equal(
    unname(fitted(qb_complete(x, scale = FALSE))), clean, tolerance = 1e-10
  )
  expect_equal(predict(complete_long(as_long(y)), as_long(y)), clean[!is.na(y)])
  whole <- round(10 * y)
  expect_identical(fitted(qb_complete(`mode<-`(whole, "integer"))), fitted(qb_complete(whole)))
})

test_that("a symmetric sparse matrix counts both triangles", {
  x <- Matrix::forceSymmetric(as_sparse(y[1:30, ]))
  expect_identical(nobs(quietly(qb_complete(x))), Matrix::nnzero(x))
})

test_that("stored zeros are observed, and a triplet given twice is not summed", {
  zeros <- replace(y, which(!is.na(y))[1:50], 0)
  expect_equal(fitted(qb_complete(as_sparse(zeros))), fitted(qb_complete(zeros)))
  twice <- Matrix::sparseMatrix(c(1, 1), c(1, 1), x = c(4, 5), repr = "T")
  expect_equal(c(fitted(quietly(qb_complete(twice)))), 4.5)
})

test_that("a wide table's labels are left out with a note, and misread numbers are an error", {
  table <- data.frame(label = paste0("r", 1:40), y)
  expect_message(fit <- qb_complete(table, scale = FALSE), 'not numeric: "label"')
  expect_equal(unname(fitted(fit)), clean)
  table$X3 <- sub(".", ",", y[, 3], fixed = TRUE)
  expect_error(qb_complete(table), "X3 was read as text.*dec =")
})

test_that("Inf is an error that names the cell", {
  infinite <- replace(y, cbind(3, 2), Inf)
  expect_error(qb_complete(infinite), "cell [3, 2]", fixed = TRUE)
  expect_error(qb_complete(as_sparse(infinite)), "cell [3, 2]", fixed = TRUE)
})

test_that("an empty row or column gets the prior prediction, a wider interval and a note", {
  expect_message(fit <- qb_complete(cbind(rbind(NA, y), NA)), "1 of the rows and 1 of the columns")
  expect_equal(fitted(fit)[-1, -31], clean)
  se <- quietly(predict(fit, cbind(c(2, 1, 2), c(1, 1, 31)), "credible"))$se
  expect_gt(min(se[2:3]), 2 * se[1])
})

test_that("max_rank is capped by the smaller side, and rank above it is an error", {
  expect_equal(fitted(qb_complete(y, max_rank = 1000)), clean)
  expect_error(qb_complete(y, rank = 31), "smaller side is 30")
  expect_error(qb_complete(y, rank = 2, max_rank = 3), "not both")
})

test_that("the scale of the values and the order of the rows do not matter", {
  for (scale in c(1e-8, 1e8, 1e200)) {
    expect_equal(fitted(qb_complete(scale * y)) / scale, clean, tolerance = 1e-6)
  }
  expect_equal(fitted(qb_complete(y + 1e6)) - 1e6, clean, tolerance = 1e-6)
  expect_lt(rmse(fitted(qb_complete(y[40:1, 30:1]))[40:1, 30:1], clean), 0.005)
})

test_that("cells are named by index or by dimnames", {
  dimnames(y) <- list(paste0("r", 1:40), 130:101)
  fit <- qb_complete(y)
  expect_identical(dimnames(fitted(fit)), dimnames(y))
  expect_equal(predict(fit, data.frame("r3", factor(129), "ignored")), clean[3, 2])
  expect_equal(predict(fit, cbind(3, 2)), clean[3, 2])
  expect_error(predict(fit, cbind(3, 129)), "no index from 1 to 30")
  expect_error(predict(qb_complete(unname(y)), data.frame("r3", 1)), "had none")
})

test_that("tiny shapes give finite fits", {
  for (x in list(matrix(2), matrix(1:5, 1), matrix(1:5), matrix(c(1, NA, 3, 4), 2))) {
    for (method in c("vb", "gibbs")) {
      fit <- briefly(qb_complete(x, method, control = short_chains()))
      expect_true(all(is.finite(as.matrix(predict(fit, all_cells(x), "prediction")))))
    }
  }
})

test_that("requests beyond the memory limit are refused with their size", {
  huge <- Matrix::sparseMatrix(c(1, 2, 1e6), c(1, 2, 1e6), x = 1:3)
  fit <- quietly(qb_complete(huge))
  expect_error(fitted(fit), "1,000,000 x 1,000,000 matrix needs 8 TB.*predict")
  withr::local_options(quasibayes.memory_limit = 1e4)
  expect_error(qb_complete(y, rank = 20), "rank 20 needs.*quasibayes.memory_limit")
})

test_that("a message gives a round row number in full", {
  tall <- replace(matrix(1, 1e5, 2), 1e5, Inf)
  expect_error(qb_complete(tall), "cell [100000, 1]", fixed = TRUE)
  expect_error(predict(qb_glm(mpg ~ wt, mtcars), data.frame(wt = tall[, 1])), "row 100000")
})
