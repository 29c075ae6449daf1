# Warnings of the cells between a matrix's groups, which R/engine-links.R marks on its axes.

warn_unlinked <- function(data, slots) {
  rows <- data$axes[[1]]$groups[slots$index[[1]]]
  cols <- data$axes[[2]]$groups[slots$index[[2]]]
  warn_unlinked_count(data, sum(rows > 0 & cols > 0 & rows != cols, na.rm = TRUE))
}

warn_unlinked_matrix <- function(data) {
  groups <- lapply(data$axes, function(axis) as.integer(axis$groups))
  sizes <- lapply(lapply(groups, tabulate, max(1, groups[[2]])), as.double)
  warn_unlinked_count(data, sum(sizes[[1]]) * sum(sizes[[2]]) - sum(sizes[[1]] * sizes[[2]]))
}

warn_unlinked_count <- function(data, count) {
  if (count > 0) {
    warn(
      "Found {counted(count, 'cell')} between groups that share few or no rows and columns.",
      unlinked_advice(data),
      class = "qb_unlinked"
    )
  }
}

unlinked_advice <- function(data) {
  if (is.null(data$axes[[2]]$widened)) {
    return("This fit's intervals between groups are too narrow. Fit it again to widen them.")
  }
  c(
    "The data say little of the cells between groups, so their intervals are wide.",
    "To narrow them, observe some of those cells, in many different rows and columns."
  )
}
