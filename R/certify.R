#' A guarantee on a classifier's true risk
#'
#' A PAC-Bayes bound: with the stated confidence over the draw of the training rows, the error rate
#' on new data from the same source is at most `bound`. It assumes only that rows are independent
#' and identically distributed.
#'
#' The bound is for the randomised classifier, which draws fresh coefficients from the posterior for
#' each prediction. The posterior mean's classifier usually does better, but is guaranteed only
#' twice the bound. A hinge fit is certified for its 0-1 error, and an AUC fit for its share of
#' misranked pairs.
#'
#' The columns' scales, terms such as `poly()` and the certificate's prior are learnt on the rows
#' that [qb_learn()] set aside, and the error is counted on the others. The bound pays for its
#' choice among 13 priors and, for Catoni's, among 16 temperatures. It holds whatever `lambda` was.
#' It cannot know what you did to the data beforehand, nor that you kept the best of several fits or
#' methods: for the best of `k`, divide `1 - confidence` by `k`. A factor's levels are taken as
#' known.
#'
#' @param fit A classifier made by [qb_learn()] with `certify = TRUE`.
#' @param confidence A number between 0 and 1.
#' @param method A string: `"maurer"`, which is usually the tightest, `"catoni"` or `"mcallester"`.
#' @param ... Must be empty.
#' @return A list of class `qb_certificate`, with the `bound`, the `mean_rule_bound`, and what they
#'   came from: `empirical_risk`, `kl`, `n`, `confidence`, `method` and `loss`.
#' @references Catoni (2007). *PAC-Bayesian Supervised Classification*. IMS.
#' @examples
#' set.seed(1)
#' qb_certify(qb_learn(mag > 4.6 ~ stations + depth, quakes), confidence = 0.99)
#' @export
qb_certify <- function(fit, confidence = 0.95, method = c("maurer", "catoni", "mcallester"), ...) {
  check_no_dots(...)
  check_fit(fit, "qb_learner", "qb_learn()")
  confidence <- check_probability(confidence, "confidence")
  method <- check_choice(method, "method")
  refuse_uncertifiable(fit)
  facts <- fit$certificate
  bound <- certified_risk(facts, method, confidence)
  certificate <- list(
    bound = bound, mean_rule_bound = min(1, 2 * bound), empirical_risk = facts$risk, kl = facts$kl,
    n = facts$n, confidence = confidence, method = method, loss = fit$settings$loss,
    estimator = fit$settings$estimator
  )
  structure(certificate, class = "qb_certificate")
}

refuse_uncertifiable <- function(fit) {
  if (!is_classifier(fit)) {
    abort("The quantile loss is unbounded, and a certificate needs a bounded loss.")
  }
  if (!fit$settings$certify) {
    abort(
      "This fit scaled its columns on the rows that a certificate would count, which voids it.",
      "Refit with {.code certify = TRUE}."
    )
  }
  if (!is.null(fit$leak)) {
    abort(
      "{.field {fit$leak}} depends on more than its row's covariates, which voids a certificate.",
      "Use plain columns, or terms such as {.fn scale} and {.fn poly} that keep their constants."
    )
  }
  if (is.null(fit$certificate)) {
    abort("A certificate needs 8 rows to count, or 8 of each class for the AUC.")
  }
}

certified_risk <- function(facts, method, confidence) {
  min(
    1, pac_bayes_bound(method, facts$risk, facts$kl + log(facts$priors / (1 - confidence)), facts$n)
  )
}

# `complexity` is the KL divergence plus the log of the priors tried over the chance of failure.
pac_bayes_bound <- function(method, risk, complexity, n) {
  if (method == "catoni") {
    rates <- 2^seq(-6, 1.5, by = 0.5)
    return(min(expm1(-rates * risk - (complexity + log(length(rates))) / n) / expm1(-rates)))
  }
  budget <- (complexity + log(2 * sqrt(n))) / n
  if (method == "mcallester") {
    return(risk + sqrt(budget / 2))
  }
  excess <- function(q) {
    sum(c(risk, 1 - risk) * log(pmax(c(risk, 1 - risk), 1e-300) / c(q, 1 - q))) - budget
  }
  ends <- c(max(risk, 1e-300), 1 - 1e-12)
  if (ends[1] >= ends[2] || excess(ends[2]) <= 0) {
    1
  } else {
    stats::uniroot(excess, ends, tol = 1e-12)$root
  }
}

#' @export
print.qb_certificate <- function(x, ...) {
  # Rounded up, so that the sentence stays true.
  percent <- function(share) paste0(ceiling(1000 * share) / 10, "%")
  errs <- if (x$loss == "auc") {
    "misranks at most %s of new pairs, one from each class"
  } else {
    "is wrong on at most %s of new cases"
  }
  say_plain(
    paste0(
      "With ", 100 * x$confidence, "% confidence, the randomised classifier ",
      sprintf(errs, percent(x$bound)),
      ", if they come from the same source as the training data."
    ),
    paste0(
      "That classifier draws its coefficients from the posterior for each case. ",
      "For the classifier that uses the posterior mean, the guarantee is ",
      percent(x$mean_rule_bound), "."
    ),
    switch(x$estimator,
      mode = "Neither covers the mode, which this fit predicts with.",
      draw = "This fit predicts with one draw, and the first bound holds on average over draws."
    ),
    if (x$bound >= 0.5) {
      "A coin does as well: there are too few rows, or too little signal, to say more."
    }
  )
  invisible(x)
}
