# A long table, `value ~ row + column` or with more IDs, as observed cells.

# Two for a matrix, and more for a tensor.
formula_columns <- function(formula) {
  sum <- summands(formula[[length(formula)]])
  ids <- sum$parts
  if (length(ids) < 2 || !all(sum$added, vapply(ids, is.name, NA))) {
    abort(
      "The formula must look like {.code rating ~ user + item}: a value, then two ID columns.",
      "A tensor has three or more. Give one series as a {.cls ts}, or as a table with its dates."
    )
  }
  columns <- vapply(ids, as.character, "")
  twice <- columns[duplicated(columns)]
  if (length(twice) > 0) abort("The formula names {.field {twice[1]}} twice.")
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
# and failures, which bring their `weights`.
response_cells <- function(formula, data, columns, levels, values = raw_response(formula, data)) {
  name <- response_name(formula)
  locate <- function(k) {
    k <- (k - 1) %% nrow(data) + 1
    sprintf("row %d (%s)", k, toString(vapply(columns, function(id) format(data[[id]][k]), "")))
  }
  counts <- if (isTRUE(levels$shares) && NCOL(values) == 2) read_successes(values, name, 1, locate)
  values <- counts$y %||% values
  if (length(values) != nrow(data)) {
    abort("{.field {name}} has {length(values)} value{?s} for {nrow(data)} row{?s} of {.arg data}.")
  }
  values <- check_finite(level_values(values, name, levels), name, locate)
  c(list(value = values), if (!is.null(counts)) list(weights = counts$trials))
}

with_extras <- function(cells, extras) {
  if (!is.null(cells$weights)) extras$weights <- (extras$weights %||% 1) * cells$weights
  replace(cells, names(extras), extras)
}

# `reading` has the `family`, and the `extras` with the `frame` that they are evaluated in.
long_cells <- function(formula, data, reading) {
  columns <- formula_columns(formula)
  check_columns(data, columns, "data")
  values <- raw_response(formula, data)
  outcomes <- labelled_levels(list(values), reading$family, response_name(formula))
  sides <- lapply(stats::setNames(nm = columns), \(column) encode_ids(data[[column]], column))
  cells <- with_extras(
    c(
      list(index = unname(pluck(sides, "code"))),
      response_cells(formula, data, columns, outcomes, values)
    ),
    table_extras(reading$extras, data, reading$frame)
  )
  if (!is.null(cells$time)) check_time_unit(reading$extras$time, data, reading$frame)
  design <- if (!is.null(reading$covariates)) cell_design(reading$covariates, data)
  if (!is.null(design)) cells$covariates <- cell_covariates(design, data)
  whole <- cells
  cells <- usable_cells(cells)
  for (k in seq_along(sides)) {
    sides[[k]] <- drop_unused_ids(replace(sides[[k]], "code", cells$index[k]))
    cells$index[[k]] <- sides[[k]]$code
  }
  refuse_measured_modes(sides, columns)
  extras <- kept_extras(reading$extras, data, reading$frame)
  new_cells(
    cells, Map(long_axis, sides, columns), "long",
    columns = columns, response = response_name(formula), outcomes = outcomes, cell_design = design,
    extras = if (length(extras) > 0) extras,
    formula = kept_formula(formula, data, extras, reading$frame),
    template = long_template(
      data, formula, c(extras, design$terms), fitted_or_holes(whole, length(cells$value))
    )
  )
}

# With the constants that it and the `extras` use, which the latter found in `frame`.
kept_formula <- function(formula, table, extras = list(), frame = NULL) {
  formula <- detached_formula(formula, names(table), nrow(table))
  for (extra in extras) {
    own <- detached_formula(stats::as.formula(call("~", call("I", extra)), frame), names(table))
    list2env(as.list(environment(own), all.names = TRUE), environment(formula))
  }
  formula
}

# Which rows are among the `count` that were fitted, or name a cell of the fit and have no value?
fitted_or_holes <- function(cells, count) {
  if (count == length(cells$value)) {
    return(TRUE)
  }
  fitted <- is_placed(cells) & !is.na(cells$value) & (cells$weights %||% 1) > 0
  known <- lapply(cells$index, function(positions) positions %in% positions[fitted])
  fitted | is.na(cells$value) & Reduce(`&`, known)
}

# The rows in which none of the `columns` is NA, or NULL if that is all of them.
known_rows <- function(columns) {
  if (!anyNA(columns, recursive = TRUE)) {
    return(NULL)
  }
  missing <- Reduce(`|`, lapply(columns, is.na))
  dropped <- which(missing) # nolint: object_usage_linter.
  note("Dropped {length(dropped)} row{?s} with a missing value or ID, from row {dropped[1]} on.")
  which(!missing)
}

usable_cells <- function(cells) {
  kept <- known_rows(c(cells$index, cells["value"], cells$covariates))
  if (!is.null(kept)) cells <- cells_at(cells, kept)
  without_weightless(cells, function(k) row_text(kept[k] %||% k))
}

long_axis <- function(encoded, column) {
  if (is_text(encoded$ids)) warn_twin_labels(encoded$labels, column)
  ids <- unname(without_unused_levels(encoded$ids))
  list(size = length(encoded$labels), labels = encoded$labels, ids = ids)
}
