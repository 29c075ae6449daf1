# A regression's terms, as R/parametric-sandwich.R takes them.

glm_terms <- function(fit, root) {
  rows <- rows_as_coded(fit, NULL)
  posterior <- fit$posterior
  eta <- c(rows$x %*% posterior$mean) + rows$offset
  counted <- (fit$response$weights %||% rep(1, length(eta))) > 0
  at <- function(shifts, moved = 0) {
    nuisance <- if (!is.null(posterior$nuisance)) rbind(posterior$nuisance$mean + moved)
    centre <- list(nuisance = nuisance, sigma = fit$sigma)
    terms <- glm_log_lik(fit, cbind(eta + shifts), centre, fit$response)
    fit$settings$alpha * replace(drop(terms), !counted, 0)
  }
  # An intercept among the family's parameters cancels much of the other terms' spread.
  absorbed <- as.integer(!is.null(family_of(fit)$absorbs_intercept))
  x <- if (absorbed > 0) cbind(rows$x, 1) else rows$x
  along <- lazy_rows(x, root, present_control(fit))
  terms <- linear_terms(along, at)
  own <- vapply(setdiff(seq_along(posterior$nuisance$mean), absorbed), function(k) {
    spread <- sqrt(sum(root[ncol(rows$x) + k, ]^2))
    step <- 0.1 * spread * (seq_along(posterior$nuisance$mean) == k)
    (at(0, step) - at(0, -step)) / (0.2 * spread)
  }, eta)
  if (length(own) > 0) {
    slopes <- cbind(x * terms$scores$by, matrix(own, nrow(x)))
    terms$scores <- lazy_rows(slopes, root, along$control)
  }
  # Only on a log or a logit scale does a spread of 1 have a meaning.
  if (fit$settings$family$link != "identity") terms$vague <- -expm1(-along$squares)
  replace(terms, "repeats", list(repeated_rows(fit)))
}

# Whole weights repeat a row, unless they divide a variance or count the trials of a proportion.
repeated_rows <- function(fit) {
  response <- fit$response
  proportions <- !is.null(response$trials) && !all(response$y %in% 0:1)
  if (is.null(family_of(fit)$has_noise) && !proportions && !isTRUE(response$sampled)) {
    response$weights
  }
}
