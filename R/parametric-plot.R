#' Plot a fit of a vector of parameters
#'
#' Call `plot(fit)` to see each parameter's credible interval, and choose another `type` to see how
#' far the data moved the prior, or how the fit went.
#'
#' @param x A fit made by [qb_glm()], [qb_model()] or [qb_learn()].
#' @param type A string: `"intervals"` draws each mean with its 50% and `level` credible intervals,
#'   `"marginals"` each posterior density against its prior, and `"trace"` the objective or the
#'   chains. `"path"` draws the search for a temperature that was chosen from the data, or by
#'   [qb_calibrate()]. `"tempering"` draws the log evidence and the divergence from the prior at
#'   each temperature that `method = "smc"` went through; it is also such a fit's `"trace"`.
#' @param parm Names or positions of the parameters to show. `NULL` shows up to 40 intervals, 9
#'   marginals or the chains of 4.
#' @param level A number between 0 and 1.
#' @param ... Graphical parameters for the main plotting call of each panel.
#' @return What was drawn, invisibly, as a data frame.
#' @examples
#' fit <- qb_glm(breaks ~ wool + tension, warpbreaks, poisson())
#' plot(fit, parm = 2:4)
#' plot(fit, type = "marginals")
#' @export
plot.qb_parametric <- function(x, type = c("intervals", "marginals", "trace", "path", "tempering"),
                               ..., parm = NULL, level = 0.95) {
  x <- check_fit(x)
  type <- check_choice(type, "type")
  # Particles have no trace, and theirs is the only path unless a temperature was searched for.
  unsearched <- type == "path" && is.null(x$path) && is.null(x$calibration$path)
  if (!is.null(x$tempering) && (type == "trace" || unsearched)) type <- "tempering"
  drawn <- switch(type,
    intervals = plot_intervals(x, chosen_parameters(x, parm, 40), level, ...),
    marginals = plot_marginals(x, chosen_parameters(x, parm, 9), ...),
    trace = plot_trace(x, ..., places = if (!is.null(parm)) chosen_parameters(x, parm)),
    path = if (is.null(x$calibration$path)) plot_path(x, ...) else plot_calibration(x, ...),
    tempering = plot_tempering(x, ...)
  )
  invisible(drawn)
}

plot_intervals <- function(fit, places, level, ...) {
  table <- coefficient_table(fit, level)[places, ]
  half <- coefficient_table(fit, 0.5)[places, ]
  heights <- rev(seq_along(places))
  local_margin(2, max(graphics::strwidth(rownames(table), "inches")) + 0.4)
  draw(graphics::plot, list(
    x = table$mean, y = heights, type = "n", xlim = range(table$lwr, table$upr),
    ylim = range(heights) + c(-0.5, 0.5), yaxt = "n", ylab = "",
    xlab = paste0("Mean, with 50% and ", 100 * level, "% intervals")
  ), ...)
  graphics::axis(2, heights, rownames(table), las = 1)
  graphics::abline(v = 0, lty = 3)
  graphics::segments(table$lwr, heights, table$upr, col = accent)
  graphics::segments(half$lwr, heights, half$upr, col = accent, lwd = 4)
  graphics::points(table$mean, heights, pch = 21, bg = "white")
  table
}

plot_marginals <- function(fit, places, ...) {
  table <- coefficient_table(fit, 0.999)
  # An intercept that the family absorbs comes first.
  prior <- lapply(fit$prior$coded[c("mean", "root")], utils::tail, nrow(table))
  local_panels(length(places))
  panels <- lapply(places, function(k) {
    value <- seq(table$lwr[k] - table$sd[k], table$upr[k] + table$sd[k], length.out = 128)
    posterior <- if (is.null(fit$posterior$draws)) {
      stats::dnorm(value, table$mean[k], table$sd[k])
    } else {
      stats::density(fit$posterior$draws[, k], from = value[1], to = value[128], n = 128)$y
    }
    curves <- cbind(
      posterior, prior = stats::dnorm(value, prior$mean[k], sqrt(sum(prior$root[k, ]^2)))
    )
    draw(graphics::matplot, list(
      x = value, y = curves, type = "l", lty = 1:2, lwd = 2, col = c(accent, "grey40"),
      xlab = rownames(table)[k], ylab = "Density", ylim = c(0, 1.3 * max(curves))
    ), ...)
    graphics::legend(
      "top", c("Posterior", "Prior"), lty = 1:2, lwd = 2, col = c(accent, "grey40"), bty = "n",
      horiz = TRUE
    )
    data.frame(term = rownames(table)[k], value, curves)
  })
  do.call(rbind, panels)
}

plot_calibration <- function(fit, ...) {
  path <- fit$calibration$path
  level <- fit$calibration$level
  name <- temperature_name(fit)
  sorted <- path[order(path$temperature), ]
  draw(graphics::plot, list(
    x = sorted$temperature, y = sorted$coverage, log = "x", type = "o", pch = 16, col = accent,
    ylim = range(path$coverage, level), xlab = paste(name, "(the dashes mark the choice)"),
    ylab = "Bootstrap coverage (the dots mark the aim)"
  ), ...)
  graphics::abline(v = fit$settings[[name]], lty = 2)
  graphics::abline(h = level, lty = 3)
  path
}
