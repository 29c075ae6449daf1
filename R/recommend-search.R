# Finding each row's best columns.
#
# A request has the `slots` of its rows and of its columns, two lists of `excluded` cells, and for
# each axis the `places` that those cells' lines have among the slots, or 0. The answer has the
# matrices `columns`, of such places or 0, and `scores`, with a column for each row.

# For the `rows`' slots and the first `cols` columns, less the cells at the given places among them.
square_request <- function(rows, cols, seen_rows, seen_cols) {
  list(
    slots = list(row = rows, col = seq_len(cols)), places = list(seq_along(rows), seq_len(cols)),
    excluded = list(list(row = seen_rows, col = seen_cols), list(row = integer(), col = integer()))
  )
}

best_columns <- function(fit, request, n, by, level = 0.8, liked = NULL, chosen = NULL) {
  if (by == "likely") {
    return(likely_columns(fit, request, n, liked, chosen))
  }
  search <- linked_search(fit$posterior, request, by, level, present_control(fit))
  if (!has_levels(fit)) {
    best <- search(seq_along(request$slots$row), n)
    return(replace(best, "scores", list(bounded(best$scores, fit$settings$bounds))))
  }
  rescore <- function(slots, eta) {
    if (by == "mean") {
      return(response_means(fit, slots))
    }
    value_at(eta, cell_thresholds(fit$posterior, slots), fit$data$levels)
  }
  settled <- function(shortlist, places, least) {
    matrixStats::colMaxs(places) <= nrow(shortlist$scores) / 2
  }
  reranked_columns(request$slots, n, search, rescore, settled)
}

# A function that finds the `count` best columns, by the predictor, for some of the request's rows.
column_search <- function(posterior, request, by, level, control) {
  slots <- request$slots
  units <- lapply(cell_units(posterior, slots$col), rep_len, length(slots$col))
  needed <- c("factors", "offsets", "unseen", if (by != "mean") "covariance")
  posterior[c("rows", "cols")] <- lapply(posterior[c("rows", "cols")], function(side) {
    side[intersect(needed, names(side))]
  })
  posterior$rows <- select_slots(posterior$rows, slots$row)
  if (by != "draw" && identical(slots$col, seq_len(ncol(posterior$cols$factors) - 1))) {
    # Ruling the prior's slot out is far cheaper than copying all the others.
    units <- Map(c, units, c(-Inf, 1))
  } else {
    posterior$cols <- select_slots(posterior$cols, slots$col)
  }
  if (by == "draw") posterior <- draw_factors(posterior, picked_draws(posterior, 1L), control)
  probability <- switch(by, lower = (1 - level) / 2, upper = (1 + level) / 2, NaN)
  ranking <- list(
    probability = probability, deviate = stats::qnorm(probability), centres = units$centre,
    scales = units$scale
  )
  function(rows, count) {
    places <- request$places
    if (length(rows) < length(slots$row)) {
      posterior$rows <- select_slots(posterior$rows, rows)
      places[[1]] <- match(places[[1]], rows, 0L)
    }
    cpp_best_columns(posterior, c(ranking, count = count), request$excluded, places, control)
  }
}

# Ranks a shortlist from `search` by `rescore(slots, scores)`. A row's shortlist grows until it is
# `settled(shortlist, places, least)`, given the `places` of its best `n` and their `least` score.
reranked_columns <- function(slots, n, search, rescore, settled) {
  open <- rep(TRUE, length(slots$row))
  best <- list(columns = matrix(0, n, length(open)), scores = matrix(0, n, length(open)))
  count <- ceiling(2.5 * n)
  while (any(open)) {
    count <- min(4 * count, length(slots$col))
    rows <- which(open)
    each_block(length(rows), 4 * count, function(block) {
      part <- rows[block]
      shortlist <- search(part, count)
      found <- which(shortlist$columns > 0)
      cells <- list(
        row = slots$row[part[(found - 1) %/% count + 1]], col = slots$col[shortlist$columns[found]]
      )
      scores <- replace(shortlist$scores, found, rescore(cells, shortlist$scores[found]))
      sorted <- matrix(order(col(scores), -scores), count)[seq_len(n), , drop = FALSE]
      best$columns[, part] <<- shortlist$columns[c(sorted)]
      best$scores[, part] <<- scores[c(sorted)]
      open[part] <<- count < length(slots$col) & shortlist$columns[count, ] > 0 &
        !settled(shortlist, (sorted - 1) %% count + 1, scores[sorted[n, ]])
    })
  }
  best
}
