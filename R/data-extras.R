# What an observation may have besides its value: `weights`, and a `time` in seconds. Cells lack
# both unless the call gave them.

# `extras` has the expressions of `weights` and `time`, as the call gave them.
table_extras <- function(extras, table, frame) {
  columns <- lapply(stats::setNames(nm = names(extras)), function(arg) {
    extra_column(extras[[arg]], arg, table, frame)
  })
  Filter(Negate(is.null), list(
    weights = if (!is.null(columns$weights)) as_weights(columns$weights),
    time = if (!is.null(columns$time)) as_seconds(columns$time)
  ))
}

# A string names a column too.
extra_column <- function(expression, arg, table, frame) {
  values <- as_input_error(eval(expression, true_columns(table), frame))
  if (is.character(values) && length(values) == 1 && values %in% names(table)) {
    values <- true_values(table[[values]])
  }
  if (is.function(values)) check_columns(table, deparse1(expression), "data")
  if (!is.null(values) && length(values) != nrow(table)) {
    abort("{.arg {arg}} has {length(values)} value{?s} for {nrow(table)} row{?s} of the table.")
  }
  values
}

# What new tables need: the column that each extra came from, or else its expression in the columns.
# One that reaches outside the table would give new rows the training rows' values.
kept_extras <- function(extras, table, frame) {
  Filter(Negate(is.null), lapply(extras, function(expression) {
    inside <- any(all.vars(expression) %in% names(table))
    if (inside && !any(c("$", "[[", "[") %in% all.names(expression))) {
      return(expression)
    }
    value <- eval(expression, table, frame)
    same <- names(table)[vapply(table, identical, NA, value)]
    name <- if (is.character(value) && length(value) == 1) value else same[1]
    if (!is.na(name)) as.name(name)
  }))
}

# Those of a fit's extras whose columns `newdata` has.
new_extras <- function(data, newdata, args = names(data$extras)) {
  extras <- data$extras[intersect(args, names(data$extras))]
  present <- Filter(function(expression) any(all.vars(expression) %in% names(newdata)), extras)
  table_extras(present, newdata, environment(data$formula))
}

as_weights <- function(values, locate = row_text) {
  values <- check_finite(as_numbers(values, "weights", locate), "weights", locate)
  check_values(values, "weights", locate)(values >= 0, "at least 0")
  values
}

as_seconds <- function(values) {
  if (is_text(values) && !is_mostly_numbers(values)) {
    abort("{.arg time} holds text. Convert it with {.fn as.Date} or {.fn as.POSIXct}.")
  }
  if (inherits(values, "difftime")) values <- as.double(values, units = "secs")
  if (inherits(values, "POSIXt")) values <- as.double(as.POSIXct(values))
  if (inherits(values, "Date")) values <- 86400 * as.double(values)
  values <- check_finite(as_numbers(values, "time"), "time")
  if (any(abs(values) > 1e11, na.rm = TRUE)) {
    abort("{.arg time} is in seconds, and these look like milliseconds. Divide them by 1000.")
  }
  values
}

# Years, days since some date or the numbers of waves would all fall in one sitting, and 20200131
# is no count of seconds either.
check_time_unit <- function(expression, table, frame) {
  values <- extra_column(expression, "time", table, frame)
  if (inherits(values, c("Date", "POSIXt", "difftime"))) {
    return(invisible())
  }
  values <- stats::na.omit(as_numbers(values, "time"))
  if (length(values) == 0 || min(values) > 1e8) {
    return(invisible())
  }
  spelt <- min(values) > 1e7 && max(values) < 1e8 && all(values %% 100 %in% 1:31)
  if (spelt || diff(range(values)) < 86400) {
    abort(
      "{.arg time} runs from {min(values)} to {max(values)}: are those years, days or seconds?",
      "Give dates, such as {.code as.Date(ISOdate(year, 1, 1))}, or say the unit with",
      "{.code as.difftime(x, units = \"secs\")}."
    )
  }
}

# `weights` has the shape of the matrix, less any columns of a data frame that are not numeric.
with_matrix_weights <- function(weights, cells, values) {
  if (!is_sparse(weights) && !is_tensor(values)) {
    weights <- suppressMessages(dense_matrix(weights, "weights"))
  }
  if (!identical(dim(weights), dim(values))) {
    abort("{.arg weights} must have the size of {.arg x}, {paste(dim(values), collapse = ' x ')}.")
  }
  locate <- listed_locator(cells, dimnames(values))
  index <- Map(
    same_lines, cells$index, dimnames(values) %||% list(NULL), dimnames(weights) %||% list(NULL)
  )
  cells$weights <- as_weights(weights[index_matrix(list(index = index))], locate)
  without_weightless(cells, locate)
}

# Where some `places` among the `names` are among the `others`, if those are the same in any order.
same_lines <- function(places, names, others) {
  is_shuffle <- length(names) > 0 && !anyDuplicated(names) && setequal(names, others)
  if (is_shuffle) match(names, others)[places] else places
}

# A weight of 0 leaves an observation out, but a missing one is a mistake.
without_weightless <- function(cells, locate) {
  if (is.null(cells$weights)) {
    return(cells)
  }
  check_values(cells$weights, "weights", locate)(!is.na(cells$weights), "known")
  if (all(cells$weights > 0)) cells else cells_at(cells, cells$weights > 0)
}

# The cells without weights, each about as often as it weighs: exactly so if the weights are whole
# and their sum is moderate.
repeated_cells <- function(data) {
  cells <- data[c("index", "value")]
  if (is.null(data$weights)) {
    return(cells)
  }
  total <- total_weight(data)
  count <- max(data$count, min(round(total), 2 * data$count + 1e6))
  cells_at(cells, findInterval((seq_len(count) - 0.5) * total / count, cumsum(data$weights)) + 1)
}

describe_cells <- function(data, control) {
  description <- describe(data$value, control)
  if (is.null(data$weights)) {
    return(description)
  }
  shares <- data$weights / total_weight(data)
  unit <- positive_scale(description$sd)
  gaps <- (data$value - description$mean) / unit
  shift <- sum(shares * gaps)
  description$mean <- description$mean + unit * shift
  description$sd <- unit * sqrt(sum(shares * (gaps - shift)^2))
  replace(description, "rms", hypotenuse(description$mean, description$sd))
}

check_bounds <- function(bounds) {
  if (!is.numeric(bounds) || length(bounds) != 2 || anyNA(bounds) || bounds[1] >= bounds[2]) {
    refuse_argument(bounds, "bounds", "a lower and a higher number, such as c(1, 5) or c(0, Inf)")
  }
  as.double(bounds)
}

check_within_bounds <- function(data, bounds) {
  if (is.null(bounds)) {
    return(invisible())
  }
  if (!on_workers(data)) {
    wanted <- paste("within the bounds,", bounds[1], "to", bounds[2])
    check_cells(data)(data$value >= bounds[1] & data$value <= bounds[2], wanted)
  } else if (data$description$lowest < bounds[1] || data$description$highest > bounds[2]) {
    abort("Some values lie outside the {.arg bounds}.")
  }
}

# As check_values(), naming a cell by its IDs.
check_cells <- function(data) {
  locate <- listed_locator(data, pluck(data$axes, "labels"))
  check_values(data$value, data$response %||% "x", locate)
}

# About 100,000 of the `cells` of the data, or of those that the workers hold.
cell_sample <- function(data, cells = cell_parts(data)) {
  data$sample %||% thinned_cells(cells, length(cells$value))
}

# The sample of all `count` cells is the same however they are ordered or dealt.
thinned_cells <- function(cells, count) {
  if (count <= 1e5) cells else cells_at(cells, cpp_sampled_places(cells$index, 1e5 / count))
}
