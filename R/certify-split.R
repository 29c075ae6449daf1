# Keeping what a certificate's prior may see apart from the rows that the certificate counts.

# Shuffles the rows that the rule learns from. Either some others are `held_out`, or half of these
# may be set `aside`. The rows that a certificate counts then give the frame's terms no constant.
split_rows <- function(frame, data, settings, seed) {
  shuffled <- with_own_seed(seed, sample.int(nrow(frame)))
  held_out <- held_out_rows(if (settings$series) sort(shuffled) else shuffled, settings$holdout)
  split <- list(frame = frame, shuffled = setdiff(shuffled, held_out), held_out = held_out)
  if (is.null(held_out) && settings$certify && is_share(settings$loss)) {
    split$aside <- shuffled[seq_len(nrow(frame) %/% 2)]
  }
  seen <- scaling_rows(split)
  if (is.null(seen)) split else c(split[-1], with_constants_from(seen, frame, data))
}

# The rows from which a learner may take scales and constants, or NULL for all of them.
scaling_rows <- function(fit) {
  if (!is.null(fit$held_out)) fit$shuffled else if (length(fit$aside) > 0) fit$aside
}

# The `frame` with its terms' constants from the rows `aside`. `leak` names a variable that cannot
# do without the others.
with_constants_from <- function(aside, frame, data) {
  data <- true_columns(as.data.frame(data))[attr(frame, "origin")$rows, , drop = FALSE]
  terms <- `attr<-`(attr(frame, "terms"), "predvars", NULL)
  part <- tryCatch(
    stats::model.frame(terms, data[aside, , drop = FALSE]), error = function(error) NULL
  )
  if (is.null(part) || nrow(part) != length(aside)) {
    return(list(frame = frame, leak = "The formula"))
  }
  whole <- stats::model.frame(attr(part, "terms"), data)
  leaks <- leaking_variables(whole, data, list(aside, setdiff(seq_len(nrow(frame)), aside)))
  learnt <- vapply(whole, is.matrix, NA)
  frame[learnt] <- whole[learnt]
  attr(frame, "terms") <- attr(part, "terms")
  list(frame = frame, leak = if (length(leaks) > 0) leaks[1])
}

# The variables of `frame` that change when worked out from part of `data`, or that use the
# response.
leaking_variables <- function(frame, data, halves) {
  terms <- attr(frame, "terms")
  variables <- as.list(attr(terms, "predvars"))[-1]
  parts <- c(halves, as.list(evenly(nrow(data), 10)))
  is_steady <- function(variable, whole) {
    all(vapply(parts, function(rows) {
      some <- tryCatch(
        eval(variable, data[rows, , drop = FALSE], environment(terms)), error = identity
      )
      # A function such as relevel() may refuse a single row, which proves nothing.
      if (inherits(some, "error")) {
        return(length(rows) == 1)
      }
      isTRUE(all.equal(c(as.matrix(some)), c(as.matrix(whole)[rows, ]), check.attributes = FALSE))
    }, NA))
  }
  response <- intersect(all.vars(variables[[1]]), names(data))
  sees_response <- vapply(
    variables, function(variable) is.call(variable) && any(all.vars(variable) %in% response), NA
  )
  names(frame)[!suppressWarnings(mapply(is_steady, variables, frame)) | c(FALSE, sees_response[-1])]
}

# A function of a posterior and its rate that gives what a certificate needs: the 0-1 risk on the
# counted rows, and the least divergence from the priors on offer. Those are the fit's own and, at
# two widths, the posterior of the rows set aside at each candidate rate. NULL if too few rows
# count.
new_certifier <- function(fit, x) {
  counted <- learner_problem(fit, x, setdiff(fit$shuffled, fit$aside))
  earlier <- learner_problem(fit, x, fit$aside)
  if (counted$count < 8 || earlier$count == 0) {
    return(NULL)
  }
  counted$design$loss <- core_loss("zero_one")
  learn_prior <- rule_fitter(earlier, "full", fit$control)
  priors <- list(list(mean = earlier$prior$mean, precision = diag(earlier$prior$sd^-2, ncol(x))))
  waiting <- candidate_rates
  function(q, rate) {
    # Priors far hotter than the posterior are paid for, but never worth making.
    while (length(waiting) > 0 && waiting[1] < 2 * max(rate, candidate_rates[1])) {
      learnt <- learn_prior(waiting[1])$vb
      priors <<- c(priors, list(learnt, replace(learnt, "precision", list(learnt$precision / 3))))
      waiting <<- waiting[-1]
    }
    list(
      risk = counted_risk(counted$design, q, fit$control), n = counted$count,
      kl = min(vapply(priors, gaussian_kl, 0, q = q)), priors = 1 + 2 * length(candidate_rates)
    )
  }
}

# A row of zeros always scores 0, which predicts the first class. A tied pair counts as half.
counted_risk <- function(design, q, control) {
  moments <- cpp_predictor_moments(design, q, control)
  losses <- term_losses(design, q, control, moments)[, 1]
  tied <- is.null(design$plus) & moments[, 2] == 0
  min(mean(ifelse(tied, design$response > 0, losses)), 1)
}

gaussian_kl <- function(q, prior) {
  whiten <- chol(prior$precision)
  root <- whiten %*% q$root
  shift <- whiten %*% (q$mean - prior$mean)
  (sum(root^2) + sum(shift^2) - ncol(root)) / 2 - c(determinant(root)$modulus)
}

# The share of rows that a fit holds out. `wanted` says whether it does so unasked.
check_holdout <- function(holdout, wanted) {
  holdout <- holdout %||% if (wanted) 0.5 else 0
  if (!is_number(holdout) || holdout < 0 || holdout >= 1) {
    refuse_argument(holdout, "holdout", "a share of the rows, at least 0 and below 1")
  }
  as.double(holdout)
}

# The last of `rows`, as they are ordered. One at least is left to learn from. NULL if none is held.
held_out_rows <- function(rows, holdout) {
  count <- min(round(holdout * length(rows)), length(rows) - 1)
  if (count > 0) sort(utils::tail(rows, count))
}

holdout_sentence <- function(count, series) {
  if (count > 0) {
    paste0(
      "It holds out ", if (isTRUE(series)) "the last " else "another ", counted(count, "row"),
      " for qb_certify()."
    )
  }
}
