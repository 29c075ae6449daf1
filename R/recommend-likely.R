# Ranking by the chance of being both chosen and liked.

likely_columns <- function(fit, request, n, liked, chosen) {
  if (inherits(fit, "qb_clicks")) {
    return(best_columns(fit, request, n, "mean"))
  }
  liked <- liked_value(fit, liked)
  chosen <- chosen %||% chosen_fit(fit)
  if (!inherits(chosen, "qb_clicks")) {
    refuse_argument(chosen, "chosen", "a fit of clicks, as from qb_complete(~ user + item, data)")
  }
  control <- present_control(fit)
  choices <- choices_of(check_observations(fit$data), request, check_fit(chosen), control)
  search <- column_search(choices$posterior, choices$request, "mean", NA, control)
  rescore <- function(slots, scores) pmax(scores, 0) * chance_at_least(fit, slots, liked)
  # A chance is at most 1, so no column beats its own score of being chosen.
  settled <- function(shortlist, places, least) shortlist$scores[nrow(shortlist$scores), ] <= least
  reranked_columns(request$slots, n, search, rescore, settled)
}

liked_value <- function(fit, liked) {
  if (!is.null(liked)) {
    return(check_level(liked, "liked", fit$data$levels))
  }
  if (fit$settings$scale) abort("The columns have their own units, so give {.arg liked}.")
  fit$data$description$mean
}

# Which cells the training data observed, without their IDs or values. A projection keeps it.
parent_pattern <- function(data) {
  if (!is.null(data$ignored)) {
    return(data$parent)
  }
  if (is.null(data$shards)) c(data[c("row", "col")], rows = data$axes[[1]]$size)
}

chosen_fit <- function(fit) {
  pattern <- parent_pattern(fit$data) %||% abort(
    "This fit does not hold the cells that it was trained on. Give a fit of them as {.arg chosen}."
  )
  columns <- fit$data$axes[[2]]
  data <- new_cells(
    c(pattern, list(value = rep(1, length(pattern$row)))),
    list(list(size = pattern$rows), list(size = columns$size, labels = columns$labels)), "sparse"
  )
  settings <- completion_settings(NULL, NULL, "auto", NULL, FALSE, qb_prior_lowrank())
  control <- inner_control(present_control(fit), seed = fit$seed)
  suppressMessages(fit_clicks(data, c(settings, implicit = TRUE), control, fit$call))
}

# The request's rows, projected on the fit of clicks by the cells that they observed.
choices_of <- function(data, request, chosen, control) {
  columns <- chosen$data$axes[[2]]
  prior_slot <- length(columns$used) + 1L
  same <- identical(columns[c("labels", "used")], data$axes[[2]][c("labels", "used")])
  map <- if (same) seq_along(columns$used) else earlier_slots(columns, data$axes[[2]], "chosen")
  map <- c(map, prior_slot)
  slots <- cell_slots(data)
  lines <- length(data$axes[[1]]$used) + 1L
  asked <- which(replace(logical(lines), request$slots$row, TRUE)[slots$row])
  asked <- asked[map[slots$col[asked]] < prior_slot]
  clicks <- merged_clicks(list(
    row = slots$row[asked], col = columns$used[map[slots$col[asked]]],
    value = rep(chosen$posterior$new_rows$usual, length(asked)),
    axes = list(list(size = lines), columns), ignored = list()
  ))
  posterior <- chosen$posterior
  rows <- select_slots(posterior$rows, ncol(posterior$rows$factors))
  if (clicks$count > 0) {
    rows$factors <- cbind(projected_clicks(chosen, clicks, control)$rows$factors, rows$factors)
  }
  posterior$rows <- rows["factors"]
  request$slots <- list(
    row = axis_slots(clicks$axes[[1]], request$slots$row), col = map[request$slots$col]
  )
  list(posterior = posterior, request = request)
}
