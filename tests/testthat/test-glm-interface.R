data <- regression_data(3000)
flat <- qb_prior_normal(sd = 1000)

expect_like_glm <- function(fit, reference) {
  expect_identical(names(coef(fit)), names(coef(reference)))
  expect_lt(mean_error(fit, reference), 0.1)
  expect_close(posterior_sd(fit), posterior_sd(reference), 0.01)
  expect_equal(nobs(fit), nobs(reference))
  new <- data[c(5, 1, 9), rev(names(data))]
  for (type in c("link", "response")) {
    expect_equal(predict(fit, new, type), predict(reference, new, type), tolerance = 0.02)
  }
  for (type in c("deviance", "pearson", "response")) {
    expect_equal(residuals(fit, type), residuals(reference, type), tolerance = 0.01)
  }
}

test_that("formulas, weights, offsets and subsets behave as in glm", {
  calls <- alist(
    f(y ~ poly(a, 2) * g + log(b), data = data, family = gaussian, weights = count + 1),
    f(hit ~ 0 + g + a, data = data, family = binomial("probit"), subset = b > 0.2),
    f(factor(hit) ~ a + offset(-b), data = data, family = "binomial"),
    f(cbind(count, hit) ~ a, data = data, family = binomial, weights = 1 + hit),
    f(count / 30 ~ a, data = data, family = binomial, weights = rep(30, 3000)),
    f(count ~ a + g, data = data, family = poisson, offset = -b)
  )
  ours <- function(call) `[[<-`(`[[<-`(call, 1, qb_glm), "prior", flat)
  for (call in calls) expect_like_glm(eval(ours(call)), eval(`[[<-`(call, 1, glm)))
})

test_that("rows with NA are dropped with a count, and padded back by na.exclude", {
  holed <- replace(data, cbind(c(2, 7), 1), NA)
  expect_message(fit <- qb_glm(y ~ a, holed, na.action = na.exclude), "Dropped 2 rows")
  expect_identical(unname(which(is.na(fitted(fit)))), c(2L, 7L))
  expect_equal(residuals(fit), holed$y - fitted(fit))
  expect_identical(predict(fit, holed, interval = "credible"), predict(fit, interval = "credible"))
  expect_error(qb_glm(y ~ a, holed, na.action = na.pass), "missing at row 2")
})

test_that("the scale and the origin of the data do not matter", {
  clean <- predict(qb_glm(y ~ a + b, data), interval = "credible")
  for (scale in c(1e-8, 1e8)) {
    fit <- qb_glm(I(y * scale) ~ I(a + 1e8) + I(b / scale), data)
    expect_equal(predict(fit, interval = "credible") / scale, clean, tolerance = 1e-5)
  }
})

test_that("separation, collinearity and wide data are finite, with a note", {
  cases <- list(
    list(y ~ x, data.frame(x = 1:6, y = rep(0:1, each = 3)), binomial()),
    list(count ~ g, transform(data, count = count * (g != "w")), poisson()),
    list(y ~ a + I(2 * a), data, gaussian()),
    list(y ~ ., data.frame(y = data$y[1:20], matrix(data$a[1:1200], 20)), gaussian())
  )
  for (case in cases) {
    expect_message(fit <- do.call(qb_glm, case), "The prior decides")
    expect_true(all(is.finite(c(confint(fit), fitted(fit)))))
  }
  expect_silent(qb_glm(hit ~ a * g, data, binomial()))
})

test_that("the note on the prior names only the coefficients that it decides", {
  named <- function(...) {
    said <- grep("prior decides", capture_messages(qb_glm(...)), value = TRUE)
    gsub('"', "", unlist(regmatches(said, gregexpr('"[^"]+"', said))))
  }
  zeros <- transform(data, count = count * (g != "w"), one = 5)
  for (family in c("poisson", "negative_binomial")) {
    expect_identical(named(count ~ a + g, zeros, family), "gw")
  }
  expect_identical(named(hit & g != "v" ~ a + g, data, binomial()), "gv")
  expect_identical(named(y ~ a + I(2 * a) + b + g, data), c("a", "I(2 * a)"))
  expect_identical(named(y ~ a + one + g, zeros), c("(Intercept)", "one"))
})

test_that("bad data are explained", {
  fit <- qb_glm(y ~ a + g, data)
  expect_message(predict(fit, data.frame(a = 1, g = "{zebra}")), 'lacked: "{zebra}"', fixed = TRUE)
  expect_error(predict(fit, data.frame(g = "u")), "no column a")
  expect_error(qb_glm(y ~ a, replace(data, cbind(4, 1), Inf)), "a holds Inf at row 4")
  expect_error(qb_glm(y ~ a, transform(data, a = sub(".", ",", a, fixed = TRUE))), "dec =")
  expect_error(qb_glm(y ~ a, data, poisson()), "at least 0")
  expect_error(qb_glm(count ~ a, data, binomial()), "from 0 to 1")
  expect_error(qb_glm(y ~ a, data, Gamma()), "family")
  expect_error(qb_glm(y ~ a, data, weights = -b), "weights")
  expect_error(qb_glm(hit ~ a, data, binomial(), sigma = 1), "Gaussian")
  expect_error(qb_glm(y ~ a, data, prior = qb_prior_normal(sd = 1:3)), "one for each")
  expect_error(qb_glm(y ~ a, data, alhpa = 1), "alhpa")
  withr::local_options(quasibayes.memory_limit = 1e6)
  expect_error(qb_glm(y ~ factor(a), data), "model matrix needs")
})

for (family in list(gaussian(), binomial(), binomial("probit"), poisson())) {
  test_that(paste("predictions agree with draws under the", family$link, "link"), {
    withr::local_seed(1)
    small <- transform(data[1:30, ], r = switch(family$link, identity = y, log = count, hit))
    for (method in c("vb", "mcmc")) {
      fit <- qb_glm(r ~ a, small, family, method)
      draws <- unclass(posterior::as_draws_matrix(posterior::as_draws(fit, 20000)))
      mu <- family$linkinv(tcrossprod(cbind(1, small$a), draws[, 1:2]))
      expected <- cbind(rowMeans(mu), apply(mu, 1, sd), t(apply(mu, 1, quantile, c(0.1, 0.9))))
      got <- predict(fit, small, "response", "credible", level = 0.8)
      expect_close(as.matrix(got), expected, 0.1, unit = expected[, 2])
      # A t's standard deviation is above its scale.
      stretch <- (1 - 2 / (fit$posterior$freedom %||% Inf))^-0.5
      expect_close(stretch * got$se, expected[, 2], 0.02)
      simulated <- as.matrix(simulate(fit, 4000))
      new <- predict(fit, interval = "prediction", level = 0.8)
      expect_equal(stretch * new$se, unname(apply(simulated, 1, sd)), tolerance = 0.05)
      expect_lt(mean(abs(new$upr - apply(simulated, 1, quantile, 0.9))), 0.15)
    }
  })
}

test_that("plots return what they drew", {
  local_null_device()
  for (method in c("vb", "svb", "mcmc")) {
    fit <- briefly(qb_glm(y ~ a + g, data[1:99, ], method = method, control = short_chains()))
    expect_equal(plot(fit, parm = c("a", "gv"))$mean, unname(coef(fit)[2:3]))
    curve <- plot(fit, "marginals", parm = 2)
    expect_equal(sum(curve$posterior) * diff(curve$value[1:2]), 1, tolerance = 0.02)
    expect_identical(plot(fit, "trace"), fit$trace)
  }
})

test_that("tidy, glance and augment agree with the fit", {
  fit <- qb_glm(y ~ a, data)
  expect_equal(generics::tidy(fit)$conf.low, unname(confint(fit)[, 1]))
  expect_identical(generics::glance(fit)$sigma, sigma(fit))
  expect_equal(with(generics::augment(fit), .fitted + .resid), data$y)
  expect_named(
    generics::augment(fit, data[1:2, 1:2], interval = "credible"),
    c("a", "b", ".fitted", ".se.fit", ".lower", ".upper")
  )

  long <- transform(as_long(low_rank_data()$y), user = factor(paste0("u", user)))
  fit <- complete_long(long)
  expect_identical(generics::augment(fit)[1:3], long)
  expect_identical(generics::augment(fit)$.resid, residuals(fit))
  expect_equal(generics::tidy(fit, "u")$estimate, c(qb_factors(fit)$u))
  fit <- qb_nmf(nonnegative_data()$y)
  expect_identical(generics::tidy(fit, conf.int = TRUE)$conf.high, confint(fit)$upr)
  expect_identical(generics::glance(fit)$rank, 3L)
})

test_that("a lone level is named, never guessed", {
  expect_error(qb_glm(g ~ a, data, binomial(), subset = g == "v"), 'always "v"')
  expect_message(qb_glm(y ~ g, data, subset = g == "v"), "only one level: g")
  expect_error(qb_glm(g ~ a, data), "binomial")
})

test_that("new data must hold the offset, and may be blank or have NA as a level", {
  b <- 7
  fit <- qb_glm(count ~ a, data, poisson(), offset = log(b))
  expect_error(predict(fit, data.frame(a = 1)), "no column b")
  for (method in c("vb", "mcmc")) {
    fit <- briefly(qb_glm(y > 0 ~ hit, data[1:99, ], binomial(), method, control = short_chains()))
    expect_identical(predict(fit, data.frame(hit = NA), interval = "prediction")$fit, NA_real_)
  }
  gaps <- transform(data, g = addNA(factor(replace(g, g == "w", NA))))
  fit <- qb_glm(y ~ g, gaps)
  expect_equal(predict(fit, gaps[1:9, ]), fitted(fit)[1:9])
})

test_that("tidy exponentiates the estimates and the intervals, but not the errors", {
  fit <- qb_glm(count ~ a, data, poisson())
  ratios <- generics::tidy(fit, exponentiate = TRUE)
  expect_equal(ratios$estimate, exp(unname(coef(fit))))
  expect_equal(cbind(ratios$conf.low, ratios$conf.high), exp(unname(confint(fit))))
  expect_equal(ratios$std.error, unname(posterior_sd(fit)))
  expect_equal(generics::tidy(fit, FALSE, exponentiate = TRUE), ratios[1:3])
})

test_that("an interval never changes the scale that was asked for", {
  fit <- qb_glm(count ~ a, data[1:50, ], poisson())
  for (interval in c("none", "credible", "prediction")) {
    expect_equal(generics::augment(fit, interval = interval)$.fitted, unname(fitted(fit)))
  }
  expect_equal(generics::augment(fit, type = "link")$.fitted, unname(predict(fit)))
  expect_error(predict(fit, type = "link", interval = "prediction"), "no link scale")
  expect_error(generics::augment(fit, type = "link", interval = "prediction"), "no link scale")
})

test_that("a random effect is refused, and a logical or is not", {
  for (formula in c(am ~ wt + (1 | cyl), am ~ . + (wt || cyl), am ~ wt | cyl)) {
    expect_error(qb_glm(formula, mtcars), "random effect", class = "qb_error")
    expect_error(qb_learn(formula, mtcars), "random effect", class = "qb_error")
  }
  expect_named(coef(qb_glm(mpg ~ I(am | vs), mtcars)), c("(Intercept)", "I(am | vs)TRUE"))
  expect_named(coef(qb_glm(am | vs ~ drat, mtcars, binomial())), c("(Intercept)", "drat"))
})

test_that("a trace shows the chains of the parameters asked for", {
  local_null_device()
  fit <- briefly(qb_glm(y ~ a + b + g, data[1:99, ], method = "mcmc", control = short_chains()))
  expect_identical(plot(fit, "trace", parm = 4:5), fit$trace[c("chain", "sweep", "gv", "gw")])
  expect_named(plot(fit, "trace", parm = "b"), c("chain", "sweep", "b"))
  expect_error(plot(fit, "trace", parm = 6), "parm")
})

test_that("the verdict leaves k out where the efficiency overrules it", {
  verdict <- function(k, efficiency) {
    pareto_sentence(
      list(pareto_k = k, efficiency = efficiency, covariance = "full", can_sample = TRUE)
    )
  }
  expect_match(verdict(1.8, 0.99), "close to the posterior (efficiency 99%)", fixed = TRUE)
  expect_match(verdict(0.3, 0.01), "poor (efficiency 1%)", fixed = TRUE)
  expect_match(verdict(0.3, 0.5), "posterior (Pareto k 0.30, efficiency 50%)", fixed = TRUE)
  expect_match(verdict(0.9, 0.5), "poor (Pareto k 0.90, efficiency 50%)", fixed = TRUE)
})

test_that("a count whose mean overflows is Inf with a warning, and leaves the other rows alone", {
  rows <- data.frame(mag = c(5, 1e4))
  for (method in c("vb", "mcmc")) {
    fit <- briefly(qb_glm(stations ~ mag, quakes, poisson(), method, control = short_chains()))
    for (interval in c("credible", "prediction")) {
      expect_warning(
        predicted <- predict(fit, rows, "response", interval), "row 2", class = "qb_overflow"
      )
      expect_identical(unlist(predicted[2, ], use.names = FALSE), rep(Inf, 4))
      expect_equal(predicted$fit[1], exp(sum(coef(fit) * c(1, 5))), tolerance = 1e-3)
    }
  }
})
