signatures <- function(count, columns = 96) {
  known <- matrix(rgamma(columns * count, 0.5), columns)
  `colnames<-`(proportions(known, 2), paste0("S", seq_len(count)))
}

test_that("a row's chances and amounts agree with quadrature", {
  withr::local_seed(1)
  known <- signatures(3, 5)
  y <- c(7, 0, 3, 12, 2)
  prior <- cbind(c(0.5, -0.5, 0), c(2, 1.5, 2.5), c(0.8, 1, 0.6))
  nodes <- c(-Inf, seq(-4, 4, length.out = 41))
  grid <- as.matrix(expand.grid(nodes, nodes, nodes))[-1, ]
  amounts <- t(exp(prior[, 2] + prior[, 3] * t(grid)))
  priors <- colSums(ifelse(t(grid) == -Inf, 0, prior[, 1] + log(dnorm(t(grid)) * 0.2)))
  for (size in c(Inf, 4)) {
    fits <- colSums(dnbinom(y, size, mu = tcrossprod(known, amounts), log = TRUE)[-5, ])
    weights <- proportions(exp(priors + 0.7 * fits))
    found <- cpp_attribute(list(
      values = t(replace(y, 5, 0)), seen = t(c(1, 1, 1, 1, 0)), known = t(known),
      start = t(c(5, 0, 0)), prior = prior, size = size, learns_size = FALSE, alpha = 0.7,
      warmup = 100, kept = 1e5
    ), qb_control())
    expect_close(found$present, colSums(weights * (amounts > 0)), 0.015, unit = 1)
    expect_close(found$amounts, colSums(weights * amounts), 0.05)
  }
})

test_that("a component that one row alone has is found, in a cohort, alone and in a projection", {
  withr::local_seed(1)
  known <- signatures(20)
  u <- cbind(matrix(rlnorm(120, 6.5, 0.7), 40), matrix(0, 40, 17))
  u[1, 4] <- sum(u[1, ]) / 4
  x <- matrix(rnbinom(40 * 96, mu = tcrossprod(u, known), size = 15), 40)
  attribute <- function(x, ...) {
    quietly(qb_nmf(x, family = "negative_binomial", known = known, rank = 20, ...))
  }
  state <- .Random.seed
  fit <- attribute(x)
  expect_identical(.Random.seed, state)
  expect_identical(attribute(x, control = qb_control(threads = 1))$posterior, fit$posterior)
  expect_gt(mean((qb_inclusion(fit)[, colnames(known)] > 0.5) == (u > 0)), 0.99)
  expect_close(family_parameters(fit)$size, 15, 0.2)
  for (found in list(
    fit, attribute(x[1, , drop = FALSE]), qb_project(attribute(x[-1, ]), x[1, ])
  )) {
    expect_gt(qb_inclusion(found)[1, "S4"], 0.9)
    expect_close(qb_factors(found)$u[1, "S4"], u[1, 4], 0.3)
  }
  limits <- confint(fit, "u", level = 0.9)
  truth <- c(u[, match(colnames(qb_factors(fit)$u), colnames(known))])
  expect_close(mean((limits$lwr < truth & truth < limits$upr)[truth > 0]), 0.9, 0.08)
  expect_error(qb_inclusion(quietly(qb_nmf(x, family = "poisson", rank = 2))), "known = signatures")
})

test_that("a component's share is of the total", {
  withr::local_seed(1)
  known <- cbind(peaked = c(1, double(29)), flat = 1 / 30)
  x <- matrix(rpois(600, tcrossprod(cbind(rep(800, 20), 200), known)), 20)
  report <- summary(quietly(qb_nmf(x, family = "poisson", known = known, rank = 2)))
  expect_close(report$components$share, c(0.8, 0.2), 0.05)
})

test_that("shares are refused as counts, and absent words are zeros", {
  withr::local_seed(1)
  known <- signatures(3, 60)
  x <- matrix(rpois(2400, tcrossprod(matrix(rexp(120, 1 / 20), 40), known)), 40)
  colnames(x) <- paste0("word", 1:60)
  for (shares in list(x / rowSums(x), Matrix::Matrix(1e4 * x / rowSums(x), sparse = TRUE))) {
    expect_error(qb_nmf(shares, family = "poisson"), "raw counts")
    expect_error(qb_nmf(qb_shards(list(shares), identity), family = "poisson"), "raw counts")
  }
  fit <- quietly(qb_nmf(x, family = "poisson"))
  expected <- qb_factors(qb_project(fit, x[1:2, ]))$u
  fewer <- x[1:2, rev(which(colSums(x[1:2, ]) > 0))]
  for (new in list(fewer, Matrix::Matrix(fewer, sparse = TRUE), as.data.frame(fewer))) {
    expect_message(projected <- qb_project(fit, new), "counted as 0")
    expect_equal(qb_factors(projected)$u, expected, tolerance = 1e-4, ignore_attr = TRUE)
  }
  expect_error(qb_project(fit, `colnames<-`(fewer, toupper(colnames(fewer)))), "no column")
})
