# Observations of clicks, which count each cell once.

# One cell for each pair that was clicked. Its `value` is its count, and its `time` the latest.
merged_clicks <- function(data) {
  check_cells(data)(data$value >= 0, "a count of clicks, at least 0")
  cells <- cell_parts(data)
  cells$value <- cells$value * (cells$weights %||% 1)
  cells$weights <- NULL
  if (min(cells$value, 1) == 0) cells <- cells_at(cells, cells$value > 0)
  keys <- cells$index[[1]] + (cells$index[[2]] - 1) * as.double(data$axes[[1]]$size)
  if (is.unsorted(keys, strictly = TRUE) && anyDuplicated(keys)) {
    sorted <- order(keys, cells$time %||% keys, na.last = FALSE)
    totals <- c(rowsum(cells$value[sorted], keys[sorted], reorder = FALSE))
    cells <- cells_at(cells, sorted[!duplicated(keys[sorted], fromLast = TRUE)])
    cells$value <- totals
  }
  data$weights <- NULL
  data[c(names(cells), "count")] <- c(cells, length(cells$value))
  # A projection keeps its parent's columns.
  for (k in if (is.null(data$ignored)) 1:2 else 1) {
    marked <- mark_used(data$axes[[k]]["size"], cells$index[[k]])
    data$axes[[k]][c("used", "counts")] <- marked[-1]
  }
  data
}

# Merging keeps only the latest time of each pair, so timed data keep their `events` too.
with_events <- function(data) {
  if (any(!is.na(data$time)) && is.null(data$events)) {
    values <- data$value * (data$weights %||% 1)
    data$events <- cells_at(c(data[c("index", "time")], list(value = values)), which(values > 0))
  }
  data
}

# A few mistyped dates must not move the present.
present_time <- function(times) stats::quantile(times, 0.995, na.rm = TRUE, names = FALSE, type = 1)

# The date that leaves a `share` of the times after it, or more if so many tie at the present. It
# leaves none if all do.
dividing_date <- function(times, share) {
  earlier <- times[which(times < present_time(times))]
  if (length(earlier) == 0) {
    return(Inf)
  }
  min(stats::quantile(times, 1 - share, na.rm = TRUE, names = FALSE, type = 1), max(earlier))
}

# Splits the events at the date that leaves a `share` of them after it. The later cells are those of
# rows that were seen before: the `test` if they are first clicks, and otherwise `again`.
split_at_date <- function(data, share) {
  events <- data$events %||% cell_parts(data)
  date <- dividing_date(events$time, share)
  late <- which(events$time > date)
  if (length(late) == 0) {
    return(NULL)
  }
  axes <- lapply(
    data$axes, function(axis) axis[intersect(c("size", "covariates", "described"), names(axis))]
  )
  train <- merged_clicks(with_events(new_cells(cells_at(events, -late), axes, data$source)))
  later <- cells_at(events, late[events$index[[1]][late] %in% train$axes[[1]]$used])
  keys <- function(cells) cells$index[[1]] + cells$index[[2]] * as.double(axes[[1]]$size)
  again <- keys(later) %in% keys(train)
  list(
    train = train, test = cells_at(later, !again), again = cells_at(later, again),
    horizon = present_time(events$time) - date, late_columns = events$index[[2]][late]
  )
}
