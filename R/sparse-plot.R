#' Plot a sparse model
#'
#' Start with `plot(fit)`, which shows each variable's [inclusion probability][qb_inclusion]. Then
#' `plot(fit, type = "curves")` shows how the likely ones act.
#'
#' @param x A fit made by [qb_sparse()].
#' @param type A string.
#' * `"inclusion"`: a spike for each variable, with the likeliest named. Diamonds mark each
#'   [set][summary.qb_sparse] of correlated variables, at the probability that one of them matters.
#' * `"curves"`: each numeric variable's effect on the mean, or for two classes on its probit, with
#'   a credible band. An effect averages 0 over the training rows, which the ticks mark. A single
#'   index has one curve, its link.
#' * `"trace"`: the chains of the model's size, of the noise and of predictions.
#' @param ... Passed to [graphics::plot()].
#' @param variables The names of the curves to draw. `NULL` takes the nine likeliest among those
#'   with an inclusion probability of 0.5 or more, or else the likeliest one.
#' @param level A number between 0 and 1: the probability of the band at each point, and the
#'   least that a set must reach.
#' @return What was drawn, invisibly, as a data frame.
#' @examples
#' fit <- qb_sparse(Ozone ~ ., na.omit(airquality), shape = "additive")
#' plot(fit)
#' plot(fit, type = "curves")
#' @export
plot.qb_sparse <- function(x, type = c("inclusion", "curves", "trace"), ..., variables = NULL,
                           level = 0.95) {
  level <- check_probability(level, "level")
  invisible(switch(check_choice(type, "type"),
    inclusion = plot_inclusion(qb_inclusion(x), variable_sets(check_sparse_fit(x), level), ...),
    curves = plot_curves(check_sparse_fit(x), variables, level, ...),
    trace = plot_trace(check_sparse_fit(x), ...)
  ))
}

plot_inclusion <- function(inclusion, sets, ...) {
  places <- seq_along(inclusion)
  few <- length(inclusion) <= 30
  room <- if (few) local_label_room(names(inclusion), "Variable")
  draw(graphics::plot, list(
    x = places, y = inclusion, type = "h", lwd = if (few) 8 else 1.5, lend = 1, col = accent,
    ylim = c(0, if (few) 1 else 1.2), xaxt = if (few) "n" else "s", yaxp = c(0, 1, 5),
    xlab = room$xlab %||% "Variable", ylab = "Inclusion probability"
  ), ...)
  if (few) graphics::axis(1, places, names(inclusion), las = room$las)
  mark_sets(sets[lengths(sets$variables) > 1, ], names(inclusion))
  named <- integer()
  # A name that would cover a likelier one is left out.
  for (place in if (!few) order(-inclusion)[seq_len(sum(inclusion >= 0.25))]) {
    if (all(abs(named - place) > length(inclusion) / 45)) named <- c(named, place)
  }
  if (length(named) > 0) {
    labels <- names(inclusion)[named]
    graphics::text(named, inclusion[named] + 0.02, labels, srt = 90, adj = 0, cex = 0.7, xpd = NA)
  }
  data.frame(variable = names(inclusion), inclusion = unname(inclusion))
}

# A line joins the members of each set, at the probability that one of them matters.
mark_sets <- function(sets, variables) {
  for (k in seq_len(nrow(sets))) {
    places <- sort(match(sets$variables[[k]], variables))
    heights <- rep(sets$probability[k], length(places))
    graphics::lines(places, heights, type = "o", pch = 18, col = "grey40")
  }
  if (nrow(sets) > 0) {
    graphics::mtext("Diamonds: a set, of which at least one matters", cex = 0.8, col = "grey40")
  }
}

plot_curves <- function(fit, variables, level, ...) {
  curves <- if (is.null(fit$posterior$link)) {
    lapply(curve_columns(fit, variables), variable_curve, fit = fit, level = level)
  } else {
    list(link_curve(fit, level))
  }
  local_panels(length(curves))
  for (curve in curves) {
    band <- curve$band
    draw(graphics::plot, list(
      x = band$x, y = band$fit, type = "n", ylim = range(band$lwr, band$upr),
      xlab = band$variable[1], ylab = curve$meaning
    ), ...)
    outline <- list(x = c(band$x, rev(band$x)), y = c(band$lwr, rev(band$upr)))
    graphics::polygon(outline, col = pale_accent, border = NA)
    graphics::lines(band$x, band$fit, lwd = 2)
    graphics::rug(curve$seen[evenly(length(curve$seen), 500)], quiet = TRUE)
  }
  do.call(rbind, lapply(curves, `[[`, "band"))
}

# Places among the used columns.
curve_columns <- function(fit, variables) {
  owner <- fit$variable[fit$posterior$used]
  alone <- which(tabulate(fit$variable)[owner] == 1)
  inclusion <- qb_inclusion(fit)[owner[alone]]
  if (length(alone) == 0) abort("No model holds a numeric variable, so there is no curve to draw.")
  if (is.null(variables)) {
    return(alone[order(-inclusion)[seq_len(min(max(sum(inclusion >= 0.5), 1), 9))]])
  }
  places <- match(variables, names(inclusion))
  if (anyNA(places) || length(places) == 0) {
    abort("{.arg variables} must be among those with a curve: {listed(names(inclusion))}.")
  }
  alone[places]
}

variable_curve <- function(column, fit, level) {
  posterior <- fit$posterior
  seen <- fit$x[, column]
  grid <- seq(min(seen), max(seen), length.out = 101)
  layout <- lapply(posterior[c("scales", "terms")], `[`, column)
  features <- curve_features(seen, grid, layout, present_control(fit))
  rows <- first_features(posterior)[column] - 1 + seq_len(layout$terms)
  effects <- posterior$units$sd * as.matrix(features %*% posterior$draws[rows, , drop = FALSE])
  name <- fit$variables[fit$variable[posterior$used[column]]]
  band <- data.frame(variable = name, x = grid, draw_intervals(effects, level))
  list(band = band, seen = seen, meaning = "Effect")
}

link_curve <- function(fit, level) {
  posterior <- fit$posterior
  weights <- posterior$mean * inverse_scales(posterior)
  seen <- as.vector(fit$x %*% weights) - sum(posterior$centres * weights)
  grid <- seq(min(seen, -1), max(seen, 1), length.out = 101)
  values <- through_link(matrix(grid, length(grid), ncol(posterior$link)), fit)
  band <- data.frame(variable = "Index", x = grid, draw_intervals(values, level))
  list(band = band, seen = seen, meaning = if (is_binary_sparse(fit)) "Probit" else "Mean")
}
