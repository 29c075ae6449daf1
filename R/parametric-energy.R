# Minus the log posterior density, up to a constant: `at(draws)`, and what one draw `cost`s.
posterior_energy <- function(fit) UseMethod("posterior_energy")
