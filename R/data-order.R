# The order of an axis's lines.
#
# An ordered axis has an `order`: its `kind`, the `times` of its positions, its `place` among the
# ordered axes, and its seasons' `periods`. The core sees a time as a whole number of `step`s from
# the `origin`, its *tick*.

# The `kind` and `times` that axis k has of itself, or NULL. `asked` also takes the order of labels.
axis_order <- function(data, k, asked = FALSE) {
  axis <- data$axes[[k]]
  if (data$source == "long") {
    return(id_order(axis$ids, asked))
  }
  table <- data$template
  places <- list(kind = "places", times = seq_len(axis$size))
  own <- if (k == 1 && inherits(table, c("ts", "data.frame"))) {
    row_order(table)
  } else if (asked || data$source == "dense") {
    label_times(axis$labels) %||% if (!is.data.frame(table)) places
  }
  own %||% if (asked) places
}

id_order <- function(ids, asked) {
  if (inherits(ids, c("Date", "POSIXt"))) {
    return(list(kind = "dates", times = as_seconds(ids)))
  }
  if (is_text(ids) || is.logical(ids)) {
    return(if (asked || is.ordered(ids)) text_order(ids))
  }
  times <- suppressWarnings(as.double(true_values(ids)))
  if (all(abs(times) < 2^53, na.rm = TRUE)) list(kind = "numbers", times = times)
}

# By the numbers or dates that the labels spell, unless an ordered factor says otherwise.
text_order <- function(ids) {
  named <- label_times(as.character(ids))
  if (is.ordered(ids) && is.unsorted(named$times[order(ids)])) named <- NULL
  named %||%
    if (is.factor(ids)) list(kind = "levels", times = as.integer(ids), levels = levels(ids))
}

# A time series's rows, or a table's by its one column of dates.
row_order <- function(table) {
  if (stats::is.ts(table)) {
    return(list(kind = "series", times = seq_len(NROW(table)), frequency = stats::frequency(table)))
  }
  dated <- Filter(\(column) inherits(column, c("Date", "POSIXt")), as.list(table))
  if (length(dated) == 1 && !anyNA(dated[[1]]) && !anyDuplicated(dated[[1]])) {
    list(kind = "dates", times = as_seconds(dated[[1]]), column = names(dated))
  }
}

# Of labels that are all distinct dates or numbers, such as the "X1990" that read.csv() makes.
label_times <- function(labels) {
  if (length(labels) == 0) {
    return(NULL)
  }
  has_form <- function(pattern) {
    grepl(pattern, labels[1], useBytes = TRUE) && all(grepl(pattern, labels, useBytes = TRUE))
  }
  order <- if (has_form("^[0-9]{4}-[0-9]{2}-[0-9]{2}$")) {
    list(kind = "dates", times = as_seconds(as.Date(labels, "%Y-%m-%d")))
  } else if (has_form("^(-?[0-9]+([.][0-9]+)?|X[12][0-9]{3})$")) {
    list(kind = "numbers", times = as.double(sub("X", "", labels, fixed = TRUE)))
  }
  if (!anyNA(order$times) && !anyDuplicated(order$times)) order
}

# Steps that differ by under this share count as even, as months do.
uneven_step <- 0.15

# Adds the `origin`, the `step`, and the ticks in a `usual` gap. The ticks are at most 64 times the
# lines, however the times are spread.
with_ticks <- function(order) {
  times <- sort(order$times)
  gaps <- diff(times)
  span <- positive_scale(times[length(times)] - times[1])
  usual <- if (length(gaps) > 0) stats::quantile(gaps, 0.5, type = 1, names = FALSE) else 1
  steps <- round(gaps / usual)
  order$even <- all(steps > 0 & abs(gaps / usual - steps) < uneven_step * sqrt(steps))
  if (order$even) usual <- span / max(sum(steps), 1)
  fine <- if (order$kind %in% c("dates", "numbers") && !order$even) 16 else 1
  step <- max(usual / fine, span / (64 * length(times)))
  c(order, list(origin = times[1], step = step, usual = usual / step))
}

ticks_of <- function(order, times = order$times) round((times - order$origin) / order$step)

# The modes of the first ordered axis and of any second.
ordered_modes <- function(data) {
  places <- vapply(data$axes, function(axis) axis$order$place %||% NA_integer_, 0L)
  order(unname(places), na.last = NA)
}

without_order <- function(data, modes = seq_along(data$axes)) {
  for (k in modes) data$axes[[k]]$order <- NULL
  data
}

# For each ordered axis the cells' ticks, which are NA where an ID has no time.
cell_ticks <- function(data, cells) {
  cells$ticks %||% lapply(ordered_modes(data), function(k) {
    c(NA, ticks_of(data$axes[[k]]$order))[cells$index[[k]] + 1L]
  })
}

# The same for the `ids` that a user gave, which the axis may lack.
id_ticks <- function(axis, ids, positions, column, by_label) {
  order <- axis$order
  times <- order$times[replace(positions, positions == 0, NA)]
  new <- which(positions == 0)
  if (length(new) > 0) times[new] <- new_times(order, true_values(ids)[new], column, by_label)
  ticks <- ticks_of(order, times)
  span <- diff(range(ticks_of(order), ticks, na.rm = TRUE))
  if (span > 1e3 * (max(ticks_of(order)) + 100)) {
    abort("{.field {column}} has a time over a thousand spans from those fitted. Check its unit.")
  }
  ticks
}

new_times <- function(order, ids, column, by_label) {
  if (is.numeric(ids) && !by_label) {
    return(times_at_places(order$times, ids))
  }
  if (order$kind %in% c("places", "series")) {
    return(NA)
  }
  if (order$kind == "levels") {
    return(level_times(order$levels, ids))
  }
  distinct <- unique(ids)
  own <- id_order(distinct, TRUE)
  if (!identical(own$kind, order$kind)) {
    abort("{.field {column}} held {order$kind} in the fit, so give its new values as {order$kind}.")
  }
  own$times[match(ids, distinct)]
}

# Places past the end go on from the latest time, by the usual step.
times_at_places <- function(times, places) {
  max(times) + (places - length(times)) * if (length(times) > 1) {
    stats::median(diff(sort(times)))
  } else {
    1
  }
}

# An ordered factor with the fit's levels and then more continues them.
level_times <- function(levels, ids) {
  last <- match(levels[length(levels)], levels(ids))
  if (!is.ordered(ids) || is.na(last)) {
    return(NA)
  }
  ifelse(as.integer(ids) > last, length(levels) + as.integer(ids) - last, NA)
}

# The cells' lines in all the modes but `k`, as one number.
fibre_keys <- function(cells, k) {
  others <- cells$index[setdiff(seq_along(cells$index), k)]
  if (length(others) == 0) rep(1L, cell_count(cells)) else cell_keys(list(index = others))
}
