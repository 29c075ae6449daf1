# The axes of a factor model's data, one for each mode.
#
# An axis has a `size`, perhaps `labels`, `used`: the positions that have observations, and their
# `counts`, by weight. A posterior has a slot for each of those, then one more for the prior, which
# serves all the rest. A finished completion also lists, last and with a count of 0, the positions
# that have only covariates.

mark_used <- function(axis, index, weights = NULL) {
  if (!is.null(weights)) {
    return(c(axis, list(used = sort(unique(index)), counts = c(rowsum(weights, index)))))
  }
  if (axis$size > length(index)) {
    runs <- rle(sort(index))
    return(c(axis, list(used = runs$values, counts = runs$lengths)))
  }
  counts <- tabulate(index, axis$size)
  c(axis, list(used = which(counts > 0), counts = counts[counts > 0]))
}

# The rows and the columns that the observations would fill if they were spread evenly.
effective_sizes <- function(data) {
  vapply(data$axes, function(axis) sum(as.double(axis$counts))^2 / sum(axis$counts^2), 0)
}

axis_sizes <- function(data) vapply(data$axes, function(axis) as.double(axis$size), 0)

used_sizes <- function(data) vapply(data$axes, function(axis) as.double(length(axis$used)), 0)

axis_labels <- function(data) {
  labels <- pluck(data$axes, "labels")
  if (any(lengths(labels) > 0)) labels
}

axis_ids <- function(axis, index) axis$ids[index] %||% axis$labels[index] %||% index

used_labels <- function(axis) axis$labels[axis$used] %||% axis$used

# Position 0 stands for an ID that the axis does not have.
axis_slots <- function(axis, index = seq_len(axis$size)) {
  prior_slot <- length(axis$used) + 1L
  in_order <- length(axis$used) == axis$size && !is.unsorted(axis$used)
  if (in_order && (length(index) == 0 || min(index) > 0)) {
    return(index)
  }
  match(index, axis$used, nomatch = prior_slot)
}

cell_slots <- function(data, cells = data) {
  slots <- list(index = unname(Map(axis_slots, data$axes, cells$index)))
  if (length(ordered_modes(data)) > 0) slots$ticks <- cell_ticks(data, cells)
  if (!is.null(data$covariates)) slots$covariates <- cells$covariates
  slots
}

# The same with the cells' weights and times.
full_slots <- function(data, cells = data) {
  c(cell_slots(data, cells), cells[intersect(c("weights", "time"), names(cells))])
}

# What the user calls each mode.
mode_names <- function(data) names(data$axes) %||% data$columns %||% c("row", "column")

note_empty_lines <- function(data) {
  note_blank_rows(length(unrecorded_rows(data)))
  empty <- vapply(data$axes, function(axis) {
    known <- c(axis$used, axis$described, axis$blank, axis$constant$places)
    if (is.null(axis$order)) as.integer(axis$size - length(unique(known))) else 0L
  }, 0L)
  if (all(empty == 0)) {
    return(invisible())
  }
  lines <- if (length(empty) > 2) paste("slices of", names(empty)) else c("rows", "columns")
  where <- paste(empty, "of the", lines)[empty > 0] # nolint: object_usage_linter.
  note(
    "No observations in {where}.",
    "Their cells get the prior prediction, with a wider interval."
  )
}

cell_labels <- function(data, cells) {
  label <- function(axis, index) axis$labels[index] %||% sprintf("%d", index)
  unname(Map(label, data$axes, cells$index))
}

# As the posterior package names them, from the `labels` in each mode.
cell_variables <- function(labels) {
  # posterior would take a comma in an ID for another index.
  labels <- lapply(labels, chartr, old = ",", new = ";")
  sprintf("cell[%s]", do.call(paste, c(labels, sep = ",")))
}
