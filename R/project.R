#' Fit new rows to an existing fit
#'
#' Finds the loadings of new samples on a fit's components, with their uncertainty. The components,
#' the noise level and the prior are held as the fit left them, so no new row affects another.
#' For a completion, a row with nothing observed gets the prediction of its covariates or of the
#' prior.
#'
#' @param fit A fit made by [qb_complete()] or [qb_nmf()].
#' @param newdata The new rows, in any form that the fitting function takes. A fit made with a
#'   formula needs a long table with the formula's columns, and takes no vector. For other fits a
#'   vector is one row, and columns are matched by name if both have names, or else by position; for
#'   a completion, a named vector may leave out the columns that were not observed. A table with no
#'   rows stands for the new rows that `row_covariates` describes.
#' @param method A string that names one of the fitting function's methods. `NULL` takes the fit's
#'   own, or `"vb"` in place of `"map"`, so that there are intervals. A completion keeps its own.
#' @param row_covariates A data frame for the new rows, as [qb_complete()] took it, or `NULL`.
#' @inheritParams qb_complete
#' @return A fit of the same class, for the new rows. Its components keep their order and their
#'   normalisation, so [qb_factors()] gives loadings on the scale of the original fit. A
#'   completion's trace and convergence are the original fit's.
#' @examples
#' fit <- qb_nmf(volcano[-(1:2), ], rank = 3)
#' new <- qb_project(fit, volcano[1:2, ])
#' confint(new, "u")
#' @export
qb_project <- function(fit, newdata, method = NULL, ..., row_covariates = NULL,
                       control = qb_control()) {
  check_no_dots(...)
  check_lowrank(fit)
  control <- seeded(control)
  call <- verb_call(match.call(), "qb_project")
  if (inherits(fit, "qb_completion")) {
    check_choice(method %||% fit$method, "method", fit$method)
    return(project_completion(fit, newdata, row_covariates, control, call))
  }
  if (!is.null(row_covariates)) abort("Only a completion takes {.arg row_covariates}.")
  if (is.numeric(newdata) && is.null(dim(newdata))) newdata <- t(newdata)
  project_nmf(fit, newdata, method, control, call)
}

project_nmf <- function(fit, newdata, method, control, call) {
  method <- method %||% if (fit$method == "map") "vb" else fit$method
  method <- check_choice(method, "method", eval(formals(qb_nmf)$method))
  columns <- fit$data$axes[[2]]
  x <- matched_columns(grid_matrix(newdata, "newdata"), columns, "newdata")
  if (length(columns$used) < columns$size) {
    note("Columns that the fit never observed are ignored in {.arg newdata}.")
    x[, -columns$used] <- NA
  }
  data <- grid_data(x, control, all_columns = TRUE, arg = "newdata")
  data$axes[[2]] <- columns
  warn_mostly_negative(data)
  settings <- utils::modifyList(
    fit$settings, list(max_rank = NULL, rank = qb_rank(fit), sigma = fit$sigma)
  )
  problem <- projection_problem(fit, data, method)
  with_parent_groups(fit_nmf(problem, data, method, settings, control, call))
}

# Every component is known, on the parent's inner scale.
projection_problem <- function(fit, data, method) {
  posterior <- fit$posterior
  components <- fit$components
  means <- factor_means(posterior, "cols")
  variances <- 0 * means
  if (method == "vb" && fit$method == "vb") {
    variances[] <- t(posterior$cols$covariance)[-(nrow(means) + 1), ]
  }
  model <- list(
    alpha = fit$settings$alpha, sigma = posterior$noise$sigma,
    prior = core_nmf_prior(fit$prior, posterior$scale),
    known = list(means = means, variances = variances, scales = posterior$scales),
    ceiling = ncol(means), fixed_rank = TRUE, variational = method != "map"
  )
  stored <- order(components$order)
  list(
    maker = "cpp_nmf_job", input = core_grid(data, posterior$scale), model = model,
    prior = fit$prior,
    known = `colnames<-`(components$v, components$names)[, stored, drop = FALSE],
    sizes = components$size[stored], order = components$order
  )
}
