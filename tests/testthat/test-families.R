# Each test runs over every family, so a new one is tested by being added.

# A stored family, with values of its own parameters and responses that it accepts.
family_case <- function(entry) {
  y <- if (!is.null(entry$absorbs_intercept)) 1:4 else c(1, 3, 70, 0, exp(-1))
  refused <- function(value) {
    check <- function(valid, wanted) stopifnot(valid)
    inherits(try(if (!is.null(entry$code)) entry$code(value, check), silent = TRUE), "try-error")
  }
  y <- as.double(Filter(Negate(refused), y))
  family <- named_family(entry$family)
  family$link <- entry$link
  learnt <- if (!is.null(entry$learnt)) entry$learnt(y, 0, 1 + 0 * y, list(levels = letters[1:4]))
  family$learnt <- learnt
  nuisance <- 0.3 * seq_along(learnt$prior$mean)
  parameters <- function(nuisance) {
    if (is.null(learnt)) {
      return(list(sigma = 1))
    }
    entry$natural(t(c(if (!is.null(entry$absorbs_intercept)) 0, nuisance)), learnt)
  }
  list(y = y, nuisance = nuisance, parameters = parameters, loss = core_likelihood(family))
}

# The sum or the integral of f over the responses.
over_responses <- function(entry, case, f) {
  sample <- withr::with_seed(1, entry$draw(rep(0.5, 5000), case$parameters(case$nuisance), list()))
  if (all(sample == round(sample))) {
    return(sum(f(min(sample):(if (max(sample) > 4) 500 else max(sample)))))
  }
  integrate(f, if (min(sample) > 0) 0 else -Inf, Inf, rel.tol = 1e-9)$value
}

test_that("every likelihood of the core is a family or a loss for rules", {
  cores <- vapply(core_families(), `[[`, "", "core")
  expect_setequal(cpp_likelihood_names(), c(cores, "quasipoisson", "zero_one", "hinge", "quantile"))
})

for (name in names(core_families())) {
  entry <- families[[name]]

  test_that(paste("the core's", name, "loss and its gradients agree with R's density"), {
    case <- family_case(entry)
    grid <- expand.grid(y = case$y, mean = c(-2, 0.7), sd = c(0, 0.01, 0.3, 1.2))
    z <- seq(-9, 9, by = 0.01)
    expected <- function(k, shift = 0, nuisance = case$nuisance) {
      eta <- grid$mean[k] + shift + grid$sd[k] * z
      -sum(entry$log_density(grid$y[k], eta, case$parameters(nuisance), list()) * dnorm(z)) * 0.01
    }
    for (kernels in c("auto", "portable")) {
      core <- function(k, nuisance = case$nuisance) {
        moments <- cbind(grid$mean[k], grid$sd[k]^2)
        control <- qb_control(kernels = kernels)
        cpp_expected_losses(c(case$loss, list(nuisance = nuisance)), grid$y[k], moments, control)
      }
      for (k in seq_len(nrow(grid))) {
        at <- vapply(c(-1e-3, 0, 1e-3), expected, 0, k = k)
        # The core may leave out a term of the response alone.
        first <- match(grid$y[k], grid$y)
        constant <- if (length(case$nuisance) == 0) core(first)[1] - expected(first) else 0
        own_slopes <- vapply(seq_along(case$nuisance), function(l) {
          step <- 1e-4 * (seq_along(case$nuisance) == l)
          (expected(k, 0, case$nuisance + step) - expected(k, 0, case$nuisance - step)) / 2e-4
        }, 0)
        wanted <- c(at[2] + constant, (at[3] - at[1]) / 2e-3, sum(at * c(1, -2, 1)) / 1e-6)
        got <- c(core(k), attr(core(k), "nuisance_slope"))
        expect_lt(max(abs(got - c(wanted, own_slopes)) / (1 + abs(got))), 1e-5)
      }
    }
  })

  test_that(paste("the", name, "family's draws, moments and divergences follow its density"), {
    case <- family_case(entry)
    par <- case$parameters(case$nuisance + 1)
    case$nuisance <- case$nuisance + 1
    log_density <- function(y, eta = 0.5) entry$log_density(y, eta + 0 * y, par, list())
    mean_of <- function(f) over_responses(entry, case, function(y) f(y) * exp(log_density(y)))
    expect_equal(mean_of(function(y) 1), 1, tolerance = 1e-6)
    mu <- if (is.null(entry$mean)) make.link(entry$link)$linkinv(0.5) else entry$mean(0.5, par)
    expect_equal(mean_of(identity), mu, tolerance = 1e-6)
    variance <- mean_of(function(y) (y - mu)^2)
    if (!is.null(entry$variance)) expect_equal(entry$variance(mu, par), variance, tolerance = 1e-5)
    draws <- withr::with_seed(2, entry$draw(rep(0.5, 1e5), par, list()))
    expect_lt(abs(mean(draws) - mu), 4 * sqrt(variance / 1e5))
    expect_equal(var(draws), variance, tolerance = 0.05)
    for (truth in c(0.45, -1)) {
      ratio <- function(y) log_density(y, truth) - log_density(y)
      expect_equal(entry$kl(0.5, truth, par), -mean_of(ratio), tolerance = 1e-3)
      affinity <- over_responses(entry, case, function(y) exp(log_density(y) + 0.7 * ratio(y)))
      expect_equal(entry$log_affinity(0.5, truth, par, 0.3), log(affinity), tolerance = 1e-3)
    }
    deviance <- function(y, eta) entry$deviance(y, make.link(entry$link)$linkinv(eta), eta, par)
    y <- case$y[1]
    expect_equal(deviance(y, 0.5) - deviance(y, -1), 2 * (log_density(y, -1) - log_density(y)))
  })

  test_that(paste("the", name, "family's site has a positive weight, and bounds its loss"), {
    case <- family_case(entry)
    grid <- expand.grid(y = case$y, mean = c(-4, 0.7, 3), variance = c(0, 0.5))
    at <- function(...) {
      loss <- c(case$loss, list(nuisance = case$nuisance, ...))
      cpp_expected_losses(loss, grid$y, as.matrix(grid[-1]), qb_control())
    }
    expect_gt(min(at(site = TRUE)[, 3]), 0)
    expect_gt(min(at(site = TRUE)[, 1] - at()[, 1]), -1e-9)
  })
}

test_that("asking a family for what it lacks names both", {
  expect_error(qb_complete(volcano, family = Gamma("log")), "must be one of.*It is Gamma")
  expect_error(predict(qb_glm(mpg ~ wt, mtcars), type = "class"), "gaussian family has no levels")
  expect_error(qb_glm(mpg ~ wt, mtcars, Gamma()), "Gamma \\(log\\)")
  expect_error(qb_complete(volcano, sigma = 1, family = "student"), "student family.*sigma")
})

test_that("a draw of no counts is numeric, and one of an overflowing mean is infinite", {
  expect_identical(families$poisson$draw(double()), integer())
  expect_identical(withr::with_seed(1, families$poisson$draw(c(-Inf, 1000))), c(0, Inf))
})
