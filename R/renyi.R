#' The posterior risk against a known truth
#'
#' The posterior mean of a divergence between the distribution of one observation under the fit and
#' under the truth. It is the risk that [qb_bound()] bounds, so it is for simulations.
#'
#' The Renyi divergence of order `alpha` is `log(integral(p^alpha * p0^(1 - alpha))) / (alpha - 1)`.
#' It rises to the Kullback-Leibler divergence `KL(p, p0)` at order 1. The squared Hellinger
#' distance is `integral((sqrt(p) - sqrt(p0))^2)`. For a matrix, the observation is a cell picked
#' uniformly.
#'
#' @param fit A fit made by [qb_glm()], [qb_complete()] or [qb_nmf()].
#' @param truth For a regression, the true coefficients, or a function that gives the true linear
#'   predictor of a data frame. For a matrix, the true matrix; if the fit was made with a formula,
#'   its dimnames or else its indices are the IDs.
#' @param divergence A string: `"renyi"`, `"kl"` or `"hellinger"`.
#' @param ... Must be empty: later arguments are given by name.
#' @param alpha A number above 0 and at most 1: the order. `NULL` takes the fit's temperature.
#' @param sigma A positive number: the standard deviation of Gaussian noise, in both distributions.
#'   `NULL` takes the fit's, in each column's own units if the columns were scaled.
#' @param newdata A data frame that stands for a regression's covariates, or `NULL` for the training
#'   rows.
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
  check_fit(fit, c("qb_glm", "qb_lowrank"), "qb_glm(), qb_complete() or qb_nmf()")
  divergence <- check_choice(divergence, "divergence")
  design <- check_choice(design, "design")
  alpha <- switch(
    divergence, kl = 1, hellinger = 0.5, check_positive(alpha %||% fit$settings$alpha, "alpha")
  )
  if (alpha > 1) abort("The order {.arg alpha} must be at most 1, not {alpha}.")
  sigma <- check_optional(sigma, check_positive, "sigma")
  predictors <- if (inherits(fit, "qb_glm")) linear_predictors else cell_predictors
  drawn <- withr::with_seed(
    fit$seed, predictors(fit, truth, newdata, check_count(ndraws, "ndraws"))
  )
  entry <- family_of(fit)
  par <- utils::modifyList(drawn$par, as.list(c(sigma = sigma)))
  if (alpha == 1) {
    return(mean(ask(entry, "kl", "divergence")(drawn$eta, drawn$truth, par)))
  }
  shortfall <- ask(entry, "log_affinity", "divergence")(drawn$eta, drawn$truth, par, alpha)
  if (divergence == "hellinger") {
    return(-2 * mean(expm1(shortfall)))
  }
  if (design == "random") shortfall <- matrixStats::colLogSumExps(shortfall) - log(nrow(shortfall))
  -mean(shortfall) / (1 - alpha)
}

# Each gives `eta`, with a row for each observation and a column for each draw, its `truth`, and
# the family's parameters there, `par`.
linear_predictors <- function(fit, truth, newdata, ndraws) {
  rows <- new_rows(fit, newdata)
  check_memory(8 * as.double(ndraws) * nrow(rows$x), "The risk", "Lower `ndraws`")
  if (nrow(rows$x) == 0) abort("{.arg newdata} has no rows.")
  truth <- if (is.function(truth)) {
    check_numbers(truth(newdata %||% fit$frame), "truth(newdata)")
  } else {
    truth <- matched_values(check_numbers(truth, "truth"), column_axis(rows$x), "truth")
    rows$x %*% truth + rows$offset
  }
  if (length(truth) != nrow(rows$x) || anyNA(rows$x)) {
    abort("Each row needs its covariates and one true value.")
  }
  list(
    eta = tcrossprod(rows$x, parameter_draws(fit$posterior, ndraws)$draws) + rows$offset,
    truth = c(truth), par = family_parameters(fit)
  )
}

cell_predictors <- function(fit, truth, newdata, ndraws) {
  refuse_scores(fit, "divergence")
  if (!is.null(newdata)) {
    abort("A matrix's risk is over all its cells, so it takes no {.arg newdata}.")
  }
  truth <- check_numbers(dense_matrix(truth, "truth"), "truth")
  check_memory(8 * as.double(ndraws) * length(truth), "The risk", "Lower `ndraws`")
  data <- fit$data
  cells <- list(row = c(row(truth)), col = c(col(truth)))
  if (data$source == "long") {
    ids <- Map(
      function(index, labels) labels[index] %||% index, cells,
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
  list(
    eta = family_predictors(fit, utils::tail(draws, length(truth), keepnums = FALSE)),
    truth = family_predictors(fit, c(truth)),
    par = if (has_levels(fit)) {
      cell_thresholds(fit$posterior, slots)
    } else {
      cell_parameters(fit, fit$sigma * (fit$posterior$cols$scales[slots$col] %||% 1))
    }
  )
}
