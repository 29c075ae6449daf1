# A long table, `value ~ row + column`, as observed cells.

formula_columns <- function(formula) {
  right <- formula[[length(formula)]]
  ids <- if (is.call(right) && identical(right[[1]], quote(`+`))) as.list(right)[-1]
  if (length(ids) != 2 || !all(vapply(ids, is.name, NA))) {
    abort("The formula must look like {.code rating ~ user + item}: a value, then two ID columns.")
  }
  columns <- vapply(ids, as.character, "")
  if (columns[1] == columns[2]) abort("The formula names {.field {columns[1]}} twice.")
  columns
}

check_columns <- function(data, columns, arg) {
  if (!is.data.frame(data)) refuse_argument(data, arg, "a data frame")
  absent <- setdiff(columns, names(data))
  if (length(absent) > 0) {
    abort(
      "{.arg {arg}} has no column {.field {absent[1]}}.",
      "Its columns are {listed(names(data))}.",
      file_hint
    )
  }
  twice <- intersect(columns, names(data)[duplicated(names(data))])
  if (length(twice) > 0) abort("{.arg {arg}} has two columns {.field {twice[1]}}. Rename one.")
}

# With no value, each row is one click.
raw_response <- function(formula, data) {
  if (length(formula) == 2) {
    return(rep(1, nrow(data)))
  }
  response <- formula[[2]]
  if (is.name(response)) check_columns(data, as.character(response), "data")
  eval(response, true_columns(data), environment(formula))
}

response_name <- function(formula) if (length(formula) == 2) "clicks" else deparse1(formula[[2]])

# The `value` of each row. Under `levels`, labels are values too, and so are counts of successes
# and failures, which bring their `frequency`.
response_cells <- function(formula, data, columns, levels, values = raw_response(formula, data)) {
  name <- response_name(formula)
  locate <- function(k) {
    k <- (k - 1) %% nrow(data) + 1
    sprintf("row %d (%s, %s)", k, format(data[[columns[1]]][k]), format(data[[columns[2]]][k]))
  }
  counts <- if (isTRUE(levels$shares) && NCOL(values) == 2) read_successes(values, name, 1, locate)
  values <- counts$y %||% values
  if (length(values) != nrow(data)) {
    abort("{.field {name}} has {length(values)} value{?s} for {nrow(data)} row{?s} of {.arg data}.")
  }
  values <- check_finite(level_values(values, name, levels), name, locate)
  c(list(value = values), if (!is.null(counts)) list(frequency = counts$trials))
}

with_extras <- function(cells, extras) {
  if (!is.null(cells$frequency)) extras$frequency <- (extras$frequency %||% 1) * cells$frequency
  replace(cells, names(extras), extras)
}

# `reading` has the `family`, and the `extras` with the `frame` that they are evaluated in.
long_cells <- function(formula, data, reading = list()) {
  columns <- formula_columns(formula)
  check_columns(data, columns, "data")
  values <- raw_response(formula, data)
  levels <- labelled_levels(list(values), reading$family, response_name(formula))
  sides <- lapply(columns, function(column) encode_ids(data[[column]], column))
  cells <- with_extras(
    c(
      list(row = sides[[1]]$code, col = sides[[2]]$code),
      response_cells(formula, data, columns, levels, values)
    ),
    table_extras(reading$extras, data, reading$frame)
  )
  cells <- complete_rows(cells)
  for (k in 1:2) {
    sides[[k]] <- drop_unused_ids(replace(sides[[k]], "code", cells[k]))
    cells[[k]] <- sides[[k]]$code
  }
  extras <- kept_extras(reading$extras, data, reading$frame)
  new_cells(
    cells, Map(long_axis, sides, columns), "long",
    columns = columns, response = response_name(formula), levels = levels,
    extras = if (length(extras) > 0) extras,
    formula = `environment<-`(formula, topenv(environment(formula))), template = own_copy(data)
  )
}

complete_rows <- function(cells) {
  kept <- seq_along(cells$value)
  if (anyNA(cells[c("row", "col", "value")], recursive = TRUE)) {
    dropped <- which(is.na(cells$value) | is.na(cells$row) | is.na(cells$col))
    note("Dropped {length(dropped)} row{?s} with a missing value or ID, from row {dropped[1]} on.")
    kept <- kept[-dropped]
    cells <- cells_at(cells, kept)
  }
  without_weightless(cells, function(k) row_text(kept[k]))
}

long_axis <- function(encoded, column) {
  if (is_text(encoded$ids)) warn_twin_labels(encoded$labels, column)
  list(size = length(encoded$labels), labels = encoded$labels, ids = encoded$ids)
}
