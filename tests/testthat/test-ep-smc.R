points <- withr::with_seed(2, {
  table <- data.frame(a = rnorm(40), b = rnorm(40))
  transform(table, y = ifelse(a - b + rnorm(40) > 0, 1, -1), real = a - b + rexp(40))
})

rule <- function(loss, method, lambda = 20, ..., data = points, control = seeded_control()) {
  qb_learn(
    if (loss == "quantile") real ~ 0 + a + b else y ~ 0 + a + b, data, loss, lambda = lambda,
    certify = FALSE, prior = qb_prior_normal(sd = 1), method = method, control = control, ...
  )
}

mean_losses <- function(loss, data = points) {
  function(u, v) {
    score <- function(i) u * data$a[i] + v * data$b[i]
    wrong <- function(margin) (margin < 0) + (margin == 0) / 2
    if (loss == "auc") {
      pairs <- expand.grid(which(data$y > 0), which(data$y < 0))
      misranked <- function(k) wrong(score(pairs[k, 1]) - score(pairs[k, 2]))
      return(over_rows(nrow(pairs), misranked) / nrow(pairs))
    }
    over_rows(nrow(data), function(i) {
      error <- data$real[i] - score(i)
      switch(loss,
        zero_one = wrong(data$y[i] * score(i)), hinge = pmax(1 - data$y[i] * score(i), 0),
        quantile = error * (0.8 - (error < 0))
      )
    }) / nrow(data)
  }
}

rule_truth <- function(loss, lambda = 20, data = points) {
  grid_posterior(list(midpoints(-5, 5, 150), midpoints(-5, 5, 152)), function(u, v) {
    dnorm(u, log = TRUE) + dnorm(v, log = TRUE) - lambda * mean_losses(loss, data)(u, v)
  })
}

for (loss in c("zero_one", "hinge", "auc", "quantile")) {
  test_that(paste("each method agrees with a grid integral of the", loss, "loss"), {
    # With so few rows every pair is counted. Two rows tie, and one is all zeros.
    data <- points[c(which(points$y > 0)[1:15], which(points$y < 0)[1:15]), ]
    data[1, c("a", "b")] <- data[16, c("a", "b")]
    data[2, c("a", "b")] <- 0
    truth <- rule_truth(loss, 15, data)
    fit <- function(method) {
      level <- if (loss == "quantile") list(quantile = 0.8)
      do.call(rule, c(list(loss, method, 15, data = data), level))
    }
    sampled <- fit("smc")
    expect_close(log_evidence(sampled), truth$log_evidence, 0.04, unit = 1)
    expect_close(coef(sampled), truth$mean, 0.08, unit = truth$sd)
    expect_close(posterior_sd(sampled), truth$sd, 0.06)
    # A step loss leaves a cone, which no Gaussian fits closely.
    slack <- if (loss %in% c("hinge", "quantile")) 0.03 else 0.3
    expect_close(log_evidence(fit("ep")), truth$log_evidence, slack, unit = 1)
    expect_close(coef(fit("ep")), truth$mean, slack, unit = truth$sd)
    expect_lt(log_evidence(fit("vb")), truth$log_evidence)
  })
}

test_that("EP is exact for a single term of any loss, however hot", {
  # The second row is all zeros, and only gives the other class.
  data <- data.frame(a = c(2, 0), b = 0, y = c(1, -1), real = c(1, 0))
  for (loss in c("zero_one", "hinge", "quantile")) {
    truth <- grid_posterior(list(midpoints(-8, 8, 8000)), function(u) {
      dnorm(u, log = TRUE) - 30 * mean_losses(loss, data)(u, 0)
    })
    control <- seeded_control(tolerance = 1e-12)
    level <- if (loss == "quantile") list(quantile = 0.8)
    fit <- do.call(rule, c(list(loss, "ep", 30, data = data, control = control), level))
    expect_close(
      c(log_evidence(fit), coef(fit)[1], posterior_sd(fit)[1]), unlist(truth[1:3]), 1e-3
    )
  }
})

test_that("EP is corrected where many rows cut the posterior off at one place", {
  data <- data.frame(y = 1, rare = seq(1, 30, length.out = 25))
  truth <- grid_posterior(list(midpoints(-2, 14, 2000)), function(slope) {
    dnorm(slope, 0, 2, log = TRUE) +
      over_rows(25, function(i) plogis(slope * data$rare[i], log.p = TRUE))
  })
  fit <- quietly(qb_glm(y ~ 0 + rare, data, binomial(), "ep", prior = qb_prior_normal(sd = 2)))
  expect_close(log_evidence(fit), truth$log_evidence, 0.03, unit = 1)
  expect_close(c(coef(fit), posterior_sd(fit)), c(truth$mean, truth$sd), 0.06, unit = truth$sd)
})

test_that("every stage of the path is the posterior at its temperature", {
  path <- rule("zero_one", "smc", 80)$tempering
  expect_gt(nrow(path), 2)
  expect_identical(path$lambda[nrow(path)], 80)
  for (k in seq_len(nrow(path))) {
    truth <- rule_truth("zero_one", path$lambda[k])
    risk <- sum(truth$weights * mean_losses("zero_one")(truth$points[, 1], truth$points[, 2]))
    expect_close(path$log_evidence[k], truth$log_evidence, 0.12, unit = 1)
    expect_close(path$loss[k], risk, 0.03)
    expect_close(path$kl[k], -path$lambda[k] * risk - truth$log_evidence, 0.15, unit = 1)
  }
})

test_that("the path and the evidence survive the funnel of a learnt scale", {
  for (family in list(gaussian(), Gamma("log"))) {
    fit <- function(...) quietly(qb_glm(mpg ~ ., mtcars, family, ..., control = seeded_control()))
    path <- fit("smc")$tempering
    late <- nrow(path) - 1:0
    expected <- vapply(path$alpha[late], function(a) log_evidence(fit("ep", alpha = a)), 0)
    expect_close(path$log_evidence[late], expected, 1, unit = c(0.6, 0.08))
  }
})

test_that("the stated errors match the spread over seeds", {
  found <- vapply(1:30, function(seed) {
    fit <- rule("zero_one", "smc", control = seeded_control(seed, iterations = 400))
    c(log_evidence(fit), coef(fit), qb_evidence(fit)$se, summary(fit)$coefficients$mcse)
  }, double(6))
  ratios <- sqrt(rowMeans(found[4:6, ]^2)) / apply(found[1:3, ], 1, sd)
  expect_close(log(ratios), double(3), log(1.5), unit = 1)
})

test_that("a user's model needs no gradient, and may have several modes and an edge", {
  log_lik <- function(x) {
    if (x > 3.1) -Inf else log(0.7 * dnorm(x, -3, 0.3) + 0.3 * dnorm(x, 3, 0.3))
  }
  truth <- grid_posterior(list(midpoints(-6, 3.1, 2000)), function(x) {
    vapply(x, log_lik, 0) + dnorm(x, 0, 4, log = TRUE)
  })
  fit <- qb_model(
    log_lik, start = 3, method = "smc", prior = qb_prior_normal(sd = 4), estimator = "mode",
    control = seeded_control(iterations = 500)
  )
  expect_close(log_evidence(fit), truth$log_evidence, 0.1, unit = 1)
  expect_close(mean(fit$posterior$draws > 0), sum(truth$weights[truth$points > 0]), 0.06, unit = 1)
  expect_close(coef(fit), -3 * 16 / 16.09, 1e-3)
  expect_error(
    qb_model(
      function(x) if (x == 0) 0 else -Inf, start = 0, method = "smc",
      prior = qb_prior_normal(sd = 10), control = seeded_control()
    ),
    "infinite loss", class = "qb_error"
  )
})

test_that("EP says when it has not converged, and names another method", {
  expect_warning(
    fit <- rule("zero_one", "ep", control = seeded_control(iterations = 2)), "not converge.*smc"
  )
  expect_false(fit$convergence$converged)
  expect_output(print(qb_evidence(fit)), "did not converge")
  expect_warning(hot <- rule("zero_one", "ep", 4000), "not converge.*smc")
  expect_true(all(is.finite(vcov(hot))))
})

test_that("SMC says when its runs disagree", {
  needles <- function(x) -1e3 * sum(abs(sin(20 * x)))
  seen <- capture_warnings(qb_model(
    needles, start = double(3), method = "smc", prior = qb_prior_normal(sd = 10),
    control = seeded_control(iterations = 100)
  ))
  expect_match(seen, "runs disagree|not converged")
})

test_that("a certificate is for the posterior that the fit keeps", {
  learn <- function(method) {
    qb_learn(mag > 4.6 ~ stations + depth, quakes, method = method, control = seeded_control())
  }
  fit <- learn("ep")
  counted <- setdiff(seq_len(1000), fit$aside)
  x <- model.matrix(fit)[counted, ]
  margins <- fit$response[counted] * drop(x %*% coef(fit)) / sqrt(rowSums((x %*% vcov(fit)) * x))
  expect_equal(qb_certify(fit)$empirical_risk, mean(pnorm(-margins)), tolerance = 1e-6)
  expect_gt(abs(qb_certify(fit)$kl - qb_certify(learn("vb"))$kl), 1e-3)
  expect_error(qb_certify(learn("smc")), "method", class = "qb_error")
})

for (method in c("ep", "smc")) {
  test_that(paste("every generic works on a fit by", method, "and threads change nothing"), {
    local_null_device()
    regress <- function(threads) {
      control <- seeded_control(threads = threads, iterations = 400)
      qb_glm(stations ~ mag, quakes[1:300, ], "negative_binomial", method, control = control)
    }
    fit <- regress(2)
    parts <- c("posterior", "evidence", "tempering")
    expect_identical(regress(1)[parts], fit[parts])
    vb <- qb_glm(stations ~ mag, quakes[1:300, ], "negative_binomial")
    expect_output(print(summary(fit)), substr(method_names[[method]], 1, 10))
    expect_close(loo::loo(fit)$estimates[1], loo::loo(vb)$estimates[1], 1, unit = 1)
    expect_close(unlist(predict(fit, quakes[1:2, ], interval = "credible")),
                 unlist(predict(vb, quakes[1:2, ], interval = "credible")), 0.1)
    expect_identical(posterior::variables(posterior::as_draws(fit))[3], "size")
    expect_identical(posterior::nchains(posterior::as_draws(fit)), if (method == "ep") 1L else 4L)
    expect_identical(generics::glance(fit)$method, method)
    expect_identical(generics::tidy(fit)$estimate, unname(coef(fit)))
    for (type in c("intervals", "marginals", "trace")) expect_gt(nrow(plot(fit, type)), 0)
    if (method == "smc") expect_identical(plot(fit, "tempering"), fit$tempering)
    if (method == "ep") expect_error(plot(fit, "tempering"), "smc", class = "qb_error")
  })
}

test_that("settings that the methods cannot honour are refused", {
  expect_error(rule("hinge", "ep", covariance = "diagonal"), "Only variational", class = "qb_error")
  expect_error(rule("hinge", "smc", control = seeded_control(chains = 1)), "at least 2")
  expect_error(rule("hinge", "smc", control = seeded_control(iterations = 1e9)), "above the limit")
  expect_error(qb_model(function(x) -x^2, start = 0, method = "ep"), "smc", class = "qb_error")
})
