#' Complete a tensor, and read the fit
#'
#' To fill in an array with three or more dimensions, give it to [qb_complete()] with `NA` in the
#' missing cells. For a long table, name the value and three or more ID columns:
#' `qb_complete(sales ~ shop + product + week, data)`. Then use the functions on this page.
#'
#' @section The model:
#' A *tensor* is such an array, and a *mode* is one of its dimensions, such as the shops. A *slice*
#' is all the cells of one ID, such as one shop's. The CP model, also called PARAFAC, gives each
#' slice a row of numbers, its *factors*. With three modes, cell `(i, j, k)` is
#' `sum(a[i, ] * b[j, ] * c[k, ])`, plus an *offset* for each of its three slices, plus normal
#' noise. Each term of that sum is a *component*, and the *rank* is their number.
#'
#' The fit adds and removes components for as long as that makes the data more probable. On real
#' data it keeps all that help to predict, which may be more than you can interpret. For factors
#' that you will read, as in spectroscopy, set `rank` and `offsets = FALSE`.
#'
#' `method = "vb"`, variational Bayes, is a fast approximation. It uses no random numbers, and by
#' default makes at most 3,000 passes over the cells. Its credible intervals are too narrow where
#' the data are few or components resemble each other. `method = "gibbs"` starts from that fit,
#' keeps up to two more components if a pilot run uses them, and samples the posterior at that rank.
#' It is 20 to 40 times slower, and usually predicts a little better. Time and memory grow with the
#' observed cells, not with the size of the array.
#'
#' A rank of 0 can mean too few cells. In a large, very sparse tensor a component is found only if
#' the cells number several times the square root of the array's size.
#'
#' If two modes fall into groups that share few or no cells, as when two chains of shops sell
#' different products, the data say little of the cells between groups. Their predictions are shrunk
#' towards the offsets and their intervals widened, by less and less as more such cells are seen.
#'
#' @section Arguments of qb_complete():
#' `max_rank`, `rank`, `alpha` (as a number), `sigma`, `offsets`, `bounds`, `prior` and `control`
#' work as for a matrix. Without `max_rank` the rank is at most 100.
#'
#' `noise` is `"shared"` for one level of noise, or `"slices"` to let each slice have its own,
#' within moderate limits. A cell's variance is then the product of its slices' levels. To lift the
#' limits, as when a few samples may be faulty, give the names of the modes whose slices differ. The
#' default is `"slices"`, or `"shared"` if `sigma` is given. The modes are named by the ID columns
#' or the array's `names(dimnames())`, and otherwise `mode_1`, `mode_2` and so on.
#'
#' Other families, `"svb"`, weights, times, covariates, `pattern`, `scale`, `start`, shards,
#' checkpoints and clusters are for matrices only, and are refused.
#'
#' @param object,x A fit that [qb_complete()] made of a tensor.
#' @param newdata A data frame that names a cell in each row, or `NULL` for the observed cells.
#'   After a formula it needs the ID columns. After an array it may be a matrix too, and has a
#'   column for each mode, matched by name or else in order: numbers are indices, and text or
#'   factors are dimnames. An ID that training never saw is predicted as the average of its mode,
#'   with an interval as wide as the slices of that mode vary.
#' @param interval A string: `"none"`, `"credible"` for the cell's value without noise, or
#'   `"prediction"` for a new observation of it.
#' @param level A number between 0 and 1: the interval's probability.
#' @param estimator A string: the posterior `"mean"`; the `"mode"` of a variational fit, which is
#'   the same; or one `"draw"`, made afresh at each call. Only the mean goes with an `interval`.
#' @param type A string, what to plot:
#'   * `"strength"`: the root mean square that each component adds to a cell.
#'   * `"components"`: the factors, with a panel for each mode and a colour for each component.
#'   * `"noise"`: the noise's standard deviation in each slice, which shows up faulty ones.
#'   * `"fit"`: fitted against observed values, for up to 5,000 observations.
#'   * `"trace"`: the progress of the fit, or a sampler's chains.
#' @param components Whole numbers: the components to plot. `NULL` shows up to six.
#' @param ... For `plot()`, graphical parameters. Otherwise it must be empty.
#' @return
#' * `predict()`: a value for each row of `newdata` or, with an interval, a data frame with `fit`,
#'   its standard error `se`, and the ends `lwr` and `upr`.
#' * `fitted()`: the whole array of posterior means or, for a long table, one for each row kept.
#' * `residuals()`: observed less fitted, in the same form, with `NA` in missing cells.
#' * `summary()`: a list with the `rank`, the typical noise level `sigma`, the `components` and the
#'   `convergence`. Its `modes` has each mode's size, the standard deviation of its offsets, and the
#'   noise levels of its quietest and noisiest slices.
#' * `plot()`: the data frame that it drew, invisibly.
#' * `as_draws()`: for `"gibbs"`, a [posterior::draws_array] of `sigma` and of the cells in
#'   `newdata`, or else of a few observed cells. Use it for the uncertainty of a sum or a difference
#'   of cells.
#'
#' [qb_rank()], [qb_factors()], [qb_validate()], [stats::sigma()] and [stats::nobs()] work too.
#' @references Zhao, Zhang and Cichocki (2015). Bayesian CP factorization of incomplete tensors with
#'   automatic rank determination. *IEEE Transactions on Pattern Analysis and Machine Intelligence*
#'   37(9), 1751-1763.
#' @examples
#' # Road casualties by month, year and seat, with half of the counts hidden
#' set.seed(1)
#' full <- array(
#'   Seatbelts[, c("drivers", "front", "rear")], c(12, 16, 3),
#'   list(month = month.abb, year = 1969:1984, seat = c("driver", "front", "rear"))
#' )
#' fit <- qb_complete(replace(full, runif(length(full)) < 0.5, NA))
#' summary(fit)
#' predict(fit, data.frame(month = "Dec", year = "1980", seat = "rear"), interval = "prediction")
#' full["Dec", "1980", "rear"]
#' plot(fit, type = "components")
#' @name qb_tensor
NULL

check_tensor <- function(fit) check_fit(fit, "qb_tensor", "qb_complete()")

#' @rdname qb_tensor
#' @export
predict.qb_tensor <- function(object, newdata = NULL,
                              interval = c("none", "credible", "prediction"), level = 0.95, ...,
                              estimator = "mean") {
  for (arg in intersect(...names(), c("type", "at_least"))) refuse_for_tensor(arg)
  check_no_dots(...)
  data <- check_tensor(object)$data
  interval <- check_choice(interval, "interval")
  level <- check_probability(level, "level")
  estimator <- check_matrix_estimator(object, estimator, interval == "none")
  if (estimator == "draw") object$posterior <- one_tensor_draw(object)
  index <- if (is.null(newdata)) data$index else newdata_index(data, newdata)
  named <- do.call(stats::complete.cases, unname(index))
  if (!all(named)) note("{sum(!named)} row{?s} of {.arg newdata} lack{?s/} an ID, and get{?s/} NA.")
  slots <- noted_slots(data, index_at(index, named))
  in_place <- function(values) replace(rep(NA_real_, length(named)), named, values)
  bounds <- object$settings$bounds
  if (interval == "none") {
    return(in_place(bounded(tensor_means(object, slots), bounds)))
  }
  intervals <- tensor_intervals(object, slots, interval, level)
  intervals[-2] <- lapply(intervals[-2], bounded, bounds)
  list2DF(lapply(intervals, in_place))
}

noted_slots <- function(data, index) {
  slots <- tensor_slots(data, index)
  unseen <- sum(Reduce(`|`, Map(`>`, slots, used_sizes(data))))
  if (unseen > 0) {
    note(
      "{unseen} cell{?s} {?has/have} an ID that had no observations in training.",
      "It is taken to be like the others of its mode, so the interval is wider."
    )
  }
  slots
}

empty_array <- function(data) {
  sizes <- unname(axis_sizes(data))
  check_memory(
    prod(sizes), paste("The dense", paste(count_text(sizes), collapse = " x "), "array"),
    "Use predict() on the cells that you need"
  )
  array(NA_real_, sizes, data$dimnames)
}

#' @rdname qb_tensor
#' @export
fitted.qb_tensor <- function(object, ...) {
  check_no_dots(...)
  data <- check_tensor(object)$data
  if (data$source == "long") {
    return(stats::predict(object))
  }
  means <- empty_array(data)
  each_block(length(means), 4 * length(data$axes), function(cells) {
    slots <- tensor_slots(data, array_index(cells, dim(means)))
    means[cells] <<- bounded(tensor_means(object, slots), object$settings$bounds)
  })
  means
}

#' @rdname qb_tensor
#' @export
residuals.qb_tensor <- function(object, ...) {
  check_no_dots(...)
  data <- check_tensor(object)$data
  left <- data$value - stats::predict(object)
  if (data$source == "long") left else replace(empty_array(data), do.call(cbind, data$index), left)
}

#' @rdname qb_tensor
#' @exportS3Method posterior::as_draws
as_draws.qb_tensor <- function(x, newdata = NULL, ...) { # nolint: object_name_linter.
  for (arg in intersect(...names(), c("ndraws", "factors"))) refuse_for_tensor(arg)
  check_no_dots(...)
  data <- check_tensor(x)$data
  if (!is_sampled_tensor(x)) abort("Draws from a tensor need {.code method = \"gibbs\"}.")
  index <- if (is.null(newdata)) watched_index(data) else newdata_index(data, newdata)
  unknown <- which(!Reduce(`&`, lapply(index, function(i) !is.na(i) & i > 0)))
  if (length(unknown) > 0) {
    abort("Row {unknown[1]} of {.arg newdata} has a missing or unseen ID. Use {.fn predict}.")
  }
  check_memory(3 * length(index[[1]]) * x$posterior$draws, "These draws", "Ask for fewer cells")
  cells <- bounded(t(tensor_draws(x, noted_slots(data, index))), x$settings$bounds)
  draws_array(
    cbind(x$posterior$scale * x$posterior$sigma, cells),
    c("sigma", tensor_cell_names(index, pluck(data$axes, "labels"))), x$control$chains
  )
}

# posterior would read the IDs as positions, and fill a dense array.
#' @exportS3Method posterior::as_draws_rvars
as_draws_rvars.qb_tensor <- function(x, ...) { # nolint: object_name_linter.
  draws <- posterior::as_draws(x, ...)
  names <- dimnames(draws)$variable[-1]
  dimnames(draws)$variable[-1] <- sprintf("cell[%d]", seq_along(names))
  rvars <- posterior::as_draws_rvars(draws)
  names(rvars$cell) <- names
  rvars
}

#' @exportS3Method generics::augment
augment.qb_tensor <- function(x, ...) refuse_tensor_fit() # nolint: object_name_linter.

#' @export
simulate.qb_tensor <- function(object, nsim, seed, ...) refuse_tensor_fit()

#' @export
tidy.qb_tensor <- function(x, ...) refuse_tensor_fit()

refuse_tensor_fit <- function() {
  abort(
    "This function does not support the fit of a tensor.",
    "{.code ?qb_tensor} lists those that do, such as {.fn predict} and {.fn fitted}."
  )
}

tensor_heading <- function(fit) {
  sprintf(
    "Tensor completion by %s: %s of a %s array.", method_names[[fit$method]],
    counted(fit$nobs, "observation"), paste(count_text(axis_sizes(fit$data)), collapse = " x ")
  )
}

#' @export
print.qb_tensor <- function(x, ...) {
  say(
    "{tensor_heading(check_tensor(x))}",
    "Rank {qb_rank(x)}, noise standard deviation {number_text(x$sigma)}.",
    "{convergence_sentence(x$convergence, x$control)}"
  )
  invisible(x)
}

# For each mode, the noise's standard deviation in each observed slice.
slice_noise <- function(fit) {
  lapply(fit$posterior$noise, function(levels) fit$sigma * sqrt(levels[-length(levels)]))
}

#' @rdname qb_tensor
#' @export
summary.qb_tensor <- function(object, ...) {
  check_no_dots(...)
  data <- check_tensor(object)$data
  modes <- data.frame(mode = names(data$axes), size = unname(axis_sizes(data)))
  if (object$settings$offsets) {
    modes$offset_sd <- vapply(object$components$offsets, function(x) sqrt(mean((x - mean(x))^2)), 0)
  }
  modes[c("least_noise", "most_noise")] <- t(vapply(slice_noise(object), range, c(0, 0)))
  uneven <- paste0("the slices of ", toString(names(which(object$settings$noise))))
  summary <- list(
    heading = tensor_heading(object), rank = qb_rank(object), alive = living_components(object),
    components = component_table(object),
    modes = modes, sigma = object$sigma, uneven = if (any(object$settings$noise)) uneven,
    data_sd = data$description$sd, settings = object$settings, convergence = object$convergence,
    projected = FALSE, control = object$control, draws = object$posterior$draws
  )
  structure(summary, class = c("summary.qb_tensor", "summary.qb_lowrank"))
}

#' @export
print.summary.qb_tensor <- function(x, ...) {
  NextMethod()
  cat("\n")
  print(x$modes, digits = 3, row.names = FALSE)
  invisible(x)
}

#' @rdname qb_tensor
#' @export
plot.qb_tensor <- function(x, type = c("strength", "components", "noise", "fit", "trace"), ...,
                           components = NULL) {
  check_tensor(x)
  drawn <- switch(check_choice(type, "type"),
    strength = plot_strength(x, ...),
    components = plot_tensor_factors(x, chosen_components(x, components), ...),
    noise = plot_modes(x, lapply(slice_noise(x), as.matrix), "Noise standard deviation", ...),
    fit = plot_tensor_fit(x, ...),
    trace = plot_trace(x, ...)
  )
  invisible(drawn)
}
