# Plots of drawn values beside observed ones.

#' @rdname qb_tables
#' @export
plot.qb_tables <- function(x, type = c("values", "against"), ..., columns = NULL, against = NULL) {
  type <- if (missing(type) && !is.null(against)) "against" else check_choice(type, "type")
  holes <- filled_rows(x)
  tables <- lapply(x, as.data.frame)
  shown <- plotted_columns(holes, columns)
  if (!is.null(against)) {
    if (!is.character(against) || length(against) != 1) {
      refuse_argument(against, "against", "a name")
    }
    check_columns(tables[[1]], against, "x")
  }
  local_panels(length(shown))
  drawn <- lapply(shown, function(k) {
    values <- stacked_column(tables, k, holes[[k]])
    if (type == "values") {
      return(plot_drawn_values(values, names(holes)[k], k == shown[1], ...))
    }
    other <- if (is.null(against)) {
      most_telling(tables[[1]], k, holes)
    } else {
      match(against, names(holes))
    }
    values$against <- stacked_column(tables, other, holes[[k]], values$row)$value
    plot_drawn_against(values, names(holes)[c(k, other)], k == shown[1], ...)
  })
  invisible(stats::setNames(drawn, names(holes)[shown]))
}

plotted_columns <- function(holes, columns) {
  holed <- which(lengths(holes) > 0)
  if (length(holed) == 0) abort("No hole was filled, so there is nothing to plot.")
  unknown <- setdiff(columns, names(holed))
  if (length(unknown) > 0) abort("The tables fill no hole in a column {.field {unknown[1]}}.")
  if (is.null(columns)) utils::head(holed[order(-lengths(holes[holed]))], 6) else holed[columns]
}

# A column's `value` at the rows that are not `holes`, as `table` 0, and at the holes of each table.
# Unless the `rows` are given, values that are still missing are left out.
stacked_column <- function(tables, k, holes, rows = NULL) {
  whole <- lapply(tables, function(table) column_values(table[[k]]))
  known <- if (is.null(rows)) which(!is.na(whole[[1]])) else unique(rows)
  observed <- setdiff(known, holes)
  values <- c(whole[[1]][observed], unlist(lapply(whole, `[`, holes)))
  column <- tables[[1]][[k]]
  labels <- if (is.factor(column)) {
    intersect(level_entries(column), values)
  } else {
    sorted_values(values)
  }
  data.frame(
    table = rep(0:length(tables), c(length(observed), rep(length(holes), length(tables)))),
    row = c(observed, rep(holes, length(tables))),
    value = if (is.character(values)) {
      factor(values, labels)
    } else {
      dressed_as(values, measure_of(column))
    }
  )
}

# The column whose tenths or labels explain most of column `k`'s observed ranks.
most_telling <- function(table, k, holes) {
  rows <- setdiff(seq_len(nrow(table)), holes[[k]])
  ranks <- rank(column_values(table[[k]])[rows])
  shares <- vapply(table, function(column) {
    values <- column_values(column)[rows]
    if (is.numeric(values)) values <- ceiling(10 * rank(values, "keep", "min") / length(rows))
    count <- length(unique(values))
    if (!count %in% 2:most_labels || count >= length(rows)) {
      return(-Inf)
    }
    -sum((ranks - stats::ave(ranks, match(values, values)))^2) / (length(rows) - count)
  }, 0)
  shares[k] <- -Inf
  if (all(shares == -Inf)) {
    abort("No other column has values to plot {.field {names(table)[k]}} against.")
  }
  which.max(shares)
}

observed_grey <- "grey55"

drawn_legend <- function(place, ...) {
  graphics::legend(
    place, legend = c("Observed", "Drawn"), col = c(observed_grey, accent), bty = "n", ...
  )
}

# Numbers as cumulative shares, which show heaps and zeros without bins. Labels as bars.
plot_drawn_values <- function(values, name, with_legend, ...) {
  if (is.factor(values$value)) {
    shares <- proportions(table(values$table, values$value), 1)
    room <- local_label_room(colnames(shares), "")
    at <- draw(graphics::barplot, list(
      height = shares[1, ], col = "grey80", border = NA, main = name, ylab = "Share",
      ylim = c(0, 1.35 * max(shares)), las = room$las
    ), ...)
    graphics::matpoints(at, t(shares[-1, , drop = FALSE]), pch = 1, col = accent)
    if (with_legend) drawn_legend("top", pch = c(15, 1), horiz = TRUE)
    return(values)
  }
  draw(graphics::plot, list(
    x = range(values$value), y = 0:1, type = "n", main = name, xlab = "", ylab = "Share at or below"
  ), ...)
  steps <- function(own, ...) {
    graphics::lines(c(min(own), sort(own)), 0:length(own) / length(own), "s", ...)
  }
  parts <- split(as.double(values$value), values$table)
  for (own in parts[-1]) steps(own, col = grDevices::adjustcolor(accent, 0.5))
  steps(parts[[1]], col = observed_grey, lwd = 3)
  if (with_legend) drawn_legend("bottomright", lwd = c(3, 1))
  values
}

# Enough tables are shown for the drawn points to be about as many as the observed.
plot_drawn_against <- function(values, names, with_legend, ...) {
  drawn <- values$table > 0
  values <- values[values$table <= max(1, sum(!drawn) / sum(values$table == 1) / 2), ]
  drawn <- values$table > 0
  places <- with_own_seed(1, lapply(values[c("against", "value")], function(own) {
    if (is.factor(own)) {
      return(as.integer(own) + stats::runif(length(own), -0.3, 0.3))
    }
    if (!is.object(own) && length(unique(own)) <= 10) jitter(own, 1.5) else own
  }))
  labelled <- vapply(values[c("against", "value")], is.factor, NA)
  heights <- range(places[[2]], na.rm = TRUE)
  draw(graphics::plot, list(
    x = places[[1]], y = places[[2]], pch = ifelse(drawn, 1, 16), cex = 0.7, main = names[1],
    col = ifelse(drawn, accent, grDevices::adjustcolor(observed_grey, 0.5)), xlab = names[2],
    ylab = "", xaxt = if (labelled[1]) "n" else "s", yaxt = if (labelled[2]) "n" else "s",
    ylim = heights + c(0, 0.2 * with_legend) * diff(heights)
  ), ...)
  for (side in which(labelled)) {
    labels <- levels(values[[c("against", "value")[side]]])
    graphics::axis(side, seq_along(labels), labels)
  }
  if (with_legend) drawn_legend("top", pch = c(16, 1), horiz = TRUE)
  values
}
