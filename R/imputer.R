#' A model for filling the holes of a table
#'
#' Call it in place of [qb_impute()] to see how well each column's *holes*, its missing cells, can
#' be guessed: print the result, and compare each `error` with its `baseline`. Or keep the result,
#' and fill new rows in the same way with `qb_impute(imputer, newdata = )`.
#'
#' @section Columns:
#' Numbers, dates, times and durations are filled with values within the column's observed range,
#' and with whole ones if all its values are whole. An end of the range gives way if the holes are
#' likely to lie beyond it, or are most of the column, but never past 0 or a limit that values pile
#' up at. Factors, logical values, text, and numbers that have only two values are filled with one
#' of their *labels*. All of them inform each other. A constant column is filled with its value, and
#' is no part of the model or its summary.
#'
#' A column that spans orders of magnitude is modelled on a log scale, unless held-out cells are
#' guessed clearly better without.
#'
#' A matrix of numbers, such as a `Surv()` response, informs the other columns and is not filled.
#' Lists, empty columns, IDs and free text are left as they are, with a note. So are wholly blank
#' rows, unless the table is a time series or has one column. [qb_columns] says what counts as a
#' hole, an ID and a blank row.
#'
#' A few values that lie ten times as far from the median as all the others are outliers. They are
#' listed and stay in the table, but the model takes them for holes.
#'
#' @section Groups:
#' Rows often come in *groups*, such as pupils in schools or visits by patients. Text, a factor or
#' an ID that repeats and has over 50 values is taken to name groups. Each group then has its own
#' level in the other columns, and its own slopes on their two strongest predictors. Holes in such a
#' column are left, since a group cannot be guessed. Name any other such column in `group`, as you
#' must if its codes are plain numbers.
#'
#' A column that is constant within the groups, or within the labels of another column, is filled
#' once for each: with the value that the group has, or else with one guess or draw for all its
#' rows.
#'
#' @section Order in time:
#' The rows of a `ts` are in order, and so are those of a table with a column of dates or years,
#' either as one series or as one for each label or group. A column of numbers is then filled along
#' that order by [qb_complete()], if that guesses held-out gaps clearly better than the other
#' columns do. The rest are filled given it. New rows are filled without the order.
#'
#' @section Models:
#' * `"covariance"`: the rows are normal, with any covariance. It suits a tall table.
#' * `"mixture"`: the rows fall into clusters, each with its own mean and covariance. It is an
#'   average over several numbers of clusters, from 2 to 32.
#' * `"low_rank"`: [qb_complete()]. It suits a table with many columns for its rows.
#' * `"trees"`: a random forest for each column, on the other columns and on a linear prediction
#'   from them. It follows rules and labels, and it alone uses the groups.
#'
#' By default the models that suit the table's shape are first fitted with a tenth of the known
#' cells hidden. Each column weighs the models by how well they guess its hidden cells, and they are
#' then fitted again to all the cells. Past 5,000 rows with no groups, a sample of the rows is
#' fitted and all are filled. [qb_impute()] describes random imputations.
#'
#' @param table A data frame, tibble or data.table, or a matrix.
#' @param model A string that fixes the model, or `NULL` to weigh those that suit. For random
#'   imputations `"covariance"` draws every number from a normal regression, and `"mixture"` is
#'   taken as `"trees"`.
#' @param bounds A named list of two numbers or dates for each column that may be filled beyond its
#'   observed range, such as `list(age = c(0, Inf))`; or `NULL`.
#' @param ... For `plot()`, graphical parameters. Otherwise it must be empty.
#' @param time The name of the column of dates or numbers that orders the rows. `NULL` finds a
#'   column of dates, and `FALSE` takes none.
#' @param group The names of the columns that group the rows. `NULL` finds them, and `FALSE` takes
#'   none.
#' @param control Settings made by [qb_control()], of which the seed and the threads are used.
#'   Without a seed, best guesses take 1, and random tables follow R's generator.
#' @param x,object An imputer made by `qb_imputer()`.
#' @param type A string: plot each column's held-out `"error"` beside that of its mean or commonest
#'   label, or its imputed beside its observed `"values"`.
#' @param columns Names of the columns to plot. `NULL` takes those with the most holes: up to 30 for
#'   `"error"`, and six for `"values"`.
#' @return A list of class `qb_imputer`, which keeps the table. Its `outliers` is a data frame of
#'   their `row`, `column` and `value`.
#'
#'   `summary()` gives a data frame with each `column`, its `type` and `holes`, the `error` on its
#'   held-out cells, the `baseline` error of its mean or commonest label, and its weight on each
#'   model. An error is the root mean square in the column's units, or the share of wrong labels.
#'   Columns that go missing together are held out together. `plot()` returns what it drew.
#' @examples
#' imputer <- qb_imputer(airquality, bounds = list(Ozone = c(0, Inf)))
#' imputer
#' plot(imputer, "values")
#' qb_impute(imputer, newdata = transform(airquality[1:2, ], Temp = NA))
#' @export
qb_imputer <- function(table, model = NULL, bounds = NULL, ..., time = NULL, group = NULL,
                       control = qb_control()) {
  imputer <- unfitted_imputer(
    table, model, bounds, ..., time = time, group = group, control = control
  )
  imputer$call <- kept_call(verb_call(match.call(), "qb_imputer"))
  fitted_imputer(imputer)
}

#' @export
predict.qb_imputer <- function(object, ...) {
  abort("An imputer fills rows by {.code qb_impute(imputer, newdata = rows)}.")
}

# All that random imputations need.
unfitted_imputer <- function(table, model = NULL, bounds = NULL, ..., time = NULL, group = NULL,
                             control = qb_control()) {
  check_no_dots(...)
  model <- check_optional(model, check_choice, "model", table_models)
  check_made_by(control, "control", "qb_control")
  given_seed <- control$seed
  control <- seeded(replace(control, "seed", control$seed %||% 1L))
  control <- inner_control(control, progress = FALSE, seed = control$seed)
  frame <- checked_table(table, "table")
  bounds <- check_column_bounds(bounds, frame)
  read <- split_columns(frame, bounds, check_group(group, frame))
  note_groups(frame, read$groups)
  read$columns <- with_log_scales(frame, read$columns, bounds, control)
  read$columns <- with_open_ranges(frame, read$columns, bounds, control)
  read$outliers <- table_outliers(frame, read$columns, table_codes(frame, read$columns))
  note_outliers(read$outliers)
  imputer <- do.call(new_fit, quote = TRUE, c("qb_imputer", read, list(
    table = own_copy(table), time = check_time(time, frame), model = model, control = control,
    draw_seed = given_seed, method = "em",
    nobs = length(record_rows(table))
  )))
  imputer$series <- chosen_series(imputer)
  imputer
}

check_group <- function(group, table) {
  if (is.null(group) || isFALSE(group)) {
    return(if (isFALSE(group)) character())
  }
  if (!is.character(group) || anyNA(group)) {
    refuse_argument(group, "group", "names of columns, FALSE or NULL")
  }
  check_columns(table, group, "table")
  group
}

# The columns' codes and then the groups', for the rows that have a value.
trained_codes <- function(imputer) {
  table <- as.data.frame(imputer$table)
  codes <- table_codes(table, imputer$columns)
  informative <- !matrixStats::rowAlls(is.na(codes))
  cbind(codes, group_codes(table, imputer$groups))[informative, , drop = FALSE]
}

# In a table of one column, a blank row is a hole.
record_rows <- function(table) {
  if (ncol(table) == 1) seq_len(nrow(table)) else which(!is_blank_row(table))
}

fitted_imputer <- function(imputer) {
  codes <- trained_codes(imputer)
  imputer$parents <- parent_columns(codes, imputer$columns)
  codes <- with_group_values(codes, imputer$parents)
  imputer$group_values <- lapply(seq_along(imputer$columns), function(k) {
    if (!is.na(imputer$parents[k])) group_values(codes[, k], codes[, imputer$parents[k]])
  })
  imputer$layout <- value_layout(imputer$columns, codes)
  width <- as.double(length(normal_places(imputer$layout)))
  suitable <- suitable_models(nrow(codes), width)
  judged <- imputer$model %||% suitable
  models <- if (identical(judged, "trees")) union(suitable, "trees") else judged
  has_covariance <- any(c("covariance", "mixture") %in% models)
  doubles <- width * if (has_covariance) 300 * width else 8 * nrow(codes)
  check_memory(doubles, "The model", "Leave out some columns")
  # A sample of the rows would know too little of each group.
  if (length(imputer$groups) == 0) {
    codes <- codes[sampled_rows(codes, fitted_rows(width), imputer$control$seed), , drop = FALSE]
  }
  run_core(function(report) {
    trial <- weigh_models(models, judged, codes, imputer)
    used <- judged[colSums(trial$weights) > 0]
    imputer[names(trial)] <- trial
    if ("trees" %in% used) used <- models
    imputer$fits <- fitted_models(used, codes, imputer, trial$fits)$fits
    imputer
  }, imputer$control, FALSE)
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
