#' Plot a non-negative factorisation
#'
#' Use `plot(fit, "components")` to see what each component is made of, and
#' `plot(fit, "proportions")` to see how much of each the rows hold. In the terms of [qb_factors()],
#' the components are the columns of `v`, and the rows' *loadings* on them are `u`.
#'
#' @param x A fit made by [qb_nmf()] or [qb_project()].
#' @param type A string: `"components"` draws the columns of `v`, with credible intervals, as
#'   bars or for spectra as lines, or else as images; `"loadings"` draws a heat map of `u`, on up to
#'   200 evenly spaced rows; `"proportions"` stacks each component's share of up to 500 rows, sorted
#'   by their leading component. The others are those of [plot.qb_lowrank()].
#' @param components Whole numbers or names: the components to show. `NULL` shows up to six as bars,
#'   25 as images, and all in the heat map.
#' @param shape Two whole numbers, or `NULL` for bars: each component is drawn as the image
#'   `matrix(v[, l], shape[1], shape[2], byrow = byrow)`, with its first row at the top.
#' @param byrow `TRUE` or `FALSE`, as for [matrix()].
#' @param level A number between 0 and 1: the probability of the bars' intervals.
#' @param baseline `TRUE` or `FALSE`: set the common baseline aside in the proportions, as
#'   [qb_components()] does?
#' @inheritParams plot.qb_lowrank
#' @return What was drawn, invisibly: a data frame, a matrix of loadings or proportions, or
#'   a list of matrices.
#' @examples
#' fit <- qb_nmf(volcano, rank = 3)
#' plot(fit, type = "components")
#' plot(fit, type = "loadings")
#' plot(fit, type = "proportions")
#' @export
plot.qb_nmf <- function(x, type = c("strength", "components", "loadings", "trace", "fit", "matrix",
                                    "path", "proportions"),
                        ..., components = NULL, shape = NULL, byrow = FALSE, level = 0.95,
                        baseline = FALSE) {
  x <- check_factored(x)
  type <- check_choice(type, "type")
  own <- type %in% c("components", "loadings", "proportions")
  if (!own || qb_rank(x) == 0) {
    return(plot.qb_lowrank(x, if (own) "components" else type, ...))
  }
  drawn <- if (type == "loadings") {
    plot_loadings(x, chosen_components(x, components, Inf), ...)
  } else if (type == "proportions") {
    shares <- row_proportions(x, check_flag(baseline, "baseline"))
    plot_proportions(shares[evenly(nrow(shares), 500), , drop = FALSE], ...)
  } else if (is.null(shape)) {
    table <- if (x$method == "map") factor_table(x, "v") else stats::confint(x, "v", level)
    plot_components(x, table, chosen_components(x, components), ...)
  } else {
    plot_shapes(x, chosen_components(x, components, 25), shape, check_flag(byrow, "byrow"), ...)
  }
  invisible(drawn)
}

plot_loadings <- function(fit, components, ...) {
  rows <- evenly(nrow(fit$components$factors$u), 200)
  loadings <- fit$components$factors$u[rows, components, drop = FALSE]
  at <- list(used_labels(fit$data$axes[[1]])[rows], component_labels(fit, components))
  plot_image(loadings, at, range(0, loadings), "Loadings", ..., axis_names = c("Row", "Component"))
  loadings
}

plot_proportions <- function(shares, ...) {
  leading <- max.col(shares, "first")
  shares <- shares[order(leading, -shares[cbind(seq_along(leading), leading)]), , drop = FALSE]
  # Neighbours in a stack take hues from opposite sides.
  hues <- grDevices::hcl((seq_len(ncol(shares)) * 137.5 + 100) %% 360, 55, c(50, 75, 62))
  colours <- rep_len(list(...)$col %||% hues, ncol(shares))
  names <- sub("^component_", "", colnames(shares))
  key <- sort(utils::head(order(-colSums(shares)), 15))
  local_margin(4, max(graphics::strwidth(c(names[key], "15 of"), "inches")) + 0.6, 1 / 3)
  named <- nrow(shares) <= 40
  room <- local_label_room(if (named) rownames(shares) else "1", "Rows, by leading component")
  draw(graphics::barplot, list(
    height = t(shares), col = colours, border = NA, space = if (named) 0.1 else 0,
    axisnames = named, xaxs = "i", ylim = 0:1, xlab = room$xlab, las = room$las,
    ylab = "Share", main = "Proportions"
  ), ...)
  graphics::legend(
    graphics::par("usr")[2], 1, names[key], fill = colours[key], border = NA, bty = "n", xpd = NA,
    cex = 0.8, title = if (length(key) < length(names)) paste(length(key), "of", length(names))
  )
  shares
}

plot_shapes <- function(fit, components, shape, byrow, ...) {
  v <- qb_factors(fit)$v
  whole <- is.numeric(shape) && length(shape) == 2 && isTRUE(all(shape >= 1 & shape %% 1 == 0))
  if (!whole || prod(shape) != nrow(v)) {
    refuse_argument(shape, "shape", paste("two whole numbers whose product is", nrow(v)))
  }
  local_panels(length(components), margins = c(0.5, 0.5, 2, 0.5))
  lapply(components, function(l) {
    picture <- matrix(v[, l], shape[1], shape[2], byrow = byrow)
    draw(graphics::image, list(
      x = 0:shape[2], y = 0:shape[1], z = t(picture), ylim = c(shape[1], 0), asp = 1,
      zlim = c(0, max(picture, .Machine$double.xmin)), col = grDevices::grey(64:0 / 64),
      axes = FALSE, xlab = "", ylab = "", main = component_titles(fit)[l],
      useRaster = can_raster(picture)
    ), ...)
    picture
  })
}
