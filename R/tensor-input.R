# An array, or a long table with three or more IDs, as observed cells. They have an `index` and an
# axis for each mode, where a matrix's have a `row` and a `col`.

is_tensor <- function(x) is.array(x) && length(dim(x)) > 2

new_tensor_cells <- function(index, value, axes, source, ...) {
  if (length(value) == 0) abort("The data have no observed cell, so there is nothing to fit.")
  list(
    index = unname(index), value = value, count = length(value), axes = Map(mark_used, axes, index),
    source = source, ...
  )
}

array_cells <- function(x) {
  locate <- function(k) tensor_cell_names(array_index(k, dim(x)), dimnames(x))
  values <- true_values(x)
  observed <- which(!is.na(values), useNames = FALSE)
  at <- function(k) locate(observed[k])
  value <- check_finite(as_numbers(c(values[observed]), "x", at), "x", at)
  modes <- seq_along(dim(x))
  given <- names(dimnames(x)) %||% character(length(modes))
  names <- make.unique(ifelse(is.na(given) | !nzchar(given), paste0("mode_", modes), given))
  axes <- Map(function(name, k) matrix_axis(x, k, name), names, modes)
  new_tensor_cells(
    array_index(observed, dim(x)), value, axes, "array", dimnames = dimnames(x), response = "x"
  )
}

array_index <- function(places, sizes) {
  strides <- cumprod(c(1, sizes))
  lapply(seq_along(sizes), function(k) as.integer((places - 1) %/% strides[k] %% sizes[k] + 1))
}

long_tensor_cells <- function(formula, data) {
  if (inherits(data, "qb_shards")) refuse_for_tensor("qb_shards()")
  if (length(formula) == 2) refuse_for_tensor('family = "implicit"')
  columns <- formula_columns(formula)
  check_columns(data, columns, "data")
  value <- response_cells(formula, data, columns, NULL)$value
  modes <- lapply(stats::setNames(nm = columns), function(name) encode_ids(data[[name]], name))
  kept <- known_rows(c(list(value), pluck(modes, "code")))
  if (!is.null(kept)) {
    value <- value[kept]
    modes <- lapply(modes, function(mode) replace(mode, "code", list(mode$code[kept])))
  }
  modes <- lapply(modes, drop_unused_ids)
  refuse_measured_modes(modes, columns)
  new_tensor_cells(
    pluck(modes, "code"), value, Map(long_axis, modes, columns), "long",
    response = response_name(formula), formula = kept_formula(formula, data)
  )
}

tensor_cell_names <- function(index, labels) {
  parts <- lapply(seq_along(index), function(k) labels[[k]][index[[k]]] %||% index[[k]])
  paste0("cell[", do.call(paste, c(parts, sep = ",")), "]")
}

index_at <- function(index, places) lapply(index, `[`, places)

# A few observed cells, whose chains are watched for convergence.
watched_index <- function(data) index_at(data$index, evenly(data$count, 8))

tensor_slots <- function(data, index = data$index) unname(Map(axis_slots, data$axes, index))

# Positions on the axes: 0 for an unseen ID, NA for none.
newdata_index <- function(data, newdata) {
  if (is.matrix(newdata)) newdata <- as.data.frame(newdata)
  modes <- names(data$axes)
  long <- data$source == "long"
  check_columns(newdata, if (long) modes, "newdata")
  if (ncol(newdata) < length(modes)) {
    abort("{.arg newdata} needs {length(modes)} columns: each cell's place in each mode.")
  }
  # Places are used only if no column is named for a mode, or a misspelt name would swap two.
  if (any(modes %in% names(newdata))) check_columns(newdata, modes, "newdata")
  ids <- as.list(newdata)[if (all(modes %in% names(newdata))) modes else seq_along(modes)]
  Map(axis_positions, data$axes, ids, names(ids), by_label = long)
}

note_tensor_cells <- function(data, repeats) {
  if (repeats > 0) {
    note("{repeats} observation{?s} repeat{?s/} a cell. Each counts as its own observation.")
  }
  empty <- sum(axis_sizes(data) - used_sizes(data))
  if (empty > 0) {
    note("{empty} slice{?s} {?has/have} no observations, and {?is/are} predicted like the others.")
  }
}
