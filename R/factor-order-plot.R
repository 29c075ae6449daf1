# Plots along an ordered mode: lines with bands.

# The times of some ticks, in the form that the user gave.
shown_times <- function(data, k, times) {
  order <- data$axes[[k]]$order
  if (order$kind == "series") {
    return(stats::tsp(data$template)[1] + (times - 1) / order$frequency)
  }
  if (order$kind == "dates") .POSIXct(times, "UTC") else times
}

# A curve with its band, and perhaps observed points. `table` has `time`, `fit`, `lwr` and `upr`.
plot_band <- function(table, style, ..., observed = NULL) {
  draw(graphics::plot, utils::modifyList(list(
    x = table$time, y = table$fit, type = "n", ylim = range(table$lwr, table$upr, observed$value)
  ), style), ...)
  graphics::polygon(
    c(table$time, rev(table$time)), c(table$lwr, rev(table$upr)), border = NA,
    col = grDevices::adjustcolor(pale_accent, 0.6)
  )
  graphics::lines(table$time, table$fit, col = accent, lwd = 1.5)
  graphics::points(
    observed$time, observed$value, pch = 16, cex = if (nrow(table) > 100) 0.25 else 0.6
  )
}

# Up to six series, from those with the longest gaps to those with none, with 90% prediction bands.
plot_series <- function(fit, ...) {
  data <- fit$data
  k <- ordered_modes(data)[1]
  if (is.na(k)) abort("The fit has no ordered mode to draw series along. See {.code ?qb_order}.")
  times <- data$axes[[k]]$order$times
  fibres <- split(seq_len(data$count), fibre_keys(data, k))
  fibres <- fibres[order(lengths(fibres))[evenly(length(fibres), 6)]]
  local_panels(length(fibres), ceiling(length(fibres) / 3), c(3.5, 4, 2, 1))
  do.call(rbind, unname(lapply(fibres, function(places) {
    seen <- cells_at(data, places)
    lines <- order(times)[evenly(length(times), 2000)]
    cells <- list(
      index = replace(lapply(seen$index, \(own) rep(own[1], length(lines))), k, list(lines))
    )
    if (!is.null(seen$covariates)) cells <- cells_at(seen, order(times[seen$index[[k]]]))
    name <- toString(unlist(cell_labels(data, cells_at(seen, 1))[-k]))
    table <- data.frame(
      series = name, time = shown_times(data, k, times[cells$index[[k]]]),
      response_intervals(fit, cell_slots(data, cells), "prediction", 0.9)
    )
    observed <- list(time = shown_times(data, k, times[seen$index[[k]]]), value = seen$value)
    style <- list(main = name, xlab = data$columns[k] %||% "", ylab = data$response %||% "Value")
    plot_band(table, style, ..., observed = observed)
    table
  })))
}

# The standard deviations of an ordered mode's `values`, which are linear in its factors. What only
# turns or scales the components is left out, and so is a straight line, which the noise can make
# up.
curve_spreads <- function(fit, k, values) {
  posterior <- fit$posterior
  source <- posterior$order$deviations %||% posterior
  means <- factor_means(posterior, k)
  basis <- qr(cbind(means, 1, fit$data$axes[[k]]$order$times[fit$data$axes[[k]]$used]))
  map <- qr.coef(qr(means), values)
  map[is.na(map)] <- 0
  squares <- lapply(evenly(source$draws, 50), function(draw) {
    entries <- (draw - 1) * ncol(means) + seq_len(ncol(means))
    away <- t(source$modes[[k]]$factors[entries, seq_len(nrow(means)), drop = FALSE])
    (qr.resid(basis, away) %*% map)^2
  })
  sqrt(Reduce(`+`, squares) / length(squares))
}

# A row of panels for each component: a curve for an ordered mode, and bars for any other.
plot_ordered_components <- function(fit, components, ...) {
  data <- fit$data
  if (length(components) == 0) {
    return(plot_tensor_factors(fit, components))
  }
  names <- mode_names(data)
  local_panels(length(components) * length(names), length(names))
  panels <- expand.grid(k = seq_along(names), component = components)
  do.call(rbind, Map(function(k, component) {
    axis <- data$axes[[k]]
    values <- fit$components$factors[[k]][seq_len(slot_counts(fit$posterior)[k] - 1), component]
    title <- paste0("Component ", component, ": ", names[k])
    table <- data.frame(
      mode = names[k], slice = as.character(used_labels(axis)), value = values, component
    )
    if (is.null(axis$order)) {
      plot_bars(data.frame(column = table$slice, estimate = values), title, ..., xlab = "")
      return(table)
    }
    times <- axis$order$times[axis$used]
    band <- normal_interval(values, c(curve_spreads(fit, k, cbind(values))), 0.9)
    band <- cbind(time = shown_times(data, k, times), band)[order(times), ]
    plot_band(band, list(main = title, xlab = "", ylab = "Value"), ...)
    table
  }, panels$k, panels$component))
}
