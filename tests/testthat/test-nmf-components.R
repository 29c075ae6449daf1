data <- nonnegative_data()
y <- data$y
colnames(y) <- rownames(data$v) <- paste0("c", 1:40)
fit_by <- function(method, x = y, ...) {
  briefly(qb_nmf(x, method, ..., control = if (method == "gibbs") short_chains() else qb_control()))
}

for (method in c("map", "vb", "gibbs")) {
  test_that(paste("components are normalised, strongest first, under", method), {
    fit <- fit_by(method)
    factors <- qb_factors(fit)
    expect_equal(unname(colSums(factors$v)), rep(1, 3))
    expect_lt(rmse(tcrossprod(factors$u, factors$v), fitted(fit)), 0.01)
    table <- summary(fit)$components
    expect_equal(table$strength, unname(sqrt(colMeans(factors$u^2) * colMeans(factors$v^2))))
    expect_false(is.unsorted(-table$strength))
    expect_gt(min(apply(cor(factors$v, data$v), 2, max)), 0.95)
  })

  test_that(paste("known components come back exactly, under", method), {
    known <- cbind(reference = 1e5 * data$v[, 2])
    fit <- fit_by(method, known = known[40:1, , drop = FALSE])
    expect_identical(qb_rank(fit), 3L)
    expect_identical(qb_factors(fit)$v[, "reference", drop = FALSE], known)
    expect_gt(cor(qb_factors(fit)$u[, "reference"], data$u[, 2]), 0.97)
    expect_lt(rmse(do.call(tcrossprod, unname(qb_factors(fit))), data$truth), 0.15)
  })

  test_that(paste("new rows are projected on the scale of the fit, under", method), {
    fit <- fit_by(method, y[1:50, ], known = cbind(reference = data$v[, 1]))
    new <- briefly(qb_project(fit, y[c(51:60, 1:50), 40:1], control = short_chains()))
    expect_s3_class(new, class(fit), exact = TRUE)
    expect_identical(qb_factors(new)$v, qb_factors(fit)$v)
    expect_equal(qb_factors(new)$u[-(1:10), ], qb_factors(fit)$u, tolerance = 0.03)
    expect_lt(rmse(fitted(new)[1:10, ], data$truth[51:60, ]), 0.16)
    loadings <- confint(new, "u")
    expect_named(loadings, c("component", "row", "estimate", "lwr", "upr"))
    expect_true(all(loadings$lwr < loadings$estimate & loadings$estimate < loadings$upr))
  })
}

test_that("a projected row does not depend on the others", {
  fit <- fit_by("vb")
  loadings <- function(x) qb_factors(qb_project(fit, x, control = sweeps(200)))$u[1, ]
  expect_equal(loadings(y[1, ]), loadings(rbind(y[1, ], 50 * y[2, ])))
  expect_error(qb_project(fit, y[, -3]), 'no column "c3"')
  expect_error(qb_project(fit, unname(y[, -3])), "39 columns")
})

test_that("intervals on the loadings of known components cover the truth", {
  for (method in c("gibbs", "vb")) {
    known <- diag(3) %x% matrix(1, 5)
    x <- tcrossprod(data$u, known) + withr::with_seed(1, rnorm(900))
    colnames(known) <- 1:3
    fit <- fit_by(method, x, known = known, rank = 3)
    truth <- data$u[, as.integer(colnames(qb_factors(fit)$u))]
    expect_equal(covered(confint(fit, "u", level = 0.8), c(truth)), 0.8, tolerance = 0.09)
    expect_equal(confint(fit)$upr, c(qb_factors(fit)$v))
  }
})

test_that("bad known components are explained", {
  expect_error(qb_nmf(y, known = data$v[-1, ]), 'no row "c1"')
  expect_error(qb_nmf(y, known = -data$v), "non-negative")
  expect_error(qb_nmf(y, known = 0 * data$v), "all zeros")
  expect_error(qb_nmf(y, known = data$v, rank = 2), "3 columns")
})

test_that("a mode has no intervals, and names the methods that do", {
  fit <- fit_by("map")
  for (ask in list(confint, posterior::as_draws, function(fit) predict(fit, NULL, "credible"))) {
    expect_error(ask(fit), '"vb".*"gibbs"')
  }
  expect_equal(sd(simulate(fit, seed = 1)$sim_1 - predict(fit)), sigma(fit), tolerance = 0.05)
})

test_that("plots return what they drew", {
  local_null_device()
  fit <- fit_by("vb")
  expect_identical(plot(fit, "components"), confint(fit))
  expect_equal(plot(fit, "loadings"), unname(qb_factors(fit)$u))
  pictures <- plot(fit, "components", shape = c(5, 8), byrow = TRUE)
  expect_equal(pictures[[2]], matrix(qb_factors(fit)$v[, 2], 5, byrow = TRUE))
  expect_error(plot(fit, "components", shape = c(5, 5)), "product is 40")
  for (type in c("components", "matrix", "trace")) expect_silent(plot(fit_by("map"), type))
})
