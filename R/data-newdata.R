# The cells that `newdata` names, as positions on a fit's axes: 0 for an unseen ID, NA for none.

newdata_cells <- function(data, newdata) {
  if (is.matrix(newdata)) newdata <- as.data.frame(newdata)
  check_columns(newdata, data$columns, "newdata")
  ids <- as.list(newdata)[data$columns %||% index_columns(data, newdata)]
  positions <- Map(axis_positions, data$axes, ids, names(ids), by_label = !is.null(data$columns))
  cells <- c(list(index = unname(positions), ids = ids), new_extras(data, newdata, "time"))
  for (k in ordered_modes(data)) {
    ticks <- id_ticks(
      data$axes[[k]], ids[[k]], positions[[k]], names(ids)[k], data$source == "long"
    )
    cells$ticks <- c(cells$ticks, list(ticks))
  }
  if (!is.null(data$cell_design)) {
    cells$covariates <- cell_covariates(data$cell_design, newdata, "newdata")
  }
  cells
}

# The columns of `newdata` that give the cells of a matrix or an array.
index_columns <- function(data, newdata) {
  modes <- names(data$axes)
  if (ncol(newdata) < length(data$axes)) {
    if (identical(data$axes[[1]]$order$kind, "dates") && is.null(modes)) {
      abort("{.arg newdata} needs two columns: each cell's date, and the name of its series.")
    }
    if (is.null(modes)) abort("{.arg newdata} needs two columns: each cell's row and column.")
    abort("{.arg newdata} needs {length(modes)} columns: each cell's place in each mode.")
  }
  if (is.null(modes) && holds_data_rows(newdata, data$axes[[2]])) {
    abort(
      "These look like rows of data, with the matrix's own columns. Fit them by {.fn qb_project}.",
      "If they list cells, give only the first two columns, or name those {.val {c('row', 'col')}}."
    )
  }
  # Places are used only if no column is named for a mode, or a misspelt name would swap two.
  if (!any(modes %in% names(newdata))) {
    return(seq_along(data$axes))
  }
  check_columns(newdata, modes, "newdata")
  modes
}

# Rows of whole numbers would otherwise pass for the indices of cells.
holds_data_rows <- function(table, columns) {
  numeric <- numeric_columns(table)
  lists_cells <- !any(numeric[1:2]) ||
    all(grepl("^(row|col|column|i|j)$", names(table)[1:2], ignore.case = TRUE, useBytes = TRUE))
  if (columns$size <= 2 || sum(numeric) != columns$size || lists_cells) {
    return(FALSE)
  }
  names <- names(table)[numeric]
  # as.data.frame() and data.frame() give these names to a matrix that has none.
  all(grepl("^[VX][0-9]+$", names, useBytes = TRUE)) || setequal(names, columns$labels)
}

axis_positions <- function(axis, ids, column, by_label) {
  ids <- true_values(ids)
  if (is.numeric(ids) && !by_label) {
    return(index_positions(axis, as.double(ids), column))
  }
  if (all(!by_label, inherits(ids, c("Date", "POSIXt")), identical(axis$order$kind, "dates"))) {
    return(replace(match(as_seconds(ids), axis$order$times, 0L), is.na(ids), NA))
  }
  label_positions(axis, ids, column, by_label)
}

label_positions <- function(axis, ids, column, by_label) {
  encoded <- drop_unused_ids(encode_ids(ids, column))
  if (is.null(axis$labels) && length(encoded$labels) > 0) {
    abort("{.field {column}} holds names, but the matrix had none. Give indices as numbers.")
  }
  known <- if (by_label) axis$labels else text_labels(axis$labels)
  twice <- if (!by_label) intersect(encoded$labels, known[duplicated(known)])
  if (length(twice) > 0) {
    abort("The matrix has the name {.val {twice[1]}} twice. Give {.field {column}} as indices.")
  }
  positions <- label_places(encoded$labels, known, is.numeric(ids) || is.numeric(axis$ids))
  if (any(positions == 0)) warn_twin_labels(encoded$labels[positions == 0], column, known)
  positions[encoded$code]
}

# Past the end of an ordered axis lie new lines. Far past it lies a year given for an index.
index_positions <- function(axis, index, column) {
  last <- if (is.null(axis$order)) 0 else 11 * axis$size + 100
  later <- which(index > axis$size & index <= last & index == round(index))
  replace(checked_indices(replace(index, later, 1), axis, column), later, 0L)
}

checked_indices <- function(index, axis, column) {
  size <- axis$size
  bad <- which(index < 1 | index > size | index != round(index))[1]
  if (!is.na(bad)) {
    abort(
      "Row {bad} of {.arg newdata}: {.field {column}} {index[bad]} is no index from 1 to {size}.",
      "Numbers are indices; give names as text.",
      if (is.null(axis$order) && index[bad] > size) "Only a completion with an order can forecast."
    )
  }
  as.integer(index)
}

# The slots of the cells that are fully named, with notes on those that the data cannot inform.
named_slots <- function(data, cells) {
  named <- is_placed(cells)
  if (!all(named)) {
    note(paste0(
      "{sum(!named)} row{?s} of {.arg newdata} lack{?s/} an ID",
      if (!is.null(cells$covariates)) " or a covariate", ", and get{?s/} NA."
    ))
  }
  slots <- full_slots(data, cells_at(cells, named))
  unseen <- Map(`>`, slots$index, used_sizes(data))
  unseen[ordered_modes(data)] <- lapply(slots$ticks, is.na)
  unseen <- sum(Reduce(`|`, unseen))
  if (unseen > 0) {
    note(
      "{unseen} cell{?s} {?has/have} an ID that had no observations in training.",
      "That ID takes its prior, so the interval is wider.",
      if (has_later_times(data, cells)) {
        "To forecast later times, name their mode in {.arg ordered}."
      }
    )
  }
  warn_unlinked(data, slots)
  c(slots, list(place = match(seq_along(named), which(named))))
}

# Does a mode with no order get dates, or numbers that go on from its own?
has_later_times <- function(data, cells) {
  is_later <- function(axis, ids) {
    unplaced <- all(is.null(axis$order), !is.null(axis$ids), !is_text(axis$ids), !is_text(ids))
    unplaced && isTRUE(min(xtfrm(axis$ids)) > 1 & any(xtfrm(ids) > max(xtfrm(axis$ids))))
  }
  length(cells$ids) > 0 && any(unlist(Map(is_later, data$axes, cells$ids)))
}
