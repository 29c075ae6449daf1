#' Predictions from a matrix fit
#'
#' Give `predict()` a fit and a data frame with the row and the column of each cell that you want.
#' Add `interval = "prediction"` for a range that should hold a new observation of the cell, or
#' `"credible"` for a narrower one that should hold its value without the noise. `fitted()` gives
#' the whole matrix.
#'
#' @section Intervals:
#' A variational fit's interval comes from the cell's posterior mean and variance, by the normal
#' distribution for a completion and the gamma for an NMF. A sampled fit's comes from the quantiles
#' of its kept draws.
#'
#' For binomial and ordinal values the prediction is the expected value. Labels count as 1, 2, and
#' so on, or as 0 and 1. A prediction interval runs from one level to another, so it covers at least
#' what it states, and a binomial one is for a single trial. The thresholds between the levels are
#' held at their posterior means.
#'
#' @section Groups that share few rows and columns:
#' Say that two surveys have different people and different questions. Each one's factors can be
#' rotated, rescaled and shifted with no change to its own fit, so the data do not determine the
#' cells between them. The fit looks for such groups, and for those that only a few cells, rows or
#' columns join. It then learns the map between each two from the cells that cross, and from any
#' chain of other groups.
#'
#' With no such cells, a prediction between groups is about the sum of the row's and the column's
#' offsets, and its interval is as wide as the values vary. Both sharpen as cells are added: at rank
#' `r`, it takes well over `(r + 1)^2` of them, in more than `r` rows and columns. Draws carry the
#' same uncertainty, and cells within a group are not affected. While a map is mostly unknown, the
#' fit and its predictions give a warning of class `qb_unlinked`.
#'
#' The groups are assumed to be of one kind. If one group's rows are all higher by the amount that
#' its columns are lower, nothing shows it until a cell crosses. A fit whose observations stay on a
#' cluster's workers is not searched for groups.
#'
#' @section The mean, the mode or a draw:
#' `estimator` says how the posterior is reduced to one matrix.
#' * `"mean"` averages over the posterior, and has the least expected squared error. An NMF made by
#'   `method = "map"` holds only its mode, and gives that.
#' * `"mode"` takes the most probable factors. For an NMF, fit with `method = "map"`. For a
#'   variational completion they are the peak of the approximation, so the result differs from the
#'   mean only for binomial and ordinal values, where it ignores the factors' uncertainty. A sampler
#'   finds no mode.
#' * `"draw"` takes one matrix at random from the posterior, without noise. The theorems on
#'   [qb_renyi()]'s risk are about such a draw. At `alpha = 1` its squared error is about twice the
#'   mean's. The cells of one call share one draw; each call makes a new one, by R's generator. Rows
#'   or columns with no observations share one draw from the prior.
#'
#' @param object A fit made by [qb_complete()] or [qb_nmf()].
#' @param newdata A data frame that names a cell in each row, or `NULL` for the observed cells.
#'   * For a fit made with a formula, it needs the formula's two ID columns.
#'   * Otherwise its first two columns are the row and the column: numbers are indices, and text or
#'     factors are dimnames. It may then be a matrix too.
#'
#'   An ID that the fit never saw is predicted from the prior, with a wider interval, or is forecast
#'   if its mode is [ordered][qb_order]. Further columns are ignored. New rows of data are for
#'   [qb_project()]: a table with just the fitted matrix's columns is refused, unless the first two
#'   are named `row` and `col`.
#' @param interval A string: `"none"`, `"credible"` or `"prediction"`.
#' @param level A number between 0 and 1: the interval's probability.
#' @param type A string. `"response"` is the expected value. `"link"` is the low-rank predictor
#'   itself: the log odds for a binomial fit, and never clipped to `bounds`. `"probability"` gives a
#'   vector for a binomial fit, and a matrix with a column for each level for an ordinal one.
#' @param at_least A number, a level's label or `NULL`: give the probability that a new observation
#'   is at least this. Any completion but one of clicks takes it. If Gaussian noise stands in for
#'   whole stars, 3.5 means four or more.
#' @param estimator A string: `"mean"`, `"mode"` or `"draw"`, as described below. Only the mean goes
#'   with an `interval`, `at_least` or `type = "probability"`.
#' @param nsim A whole number of replicated data sets.
#' @param seed A whole number, or `NULL` to use R's generator as it stands.
#' @param ... Must be empty.
#' @return
#' * `predict()`: a numeric vector with a value for each row of `newdata` or, with an interval, a
#'   data frame with that value (`fit`), its standard deviation (`se`) and the interval's ends
#'   (`lwr`, `upr`). Under Student's t with at most two degrees of freedom, a new value's `se` is
#'   `Inf`.
#' * `fitted()`: the whole matrix or, for a long table, a value for each row kept.
#' * `residuals()`: observed less fitted, in the form of the input: a vector, a matrix with `NA`,
#'   or a sparse matrix. For [qb_nmf()] it is dense even if the input was sparse, since the zeros
#'   have residuals too.
#' * `simulate()`: a data frame with a row for each observed cell, or each row of `newdata`, and a
#'   column for each joint draw from the posterior predictive distribution.
#'
#' [stats::nobs()] counts the observations used. [stats::sigma()] gives the noise's typical standard
#' deviation in the Gaussian and Student families; levels, counts and clicks have none.
#' @examples
#' fit <- qb_complete(weight ~ Chick + Time, ChickWeight)
#' predict(fit, data.frame(Chick = 8, Time = c(20, 21)), interval = "credible", level = 0.9)
#' predict(fit, data.frame(Chick = 8, Time = c(20, 21)), estimator = "draw")
#' sd(residuals(fit))
#' head(simulate(fit, nsim = 2, seed = 1))
#' @export
predict.qb_lowrank <- function(object, newdata = NULL,
                               interval = c("none", "credible", "prediction"), level = 0.95, ...,
                               type = c("response", "link", "probability"), at_least = NULL,
                               estimator = c("mean", "mode", "draw")) {
  check_no_dots(...)
  object <- check_factored(object)
  interval <- check_choice(interval, "interval")
  level <- check_probability(level, "level")
  type <- if (missing(type) && !is.null(at_least)) "probability" else check_choice(type, "type")
  check_prediction_type(type, interval, at_least)
  plain <- interval == "none" && type != "probability"
  estimator <- check_matrix_estimator(object, estimator, plain)
  data <- object$data
  cells <- if (is.null(newdata)) observed_cells(data) else newdata_cells(data, newdata)
  slots <- named_slots(data, cells)
  if (interval != "none") {
    intervals <- if (type == "link") {
      linear_credible(object, slots, level)
    } else {
      response_intervals(object, slots, interval, level)
    }
    return(as.data.frame(lapply(intervals, `[`, slots$place)))
  }
  if (estimator != "mean") {
    return(point_estimates(object, slots, estimator, type)[slots$place])
  }
  values <- switch(type,
    response = response_means(object, slots),
    link = cell_means(object$posterior, slots, present_control(object)),
    probability = cell_chances(object, slots, at_least)
  )
  if (is.matrix(values)) values[slots$place, , drop = FALSE] else values[slots$place]
}

check_prediction_type <- function(type, interval, at_least) {
  if (type == "probability" && interval != "none" || type == "link" && interval == "prediction") {
    abort("{.code type = \"{type}\"} has no {interval} interval. Leave {.arg type} out.")
  }
  if (type != "probability" && !is.null(at_least)) {
    abort("{.arg at_least} goes with {.code type = \"probability\"}.")
  }
}

cell_chances <- function(fit, slots, at_least) {
  if (is.null(at_least)) {
    return(law_part(fit, "chances", "probabilities")(fit, slots))
  }
  chance_at_least(fit, slots, check_level(at_least, "at_least", fit$data$outcomes))
}

observed_means <- function(fit, cells) response_means(fit, full_slots(fit$data, cells))

#' @rdname predict.qb_lowrank
#' @export
fitted.qb_lowrank <- function(object, ..., estimator = c("mean", "mode", "draw")) {
  check_no_dots(...)
  fit <- check_factored(object)
  data <- fit$data
  estimator <- check_matrix_estimator(fit, estimator)
  if (data$source == "long") {
    return(point_estimates(fit, full_slots(data, observed_cells(data)), estimator))
  }
  warn_unlinked_matrix(data)
  means <- whole_array(fit, estimator)
  if (length(unrecorded_rows(data)) > 0) means[unrecorded_rows(data), ] <- NA
  means
}

whole_array <- function(fit, estimator) {
  data <- fit$data
  sizes <- unname(axis_sizes(data))
  check_dense_memory(data, "Use predict() on the cells that you need, or qb_factors()")
  slots_at <- function(places) cell_slots(data, array_cells(places, sizes))
  levels <- length(data$outcomes$values)
  if (estimator != "mean") {
    # All cells go in one request, so that they share one draw.
    check_memory(
      (10 + levels) * prod(sizes), paste("The", estimator, "of the whole", shape_name(data)),
      "Use predict() on the cells that you need"
    )
    means <- point_estimates(fit, slots_at(seq_len(prod(sizes))), estimator)
  } else if (length(sizes) == 2 && law_of(fit)$is_linear && !has_order(fit$posterior)) {
    slots <- lapply(data$axes, axis_slots)
    means <- mean_matrix(fit$posterior, slots[[1]], slots[[2]], present_control(fit))
    means <- bounded(means, fit$settings$bounds)
  } else {
    means <- double(prod(sizes))
    each_block(length(means), 4 * length(sizes) + levels, function(places) {
      means[places] <<- response_means(fit, slots_at(places))
    })
  }
  dim(means) <- sizes
  dimnames(means) <- data_dimnames(data)
  means
}

#' @rdname predict.qb_lowrank
#' @export
residuals.qb_lowrank <- function(object, ...) {
  check_no_dots(...)
  fit <- check_factored(object)
  cells <- observed_cells(fit$data)
  in_input_form(fit$data, cells, law_of(fit)$target(cells$value) - observed_means(fit, cells))
}

#' @rdname predict.qb_lowrank
#' @export
simulate.qb_lowrank <- function(object, nsim = 1, seed = NULL, ..., newdata = NULL) {
  check_no_dots(...)
  object <- check_factored(object)
  data <- object$data
  replicate_data <- function(nsim) {
    if (is.null(newdata)) {
      return(predictive_draws(object, full_slots(data, observed_cells(data)), nsim))
    }
    slots <- named_slots(data, newdata_cells(data, newdata))
    predictive_draws(object, slots, nsim, function(values) values[slots$place])
  }
  simulation_frame(replicate_data, nsim, seed, nrow(newdata) %||% object$nobs)
}

point_estimates <- function(fit, slots, estimator, type = "response") {
  if (estimator == "mean") {
    return(response_means(fit, slots))
  }
  posterior <- fit$posterior
  eta <- if (estimator == "mode") {
    cell_means(posterior, slots, present_control(fit))
  } else {
    drawn <- cell_draws(posterior, slots, 1L, present_control(fit))
    drawn[has_sigma(posterior) + seq_len(cell_count(slots))]
  }
  if (type == "link") {
    return(eta)
  }
  bounded(law_of(fit)$at_predictor(fit, slots, eta), fit$settings$bounds)
}
