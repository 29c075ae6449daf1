data <- low_rank_data()
positive <- replace(nonnegative_data(40, 30, rank = 2)$y, is.na(data$y), NA)
chains <- qb_control(iterations = 400, seed = 1)
cases <- list(
  vb = list(verb = qb_complete, y = data$y, method = "vb"),
  gibbs = list(verb = qb_complete, y = data$y, method = "gibbs"),
  "NMF by vb" = list(verb = qb_nmf, y = positive, method = "vb"),
  "NMF by gibbs" = list(verb = qb_nmf, y = positive, method = "gibbs")
)
fits <- lapply(cases, function(case) briefly(case$verb(case$y, case$method, control = chains)))

for (method in names(fits)) {
  fit <- fits[[method]]
  case <- cases[[method]]

  test_that(paste("predict, fitted and residuals agree under", method), {
    expect_equal(predict(fit, all_cells(case$y)), c(fitted(fit)))
    expect_equal(predict(fit), fitted(fit)[!is.na(case$y)])
    expect_equal(residuals(fit), case$y - fitted(fit))
    expect_identical(nobs(fit), sum(!is.na(case$y)))
  })

  test_that(paste("intervals agree with the draws under", method), {
    withr::local_seed(1)
    cells <- cbind(c(1, 7, 20), c(3, 30, 11))
    draws <- posterior::as_draws_matrix(posterior::as_draws(fit, cells, ndraws = 8000))
    expect_identical(colnames(draws), c("sigma", "cell[1,3]", "cell[7,30]", "cell[20,11]"))
    draws <- unname(unclass(draws))
    credible <- predict(fit, cells, "credible", level = 0.8)
    expect_close(credible$se, apply(draws[, -1], 2, sd), 0.03)
    expect_lt(max(abs(credible$upr - apply(draws[, -1], 2, quantile, 0.9)) / credible$se), 0.1)
    new <- draws[, -1] + draws[, 1] * rnorm(3 * 8000)
    prediction <- predict(fit, cells, "prediction", level = 0.8)
    expect_lt(max(abs(prediction$lwr - apply(new, 2, quantile, 0.1)) / prediction$se), 0.1)
  })

  test_that(paste("simulate draws from the predictive distribution under", method), {
    simulated <- simulate(fit, nsim = 200, seed = 1)
    expect_identical(simulated, simulate(fit, nsim = 200, seed = 1))
    expected <- predict(fit, interval = "prediction")
    expect_equal(sd(as.matrix((simulated - expected$fit) / expected$se)), 1, tolerance = 0.02)
  })

  test_that(paste("the summary is in plain words under", method), {
    text <- paste(capture.output(summary(fit)), collapse = " ")
    expect_match(text, "rank is 2.*noise has a standard deviation of 0\\.[23].*converged")
    expect_output(print(fit), "Rank 2")
    expect_equal(sum(summary(fit)$components$share), 1)
  })

  test_that(paste("plots return what they drew under", method), {
    local_null_device()
    expect_identical(expect_invisible(plot(fit)), summary(fit)$components)
    expect_equal(plot(fit, "components", components = 2)$estimate, unname(qb_factors(fit)$v[, 2]))
    expect_identical(plot(fit, "trace", main = "Mine"), fit$trace)
    expect_equal(plot(fit, "fit")$fitted, predict(fit))
    expect_equal(plot(fit, "matrix")[1:2], list(data = case$y, mean = fitted(fit)))
    expect_identical(par("mfrow"), c(1L, 1L))
  })

  test_that(paste("noise and constants give a rank-0 fit that works under", method), {
    local_null_device()
    constant <- if (inherits(fit, "qb_nmf")) 0 else 3
    for (y in list(low_rank_data(rank = 0)$y, matrix(constant, 6, 5))) {
      empty <- briefly(case$verb(y, case$method, control = short_chains()))
      expect_identical(qb_rank(empty), 0L)
      expect_identical(dim(qb_factors(empty)$u), c(nrow(y), 0L))
      expect_lt(rmse(fitted(empty), mean(y, na.rm = TRUE)), 0.1)
      expect_output(print(summary(empty)), "rank is 0")
      numbers <- list(
        predict(empty, interval = "prediction"), simulate(empty), posterior::as_draws(empty)
      )
      expect_true(all(is.finite(unlist(numbers))))
      for (type in c("strength", "components", "trace", "fit", "matrix")) {
        expect_silent(plot(empty, type))
      }
    }
  })
}

test_that("the factors give back the mean, strongest first", {
  fit <- qb_complete(data$y, offsets = FALSE, rank = 2)
  factors <- qb_factors(fit)
  expect_equal(tcrossprod(factors$u, factors$v), fitted(fit))
  expect_equal(unname(colSums(factors$u^2)), svd(fitted(fit))$d[1:2])
})

test_that("residuals of a sparse matrix are sparse, and those of a table follow its rows", {
  long <- as_long(data$y)
  sparse <- residuals(qb_complete(Matrix::sparseMatrix(long$user, long$item, x = long$rating)))
  expect_s4_class(sparse, "sparseMatrix")
  expect_equal(sparse[cbind(long$user, long$item)], residuals(complete_long(long)))
})

test_that("update refits with a change", {
  long <- as_long(data$y)
  fit <- qb_complete(rating ~ user + item, long)
  expect_identical(qb_rank(update(fit, rank = 3)), 3L)
  expect_identical(nobs(update(fit, data = long[-1, ])), nrow(long) - 1L)
})

test_that("a sampler's draws come in their chains", {
  expect_identical(dim(posterior::as_draws(fits$gibbs))[1:2], c(300L, 4L))
})

test_that("rows of data are not taken for cells", {
  counts <- outer(rep(1:3, 4), c(1, 1, 2))
  named <- `colnames<-`(counts, c("a", "b", "c"))
  for (verb in list(qb_complete, qb_nmf)) {
    for (x in list(counts, named, data.frame(id = letters[1:12], named))) {
      fit <- briefly(verb(x, rank = 1))
      expect_error(predict(fit, x[1:2, ]), "qb_project")
      expect_error(predict(fit, data.frame(x)[1:2, ]), "qb_project")
      expect_error(posterior::as_draws(fit, x[1:2, ]), "qb_project")
      expected <- unname(fitted(fit)[4:5, 3])
      expect_equal(predict(fit, cbind(row = 4:5, col = 3, value = 9)), expected)
      expect_equal(predict(fit, data.frame(user = 4:5, item = 3, rating = 9)), expected)
      expect_equal(predict(fit, cbind(4:5, 3, 9, 9)), expected)
    }
  }
})

test_that("residuals of a sparse factorisation are dense", {
  x <- Matrix::Matrix(pmax(nonnegative_data(20, 15)$y - 2, 0), sparse = TRUE)
  fit <- qb_nmf(x, rank = 2)
  expect_equal(residuals(fit), unname(as.matrix(x)) - fitted(fit))
})

test_that("every format of draws takes the cells and the number asked for", {
  regression <- qb_glm(dist ~ speed, cars)
  for (format in c("array", "df", "list", "matrix", "rvars")) {
    convert <- getExportedValue("posterior", paste0("as_draws_", format))
    drawn <- withr::with_seed(1, convert(fits$vb, newdata = cbind(2, 3), ndraws = 7))
    expected <- withr::with_seed(1, posterior::as_draws(fits$vb, cbind(2, 3), 7))
    expect_equal(drawn, convert(expected))
    expect_equal(posterior::ndraws(convert(regression, ndraws = 7)), 7)
  }
})

test_that("a formula can be named, read back and updated", {
  fit <- qb_complete(weight ~ Chick + Time, ChickWeight, rank = 1)
  expect_equal(formula(fit), weight ~ Chick + Time, ignore_formula_env = TRUE)
  logged <- qb_complete(data = ChickWeight, formula = log(weight) ~ Chick + Time, rank = 1)
  expect_equal(fitted(logged) + residuals(logged), log(ChickWeight$weight))
  expect_equal(fitted(update(fit, log(.) ~ .)), fitted(logged))
  expect_error(update(fits$vb, log(.) ~ .), "without a formula", class = "qb_error")
})

# The strings that a plot writes on a page of 640 x 460 points.
plotted_text <- function(code) {
  path <- withr::local_tempfile()
  withr::with_pdf(
    path, code, width = 640 / 72, height = 460 / 72, compress = FALSE, useKerning = FALSE
  )
  lines <- grep(") Tj", readLines(path, warn = FALSE), fixed = TRUE, value = TRUE, useBytes = TRUE)
  sub(".*\\((.*)\\) Tj", "\\1", lines)
}

test_that("plots label their axes by the IDs, and drop no names", {
  long <- transform(as_long(data$y), user = user + 100, item = item + 500)
  text <- plotted_text(plot(complete_long(long), "matrix"))
  expect_true(all(c("user", "item", "501") %in% text) && any(text %in% 101:140))
  text <- plotted_text(plot(qb_nmf(iris[1:4], rank = 3), "components"))
  expect_identical(text[text %in% names(iris)], rep(names(iris)[1:4], 3))
  expect_true(all(names(longley) %in% plotted_text(plot(qb_aggregate(longley, longley$GNP)))))
})

test_that("scaled columns share the colours of the matrix plot", {
  local_null_device()
  fit <- qb_complete(airquality[1:4])
  units <- lapply(airquality[1:4], function(column) describe(column, qb_control()))
  scaled <- function(x) scale(x, sapply(units, `[[`, "mean"), sapply(units, `[[`, "sd"))
  panels <- plot(fit, "matrix")
  expect_equal(c(panels$data), c(scaled(airquality[1:4])))
  expect_equal(c(panels$mean), c(scaled(fitted(fit))))
})

test_that("random variables are indexed by ID, however large the IDs", {
  for (step in c(1, 1e5)) {
    d <- expand.grid(user = step * 1:10, item = step * 1:10)
    fit <- quietly(qb_complete(y ~ user + item, transform(d, y = sin(1:100) + user / step)))
    cells <- d[c(12, 95, 12), ]
    rvars <- posterior::as_draws_rvars(fit, cells)
    expect_equal(dim(rvars$cell), if (step == 1) c(5, 10) else c(2, 2))
    ids <- if (step == 1) unlist(cells[2, ]) else sprintf("%.0f", unlist(cells[2, ]))
    expect_lt(abs(mean(rvars$cell[ids[1], ids[2]]) - predict(fit, cells[2, ])), 0.05)
  }
})

test_that("results are the same when the memory limit cuts them into blocks", {
  y <- low_rank_data()$y
  fit <- briefly(qb_complete(y, "gibbs", control = short_chains()))
  whole <- list(fitted(fit), posterior::as_draws(fit))
  withr::local_options(quasibayes.memory_limit = 3e6)
  expect_equal(list(fitted(fit), posterior::as_draws(fit)), whole)
  expect_length(unique(quietly(qb_impute(fit, 9))), 9)
})

test_that("a refusal tells the need from the limit", {
  withr::local_options(quasibayes.memory_limit = 4e9)
  expect_error(check_memory(5.01e8, "It", "Stop"), "needs 4.01 GB, above the limit of 4 GB")
})
