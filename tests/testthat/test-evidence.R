# Every family, with weights, an offset and a temperature, against densities written out here.

rows <- withr::with_seed(1, data.frame(
  x = rnorm(14), shift = rnorm(14, sd = 0.2), w = rep(c(1, 2, 0, 3, 1, 1, 2), 2),
  real = rnorm(14, 0.5), count = rnbinom(14, 2, mu = 3), positive = rgamma(14, 3, 2),
  hits = rbinom(14, 4, 0.6), level = rep_len(c(1, 2, 3, 3), 14)
))
alpha <- 0.7
slope_axis <- midpoints(-3, 3)
spread <- with(rows[rows$w > 0, ], mad(real - shift))

# `density(i, eta, ...)` is row i's weighted log likelihood; `prior` is that of the dots.
cases <- list(
  known = list(
    formula = real ~ 0 + x, family = gaussian(), sigma = 1.5,
    density = function(i, eta) dnorm(rows$real[i], eta, 1.5 / sqrt(rows$w[i]), log = TRUE)
  ),
  unknown = list(
    formula = real ~ 0 + x, family = gaussian(), axes = list(midpoints(-4, 4)),
    density = function(i, eta, s) dnorm(rows$real[i], eta, exp(s) / sqrt(rows$w[i]), log = TRUE),
    prior = function(s) dgamma(exp(-2 * s), 1e-3, 1e-14, log = TRUE) - 2 * s + log(2)
  ),
  logit = list(
    formula = cbind(hits, 4 - hits) ~ 0 + x, family = binomial(),
    density = function(i, eta) rows$w[i] * dbinom(rows$hits[i], 4, plogis(eta), log = TRUE)
  ),
  probit = list(
    formula = cbind(hits, 4 - hits) ~ 0 + x, family = binomial("probit"),
    density = function(i, eta) rows$w[i] * dbinom(rows$hits[i], 4, pnorm(eta), log = TRUE)
  ),
  poisson = list(
    formula = count ~ 0 + x, family = poisson(),
    density = function(i, eta) rows$w[i] * dpois(rows$count[i], exp(eta), log = TRUE)
  ),
  negative_binomial = list(
    formula = count ~ 0 + x, family = "negative_binomial", axes = list(midpoints(-6, 10)),
    density = function(i, eta, s) {
      rows$w[i] * dnbinom(rows$count[i], exp(s), mu = exp(eta), log = TRUE)
    },
    prior = function(s) dnorm(s, 1, 3, log = TRUE)
  ),
  gamma = list(
    formula = positive ~ 0 + x, family = Gamma("log"), axes = list(midpoints(-4, 5)),
    density = function(i, eta, s) {
      rows$w[i] * dgamma(rows$positive[i], exp(s), exp(s - eta), log = TRUE)
    },
    prior = function(s) dnorm(s, 1, 3, log = TRUE)
  ),
  student = list(
    formula = real ~ 0 + x, family = "student",
    axes = list(midpoints(-3, 2, 25), midpoints(-5, 8, 15)),
    density = function(i, eta, s, df) {
      rows$w[i] * (dt((rows$real[i] - eta) / exp(s), 1 + exp(df), log = TRUE) - s)
    },
    prior = function(s, df) dnorm(s, log(spread), 5, TRUE) + dnorm(df, log(5), 1.5, TRUE)
  ),
  ordinal = list(
    formula = level ~ x, family = "ordinal",
    axes = list(midpoints(-3, 5, 25), midpoints(-5, 3, 25)),
    density = function(i, eta, intercept, gap) {
      below <- list(0, plogis(-eta - intercept), plogis(exp(gap) - eta - intercept), 1)
      rows$w[i] * log(below[[rows$level[i] + 1]] - below[[rows$level[i]]])
    },
    prior = function(intercept, gap) {
      totals <- tapply(rows$w, rows$level, sum) + 0.5
      raw <- log(diff(qlogis(cumsum(totals)[1:2] / sum(totals))))
      dnorm(intercept, 0.2, 1.5, TRUE) + dnorm(gap, raw, 2, TRUE)
    }
  )
)

fit_case <- function(case, method, ...) {
  quietly(do.call(qb_glm, list(
    case$formula, rows, case$family, method, alpha = alpha, sigma = case$sigma, weights = rows$w,
    offset = rows$shift, prior = qb_prior_normal(0.2, 1.5), control = seeded_control(), ...
  )))
}

log_joint <- function(case) {
  counted <- which(rows$w > 0)
  function(slope, ...) {
    dnorm(slope, 0.2, 1.5, log = TRUE) + (if (is.null(case$prior)) 0 else case$prior(...)) +
      alpha * over_rows(length(counted), function(k) {
        case$density(counted[k], slope * rows$x[counted[k]] + rows$shift[counted[k]], ...)
      })
  }
}

test_that("every family has a case", {
  titles <- vapply(cases, function(case) find_family(check_family(case$family))$title, "")
  expect_setequal(unname(titles), unname(vapply(core_families(), `[[`, "", "title")))
})

for (name in names(cases)) {
  test_that(paste("each method finds the evidence and the moments of the case", name), {
    case <- cases[[name]]
    truth <- grid_posterior(c(list(slope_axis), case$axes), log_joint(case))
    for (method in c("ep", "smc")) {
      fit <- fit_case(case, method)
      expect_close(log_evidence(fit), truth$log_evidence, 0.05, unit = 1)
      expect_close(coef(fit), truth$mean[1], 0.08, unit = truth$sd[1])
      expect_close(posterior_sd(fit), truth$sd[1], 0.06)
    }
    for (method in c("vb", "svb")) {
      bound <- qb_evidence(fit_case(case, method))
      expect_lte(bound$log_evidence, truth$log_evidence + 3 * bound$se + 1e-6)
      expect_gt(bound$log_evidence, truth$log_evidence - 0.5)
    }
  })
}

test_that("EP and SMC integrate out the noise and a family's parameters", {
  for (name in c("unknown", "gamma", "student")) {
    truth <- grid_posterior(c(list(slope_axis), cases[[name]]$axes), log_joint(cases[[name]]))
    for (method in c("ep", "smc")) {
      draws <- withr::with_seed(1, posterior::as_draws_matrix(fit_case(cases[[name]], method)))
      expect_close(mean(log(draws[, 2])), truth$mean[2], 0.1, unit = truth$sd[2])
      expect_close(sd(log(draws[, 2])), truth$sd[2], 0.08)
    }
  }
})

test_that("the mode is the joint density's, whatever the method", {
  for (name in c("poisson", "gamma", "ordinal")) {
    case <- cases[[name]]
    energy <- function(x) -do.call(log_joint(case), as.list(x))
    mode <- nlminb(double(1 + length(case$axes)), energy)$par
    for (method in c("vb", "ep")) {
      fit <- fit_case(case, method, estimator = "mode")
      expect_close(c(coef(fit), fit$own_estimate), mode, 1e-3, unit = 1)
    }
  }
})

test_that("the default prior's correlations enter the evidence", {
  fit <- function(method) {
    qb_glm(mpg ~ wt * factor(cyl), mtcars, method = method, sigma = 3, control = seeded_control())
  }
  prior <- fit("vb")$prior$coded
  x <- model.matrix(~ wt * factor(cyl), mtcars)
  root <- chol(tcrossprod(x %*% prior$root) + diag(9, 32))
  errors <- backsolve(root, mtcars$mpg - x %*% prior$mean, transpose = TRUE)
  truth <- sum(dnorm(errors, log = TRUE)) - sum(log(diag(root)))
  expect_close(c(log_evidence(fit("vb")), log_evidence(fit("ep"))), rep(truth, 2), 1e-5, unit = 1)
  expect_close(c(log_evidence(fit("svb")), log_evidence(fit("smc"))), rep(truth, 2), 0.05, unit = 1)
})

test_that("the evidence says what it is", {
  expect_output(print(qb_evidence(fit_case(cases$logit, "vb"))), "at least.*lower bound")
  expect_output(print(qb_evidence(fit_case(cases$logit, "ep"))), "about.*estimate, by expectation")
  expect_output(print(qb_evidence(fit_case(cases$logit, "smc"))), "Carlo error.*an estimate")
  expect_error(qb_evidence(fit_case(cases$logit, "mcmc")), "smc", class = "qb_error")
  expect_error(qb_evidence(lm(mpg ~ wt, mtcars)), "qb_glm", class = "qb_error")
})

test_that("calibrating a fit leaves its evidence alone", {
  fit <- briefly(qb_glm(stations ~ mag, quakes, poisson(), "svb", control = seeded_control()))
  expect_identical(qb_evidence(qb_calibrate(fit)), qb_evidence(fit))
})
