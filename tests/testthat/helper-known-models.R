# Models of a user's own whose posterior under a flat prior is known. Each is made in a given
# `unit`, and has a `log_lik`, a `start`, and the true `mean` and `sd`.

# The coefficients and the log of the noise's standard deviation, in closed form.
known_regression <- function(x, y, start) {
  parts <- qr(x, tol = 0)
  freedom <- nrow(x) - ncol(x)
  squares <- sum(qr.resid(parts, y)^2)
  last <- ncol(x) + 1
  list(
    log_lik = function(p) dnorm(y, x %*% p[-last], exp(p[last]), log = TRUE), start = start,
    mean = c(qr.coef(parts, y), (log(squares / 2) - digamma(freedom / 2)) / 2),
    sd = sqrt(c(diag(chol2inv(qr.R(parts))) * squares / (freedom - 2), trigamma(freedom / 2) / 4))
  )
}

# Two parameters, by quadrature over a box that holds the posterior.
known_by_grid <- function(log_lik, start, first, second) {
  points <- as.matrix(expand.grid(lapply(list(first, second), function(ends) {
    seq(ends[1], ends[2], length.out = 70)
  })))
  heights <- apply(points, 1, function(p) sum(log_lik(p)))
  weights <- proportions(exp(heights - max(heights)))
  mean <- colSums(weights * points)
  sd <- sqrt(colSums(weights * sweep(points, 2, mean)^2))
  list(log_lik = log_lik, start = start, mean = mean, sd = sd)
}

known_logistic <- function(unit, start) {
  x <- unit * infert$spontaneous
  log_lik <- function(p) plogis((2 * infert$case - 1) * (p[1] + p[2] * x), log.p = TRUE)
  known_by_grid(log_lik, start, c(-2.6, -0.2), c(0, 2.3) / unit)
}

known_models <- list(
  normal = function(unit) {
    known_regression(matrix(1, 100), unit * c(Nile), c(900 * unit, 5 + log(unit)))
  },
  normal_from_zeros = function(unit) known_regression(matrix(1, 100), unit * c(Nile), c(0, 0)),
  normal_from_afar = function(unit) known_regression(matrix(1, 70), unit * precip, c(-1e7, -4)),
  slopes = function(unit) {
    known_regression(cbind(1, mtcars$wt * unit, mtcars$hp / unit), mtcars$mpg * unit, double(4))
  },
  curve_in_years = function(unit) {
    year <- c(time(LakeHuron))
    known_regression(cbind(1, year, year^2), unit * c(LakeHuron), double(4))
  },
  poisson = function(unit) {
    x <- unit * seq_along(discoveries)
    log_lik <- function(p) dpois(c(discoveries), exp(p[1] + p[2] * x), log = TRUE)
    known_by_grid(log_lik, c(0, 0), c(0.7, 2.1), c(-0.017, 0.007) / unit)
  },
  logistic = function(unit) known_logistic(unit, c(0, 0)),
  logistic_from_afar = function(unit) known_logistic(unit, c(30, -5)),
  log_rate = function(unit) {
    y <- unit * rivers[1:8]
    list(
      log_lik = function(p) dexp(y, exp(p), log = TRUE), start = 0,
      mean = digamma(8) - log(sum(y)), sd = sqrt(trigamma(8))
    )
  },
  student = function(unit) {
    log_lik <- function(p) dt((unit * precip - p[1]) / exp(p[2]), 4, log = TRUE) - p[2]
    known_by_grid(log_lik, c(0, 0), c(26, 46) * unit, c(1.7, 3.1) + log(unit))
  },
  saturation = function(unit) {
    treated <- Puromycin[Puromycin$state == "treated", ]
    x <- treated$conc / unit
    log_lik <- function(p) dnorm(unit * treated$rate, p[1] * x / (p[2] + x), 11 * unit, log = TRUE)
    known_by_grid(log_lik, c(100 * unit, 1 / unit), c(170, 260) * unit, c(0.02, 0.13) / unit)
  }
)
