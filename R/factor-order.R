#' Series, panels and images: completion along an order
#'
#' Give [qb_complete()] a time series, a table with a column of dates, or a matrix whose
#' neighbouring rows are alike, and it finds the order and uses it. `summary(fit)` says what it
#' found, and `plot(fit)` draws some series. To forecast, ask [predict()][predict.qb_lowrank] for
#' later dates. `vignette("series")` is a guide.
#'
#' @section Which modes are ordered:
#' A *mode* is the rows, the columns, or any dimension of an array, and a *line* is one position in
#' it, such as one date. These are candidates:
#' * the rows of a `ts`, and of a data frame with one column of dates;
#' * an ID column of dates, numbers or an ordered factor;
#' * the dimensions of a plain matrix or array, by their names if those are numbers or dates, and
#'   else as they stand.
#'
#' A candidate is kept if neighbouring lines are alike and a trial on held-out cells clearly favours
#' it. Dates or numbers whose lines are very alike, or follow a trend, need no trial, and nor do the
#' dates of a lone series or of up to 100 cells. At most two are kept. Numbers are not tried in a
#' long table with under 8% of its cells, nor is a sparse matrix. Use `ordered` to name the modes
#' yourself, or `ordered = FALSE` for none.
#'
#' No order is sought, and a named one is refused, with clicks, the ordinal family, `"svb"`,
#' `sigma`, `time`, covariates of rows or columns, `pattern = TRUE`, a checkpoint or a cluster. Nor
#' is one sought with a fixed `rank`, `alpha = "auto"`, a `prior` of your own, or a `start` that had
#' no order.
#'
#' @section The model:
#' Along an ordered mode the factors and the offsets are random curves. So is part of the noise,
#' which *persists* from a cell to its neighbours in the same series. Each kind of curve is a sum of
#' a wandering level, a smooth slope, a steady drift and up to two seasons, whose sizes and reaches
#' are learnt. Steps may be uneven. Seasons come from the calendar, from a series's frequency, or
#' from the data.
#'
#' The persistent noise is integrated out while the factors are fitted. So the rank counts only what
#' the series have in common, and may be 0 for an image. Without `max_rank` it is at most 64, or 32
#' past 50,000 observations. [sigma()] is the noise that does not persist; a credible interval
#' leaves out only that. Time and memory grow in proportion to the observations, and past the
#' memory limit, at about 5 million of them, no order is sought.
#'
#' `"vb"` stops after 400 sweeps, or when a sweep gains less than `tolerance` for each observation.
#' `"gibbs"` is for the Gaussian family. It samples the factors, offsets and slopes, and keeps the
#' variational fit's rank and curves' sizes. Its chains run 200 sweeps, or up to 1,600.
#'
#' @section Forecasts and totals:
#' A short series leaves the sizes of its curves in doubt, and its forecasts are wider for that.
#' Forecasts of positive series also widen as their level grows. If growth is exponential, take
#' logarithms. Far ahead, the exact mean of a count would rest on the wildest draws, so its forecast
#' exceeds its median by no more than the past's spread would make it.
#'
#' After a formula, give `newdata` the new dates and the other IDs. After a table with dates, give
#' two columns: each new date, and the name of the series. After a matrix or a `ts`,
#' give indices past its end. Errors at neighbouring dates move together, so for an interval on a
#' total or a mean use `simulate(fit, 1000, newdata = cells)`, and add up each draw.
#'
#' @section Covariates of a cell:
#' `covariates = ~ price + offer` adds a regression on facts about each observation, with or without
#' an order. `newdata` then needs those columns. `coef()`, `vcov()` and `confint()` give the slopes.
#'
#' @param object A fit made by [qb_complete()] with `covariates`.
#' @param parm Names or numbers of slopes, or `NULL` for all.
#' @param level A number between 0 and 1: the intervals' probability.
#' @param ... Must be empty.
#' @return The slopes' posterior means, their covariance, or a matrix of their intervals. They are
#'   on the scale of the link. Covariates cannot go with `scale = TRUE`.
#' @examples
#' prices <- window(EuStockMarkets, end = 1992.5)
#' prices[100:130, "DAX"] <- NA
#' fit <- qb_complete(prices)
#' plot(fit)
#' predict(fit, cbind(nrow(prices) + c(1, 20), 1), interval = "prediction")
#' @name qb_order
NULL

# The slopes' `mean` and `covariance`, in the data's units.
cell_slopes <- function(fit, generic) {
  fit <- check_factored(fit)
  design <- fit$data$cell_design %||% refuse_generic(fit, generic)
  posterior <- fit$posterior
  units <- posterior$scale / design$scales
  draws <- matrix(posterior$slopes, length(units))
  covariance <- posterior$order$slope_covariance %||% stats::cov(t(draws))
  names <- names(design$centres)
  list(
    mean = stats::setNames(units * rowMeans(draws), names),
    covariance = `dimnames<-`(covariance * outer(units, units), list(names, names))
  )
}

#' @rdname qb_order
#' @export
coef.qb_lowrank <- function(object, ...) {
  check_no_dots(...)
  cell_slopes(object, "coef")$mean
}

#' @rdname qb_order
#' @export
vcov.qb_lowrank <- function(object, ...) {
  check_no_dots(...)
  cell_slopes(object, "vcov")$covariance
}

#' @rdname qb_order
#' @export
confint.qb_lowrank <- function(object, parm = NULL, level = 0.95, ...) {
  check_no_dots(...)
  slopes <- cell_slopes(object, "confint")
  level <- check_probability(level, "level")
  table <- normal_interval(slopes$mean, sqrt(diag(slopes$covariance)), level)
  interval_matrix(table, level)[chosen_places(names(slopes$mean), parm), , drop = FALSE]
}

slope_table <- function(fit) {
  if (!is.null(fit$data$cell_design)) {
    data.frame(
      mean = stats::coef(fit), sd = sqrt(diag(stats::vcov(fit))), stats::confint(fit),
      check.names = FALSE
    )
  }
}

# Plain text, or NULL.
order_sentence <- function(fit) {
  data <- fit$data
  modes <- ordered_modes(data)
  if (length(modes) == 0) {
    return(NULL)
  }
  names <- if (data$source == "long" || length(data$axes) > 2) {
    mode_names(data)
  } else {
    c("the rows", "the columns")
  }
  parts <- vapply(seq_along(modes), function(axis) {
    periods <- telling_periods(fit, axis)
    seasons <- sprintf(" (a season of %s steps)", paste(signif(periods, 3), collapse = " and "))
    paste0(names[modes[axis]], if (length(periods) > 0) seasons)
  }, "")
  paste0(
    "It uses the order of ", paste(parts, collapse = " and of "),
    ", along which the noise persists."
  )
}

# In usual steps, those of an axis's seasons that hold a twentieth of some kernel's change in a
# step.
telling_periods <- function(fit, axis) {
  order <- fit$posterior$order
  own <- fit$data$axes[[order$modes[axis]]]$order
  share <- function(kernel, axis) {
    weights <- matrix(exp(kernel$logs[1:36]), 6)
    reach <- exp(kernel$logs[30 + 6 * axis + 1:2]) / own$usual
    changes <- apply(weights, axis, sum) * c(1, pmin(1, c(1, 0.5) / reach^(1:2)), 0, 1, 1)
    changes[5:6] / sum(changes)
  }
  parts <- line_parts[c(qb_rank(fit) > 0, fit$settings$offsets)]
  shares <- lapply(pluck(order$lines[[axis]][parts], "kernel"), share, 1)
  shares <- Reduce(pmax, shares, share(order$kernel, axis))
  own$periods[shares > 0.05] / own$usual
}
