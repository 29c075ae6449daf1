#' Measure how a risk falls with size
#'
#' Simulates, fits and measures the risk several times at each size, then fits a line on the log-log
#' scale. A rate of `1 / n` has a slope of -1. Notes from the fits are silenced, and their warnings
#' are counted in one.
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
#' @param object,x A study made by `qb_rate_study()`.
#' @return A list of class `qb_rate_study`. Its data frame `risks` has each `method` and `size`, the
#'   mean `risk`, its `se` and the `bound`; `runs` has every run. `summary()` returns the data frame
#'   `slopes`: each method's `slope`, its Monte Carlo `se`, and the largest `risk_over_bound`.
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
qb_rate_study <- function(simulate, fit, sizes, ..., runs = 20, risk = NULL, bound = NULL) {
  check_no_dots(...)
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
  structure(
    list(runs = table, risks = risks, slopes = stack_groups(risks, "method", log_log_slope)),
    class = "qb_rate_study"
  )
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
    limit <- bound(sim, fit)
    c(
      check_number(risk(sim, fit), "risk(sim, fit)"),
      if (inherits(limit, "qb_bound")) limit$bound else limit
    )
  }, double(2), USE.NAMES = FALSE)
  data.frame(
    method = factor(names(fits), names(fits)), size = size, risk = values[1, ], bound = values[2, ]
  )
}

stack_groups <- function(table, by, f) {
  `rownames<-`(do.call(rbind, lapply(split(table, table[by]), f)), NULL)
}

log_log_slope <- function(risks) {
  if (min(risks$risk) <= 0) abort("A mean risk is not positive, so it has no logarithm.")
  centred <- log(risks$size) - mean(log(risks$size))
  weights <- centred / sum(centred^2)
  data.frame(
    method = risks$method[1], slope = sum(weights * log(risks$risk)),
    se = sqrt(sum((weights * risks$se / risks$risk)^2)),
    risk_over_bound = max(risks$risk / risks$bound)
  )
}

#' @rdname qb_rate_study
#' @export
summary.qb_rate_study <- function(object, ...) {
  check_no_dots(...)
  Filter(function(column) !all(is.na(column)), object$slopes)
}

#' @export
print.qb_rate_study <- function(x, ...) {
  print(x$risks, digits = 3, row.names = FALSE)
  cat("\n")
  print(summary(x), digits = 3, row.names = FALSE)
  invisible(x)
}

#' @rdname qb_rate_study
#' @export
plot.qb_rate_study <- function(x, ...) {
  risks <- x$risks
  methods <- split(risks, risks$method)
  symbols <- rep_len(c(16, 2, 0, 4, 5, 6), length(methods))
  colours <- rep_len(grDevices::palette.colors(8)[c(6, 7, 4, 8, 2, 3)], length(methods))
  labels <- c(
    sprintf("%s, slope %.2f", names(methods), round(x$slopes$slope, 2) + 0),
    if (!all(is.na(risks$bound))) "bound"
  )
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
