# Certificates for rules that were fixed without the rows that count: a fit that held those rows
# out, or the candidates of an aggregate.

fixed_rule_certificate <- function(fit, confidence, stated) {
  loss <- fit$settings$loss
  table <- if (loss_of(fit)$of_pairs) held_out_ranking(fit) else counted_losses(fit, stated)
  stated["cap"] <- list(table$cap)
  method <- limit_method(loss, stated)
  # Each rule takes its prior's share of the chance of being wrong, so all the limits hold at once.
  limits <- mapply(
    risk_limit, table$risks, (1 - confidence) * table$prior,
    MoreArgs = list(n = table$n, method = method, stated = stated)
  )
  bound <- sum(table$weights * limits)
  # A convex loss passes the candidates' bound on to their mean. A capped one is not convex.
  covered <- length(limits) == 1 || !is.null(stated$kurtosis)
  c(
    list(
      bound = bound, mean_rule_bound = if (covered) bound else vote_bound(bound, stated$cap),
      empirical_risk = sum(table$weights * table$risks), kl = NA_real_, n = table$n,
      confidence = confidence, method = method, loss = loss, estimator = fit$settings$estimator,
      rule = if (covered) "predict" else "candidate", held_out = !is.null(fit$held_out)
    ),
    stated[c("kurtosis", "dependence")], table[c("cap", "baseline", "skipped", "seen")]
  )
}

# A vote is wrong only where half of its weight is.
vote_bound <- function(bound, cap) cap %||% min(1, 2 * bound)

# The rules' `values` on every row and the response `y`, with the rules' `weights` and `prior`.
certified_rules <- function(fit) {
  if (inherits(fit, "qb_learner")) {
    fit$na.action <- NULL
    values <- unname(stats::predict(fit))
    y <- fit$response
    if (is_classifier(fit)) {
      values <- values == fit$classes[2]
      y <- y > 0
    }
    return(list(values = cbind(values), y = y, weights = 1, prior = 1))
  }
  if (!is.null(fit$held_out)) {
    values <- cbind(aggregate_scores(fit, fit$predictions))
    return(list(values = values, y = fit$response, weights = 1, prior = 1))
  }
  possible <- fit$prior > 0
  list(
    values = fit$predictions[, possible, drop = FALSE], y = fit$response,
    weights = unname(fit$weights[possible]), prior = fit$prior[possible]
  )
}

counted_losses <- function(fit, stated) {
  settings <- fit$settings
  rules <- certified_rules(fit)
  row_losses <- function(values, rows) {
    loss_of(fit)$of_values(values, rules$y[rows], settings$quantile)
  }
  losses_on <- function(rows) row_losses(rules$values[rows, , drop = FALSE], rows)
  needs_cap <- !is_share(settings$loss) && is.null(c(stated$kurtosis, stated$cap))
  rows <- certified_rows(
    which(stats::complete.cases(rules$values, rules$y)), fit$held_out, needs_cap, stated$dependence
  )
  cap <- if (needs_cap) default_cap(lapply(rows$earlier, losses_on)) else stated$cap
  used <- rules$weights > 0
  losses <- pmin(losses_on(rows$counted)[, used, drop = FALSE], cap %||% Inf)
  constant <- loss_of(fit)$best_constant(rules$y[rows$counted], settings$quantile)
  list(
    risks = unname(colMeans(losses)), weights = rules$weights[used], prior = rules$prior[used],
    n = nrow(losses), cap = cap, skipped = rows$skipped,
    baseline = mean(pmin(row_losses(constant, rows$counted), cap %||% Inf)),
    seen = seen_moments(losses[, which.max(rules$weights[used])])
  )
}

# The `earlier` sets of rows chose the rule or the cap, and so cannot be `counted`. In a series, nor
# can the rows just after them.
certified_rows <- function(complete, held_out, needs_cap, dependence) {
  unseen <- held_out %||% complete
  n <- length(unseen)
  order <- if (is.null(dependence)) with_own_seed(1, sample.int(n)) else seq_len(n)
  trial <- if (needs_cap) unseen[order[seq_len(ceiling(n / 10))]]
  earlier <- Filter(length, list(setdiff(complete, unseen), trial))
  later <- setdiff(unseen, trial)
  skipped <- if (length(earlier) > 0) ceiling(5 * (dependence %||% 0)) else 0
  if (length(later) <= skipped) {
    abort(
      "No row is left for the certificate to count.",
      if (skipped > 0) "It skips {count_text(skipped)}, five times {.arg dependence}."
    )
  }
  list(earlier = earlier, counted = later[seq_along(later) > skipped], skipped = skipped)
}

# High enough to touch one in a hundred of the best rule's losses, in each set of rows. Those that
# it learnt from are many, but may flatter it.
default_cap <- function(sets) {
  caps <- do.call(pmax, lapply(sets, matrixStats::colQuantiles, probs = 0.99, type = 1L))
  caps <- caps[caps > 0 & is.finite(caps)]
  if (length(caps) > 0) signif(min(caps), 2) else 1
}

# These only ever cast doubt on what the user stated. No bound uses them.
seen_moments <- function(losses) {
  losses <- losses / mean(losses)
  n <- length(losses)
  is_telling <- n >= 100 && all(is.finite(losses))
  size <- if (is_telling) suppressWarnings(posterior::ess_basic(losses, split = FALSE)) else NA
  c(kurtosis = if (all(is.finite(losses))) mean(losses^2) else NA, dependence = n / size)
}

# The share of misranked pairs is an average of means of independent terms, one for each row of the
# smaller class. A tie counts as half.
held_out_ranking <- function(fit) {
  fit$na.action <- NULL
  positive <- fit$response[fit$held_out] > 0
  sizes <- as.double(c(sum(positive), sum(!positive)))
  if (min(sizes) == 0) abort("The held-out rows have one class, so there is no pair to count.")
  ranks <- rank(stats::predict(fit, type = "score")[fit$held_out])
  list(
    risks = (sum(ranks[!positive]) - choose(sizes[2] + 1, 2)) / prod(sizes), weights = 1, prior = 1,
    n = min(sizes), cap = NULL, skipped = 0, baseline = 0.5, seen = NULL
  )
}
