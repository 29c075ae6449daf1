scale_laws$uniform <- list(
  check = list(upper = function(x) check_optional(x, check_positive, "upper")),
  sized = "upper", unit_power = 1, typical = 10,
  log_cdf = function(x, prior) log(pmin(x / prior$upper, 1)),
  power_near_zero = function(prior) 1
)
