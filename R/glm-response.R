# The response of a regression, as its family codes it.

# `y`, each row's `weights` in the loss, and whatever else the family keeps.
# The frame has dropped unused levels, but those in the `data` may show that an order was meant.
glm_response <- function(frame, entry, data = NULL) {
  name <- names(frame)[1]
  locate <- row_locator(rownames(frame))
  weights <- stats::model.weights(frame)
  if (!is.null(weights)) {
    weights <- as_numbers(weights, "weights", locate)
    check_values(weights, "weights", locate)(weights >= 0, "at least 0")
  }
  sampled <- is.null(entry$has_noise) && any(abs(c(weights, 0) - round(c(weights, 0))) > 1e-6)
  if (sampled) weights <- weights / mean(weights[weights > 0])
  response <- list(y = frame[[1]], weights = weights)
  if (is.factor(response$y)) attr(response$y, "declared") <- levels(as.list(data)[[name]])
  if (!is.null(entry$read)) response <- entry$read(response$y, name, weights, locate)
  response$y <- response_numbers(response$y, name, locate)
  if (!is.null(entry$code)) {
    response <- utils::modifyList(
      response, entry$code(response$y, check_values(response$y, name, locate))
    )
  }
  if (!is.null(response$weights) && all(response$weights == 0)) {
    abort("Every weight is 0, so there is nothing to fit.")
  }
  lapply(if (sampled) as_sampled(response, frame) else response, unname)
}

# Weights that are not whole count neither trials nor repeats. They say how rows were sampled.
as_sampled <- function(response, frame) {
  if (NCOL(frame[[1]]) == 1) response$trials <- NULL
  c(response, list(sampled = TRUE))
}

# Where the linear predictor lies when no covariate matters, and how far it may range. `cases`
# counts the observations, if they are not rows.
typical_predictor <- function(fit, control) {
  rows <- counted_rows(fit)
  intercept <- attr(fit$terms, "intercept") == 1
  family_of(fit)$typical(rows$y, rows$offset, rows$weights, intercept, control)
}

# Pearson's statistic for each degree of freedom, which is near 1 if the family's variance is right.
note_overdispersion <- function(fit, x) {
  entry <- family_of(fit)
  y <- fit$response$y
  spare <- fit$nobs - ncol(x)
  if (is.null(entry$overdispersed) || spare < 1 || all(y == 0 | y == 1)) {
    return(invisible())
  }
  eta <- drop(x %*% fit$posterior$mean) + (stats::model.offset(fit$frame) %||% 0)
  mu <- fit$settings$family$linkinv(eta)
  squares <- (y - mu)^2 / entry$variance(mu)
  # A weight on a count repeats it, and one on a proportion counts its trials.
  repeats <- if (is.null(fit$response$trials)) sum(fit$response$weights %||% 1) else 0
  spare <- max(spare, repeats - ncol(x))
  dispersion <- sum((fit$response$weights %||% 1) * squares) / spare
  clear <- stats::pchisq(spare * dispersion, spare, lower.tail = FALSE) < 1e-3
  if (isTRUE(clear && dispersion * min(fit$settings$alpha, 1) > 1.5)) {
    note(
      "The data vary {number_text(dispersion)} times as much as the {entry$family} family allows.",
      "With such overdispersion the intervals are too narrow. {entry$overdispersed(dispersion)}"
    )
  }
}
