# Which observations qb_validate() holds out.

# A list with the places of each fold's observations.
held_folds <- function(fit, folds, by = "cells") {
  data <- fit$data
  if (inherits(fit, "qb_tensor")) {
    if (!by %in% c("cells", "rows")) refuse_for_tensor(sprintf('by = "%s"', by))
    data$row <- data$index[[1]]
  }
  fold <- with_own_seed(fit$seed, switch(by,
    cells = dealt(data$count, folds),
    rows = dealt(sum(data$axes[[1]]$counts > 0), folds)[axis_slots(data$axes[[1]], data$row)],
    blocks = block_folds(data, folds),
    time = latest_fold(data, folds)
  ))
  held <- split(seq_len(data$count), fold)
  if (length(held) == 0 || length(held[[1]]) == data$count) {
    abort("The data have too few rows, or too few observations in a row, to hold out by {by}.")
  }
  held
}

dealt <- function(count, folds) sample(rep_len(seq_len(folds), count))

# How far through its row each observation stands by `key`, between 0 and 1.
row_progress <- function(rows, key) {
  counts <- tabulate(rows)
  sorted <- order(rows, key, na.last = FALSE)
  replace(double(length(rows)), sorted, (sequence(counts) - 0.5) / counts[rows[sorted]])
}

# Each row is cut into runs of neighbouring columns. Rows lose different runs in any one fold, so
# that no column is emptied.
block_folds <- function(data, folds) {
  rows <- cell_slots(data)$row
  (floor(folds * row_progress(rows, data$col)) + dealt(max(rows), folds)[rows]) %% folds
}

latest_fold <- function(data, folds) {
  if (is.null(data$time)) {
    abort("{.code by = \"time\"} needs a fit that was given {.arg time}.")
  }
  ifelse(row_progress(cell_slots(data)$row, data$time) > max(1 - 1 / folds, 0.5), 1, NA)
}

# For each row with held-out cells: does the interval for their mean hold it? Their errors move
# together, so this takes joint draws.
covers_block_means <- function(refit, cells, level) {
  slots <- full_slots(refit$data, cells)
  units <- refit$posterior$cols$scales[slots$col] %||% 1
  totals <- function(values) rowsum(values / units, cells$row)
  draws <- with_own_seed(refit$seed, predictive_draws(refit, slots, 200, totals))
  intervals <- draw_intervals(do.call(cbind, draws), level)
  observed <- c(totals(cells$value))
  intervals$lwr <= observed & observed <= intervals$upr
}
