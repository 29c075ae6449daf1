#' Leave-one-out cross-validation of a tempered fit
#'
#' Call `loo::loo()` on fits of the same rows, and then [loo::loo_compare()], to see which model
#' predicts new rows better. Nothing is refitted. The result's `elpd_loo` is the sum of each row's
#' log predictive density under the posterior of the other rows, so higher is better.
#'
#' Each row is taken out by reweighing the posterior's draws (Pareto smoothed importance sampling).
#' A tempered posterior holds each row's likelihood to the power `alpha`, so that power is what the
#' weights remove. A warning about *Pareto k* means that a row moves the posterior too much for its
#' figure to be trusted. A Gaussian approximation stands in for its posterior here, so check it
#' first with [summary()][summary.qb_parametric].
#'
#' @param x A fit made by [qb_glm()], or by [qb_model()] with a `log_lik` that returns a value for
#'   each observation.
#' @param ... Must be empty.
#' @param cores A whole number of processes for the smoothing, as in [loo::psis()].
#' @param save_psis `TRUE` or `FALSE`: keep the smoothed weights as `psis_object`, for
#'   [loo::E_loo()] and bayesplot? They take a number for each draw and row.
#' @return A list of class `psis_loo`, for [loo::loo_compare()] and the rest of the loo package.
#' @examples
#' small <- qb_glm(mpg ~ wt, mtcars, alpha = 0.8)
#' loo::loo_compare(loo::loo(small), loo::loo(update(small, . ~ . + qsec)))
#' @exportS3Method loo::loo
loo.qb_glm <- function(x, ..., cores = 1, save_psis = FALSE) { # nolint: object_name_linter.
  x <- check_fit(x)
  check_no_dots(...)
  check_not_pooled(x)
  rows <- new_rows(x, NULL)
  used <- which(rep_len(x$response$weights %||% 1, nrow(rows$x)) > 0)
  result <- tempered_loo(x, length(used), cores, save_psis, function(block, drawn) {
    block <- used[block]
    eta <- tcrossprod(rows$x[block, , drop = FALSE], drawn$draws) + rows$offset[block]
    t(glm_log_lik(x, eta, drawn, lapply(x$response, `[`, block)))
  })
  structure(result, yhash = digest::sha1(unname(x$response$y[used])))
}

#' @rdname loo.qb_glm
#' @exportS3Method loo::loo
loo.qb_model <- function(x, ..., cores = 1, save_psis = FALSE) { # nolint: object_name_linter.
  x <- check_fit(x)
  check_no_dots(...)
  if (is.na(x$nobs)) abort("{.arg log_lik} must return a value for each observation.")
  tempered_loo(x, x$nobs, cores, save_psis, function(block, drawn) {
    values <- apply(drawn$draws, 1, function(draw) user_log_lik(x$model, draw)[block])
    matrix(values, ncol = length(block), byrow = TRUE)
  })
}

# `log_lik(rows, drawn)` has a row for each draw, and a column for each of the rows.
tempered_loo <- function(fit, count, cores, save_psis, log_lik) {
  cores <- check_count(cores, "cores")
  fit$posterior <- uncalibrated(fit)
  drawn <- with_own_seed(fit$seed, parameter_draws(fit$posterior, NULL))
  size <- nrow(drawn$draws)
  smoothed <- NULL
  smooth <- function(rows) {
    values <- log_lik(rows, drawn)
    efficiency <- draw_efficiency(fit, values)
    smoothed <<- suppressWarnings(
      loo::psis(-fit$settings$alpha * values, r_eff = efficiency, cores = cores)
    )
    loo_rows(values, smoothed, efficiency)
  }
  if (check_flag(save_psis, "save_psis")) {
    check_memory(8 * as.double(size) * count, "Keeping the weights", "Use `save_psis = FALSE`")
  }
  table <- if (save_psis) smooth(seq_len(count)) else by_blocks(count, size, smooth)
  limit <- min(1 - 1 / log10(size), 0.7)
  high <- sum(table[, "influence_pareto_k"] > limit)
  if (high > 0) {
    warn(
      "{high} row{?s} ha{?s/ve} a Pareto k above {round(limit, 2)}. Refit without each to be sure."
    )
  }
  summed <- table[, c("elpd_loo", "p_loo", "looic"), drop = FALSE]
  result <- list(
    estimates = cbind(Estimate = colSums(summed), SE = sqrt(count) * apply(summed, 2, stats::sd)),
    pointwise = table[, 1:5, drop = FALSE],
    diagnostics = list(pareto_k = table[, 5], n_eff = table[, "n_eff"], r_eff = table[, "r_eff"]),
    psis_object = if (save_psis) smoothed
  )
  structure(result, dims = c(size, count), class = c("psis_loo", "importance_sampling_loo", "loo"))
}

draw_efficiency <- function(fit, values) {
  if (!inherits(fit$posterior, "qb_sample")) {
    return(rep(1, ncol(values)))
  }
  chain <- rep(seq_len(fit$control$chains), each = nrow(values) / fit$control$chains)
  efficiency <- loo::relative_eff(exp(values), chain)
  replace(efficiency, is.na(efficiency), 1)
}

loo_rows <- function(values, smoothed, efficiency) {
  log_weights <- stats::weights(smoothed)
  elpd <- matrixStats::colLogSumExps(values + log_weights)
  errors <- exp(log_weights) * expm1(values - rep(elpd, each = nrow(values)))
  cbind(
    elpd_loo = elpd, mcse_elpd_loo = sqrt(colSums(errors^2) / efficiency),
    p_loo = matrixStats::colLogSumExps(values) - log(nrow(values)) - elpd, looic = -2 * elpd,
    influence_pareto_k = loo::pareto_k_values(smoothed), n_eff = loo::psis_n_eff_values(smoothed),
    r_eff = efficiency
  )
}
