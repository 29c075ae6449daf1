entry_laws$heavy_tail <- list(
  check = list(tail = function(x) {
    if (check_number(x, "tail") <= 1) refuse_argument(x, "tail", "a number above 1")
    as.double(x)
  }),
  log_density = function(x, prior) log(prior$tail - 1) - prior$tail * log1p(x),
  square = function(prior) {
    require_condition(prior$tail > 3, "tail > 3")
    2 / ((prior$tail - 2) * (prior$tail - 3))
  }
)
