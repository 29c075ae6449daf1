# Filling the holes of a table by the completion that was fitted to it.

impute_completion <- function(fit, times, newdata) {
  data <- check_completion(fit)$data
  refuse_scores(fit, "holes to fill")
  table <- table_to_fill(data, newdata)
  cells <- if (data$source == "long") nrow(table) else prod(axis_sizes(data))
  # However small a table is, R needs room for its header and attributes.
  doubles <- (2 + (times %||% 1)) * (cells + 50)
  check_memory(doubles, "Imputing", "Use predict() on the cells that you need")
  holes <- if (data$source == "long") long_holes(data, table) else wide_holes(data, table)
  slots <- named_slots(data, holes)
  fillings <- if (all(is_plain_table(fit), length(holes$row) > 0)) table_fillings(fit, holes, times)
  if (!is.null(fillings)) {
    tables <- lapply(
      asplit(bounded(fillings, fit$settings$bounds), 2), function(values) holes$fill(c(values))
    )
    return(if (is.null(times)) tables[[1]] else tables)
  }
  if (is.null(times)) {
    return(holes$fill(typical_fill(fit, slots)))
  }
  if (all(data$source == "dense", !has_levels(fit))) note_low_rank_draws()
  predictive_draws(fit, slots, times, holes$fill)
}

table_to_fill <- function(data, newdata) {
  if (is.null(newdata)) check_observations(data)
  if (data$source != "long") {
    if (is.null(newdata)) {
      return(data$template)
    }
    if (!is.null(data$ignored) && has_same_cells(data, newdata)) {
      return(newdata)
    }
    abort(
      "New rows are filled from a {.fn qb_imputer}, or as {.code qb_impute(qb_project(fit, rows))}."
    )
  }
  if (length(data$formula) == 2 || !is.name(data$formula[[2]])) {
    abort("The formula's response must be a plain column to be filled.")
  }
  table <- newdata %||% kept_table(data)
  check_columns(table, all.vars(data$formula), "newdata")
  table
}

# Is this the table that was projected?
has_same_cells <- function(data, table) {
  cells <- suppressMessages(projected_cells(data, table))
  fields <- c("row", "col", "value", "ignored")
  nrow(table) == data$axes[[1]]$size && identical(cells[fields], data[fields])
}

is_plain_table <- function(fit) {
  data <- fit$data
  all(
    data$source == "dense", is.null(fit$settings$family), is.null(data$frequency),
    !is_projected_completion(fit), lengths(pluck(data$axes, "covariates")) == 0
  )
}

# A column for each filling of the `holes` by the models of a table, or NULL if they add nothing.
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
    if (!draws_by_covariance(imputer$columns, sizes[1])) {
      return(NULL)
    }
    note("Drawn from a full covariance, since low rank would bias a regression between columns.")
    tables <- impute_table(imputer, times, NULL)
  }
  cells <- cbind(holes$row, match(holes$col, used))
  do.call(cbind, lapply(tables, function(filled) do.call(cbind, filled[seq_along(used)])[cells]))
}

# The mean of a few levels is not one of them, but their median is.
typical_fill <- function(fit, slots) {
  if (!has_levels(fit)) {
    return(response_means(fit, slots))
  }
  level_quantile(level_tails(fit$posterior, slots, present_control(fit)), 0.5, fit$data$levels)
}

# Each gives the holes' `row` and `col`, and a function that will `fill` the table with their
# values.
long_holes <- function(data, table) {
  name <- as.character(data$formula[[2]])
  values <- level_values(table[[name]], name, data$levels)
  cells <- newdata_cells(data, table)
  holes <- which(is.na(values) & !is.na(cells$row) & !is.na(cells$col))
  fill <- function(filling) {
    columns <- list(replace(values, holes, filling))[length(holes) > 0]
    with_columns(table, name, columns, data$levels)
  }
  c(cells_at(cells, holes), fill = fill)
}

wide_holes <- function(data, table) {
  values <- observed_block(data, seq_len(data$axes[[1]]$size), seq_len(data$axes[[2]]$size))
  if (length(data$ignored$row) > 0) {
    values[cbind(data$ignored$row, data$ignored$col)] <- data$ignored$value
  }
  # Where each of the fit's columns stands in the table.
  places <- seq_len(ncol(table))
  if (is.data.frame(table)) places <- which(numeric_columns(coded_table(table, data$levels)))
  names(places) <- colnames(table)[places]
  places <- suppressMessages(matched_values(places, data$axes[[2]], "x", "column"))
  holes <- which(is.na(values), arr.ind = TRUE)
  if (is.data.frame(table) && !isTRUE(data$levels$shares)) {
    holes <- holes[!vapply(table, is.logical, NA)[places[holes[, 2]]], , drop = FALSE]
  }
  note_unfilled(data$axes[[2]], values)
  fillable <- holes[, 2] %in% data$axes[[2]]$used & !holes[, 1] %in% unrecorded_rows(data)
  holes <- holes[fillable, , drop = FALSE]
  fill <- function(filling) {
    values[holes] <- filling
    holed <- unique(holes[, 2])
    if (is.data.frame(table)) {
      columns <- lapply(holed, function(j) values[, j])
      return(with_columns(table, places[holed], columns, data$levels))
    }
    if (isS4(table)) table <- Matrix::as.matrix(table)
    if (!is.null(data$levels)) values <- as_column_levels(values, table[, places], data$levels)
    table[, places] <- values
    table
  }
  list(row = unname(holes[, 1]), col = unname(holes[, 2]), fill = fill)
}

# The fit knows nothing of such a column, not even its units.
note_unfilled <- function(axis, values) {
  empty <- setdiff(which(matrixStats::colAnyNAs(values)), axis$used)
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
