# Expectation propagation, sequential Monte Carlo and the evidence. The arguments pick among the
# parts: ep, evidence, sonar, steps and real.

source(file.path("bench", "tools.R"))

logistic <- function(data, method, seed = 1, ...) {
  silently(qb_glm(
    y ~ ., data, binomial(), method, prior = qb_prior_normal(sd = 2.5),
    control = qb_control(seed = seed, ...)
  ))
}

sds <- function(fit) sqrt(diag(vcov(fit)))
worst_mean <- function(fit, reference) max(abs(coef(fit) - coef(reference)) / sds(reference))

ep_row <- function(name) {
  data <- classification(name)
  long <- cached(paste0("long-", name), function() {
    fit <- logistic(data, "mcmc", iterations = 25000, warmup = 1000)
    list(mean = coef(fit), sd = sds(fit), ess = min(fit$convergence$diagnostics$ess))
  })
  worst <- function(method) max(abs(coef(logistic(data, method)) - long$mean) / long$sd)
  seconds <- race(
    ep = function() for (run in 1:10) logistic(data, "ep"),
    vb = function() for (run in 1:10) logistic(data, "vb")
  ) / 10
  list(
    data = name, "worst mean" = worst("ep"), "VB's" = worst("vb"),
    "sampler's error" = 1 / sqrt(long$ess),
    "sd ratio" = median(sds(logistic(data, "ep")) / long$sd),
    "VB's ratio" = median(sds(logistic(data, "vb")) / long$sd), seconds = seconds[[1]],
    "times VB's" = seconds[[1]] / seconds[[2]]
  )
}

# `fit(seed)` is by SMC.
spread_row <- function(name, fit, truth, seeds = 1:40) {
  found <- each_seed(seeds, function() unlist(qb_evidence(fit(sample.int(1e6, 1)))[1:2]))
  list(
    model = name, truth = sprintf("%.3f", truth), mean = sprintf("%.3f", mean(found[1, ])),
    "worst error" = max(abs(found[1, ] - truth)), spread = sd(found[1, ]),
    "stated error" = sqrt(mean(found[2, ]^2))
  )
}

# `log_lik(a, b)` is vectorised, and the prior is N(0, sd^2).
grid_integral <- function(log_lik, sd, count = 1000) {
  axis <- sd * (12 * (seq_len(count) - 0.5) / count - 6)
  points <- as.matrix(expand.grid(axis, axis + 0.001 * sd))
  values <- log_lik(points[, 1], points[, 2]) + rowSums(dnorm(points, 0, sd, log = TRUE))
  total <- matrixStats::logSumExp(values)
  mean <- colSums(exp(values - total) * points)
  list(
    log_evidence = total + 2 * log(12 * sd / count), mean = mean,
    sd = sqrt(colSums(exp(values - total) * sweep(points, 2, mean)^2))
  )
}

summed <- function(count, term) Reduce(function(total, i) total + term(i), seq_len(count), 0)

evidence_rows <- function() {
  motors <- data.frame(scale(mtcars))
  root <- chol(tcrossprod(model.matrix(mpg ~ ., motors)) + diag(0.16, 32))
  linear <- sum(dnorm(backsolve(root, motors$mpg, transpose = TRUE), log = TRUE) - log(diag(root)))
  gears <- data.frame(y = mtcars$am, x = motors$wt)
  logit <- grid_integral(function(a, b) {
    summed(32, function(i) plogis((2 * gears$y[i] - 1) * (a + b * gears$x[i]), log.p = TRUE))
  }, 2.5, 300)
  list(
    spread_row("linear, 11 coefficients", truth = linear, function(seed) {
      qb_glm(
        mpg ~ ., motors, method = "smc", sigma = 0.4, prior = qb_prior_normal(sd = 1),
        control = qb_control(seed = seed)
      )
    }),
    spread_row("logistic, 2", function(seed) logistic(gears, "smc", seed), logit$log_evidence)
  )
}

step_rows <- function() {
  data <- classification("pima")[1:200, c("y", "glucose")]
  errors <- function(a, b) summed(200, function(i) (a + b * data$glucose[i] > 0) != data$y[i])
  lapply(c(50, 200, 800), function(lambda) {
    truth <- grid_integral(function(a, b) -lambda * errors(a, b) / 200, 1)
    fit <- function(seed, method = "smc") {
      silently(qb_learn(
        y ~ glucose, data, lambda = lambda, certify = FALSE, prior = qb_prior_normal(sd = 1),
        method = method, control = qb_control(seed = seed)
      ))
    }
    error <- function(method) max(abs(coef(fit(1, method)) - truth$mean) / truth$sd)
    c(
      spread_row(paste("lambda =", lambda), fit, truth$log_evidence),
      "worst mean" = error("smc"), "VB's" = error("vb")
    )
  })
}

real_row <- function(name, formula, data, family) {
  fit <- function(method, ...) {
    silently(qb_glm(formula, data, family, method, control = qb_control(seed = 1, ...)))
  }
  long <- fit("mcmc", iterations = 10000, warmup = 1000)
  fits <- lapply(c(VB = "vb", EP = "ep", SMC = "smc"), fit)
  c(
    data = name, evidence = lapply(fits, function(x) sprintf("%.2f", qb_evidence(x)$log_evidence)),
    "worst mean" = lapply(fits, worst_mean, long)
  )
}

parts <- list(
  ep = function() lapply(c("pima", "sonar", "spam"), ep_row),
  evidence = evidence_rows,
  sonar = function() {
    data <- classification("sonar")
    row <- spread_row("sonar", function(seed) logistic(data, "smc", seed), NA, 1:20)
    list(c(row[-c(2, 4)], seconds = race(function() logistic(data, "smc"), runs = 3)))
  },
  steps = step_rows,
  real = function() {
    list(
      real_row("quine, negative binomial", Days ~ ., MASS::quine, "negative_binomial"),
      real_row("stackloss, Student", stack.loss ~ ., stackloss, "student"),
      real_row("birthwt, logistic", low ~ . - bwt, MASS::birthwt, binomial()),
      real_row("mtcars, ordinal", ordered(carb) ~ wt + hp, mtcars, "ordinal"),
      real_row("swiss, Gaussian", Fertility ~ ., swiss, gaussian())
    )
  }
)
asked <- commandArgs(TRUE)
for (name in if (length(asked) > 0) asked else names(parts)) report(name, parts[[name]]())
