# Filling the holes of a table by the factor model that was fitted to it.

impute_completion <- function(fit, times, newdata) {
  fit <- check_able(fit, "impute", "qb_impute(), as it has no holes to fill")
  data <- fit$data
  table <- table_to_fill(data, newdata)
  cells <- if (data$source == "long") nrow(table) else prod(axis_sizes(data))
  # However small a table is, R needs room for its header and attributes.
  doubles <- (2 + (times %||% 1)) * (cells + 50)
  check_memory(doubles, "Imputing", "Use predict() on the cells that you need")
  dense_holes <- if (is_tensor(table)) array_holes else wide_holes
  find <- if (data$source == "long") long_holes else dense_holes
  holes <- find(data, table)
  slots <- named_slots(data, holes)
  defers <- all(is_plain_table(fit), cell_count(holes) > 0)
  fillings <- if (defers) table_fillings(fit, holes, times)
  if (!is.null(fillings)) {
    tables <- lapply(fillings, function(values) holes$fill(bounded(values, fit$settings$bounds)))
    return(if (is.null(times)) tables[[1]] else new_tables(tables, table))
  }
  if (is.null(times)) {
    return(holes$fill(law_of(fit)$typical(fit, slots)))
  }
  if (data$source == "dense" && is.null(data$outcomes)) note_low_rank_draws()
  new_tables(predictive_draws(fit, slots, times, holes$fill), table)
}

table_to_fill <- function(data, newdata) {
  if (is.null(newdata)) check_observations(data)
  if (data$source != "long") {
    if (is.null(newdata)) {
      return(data$template %||% rebuilt_table(data))
    }
    if (has_same_cells(data, newdata)) {
      return(newdata)
    }
    abort(
      "New rows are filled from a {.fn qb_imputer}, or as {.code qb_impute(qb_project(fit, rows))}."
    )
  }
  if (length(data$formula) == 2 || !is.name(data$formula[[2]])) {
    abort(
      "The formula's response must be a plain column to be filled.",
      "Use {.fn predict} on the rows that lack a value."
    )
  }
  table <- newdata %||% kept_table(data)
  check_columns(table, all.vars(data$formula), "newdata")
  table
}

# For data that keep no table.
rebuilt_table <- function(data) {
  if (!is_grid(data)) {
    labels <- data$outcomes$labels[match(data$value, data$outcomes$values)]
    worded <- !is.null(data$outcomes) && anyNA(parse_numbers(data$outcomes$labels))
    return(in_input_form(data, data, if (worded) labels else data$value))
  }
  check_dense_memory(data, "Use predict() on the cells that you need")
  x <- Matrix::as.matrix(stored_matrix(data))
  if (isTRUE(data$was_frame)) as.data.frame(x) else x
}

# Is this the table that an NMF fitted, or that was projected?
has_same_cells <- function(data, table) {
  if (is_grid(data)) {
    columns <- data$axes[[2]]
    x <- suppressMessages(
      matched_columns(grid_matrix(table, "newdata", columns$labels), columns, "newdata")
    )
    return(isTRUE(all.equal(unname(x), unname(data$matrix), tolerance = 0)))
  }
  if (is.null(data$ignored)) {
    return(FALSE)
  }
  cells <- suppressMessages(projected_cells(data, table))
  fields <- c("index", "value", "ignored")
  nrow(table) == data$axes[[1]]$size && identical(cells[fields], data[fields])
}

is_plain_table <- function(fit) {
  data <- fit$data
  all(
    is_able(fit, "defer_to_imputer"), data$source == "dense", law_of(fit)$is_plain,
    is.null(data$weights),
    !is_projection(fit), lengths(pluck(data$axes, "covariates")) == 0
  )
}

# A list of fillings of the `holes` by the models of a table, or NULL if they add nothing.
table_fillings <- function(fit, holes, times) {
  template <- fit$data$template
  others <- if (is.data.frame(template)) as.list(template)[!numeric_columns(template)]
  others <- Filter(function(column) is_text(column) || !is.null(measure_of(column)), others)
  described <- Map(describe_column, others, names(others), list(NULL))
  others <- others[lengths(described) > 0 & label_counts(described) != 1]
  if (is.null(times) && length(others) == 0) {
    return(NULL)
  }
  sizes <- axis_sizes(fit$data)
  used <- fit$data$axes[[2]]$used
  numbers <- observed_block(fit$data, seq_len(sizes[1]), used)
  table <- stats::setNames(
    list2DF(c(lapply(asplit(numbers, 2), c), others)), seq_len(length(used) + length(others))
  )
  # With a name, a row that has no values is filled too.
  rownames(table) <- paste("row", seq_len(sizes[1]))
  if (is.null(times)) {
    note("Filled by {.fn qb_imputer}, so that {.field {names(others)}} inform{?s/} the numbers.")
    tables <- list(suppressMessages(qb_impute(table)))
  } else {
    imputer <- suppressMessages(unfitted_imputer(table))
    if (is_wide(imputer$columns, sizes[1])) {
      return(NULL)
    }
    note("Drawn by chained equations, since low rank would bias a regression between columns.")
    tables <- impute_table(imputer, times, NULL)
  }
  cells <- cbind(holes$index[[1]], match(holes$index[[2]], used))
  lapply(tables, function(filled) do.call(cbind, filled[seq_along(used)])[cells])
}

# Each gives the holes' `index`, and a function that will `fill` the table with their values.
long_holes <- function(data, table) {
  name <- as.character(data$formula[[2]])
  values <- level_values(table[[name]], name, data$outcomes)
  cells <- newdata_cells(data, table)
  holes <- which(is.na(values) & is_placed(cells))
  fill <- function(filling) {
    columns <- list(replace(values, holes, filling))[length(holes) > 0]
    with_columns(table, name, columns, data$outcomes)
  }
  c(cells_at(cells, holes), fill = fill)
}

array_holes <- function(data, table) {
  places <- which(is.na(table))
  fill <- function(filling) {
    if (is.character(table)) filling <- data$outcomes$labels[match(filling, data$outcomes$values)]
    replace(table, places, filling)
  }
  c(array_cells(places, dim(table)), fill = fill)
}

wide_holes <- function(data, table) {
  values <- observed_block(data, seq_len(data$axes[[1]]$size), seq_len(data$axes[[2]]$size))
  if (length(data$ignored$index[[1]]) > 0) {
    values[cbind(data$ignored$index[[1]], data$ignored$index[[2]])] <- data$ignored$value
  }
  # Where each of the fit's columns stands in the table.
  places <- seq_len(ncol(table))
  if (is.data.frame(table)) places <- which(numeric_columns(coded_table(table, data$outcomes)))
  names(places) <- colnames(table)[places]
  places <- suppressMessages(matched_values(places, data$axes[[2]], "x", "column"))
  holes <- which(is.na(values), arr.ind = TRUE)
  if (is.data.frame(table) && !isTRUE(data$outcomes$shares)) {
    holes <- holes[!vapply(table, is.logical, NA)[places[holes[, 2]]], , drop = FALSE]
  }
  note_unfilled(data$axes[[2]], values)
  fillable <- holes[, 2] %in% known_columns(data$axes[[2]]) & !holes[, 1] %in% unrecorded_rows(data)
  holes <- holes[fillable, , drop = FALSE]
  fill <- function(filling) {
    values[holes] <- filling
    holed <- unique(holes[, 2])
    if (is.data.frame(table)) {
      columns <- lapply(holed, function(j) values[, j])
      return(with_columns(table, places[holed], columns, data$outcomes))
    }
    if (isS4(table)) table <- Matrix::as.matrix(table)
    if (!is.null(data$outcomes)) values <- as_column_levels(values, table[, places], data$outcomes)
    table[, places] <- values
    table
  }
  c(cells_of(unname(holes[, 1]), unname(holes[, 2])), fill = fill)
}

known_columns <- function(axis) if (is.null(axis$order)) axis$used else seq_len(axis$size)

# The fit knows nothing of such a column, not even its units.
note_unfilled <- function(axis, values) {
  empty <- setdiff(which(matrixStats::colAnyNAs(values)), known_columns(axis))
  if (length(empty) > 0) {
    note("Left unfilled, as the fit saw no value in the column: {.val {axis_ids(axis, empty)}}.")
  }
}

with_columns <- function(table, places, columns, levels) {
  for (k in seq_along(columns)) {
    table[[places[k]]] <- as_column_levels(columns[[k]], table[[places[k]]], levels)
  }
  refilled_copy(table)
}
