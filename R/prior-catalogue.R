# The laws that are found by name. Each one's own file adds it here, and sorts after this one.

# The laws of an NMF prior. Each has a `check` for each of its parameters, and `defaults` for those
# that are no argument of qb_prior_nmf(). Its functions take the whole prior.
#
# A law of entries has its `log_density(x, prior)` and its second moment, `square(prior)`.
entry_laws <- list()

# A law of scales has its `log_cdf(x, prior)`, and `power_near_zero(prior)` if that is a power.
# Its parameter `sized` has the scale's unit to the `unit_power`, and is `typical` in that unit.
scale_laws <- list()

require_condition <- function(holds, condition, value = NULL) {
  if (!holds) abort("The theorem needs {condition}, so there is no bound.", class = "qb_no_bound")
  value
}
