# Minus the log density of a posterior, up to a constant.

# Minus the log posterior density, up to a constant: `at(draws)`, and what one draw `cost`s.
posterior_energy <- function(fit) UseMethod("posterior_energy")
