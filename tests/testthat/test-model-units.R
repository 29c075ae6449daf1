fit_known <- function(model, ..., control = seeded_control()) {
  qb_model(model$log_lik, start = model$start, ..., control = control)
}

off_by <- function(fit, model) max(abs(coef(fit) - model$mean) / model$sd)

printed <- function(x) gsub("\\s+", " ", paste(capture.output(print(x)), collapse = " "))

test_that("the default gives the known posterior of each model, in any units", {
  for (name in names(known_models)) {
    for (unit in c(1e-6, 1, 1e6)) {
      model <- known_models[[name]](unit)
      fit <- expect_silent(fit_known(model))
      label <- paste(name, "in units of", unit)
      expect_lt(off_by(fit, model), 0.1, label = label)
      expect_lt(max(abs(sqrt(diag(vcov(fit))) / model$sd - 1)), 0.12, label = label)
    }
  }
})

test_that("every method has the same default prior, and finds the same posterior", {
  model <- known_models$normal_from_zeros(1e6)
  prior <- fit_known(model)$prior$coded
  for (method in c("mcmc", "smc")) {
    fit <- fit_known(model, method = method, control = seeded_control(iterations = 300))
    expect_identical(fit$prior$coded, prior)
    expect_lt(off_by(fit, model), 0.2)
  }
})

test_that("a gradient is checked, and used, in any units", {
  for (unit in c(1e-6, 1e6)) {
    y <- unit * c(Nile)
    model <- known_models$normal_from_zeros(unit)
    gradient <- function(p) c(sum(y - p[1]), sum((y - p[1])^2)) / exp(2 * p[2]) - c(0, 100)
    expect_lt(off_by(fit_known(model, gradient), model), 0.1)
    model <- known_models$normal(unit)
    expect_error(fit_known(model, function(p) gradient(p) * c(1.01, 1)), "entry 1 is")
  }
})

test_that("the default prior follows the temperature, and gives the evidence that it should", {
  y <- 1e6 * c(Nile)
  for (alpha in c(1e-6, 1)) {
    fit <- qb_model(
      function(p) dnorm(y, p, 17e7, log = TRUE), start = 0, alpha = alpha,
      control = seeded_control()
    )
    error <- 17e6 / sqrt(alpha)
    expect_close(c(fit$prior$coded$root) / error, 30, 0.01)
    expect_close(sqrt(c(vcov(fit))) / error, 1, 0.01)
    highest <- alpha * sum(dnorm(y, mean(y), 17e7, log = TRUE))
    expect_close(log_evidence(fit), highest - log(901) / 2, 0.01, unit = 1)
  }
  expect_match(printed(fit), "default prior is normal.*9.19e\\+08 \\(5.1e\\+08\\)")
  expect_match(printed(qb_evidence(fit)), "fitted to these data")
})

test_that("a given prior keeps its meaning, and the summary says when it decides", {
  log_lik <- function(p) dnorm(c(Nile), p[1], exp(p[2]), log = TRUE)
  fit <- function(prior) {
    qb_model(log_lik, start = c(mu = 900, s = 5), prior = prior, control = seeded_control())
  }
  narrow <- fit(qb_prior_normal(sd = 10))
  expect_identical(narrow$prior$coded$root, diag(10, 2))
  expect_lt(coef(narrow)[["mu"]], 20)
  expect_match(printed(summary(narrow)), 'outweighs or contradicts the data on "mu"\\.')
  partial <- fit(qb_prior_normal(c(s = 5), c(s = 2)))
  expect_identical(partial$prior$coded$root[2, 2], 2)
  expect_close(coef(partial)[["mu"]], mean(Nile), 2, unit = 1)
  expect_no_match(printed(summary(partial)), "outweighs")
})

test_that("the default prior covers a second mode, and a loss with steps", {
  log_lik <- function(x) log(0.7 * dnorm(x, -3e6, 2e5) + 0.3 * dnorm(x, 3e6, 2e5))
  control <- seeded_control(iterations = 300)
  both <- qb_model(log_lik, start = 3e6, method = "smc", control = control)
  expect_close(mean(both$posterior$draws > 0), 0.3, 0.08, unit = 1)
  expect_warning(one <- qb_model(log_lik, start = 3e6, control = seeded_control()), "several modes")
  expect_match(printed(summary(one)), "rough: it describes one of several modes")

  weight <- 1e-6 * mtcars$wt
  minus_errors <- function(cut) -sum((weight < cut) != mtcars$am)
  cuts <- 1e-6 * seq(1, 6, by = 0.001)
  truth <- stats::cov.wt(cbind(cuts), exp(vapply(cuts, minus_errors, 0)))
  fit <- qb_model(minus_errors, start = 2e-6, method = "smc", control = control)
  expect_lt(abs(coef(fit) - truth$center) / sqrt(c(truth$cov)), 0.2)
})

test_that("what the data do not bound is finite, named, and the same in any units", {
  x <- c(1:4, 4:1)
  y <- c(0, 1, 0, 1, 0, 0, 0, 0)
  group <- rep(0:1, each = 4)
  fits <- lapply(c(1e-6, 1e6), function(unit) {
    log_lik <- function(p) dbinom(y, 1, plogis(p[1] + p[2] * unit * group), log = TRUE)
    expect_message(
      fit <- qb_model(log_lik, start = c(a = 0, b = 0), control = seeded_control()),
      'do not bound "b",'
    )
    coef(fit) * c(1, unit)
  })
  expect_close(fits[[1]], fits[[2]], 0.1)
  expect_lt(fits[[1]][["b"]], -3)

  for (unit in c(1e-6, 1e6)) {
    log_lik <- function(p) dnorm(unit * x, p[1] + p[2], exp(p[3]), log = TRUE)
    expect_message(
      fit <- qb_model(log_lik, start = c(a = 0, b = 0, s = 0), control = seeded_control()),
      'do not bound "a", "b",'
    )
    expect_close(sum(coef(fit)[1:2]) / unit, 2.5, 0.02)
  }
})

test_that("a likelihood that rises for ever is refused a default prior", {
  exact <- function(p) dnorm(rep(3, 9), p[1], exp(p[2]), log = TRUE)
  expect_error(qb_model(exact, start = c(1, 0)), "without bound", class = "qb_error")
  expect_error(qb_model(function(x) 1e-6 * x, start = 0), "without bound", class = "qb_error")
  fit <- qb_model(identity, start = 0, prior = qb_prior_normal(sd = 2), control = seeded_control())
  expect_close(coef(fit), 4, 1e-3)
})

# Five groups with a known noise, so that the posterior of the log spread is one integral.
group_means <- c(-9, -2, 1, 6, 14)

funnel <- function(unit, centred) {
  function(p) {
    effects <- p[-(1:2)]
    shifts <- if (centred) c(0, p[1]) else c(p[1], 0)
    sum(
      dnorm(unit * (100 + group_means), shifts[1] + effects, unit, log = TRUE),
      dnorm(effects, shifts[2], exp(p[2]), log = TRUE)
    )
  }
}

expect_funnel <- function(fit, unit) {
  prior <- model_prior(fit)
  spreads <- log(unit) + seq(-3, 8, by = 0.01)
  variances <- exp(2 * spreads) / unit^2 + 1
  heights <- -2 * log(variances) - 2 * var(group_means) / variances +
    dnorm(spreads, prior$mean[2], prior$sd[2], log = TRUE)
  truth <- stats::cov.wt(cbind(spreads), exp(heights))
  expect_lt(abs(coef(fit)[[2]] - truth$center) / sqrt(c(truth$cov)), 0.35)
  expect_close(coef(fit)[[1]] / unit, 102, 0.8, unit = 1)
}

test_that("the search leaves a funnel, however it is written and in any units", {
  for (unit in c(1e-6, 1e6)) {
    for (centred in c(FALSE, TRUE)) {
      fit <- qb_model(funnel(unit, centred), start = double(7), control = seeded_control())
      expect_funnel(fit, unit)
    }
  }
  expect_match(printed(summary(fit)), 'rough: .* funnel in "theta\\[2\\]"')
})

test_that("every method gets through a funnel, with a given prior too", {
  fit <- function(...) qb_model(funnel(1, FALSE), start = double(7), ...)
  expect_funnel(fit(prior = qb_prior_normal(sd = 1000), control = seeded_control()), 1)
  for (sd in c(2, 10)) {
    given <- qb_prior_normal(sd = c(1000, sd, rep(1000, 5)))
    expect_funnel(fit(prior = given, control = seeded_control()), 1)
  }
  expect_funnel(fit(method = "mcmc", control = seeded_control(iterations = 300, chains = 2)), 1)
  particles <- fit(method = "smc", estimator = "mode", control = seeded_control(iterations = 280))
  expect_close(coef(particles)[[2]], log(sd(group_means)), 0.2, unit = 1)
  particles$estimate <- NULL
  expect_funnel(particles, 1)
})
