#' Fit new rows to an existing fit
#'
#' Use it when a new user or sample arrives, and you do not want to refit. Give it a fit and the new
#' rows' data. The result is a fit for those rows alone, to use with
#' [predict()][predict.qb_lowrank], [qb_recommend()] or [qb_factors()].
#'
#' It finds each new row's *loadings*, its amounts of the fit's components, with their uncertainty.
#' The components, the noise and the prior stay as the fit left them, so no new row affects another.
#' If an NMF's rows differ in their noise, each new row's level comes from its own residuals. In a
#' completion, a row with nothing observed is predicted from its covariates, or else from the prior.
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
  control <- seeded(control, if ("gibbs" %in% c(method, fit$method)) "gibbs" else "vb")
  call <- kept_call(verb_call(match.call(), "qb_project"))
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
  x <- matched_columns(grid_matrix(newdata, "newdata", columns$labels), columns, "newdata")
  if (length(columns$used) < columns$size) {
    note("Columns that the fit never observed are ignored in {.arg newdata}.")
    x[, -columns$used] <- NA
  }
  data <- grid_data(x, control, all_columns = TRUE, arg = "newdata")
  data$axes[[1]]$blank <- blank_lines(newdata)
  data$axes[[2]] <- columns
  if (!is.null(columns$constant)) {
    fit <- without_constant_columns(fit)
    data <- grid_without_constants(data, control, all_columns = TRUE)
    data$axes[[2]] <- fit$data$axes[[2]]
  }
  check_signs(data, fit$settings, "newdata")
  settings <- utils::modifyList(
    fit$settings, list(max_rank = NULL, rank = qb_rank(fit), sigma = fit$sigma)
  )
  problem <- projection_problem(fit, data, method, control)
  projected <- fit_nmf(problem, data, method, settings, control, call)
  with_whole_grid(with_parent_groups(projected, fit$posterior))
}

# Every component is known, on the parent's inner scale.
projection_problem <- function(fit, data, method, control) {
  posterior <- fit$posterior
  components <- fit$components
  stored <- order(components$order)
  known <- `colnames<-`(components$v, components$names)[, stored, drop = FALSE]
  if (!is.null(fit$settings$variance)) {
    return(c(intensity_projection(fit, data, method, known), components["order"]))
  }
  problem <- function(whitening, method) {
    c(gaussian_projection(fit, data, whitening, method, control), list(
      known = known, sizes = components$size[stored], order = components$order
    ))
  }
  whitening <- list(levels = lapply(dim(data$matrix), rep, x = 1))
  whitening$levels[[2]][data$axes[[2]]$used] <- line_levels_of(posterior$cols)
  spread <- stats::var(2 * log(line_levels_of(posterior$rows)))
  if (isTRUE(spread > 0)) {
    pilot <- pilot_fit(problem(whitening, "map"), pilot_control(control))
    whitening$levels[[1]][data$axes[[1]]$used] <- new_row_levels(
      pilot, inner_sigma(posterior), spread
    )
  }
  problem(whitening, method)
}

line_levels_of <- function(side) 1 / sqrt(utils::head(c(side$weights %||% c(1, 1)), -1))

# That of a cell of the typical weight.
inner_sigma <- function(posterior) {
  posterior$noise$sigma / sqrt(utils::tail(c(1, posterior$cell_weights), 1))
}

gaussian_projection <- function(fit, data, whitening, method, control) {
  posterior <- fit$posterior
  levels <- used_levels(whitening, data)[[2]]
  means <- factor_means(posterior, "cols") / levels
  variances <- 0 * means
  if (method == "vb" && fit$method == "vb") {
    variances[] <- t(posterior$cols$covariance)[-(nrow(means) + 1), ] / levels^2
  }
  known <- list(means = means, variances = variances, scales = posterior$scales)
  known$zeros <- posterior$zeros
  model <- list(
    alpha = fit$settings$alpha, sigma = inner_sigma(posterior),
    prior = core_nmf_prior(fit$prior, posterior$scale), known = known,
    ceiling = ncol(means), fixed_rank = TRUE, variational = method != "map"
  )
  list(
    maker = "cpp_nmf_job", input = core_grid(whitened(data, whitening, control), posterior$scale),
    model = model, prior = fit$prior, whitening = whitening
  )
}
