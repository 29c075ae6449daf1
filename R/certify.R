#' A guarantee on a rule's true risk
#'
#' Call it on a fit from [qb_learn()] or [qb_aggregate()], and read the sentence that it prints. It
#' gives an upper confidence limit on the *risk*: the mean loss on new cases from the same source.
#' It needs no model for the data, and the sentence repeats all that it does assume.
#'
#' | To certify | Fit with | Then give |
#' |---|---|---|
#' | the classifier that `predict()` uses | `holdout = 1/3` | nothing |
#' | a randomised classifier, learnt from all rows | the defaults | nothing |
#' | a mean squared error | `loss = "squared"` | `kurtosis` |
#' | a quantile loss | `loss = "quantile", holdout = 1/2` | `kurtosis` |
#' | a loss with unknown tails | as the two above | `cap`, or nothing |
#' | any of these on a time series | `series = TRUE` | `dependence` too |
#'
#' A true bound can be weaker than doing nothing. The result says so when it is no lower than the
#' loss of the best constant, such as always guessing the larger class.
#'
#' No certificate knows what you did to the data beforehand, nor that you kept the best of several
#' fits or seeds: for the best of `k`, divide `1 - confidence` by `k`. A factor's levels are taken
#' as known.
#'
#' @section A rule with held-out rows:
#' The fit learnt from some rows, and the certificate counts its losses on the other `n`. The bound
#' is for exactly the rule that `predict()` uses, whatever its method or estimator. Refitting on all
#' the rows gives another rule, which is not covered.
#'
#' An error rate has the exact binomial limit. A hinge fit is certified for its error rate, and an
#' AUC fit for its share of misranked pairs, by Hoeffding's inequality.
#'
#' @section Unbounded losses:
#' No sample can bound an unbounded mean from above: a huge loss may be too rare to have been seen.
#' You must either limit the tails, or settle for a capped loss.
#'
#' `kurtosis` is your upper limit on `E[loss^2] / E[loss]^2`. For the squared loss that is the
#' kurtosis of the prediction errors about 0: 3 if they are normal, 6 if Laplace, and 9 if Student's
#' t with 5 degrees of freedom. For the absolute loss, and the median's, the three are 1.6, 2 and
#' 1.9; other quantiles need more. Take it from what you know of the source, and err on the high
#' side. The sample's own value is never used, as it is too low just when it matters. The bound is
#' from Theorem 3 of Hoeffding (1963), and is infinite if there are too few rows.
#'
#' Without `kurtosis` the certificate is for `min(loss, cap)`. The default cap is the 99th
#' percentile of the loss on the rows learnt from, or on a tenth of the others if that is higher.
#' That tenth is then not counted.
#'
#' @section Time series:
#' `dependence` is your upper limit on how many times the variance of the mean loss exceeds what it
#' would be for independent rows: 1 plus twice the sum of the losses' autocorrelations. For the
#' squares of AR(1) errors with coefficient `phi` it is `(1 + phi^2) / (1 - phi^2)`, which is 9.5 at
#' 0.9. The bound is from Cantelli's inequality, and is for the long-run risk of a stationary
#' series, not for the next step's.
#'
#' It skips `5 * dependence` rows after those that the rule learnt from, and treats the rest as
#' independent of them. That is an approximation. This use of the two inequalities is the package's
#' own, after Alquier and Guedj (2018), and is not refereed. See `vignette("forecasts")`.
#'
#' @section An aggregate with no held-out rows:
#' Each candidate is bounded on all the rows, with its prior's share of `1 - confidence`, and the
#' bounds are averaged with the weights. With `kurtosis`, which must hold for every candidate, that
#' covers `predict()`. A capped or 0-1 loss is not convex, so it then covers a candidate drawn by
#' its weight. The candidates must have been made without the counted rows, which cross-validated
#' predictions were not.
#'
#' @section A classifier with no held-out rows:
#' This is a PAC-Bayes bound for the *randomised classifier*, which draws fresh coefficients from
#' the posterior for each case. The posterior mean's classifier usually does better, but is
#' guaranteed only twice the bound, which on a few hundred rows is often weaker than doing nothing.
#'
#' The columns' scales, terms such as `poly()` and the certificate's prior are learnt on the half of
#' the rows that [qb_learn()] set aside, and the error is counted on the others. The bound pays for
#' its choice among 13 priors and, for Catoni's, among 16 temperatures. It holds whatever `lambda`
#' was, and for `"vb"` and `"ep"` fits, but not `"smc"`. `vignette("learning")` displays it.
#'
#' @param fit A fit made by [qb_learn()] or [qb_aggregate()].
#' @param confidence A number between 0 and 1: the chance, over the draw of the data, that the bound
#'   is true.
#' @param method A string, for the randomised classifier only: `"maurer"`, which is usually the
#'   tightest, `"catoni"` or `"mcallester"`.
#' @param ... Must be empty: later arguments are given by name.
#' @param kurtosis A number of at least 1, or `NULL`. See "Unbounded losses".
#' @param dependence A number of at least 1, or `NULL` for independent rows. See "Time series".
#' @param cap A positive number in the loss's units, or `NULL`. Choose it without looking at the
#'   counted rows.
#' @return A list of class `qb_certificate`.
#' * `bound` is the limit on the risk of the `rule`: `"predict"`, `"randomised"` or `"candidate"`.
#' * `mean_rule_bound` is the same for the first of those. For the others it is the weaker limit
#'   that follows for the posterior mean or the weighted mean.
#' * `empirical_risk` is the mean loss on the `n` counted rows, and `baseline` the best constant's.
#' * `kl` is the randomised classifier's Kullback-Leibler divergence from its prior.
#' * `confidence`, `method`, `loss`, `kurtosis`, `dependence` and `cap` say what was used.
#' @references Alquier and Guedj (2018). Simpler PAC-Bayesian bounds for hostile data. *Machine
#'   Learning* 107, 887-902.
#'
#'   Catoni (2007). *PAC-Bayesian Supervised Classification*. IMS.
#'
#'   Hoeffding (1963). Probability inequalities for sums of bounded random variables. *Journal of
#'   the American Statistical Association* 58, 13-30.
#' @examples
#' set.seed(1)
#' qb_certify(qb_learn(mag > 4.6 ~ stations + depth, quakes, holdout = 1 / 3), confidence = 0.99)
#' qb_certify(qb_learn(mag ~ log(stations) + depth, quakes, "squared"), kurtosis = 6)
#'
#' # Three forecasts of a tree ring's width, from the ten before it
#' rings <- embed(treering, 11)
#' forecasts <- cbind(last = rings[, 2], decade = rowMeans(rings[, -1]), usual = 1)
#' blend <- qb_aggregate(forecasts, rings[, 1], series = TRUE, holdout = 0.5)
#' qb_certify(blend, kurtosis = 5, dependence = 3)
#' @export
qb_certify <- function(fit, confidence = 0.95, method = c("maurer", "catoni", "mcallester"), ...,
                       kurtosis = NULL, dependence = NULL, cap = NULL) {
  check_no_dots(...)
  check_fit(fit, c("qb_learner", "qb_aggregate"), "qb_learn() or qb_aggregate()")
  confidence <- check_probability(confidence, "confidence")
  method <- check_choice(method, "method")
  stated <- list(
    kurtosis = check_optional(kurtosis, check_number, "kurtosis", min = 1),
    dependence = check_optional(dependence, check_number, "dependence", min = 1),
    cap = check_optional(cap, check_positive, "cap")
  )
  refuse_tails(fit$settings$loss, stated)
  refuse_dependence(fit, stated$dependence)
  refuse_leak(fit)
  certificate <- if (inherits(fit, "qb_learner") && is.null(fit$held_out)) {
    randomised_certificate(fit, confidence, method)
  } else {
    if (method != "maurer") abort("Only a randomised classifier has a choice of {.arg method}.")
    fixed_rule_certificate(fit, confidence, stated)
  }
  structure(certificate, class = "qb_certificate")
}

refuse_tails <- function(loss, stated) {
  given <- names(unlist(stated[c("kurtosis", "cap")]))
  if (length(given) > 0 && is_share(loss)) {
    abort("An error rate lies between 0 and 1, so it needs no {.arg {given}}.")
  }
  if (length(given) == 2) {
    abort("Give {.arg kurtosis} to certify the whole loss, or {.arg cap} for a capped one.")
  }
}

refuse_dependence <- function(fit, dependence) {
  series <- isTRUE(fit$settings$series)
  if (is.null(dependence)) {
    if (series) abort("A time series has no certificate unless you state its {.arg dependence}.")
    return(invisible())
  }
  if (loss_of(fit)$of_pairs) abort("The AUC has a certificate only for independent rows.")
  if (!series && (inherits(fit, "qb_learner") || !is.null(fit$held_out))) {
    abort(
      "In a time series the counted rows must come after those that the rule learnt from.",
      "Refit with {.code series = TRUE}."
    )
  }
}

refuse_leak <- function(fit) {
  if (!is.null(fit$leak)) {
    abort(
      "{.field {fit$leak}} depends on more than its row's covariates, which voids a certificate.",
      "Use plain columns, or terms such as {.fn scale} and {.fn poly} that keep their constants."
    )
  }
}

randomised_certificate <- function(fit, confidence, method) {
  refuse_uncertifiable(fit)
  facts <- fit$certificate
  bound <- certified_risk(facts, method, confidence)
  positive <- mean(fit$response[setdiff(fit$shuffled, fit$aside)] > 0)
  list(
    bound = bound, mean_rule_bound = min(1, 2 * bound), empirical_risk = facts$risk, kl = facts$kl,
    n = facts$n, confidence = confidence, method = method, loss = fit$settings$loss,
    estimator = fit$settings$estimator, rule = "randomised",
    baseline = loss_of(fit)$baseline(positive)
  )
}

refuse_uncertifiable <- function(fit) {
  if (!is_classifier(fit)) {
    abort(
      "The {fit$settings$loss} loss is unbounded, so its certificate needs held-out rows.",
      "Refit with {.code holdout = 1/2}."
    )
  }
  if (fit$method == "smc") {
    abort(
      "A sample's divergence from the prior is only estimated, so it gives no strict certificate.",
      "Refit with {.code holdout = 1/3}, or with another {.arg method}."
    )
  }
  if (isTRUE(fit$settings$series)) {
    abort("A time series' certificate needs held-out rows.", "Refit with {.code holdout = 1/2}.")
  }
  if (!fit$settings$certify) {
    abort(
      "This fit scaled its columns on the rows that a certificate would count, which voids it.",
      "Refit with {.code certify = TRUE}."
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
