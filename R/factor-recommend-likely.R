# Ranking by the chance of being both chosen and liked.

likely_columns <- function(fit, request, n, liked, chosen) {
  if (isTRUE(engine_of(fit)$merges_repeats)) {
    return(best_columns(fit, request, n, "mean"))
  }
  liked <- liked_value(fit, liked)
  chosen <- chosen %||% chosen_fit(fit)
  if (!inherits(chosen, "qb_clicks")) { # family: the argument's type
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
    return(check_level(liked, "liked", fit$data$outcomes))
  }
  if (fit$settings$scale) abort("The columns have their own units, so give {.arg liked}.")
  fit$data$description$mean
}

chosen_fit <- function(fit) {
  pattern <- parent_pattern(fit$data) %||% abort(
    "This fit does not hold the cells that it was trained on. Give a fit of them as {.arg chosen}."
  )
  columns <- fit$data$axes[[2]]
  data <- new_cells(
    c(pattern["index"], list(value = rep(1, length(pattern$index[[1]])))),
    list(list(size = pattern$rows), list(size = columns$size, labels = columns$labels)), "sparse"
  )
  request <- choose_engine("qb_complete", 2, "implicit")
  given <- list(offsets = FALSE, prior = qb_prior_lowrank())
  settings <- completion_settings(given, request$family, engine_of(request))
  request <- c(request, list(
    data = data, method = "vb", settings = with_mode_settings(settings, data, given),
    call = fit$call
  ))
  suppressMessages(fit_factors(request, inner_control(present_control(fit), seed = fit$seed)))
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
  asked <- which(replace(logical(lines), request$slots$index[[1]], TRUE)[slots$index[[1]]])
  asked <- asked[map[slots$index[[2]][asked]] < prior_slot]
  clicks <- merged_clicks(list(
    index = list(slots$index[[1]][asked], columns$used[map[slots$index[[2]][asked]]]),
    value = rep(chosen$posterior$new_rows$usual, length(asked)),
    axes = list(list(size = lines), columns), ignored = list()
  ))
  posterior <- chosen$posterior
  rows <- select_slots(posterior$modes[[1]], ncol(posterior$modes[[1]]$factors))
  if (clicks$count > 0) {
    rows$factors <- cbind(projected_clicks(chosen, clicks, control)$rows$factors, rows$factors)
  }
  posterior$modes[[1]] <- rows["factors"]
  request$slots <- cells_of(
    axis_slots(clicks$axes[[1]], request$slots$index[[1]]), map[request$slots$index[[2]]]
  )
  list(posterior = posterior, request = request)
}
