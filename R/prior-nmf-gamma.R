scale_laws$gamma <- list(
  check = list(
    shape = function(x) check_positive(x, "shape"),
    rate = function(x) check_optional(x, check_positive, "rate")
  ),
  sized = "rate", unit_power = -1, typical = 1,
  log_cdf = function(x, prior) stats::pgamma(x, prior$shape, prior$rate, log.p = TRUE),
  power_near_zero = function(prior) prior$shape
)
