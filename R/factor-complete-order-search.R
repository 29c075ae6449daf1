# Finding which modes of a completion are ordered: a quick look at each candidate, and then a trial.

# How surely an order is one of time: 3 for dates and years, 2 for other numbers, 1 for numbers that
# count from 1 as IDs do, and 0 for places and levels.
timeliness <- function(order) {
  if (order$kind != "numbers") {
    return(3 * order$kind %in% c("dates", "series"))
  }
  if (all(order$times %in% 1800:2100)) 3 else 2 - (min(order$times) == 1)
}

# Thinner than this, whole numbers are the IDs of ratings far more often than they are times.
least_density <- c(dense = 0.02, long = 0.08, sparse = Inf)

found_orders <- function(request, engine, control) {
  data <- request$data
  candidates <- Filter(length, lapply(seq_along(data$axes), candidate_order, data = data))
  times <- Filter(\(order) timeliness(order) == 3, candidates)
  if (is_untestable(times, data)) {
    return(times)
  }
  likely <- Filter(function(order) is_likely(order, data, timeliness(order) == 3), candidates)
  if (length(likely) == 0) {
    return(NULL)
  }
  first <- best_of(likely, function(order) max(order$rho, order$trend) + timeliness(order))
  # Beside a time, only another time is more than a list of IDs.
  others <- Filter(function(order) {
    order$mode != first$mode && timeliness(order) >= min(timeliness(first), 2) &&
      (shares_curves(order, data) || is_likely(order, data, TRUE))
  }, candidates)
  orders <- c(list(first), if (length(others) > 0) list(best_of(others, \(order) -order$gap)))
  counts <- seq(as.integer(is_clear(first)), length(orders))
  if (length(orders) == 2 && shares_curves(orders[[2]], data)) counts <- setdiff(counts, 1)
  if (length(counts) > 1) counts <- serving_orders(request, orders, counts, engine, control)
  orders[seq_len(counts)]
}

# A small table cannot prove that its dates matter, and a lone series has nothing else to go by. An
# order costs them little if it says nothing.
is_untestable <- function(times, data) {
  length(times) == 1 && (data$count <= 100 || all(used_sizes(data)[-times[[1]]$mode] == 1))
}

# Only an order can predict a new time, and neighbours so alike settle that it does.
is_clear <- function(order) {
  is_alike <- order$rho > 0.5 && order$z > 2 || has_trend(order)
  timeliness(order) > 0 && is_alike || timeliness(order) == 3 && order$z > 2.5
}

has_trend <- function(order) order$trend > c(1, 0.8, 0.8, 0.5)[timeliness(order) + 1]

# A tensor's series may repeat along a second mode, as a station's do from day to day. Unless the
# noise persists along that too, a series that is missing whole gets none of its shape.
shares_curves <- function(order, data) length(data$axes) > 2 && order$gap < 0.5

best_of <- function(items, score) items[[which.max(vapply(items, score, 0))]]

candidate_order <- function(k, data) {
  is_thin <- data$count < least_density[[data$source]] * prod(used_sizes(data))
  if (used_sizes(data)[k] < 4 || is_thin && !inherits(data$axes[[k]]$ids, c("Date", "POSIXt"))) {
    return(NULL)
  }
  order <- axis_order(data, k)
  if (!is.null(order)) c(order, neighbour_likeness(data, k, order$times), mode = k)
}

# A few lines can show only a small z. Seasons take too long to seek in every candidate.
is_likely <- function(order, data, by_season) {
  least <- c(0.2, min(3, 0.55 * sqrt(used_sizes(data)[order$mode])))
  if (timeliness(order) == 3) least <- c(0, 1.5)
  all(c(order$rho, order$z) > least) || has_trend(order) ||
    by_season && has_season(data, order$mode, with_ticks(order))
}

# Which of the `counts` of orders to keep. Each is fitted to part of the data less some cells, and
# the best on those must clearly beat the first.
serving_orders <- function(request, orders, counts, engine, control) {
  data <- trial_block(with_orders(request$data, orders))
  if (data$count < 40) {
    return(counts[1])
  }
  split <- split_data(data, trial_places(data), control)
  errors <- lapply(counts, function(count) {
    train <- without_order(split$train, pluck(orders[seq_along(orders) > count], "mode"))
    if (needs_ordered_engine(train)) request$engine <- engine
    trial_errors(request, train, split$test, control)
  })
  best <- which.min(vapply(errors, mean, 0))
  gains <- errors[[1]] - errors[[best]]
  chance <- 2 * stats::sd(gains) / sqrt(length(gains))
  # Where neighbours are this alike, a small trial's gain is no accident.
  is_evident <- orders[[1]]$rho > 0.8 && orders[[1]]$z > 5
  counts[if (is_evident || mean(gains) > max(0.02 * mean(errors[[1]]), chance)) best else 1]
}

trial_errors <- function(request, train, test, control) {
  request[c("data", "method", "start", "deviations")] <- list(train, "vb", NULL, 1L)
  alpha <- if (is.numeric(request$settings$alpha)) request$settings$alpha else 1
  request$settings <- within_data(request$settings, train, alpha, engine_of(request))
  request$settings$max_rank <- min(request$settings$max_rank, 16L)
  control <- inner_control(control, iterations = 60, tolerance = 5e-3, progress = FALSE)
  fit <- suppressWarnings(suppressMessages(fit_factors(request, control)))
  slots <- full_slots(fit$data, test)
  errors <- response_means(fit, slots) - law_of(fit)$target(test$value)
  abs(errors) / mode_scales(fit$posterior, slots)
}

# Some thousands of cells: the last lines of the ordered modes, and any of the others.
trial_block <- function(data) {
  sizes <- used_sizes(data)
  kept <- sizes
  urgency <- ifelse(seq_along(sizes) %in% ordered_modes(data), 1, 4)
  while (data$count * prod(kept / sizes) > min(max(data$count / 4, 5000), 12000) && max(kept) > 2) {
    k <- which.max(urgency * (kept - 2))
    kept[k] <- floor(0.85 * kept[k])
  }
  inside <- Map(function(axis, index, count) {
    lines <- axis$used[evenly(length(axis$used), count)]
    if (!is.null(axis$order)) {
      lines <- utils::tail(axis$used[order(axis$order$times[axis$used])], count)
    }
    index %in% lines
  }, data$axes, data$index, kept)
  outside <- which(!Reduce(`&`, inside))
  if (length(outside) %in% c(0, data$count)) data else split_data(data, outside, NULL)$train
}

# Cells that lie as the holes do, if those are neither few nor most, and else a fifth at random. A
# few whole lines go too, if the mode's other times could be asked for.
trial_places <- function(data) {
  k <- ordered_modes(data)[1]
  order <- data$axes[[k]]$order
  sizes <- used_sizes(data)
  slots <- cell_slots(data)$index
  keys <- function(slots) sheet_keys(list(index = slots), integer(), sizes)
  with_own_seed(1, {
    held <- !keys(Map(\(own, size) (own + size %/% 3) %% size + 1, slots, sizes)) %in% keys(slots)
    if (mean(held) < 0.1 || mean(held) > 0.45) held <- stats::runif(data$count) < 0.2
    has_gaps <- timeliness(order) > 0 || any(diff(data$axes[[k]]$used) > 1)
    which(held | slots[[k]] %in% sample.int(sizes[k], has_gaps * ceiling(sizes[k] / 20)))
  })
}
