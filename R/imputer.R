#' A model for filling the holes of a table
#'
#' Call it in place of [qb_impute()] to see how well each column's *holes*, its missing cells, can
#' be guessed: print the result, and compare each `error` with its `baseline`. Or keep the result,
#' and fill new rows in the same way with `qb_impute(imputer, newdata = )`.
#'
#' @section Columns:
#' Numbers, dates, times and durations are filled with values within the column's observed range,
#' and with whole ones if all its values are whole. Factors, logical values, text, and numbers that
#' have only two values are filled with one of their labels. All of them inform each other. A
#' constant column is filled with its value, and is no part of the model or its summary.
#'
#' Lists, empty columns, IDs, and text or factors with over 50 labels or few repeats are left as
#' they are, with a note. So are wholly blank rows, unless the table is a time series or has one
#' column. [qb_columns] says what counts as a hole, an ID and a blank row.
#'
#' A few values that lie ten times as far from the median as all the others are outliers. They are
#' listed and stay in the table, but the model takes them for holes.
#'
#' @section Models:
#' * `"covariance"`: the rows are normal, with any covariance. It suits a tall table.
#' * `"mixture"`: the rows fall into groups, each with its own mean and covariance. It is an average
#'   over several numbers of groups, from 2 to 32, and follows clusters and curves.
#' * `"low_rank"`: [qb_complete()]. It suits a table with many columns for its rows.
#'
#' A column of labels enters these as 0/1 columns, one for each label. By default the models that
#' suit the table's shape are first fitted with a tenth of the known cells hidden. Each column
#' weighs the models by how well they guess its hidden cells, and they are then fitted again to all
#' the cells. Past 5,000 rows, evenly spaced ones are fitted and all are filled. Random imputations
#' come from another model, which [qb_impute()] describes.
#'
#' @param table A data frame, tibble or data.table, or a matrix.
#' @param model A string that fixes the model, or `NULL` to weigh those that suit.
#' @param bounds A named list of two numbers or dates for each column that may be filled beyond its
#'   observed range, such as `list(age = c(0, Inf))`; or `NULL`.
#' @param ... For `plot()`, graphical parameters. Otherwise it must be empty.
#' @param control Settings made by [qb_control()], of which the seed and the threads are used. The
#'   seed is 1 unless given, so that a table is always filled alike.
#' @param x,object An imputer made by `qb_imputer()`.
#' @param type A string: plot each column's held-out `"error"` beside that of its mean or commonest
#'   label, or its imputed beside its observed `"values"`.
#' @param columns Names of the columns whose values are plotted. `NULL` takes the six with the most
#'   holes.
#' @return A list of class `qb_imputer`, which keeps the table. Its `outliers` is a data frame of
#'   their `row`, `column` and `value`.
#'
#'   `summary()` gives a data frame with each `column`, its `type` and `holes`, the `error` on its
#'   held-out cells, the `baseline` error of its mean or commonest label, and its weight on each
#'   model. An error is the root mean square in the column's units, or the share of wrong labels.
#'   The weights were chosen on the same cells, so it is a little hopeful. `plot()` returns what it
#'   drew.
#' @examples
#' imputer <- qb_imputer(airquality, bounds = list(Ozone = c(0, Inf)))
#' imputer
#' plot(imputer, "values")
#' qb_impute(imputer, newdata = transform(airquality[1:2, ], Temp = NA))
#' @export
qb_imputer <- function(table, model = NULL, bounds = NULL, ..., control = qb_control()) {
  check_no_dots(...)
  model <- check_optional(model, check_choice, "model", table_models)
  check_made_by(control, "control", "qb_control")
  control <- seeded(replace(control, "seed", control$seed %||% 1L))
  control <- inner_control(control, progress = FALSE, seed = control$seed)
  frame <- checked_table(table, "table")
  read <- read_table(frame, check_column_bounds(bounds, frame))
  columns <- read$columns
  codes <- informative_rows(table_codes(frame, columns))
  layout <- value_layout(columns, codes)
  models <- model %||% suitable_models(nrow(codes), length(layout$column))
  width <- as.double(length(layout$column))
  check_memory(
    if (identical(models, "low_rank")) 8 * width * nrow(codes) else 300 * width^2, "The model",
    "Leave out some columns"
  )
  imputer <- run_core(
    function(report) fitted_imputer(models, codes, layout, control), control, FALSE
  )
  call <- verb_call(match.call(), "qb_imputer")
  imputer <- do.call(new_fit, quote = TRUE, c("qb_imputer", imputer, read, list(
    call = call, table = own_copy(table), layout = layout, model = model, control = control,
    method = "em", nobs = length(record_rows(table))
  )))
  note_outliers(imputer$outliers)
  imputer
}

#' @export
predict.qb_imputer <- function(object, ...) {
  abort("An imputer fills rows by {.code qb_impute(imputer, newdata = rows)}.")
}

# All that random imputations need.
unfitted_imputer <- function(table) {
  read <- read_table(checked_table(table, "fit"), NULL)
  note_outliers(read$outliers)
  new_fit(
    "qb_imputer", table = table, columns = read$columns, constants = read$constants,
    control = qb_control(progress = FALSE)
  )
}

read_table <- function(frame, bounds) {
  read <- split_columns(frame, bounds)
  c(read, list(outliers = table_outliers(frame, read$columns, table_codes(frame, read$columns))))
}

informative_rows <- function(codes) codes[!matrixStats::rowAlls(is.na(codes)), , drop = FALSE]

# In a table of one column, a blank row is a hole.
record_rows <- function(table) {
  if (ncol(table) == 1) seq_len(nrow(table)) else which(!is_blank_row(table))
}

fitted_imputer <- function(models, codes, layout, control) {
  trial <- weigh_models(models, codes, layout, control)
  used <- models[colSums(trial$weights) > 0]
  rows <- evenly(nrow(codes), fitted_rows(length(layout$column)))
  values <- model_values(codes[rows, , drop = FALSE], layout)
  replace(trial, "fits", list(fit_table_models(used, values, control, trial$fits)[used]))
}

checked_table <- function(table, arg) {
  if (is.matrix(table)) table <- as.data.frame(table)
  if (!is.data.frame(table)) refuse_argument(table, arg, "a data frame or a matrix")
  warn_unsplit(table, arg)
  check_memory(6 * as.double(nrow(table)) * ncol(table), "Imputing", "Fill fewer rows at a time")
  table
}

check_column_bounds <- function(bounds, table) {
  if (!is.null(bounds) && (!is.list(bounds) || is.null(names(bounds)))) {
    refuse_argument(bounds, "bounds", "a named list, such as list(age = c(0, Inf))")
  }
  check_columns(table, names(bounds), "table")
  Map(function(ends, name) {
    check_bounds(column_values(in_unit_of(ends, table[[name]], name)))
  }, bounds, names(bounds))
}

table_outliers <- function(table, columns, codes) {
  parts <- lapply(which(label_counts(columns) == 0), function(k) {
    rows <- which(is.na(codes[, k]))
    values <- column_values(table[[columns[[k]]$place]])[rows]
    list(row = rows[!is.na(values)], value = values[!is.na(values)], name = columns[[k]]$name)
  })
  rows <- pluck(parts, "row")
  list2DF(list(
    row = as.integer(unlist(rows)), column = as.character(
      rep(unlist(pluck(parts, "name")), lengths(rows))
    ),
    value = as.double(unlist(pluck(parts, "value")))
  ))
}

note_outliers <- function(outliers) {
  if (nrow(outliers) > 0) {
    note(
      "Found {nrow(outliers)} outlier{?s}, such as {outliers$value[1]} in row {outliers$row[1]}",
      "of {.field {outliers$column[1]}}. The model ignores such values, and the table keeps them."
    )
  }
}

# The `columns` with their places in new rows, which are found by name if both tables have names.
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
  rows <- record_rows(given)
  note_blank_rows(nrow(table) - length(rows))
  codes <- table_codes(table, columns)[rows, , drop = FALSE]
  check_memory((times %||% 1) * 2 * (length(codes) + 50), "Imputing", "Ask for fewer tables")
  table <- with_constants_filled(table, described[-seq_along(columns)], rows)
  filler <- table_filler(table, columns, codes, rows)
  fill <- function(fillings) {
    filled <- filler(fillings)
    if (is.matrix(given)) `attributes<-`(as.matrix(filled), attributes(given)) else filled
  }
  if (is.null(times)) {
    return(fill(best_fillings(imputer, codes)))
  }
  # New rows are drawn together with the training rows, which is what ties them to the model.
  trained <- if (!is.null(newdata)) table_codes(as.data.frame(imputer$table), imputer$columns)
  all <- rbind(codes, if (!is.null(trained)) informative_rows(trained))
  draws <- drawn_fillings(columns, all, times, imputer$model, present_control(imputer))
  own <- row(all)[is.na(all)] <= nrow(codes)
  lapply(seq_len(times), function(k) fill(draws[own, k]))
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
