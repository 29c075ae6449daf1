# A centre and a scale for each line of one mode, the `scaled_mode`, so that lines in different
# units weigh alike.

# For each used line. One with no spread of its own takes its size, as a whole matrix would.
mode_units <- function(data, settings, control) {
  k <- settings$scaled_mode
  by_line <- function(cells) {
    split(cells$value, factor(cell_slots(data, cells)$index[[k]], seq_len(used_sizes(data)[k])))
  }
  lines <- unname(by_line(repeated_cells(data)))
  # A line of tiny weight may be missing among the repeats.
  light <- which(lengths(lines) == 0)
  if (length(light) > 0) lines[light] <- by_line(data)[light]
  units <- if (family_law(settings$family)$is_plain) {
    lapply(lines, function(values) moment_units(describe(values, control), settings$offsets))
  } else {
    lapply(lines, family_units, settings)
  }
  list(centres = unlist(pluck(units, "centre")), scales = unlist(pluck(units, "scale")))
}

scaled_cells <- function(data, k, units, control) {
  line <- cell_slots(data)$index[[k]]
  data$value <- (data$value - units$centres[line]) / units$scales[line]
  data$description <- describe_cells(data, control)
  data
}

# An empty line has no units, and takes the typical ones.
with_mode_units <- function(fit, work) {
  units <- work$request$mode_units
  k <- fit$settings$scaled_mode
  if (is.null(units)) {
    return(fit)
  }
  spare <- slot_counts(fit$posterior)[k] - length(units$centres)
  fit$posterior$modes[[k]][names(units)] <- lapply(
    units, function(values) t(c(values, rep(stats::median(values), spare)))
  )
  cells <- grep("^cell\\[", names(fit$trace))
  for (j in seq_along(cells)) {
    line <- work$run$watched$index[[k]][j]
    fit$trace[[cells[j]]] <- units$centres[line] + units$scales[line] * fit$trace[[cells[j]]]
  }
  fit
}
