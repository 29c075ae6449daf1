# The terms of a user's model, as R/parametric-sandwich.R takes them.

check_terms <- function(fit, what) {
  if (is.na(fit$nobs)) {
    abort("{what} needs {.arg log_lik} to give a term for each observation, and not their sum.")
  }
}

# The steps are a tenth of a standard deviation, to stay clear of an edge.
model_terms <- function(fit, root) {
  at <- function(x) fit$settings$alpha * user_log_lik(fit$model, unname(x))
  centre <- fit$posterior$mean
  middle <- at(centre)
  found <- lapply(seq_len(ncol(root)), function(k) {
    central_differences(function(step) at(centre + 0.1 * step * root[, k]), middle)
  })
  scores <- 10 * do.call(cbind, pluck(found, "slope"))
  if (!all(is.finite(scores))) {
    abort("The posterior's mean is too near an edge of {.arg log_lik} for it to have a slope.")
  }
  curvatures <- 100 * do.call(cbind, pluck(found, "curvature"))
  leverage <- pmin(rowSums(curvatures), 1)
  list(
    scores = lazy_rows(scores, diag(ncol(root)), present_control(fit)), leverage = leverage,
    spare = diag(colSums(leverage^2 * curvatures), ncol(root))
  )
}
