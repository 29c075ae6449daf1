# Keeping what a certificate's prior may see apart from the rows that the certificate counts.

# Shuffles the rows and perhaps sets half `aside`. The frame's terms then take their constants from
# those alone, and `leak` names a variable that cannot.
split_rows <- function(frame, data, set_aside, seed) {
  shuffled <- withr::with_seed(seed, sample.int(nrow(frame)))
  if (!set_aside) {
    return(list(frame = frame, shuffled = shuffled))
  }
  aside <- shuffled[seq_len(nrow(frame) %/% 2)]
  dropped <- attr(frame, "na.action")
  data <- as.data.frame(data)[setdiff(seq_len(nrow(data)), dropped), , drop = FALSE]
  terms <- `attr<-`(attr(frame, "terms"), "predvars", NULL)
  part <- tryCatch(
    stats::model.frame(terms, data[aside, , drop = FALSE]), error = function(error) NULL
  )
  if (is.null(part) || nrow(part) != length(aside)) {
    return(list(frame = frame, shuffled = shuffled, aside = aside, leak = "The formula"))
  }
  whole <- stats::model.frame(attr(part, "terms"), data)
  same <- function(some, all) {
    all <- as.matrix(all)[aside, ]
    isTRUE(all.equal(c(as.matrix(some)), c(all), check.attributes = FALSE))
  }
  leaks <- names(part)[!mapply(same, part, whole)]
  learnt <- vapply(whole, is.matrix, NA)
  frame[learnt] <- whole[learnt]
  attr(frame, "terms") <- attr(part, "terms")
  list(frame = frame, shuffled = shuffled, aside = aside, leak = if (length(leaks) > 0) leaks[1])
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
      risk = min(mean(term_losses(counted$design, q, fit$control)[, 1]), 1), n = counted$count,
      kl = min(vapply(priors, gaussian_kl, 0, q = q)), priors = 1 + 2 * length(candidate_rates)
    )
  }
}

gaussian_kl <- function(q, prior) {
  whiten <- chol(prior$precision)
  root <- whiten %*% q$root
  (sum(root^2) + sum(
    (whiten %*% (q$mean - prior$mean))^2
  ) - ncol(root)) / 2 - c(determinant(root)$modulus)
}
