# Groups of rows and columns that the observations do not tie together.
#
# Each group's factors could be rotated without changing its fit, so the cells between two groups
# are not determined. A variational fit or a short chain sees one rotation, and is sure of it. An
# axis has `groups`, one for each used slot, only if there are two or more; 0 stands for none.

with_groups <- function(fit) {
  data <- fit$data
  sizes <- used_sizes(data) - vapply(data$axes, function(axis) sum(axis$counts == 0), 0)
  if (!is.null(data$shards) || !is.null(data$matrix) && data$count > 0.95 * prod(sizes)) {
    return(fit)
  }
  cells <- c(cell_slots(data, observed_cells(data)), rows = sizes[1], cols = sizes[2])
  groups <- cpp_link_groups(cells, qb_rank(fit) + 1L, fit$control)
  if (max(groups) < 2) {
    return(fit)
  }
  groups <- split(groups, rep(1:2, sizes))
  for (k in 1:2) fit$data$axes[[k]]$groups <- groups[[k]]
  warn(
    "The data fall into {max(groups[[1]])} groups that share few or no rows and columns.",
    "For example, rows {.val {unlinked_pair(fit$data$axes[[1]])}} are in different groups.",
    unlinked_advice,
    class = "qb_unlinked"
  )
  fit
}

unlinked_advice <- c(
  "The data do not determine the cells between groups, and their intervals are too narrow.",
  "Observe some of those cells, or fit each group by itself."
)

# A new row belongs to a group if all its columns do.
with_parent_groups <- function(fit) {
  data <- fit$data
  if (is.null(data$axes[[2]]$groups) || data$count == 0) {
    return(fit)
  }
  slots <- cell_slots(data, observed_cells(data))
  groups <- split(data$axes[[2]]$groups[slots$col], slots$row)
  only <- function(groups) if (length(unique(groups)) == 1) groups[1] else 0L
  fit$data$axes[[1]]$groups <- unname(vapply(groups, only, 0L))
  fit
}

warn_unlinked <- function(data, slots) {
  rows <- data$axes[[1]]$groups[slots$row]
  cols <- data$axes[[2]]$groups[slots$col]
  warn_unlinked_count(sum(rows > 0 & cols > 0 & rows != cols, na.rm = TRUE))
}

warn_unlinked_matrix <- function(data) {
  groups <- lapply(data$axes, function(axis) as.integer(axis$groups))
  sizes <- lapply(lapply(groups, tabulate, max(1, groups[[2]])), as.double)
  warn_unlinked_count(sum(sizes[[1]]) * sum(sizes[[2]]) - sum(sizes[[1]] * sizes[[2]]))
}

warn_unlinked_count <- function(count) {
  if (count > 0) {
    warn(
      "Found {counted(count, 'cell')} between groups that share few or no rows and columns.",
      unlinked_advice,
      class = "qb_unlinked"
    )
  }
}

unlinked_pair <- function(axis) used_labels(axis)[!duplicated(axis$groups) & axis$groups > 0][1:2]
