test_that("inclusion agrees with enumeration of twelve variables", {
  d <- weak_signals(40, 12)
  z <- unit_columns(d$x)
  truth <- enumerated_inclusion(12, function(model) slab_evidence(z[, model, drop = FALSE], d$y))
  expect_inclusion(qb_sparse(d$x, d$y, control = long_chains()), truth)
})

test_that("so it does when tempered, with a factor and a variable that is kept", {
  d <- weak_signals(60, 4, seed = 2)
  table <- data.frame(y = d$y, d$x, group = cut(d$x[, 4] + d$x[, 3], 4))
  z <- unit_columns(stats::model.matrix(y ~ ., table)[, -1])
  columns <- list(1, 2, 4, 5:7)
  truth <- enumerated_inclusion(4, function(model) {
    slab_evidence(z[, c(3, unlist(columns[model])), drop = FALSE], d$y, alpha = 0.5)
  })
  fit <- qb_sparse(y ~ ., table, alpha = 0.5, keep = "X3", control = long_chains())
  expect_inclusion(fit, append(truth, 1, after = 2))
  levels <- posterior::as_draws_matrix(fit)[, 8:10] != 0
  expect_setequal(rowSums(levels), c(0, 3))
})

test_that("shortlists leave the sampler exact, with and without a Gram matrix", {
  for (size in list(c(p = 70, most = 2), c(p = 2101, most = 1))) {
    d <- weak_signals(41, size[["p"]], seed = 3)
    z <- unit_columns(d$x)
    evidence <- function(model) slab_evidence(z[, model, drop = FALSE], d$y)
    truth <- enumerated_inclusion(ncol(z), evidence, size[["most"]])
    expect_warning(
      fit <- qb_sparse(d$x, d$y, max_size = size[["most"]], control = long_chains(6000)),
      "Raise `max_size`"
    )
    expect_inclusion(fit, truth)
    rare <- truth < 0.005
    expect_equal(sum(qb_inclusion(fit)[rare]) / sum(truth[rare]), 1, tolerance = 0.1)
  }
})

test_that("a curve's terms are orthogonal, shrink as 1 / m, and start with the line", {
  x <- matrix(withr::with_seed(1, stats::runif(200, 5, 9)))
  terms <- cpp_curve_terms(list(trained = x, x = x, terms = 3L), qb_control())
  expect_equal(crossprod(cbind(1, terms)) / 200, diag(1 / c(1, 1:3)^2), tolerance = 0.01)
  expect_equal(terms[, 1], c(unit_columns(x)))
})

test_that("an additive fit agrees with enumeration of the variables and their terms", {
  withr::local_seed(4)
  x <- matrix(stats::runif(60, -1, 1), 20)
  y <- x[, 1]^2 + 0.3 * x[, 2] + stats::rnorm(20, sd = 0.35)
  z <- cpp_curve_terms(list(trained = x, x = x, terms = rep(5L, 3)), qb_control())
  evidence <- function(model) {
    sizes <- as.matrix(expand.grid(rep(list(1:5), length(model))))
    sum(length(model) == 0, apply(sizes, 1, function(m) {
      columns <- sequence(m, 5 * model - 4)
      prod(terms_prior(m, 5)) * slab_evidence(z[, columns, drop = FALSE], y)
    })[length(model) > 0])
  }
  fit <- qb_sparse(x, y, shape = "additive", control = long_chains())
  expect_inclusion(fit, enumerated_inclusion(3, evidence))
  kept <- qb_sparse(x, y, shape = "additive", keep = "x1", control = long_chains())
  expect_inclusion(kept, c(1, enumerated_inclusion(2, function(model) evidence(c(1, model + 1)))))
})

test_that("a single index agrees with a grid over its direction", {
  d <- weak_signals(30, 3, seed = 5)
  z <- unit_columns(d$x)
  at_index <- function(index) {
    t <- index / sqrt(mean(index^2))
    waves <- sqrt(2) * t(cos(outer(3:10, acos(t / sqrt(t^2 + 4)))) / 3:10)
    terms <- cbind(t, pmin(t^2, 16) / sqrt(8), waves)
    sum(terms_prior(1:10, 10) * sapply(1:10, function(m) {
      slab_evidence(terms[, seq_len(m), drop = FALSE], d$y)
    }))
  }
  evidence <- function(model) {
    switch(length(model) + 1,
      1,
      at_index(z[, model]),
      mean(sapply(pi * 1:40 / 40, function(a) at_index(z[, model] %*% c(cos(a), sin(a)) |> drop())))
    )
  }
  expect_warning(
    fit <- qb_sparse(d$x, d$y, shape = "index", max_size = 2, control = long_chains(2000)),
    "Raise `max_size`"
  )
  expect_inclusion(fit, enumerated_inclusion(3, evidence, most = 2))
})

test_that("two classes agree with an average of the likelihood over the prior", {
  d <- weak_signals(24, 3, seed = 6)
  classes <- d$y > 0
  z <- unit_columns(d$x)
  withr::local_seed(1)
  slabs <- 1 / stats::rgamma(1e5, 0.5, 1 / 8)
  slabs <- slabs[slabs <= 2.5]
  intercepts <- stats::runif(length(slabs), -2.5, 2.5)
  evidence <- function(model) {
    beta <- matrix(stats::rnorm(length(slabs) * length(model)), length(slabs)) * sqrt(slabs)
    eta <- t(intercepts + tcrossprod(beta, z[, model, drop = FALSE]))
    mean(exp(colSums(stats::pnorm((2 * classes - 1) * eta, log.p = TRUE))))
  }
  fit <- qb_sparse(d$x, classes, stats::binomial("probit"), control = long_chains())
  expect_inclusion(fit, enumerated_inclusion(3, evidence), within = 0.025)
})

test_that("with every variable kept and much data, the posterior is that of least squares", {
  d <- weak_signals(10000, 3)
  table <- data.frame(y = 100 + 7 * d$y, 3 * d$x + 10)
  fit <- qb_sparse(y ~ ., table, keep = names(table)[-1], control = long_chains(1500))
  least <- stats::lm(y ~ ., table)
  errors <- sqrt(diag(stats::vcov(least)))
  expect_lt(max(abs(coef(fit) - coef(least)) / errors), 0.15)
  expect_lt(max(abs(confint(fit) - confint(least)) / errors), 0.2)
  expect_equal(sigma(fit), sigma(least), tolerance = 0.003)
  for (interval in c("confidence", "prediction")) {
    ours <- predict(fit, table[1:5, ], interval = sub("confidence", "credible", interval))
    theirs <- predict(least, table[1:5, ], interval = interval)
    expect_equal(ours$upr - ours$lwr, unname(theirs[, 3] - theirs[, 2]), tolerance = 0.04)
  }
  cooled <- update(fit, alpha = 0.25)
  expect_equal(generics::tidy(cooled)$std.error / unname(errors), rep(2, 4), tolerance = 0.05)
})
