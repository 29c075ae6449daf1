# A long table, `value ~ row + column`, as observed cells.

formula_columns <- function(formula) {
  right <- formula[[length(formula)]]
  ids <- if (is.call(right) && identical(right[[1]], quote(`+`))) as.list(right)[-1]
  if (length(formula) != 3 || length(ids) != 2 || !all(vapply(ids, is.name, NA))) {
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

response_values <- function(formula, data, columns) {
  response <- formula[[2]]
  name <- deparse1(response)
  if (is.name(response)) check_columns(data, as.character(response), "data")
  values <- eval(response, true_columns(data), environment(formula))
  if (length(values) != nrow(data)) {
    abort("{.field {name}} has {length(values)} value{?s} for {nrow(data)} row{?s} of {.arg data}.")
  }
  check_finite(as_numbers(values, name), name, function(k) {
    sprintf("row %d (%s, %s)", k, format(data[[columns[1]]][k]), format(data[[columns[2]]][k]))
  })
}

long_cells <- function(formula, data) {
  columns <- formula_columns(formula)
  check_columns(data, columns, "data")
  values <- response_values(formula, data, columns)
  sides <- lapply(columns, function(column) encode_ids(data[[column]], column))
  if (anyNA(list(values, sides[[1]]$code, sides[[2]]$code), recursive = TRUE)) {
    dropped <- which(is.na(values) | is.na(sides[[1]]$code) | is.na(sides[[2]]$code))
    note("Dropped {length(dropped)} row{?s} with a missing value or ID, from row {dropped[1]} on.")
    values <- values[-dropped]
    for (k in 1:2) sides[[k]]$code <- sides[[k]]$code[-dropped]
  }
  sides <- lapply(sides, drop_unused_ids)
  axes <- Map(long_axis, sides, columns)
  new_cells(
    sides[[1]]$code, sides[[2]]$code, values, axes, "long",
    columns = columns, response = deparse1(formula[[2]]),
    formula = `environment<-`(formula, topenv(environment(formula))), template = own_copy(data)
  )
}

long_axis <- function(encoded, column) {
  if (is_text(encoded$ids)) warn_twin_labels(encoded$labels, column)
  list(size = length(encoded$labels), labels = encoded$labels, ids = encoded$ids)
}
