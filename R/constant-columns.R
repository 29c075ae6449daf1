# A constant column says nothing of the others, but a matrix model would spend a component on it and
# take it for a sign that the noise is low. So it is set aside for the fit, and then given a slot
# with no factors, its value for a centre, and next to no scale.
#
# The axis of columns lists them as `constant`: their `places` and `values`. Their slots come last.

# NULL if there is none, or if no column varies. The rest of a sparse matrix is zeros.
constant_columns <- function(x) {
  if (nrow(x) < 5) {
    return(NULL)
  }
  open <- agreeing_columns(x)
  if (length(open) == 0) {
    return(NULL)
  }
  ends <- if (is_sparse(x)) {
    matrixStats::colRanges(stored_ends(x, open), na.rm = TRUE)
  } else {
    matrixStats::colRanges(x, cols = open, na.rm = TRUE)
  }
  same <- ends[, 1] == ends[, 2]
  places <- open[same]
  varying <- setdiff(seq_len(ncol(x)), open[ends[, 1] >= ends[, 2]])
  sure <- if (length(places) > 0 && length(varying) > 0) {
    is_constant_in_matrix(x, places, varying)
  }
  if (any(sure)) list(places = places[sure], values = unname(ends[same, 1][sure]))
}

# A quick screen, which leaves the columns that may be constant or empty.
agreeing_columns <- function(x) {
  if (is_sparse(x)) {
    known <- diff(if (anyNA(x@x)) c(0, cumsum(!is.na(x@x)))[x@p + 1] else x@p)
    return(which(known == 0 | diff(x@p) == nrow(x)))
  }
  ends <- matrixStats::colRanges(x, rows = evenly(nrow(x), 8), na.rm = TRUE)
  unname(which(ends[, 1] >= ends[, 2]))
}

# A column of the least and the greatest value, for some columns of a sparse matrix.
stored_ends <- function(x, columns) {
  ends <- matrix(0, 2, length(columns))
  stored <- diff(x@p)[columns] > 0
  ends[, stored] <- vapply(columns[stored], function(j) {
    values <- x@x[x@p[j] + seq_len(x@p[j + 1] - x@p[j])]
    values <- c(values[!is.na(values)], if (length(values) < nrow(x)) 0)
    if (length(values) > 0) range(values) else c(NA_real_, NA_real_)
  }, c(0, 0))
  ends
}

is_constant_in_matrix <- function(x, places, varying) {
  if (!anyNA(x)) {
    return(rep(TRUE, length(places)))
  }
  holes <- is.na(x)
  counts <- nrow(x) - unname(Matrix::colSums(holes[, places, drop = FALSE]))
  others <- lapply(varying[evenly(length(varying), 20)], function(j) stats::na.omit(x[, j]))
  is_surely_constant(counts, sum(Matrix::rowSums(holes) < ncol(x)), ncol(x), others)
}

# As constant_columns(), where only the `cells` of a matrix of the `sizes` are observed.
constant_stored_columns <- function(cells, sizes) {
  # Counting by line would cost more than the cells themselves.
  if (max(sizes) > length(cells$value)) {
    return(NULL)
  }
  counts <- tabulate(cells$col, sizes[2])
  rows <- sum(tabulate(cells$row, sizes[1]) > 0)
  if (max(0, counts) < max(5, rows / 2)) {
    return(NULL)
  }
  last <- replace(double(sizes[2]), cells$col, cells$value)
  varies <- tabulate(cells$col[cells$value != last[cells$col]], sizes[2]) > 0
  places <- which(!varies & counts >= rows / 2)
  if (length(places) == 0 || !any(varies)) {
    return(NULL)
  }
  others <- lapply(which(varies)[evenly(sum(varies), 20)], function(j) cells$value[cells$col == j])
  places <- places[is_surely_constant(counts[places], rows, sizes[2], others)]
  if (length(places) > 0) list(places = places, values = last[places])
}

# A few equal ratings make no constant. A column with holes must be mostly observed, and agree for
# longer than any of so many `columns` would by chance, if it had the ties of the `others`.
is_surely_constant <- function(counts, rows, columns, others) {
  commonest <- function(values) max(tabulate(match(values, values))) / length(values)
  chance <- columns * mean(vapply(others, commonest, 0))^(counts - 1)
  counts >= 5 & (counts == rows | counts >= rows / 2 & chance < 0.01)
}

note_constant_columns <- function(axis) {
  names <- axis_ids(axis, axis$constant$places) # nolint: object_usage_linter.
  note("Set aside, as constant: {listed(names)}. Such a column is predicted by its value.")
}

# ---- Completion. `fit_cells` takes observed cells to a fit.

complete_varying <- function(data, settings, fit_cells) {
  constant <- data$axes[[2]]$constant
  left <- used_sizes(data)[2] - length(constant$places)
  within <- all(constant$values == bounded(constant$values, settings$bounds))
  if (is.null(constant) || isTRUE(settings$implicit) || isTRUE(settings$rank > left) || !within) {
    data$axes[[2]]$constant <- NULL
    return(fit_cells(data))
  }
  note_constant_columns(data$axes[[2]])
  fit <- with_constant_slots(fit_cells(varying_cells(data)), constant)
  cells <- c(own_fields(data), data["count"])
  fit$data[names(cells)] <- cells
  replace(fit, "nobs", data$count)
}

varying_cells <- function(data) {
  places <- data$axes[[2]]$constant$places
  cells <- cells_at(data, !data$col %in% places)
  axes <- lapply(data$axes, function(axis) axis[!names(axis) %in% c("used", "counts")])
  axes[[2]]$described <- setdiff(axes[[2]]$described, places)
  data$axes <- unname(Map(mark_used, axes, cells[c("row", "col")], list(cells$frequency)))
  replace(data, c(names(cells), "count"), c(cells, length(cells$value)))
}

# ---- NMF.

# The `data` less their constant columns, with the `whole` data. Known components need every
# column. Where the noise grows with the mean, a column of zeros is no different from a rare one.
varying_grid <- function(data, settings, known, control) {
  constant <- if (is.null(known) && !is.null(data$matrix) && is.null(data$heights)) {
    constant_columns(data$matrix)
  }
  if (!is.null(settings$variance)) constant <- lapply(constant, `[`, constant$values != 0)
  left <- used_sizes(data)[2] - length(constant$places)
  if (length(constant$places) == 0 || isTRUE(settings$rank > left)) {
    return(data)
  }
  data$axes[[2]]$constant <- constant
  note_constant_columns(data$axes[[2]])
  grid_without_constants(data, control)
}

grid_without_constants <- function(whole, control, all_columns = FALSE) {
  places <- whole$axes[[2]]$constant$places
  x <- whole$matrix[, -places, drop = FALSE]
  data <- suppressMessages(grid_data(x, control, all_columns, arg = "newdata"))
  data$weights <- whole$weights[, -places, drop = FALSE]
  c(data, list(whole = whole))
}

# Takes a fit to the varying columns to one of the whole data.
with_whole_grid <- function(fit) {
  inner <- fit$data
  whole <- inner$whole
  if (is.null(whole)) {
    return(fit)
  }
  columns <- whole$axes[[2]]
  varying <- seq_len(columns$size)[-columns$constant$places]
  columns <- utils::modifyList(inner$axes[[2]], columns[c("size", "labels", "constant")])
  columns$used <- varying[inner$axes[[2]]$used]
  whole$axes <- list(utils::modifyList(whole$axes[[1]], inner$axes[[1]]), columns)
  whole$description <- inner$description
  fit[c("data", "nobs")] <- list(whole, whole$count)
  with_constant_slots(fit, columns$constant)
}

# ---- The slots, for both.

with_constant_slots <- function(fit, constant) {
  axis <- fit$data$axes[[2]]
  new <- length(axis$used) + seq_along(constant$places)
  slots <- c(seq_along(axis$used), rep(length(axis$used) + 1, length(new) + 1))
  side <- select_slots(fit$posterior$cols, slots)
  for (name in intersect(c("factors", "offsets", "unseen"), names(Filter(length, side)))) {
    side[[name]][, new] <- 0
  }
  if (inherits(fit, "qb_nmf")) {
    for (name in names(Filter(length, side[c("covariance", "marginal")]))) side[[name]][, new] <- 0
  }
  side$centres <- replace(side$centres %||% t(double(length(slots))), new, constant$values)
  # Too small to move the value, yet safe to divide by.
  scales <- pmax(1e-30 * abs(constant$values), 1e-100) / hypotenuse(
    fit$posterior$centre, fit$posterior$scale
  )
  side$scales <- replace(side$scales %||% t(rep(1, length(slots))), new, scales)
  fit$posterior$cols <- side
  fit$posterior$cell_weights <- fit$posterior$cell_weights[, slots, drop = FALSE]
  fit$components$v <- rbind(fit$components$v, matrix(0, length(new), ncol(fit$components$v)))
  axis$used <- c(axis$used, constant$places)
  if (!is.null(axis$counts)) axis$counts <- c(axis$counts, integer(length(new)))
  fit$data$axes[[2]] <- axis
  fit
}

# The fit as it was made, for what refits it.
without_constant_columns <- function(fit) {
  axis <- if (inherits(fit, "qb_lowrank")) fit$data$axes[[2]]
  if (is.null(axis$constant)) {
    return(fit)
  }
  slots <- which(axis$used %in% axis$constant$places)
  fit$posterior$cols <- select_slots(fit$posterior$cols, seq_len(length(axis$used) + 1)[-slots])
  if (!isTRUE(fit$settings$scale)) fit$posterior$cols[c("centres", "scales")] <- NULL
  fit$posterior$cell_weights <- fit$posterior$cell_weights[, -slots, drop = FALSE]
  fit$components$v <- fit$components$v[-slots, , drop = FALSE]
  if (inherits(fit, "qb_nmf")) {
    fit$data <- grid_without_constants(fit$data, present_control(fit))
    fit$data$axes[[2]]$groups <- axis$groups
  } else {
    fit$data <- varying_cells(fit$data)
    axis[c("used", "counts")] <- list(axis$used[-slots], axis$counts[-slots])
    fit$data$axes[[2]] <- axis
  }
  replace(fit, "nobs", fit$data$count)
}
