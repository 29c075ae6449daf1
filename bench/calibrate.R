# The coverage of 95% intervals on a slope under a wrong model, and their width under a right one.

source(file.path("bench", "tools.R"))

utils::data("NMES1988", package = "AER")
cases <- list(
  visits = list(formula = visits ~ chronic + age, data = NMES1988, family = poisson()),
  diamonds = list(formula = price ~ carat, data = ggplot2::diamonds, family = gaussian())
)

three_fits <- function(formula, data, family) {
  fit <- silently(qb_glm(formula, data, family))
  list(
    plain = fit, calibrated = qb_calibrate(fit),
    auto = silently(qb_glm(formula, data, family, alpha = "auto"))
  )
}

report("400 resampled rows, 500 times", Map(function(case, name) {
  truth <- coef(glm(case$formula, case$family, case$data))[[2]]
  covered <- each_seed(1:500, function() {
    rows <- case$data[sample(nrow(case$data), 400, TRUE), ]
    vapply(three_fits(case$formula, rows, case$family), function(fit) {
      prod(confint(fit)[2, ] - truth) < 0
    }, NA)
  })
  c(list(data = name), as.list(rowMeans(covered)))
}, cases, names(cases)))

draws <- list(
  gaussian = function(eta) rnorm(length(eta), eta),
  binomial = function(eta) rbinom(length(eta), 1, plogis(eta)),
  poisson = function(eta) rpois(length(eta), exp(eta))
)
report("Width over the plain fit's, for a right model of 200 rows", Map(function(draw, family) {
  widths <- each_seed(1:50, function() {
    data <- data.frame(a = rnorm(200), b = rnorm(200))
    data$y <- draw(0.5 * data$a)
    sds <- vapply(three_fits(y ~ a + b, data, family), function(fit) sqrt(diag(vcov(fit))), 1:3 / 1)
    colMeans(sds / sds[, 1])
  })
  c(list(family = family), as.list(rowMeans(widths)[-1]))
}, draws, names(draws)))

set.seed(1)
x <- matrix(rnorm(2e5 * 20), ncol = 20)
y <- draws$binomial(x[, 1])
fitting <- function() qb_glm(y ~ x, family = binomial())
fit <- fitting()
report("Seconds for a logistic regression of 200,000 x 20", list(as.list(race(
  fit = fitting, calibration = function() qb_calibrate(fit),
  `with 1,000 clusters` = function() qb_calibrate(fit, clusters = rep(1:1000, 200)), runs = 11
))))
