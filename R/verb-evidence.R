#' The evidence for a model
#'
#' Call `qb_evidence()` on two fits of the same data to compare their models. The difference of
#' their log evidences is the log Bayes factor, and the higher is the better supported.
#'
#' The evidence, or marginal likelihood, is the mean of the likelihood over the prior, with every
#' constant of the density included. For a tempered fit it is the mean of `likelihood^alpha`, and
#' for [qb_learn()] that of `exp(-lambda * mean loss)`; compare these only at one temperature. A
#' noise level or a family's parameter that the fit learns is integrated out too.
#'
#' | the fit's `method` | gives | its `se` is |
#' |---|---|---|
#' | `"smc"` | an estimate | the Monte Carlo error, from the spread of the independent runs |
#' | `"ep"` | an estimate | `NA`: it is not random, and its error is unknown but usually small |
#' | `"vb"`, `"svb"` | a lower bound | 0, or the Monte Carlo error if draws were needed to find it |
#'
#' All of them aim at the same number. A bound falls short of it by the Kullback-Leibler divergence
#' from the approximation to the posterior, which differs between models. From the default four
#' runs an `se` is itself rough, so allow three of them. `"mcmc"` gives no evidence.
#'
#' @section The prior matters:
#' Widening the prior of a coefficient tenfold lowers the log evidence by about 2.3, even where the
#' posterior hardly changes. The default prior takes its scales from the data, so for a formal
#' Bayes factor give your own, by [qb_prior_normal()]. Under the default of [qb_model()] the log
#' evidence is about the highest log likelihood less 3.4 for each parameter, much like BIC.
#'
#' The nearly flat prior of an unknown Gaussian noise costs every such model several units: that
#' cancels between them, but not against another family or a given `sigma`. [loo()][loo.qb_glm]
#' compares predictions, and depends little on the prior.
#'
#' @param fit A fit made by [qb_glm()], [qb_learn()] or [qb_model()].
#' @param ... Must be empty.
#' @return A list of class `qb_evidence`, with `log_evidence`, its standard error `se`, its `kind`,
#'   which is `"estimate"` or `"bound"`, the `method`, and whether the fit `converged`.
#' @seealso [qb_methods] for how to choose a method.
#' @examples
#' small <- qb_glm(case ~ spontaneous, infert, binomial(), "ep")
#' large <- update(small, . ~ . + induced)
#' qb_evidence(large)
#' exp(qb_evidence(large)$log_evidence - qb_evidence(small)$log_evidence)
#'
#' qb_evidence(update(large, method = "vb"))
#' @export
qb_evidence <- function(fit, ...) {
  check_no_dots(...)
  fit <- check_fit(fit, "qb_parametric", "qb_glm(), qb_learn() or qb_model()")
  check_not_pooled(fit)
  if (fit$method == "mcmc") {
    abort("A Markov chain gives no evidence.", 'Refit with {.code method = "smc"}.')
  }
  bounded <- fit$method %in% c("vb", "svb")
  evidence <- c(if (bounded) evidence_bound(fit) else fit$evidence, list(
    kind = if (bounded) "bound" else "estimate", method = fit$method,
    converged = fit$convergence$converged
  ))
  if (any(fit$survey$default)) evidence$default_prior <- TRUE
  structure(evidence, class = "qb_evidence")
}

#' @export
print.qb_evidence <- function(x, ...) {
  is_bound <- x$kind == "bound"
  # A bound is rounded down, so that it stays one.
  value <- if (is_bound) floor(100 * x$log_evidence) / 100 else x$log_evidence
  say_plain(
    paste0(
      "The log evidence is ", if (is_bound) "at least " else "about ", sprintf("%.2f", value),
      if (isTRUE(x$se > 0)) paste(", with a Monte Carlo error of", signif(x$se, 2)), "."
    ),
    paste0(
      "This is ", if (is_bound) "a lower bound" else "an estimate", ", by ",
      method_names[[x$method]], "."
    ),
    if (!is_bound && !x$converged) "The fit did not converge, so do not rely on it.",
    if (isTRUE(x$default_prior)) {
      "The default prior was fitted to these data. For a Bayes factor, give a prior of your own."
    }
  )
  invisible(x)
}

# Deterministic VB minimises minus the bound, unless it holds a family's parameters at a point.
evidence_bound <- function(fit) {
  # A sandwich's spread is further from the posterior, and would only loosen the bound.
  fit$posterior <- uncalibrated(fit)
  constant <- noise <- 0
  if (inherits(fit, "qb_glm")) {
    fit$control <- present_control(fit)
    problem <- linear_problem_of(fit)
    constant <- fit$settings$alpha * likelihood_constant(fit, problem, fit$control)
    noise <- noise_constant(problem)
  }
  if (fit$method == "vb" && is.null(fit$posterior$nuisance)) {
    return(list(log_evidence = constant - fit$trace$objective[nrow(fit$trace)], se = 0))
  }
  ratios <- importance_draws(fit)$ratios
  widths <- c(diag(fit$prior$coded$root), fit$settings$family$learnt$prior$sd)
  volume <- log_determinant(rbind(fit$posterior$root, fit$posterior$nuisance$root)) -
    sum(log(widths))
  list(
    log_evidence = mean(ratios) + volume + constant + noise,
    se = if (all(is.finite(ratios))) stats::sd(ratios) / sqrt(length(ratios)) else NA_real_
  )
}
