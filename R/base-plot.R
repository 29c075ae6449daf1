# Drawing that the plots of every model share.

accent <- "#2B6A99"
pale_accent <- "#7FB0D6"

# Calls a plotting function, letting the user's arguments replace ours.
draw <- function(painter, defaults, ...) do.call(painter, utils::modifyList(defaults, list(...)))

# Splits the device into panels until the calling function returns.
local_panels <- function(count, columns = ceiling(sqrt(count)), margins = c(4, 4, 2.5, 1),
                         frame = parent.frame()) {
  if (count > 1) {
    grid <- c(ceiling(count / columns), columns)
    # Setting a grid resets the sizes of text and of margin lines, so those are put back after it.
    before <- graphics::par(c("mfrow", "cex", "mex", "mar", "mgp"))
    withr::defer(graphics::par(before), envir = frame)
    graphics::par(mfrow = grid, mar = margins, mgp = c(2.4, 0.8, 0))
  }
}

# Gives one side's margin so many inches, or `most` of the figure, until the caller returns.
local_margin <- function(side, inches, most = 0.5, frame = parent.frame()) {
  inches <- min(inches, most * graphics::par("fin")[1 + side %% 2])
  lines <- inches / (graphics::par("cin")[2] * graphics::par("cex") * graphics::par("mex"))
  withr::local_par(mar = replace(graphics::par("mar"), side, lines), .local_envir = frame)
}

# axis() drops labels that would overlap, which only numbers can afford. If names are too wide to
# lie side by side, this makes room to stand them up until the calling function returns. It gives
# the plotting arguments for that axis.
local_label_room <- function(labels, title, share = 1, frame = parent.frame()) {
  widest <- max(graphics::strwidth(paste0(labels, "m"), "inches"))
  fits <- length(labels) * widest < 0.9 * share * graphics::par("pin")[1]
  if (fits || !anyNA(suppressWarnings(as.double(labels)))) {
    return(list(xlab = title, las = graphics::par("las")))
  }
  local_margin(1, widest + 0.2, frame = frame)
  list(xlab = "", las = 3)
}

# Drawn as rectangles, an image can show false stripes between its cells.
can_raster <- function(values) {
  support <- grDevices::dev.capabilities("rasterImage")$rasterImage
  support %in% c("yes", if (!anyNA(values)) "non-missing")
}

# A matrix as it is printed, row 1 at the top, with its colour key on the right. `at` has the
# labels of its rows and of its columns.
plot_image <- function(values, at, limits, title, ..., axis_names = c("Row", "Column")) {
  if (limits[1] == limits[2]) limits <- limits + c(-1, 1) * max(abs(limits[1]), 1) / 100
  colours <- list(...)$col %||% grDevices::hcl.colors(64)
  width <- ncol(values)
  height <- nrow(values)
  columns <- evenly(width, 12)
  room <- local_label_room(at[[2]][columns], axis_names[2], share = 1 / 1.3)
  draw(graphics::image, list(
    x = 0:width + 0.5, y = 0:height + 0.5, z = t(values), zlim = limits, col = colours,
    xlim = 0.5 + c(0, 1.3 * width), ylim = 0.5 + c(height, 0), axes = FALSE,
    xlab = room$xlab, ylab = axis_names[1], main = title, useRaster = can_raster(values)
  ), ...)
  graphics::axis(1, columns, at[[2]][columns], las = room$las)
  graphics::axis(2, evenly(height, 10), at[[1]][evenly(height, 10)])
  key <- grDevices::as.raster(rev(colours))
  graphics::rasterImage(key, 0.5 + 1.04 * width, 0.5 + height, 0.5 + 1.1 * width, 0.5)
  ticks <- Filter(function(tick) tick >= limits[1] && tick <= limits[2], pretty(limits))
  depth <- 0.5 + height * (limits[2] - ticks) / diff(limits)
  graphics::text(0.5 + 1.12 * width, depth, format(ticks), adj = 0, xpd = NA)
}

# `places` picks among a sampler's variables.
plot_trace <- function(fit, ..., places = NULL) {
  trace <- fit$trace
  if (is.null(trace$chain)) {
    plot_objective(trace, ...)
  } else if (is.null(places)) {
    plot_chains(
      fit, utils::head(intersect(fit$convergence$diagnostics$variable, names(trace)), 4), ...
    )
  } else {
    trace <- trace[c(1:2, 2 + unique(places))]
    plot_chains(fit, names(trace)[-(1:2)], ...)
  }
  trace
}

plot_objective <- function(trace, ...) {
  draw(graphics::plot, list(
    x = trace$sweep, y = trace$objective, type = "o", pch = 16, cex = 0.6, col = accent,
    xlab = "Sweep", ylab = "Objective (lower is better)"
  ), ...)
  if (!is.null(trace$columns)) {
    changes <- which(c(TRUE, diff(trace$columns) != 0))
    graphics::abline(v = trace$sweep[changes], lty = 3, col = "grey50")
    graphics::axis(
      3, trace$sweep[changes], trace$columns[changes], cex.axis = 0.8, mgp = c(3, 0.5, 0)
    )
    graphics::mtext("Components from this sweep on", line = 1.6, cex = 0.9)
  }
}

plot_chains <- function(fit, variables, ...) {
  if (length(variables) == 0) variables <- names(fit$trace)[3]
  chains <- fit$control$chains
  local_panels(length(variables))
  for (variable in variables) {
    draw(graphics::matplot, list(
      x = unique(fit$trace$sweep), y = matrix(fit$trace[[variable]], ncol = chains), type = "l",
      lty = 1, col = grDevices::hcl.colors(chains + 1)[seq_len(chains)],
      xlab = "Sweep (warm-up ends at the dashes)", ylab = "Draw, by chain", main = variable
    ), ...)
    graphics::abline(v = fit$control$warmup, lty = 2)
  }
}

plot_path <- function(fit, ...) {
  path <- fit$path %||% abort("This fit's settings were not chosen along a path.")
  name <- names(path)[1]
  if (name == "trial") {
    draw(graphics::plot, list(
      x = path$trial, y = 1 - path$loss, type = "o", pch = 16, col = accent,
      xlab = "Settings tried", ylab = "NDCG of held-out clicks"
    ), ...)
    return(path)
  }
  draw(graphics::plot, list(
    x = path[[1]], y = path$loss, log = "x", type = "o", pch = 16, col = accent,
    xlab = paste(name, "(the dashes mark the choice)"),
    ylab = if (is.null(fit$certificate)) "Loss on unseen data" else "Certified risk"
  ), ...)
  graphics::abline(v = fit$settings[[name]], lty = 2)
  path
}
