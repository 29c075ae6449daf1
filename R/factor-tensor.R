#' Complete a tensor, and read the fit
#'
#' To fill in an array with three or more dimensions, give it to [qb_complete()] with `NA` in the
#' missing cells. For a long table, name the value and three or more ID columns:
#' `qb_complete(sales ~ shop + product + week, data)`. Then use the fit as you would a matrix's.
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
#' `family`, `weights`, `max_rank`, `rank`, `alpha`, `sigma`, `offsets`, `bounds`, `prior` and
#' `control` work as for a matrix, checkpoints included. Without `max_rank` the rank is at most 100.
#' In an ordinal fit the second mode's slices have their own thresholds, which the first's stretch.
#'
#' `scale` names a mode whose slices are in different units, such as a mode of variables. `TRUE`
#' takes the mode whose slices' spreads differ most, and by default the fit finds out whether one
#' needs it.
#'
#' `noise` is `"shared"` for one level of noise, or `"slices"` to let each slice have its own,
#' within moderate limits. A cell's variance is then the product of its slices' levels. To lift the
#' limits, as when a few samples may be faulty, give the names of the modes whose slices differ. The
#' default is `"slices"`, or `"shared"` if `sigma` is given. The modes are named by the ID columns
#' or the array's `names(dimnames())`, and otherwise `mode_1`, `mode_2` and so on.
#'
#' `ordered` and `covariates` are described in [qb_order].
#'
#' Clicks, `"svb"`, times, covariates of rows or columns, `pattern`, `start`, shards and clusters
#' are for matrices only, and are refused.
#'
#' @section Using the fit:
#' [predict()][predict.qb_lowrank], [fitted()], [residuals()], [simulate()], [weights()],
#' [summary()][summary.qb_lowrank], [as_draws()][as_draws.qb_lowrank], [tidy()][tidy.qb_lowrank],
#' `augment()`, [qb_rank()], [qb_factors()], [qb_impute()] and [qb_validate()] work as for a matrix.
#'
#' After a formula, `newdata` needs the ID columns. After an array it has a column for each mode,
#' matched by name or else in order: numbers are indices, and text or factors are dimnames. An ID
#' that training never saw is predicted as the average of its mode, with an interval as wide as the
#' slices of that mode vary.
#'
#' A summary's `modes` has each mode's size, the standard deviation of its offsets, and the noise
#' levels of its quietest and noisiest slices.
#'
#' @param x A fit that [qb_complete()] made of a tensor.
#' @param type A string, what to plot:
#'   * `"strength"`: the root mean square that each component adds to a cell.
#'   * `"components"`: the factors, with a panel for each mode and a colour for each component.
#'   * `"noise"`: the noise's standard deviation in each slice, which shows up faulty ones.
#'   * `"fit"`: fitted against observed values, for up to 5,000 observations.
#'   * `"series"`: up to six series with 90% prediction bands. It is the default for a fit with an
#'     [order][qb_order], whose `"components"` are curves with 90% bands along an ordered mode.
#'   * `"trace"`: the progress of the fit, or a sampler's chains.
#' @param components Whole numbers: the components to plot. `NULL` shows up to six.
#' @param ... Graphical parameters.
#' @return `plot()` gives the data frame that it drew, invisibly.
#' @aliases predict.qb_tensor fitted.qb_tensor residuals.qb_tensor summary.qb_tensor
#'   as_draws.qb_tensor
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

# A tensor that 0.1.0 saved is no `qb_lowrank` until it is opened, so it needs these.
#' @rawNamespace S3method(predict, qb_tensor, predict.qb_lowrank)
#' @rawNamespace S3method(fitted, qb_tensor, fitted.qb_lowrank)
#' @rawNamespace S3method(residuals, qb_tensor, residuals.qb_lowrank)
#' @rawNamespace S3method(simulate, qb_tensor, simulate.qb_lowrank)
#' @rawNamespace S3method(weights, qb_tensor, weights.qb_lowrank)
#' @rawNamespace S3method(summary, qb_tensor, summary.qb_lowrank)
#' @rawNamespace S3method(print, qb_tensor, print.qb_lowrank)
#' @rawNamespace S3method(generics::tidy, qb_tensor, tidy.qb_lowrank)
#' @rawNamespace S3method(generics::augment, qb_tensor, augment.qb_lowrank)
#' @rawNamespace S3method(posterior::as_draws, qb_tensor, as_draws.qb_lowrank)
#' @rawNamespace S3method(posterior::as_draws_rvars, qb_tensor, as_draws_rvars.qb_lowrank)
NULL

# For each mode, the noise's standard deviation in each observed slice.
slice_noise <- function(fit) {
  sigma <- sigma.qb_fit(fit)
  lapply(fit$posterior$modes, function(mode) sigma / sqrt(utils::head(c(mode$weights), -1)))
}

# What a tensor adds to its summary.
with_modes <- function(summary, fit) {
  modes <- data.frame(mode = names(fit$data$axes), size = unname(axis_sizes(fit$data)))
  if (fit$settings$offsets) {
    modes$offset_sd <- vapply(fit$components$offsets, function(x) sqrt(mean((x - mean(x))^2)), 0)
  }
  if (!is.null(fit$sigma)) {
    modes[c("least_noise", "most_noise")] <- t(vapply(slice_noise(fit), range, c(0, 0)))
  }
  uneven <- names(which(fit$settings$noise))
  c(
    summary,
    list(modes = modes, uneven = if (length(uneven) > 0) paste("the slices of", toString(uneven)))
  )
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
plot.qb_tensor <- function(x, type = c("strength", "components", "noise", "fit", "trace", "series"),
                           ..., components = NULL) {
  x <- check_factored(x)
  is_ordered <- length(ordered_modes(x$data)) > 0
  type <- if (missing(type) && is_ordered) "series" else check_choice(type, "type")
  drawn <- if (type == "noise") {
    plot_modes(x, lapply(slice_noise(x), as.matrix), "Noise standard deviation", ...)
  } else if (type == "components" && !is_ordered) {
    plot_tensor_factors(x, chosen_components(x, components), ...)
  } else {
    plot.qb_lowrank(x, type, ..., components = components)
  }
  invisible(drawn)
}
