# Tables whose rows follow one another in time. A column that its own past and future predict better
# than the other columns do is filled by an ordered completion, and the others are then filled given
# it.

most_series <- 50

# The rows' `time`, and the `unit` that tells apart rows of one time; or NULL.
table_clock <- function(imputer) {
  table <- as.data.frame(imputer$table)
  place <- match(imputer$time, names(table))
  if (is.null(imputer$time)) {
    if (stats::is.ts(imputer$table)) {
      return(list(time = seq_len(nrow(table)), unit = rep(1, nrow(table))))
    }
    place <- which(mapply(is_clock, table, names(table) %||% ""))
  }
  for (k in place[!is.na(place)]) {
    time <- if (inherits(table[[k]], "POSIXlt")) as.POSIXct(table[[k]]) else table[[k]]
    unit <- clock_units(table, time, imputer)
    if (!is.null(unit)) {
      return(list(time = time, unit = unit, place = k))
    }
  }
}

# Dates, or whole numbers that are years or are named as a time.
is_clock <- function(column, name) {
  is_named <- grepl(
    "^(time|year|quarter|month|week|day|period|wave)$", name, ignore.case = TRUE, useBytes = TRUE
  )
  !anyNA(column) &&
    (inherits(column, c("Date", "POSIXt")) || is.numeric(column) && !is.object(column) &&
    is.null(dim(column)) && all(column %% 1 == 0) && (is_named || all(column %in% 1800:2100)))
}

# A few repeats, as when clocks go back, still leave one series.
clock_units <- function(table, time, imputer) {
  labelled <- c(imputer$groups, imputer$columns[label_counts(imputer$columns) > 1])
  units <- c(list(rep(1, nrow(table))), lapply(labelled, \(own) column_values(table[[own$place]])))
  Find(function(unit) {
    length(unit) > 0 && !anyNA(unit) &&
      mean(duplicated(cell_keys(cells_of(match(time, time), match(unit, unit))))) < 0.02
  }, units)
}

check_time <- function(time, table) {
  if (is.null(time) || isFALSE(time)) {
    return(time)
  }
  if (!is.character(time) || length(time) != 1) {
    refuse_argument(time, "time", "a column's name, FALSE or NULL")
  }
  check_columns(table, time, "table")
  values <- table[[time]]
  if (is_text(values) && !is.ordered(values)) {
    abort("{.field {time}} must hold dates, numbers or an ordered factor.")
  }
  check_values(values, time, row_text)(!is.na(values), "known")
  time
}

# The cells of some columns' `codes`, as a long table.
series_table <- function(codes, clock, cells) {
  units <- factor(match(clock$unit, clock$unit))
  data.frame(
    value = codes[cells], column = factor(cells[, 2]), unit = units[cells[, 1]],
    time = clock$time[cells[, 1]]
  )
}

series_fit <- function(codes, clock, control) {
  formula <- if (all(clock$unit == clock$unit[1])) {
    value ~ column + time
  } else {
    value ~ column + unit + time
  }
  suppressWarnings(suppressMessages(qb_complete(
    formula, series_table(codes, clock, which(!is.na(codes), TRUE)), ordered = "time",
    scale = FALSE,
    control = inner_control(control, tolerance = 2e-3, seed = control$seed)
  )))
}

# The `columns` that are fitted together, those of them that it `fills`, and their held-out
# `errors`.
chosen_series <- function(imputer) {
  clock <- if (is.null(imputer$model)) table_clock(imputer)
  if (is.null(clock)) {
    return(NULL)
  }
  codes <- table_codes(as.data.frame(imputer$table), imputer$columns)
  columns <- utils::head(persistent_columns(codes, clock, imputer$columns), most_series)
  if (!anyNA(codes[, columns])) {
    return(NULL)
  }
  held <- held_like_holes(codes, clock, imputer$control$seed)
  held[, -columns] <- FALSE
  hidden <- replace(codes, held, NA)
  cells <- which(held[, columns, drop = FALSE], TRUE)
  asked <- series_table(codes[, columns, drop = FALSE], clock, cells)
  guesses <- suppressMessages(
    stats::predict(series_fit(hidden[, columns, drop = FALSE], clock, imputer$control), asked)
  )
  rival <- rows_guesses(hidden, imputer)[, columns, drop = FALSE][cells]
  squares <- function(guesses) {
    tapply((guesses - asked$value)^2, factor(cells[, 2], seq_along(columns)), sum)
  }
  fills <- columns[which(squares(guesses) < 0.8 * squares(rival))]
  guessed <- replace(hidden, cbind(cells[, 1], columns[cells[, 2]]), guesses)
  errors <- held_errors(guessed, replace(codes, !held, NA), codes, imputer$columns)
  if (length(fills) > 0) list(columns = columns, fills = fills, errors = errors)
}

persistent_columns <- function(codes, clock, columns) {
  times <- xtfrm(clock$time)
  plain <- label_counts(columns) == 0 & lengths(pluck(columns, "part")) == 0 &
    !unlist(pluck(columns, "place")) %in% clock$place
  Filter(function(k) {
    rows <- which(!is.na(codes[, k]))
    cells <- c(
      cells_of(rows, match(clock$unit, unique(clock$unit))[rows]), list(value = codes[rows, k])
    )
    data <- new_cells(cells, lapply(cells$index, \(own) list(size = max(own))), "long")
    # Normal curves cannot keep a value that piles up, such as the zeros of rainfall.
    all(
      neighbour_likeness(data, 1, times)[1:2] > c(0.3, min(3, 0.5 * sqrt(length(unique(times)))))
    ) &&
      max(tabulate(match(cells$value, cells$value))) < 0.4 * length(rows)
  }, which(plain & colSums(!is.na(codes)) >= 10))
}

# Each column's own gaps, moved to another time, and as many single cells as make a tenth.
held_like_holes <- function(codes, clock, seed) {
  sorted <- order(match(clock$unit, clock$unit), clock$time)
  held <- is.na(codes)
  held[sorted, ] <- held[sorted[(seq_along(sorted) + length(sorted) %/% 3) %% length(sorted) + 1], ]
  shares <- colMeans(held)
  singles <- with_own_seed(other_seed(seed, 1), stats::runif(length(held)))
  held[, shares >= 0.4] <- FALSE
  wanted <- min(max(0.1, 8 / nrow(held)), 0.3)
  more <- rep(wanted - shares * (shares < 0.4), each = nrow(held))
  (held | singles < more) & !is.na(codes)
}

# What the normal model of the rows makes of the `codes`, by their first values.
rows_guesses <- function(codes, imputer) {
  layout <- value_layout(imputer$columns, codes)
  values <- model_values(codes, layout)[, normal_places(layout), drop = FALSE]
  model <- suitable_models(nrow(values), ncol(values))[1]
  fits <- fit_table_models(model, values, imputer$control)
  fills <- normal_fills(fits, codes, layout, imputer$control)
  fills[[1]][, !duplicated(layout$column), drop = FALSE]
}

# A column for each filling of the series' holes in some `rows`, one column after another.
series_fillings <- function(imputer, rows, times) {
  series <- imputer$series
  clock <- table_clock(imputer)
  codes <- table_codes(as.data.frame(imputer$table), imputer$columns[series$columns])
  fit <- series_fit(codes, clock, present_control(imputer))
  holes <- which(
    is.na(codes) & row(codes) %in% rows & series$columns[col(codes)] %in% series$fills, TRUE
  )
  asked <- series_table(codes, clock, holes)
  suppressMessages(
    if (is.null(times)) {
      cbind(stats::predict(fit, asked))
    } else {
      as.matrix(stats::simulate(fit, times, newdata = asked))
    }
  )
}
