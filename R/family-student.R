# A size of the values that a few wild ones do not change.
robust_spread <- function(values) {
  values <- values[evenly(length(values), 1e5)]
  positive_scale(stats::mad(values), mean(abs(values - stats::median(values))))
}

# The mean of `f(log ratio)` over the t at `eta`, where the ratio is the density at `truth` to its
# own. It depends only on their distance, so it is tabulated.
student_average <- function(eta, truth, par, f) {
  distance <- abs(eta - truth) / par$sigma
  average <- function(shift) {
    integrand <- function(z) {
      own <- stats::dt(z, par$df, log = TRUE)
      exp(own) * f(stats::dt(z - shift, par$df, log = TRUE) - own)
    }
    piece <- function(from, to) stats::integrate(integrand, from, to, stop.on.error = FALSE)$value
    sum(mapply(piece, c(-Inf, 0, shift / 2, shift), c(0, shift / 2, shift, Inf)))
  }
  # Over the squared distance the average is smooth, down to 0.
  grid <- sinh(seq(0.02, asinh(max(distance, 1)), length.out = 60))
  curve <- stats::splinefun(asinh(grid), vapply(grid, average, 0) / asinh(grid)^2)
  distance[] <- curve(asinh(distance)) * asinh(distance)^2
  distance
}

families$student <- list(
  family = "student", link = "identity", core = "student", title = "Student-t",
  typical = function(y, offset, weights, intercept, control) {
    typical <- typical_values(y - offset, intercept, control)
    typical$centre <- stats::median(y - offset)
    usual <- hypotenuse(robust_spread(y - offset), if (intercept) 0 else typical$centre)
    replace(typical, "spread", min(typical$spread, 10 * usual))
  },
  units = function(values) list(centre = stats::median(values), scale = robust_spread(values)),
  # Outliers make several modes. A fit that is first held near 1 degree of freedom ignores them, and
  # one held at 30 is near least squares.
  learnt = function(y, offset, weights, response) {
    spread <- robust_spread(y - offset)
    list(
      parameters = list(least = 1e-6 * spread),
      prior = list(mean = c(log_scale = log(spread), log_df = log(5)), sd = c(5, 1.5)),
      starts = list(c(log(spread), log(29)), c(log(spread), -3)), held = 2
    )
  },
  natural = function(own, learnt) {
    list(sigma = learnt$parameters$least + exp(own[, 1]), df = 1 + exp(own[, 2]))
  },
  log_density = function(y, eta, par, response) {
    standard <- stats::dt((y - eta) / par$sigma, par$df, log = TRUE)
    (response$weights %||% 1) * (standard - log(par$sigma))
  },
  draw = function(eta, par, response) eta + par$sigma * stats::rt(length(eta), par$df),
  noise = function(level, par) {
    arm <- stats::qt((1 + level) / 2, par$df) * par$sigma
    list(sd = par$sigma * sqrt(par$df / pmax(par$df - 2, 0)), arm = arm)
  },
  cdf = function(y, eta, par) stats::pt((y - eta) / par$sigma, par$df),
  # The precision that an observation is expected to have, against that of one that fits exactly.
  robustness = function(squares, par) 1 / (1 + squares / par$sigma^2 / par$df),
  variance = function(mu, par) par$sigma^2 * par$df / pmax(par$df - 2, 0),
  deviance = function(y, mu, eta, par) (par$df + 1) * log1p(((y - mu) / par$sigma)^2 / par$df),
  log_affinity = function(eta, truth, par, alpha) {
    shortfall <- student_average(eta, truth, par, function(ratio) expm1((1 - alpha) * ratio))
    log1p(pmax(shortfall, -1 + 1e-12))
  },
  kl = function(eta, truth, par) student_average(eta, truth, par, function(ratio) -ratio)
)
