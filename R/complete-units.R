# Finding whether a matrix's columns are in different units, when the call does not say.

# `given` has the call's `scale` and `noise`. An argument in the data's units says that they are
# shared, and so do levels.
with_found_scale <- function(settings, data, given, control) {
  shared <- c(
    given$scale, settings$sigma, settings$prior$rate, settings$bounds, settings$implicit,
    data$levels, data$shards
  )
  if (settings$scale || length(shared) > 0) {
    return(settings)
  }
  if (!chosen(control, "mixed_units", has_mixed_units(data, settings, control))) {
    return(settings)
  }
  note(
    "The columns seem to be in different units, so each has its own centre and scale.",
    "Give {.code scale = FALSE} if they share one."
  )
  if (is.null(given$noise) && is.null(settings$family)) settings$noise <- "columns"
  replace(settings, "scale", TRUE)
}

# Spreads that differ by less than these ratios cost the ordinary model little. A table with one
# column of values needs more to be doubted.
suspect_spreads <- c(dense = 10, sparse = 30, long = 30)

has_mixed_units <- function(data, settings, control) {
  # Ratings take a few values, and end here.
  if (used_sizes(data)[2] > 5000 || length(unique(data$value[evenly(data$count, 2000)])) <= 12) {
    return(FALSE)
  }
  spreads <- column_spreads(thinned_cells(data[c("row", "col", "value")], data$count))
  ratio <- if (length(spreads) > 1) max(spreads) / stats::quantile(spreads, 0.1, type = 1) else 1
  ratio > suspect_spreads[[data$source]] && scaling_serves(pilot_cells(data), settings, control)
}

# Of the columns that vary and have a few values.
column_spreads <- function(cells) {
  values <- cells$value / positive_scale(max(abs(cells$value)))
  sums <- rowsum(cbind(1, values), cells$col, reorder = FALSE)
  gaps <- abs(values - (sums[, 2] / sums[, 1])[match(cells$col, unique(cells$col))])
  spreads <- c(rowsum(gaps, cells$col, reorder = FALSE)) / sums[, 1]
  spreads[sums[, 1] >= 5 & spreads > 1e-7 * abs(sums[, 2] / sums[, 1])]
}

# Some whole rows, with about 20,000 cells between them.
pilot_cells <- function(data) {
  rows <- data$axes[[1]]$used
  count <- min(length(rows), max(30, ceiling(2e4 * length(rows) / data$count)))
  asked <- data$row %in% rows[with_own_seed(1, sample.int(length(rows), count))]
  new_cells(
    cells_at(data[c("row", "col", "value")], asked), lapply(data$axes, `[`, "size"), data$source
  )
}

# One strong component spreads the columns unevenly too, and so do the sizes of a panel's countries.
# So scaling must raise the evidence, and predict held-out cells better in each column's own units.
# A small table holds out several tenths in turn.
scaling_serves <- function(data, settings, control) {
  if (data$count < 20) {
    return(TRUE)
  }
  folds <- with_own_seed(1, split(seq_len(data$count), dealt(data$count, 10)))
  gains <- vapply(folds[seq_len(min(4, ceiling(1500 / data$count)))], function(held) {
    fits <- lapply(c(FALSE, TRUE), scaling_trial, without_cells(data, held), settings, control)
    slots <- cell_slots(fits[[2]]$data, cells_at(data, held))
    units <- cell_units(fits[[2]]$posterior, slots$col)$scale
    costs <- vapply(fits, function(fit) {
      errors <- (cell_means(fit$posterior, slots, fit$control) - data$value[held]) / units
      c(objective_in_data_units(fit), sum(errors^2))
    }, c(evidence = 0, error = 0))
    costs[, 1] - costs[, 2]
  }, c(evidence = 0, error = 0))
  # Each column's centre and scale were fitted, and pay as in the BIC.
  mean(gains["evidence", ]) > sum(log(data$axes[[2]]$counts)) && sum(gains["error", ]) > 0
}

scaling_trial <- function(scale, data, settings, control) {
  trial <- completion_settings(
    max_rank = 30, rank = NULL, alpha = 1, sigma = NULL, settings$offsets, settings$prior,
    pattern = FALSE, scale = scale
  )
  if (!is.null(settings$family)) trial[c("family", "noise")] <- settings[c("family", "noise")]
  control <- inner_control(control, iterations = 200, progress = FALSE)
  suppressWarnings(suppressMessages(fit_completion(data, "vb", trial, control, quote(trial()))))
}

# Minus the bound on the log evidence. The core's is for standardised values.
objective_in_data_units <- function(fit) {
  scales <- cell_units(fit$posterior, cell_slots(fit$data)$col)$scale
  utils::tail(fit$trace$objective, 1) + sum(log(rep_len(scales, fit$nobs)))
}
