#' The posterior risk against a known truth
#'
#' Use `qb_renyi()` in a simulation, where you know the truth, to measure how far a fit is from it.
#' For each draw from the posterior it takes a divergence between two distributions of one
#' observation: `p`, under the draw, and `p0`, under the truth. It returns their mean, which is the
#' risk that [qb_bound()] bounds.
#'
#' The Renyi divergence of order `alpha` is `log(integral(p^alpha * p0^(1 - alpha))) / (alpha - 1)`.
#' It rises to the Kullback-Leibler divergence `KL(p, p0)` at order 1. The squared Hellinger
#' distance is `integral((sqrt(p) - sqrt(p0))^2)`. For a matrix, the observation is a cell picked
#' uniformly.
#'
#' @section A model of your own:
#' [qb_model()] knows no formula for these integrals, so they are estimated from `newdata`. Give it
#' many fresh observations drawn from the truth, in the form of the fit's `data`; 10,000 give about
#' two digits. `log_lik` must return the log density of each, and `p` must rule out whatever `p0`
#' does. You are warned if the fit is too far from the truth for that many.
#'
#' @param fit A fit made by [qb_glm()], [qb_model()], [qb_complete()] or [qb_nmf()].
#' @param truth For a regression, the true coefficients, or a function that gives the true linear
#'   predictor of a data frame. For [qb_model()], the true parameters. For a matrix, the true
#'   matrix; if the fit was made with a formula, its dimnames or else its indices are the IDs.
#' @param divergence A string: `"renyi"`, `"kl"` or `"hellinger"`.
#' @param ... Must be empty: later arguments are given by name.
#' @param alpha A number above 0 and at most 1: the order. `NULL` takes the fit's temperature.
#' @param sigma A positive number: the standard deviation of Gaussian noise, in both distributions.
#'   `NULL` takes the fit's, in each column's own units if the columns were scaled.
#' @param newdata A data frame that stands for a regression's covariates, or `NULL` for the training
#'   rows. For [qb_model()], see below.
#' @param design A string. With `"random"` the covariates or the cell are part of the observation;
#'   `"fixed"` averages the divergences of the rows.
#' @param ndraws A whole number of posterior draws, made with the fit's seed.
#' @return A number.
#' @examples
#' set.seed(1)
#' sim <- qb_simulate("logistic", 500)
#' fit <- qb_glm(y ~ 0 + ., sim$data, binomial(), alpha = 0.5)
#' qb_renyi(fit, sim$truth, newdata = sim$test)
#' @export
qb_renyi <- function(fit, truth, divergence = c("renyi", "kl", "hellinger"), ..., alpha = NULL,
                     sigma = NULL, newdata = NULL, design = c("random", "fixed"), ndraws = 200) {
  check_no_dots(...)
  fit <- check_fit(
    fit, c("qb_glm", "qb_model", factor_classes), "qb_glm(), qb_model(), qb_complete() or qb_nmf()"
  )
  divergence <- check_choice(divergence, "divergence")
  design <- check_choice(design, "design")
  alpha <- switch(
    divergence, kl = 1, hellinger = 0.5, check_positive(alpha %||% fit$settings$alpha, "alpha")
  )
  if (alpha > 1) abort("The order {.arg alpha} must be at most 1, not {alpha}.")
  sigma <- check_optional(sigma, check_positive, "sigma")
  ndraws <- check_count(ndraws, "ndraws")
  values <- with_own_seed(fit$seed, if (inherits(fit, "qb_model")) {
    if (!is.null(sigma) || design == "fixed") {
      abort("A model of your own has no {.arg sigma}, and no fixed {.arg design}.")
    }
    sampled_divergences(fit, truth, newdata, ndraws, alpha)
  } else {
    family_divergences(fit, truth, newdata, ndraws, alpha, sigma)
  })
  if (alpha == 1) {
    return(mean(values))
  }
  if (divergence == "hellinger") {
    return(-2 * mean(expm1(values)))
  }
  if (design == "random") values <- matrixStats::colLogSumExps(values) - log(nrow(values))
  -mean(values) / (1 - alpha)
}

# The next two have a column for each draw. They give the KL divergence at order 1, and otherwise
# the log of integral(p^alpha p0^(1 - alpha)).
family_divergences <- function(fit, truth, newdata, ndraws, alpha, sigma) {
  predictors <- if (inherits(fit, "qb_glm")) linear_predictors else cell_predictors
  drawn <- predictors(fit, truth, newdata, ndraws)
  entry <- family_of(fit)
  par <- utils::modifyList(drawn$par, as.list(c(sigma = sigma)))
  if (alpha == 1) {
    return(ask(entry, "kl", "divergence")(drawn$eta, drawn$truth, par))
  }
  ask(entry, "log_affinity", "divergence")(drawn$eta, drawn$truth, par, alpha)
}

# The ratios p / p0 are scaled to have a mean of 1, as they do under the truth. That removes their
# first-order noise, which would swamp a small divergence.
sampled_divergences <- function(fit, truth, newdata, ndraws, alpha) {
  if (is.null(newdata) || is.null(fit$model$data)) {
    abort("Give {.arg newdata}: fresh observations from the truth, in place of the fit's data.")
  }
  model <- replace(fit$model, "data", list(newdata))
  truth <- matched_values(
    check_numbers(truth, "truth"), column_axis(t(fit$posterior$mean)), "truth"
  )
  true <- user_log_lik(model, truth)
  if (length(true) < 2 || any(true == -Inf)) {
    abort("At {.arg truth}, {.arg log_lik} must return a finite value for each new observation.")
  }
  found <- apply(parameter_draws(fit$posterior, ndraws)$draws, 1, function(draw) {
    logs <- pmax(user_log_lik(model, draw) - true, -1e300)
    logs <- logs - max(logs)
    logs <- logs - log(mean(exp(logs)))
    value <- if (alpha == 1) mean(exp(logs) * logs) else log(mean(exp(alpha * logs)))
    c(value, length(logs) / mean(exp(2 * logs)))
  })
  if (mean(found[2, ] < 50) > 0.1) {
    warn("{.arg newdata} has too few observations for a fit so far from the truth. Give more.")
  }
  found[1, , drop = FALSE]
}

# Each gives `eta`, with a row for each observation and a column for each draw, its `truth`, and
# the family's parameters there, `par`.
linear_predictors <- function(fit, truth, newdata, ndraws) {
  rows <- new_rows(fit, newdata)
  check_memory(8 * as.double(ndraws) * nrow(rows$x), "The risk", "Lower `ndraws`")
  if (nrow(rows$x) == 0) abort("{.arg newdata} has no rows.")
  truth <- if (is.function(truth)) {
    check_numbers(truth(newdata %||% training_columns(fit)), "truth(newdata)")
  } else {
    truth <- matched_values(check_numbers(truth, "truth"), column_axis(rows$x), "truth")
    rows$x %*% truth + rows$offset
  }
  if (length(truth) != nrow(rows$x) || anyNA(rows$x)) {
    abort("Each row needs its covariates and one true value.")
  }
  draws <- parameter_draws(as_fitted(fit$posterior), ndraws)$draws
  list(
    eta = tcrossprod(rows$x, draws) + rows$offset, truth = c(truth), par = family_parameters(fit)
  )
}

cell_predictors <- function(fit, truth, newdata, ndraws) {
  parameters <- law_part(fit, "parameters", "divergence")
  if (length(fit$data$axes) > 2) {
    abort("{.fn qb_renyi} does not support a tensor. Compare {.fn fitted} with the truth.")
  }
  if (!is.null(newdata)) {
    abort("A matrix's risk is over all its cells, so it takes no {.arg newdata}.")
  }
  truth <- check_numbers(dense_matrix(truth, "truth"), "truth")
  check_memory(8 * as.double(ndraws) * length(truth), "The risk", "Lower `ndraws`")
  data <- fit$data
  cells <- cells_of(c(row(truth)), c(col(truth)))
  if (data$source == "long") {
    ids <- Map(
      function(index, labels) labels[index] %||% index, cells$index,
      list(rownames(truth), colnames(truth))
    )
    cells <- newdata_cells(data, stats::setNames(as.data.frame(ids), data$columns))
  } else if (any(dim(truth) != axis_sizes(data))) {
    abort("{.arg truth} must have the size of the data.")
  } else {
    truth <- t(matched_columns(t(truth), data$axes[[1]], "truth", "row"))
    truth <- matched_columns(truth, data$axes[[2]], "truth")
  }
  slots <- cell_slots(data, cells)
  draws <- t(cell_draws(fit$posterior, slots, ndraws, present_control(fit)))
  predictor <- law_of(fit)$family_predictor
  list(
    eta = predictor(utils::tail(draws, length(truth), keepnums = FALSE)),
    truth = predictor(c(truth)), par = parameters(fit, slots)
  )
}
