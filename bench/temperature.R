# Temperatures chosen from the data in regression: SafeBayes and calibration.

source(file.path("bench", "tools.R"))

# Half of the rows are all zeros, so the noise is not even.
wrong_model_risks <- function(prior) {
  truth <- rep(c(0.1, 0), c(4, 46))
  x <- matrix(rnorm(100 * 50), 100)
  easy <- runif(100) < 0.5
  data <- data.frame(y = x %*% truth + rnorm(100, sd = sqrt(1 / 20)), x) * !easy
  sapply(list(1, "auto"), function(alpha) {
    (1 / 20 + sum((coef(qb_glm(y ~ 0 + ., data, alpha = alpha, prior = prior)) - truth)^2)) / 2
  })
}
priors <- list(default = qb_prior_normal(), "N(0, 1/40)" = qb_prior_normal(sd = sqrt(1 / 40)))
report("The wrong model, 50 runs", lapply(names(priors), function(name) {
  risks <- rowMeans(each_seed(1:50, function() wrong_model_risks(priors[[name]])))
  list(prior = name, "risk at alpha = 1" = risks[1], auto = risks[2], ratio = risks[2] / risks[1])
}))

slope_models <- list(
  "uneven noise" = function(x) qb_glm(y ~ x, data.frame(x, y = x + rnorm(200) * (0.3 + abs(x)))),
  "median regression" = function(x) qb_learn(y ~ x, data.frame(x, y = x + rnorm(200)), "quantile")
)
report("A slope's 95% interval, 1,000 runs", lapply(names(slope_models), function(name) {
  holds <- function(fit) prod(confint(fit, "x") - 1) < 0
  runs <- each_seed(1:1000, function() {
    fit <- slope_models[[name]](rnorm(200))
    c(holds(fit), holds(qb_calibrate(fit, "x")))
  })
  list(design = name, uncalibrated = mean(runs[1, ]), calibrated = mean(runs[2, ]))
}))
