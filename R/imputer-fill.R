# Filling an imputer's own table, or new rows.

# The `columns` with their places in new rows, which are found by name.
columns_in <- function(newdata, imputer, columns) {
  names <- unlist(pluck(columns, "name"))
  if (identical(names(newdata), names(as.data.frame(imputer$table[0, , drop = FALSE])))) {
    return(columns)
  }
  check_columns(newdata, names, "newdata")
  Map(replace, columns, "place", match(names, names(newdata)))
}

impute_table <- function(imputer, times, newdata) {
  given <- newdata %||% imputer$table
  table <- checked_table(given, "newdata")
  described <- c(imputer$columns, imputer$constants)
  if (!is.null(newdata)) {
    table <- with_trained_types(table, columns_in(table, imputer, described), described, imputer)
    described <- columns_in(table, imputer, described)
  }
  columns <- described[seq_along(imputer$columns)]
  groups <- if (is.null(newdata)) imputer$groups else columns_in(table, imputer, imputer$groups)
  rows <- record_rows(given)
  note_blank_rows(nrow(table) - length(rows))
  codes <- table_codes(table, columns)[rows, , drop = FALSE]
  groups <- group_codes(table, groups)[rows, , drop = FALSE]
  check_memory((times %||% 1) * 2 * (length(codes) + 50), "Imputing", "Ask for fewer tables")
  if (!is.null(newdata)) imputer$series <- NULL
  fillings <- if (is.null(times)) {
    as.matrix(guessed_fillings(imputer, codes, groups, rows))
  } else {
    random_fillings(imputer, codes, groups, times, if (is.null(newdata)) rows)
  }
  trained <- if (!is.null(newdata)) {
    own <- as.data.frame(imputer$table)
    lapply(imputer$columns, function(column) described_values(own[[column$place]], column))
  }
  table <- with_constants_filled(table, described[-seq_along(columns)], rows)
  tables <- lapply(filled_tables(table, columns, codes, rows, fillings, trained), function(filled) {
    if (is.matrix(given)) `attributes<-`(as.matrix(filled), attributes(given)) else filled
  })
  if (is.null(times)) tables[[1]] else new_tables(tables, given)
}

guessed_fillings <- function(imputer, codes, groups, rows) {
  known <- codes
  if (!is.null(imputer$series)) {
    own <- is.na(codes) & col(codes) %in% imputer$series$fills
    known[own] <- series_fillings(imputer, rows, NULL)
  }
  replace(known, is.na(known), best_fillings(imputer, known, groups))[is.na(codes)]
}

# New rows, which have no `rows` in the imputer's table, are drawn together with the training rows.
# That is what ties them to the model.
random_fillings <- function(imputer, codes, groups, times, rows) {
  all <- rbind(cbind(codes, groups), if (is.null(rows)) trained_codes(imputer))
  draw <- function() {
    given <- if (!is.null(imputer$series)) {
      list(
        columns = imputer$series$fills,
        draws = series_fillings(imputer, rows, max(times, least_chains))
      )
    }
    drawn_fillings(imputer$columns, all, times, imputer$model, present_control(imputer), given)
  }
  draws <- if (is.null(imputer$draw_seed)) draw() else with_own_seed(imputer$draw_seed, draw())
  holes <- is.na(all[, seq_len(ncol(codes)), drop = FALSE])
  draws[row(holes)[holes] <= nrow(codes), , drop = FALSE]
}

# A column of new rows with no values is read as logical, and takes the type that it had in
# training.
with_trained_types <- function(table, columns, described, imputer) {
  codes <- table_codes(table, columns)
  trained <- as.data.frame(imputer$table[0, , drop = FALSE])
  for (k in seq_along(columns)) {
    column <- table[[columns[[k]]$place]]
    if (is_blank_column(column)) {
      blank <- rep(NA_integer_, nrow(table))
      table[[columns[[k]]$place]] <- trained[[described[[k]]$place]][blank]
    } else if (any(is.na(codes[, k]) & !is.na(column_values(column)))) {
      note(
        "{.field {columns[[k]]$name}} has new labels or outliers. They stay, and inform nothing."
      )
    }
  }
  table
}
