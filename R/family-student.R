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
      here <- stats::dt(z, par$df, log = TRUE)
      exp(here) * f(stats::dt(z - shift, par$df, log = TRUE) - here)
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

# Outliers make several modes. A fit that is first held near 1 degree of freedom ignores them, and
# one held at 30 is near least squares.
student_learnt <- function(values, least, resolution = 0) {
  spread <- robust_spread(values)
  list(
    parameters = list(least = max(1e-6 * spread, least), resolution = resolution),
    prior = list(mean = c(log_scale = log(spread), log_df = log(5)), sd = c(5, 1.5)),
    starts = list(c(log(spread), log(29)), c(log(spread), -3)), fixed_first = 2
  )
}

# A completion's sites need the plain t. At a scale under half a step, two neighbouring values can
# give it a mode at each, which draws the fit onto the steps. `groups` have their own units.
student_learnt_by_cells <- function(values, groups = NULL) {
  parts <- if (is.null(groups)) list(values) else split(values, groups)
  parts <- parts[evenly(length(parts), 200)]
  resolutions <- vapply(parts, value_resolution, 0)
  spiked <- mapply(function(part, step) is_spiked(part, 1 + 0 * part, step), parts, resolutions)
  if (sum(lengths(parts)[spiked]) > sum(lengths(parts)) / 2) refuse_spike()
  student_learnt(values, middle_value(resolutions, lengths(parts)) / 2)
}

refuse_spike <- function() {
  abort(
    "Over half of the values are the same, and rounding does not explain it.",
    "Student's t would take all the others for outliers, and its scale would fall to 0.",
    "Use the Gaussian family, or fit which values differ by the binomial, and then those alone."
  )
}

# What differs for a response that was rounded to steps of `resolution`. Its density is the chance
# of its step over the step's width, which is the density of the t plus a uniform error.
rounded_student <- function(resolution) {
  log_density <- function(error, par) {
    # The lower tail keeps a small chance accurate.
    end <- function(side) {
      stats::pt((side * resolution / 2 - abs(error)) / par$sigma, par$df, log.p = TRUE)
    }
    upper <- end(1)
    exact <- upper + log(-expm1(end(-1) - upper) / resolution)
    # Across a step this narrow the density is flat, and the difference would lose its digits.
    flat <- resolution < 1e-5 * pmax(abs(error), par$sigma)
    ifelse(flat, families$student$log_density(error, 0, par, list()), exact)
  }
  list(
    log_density = function(y, eta, par, response) {
      (response$weights %||% 1) * log_density(y - eta, par)
    },
    draw = function(eta, par, response) {
      families$student$draw(eta, par) + resolution * (stats::runif(length(eta)) - 0.5)
    },
    variance = function(mu, par) families$student$variance(mu, par) + resolution^2 / 12,
    deviance = function(y, mu, eta, par) 2 * (log_density(0, par) - log_density(y - mu, par))
  )
}

families$student <- list(
  family = "student", link = "identity", core = "student", title = "Student-t",
  typical = function(y, offset, weights, intercept, control) {
    typical <- typical_values(y - offset, intercept, control)
    typical$centre <- stats::median(y - offset)
    usual <- hypotenuse(robust_spread(y - offset), if (intercept) 0 else typical$centre)
    replace(typical, "spread", min(typical$spread, 10 * usual))
  },
  law = function() {
    additive_law(
      takes = c("gibbs", "scale"), learnt = student_learnt_by_cells,
      units = function(values) {
        values <- untied(values)
        list(centre = stats::median(values), scale = robust_spread(values))
      },
      loss = function(fit, slots, values) abs(mean_errors(fit, slots, values)),
      traced = function(nuisance, family, outcomes) {
        families$student$natural(nuisance, family$learnt)
      }
    )
  },
  # The core averages a rounded value's density over its step, which it can do down to a scale of a
  # tenth of the step.
  learnt = function(y, offset, weights, response) {
    resolution <- value_resolution(y)
    if (is_spiked(y - offset, weights, resolution)) refuse_spike()
    student_learnt(y - offset, resolution / 10, resolution)
  },
  given = function(learnt) {
    if (isTRUE(learnt$parameters$resolution > 0)) rounded_student(learnt$parameters$resolution)
  },
  natural = function(nuisance, learnt) {
    list(sigma = learnt$parameters$least + exp(nuisance[, 1]), df = 1 + exp(nuisance[, 2]))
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
