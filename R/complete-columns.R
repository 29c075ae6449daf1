# A centre and a scale for each column of a table, so that columns in different units weigh alike.

# For each used column. One with no spread of its own takes its size, as a whole matrix would.
column_units <- function(data, settings, control) {
  cells <- repeated_cells(data)
  columns <- split(cells$value, factor(cell_slots(data, cells)$col, seq_len(used_sizes(data)[2])))
  # A column of tiny weight may be missing among the repeats.
  light <- which(lengths(columns) == 0)
  if (length(light) > 0) columns[light] <- split(data$value, cell_slots(data)$col)[light]
  names(columns) <- NULL
  if (!is.null(settings$family)) {
    units <- lapply(columns, family_units, settings)
    return(list(centres = unlist(pluck(units, "centre")), scales = unlist(pluck(units, "scale"))))
  }
  columns <- lapply(columns, describe, control)
  centre <- function(column) if (settings$offsets) column$mean else 0
  scale <- function(column) positive_scale(if (settings$offsets) column$sd, column$rms)
  list(centres = unname(vapply(columns, centre, 0)), scales = unname(vapply(columns, scale, 0)))
}

scaled_cells <- function(data, units, control) {
  col <- cell_slots(data)$col
  data$value <- (data$value - units$centres[col]) / units$scales[col]
  data$description <- describe_cells(data, control)
  data
}

# An empty column has no units, and takes the typical ones.
with_column_units <- function(fit, units, watched) {
  spare <- ncol(fit$posterior$cols$factors) - length(units$centres)
  fit$posterior$cols[names(units)] <- lapply(
    units, function(values) t(c(values, rep(stats::median(values), spare)))
  )
  cells <- grep("^cell\\[", names(fit$trace))
  for (k in seq_along(cells)) {
    col <- watched$col[k]
    fit$trace[[cells[k]]] <- units$centres[col] + units$scales[col] * fit$trace[[cells[k]]]
  }
  fit
}
