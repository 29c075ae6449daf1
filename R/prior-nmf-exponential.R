entry_laws$exponential <- list(
  check = list(),
  log_density = function(x, prior) -x,
  square = function(prior) 2
)
