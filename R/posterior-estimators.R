# Which point estimates a posterior has.

# `plain` is whether the request is for values alone.
check_matrix_estimator <- function(fit, estimator, plain = TRUE) {
  estimator <- check_choice(estimator, "estimator", c("mean", "mode", "draw"))
  if (estimator != "mean" && !plain) {
    abort("Intervals and probabilities use the whole posterior. Leave {.arg estimator} out.")
  }
  if (estimator == "draw" && inherits(fit$posterior, "qb_point")) refuse_point()
  # Only a point and a normal approximation have their mode where they have their mean.
  modeless <- c("qb_draws", "qb_entrywise")
  if (estimator == "mode" && inherits(fit$posterior, modeless)) {
    abort(
      "This fit, by {method_names[[fit$method]]}, holds no mode.",
      if (inherits(fit, "qb_nmf")) { # family: only that verb has a method for the mode
        "Refit with {.code method = \"map\"}."
      } else {
        "Refit with {.code method = \"vb\"} for the mode of the approximation."
      }
    )
  }
  estimator
}
