# Observed cells, and the two axes that name them.
#
# An axis has a `size`, perhaps `labels`, `used`: the positions that have observations, and their
# `counts`, by weight. A posterior has a slot for each of those, then one more for the prior, which
# serves all the rest. A finished completion also lists, last and with a count of 0, the positions
# that have only covariates.

new_cells <- function(cells, axes, source, ...) {
  value <- cells$value
  if (length(value) == 0) abort("The data have no observed cell, so there is nothing to fit.")
  if (length(value) > .Machine$integer.max) {
    abort("There are {count_text(length(value))} observed cells, and the most is 2^31 - 1.")
  }
  axes <- Map(mark_used, axes, cells[c("row", "col")], list(cells$frequency))
  more <- Filter(Negate(is.null), list(...))
  c(own_fields(cells), list(count = length(value), axes = unname(axes), source = source), more)
}

# The data less the `held` cells, on the same axes.
without_cells <- function(data, held, covariates = TRUE) {
  kept <- c("size", if (covariates) c("covariates", "described"))
  axes <- lapply(data$axes, function(axis) axis[intersect(kept, names(axis))])
  new_cells(
    cells_at(data, -held), axes, data$source, description = data$description, levels = data$levels
  )
}

mark_used <- function(axis, index, frequency = NULL) {
  if (!is.null(frequency)) {
    return(c(axis, list(used = sort(unique(index)), counts = c(rowsum(frequency, index)))))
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
  labels <- lapply(data$axes, `[[`, "labels")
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
  list(row = axis_slots(data$axes[[1]], cells$row), col = axis_slots(data$axes[[2]], cells$col))
}

# The same with the cells' weights and times.
full_slots <- function(data, cells = data) {
  c(cell_slots(data, cells), cells[intersect(c("frequency", "time"), names(cells))])
}

check_observations <- function(data) {
  if (!is.null(data$shards)) {
    abort(
      "This fit's observations stayed on the workers that read them.",
      "Use {.fn predict} with {.arg newdata}."
    )
  }
  data
}

# All of them, or up to `most` that are evenly spaced.
observed_cells <- function(data, most = Inf) {
  if (!is.null(data$matrix)) {
    return(grid_cells(data, most))
  }
  cells <- own_fields(check_observations(data))
  if (most < data$count) lapply(cells, `[`, evenly(data$count, most)) else cells
}

# The data in the given rows and columns, as a matrix with NA.
observed_block <- function(data, rows, cols) {
  if (!is.null(data$matrix)) {
    return(unname(Matrix::as.matrix(stored_matrix(data)[rows, cols, drop = FALSE])))
  }
  check_observations(data)
  place <- match(data$row, rows) + (match(data$col, cols) - 1) * length(rows)
  block <- matrix(NA_real_, length(rows), length(cols))
  replace(block, place[!is.na(place)], data$value[!is.na(place)])
}

evenly <- function(size, most) unique(round(seq(1, size, length.out = min(size, most))))

note_empty_lines <- function(data) {
  note_blank_rows(length(unrecorded_rows(data)))
  empty <- vapply(data$axes, function(axis) {
    known <- c(axis$used, axis$described, axis$blank, axis$constant$places)
    as.integer(axis$size - length(unique(known)))
  }, 0L)
  if (all(empty == 0)) {
    return(invisible())
  }
  note(
    "No observations in {empty[1]} of the rows and {empty[2]} of the columns.",
    "Their cells get the prior prediction, with a wider interval."
  )
}

# A few cells spread over the matrix, whose chains are watched for convergence.
watched_cells <- function(data, count = 8) {
  pick <- function(axis) {
    lines <- if (length(axis$used) > 0) axis$used else seq_len(axis$size)
    lines[round(seq(1, length(lines), length.out = count))]
  }
  as.list(unique(data.frame(row = pick(data$axes[[1]]), col = rev(pick(data$axes[[2]])))))
}

cell_labels <- function(data, cells) {
  label <- function(axis, index) axis$labels[index] %||% sprintf("%d", index)
  Map(label, data$axes, cells[c("row", "col")])
}

cell_variables <- function(data, cells) do.call(sprintf, c("cell[%s,%s]", cell_labels(data, cells)))
