scale_laws$inverse_gamma <- list(
  check = list(
    shape = function(x) check_positive(x, "shape"),
    rate = function(x) check_optional(x, check_positive, "rate")
  ),
  sized = "rate", unit_power = 1, typical = 0.01,
  log_cdf = function(x, prior) {
    stats::pgamma(1 / x, prior$shape, prior$rate, lower.tail = FALSE, log.p = TRUE)
  }
)
