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
    robustness = robustness_weights(object, cells),
    prior = if (!is.null(cells$frequency)) cells$frequency * (object$data$weight_unit %||% 1)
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

# The data with weights that count observations. Small whole ones do so as they come, and so do
# trials, clicks and any under a known `sigma`. The rest only say which observations matter more:
# taken for repeats, weights of 1,000 would make noise pass for signal, and of 0.001 the reverse.
with_counted_weights <- function(data, settings, control) {
  if (is.null(data$frequency) || !is.null(settings$sigma) || isTRUE(settings$implicit)) {
    return(data)
  }
  unit <- chosen(control, "weight_unit", weight_unit(data))
  if (unit == 1) {
    return(data)
  }
  data$frequency <- data$frequency / unit
  for (k in 1:2) data$axes[[k]]$counts <- data$axes[[k]]$counts / unit
  c(data, list(weight_unit = unit))
}

# Whole weights with a larger mean are survey weights or precisions, far more often than repeats.
most_repeats <- 4

weight_unit <- function(data) {
  usual <- mean(data$frequency)
  whole <- all(data$frequency %% 1 == 0)
  counted <- whole && (usual <= most_repeats || is_tally(data)) || has_trials(data)
  if (counted || abs(usual - 1) < 1e-9) 1 else usual
}

# A table of frequencies lists most cells more than once, with a count for each value.
is_tally <- function(data) {
  mean(duplicated(data$row + (data$col - 1) * as.double(data$axes[[1]]$size))) > 0.25
}

has_trials <- function(data) {
  isTRUE(data$levels$shares) &&
    (any(data$value %% 1 != 0) || "cbind" %in% all.names(data$formula[[2]]))
}

weight_sentence <- function(fit) {
  unit <- fit$data$weight_unit
  if (!is.null(unit)) {
    paste0("The weights are relative: they were divided by their mean, ", number_text(unit), ".")
  }
}

# Copies of a value agree exactly, so a fit that has room to follow them takes the noise for signal.
warn_heavy_weights <- function(fit) {
  data <- fit$data
  usual <- total_weight(data) / data$count
  crowded <- qb_rank(fit) * sum(used_sizes(data)) > data$count / 2
  if (usual * fit$settings$alpha > 1.2 && usual > 1 && crowded && !isTRUE(data$levels$shares)) {
    warn(
      "The weights average {number_text(usual)} and count as repeats, so the fit may follow noise.",
      "If they only say which observations matter more, divide them by their mean."
    )
  }
}
