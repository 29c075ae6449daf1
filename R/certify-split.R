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
  part <- tryCatch(stats::model.frame(terms, data[aside, , drop = FALSE]), error = function(error) NULL)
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

# The posterior `q`'s 0-1 risk on the counted rows, and its divergence from each prior on offer: the
# fit's own, and the posterior of the rows set aside at four widths.
certificate_facts <- function(fit, x, q) {
  counted <- learner_problem(fit, x, setdiff(fit$shuffled, fit$aside))
  earlier <- learner_problem(fit, x, fit$aside)
  if (min(counted$count, earlier$count) == 0) {
    return(list(n = 0))
  }
  counted$design$loss <- core_loss("zero_one")
  learnt <- learn_rule(earlier, replace(fit$settings, "covariance", "full"), NULL, fit$control)$vb
  priors <- c(
    list(list(mean = earlier$prior$mean, precision = diag(earlier$prior$sd^-2, ncol(x)))),
    lapply(c(1, 2, 4, 8), function(width) list(mean = learnt$mean, precision = learnt$precision / width))
  )
  list(
    risk = min(mean(term_losses(counted$design, q, fit$control)[, 1]), 1), n = counted$count,
    kl = vapply(priors, gaussian_kl, 0, q = q)
  )
}

gaussian_kl <- function(q, prior) {
  whiten <- chol(prior$precision)
  root <- whiten %*% q$root
  (sum(root^2) + sum((whiten %*% (q$mean - prior$mean))^2) - ncol(root)) / 2 - c(determinant(root)$modulus)
}
