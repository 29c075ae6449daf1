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
#' @param weights For an NMF of measurements, a matrix with a weight for each new cell, in the units
#'   of the fit's own `weights`, or `NULL`.
#' @param batch For an NMF with batches, a label for each new row, or one for all. A batch that the
#'   fit has keeps its factors. A new one's are learnt from these rows, so give them together.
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
                       control = qb_control(), weights = NULL, batch = NULL) {
  check_no_dots(...)
  fit <- check_able(fit, "project", "qb_project()")
  control <- seeded(control, if ("gibbs" %in% c(method, fit$method)) "gibbs" else "vb")
  call <- kept_call(verb_call(match.call(), "qb_project"))
  if (length(c(weights, batch)) > 0) {
    check_able(fit, "read_parts", "`weights` or `batch` for new rows")
  }
  about <- list(row_covariates = row_covariates, weights = weights, batch = batch)
  engine_of(fit)$project(fit, newdata, method, about, control, call)
}
