#' The weight of each observation
#'
#' To find typos and other outliers, fit with `family = "student"` and look at the
#' observations with the lowest `weights()`. That family's noise has heavy tails, so an observation
#' far from its prediction counts for little, and its weight says how little.
#'
#' @param object A fit made by [qb_complete()] or [qb_nmf()].
#' @param type A string. `"robustness"` is what the noise model gave: 1 for an observation that is
#'   fitted exactly and near 0 for an outlier, and always 1 in the other families. `"prior"` is what
#'   the call gave as `weights`.
#' @param ... Must be empty.
#' @return The weights in the form of [residuals.qb_lowrank()]: a vector, a matrix with `NA`, or a
#'   sparse matrix. [augment()][tidy.qb_lowrank] has a Student-t fit's as `.weight`.
#' @examples
#' chicks <- transform(ChickWeight, weight = replace(weight, 100, 1250))
#' fit <- qb_complete(weight ~ Chick + Time, chicks, family = "student")
#' chicks[which.min(weights(fit)), ]
#' @aliases weights.qb_completion
#' @export
weights.qb_lowrank <- function(object, type = c("robustness", "prior"), ...) {
  check_no_dots(...)
  fit <- check_factored(object)
  cells <- observed_cells(fit$data)
  weights <- switch(check_choice(type, "type"),
    robustness = robustness_weights(fit, cells), prior = given_weights(fit$data, cells)
  )
  in_input_form(fit$data, cells, weights %||% rep(1, cell_count(cells)))
}

outlier_sentence <- function(fit) {
  weights <- if (!on_workers(fit$data)) robustness_weights(fit)
  if (!is.null(weights)) {
    paste0("Outliers, with a weight under 0.1 in weights(): ", count_text(sum(weights < 0.1)), ".")
  }
}

weight_sentence <- function(fit) {
  unit <- fit$data$weight_unit
  if (!is.null(unit)) {
    paste0("The weights are relative: they were divided by their mean, ", number_text(unit), ".")
  }
}
