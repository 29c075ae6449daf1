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
