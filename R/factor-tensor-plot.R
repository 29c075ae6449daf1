# The plots that only a tensor has.

plot_tensor_factors <- function(fit, components, ...) {
  if (length(components) == 0) {
    plot_no_components()
    return(data.frame(mode = character(), slice = character(), value = double()))
  }
  shown <- lapply(fit$components$factors, function(mode) {
    `colnames<-`(mode[, components, drop = FALSE], components)
  })
  plot_modes(fit, shown, "Factor", ...)
}

# `values` has a matrix for each mode, with a row for each observed slice. If its columns have
# names, they are components.
plot_modes <- function(fit, values, title, ...) {
  axes <- fit$data$axes
  components <- colnames(values[[1]])
  colours <- accent
  if (!is.null(components)) colours <- grDevices::hcl.colors(length(components), "Dark 3")
  local_panels(length(axes) + !is.null(components))
  tables <- Map(function(axis, mode, lines) {
    plot_mode(axis, mode, lines, list(col = colours, ylab = title), ...)
    table <- data.frame(mode, slice = as.character(used_labels(axis))[row(lines)], value = c(lines))
    if (is.null(components)) table else cbind(table, component = as.integer(components)[col(lines)])
  }, axes, names(axes), values)
  if (!is.null(components)) {
    graphics::plot.new()
    graphics::legend(
      "center", components, col = list(...)$col %||% colours, pch = 16, bty = "n", xpd = NA,
      title = "Component", ncol = ceiling(length(components) / 4)
    )
  }
  do.call(rbind, unname(tables))
}

plot_mode <- function(axis, mode, lines, style, ...) {
  ticks <- evenly(nrow(lines), if (nrow(lines) > 30) 12 else 30)
  labels <- used_labels(axis)[ticks]
  room <- local_label_room(labels, "")
  draw(graphics::matplot, c(style, list(
    x = axis$used, y = lines, type = if (is.null(axis$order)) "p" else "l", lty = 1, pch = 16,
    cex = 0.7, ylim = range(0, lines), xaxt = "n", xlab = "", main = mode
  )), ...)
  graphics::axis(1, axis$used[ticks], labels, las = room$las)
  graphics::abline(h = 0, col = "grey70")
}
