# A certificate in words. Every figure that it guarantees is rounded up, so that they stay true.

#' @export
print.qb_certificate <- function(x, ...) {
  is_fixed <- isTRUE(x$rule %in% c("predict", "candidate"))
  say_plain(
    if (is_fixed) fixed_rule_sentences(x) else randomised_sentences(x),
    baseline_sentence(x), doubt_sentences(x)
  )
  invisible(x)
}

risk_text <- function(risk, loss) {
  if (is_share(loss)) {
    return(paste0(ceiling(1000 * risk - 1e-9) / 10, "%"))
  }
  unit <- 10^(floor(log10(max(risk, 1e-300))) - 2)
  format(ceiling(risk / unit - 1e-9) * unit, digits = 3)
}

claim_text <- function(x) {
  bound <- risk_text(x$bound, x$loss)
  loss <- losses[[x$loss]]
  if (loss$is_share) {
    return(sprintf(loss$claim, bound))
  }
  paste0(
    "has a mean ", loss$measure, " of at most ", bound, " on new cases",
    if (!is.null(x[["cap"]])) paste(", when each loss is capped at", format(x$cap))
  )
}

randomised_sentences <- function(x) {
  c(
    paste0(
      "With ", 100 * x$confidence, "% confidence, the randomised classifier ", claim_text(x),
      ", if they come from the same source as the training data."
    ),
    paste0(
      "That classifier draws its coefficients from the posterior for each case. ",
      "For the classifier that uses the posterior mean, the guarantee is ",
      risk_text(x$mean_rule_bound, x$loss), "."
    ),
    switch(x$estimator,
      mode = "Neither covers the mode, which this fit predicts with.",
      draw = "This fit predicts with one draw, and the first bound holds on average over draws."
    ),
    holdout_hint
  )
}

holdout_hint <- "For a bound on the very rule that predict() uses, refit with holdout = 1/3."

fixed_rule_sentences <- function(x) {
  is_drawn <- x$rule == "candidate"
  rule <- if (is_drawn) "a candidate drawn by its weight" else "the rule that predict() uses"
  c(
    if (is.finite(x$bound)) {
      paste0(
        "With ", 100 * x$confidence, "% confidence, ", rule, " ", claim_text(x), ", if ",
        assumption_text(x), "."
      )
    } else {
      paste0(
        "There is no finite bound at ", 100 * x$confidence, "% confidence, if ",
        assumption_text(x), ". That needs more rows, or a cap in place of the kurtosis."
      )
    },
    paste0(
      "It counts ", counted(x$n, losses[[x$loss]]$unit),
      ", on which the figure was ", risk_text(x$empirical_risk, x$loss), "."
    ),
    source_sentence(x),
    if (!is.null(x[["cap"]])) "It says nothing of losses above the cap: for that, give kurtosis.",
    if (is_drawn && is_share(x$loss)) {
      paste0("For the weighted vote the guarantee is ", risk_text(x$mean_rule_bound, x$loss), ".")
    },
    if (is_drawn) holdout_hint
  )
}

assumption_text <- function(x) {
  whose <- if (x$held_out) "its" else "each candidate's"
  tails <- paste(whose, sprintf(losses[[x$loss]]$kurtosis, format(x$kurtosis)))
  rows <- if (is.null(x$dependence)) {
    "all rows are independent draws from one source"
  } else {
    paste(
      "the series is stationary, with a dependence between losses of at most", format(x$dependence)
    )
  }
  paste(c(if (!is.null(x$kurtosis)) tails, rows), collapse = " and ")
}

source_sentence <- function(x) {
  c(
    if (x$skipped > 0) {
      paste(
        "It skips", counted(x$skipped, "row"), "before those, and takes that gap to make them",
        "independent of the earlier ones."
      )
    },
    if (is.null(x$estimator)) "No candidate may have been fitted to the rows that it counts."
  )
}

baseline_sentence <- function(x) {
  # A certificate saved before there were baselines is compared with a coin.
  baseline <- x$baseline %||% 0.5
  if (x$bound < baseline || !is.finite(x$bound)) {
    return(NULL)
  }
  nothing <- if (baseline == 0.5 && is_share(x$loss)) {
    "A coin does as well"
  } else if (is_share(x$loss)) {
    paste0("Always guessing the larger class does as well (", risk_text(baseline, x$loss), ")")
  } else {
    paste0("The best constant does as well on these rows (", number_text(baseline), ")")
  }
  paste0(nothing, ": there are too few rows, or too little signal, to say more.")
}

# Both figures are noisy, so only a clear excess is mentioned.
doubt_sentences <- function(x) {
  seen <- x$seen
  c(
    if (isTRUE(seen["kurtosis"] > 1.25 * x$kurtosis)) {
      paste0("Take care: these rows show a kurtosis of ", number_text(seen[["kurtosis"]]), ".")
    },
    if (isTRUE(seen["dependence"] > 2 * (x$dependence %||% 1))) {
      paste0(
        "Take care: in their order these rows show a dependence of about ",
        format(seen[["dependence"]], digits = 2), ".",
        if (is.null(x$dependence)) " If they are a time series, this bound does not hold."
      )
    }
  )
}
