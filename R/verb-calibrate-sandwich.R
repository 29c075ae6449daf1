# qb_calibrate() for every coefficient at once, and the same for summary().

learner_terms <- function(fit, root) {
  x <- new_rows(fit, NULL)$x
  scores <- drop(x %*% fit$posterior$mean)
  rate <- fit$settings$lambda / length(fit$shuffled) * (seq_along(scores) %in% fit$shuffled)
  at <- function(shifts) {
    -rate * loss_of(fit)$of_values(scores + shifts, fit$response, fit$settings$quantile)
  }
  linear_terms(lazy_rows(x, root, present_control(fit)), at, share = 0.1)
}

sandwich_terms <- function(fit, root) {
  finders <- list(qb_glm = glm_terms, qb_learner = learner_terms, qb_model = model_terms)
  finders[[intersect(class(fit), names(finders))]](fit, root)
}

refuse_classifier <- function(fit) {
  if (inherits(fit, "qb_learner") && is_classifier(fit)) {
    abort("A classifier's coefficients have no true values to cover.")
  }
}

check_sandwich <- function(fit) {
  check_not_pooled(fit)
  refuse_classifier(fit)
  if (inherits(fit, "qb_model")) check_terms(fit, "Calibration")
  if (!has_full_covariance(fit)) {
    abort("Calibrating every coefficient needs {.code covariance = \"full\"}. Refit with that.")
  }
  fit
}

# A label for each of the fit's rows. Those that it dropped for a missing value may have one too.
check_clusters <- function(clusters, fit) {
  if (is.null(clusters)) {
    return(NULL)
  }
  if (!is.atomic(clusters) || !is.null(dim(clusters))) {
    refuse_argument(clusters, "clusters", "a vector with a label for each row, such as data$school")
  }
  rows <- nrow(fit$frame) %||% fit$nobs
  dropped <- attr(fit$frame, "na.action")
  if (length(dropped) > 0 && length(clusters) == rows + length(dropped)) {
    clusters <- clusters[-dropped]
  }
  if (length(clusters) != rows) {
    abort(
      "{.arg clusters} has {length(clusters)} label{?s}, but the fit has {rows} row{?s}.",
      "Give those of the rows that were fitted, after any {.arg subset}."
    )
  }
  clusters <- read_labels(true_values(clusters))
  if (anyNA(clusters)) abort("Row {which(is.na(clusters))[1]} of the fit has no cluster.")
  count <- length(unique(clusters))
  if (count < 5) abort("{count} cluster{?s} {?is/are} too few to show how they vary.")
  match(clusters, unique(clusters))
}

# The sandwich's standard errors, if one is half as large again as the posterior's; or else NULL.
differing_errors <- function(fit, sds) {
  if (!is.null(fit$calibration) || !isTRUE(fit$nobs >= 2 * length(sds) + 20)) {
    return(NULL)
  }
  errors <- tryCatch(
    sqrt(diag(posterior_covariance(with_sandwich(check_sandwich(fit), sandwich_terms)$posterior))),
    qb_error = function(error) NULL
  )
  if (isTRUE(any(errors > 1.5 * sds))) unname(errors)
}

calibration_sentence <- function(fit) {
  calibration <- fit$calibration
  if (is_sandwiched(fit)) {
    paste0(
      "Its spread is the sandwich's",
      if (calibration$clusters > 0) paste(", over", counted(calibration$clusters, "cluster")),
      if (inherits(fit, "qb_glm") && isTRUE(fit$response$sampled)) ", for sampling weights", "."
    )
  } else if (!is.null(calibration)) {
    sprintf("The %g%% interval of %s is calibrated.", 100 * calibration$level, calibration$parm)
  }
}
