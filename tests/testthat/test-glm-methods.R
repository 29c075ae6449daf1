data <- regression_data()

test_that("a Gaussian response with known noise equals the closed form", {
  x <- model.matrix(~ a + b + g, data)
  prior <- qb_prior_normal(mean = 0.2, sd = c(3, 1, 0.5, 2, 0.1))
  for (alpha in c(0.1, 0.5, 1, 2)) {
    precision <- alpha / 0.49 * crossprod(x) + diag(prior$sd^-2)
    mean <- drop(solve(precision, alpha / 0.49 * crossprod(x, data$y) + 0.2 / prior$sd^2))
    covariances <- list(
      full = solve(precision), diagonal = diag(1 / diag(precision)),
      isotropic = diag(5) / mean(diag(precision))
    )
    for (kind in names(covariances)) {
      fit <- quietly(
        qb_glm(y ~ a + b + g, data, alpha = alpha, sigma = 0.7, covariance = kind, prior = prior)
      )
      expect_equal(coef(fit), mean, tolerance = 1e-8)
      expect_equal(unname(vcov(fit)), unname(covariances[[kind]]), tolerance = 1e-8)
    }
  }
})

test_that("the default prior is the one documented, and a diagonal fit is diagonal as coded", {
  x <- cbind(1, data$a - mean(data$a))
  spread <- function(x) sqrt(mean((x - mean(x))^2))
  sd <- 2.5 * spread(data$y) / c(1, spread(data$a))
  centred <- solve(
    crossprod(x) / 400 + diag(sd^-2), crossprod(x, data$y) / 400 + c(mean(data$y), 0) / sd^2
  )
  fit <- qb_glm(y ~ a, data, sigma = 20, covariance = "diagonal")
  expect_equal(unname(coef(fit)), c(centred[1] - mean(data$a) * centred[2], centred[2]))
  expect_equal(vcov(fit)[1, 2], 0)
})

for (family in list(binomial(), binomial("probit"), poisson())) {
  test_that(paste("each method agrees with a grid integral under the", family$link, "link"), {
    small <- transform(data[1:40, ], r = if (family$link == "log") count else hit, a = a - 3)
    grid <- as.matrix(expand.grid(seq(-3, 3, 0.03), seq(-3, 4, 0.03)))
    mu <- family$linkinv(tcrossprod(cbind(1, small$a), grid))
    log_lik <- if (family$link == "log") dpois(small$r, mu, TRUE) else dbinom(small$r, 1, mu, TRUE)
    exact <- cov.wt(
      grid, exp(0.6 * colSums(matrix(log_lik, 40)) - rowSums(grid^2) / 8), method = "ML"
    )
    for (method in c("vb", "svb", "mcmc")) {
      fit <- quietly(
        qb_glm(
          r ~ a, small, family, method, alpha = 0.6, prior = qb_prior_normal(sd = 2),
          control = qb_control(seed = 1)
        )
      )
      expect_lt(
        max(abs(coef(fit) - exact$center) / sqrt(diag(exact$cov))),
        if (method == "vb") 0.01 else 0.06
      )
      expect_close(posterior_sd(fit), sqrt(diag(exact$cov)), 0.05)
    }
  })
}

test_that("with unknown noise, the sampler gives Student's t and VB gives lm's errors", {
  small <- data[1:9, ]
  reference <- lm(y ~ b, small)
  flat <- qb_prior_normal(sd = 1e4)
  expect_close(vcov(qb_glm(y ~ b, small, prior = flat)), vcov(reference), 2e-3)
  fit <- qb_glm(
    y ~ b, small, method = "mcmc", prior = flat, control = qb_control(seed = 1, iterations = 8000)
  )
  expect_close(confint(fit), confint(reference), 0.15, unit = posterior_sd(reference))
  squares <- deviance(reference) / posterior::extract_variable(posterior::as_draws(fit), "sigma")^2
  expect_close(c(mean(squares), var(squares)), c(7, 14), 0.05)
})

test_that("the objective never worsens, however wide the posterior", {
  for (covariance in c("full", "diagonal", "isotropic")) {
    fit <- quietly(
      qb_glm(
        a > 3 ~ a + g, data, binomial(), covariance = covariance, prior = qb_prior_normal(sd = 30),
        control = sweeps(40)
      )
    )
    expect_lt(max(diff(fit$trace$objective)), 1e-9)
  }
})

test_that("stochastic VB on minibatches finds what VB does, in each family of covariances", {
  large <- regression_data(2000)
  large <- large[order(large$hit), ]
  for (covariance in c("full", "diagonal", "isotropic")) {
    vb <- qb_glm(hit ~ a + b + g, large, binomial(), covariance = covariance)
    svb <- update(vb, method = "svb", control = qb_control(seed = 1, batch_size = 50))
    expect_lt(mean_error(svb, vb), 0.15)
    expect_close(vcov(svb), vcov(vb), 0.1, unit = covariance_unit(vcov(vb)))
  }
})

test_that("the theorem's algorithm is the one stated, and stays within its bound", {
  small <- transform(data[1:60, ], a = a - 3)
  x <- cbind(1, small$a)
  objective <- function(fit) {
    moments <- cbind(x %*% coef(fit), rowSums((x %*% vcov(fit)) * x))
    0.5 * sum(cpp_expected_losses(core_loss("logit"), small$hit + 0, moments, qb_control())[, 1]) +
      (sum(diag(vcov(fit))) + sum(coef(fit)^2) - log(det(vcov(fit)))) / 2
  }
  vb <- quietly(qb_glm(hit ~ a, small, binomial(), alpha = 0.5, prior = qb_prior_normal(sd = 1)))
  project <- function(steps, radius = 2) {
    control <- qb_control(
      seed = 1, iterations = steps, projected = list(radius = radius, floor = 0.1)
    )
    quietly(update(vb, method = "svb", control = control))
  }
  fits <- lapply(c(100, 10000), project)
  gaps <- sapply(fits, objective) - objective(vb)
  lipschitz <- 0.5 * sum(sqrt(rowSums(x^2))) * sqrt(3) + 2 + sqrt(2) / 0.1
  expect_equal(fits[[1]]$guarantee$gap, 2 * lipschitz * sqrt(2 / 100))
  expect_true(all(gaps > 0 & gaps < sapply(fits, function(fit) fit$guarantee$gap)))
  expect_lt(gaps[2], gaps[1] / 10)
  tight <- project(1000, radius = 0.3)$posterior
  expect_lte(sum(tight$mean^2, tight$root^2), 0.3^2)
  expect_gt(min(diag(tight$root)), 0.1 - 1e-12)
  expect_identical(tight$root[1, 2], 0)
})

test_that("the check tells an exact, a good and a poor approximation apart", {
  check <- function(...) summary(qb_glm(y ~ a + I(a^2), data, ..., control = qb_control(seed = 1)))
  expect_output(print(check(sigma = 1)), "is exact")
  expect_lt(check()$pareto_k, 0.5)
  expect_gt(check(covariance = "diagonal")$pareto_k, 0.5)
  expect_output(print(check(covariance = "diagonal")), "mcmc")
})

test_that("tempered loo agrees with refitting", {
  small <- data[1:25, ]
  prior <- qb_prior_normal(sd = 2)
  for (method in c("vb", "mcmc")) {
    fit <- qb_glm(
      y ~ a + b, small, method = method, alpha = 0.4, sigma = 1, prior = prior,
      control = qb_control(seed = 1)
    )
    refitted <- sapply(1:25, function(i) {
      new <- predict(
        update(fit, data = small[-i, ], method = "vb"), small[i, ], interval = "prediction"
      )
      dnorm(small$y[i], new$fit, new$se, log = TRUE)
    })
    result <- loo::loo(fit)
    expect_lt(max(abs(result$pointwise[, "elpd_loo"] - refitted)), 0.08)
    expect_output(print(result), "elpd_loo")
  }
})

test_that("loo's likelihood is the family's", {
  many <- transform(regression_data(1000), trials = count + 2, wins = pmin(count, 2))
  models <- list(
    list(cbind(wins, trials - wins) ~ a, binomial("probit")), list(count ~ a, poisson())
  )
  for (model in models) {
    result <- loo::loo(qb_glm(model[[1]], many, model[[2]], control = qb_control(seed = 1)))
    # Leaving out adds about 4, which a share of the total would not show.
    expect_close(result$estimates["looic", 1], AIC(glm(model[[1]], model[[2]], many)), 2, unit = 1)
  }
})

test_that("an offset that is a one-column matrix acts as the vector does", {
  data <- transform(regression_data(), scaled = c(scale(b)))
  plain <- qb_glm(count ~ a + offset(scaled), data, poisson(), control = qb_control(seed = 1))
  column <- update(plain, count ~ a + offset(scale(b)))
  expect_equal(simulate(column, 2, seed = 1), simulate(plain, 2, seed = 1))
  expect_equal(qb_renyi(column, c(0, 0.5)), qb_renyi(plain, c(0, 0.5)))
})
