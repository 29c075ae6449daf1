# Clicks: every cell counts, as 1 if it was clicked and as 0 if not (src/models/clicks/model.h).

click_settings <- function(settings, given) {
  refuse_settings("implicit", c(
    "a method other than \"vb\"" = given$method != "vb", "a given sigma" = !is.null(settings$sigma),
    noise = !is.null(given$noise), "scale = TRUE" = isTRUE(given$scale),
    "a rank of 0" = identical(settings$rank %||% settings$max_rank, 0L),
    bounds = !is.null(settings$bounds), "a prior's rate" = !is.null(settings$prior$rate)
  ))
  if (!given$alpha) settings$alpha <- "auto"
  replace(
    settings, c("implicit", "offsets", "scale", "noise"), list(TRUE, FALSE, FALSE, "shared")
  )
}

click_sentence <- paste(
  "A cell's score is near 1 for what the row is sure to click, and near 0 for most else.",
  "Scores rank the columns, and are not probabilities."
)

refuse_scores <- function(fit, what) {
  if (inherits(fit, "qb_clicks")) {
    abort("A fit of clicks gives scores that rank the columns, and has no {what}.")
  }
}

# One cell for each pair that was clicked. Its `value` is its count, and its `time` the latest.
merged_clicks <- function(data) {
  check_cells(data)(data$value >= 0, "a count of clicks, at least 0")
  cells <- own_fields(data)
  cells$value <- cells$value * (cells$frequency %||% 1)
  cells$frequency <- NULL
  if (min(cells$value, 1) == 0) cells <- cells_at(cells, cells$value > 0)
  keys <- cells$row + (cells$col - 1) * as.double(data$axes[[1]]$size)
  if (is.unsorted(keys, strictly = TRUE) && anyDuplicated(keys)) {
    sorted <- order(keys, cells$time %||% keys, na.last = FALSE)
    totals <- c(rowsum(cells$value[sorted], keys[sorted], reorder = FALSE))
    cells <- cells_at(cells, sorted[!duplicated(keys[sorted], fromLast = TRUE)])
    cells$value <- totals
  }
  data$frequency <- NULL
  data[c(names(cells), "count")] <- c(cells, length(cells$value))
  # A projection keeps its parent's columns.
  for (k in if (is.null(data$ignored)) 1:2 else 1) {
    data$axes[[k]][c("used", "counts")] <- mark_used(data$axes[[k]]["size"], cells[[k]])[-1]
  }
  data
}

# A busy line's cells weigh less, and its factors may be larger. Both have a mean of 1 in training.
click_norms <- function(counts) c(mean((counts + 1)^-0.5), mean(counts + 1))

click_lines <- function(counts, norms = click_norms(counts)) {
  list(weights = (counts + 1)^-0.5 / norms[1], widths = (counts + 1) / norms[2])
}

# The usual count adds a confidence of 1, and each doubling of a large one adds 1 more.
click_confidence <- function(counts, usual) log2(1 + counts / usual)

click_units <- function(sizes) list(rows = sizes[1], cols = sizes[2], centre = 0, scale = 1)

core_clicks <- function(data, usual, slots = cell_slots(data), sizes = used_sizes(data)) {
  c(slots, list(value = click_confidence(data$value, usual)), click_units(sizes))
}

click_problem <- function(data, settings, start = NULL, control = NULL) {
  sizes <- used_sizes(data)
  usual_rank <- min(128, max(1, min(sizes) %/% 2))
  ceiling <- rank_ceiling(settings, data, function(rank) 8 * sum(sizes) * rank, usual_rank)
  model <- c(lapply(list(rows = 1, cols = 2), function(k) click_lines(data$axes[[k]]$counts)), list(
    alpha = settings$alpha, ceiling = ceiling, fixed_rank = !is.null(settings$rank),
    units = click_units(sizes)
  ))
  if (can_start_clicks(start, settings$rank)) {
    kept <- seq_len(min(ceiling, factor_count(start$posterior)))
    sides <- stats::setNames(earlier_sides(start, data), c("u", "v"))
    part <- function(name) lapply(sides, function(side) t(side[[name]][kept, , drop = FALSE]))
    model$start <- part("factors")
    model$doubts <- c(
      part("covariance"), noise = start$settings$alpha / start$posterior$new_rows$precision
    )
  }
  usual <- stats::median(cell_sample(data)$value)
  held <- !is.null(data$shards)
  if (held) control$run$crew$ask("weigh_clicks", usual)
  list(
    maker = "click_job", input = if (!held) core_clicks(data, usual), held = held, model = model,
    usual = usual, shards = row_shards(data[names(data) != "time"], "vb", control),
    dealer = list(input = click_shard, model = click_shard_model, join = join_click_shards)
  )
}

# A fit of clicks never adds a component.
can_start_clicks <- function(start, rank) {
  if (is.null(start)) {
    return(FALSE)
  }
  count <- factor_count(start$posterior)
  if (count < (rank %||% 0)) {
    note("{.arg start} has {count} component{?s}, fewer than {.arg rank}, so it is not used.")
  }
  count >= (rank %||% 1)
}

# Lists settle long before the objective does.
click_control <- function(control) resolve_control(control, iterations = 100, tolerance = 5e-4)

fit_clicks <- function(data, settings, control, call, start = NULL) {
  if (is.null(data$shards)) data <- merged_clicks(data)
  if (data$count == 0) abort("Every count is 0, so there is no click to fit.")
  control <- resume_run(control, completion_identity(data, "vb", settings, control, start))
  if (settings$alpha == "auto" && !is.null(start$path)) settings$alpha <- start$settings$alpha
  path <- if (settings$alpha == "auto") chosen(control, "path", click_path(data, settings, control))
  if (!is.null(path)) settings$alpha <- best_click_alpha(path)
  problem <- click_problem(data, settings, start, control)
  data$sample <- NULL
  control <- click_control(control)
  optimum <- optimise_job(problem, control)
  posterior <- click_posterior(optimum, problem, data)
  judged <- list(model = list(fixed_rank = TRUE, alpha = 1, detection = 0))
  result <- list(
    posterior = posterior, components = completion_components(posterior, judged, data, control),
    control = control, trace = trace_frame(optimum$trace, colnames(optimum$trace)),
    converged = optimum$converged
  )
  whole <- with_cold_lines(result, data)
  fit <- new_lowrank_fit(
    c("qb_clicks", "qb_completion"), verb_call(call, "qb_complete"), "vb", settings, whole$data,
    whole$result
  )
  fit$path <- path %||% if (identical(start$settings$alpha, settings$alpha)) start$path
  with_cold_components(fit)
}

# A row with no clicks is like the mean row, and a column with none scores 0.
click_posterior <- function(optimum, problem, data, alpha = problem$model$alpha) {
  model <- problem$model
  precision <- alpha / optimum$trace[[nrow(optimum$trace), "sigma"]]^2
  side <- function(lines, prior_mean, counts) {
    width <- click_lines(0, click_norms(counts))$widths
    list(
      factors = cbind(lines$factors, prior_mean, deparse.level = 0), offsets = NULL,
      covariance = cbind(lines$covariance, width * c(lines$scales))
    )
  }
  rows <- side(optimum$rows, rowMeans(optimum$rows$factors), data$axes[[1]]$counts)
  cols <- side(optimum$cols, double(nrow(optimum$cols$factors)), data$axes[[2]]$counts)
  cols$weights <- t(c(model$cols$weights, 1))
  cols$scales <- t(c(cavity_scales(optimum, model, precision), 1))
  new_rows <- list(
    gram = optimum$gram, scales = c(optimum$rows$scales), precision = precision,
    usual = problem$usual, norms = click_norms(data$axes[[1]]$counts)
  )
  arrays <- list(draws = 1L, rows = rows, cols = cols, new_rows = new_rows)
  new_factor_posterior(arrays, c("qb_independent", "qb_variational"), 0, 1, list())
}

# An unseen cell was fitted as a 0, which pulled its own score down. This undoes the pull that a
# column's cells have on average.
cavity_scales <- function(optimum, model, precision) {
  kept <- function(of_rows, of_cols) {
    leverage <- drop(crossprod(of_cols, of_rows %*% model$rows$weights)) / ncol(of_rows)
    pmax(1 - precision * model$cols$weights * leverage, 0.1)
  }
  1 / kept(optimum$rows$covariance, optimum$cols$factors^2) /
    kept(optimum$rows$factors^2, optimum$cols$covariance)
}

projected_clicks <- function(fit, data, control) {
  law <- fit$posterior$new_rows
  slots <- cell_slots(data)
  needed <- sort(unique(slots$col))
  cols <- select_slots(fit$posterior$cols, needed)
  slots$col <- match(slots$col, needed)
  counts <- data$axes[[1]]$counts
  model <- c(law[c("gram", "scales", "precision")], cols[c("factors", "covariance")], list(
    rows = click_lines(counts, law$norms),
    cols = list(weights = c(cols$weights), widths = rep(1, length(needed)))
  ))
  cells <- core_clicks(data, law$usual, slots, c(length(counts), length(needed)))
  list(rows = cpp_click_project(cells, model, control)[c("factors", "covariance")])
}
