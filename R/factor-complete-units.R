# Finding whether the lines of some mode are in different units, when the call does not say.

# The mode that a call's `scale` means: a matrix's columns, or a tensor's most uneven mode.
scaled_mode <- function(scale, data) {
  names <- names(data$axes) %||% c("rows", "columns")
  if (is.character(scale)) {
    return(match(check_choice(scale[1], "scale", names), names))
  }
  if (length(names) == 2) 2L else which.max(spread_ratios(data, seq_along(names)))
}

# An argument in the data's units says that they are shared.
with_found_scale <- function(request, given, control) {
  settings <- request$settings
  shared <- c(
    given[["scale"]], settings$sigma, settings$prior$rate, settings$bounds,
    request$data$covariates[1]
  )
  able <- "scale" %in% intersect(family_law(settings$family)$takes, engine_of(request)$takes)
  if (settings$scale || length(shared) > 0 || !able || on_workers(request$data)) {
    return(request)
  }
  k <- chosen(control, "mixed_units", mixed_mode(request, given, control))
  if (k == 0) {
    return(request)
  }
  request$settings <- scaled_settings(settings, request$data, given, k)
  note(
    "The {line_words(request$data, k)} seem to be in different units, so each has its own scale.",
    "Give {.code scale = FALSE} if they share one."
  )
  request
}

scaled_settings <- function(settings, data, given, k) {
  given$scale <- (names(data$axes) %||% c("rows", "columns"))[k]
  with_mode_settings(replace(settings, "scale", k > 0), data, given)
}

line_words <- function(data, k) {
  if (length(data$axes) > 2) paste("slices of", names(data$axes)[k]) else c("rows", "columns")[k]
}

# Spreads that differ by less than these ratios cost the ordinary model little. A table with one
# column of values needs more to be doubted.
suspect_spreads <- c(dense = 10, sparse = 30, long = 30)

# The mode whose lines are in different units, or 0.
mixed_mode <- function(request, given, control) {
  data <- request$data
  # Ratings take a few values, and end here.
  if (length(unique(data$value[evenly(data$count, 2000)])) <= 12) {
    return(0L)
  }
  sizes <- used_sizes(data)
  modes <- which(sizes <= 5000)
  # Variables are a matrix's columns, or else its shorter side.
  if (length(sizes) == 2 && (sizes[1] >= sizes[2] || !is.null(data$axes[[2]]$constant))) {
    modes <- setdiff(modes, 1)
  }
  ratios <- spread_ratios(data, modes)
  k <- unname(modes[which.max(ratios)])
  if (max(ratios, 0) <= suspect_spreads[[data$source]]) {
    return(0L)
  }
  request$data <- pilot_cells(data, k)
  if (scaling_serves(request, given, k, control)) k else 0L
}

# For each of the `modes`, how many times its widest line spreads as far as its narrow ones.
spread_ratios <- function(data, modes) {
  cells <- thinned_cells(data[c("index", "value")], data$count)
  values <- cells$value / positive_scale(max(abs(cells$value)))
  vapply(unname(modes), function(k) {
    spreads <- line_spreads(values, cells$index[[k]])
    if (length(spreads) > 1) max(spreads) / stats::quantile(spreads, 0.1, type = 1) else 1
  }, 0)
}

# Of the lines that vary and have a few values.
line_spreads <- function(values, lines) {
  ones <- list(rows = rep(1, max(lines)), cols = rep(1, max(lines)))
  sums <- function(x) cpp_weighted_sums(list(index = list(lines, lines), value = x), ones, 1)
  totals <- sums(values)
  means <- totals[2, ] / totals[1, ]
  spreads <- sums(abs(values - means[lines]))[2, ] / totals[1, ]
  spreads[totals[1, ] >= 5 & spreads > 1e-7 * abs(means)]
}

# Some whole lines of the longest mode but k, with about 20,000 cells between them.
pilot_cells <- function(data, k) {
  other <- which.max(replace(used_sizes(data), k, 0))
  lines <- data$axes[[other]]$used
  count <- min(length(lines), max(30, ceiling(2e4 * length(lines) / data$count)))
  asked <- data$index[[other]] %in% lines[with_own_seed(1, sample.int(length(lines), count))]
  new_cells(cells_at(data[c("index", "value")], asked), lapply(data$axes, `[`, "size"), data$source)
}

# One strong component spreads the lines unevenly too, and so do the sizes of a panel's countries.
# So scaling must raise the evidence, and predict held-out cells better in each line's own units. A
# small table holds out several tenths in turn.
scaling_serves <- function(request, given, k, control) {
  data <- request$data
  if (data$count < 20) {
    return(TRUE)
  }
  folds <- with_own_seed(1, random_folds(data, 10))
  gains <- vapply(folds[seq_len(min(4, ceiling(1500 / data$count)))], function(held) {
    split <- split_data(data, held, control)
    request$data <- split$train
    fits <- lapply(c(0L, k), scaling_trial, request, given, control)
    slots <- cell_slots(fits[[2]]$data, split$test)
    units <- cell_units(fits[[2]]$posterior, slots)$scale
    costs <- vapply(fits, function(fit) {
      errors <- (cell_means(fit$posterior, slots, fit$control) - split$test$value) / units
      c(objective_in_data_units(fit), sum(errors^2))
    }, c(evidence = 0, error = 0))
    costs[, 1] - costs[, 2]
  }, c(evidence = 0, error = 0))
  # Each line's centre and scale were fitted, and pay as in the BIC.
  mean(gains["evidence", ]) > sum(log(data$axes[[k]]$counts)) && sum(gains["error", ]) > 0
}

# With mode k scaled, or none if it is 0.
scaling_trial <- function(k, request, given, control) {
  settings <- scaled_settings(request$settings, request$data, given[names(given) != "noise"], k)
  settings[c("max_rank", "rank", "alpha", "pattern")] <- list(30L, NULL, 1, FALSE)
  request[c("settings", "method", "start")] <- list(settings, "vb", NULL)
  control <- inner_control(control, iterations = 200, progress = FALSE)
  suppressWarnings(suppressMessages(fit_factors(request, control)))
}

# Minus the bound on the log evidence. The core's is for standardised values.
objective_in_data_units <- function(fit) {
  scales <- cell_units(fit$posterior, cell_slots(fit$data))$scale
  utils::tail(fit$trace$objective, 1) + sum(log(rep_len(scales, fit$nobs)))
}
