# The mode and a single draw of a matrix fit, as estimators.

# `plain` is whether the request is for values alone.
check_matrix_estimator <- function(fit, estimator, plain = TRUE) {
  estimator <- check_choice(estimator, "estimator", c("mean", "mode", "draw"))
  if (estimator != "mean" && !plain) {
    abort("Intervals and probabilities use the whole posterior. Leave {.arg estimator} out.")
  }
  if (estimator == "draw" && inherits(fit$posterior, "qb_point")) refuse_point()
  # Only a point and a normal approximation have their mode where they have their mean.
  modeless <- c("qb_draws", "qb_entrywise", "qb_tensor_draws")
  if (estimator == "mode" && inherits(fit$posterior, modeless)) {
    abort(
      "This fit, by {method_names[[fit$method]]}, holds no mode.",
      if (inherits(fit, "qb_nmf")) {
        "Refit with {.code method = \"map\"}."
      } else {
        "Refit with {.code method = \"vb\"} for the mode of the approximation."
      }
    )
  }
  estimator
}

point_estimates <- function(fit, slots, estimator, type = "response") {
  posterior <- fit$posterior
  eta <- if (estimator == "mode") {
    cell_means(posterior, slots, present_control(fit))
  } else {
    drawn <- cell_draws(posterior, slots, 1L, present_control(fit))
    drawn[has_sigma(posterior) + seq_along(slots$row)]
  }
  if (type == "link") {
    return(eta)
  }
  if (has_levels(fit)) eta <- value_at(eta, cell_thresholds(posterior, slots), fit$data$levels)
  bounded(eta, fit$settings$bounds)
}

# All cells go in one request, so that they share one draw.
estimated_matrix <- function(fit, rows, cols, estimator) {
  check_memory(
    (10 + length(fit$data$levels$values)) * as.double(length(rows)) * length(cols),
    paste("The", estimator, "of the whole matrix"), "Use predict() on the cells that you need"
  )
  slots <- list(row = rep(rows, length(cols)), col = rep(cols, each = length(rows)))
  matrix(point_estimates(fit, slots, estimator), length(rows), length(cols))
}
