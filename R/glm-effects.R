#' Marginal means and effects of a regression
#'
#' Give a fit made by [qb_glm()] to `emmeans::emmeans()` for the mean at each level of a factor, or
#' to the marginaleffects package for slopes and contrasts. Both treat the posterior as normal, with
#' its mean and covariance, and linearise any transformation (the delta method). As for
#' [stats::glm()], the interval of one prediction is found on the link's scale and transformed, so
#' that of a probability stays between 0 and 1.
#'
#' To use another covariance, give a matrix, or a function of the fit that returns one, as emmeans'
#' `vcov.` or marginaleffects' `vcov`. It covers the coefficients and then, for an ordinal response,
#' the thresholds. The names of sandwich estimators, such as `"HC3"`, are refused.
#'
#' Both see the columns that the model used. To group by another, give the table to marginaleffects
#' as `newdata`.
#'
#' An ordinal fit is treated as one by `MASS::polr()`. emmeans takes its `mode` and `rescale`, and
#' `mode = "mean.class"` gives the mean of the response's values if they are numbers.
#' marginaleffects works on each level's probability.
#'
#' @examplesIf requireNamespace("emmeans", quietly = TRUE)
#' fit <- qb_glm(breaks ~ wool + tension, warpbreaks, "negative_binomial")
#' emmeans::emmeans(fit, "tension", type = "response")
#' @name qb_effects
NULL

# The training rows. NULL if the fit lacks one of their columns, and the call must find them.
effect_data <- function(fit) {
  table <- training_columns(fit)
  needed <- c(fit$variables, vapply(fit$outside, `[`, "", 1))
  if (all(needed %in% names(table))) without_matrix_terms(table, needed)
}

# marginaleffects takes no matrix for a column. A term such as poly() is made again from its inputs,
# and a response of successes and failures gives the columns that it was bound from.
without_matrix_terms <- function(table, needed) {
  wide <- vapply(table, is.matrix, NA) & !names(table) %in% needed
  counts <- if (wide[1]) table[[1]]
  table <- table[!wide]
  for (name in setdiff(colnames(counts), c("", names(table)))) table[[name]] <- counts[, name]
  table
}

# What the mean depends on: the coefficients, and any thresholds.
effect_parameters <- function(fit) {
  c(fit$posterior$mean, if (has_thresholds(fit)) unlist(family_parameters(fit)))
}

has_thresholds <- function(fit) !is.null(family_of(fit)$nuisance_from_thresholds)

# Theirs in the posterior, unless one is `given` as the argument `arg`.
effect_covariance <- function(fit, given, arg) {
  names <- names(effect_parameters(fit))
  if (!is.null(given)) {
    return(check_given_covariance(if (is.function(given)) given(fit) else given, names, arg))
  }
  if (!has_thresholds(fit)) {
    return(stats::vcov(fit))
  }
  joint <- fit$posterior
  slopes <- family_of(fit)$threshold_slopes(joint$nuisance$mean)
  if (!is.null(joint$root)) joint$root <- rbind(joint$root, slopes %*% joint$nuisance$root)
  if (!is.null(joint$draws)) {
    joint$draws <- cbind(joint$draws, tcrossprod(joint$nuisance$draws, slopes))
  }
  `dimnames<-`(posterior_covariance(joint), list(names, names))
}

check_given_covariance <- function(given, names, arg) {
  if (inherits(given, "Matrix")) given <- as.matrix(given)
  if (!is.numeric(given) || !identical(dim(given), rep(length(names), 2)) || anyNA(given)) {
    abort(
      "{.arg {arg}} must be a covariance matrix of {listed(names)}, or a function that gives one.",
      "For intervals that allow for a wrong model, see {.fn qb_calibrate}."
    )
  }
  if (is.null(colnames(given)) || identical(colnames(given), names)) {
    return(`dimnames<-`(given, list(names, names)))
  }
  places <- match(names, colnames(given))
  if (anyNA(places)) abort("{.arg {arg}} has no column for {listed(names[is.na(places)])}.")
  `dimnames<-`(given[places, places, drop = FALSE], list(names, names))
}
