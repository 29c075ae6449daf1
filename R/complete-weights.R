#' The weight of each observation
#'
#' To find typos and other outliers, fit [qb_complete()] with `family = "student"` and look at the
#' observations with the lowest `weights()`. That family's noise has heavy tails, so an observation
#' far from its prediction counts for little, and its weight says how little.
#'
#' @param object A fit made by [qb_complete()].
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
#' @importFrom stats weights
#' @export
weights.qb_completion <- function(object, type = c("robustness", "prior"), ...) {
  check_no_dots(...)
  cells <- observed_cells(check_completion(object)$data)
  weights <- switch(check_choice(type, "type"),
    robustness = robustness_weights(object, cells), prior = cells$frequency
  )
  in_input_form(object$data, cells, weights %||% rep(1, length(cells$value)))
}

outlier_sentence <- function(fit) {
  weights <- if (is.null(fit$data$shards)) robustness_weights(fit)
  if (!is.null(weights)) {
    paste0("Outliers, with a weight under 0.1 in weights(): ", count_text(sum(weights < 0.1)), ".")
  }
}

robustness_weights <- function(fit, cells = observed_cells(fit$data)) {
  weigh <- family_of(fit)$robustness
  if (is.null(weigh)) {
    return(NULL)
  }
  slots <- full_slots(fit$data, cells)
  units <- cell_units(fit$posterior, slots$col)
  moments <- cell_moments(fit$posterior, slots, present_control(fit))
  weigh(((cells$value - units$centre) / units$scale - moments[, 1])^2, family_parameters(fit))
}
