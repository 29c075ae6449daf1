# Finding each row's best columns.
#
# A request has the `slots` of its rows and of its columns, two lists of `excluded` cells, and for
# each axis the `places` that those cells' lines have among the slots, or 0. The answer has the
# matrices `columns`, of such places or 0, and `scores`, with a column for each row.

# For the `rows`' slots and the first `cols` columns, less the cells at the given places among them.
square_request <- function(rows, cols, seen_rows, seen_cols) {
  list(
    slots = cells_of(rows, seq_len(cols)), places = list(seq_along(rows), seq_len(cols)),
    excluded = list(cells_of(seen_rows, seen_cols), cells_of(integer(), integer()))
  )
}

# A function that finds the `count` best columns, by the predictor, for some of the request's rows.
column_search <- function(posterior, request, by, level, control) {
  if (has_neighbours(posterior)) {
    return(neighbour_search(posterior, request, by, level, control))
  }
  slots <- request$slots
  # A row's own units change no order, and are applied last.
  row_units <- posterior$modes[[1]][c("centres", "scales")]
  posterior$modes[[1]]$scales <- NULL
  units <- lapply(cell_units(posterior, slots), rep_len, length(slots$index[[2]]))
  needed <- c("factors", "offsets", "unseen", if (by != "mean") "covariance")
  posterior$modes <- lapply(posterior$modes, function(side) {
    side[intersect(needed, names(side))]
  })
  posterior$modes[[1]] <- select_slots(posterior$modes[[1]], slots$index[[1]])
  every_column <- seq_len(ncol(posterior$modes[[2]]$factors) - 1)
  if (by != "draw" && identical(slots$index[[2]], every_column)) {
    # Ruling the prior's slot out is far cheaper than copying all the others.
    units <- Map(c, units, c(-Inf, 1))
  } else {
    posterior$modes[[2]] <- select_slots(posterior$modes[[2]], slots$index[[2]])
  }
  if (by == "draw") posterior <- draw_factors(posterior, picked_draws(posterior, 1L), control)
  probability <- switch(by, lower = (1 - level) / 2, upper = (1 + level) / 2, NaN)
  # As normal_interval() has it, so that the scores are its ends to the last digit.
  deviate <- sign(probability - 0.5) * stats::qnorm((1 + level) / 2)
  ranking <- list(
    probability = probability, deviate = deviate, centres = units$centre, scales = units$scale
  )
  function(rows, count) {
    places <- request$places
    if (length(rows) < length(slots$index[[1]])) {
      posterior$modes[[1]] <- select_slots(posterior$modes[[1]], rows)
      places[[1]] <- match(places[[1]], rows, 0L)
    }
    best <- cpp_best_columns(
      posterior, c(ranking, count = count), request$excluded, places, control
    )
    if (is.null(row_units$scales)) {
      return(best)
    }
    lines <- rep(slots$index[[1]][rows], each = count)
    replace(best, "scores", list(row_units$centres[lines] + row_units$scales[lines] * best$scores))
  }
}
