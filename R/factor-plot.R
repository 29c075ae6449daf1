#' Plot a matrix fit
#'
#' Call `plot(fit)` to see how much each component matters, and `plot(fit, "matrix")` or
#' `plot(fit, "fit")` to compare the fit with the data. [qb_rank()] says what a component is.
#'
#' @param x A fit made by [qb_complete()] or [qb_nmf()].
#' @param type A string:
#'   * `"strength"`: each component's strength, the root mean square that it adds to a cell.
#'   * `"components"`: each column's entry in the strongest components, which is `v` of
#'     [qb_factors()]. Past 1,000 columns it shows the largest entries of each, by name.
#'   * `"trace"`: the fit's progress. An optimiser's objective should level off, and each change in
#'     the number of components is marked. A sampler's chains should overlap.
#'   * `"fit"`: fitted against observed values, for up to 5,000 evenly spaced observations.
#'   * `"matrix"`: the data, the posterior mean and its standard deviation, on up to 200 evenly
#'     spaced rows and columns. If the fit scaled its columns, all three are drawn and returned in
#'     those scaled units.
#'   * `"path"`: the held-out error at each temperature that `alpha = "auto"` tried.
#'   * `"series"`: up to six series with 90% prediction bands. It is the default for a fit with an
#'     [order][qb_order], whose `"components"` are curves with 90% bands along an ordered mode.
#' @param components Whole numbers: the components to show. `NULL` shows up to six.
#' @param ... Graphical parameters for the main plotting call of each panel.
#' @return What was drawn, invisibly: a data frame, or a list of matrices for `"matrix"`.
#' @examples
#' set.seed(1)
#' fit <- qb_complete(replace(volcano, runif(length(volcano)) < 0.6, NA))
#' plot(fit)
#' plot(fit, type = "matrix")
#' @export
plot.qb_lowrank <- function(x, type = c("strength", "components", "trace", "fit", "matrix", "path",
                                        "series"), ..., components = NULL) {
  x <- check_factored(x)
  is_ordered <- length(ordered_modes(x$data)) > 0
  if (missing(type) && is_ordered) type <- "series"
  drawn <- switch(check_choice(type, "type"),
    strength = plot_strength(x, ...),
    components = if (is_ordered) {
      plot_ordered_components(x, chosen_components(x, components, 3), ...)
    } else {
      plot_components(x, factor_table(x, "v"), chosen_components(x, components), ...)
    },
    series = plot_series(x, ...),
    trace = plot_trace(x, ...),
    fit = plot_fit(x, ...),
    matrix = plot_matrix(x, ...),
    path = plot_path(x, ...)
  )
  invisible(drawn)
}

chosen_components <- function(fit, components, most = 6) {
  rank <- qb_rank(fit)
  if (is_text(components) && all(components %in% component_names(fit))) {
    components <- match(components, component_names(fit))
  }
  if (is.null(components) && rank > most) {
    note("Showing the {most} strongest of {rank} components. Choose others by {.arg components}.")
  }
  if (!is.null(components) && (!is.numeric(components) || !all(components %in% seq_len(rank)))) {
    refuse_argument(
      components, "components", paste("names, or whole numbers from 1 to the rank,", rank)
    )
  }
  components %||% seq_len(min(rank, most))
}

plot_no_components <- function() {
  graphics::plot.new()
  graphics::text(0.5, 0.5, "Rank 0: there are no components")
}

plot_strength <- function(fit, ...) {
  table <- component_table(fit)
  if (nrow(table) == 0) {
    plot_no_components()
    return(table)
  }
  draw(graphics::barplot, list(
    height = table$strength, names.arg = table$component, col = accent, border = NA,
    xlab = "Component", ylab = "Root mean square added to a cell", main = "Component strengths"
  ), ...)
  table
}

# Where only some are `shown`, each says so.
component_titles <- function(fit, shown = qb_rank(fit)) {
  titles <- sub("^component_", "Component ", component_names(fit))
  if (shown < qb_rank(fit)) sprintf("%s (%d of %d shown)", titles, shown, qb_rank(fit)) else titles
}

plot_components <- function(fit, table, components, ...) {
  if (length(components) == 0) plot_no_components() else local_panels(length(components))
  titles <- component_titles(fit, length(components))
  positions <- spectrum_positions(fit)
  panels <- lapply(components, function(component) {
    own <- table[as.integer(table$component) == component, ]
    if (is.null(positions) && nrow(own) > 1000) {
      return(plot_leaders(own, titles[component], ...))
    }
    if (is.null(positions)) {
      plot_bars(own, titles[component], ...)
    } else {
      plot_curve(own, positions, titles[component], ...)
    }
    own
  })
  do.call(rbind, c(list(table[0, ]), panels))
}

# Where the columns lie along a line, as wavelengths do, if neighbours in the components are alike.
spectrum_positions <- function(fit) {
  v <- fit$components$factors$v
  if (nrow(v) < 30 || !isTRUE(sum(diff(v)^2) < 0.5 * sum(scale(v, scale = FALSE)^2))) {
    return(NULL)
  }
  axis <- fit$data$axes[[2]]
  numbers <- suppressWarnings(
    as.double(gsub("^[^0-9]+|[^0-9]+$", "", used_labels(axis), useBytes = TRUE))
  )
  if (anyNA(numbers) || anyDuplicated(numbers)) axis$used else numbers
}

# A line of `estimate`, with a band if the table has `lwr` and `upr`.
plot_curve <- function(table, positions, title, ...) {
  table <- table[order(positions), ]
  positions <- sort(positions)
  draw(graphics::plot, list(
    x = positions, y = table$estimate, type = "l", col = accent, xlab = "Column", ylab = "Value",
    ylim = range(0, table$estimate, table$lwr, table$upr), main = title
  ), ...)
  if (!is.null(table$lwr)) {
    band <- grDevices::adjustcolor(accent, 0.25)
    graphics::polygon(
      c(positions, rev(positions)), c(table$lwr, rev(table$upr)), col = band, border = NA
    )
  }
}

# The largest entries by name: 14 of them, or 7 at each end if some are negative.
plot_leaders <- function(table, title, ...) {
  sorted <- order(table$estimate)
  lowest <- if (min(table$estimate) < 0) 7 else 0
  table <- table[c(utils::head(sorted, lowest), utils::tail(sorted, 14 - lowest)), ]
  names <- cli::ansi_strtrim(as.character(table$column), 26)
  local_margin(2, max(graphics::strwidth(names, "inches", cex = 0.8)) + 0.25, 0.65)
  middles <- draw(graphics::barplot, list(
    height = table$estimate, horiz = TRUE, col = pale_accent, border = NA, xlab = "Value",
    xlim = range(0, table$estimate, table$lwr, table$upr), main = title
  ), ...)
  graphics::mtext(names, 2, 0.3, at = middles, las = 1, cex = 0.8 * graphics::par("cex"))
  if (!is.null(table$lwr)) graphics::segments(table$lwr, middles, table$upr, middles)
  table
}

# Bars of `estimate` by `column`, with whiskers if the table has `lwr` and `upr`.
plot_bars <- function(table, title, ...) {
  room <- local_label_room(table$column, "Column")
  middles <- draw(graphics::barplot, list(
    height = table$estimate, names.arg = table$column, col = pale_accent,
    # A bar under a pixel wide is drawn only if it has an outline.
    border = if (nrow(table) > 100) list(...)$col %||% pale_accent else NA,
    space = if (nrow(table) > 40) 0 else 0.2, ylim = range(0, table$estimate, table$lwr, table$upr),
    xlab = room$xlab, las = room$las, ylab = "Value", main = title
  ), ...)
  if (!is.null(table$lwr)) {
    whiskers <- grDevices::adjustcolor("black", if (nrow(table) > 100) 0.35 else 1)
    graphics::segments(middles, table$lwr, middles, table$upr, col = whiskers)
  }
}

plot_fit <- function(fit, ...) {
  if (fit$nobs == 0) abort("The fit has no observations to plot.")
  cells <- observed_cells(fit$data, 5000)
  plot_against_observed(cells$value, observed_means(fit, cells), ...)
}

plot_against_observed <- function(observed, fitted, ...) {
  table <- data.frame(observed, fitted)
  draw(graphics::plot, list(
    x = table$observed, y = table$fitted, pch = 16, cex = 0.6,
    col = grDevices::adjustcolor(accent, 0.4),
    xlab = "Observed", ylab = "Fitted", main = "Fitted against observed"
  ), ...)
  graphics::abline(0, 1, lty = 2)
  table
}

plot_matrix <- function(fit, ...) {
  shown <- lapply(axis_sizes(fit$data), function(size) as.integer(evenly(size, 200)))
  slots <- cell_slots(fit$data, list(index = unname(as.list(expand.grid(shown)))))
  moments <- summarise_cells(fit$posterior, slots, 2, present_control(fit))
  units <- cell_units(fit$posterior, slots)
  if (!law_of(fit)$is_linear) moments <- as.matrix(response_intervals(fit, slots, "credible", 0.5))
  as_panel <- function(values) matrix(values, length(shown[[1]]), length(shown[[2]]))
  panels <- list(
    data = observed_block(fit$data, shown[[1]], shown[[2]]),
    mean = as_panel(bounded(units$centre + units$scale * moments[, 1], fit$settings$bounds)),
    sd = if (!inherits(fit$posterior, "qb_point")) as_panel(units$scale * moments[, 2])
  )
  if (isTRUE(engine_of(fit)$merges_repeats)) panels$data[] <- as.double(!is.na(panels$data))
  scaled <- isTRUE(fit$settings$scale)
  if (scaled) {
    panels <- scaled_panels(panels, cell_units(fit$posterior, slots, list(centre = 0, scale = 1)))
  }
  at <- Map(function(axis, lines) axis$labels[lines] %||% lines, fit$data$axes, shown)
  names <- fit$data$columns %||% c("Row", "Column")
  panel <- function(values, limits, title) {
    plot_image(values, at, limits, paste0(title, if (scaled) ", scaled"), ..., axis_names = names)
  }
  local_panels(sum(lengths(panels) > 0), columns = sum(lengths(panels) > 0))
  limits <- range(panels$data, panels$mean, na.rm = TRUE)
  panel(panels$data, limits, "Data")
  panel(panels$mean, limits, "Fit")
  if (!is.null(panels$sd)) panel(panels$sd, range(0, panels$sd), "Posterior sd")
  panels
}

# In the data's units, the largest column would take the whole range of colours.
scaled_panels <- function(panels, units) {
  scale <- function(values, centre) (values - centre) / units$scale
  Map(scale, panels, list(units$centre, units$centre, 0))
}
