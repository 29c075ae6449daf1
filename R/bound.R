#' The theorems' bounds on the risk
#'
#' Evaluates a concentration bound or an oracle inequality. The bounds depend on the truth, so they
#' are for simulations; [qb_certify()] gives one for real data. A bound is either published, or
#' derived for this package and not refereed; the result says which. If a theorem's condition fails,
#' the error names it.
#'
#' @section Theorems and their arguments:
#' These bound the risk that [qb_renyi()] measures, and need `alpha` below 1. `r_n` is a rate such
#' that some member of the variational family has a mean KL divergence from the truth of at most
#' `r_n`, and a divergence from the prior of at most `n * r_n`.
#'
#' * `"expectation"`: `alpha`, `r_n`.
#' * `"probability"`: `alpha`, `r_n`, `n`. The log likelihood ratio's second moment must be at most
#'   `r_n` too.
#' * `"misspecified"`: `alpha`, `r_n`, and `kl`, the divergence from the truth to the best model.
#' * `"stochastic"`: `alpha`, `r_n`, `n`, and the `radius`, `lipschitz` and `steps` of the projected
#'   algorithm in [qb_control()].
#' * `"gaussian_lipschitz"`: `alpha`, `n`, the true coefficients `theta`, `prior_sd`, and `moments`,
#'   the mean and the mean square of the log likelihood's Lipschitz constant. For logistic
#'   regression that constant is a row's norm. The result has the `r_n` for the four above.
#' * `"gaussian_smooth"` (derived): `alpha`, `n`, `theta`, `prior_sd`, `covariance` (`"full"`), and
#'   the matrix `curvature`, which is `E[xx'] / sigma^2` for linear and `E[xx'] / 4` for logistic
#'   regression.
#' * `"completion_published"`: `alpha`, `n`, the true factors `u` and `v`, `max_rank`, `sigma` and
#'   `shape` (1). It holds only for the `prior` in the result, known noise and no offsets.
#' * `"completion"` (derived): the same with `prior`, from [qb_prior_lowrank()], in place of
#'   `shape`.
#'
#' These bound the mean squared error of the posterior mean.
#'
#' * `"nmf"` (derived): `u`, `v`, `max_rank`, `sigma`, `lambda`, a `prior` from [qb_prior_nmf()]
#'   with its `rate` or `upper` given, and `error` (0), the Frobenius distance from `u %*% t(v)` to
#'   the truth. For noise uniform on `(-w, w)`, `sigma` is `w / sqrt(2)`.
#' * `"nmf_2017"`: `u`, `v`, `max_rank`, `prior` and `error`, at `sigma = 1` and `lambda = 1/4`. Its
#'   authors corrected it in 2018, so it is for comparison only.
#' * `"aggregation"`: `n`, `sigma`, `lambda`, the candidates' true `errors`, and their `prior`
#'   (equal).
#'
#' @param theorem A string from the list below.
#' @param ... The theorem's arguments, by name: numbers, unless the list says otherwise.
#' @return A list of class `qb_bound`, with the `bound`, the `theorem` and its `source`,
#'   `"published"` or `"derived"`. Some add `probability`, `r_n` or `prior`.
#' @inherit qb_complete references
#' @examples
#' qb_bound(
#'   "gaussian_smooth",
#'   alpha = 0.5, n = 500, theta = rep(0.5, 5), prior_sd = 1, curvature = diag(5) / 4
#' )
#' try(qb_bound("expectation", alpha = 1, r_n = 0.01))
#' @export
qb_bound <- function(theorem, ...) {
  theorems <- bound_theorems()
  theorem <- check_choice(theorem, "theorem", names(theorems))
  evaluate <- theorems[[theorem]]
  arguments <- list(...)
  known <- names(formals(evaluate))
  required <- known[vapply(formals(evaluate), is.symbol, NA)]
  given <- names(arguments) %||% character(length(arguments))
  if (!all(given %in% known) || !all(required %in% given)) {
    abort("{.val {theorem}} takes {.arg {known}}, by name; it was given {.val {given}}.")
  }
  result <- do.call(evaluate, Map(check_bound_argument, arguments, given))
  derived <- theorem %in% c("gaussian_smooth", "completion", "nmf")
  structure(
    c(result, theorem = theorem, source = if (derived) "derived" else "published"),
    class = "qb_bound"
  )
}

bound_theorems <- function() {
  list(
    expectation = expectation_bound, probability = probability_bound,
    misspecified = misspecified_bound,
    stochastic = stochastic_bound, gaussian_lipschitz = lipschitz_bound,
    gaussian_smooth = smooth_bound,
    completion_published = published_completion_bound, completion = completion_bound,
    nmf = nmf_bound,
    nmf_2017 = nmf_2017_bound, aggregation = aggregation_bound
  )
}

check_bound_argument <- function(value, name) {
  switch(name,
    alpha = require_condition(check_positive(value, name) < 1, "alpha < 1", value),
    u = , v = , curvature = as.matrix(check_numbers(value, name)),
    theta = check_numbers(value, name),
    moments = , errors = vapply(value, check_number, 0, name, min = 0),
    kl = , error = check_number(value, name, min = 0),
    max_rank = check_count(value, name),
    covariance = check_choice(value, name, covariance_kinds),
    prior = value,
    check_positive(value, name)
  )
}

require_condition <- function(holds, condition, value = NULL) {
  if (!holds) abort("The theorem needs {condition}, so there is no bound.", class = "qb_no_bound")
  value
}

#' @export
print.qb_bound <- function(x, ...) {
  measure <- if (x$theorem %in% c("nmf", "nmf_2017", "aggregation")) {
    "mean squared error"
  } else {
    "Renyi risk"
  }
  sense <- if (is.null(x$probability)) {
    "In expectation"
  } else {
    paste("With probability", number_text(x$probability))
  }
  writeLines(c(
    paste0(sense, ", the ", measure, " is at most ", number_text(x$bound), "."),
    if (x$source == "derived") "It is derived here, and not refereed." else "It is published.",
    if (x$theorem == "nmf_2017") "Its authors later corrected it: it is for comparison only."
  ))
  invisible(x)
}
