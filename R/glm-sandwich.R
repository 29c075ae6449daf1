# A regression's terms, as R/parametric-sandwich.R takes them.

glm_terms <- function(fit, root) {
  rows <- rows_as_coded(fit, NULL)
  posterior <- fit$posterior
  eta <- drop(rows$x %*% posterior$mean) + rows$offset
  counted <- (fit$response$weights %||% rep(1, length(eta))) > 0
  at <- function(shifts, moved = 0) {
    nuisance <- if (!is.null(posterior$nuisance)) rbind(posterior$nuisance$mean + moved)
    centre <- list(nuisance = nuisance, sigma = fit$sigma)
    terms <- glm_log_lik(fit, cbind(unname(eta + shifts)), centre, fit$response)
    fit$settings$alpha * replace(drop(terms), !counted, 0)
  }
  # An intercept among the family's parameters cancels much of the other terms' spread.
  absorbed <- as.integer(!is.null(family_of(fit)$absorbs_intercept))
  terms <- linear_terms(cbind(rows$x, matrix(1, length(eta), absorbed)), root, at)
  for (k in setdiff(seq_along(posterior$nuisance$mean), absorbed)) {
    line <- root[ncol(rows$x) + k, ]
    spread <- sqrt(sum(line^2))
    step <- 0.1 * spread * (seq_along(posterior$nuisance$mean) == k)
    slope <- (at(0, step) - at(0, -step)) / (0.2 * spread)
    terms$scores <- terms$scores + outer(slope, line)
  }
  # Only on a log or a logit scale does a spread of 1 have a meaning.
  if (fit$settings$family$link != "identity") terms$vague <- -expm1(-terms$spreads^2)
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
