#' Measure how a risk falls with size
#'
#' Use it to check a rate of convergence by simulation. Give a function that simulates data of a
#' given size, one that fits them, and some sizes; then `plot()` the result. The *risk* is a fit's
#' error against the simulation's truth, averaged over several runs at each size.
#'
#' @section The slope:
#' A risk in proportion to `size^s` is a straight line of slope `s` on logarithmic axes, so a rate
#' of `1 / n` has a slope of -1. A curve that bends, such as a risk that levels off, has no one
#' slope, and none is shown for it. It counts as bent if the slopes over the smaller and the larger
#' half of the sizes differ by over half of the whole slope, and by over three standard errors. Two
#' sizes cannot show a bend.
#'
#' Notes from the fits are silenced, and their warnings are counted in one.
#'
#' @param simulate A function of one size that returns a simulation, such as [qb_simulate()] makes.
#' @param fit A function of a simulation that returns a fit, or a named list of such functions. They
#'   all see the same simulations.
#' @param sizes Two or more distinct positive numbers.
#' @param ... For `plot()`, graphical parameters. Otherwise it must be empty.
#' @param runs A whole number of simulations at each size, at least 2.
#' @param risk A function of the simulation and the fit that returns a number. For the designs of
#'   [qb_simulate()], `NULL` takes the risk that their theorem bounds: [qb_renyi()], or for NMF and
#'   aggregation the mean squared error.
#' @param bound `NULL`, or a function of the simulation and the fit that returns a [qb_bound()] or a
#'   number. Bounds are averaged over the runs.
#' @param slope `TRUE` or `FALSE`: show slopes? Give `FALSE` if you expect no power law, as when
#'   `sizes` are temperatures.
#' @param object,x A study made by `qb_rate_study()`.
#' @return A list of class `qb_rate_study`, with three data frames.
#' * `risks` has each `method` and `size`, the mean `risk`, its standard error `se`, and the mean
#'   `bound`. `plot()` draws and returns it, with bars of two standard errors.
#' * `runs` has every run.
#' * `slopes` has each method's least squares `slope`, its Monte Carlo standard error `se`, the
#'   largest ratio of mean risk to bound, `risk_over_bound`, and whether the slope is `meaningful`.
#'
#' `summary()` returns `slopes`, with `NA` for a slope that has no meaning.
#' @examples
#' set.seed(1)
#' study <- qb_rate_study(
#'   function(n) qb_simulate("aggregation", n),
#'   function(sim) qb_aggregate(sim$data, sim$y, sigma = 1),
#'   sizes = c(50, 200, 800),
#'   bound = function(sim, fit) {
#'     qb_bound("aggregation", n = sim$size, sigma = 1, lambda = sim$size / 4, errors = sim$errors)
#'   }
#' )
#' summary(study)
#' plot(study)
#' @export
qb_rate_study <- function(simulate, fit, sizes, ..., runs = 20, risk = NULL, bound = NULL,
                          slope = TRUE) {
  check_no_dots(...)
  check_flag(slope, "slope")
  check_function(simulate, "simulate")
  fits <- if (is.function(fit)) list(fit = fit) else fit
  if (!is.list(fits) || length(setdiff(names(fits), "")) != max(length(fits), 1)) {
    refuse_argument(fit, "fit", "a function, or a list of functions with distinct names")
  }
  lapply(fits, check_function, "fit")
  if (length(check_numbers(sizes, "sizes")) < 2 || min(sizes) <= 0 || anyDuplicated(sizes)) {
    refuse_argument(sizes, "sizes", "two or more distinct positive numbers")
  }
  risk <- check_function(risk %||% theorem_risk, "risk")
  bound <- check_function(bound %||% function(sim, fit) NA_real_, "bound")
  runs <- check_count(runs, "runs", min = 2)
  check_memory(200 * runs * length(sizes), "The table of runs", "Lower `runs`")
  plan <- rep(sort(sizes), each = runs)
  table <- do.call(rbind, counting_warnings(lapply(plan, study_run, simulate, fits, risk, bound)))
  risks <- stack_groups(table, c("size", "method"), function(part) {
    data.frame(
      part[1, 1:2], risk = mean(part$risk), se = stats::sd(part$risk) / sqrt(runs),
      bound = mean(part$bound)
    )
  })
  slopes <- stack_groups(risks, "method", log_log_slope)
  slopes$meaningful <- slopes$meaningful & slope
  structure(list(runs = table, risks = risks, slopes = slopes), class = "qb_rate_study")
}

theorem_risk <- function(sim, fit) {
  if (!inherits(sim, "qb_simulation")) abort("Give {.arg risk}: there is none for this simulation.")
  if (sim$design %in% c("nmf", "aggregation")) {
    return(mean((stats::fitted(fit) - sim$truth)^2))
  }
  qb_renyi(fit, sim$truth, sigma = sim$sigma, newdata = sim$test, ndraws = 50)
}

study_run <- function(size, simulate, fits, risk, bound) {
  sim <- simulate(size)
  values <- vapply(fits, function(fit) {
    fit <- fit(sim)
    limit <- bound_number(bound(sim, fit))
    c(check_number(risk(sim, fit), "risk(sim, fit)"), limit)
  }, double(2), USE.NAMES = FALSE)
  data.frame(
    method = factor(names(fits), names(fits)), size = size, risk = values[1, ], bound = values[2, ]
  )
}

# It is NA where there is no bound.
bound_number <- function(limit) {
  if (inherits(limit, "qb_bound")) limit <- limit$bound
  if (length(limit) != 1 || !is.numeric(limit) && !identical(limit, NA)) {
    refuse_argument(limit, "bound(sim, fit)", "a number, or made by qb_bound()")
  }
  limit
}

stack_groups <- function(table, by, f) {
  `rownames<-`(do.call(rbind, lapply(split(table, table[by]), f)), NULL)
}

# The weights on the log risks that give the least squares slope over the sizes at `part`.
slope_weights <- function(sizes, part = seq_along(sizes)) {
  centred <- log(sizes[part]) - mean(log(sizes[part]))
  replace(double(length(sizes)), part, centred / sum(centred^2))
}

log_log_slope <- function(risks) {
  if (min(risks$risk) <= 0) abort("A mean risk is not positive, so it has no logarithm.")
  estimate <- function(weights) {
    errors <- weights * risks$se / risks$risk
    list(value = sum(weights * log(risks$risk)), se = sqrt(sum(errors^2)))
  }
  slope <- estimate(slope_weights(risks$size))
  half <- seq_len(max(2, ceiling(nrow(risks) / 2)))
  bend <- estimate(
    slope_weights(risks$size, half) - slope_weights(risks$size, nrow(risks) + 1 - half)
  )
  data.frame(
    method = risks$method[1], slope = slope$value, se = slope$se,
    risk_over_bound = max(risks$risk / risks$bound),
    meaningful = abs(bend$value) <= max(abs(slope$value) / 2, 3 * bend$se, 1e-8)
  )
}

#' @rdname qb_rate_study
#' @export
summary.qb_rate_study <- function(object, ...) {
  check_no_dots(...)
  slopes <- Filter(function(column) !all(is.na(column)), object$slopes)
  slopes[!(slopes$meaningful %||% TRUE), c("slope", "se")] <- NA_real_
  slopes[names(slopes) != "meaningful"]
}

#' @export
print.qb_rate_study <- function(x, ...) {
  print(x$risks, digits = 3, row.names = FALSE)
  slopes <- Filter(function(column) !all(is.na(column)), summary(x))
  if (ncol(slopes) > 1) {
    cat("\n")
    print(slopes, digits = 3, row.names = FALSE)
  }
  if (anyNA(summary(x)$slope)) say("No slope is given for a risk that follows no power law.")
  invisible(x)
}

#' @rdname qb_rate_study
#' @export
plot.qb_rate_study <- function(x, ...) {
  risks <- x$risks
  methods <- split(risks, risks$method)
  symbols <- rep_len(c(16, 2, 0, 4, 5, 6), length(methods))
  colours <- rep_len(grDevices::palette.colors(8)[c(6, 7, 4, 8, 2, 3)], length(methods))
  labels <- c(study_labels(x, list(...)[["log"]]), if (!all(is.na(risks$bound))) "bound")
  limits <- range(risks$risk, risks$risk + 2 * risks$se, risks$bound, na.rm = TRUE)
  # Head room for the legend.
  room <- 0.12 * ceiling(length(labels) / 2) + 0.05
  limits[2] <- limits[2] * max(limits[2] / limits[1], 1.5)^room
  draw(graphics::plot, list(
    x = risks$size, y = risks$risk, log = "xy", type = "n", ylim = limits, xlab = "Size",
    ylab = "Risk, with two standard errors"
  ), ...)
  Map(function(part, symbol, colour) {
    graphics::lines(part$size, part$risk, type = "o", pch = symbol, col = colour)
    graphics::segments(
      part$size, pmax(part$risk - 2 * part$se, part$risk / 10), y1 = part$risk + 2 * part$se,
      col = colour
    )
    graphics::lines(
      part$size, part$bound, type = "o", lty = 2, pch = symbol, cex = 0.6, col = colour
    )
  }, methods, symbols, colours)
  graphics::legend(
    "top", labels,
    pch = c(symbols, NA), col = c(colours, "black"), lty = rep(1:2, c(length(methods), 1)),
    bty = "n",
    ncol = 2, cex = 0.85, text.width = 1.1 * max(graphics::strwidth(labels, cex = 0.85))
  )
  invisible(risks)
}

# The slope is that of the line as drawn only if both axes are logarithmic.
study_labels <- function(study, log = NULL) {
  slopes <- summary(study)
  shown <- !is.na(slopes$slope) & isTRUE((log %||% "xy") %in% c("xy", "yx"))
  paste0(slopes$method, ifelse(shown, sprintf(", slope %.2f", round(slopes$slope, 2) + 0), ""))
}
