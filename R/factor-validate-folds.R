# Which observations qb_validate() holds out.

# A list with the places of each fold's observations.
held_folds <- function(fit, folds, by = "cells") {
  data <- fit$data
  dealt_by <- function(fold) split(seq_len(data$count), fold)
  rows <- function() cell_slots(data)$index[[1]]
  held <- with_own_seed(fit$seed, switch(by,
    cells = random_folds(data, folds),
    rows = dealt_by(dealt(sum(data$axes[[1]]$counts > 0), folds)[rows()]),
    blocks = dealt_by(block_folds(data, folds)),
    gaps = dealt_by(gap_folds(data, folds)),
    future = dealt_by(future_fold(data, folds)),
    time = dealt_by(latest_fold(data, folds))
  ))
  if (length(held) == 0 || length(held[[1]]) == place_count(data)) {
    abort("The data have too few rows, or too few observations in a row, to hold out by {by}.")
  }
  held
}

# Numbers the runs of cells that differ only in mode k.
run_numbers <- function(slots, k) {
  keys <- fibre_keys(slots, k)
  match(keys, sort(unique(keys)))
}

# How far through its row each observation stands by `key`, between 0 and 1.
row_progress <- function(rows, key) {
  counts <- tabulate(rows)
  sorted <- order(rows, key, na.last = FALSE)
  replace(double(length(rows)), sorted, (sequence(counts) - 0.5) / counts[rows[sorted]])
}

# Each row is cut into runs of neighbouring columns. Rows lose different runs in any one fold, so
# that no column is emptied.
block_folds <- function(data, folds) {
  rows <- run_numbers(cell_slots(data), run_mode(data))
  (floor(folds * row_progress(rows, run_times(data))) + dealt(max(rows), folds)[rows]) %% folds
}

check_timed <- function(data) {
  if (any(!is.na(data$time)) && dividing_date(data$events$time %||% data$time, 0.5) == Inf) {
    abort("Nearly all observations have the same {.arg time}, so no date divides them.")
  }
  if (is.null(data$time)) {
    abort(
      "{.code by = \"time\"} needs a fit that was given {.arg time}.",
      "Along an ordered mode, use {.val future}."
    )
  }
}

latest_fold <- function(data, folds) {
  check_timed(data)
  ifelse(data$time > dividing_date(data$time, 1 / folds), 1, NA)
}

# For each row with held-out cells: does the interval for their mean hold it? Their errors move
# together, so this takes joint draws.
covers_block_means <- function(refit, cells, k, level) {
  slots <- full_slots(refit$data, cells)
  units <- mode_scales(refit$posterior, slots)
  totals <- function(values) rowsum(values / units, run_numbers(cells, k))
  draws <- with_own_seed(refit$seed, predictive_draws(refit, slots, 200, totals))
  intervals <- draw_intervals(do.call(cbind, draws), level)
  observed <- c(totals(cells$value))
  intervals$lwr <= observed & observed <= intervals$upr
}
