# Clicks: every cell counts, as 1 if it was clicked and as 0 if not (src/models/clicks/model.h).

engines$clicks <- function() {
  list(
    verb = "qb_complete", takes_tensors = FALSE, class = c("qb_clicks", "qb_completion"),
    title = "Ranking from clicks", subject = "A fit of clicks", families = "implicit",
    takes = c("weights", "time", "covariates", "pattern", "start", "cluster", "shards"),
    advice = "Leave it out.", can = c("project", "recommend", "similar"),
    merges_repeats = TRUE, defaults = list(alpha = "auto"), fixed = list(offsets = FALSE),
    rank_sentence =
      "It uses {x$rank} component{?s}. That follows the temperature, and is no finding.",
    highest_rank = shorter_side,
    admit = admit_clicks, identity = cells_identity, prepare = with_started_alpha,
    path = function(request, control) click_path(request$data, request$settings, control),
    best_alpha = best_click_alpha,
    problem = function(request, control) {
      click_problem(request$data, request$settings, request$start, control)
    },
    arrays = click_arrays, read = read_clicks,
    project = project_completion, project_rows = projected_clicks,
    finish = list(without_sample, with_cold_lines, with_cold_components)
  )
}

admit_clicks <- function(request) {
  if (identical(request$settings$rank %||% request$settings$max_rank, 0L)) {
    abort("A fit of clicks does not take a rank of 0.")
  }
  if (!on_workers(request$data)) request$data <- merged_clicks(with_events(request$data))
  if (request$data$count == 0) abort("Every count is 0, so there is no click to fit.")
  request
}

# A start that chose its own temperature hands it on.
with_started_alpha <- function(request, control) {
  start <- request$start
  if (request$settings$alpha == "auto" && !is.null(start$path)) {
    request$settings$alpha <- start$settings$alpha
  }
  if (identical(start$settings$alpha, request$settings$alpha)) request$path <- start$path
  request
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
  if (can_start_clicks(start, settings$rank, data)) {
    kept <- seq_len(min(ceiling, factor_count(start$posterior)))
    sides <- stats::setNames(earlier_sides(start, data), c("u", "v"))
    part <- function(name) lapply(sides, function(side) t(side[[name]][kept, , drop = FALSE]))
    model$start <- part("factors")
    model$start_variances <- c(
      part("covariance"), noise = start$settings$alpha / start$posterior$new_rows$precision
    )
  }
  usual <- stats::median(cell_sample(data)$value)
  if (on_workers(data)) control$run$crew$ask("weigh_clicks", usual)
  list(
    maker = "click_job", input = if (!on_workers(data)) core_clicks(data, usual), model = model,
    on_workers = on_workers(data), units = model$units, counts = pluck(data$axes, "counts"),
    # Lists settle long before the objective does.
    sweeps = 100, tolerance = 5e-4, class = c("qb_independent", "qb_variational"),
    has_noise = FALSE,
    usual = usual, shards = row_shards(data[names(data) != "time"], "vb", control),
    dealer = list(input = click_shard, model = click_shard_model, join = join_click_shards)
  )
}

# By a fifth, after which it may need more components than it has.
has_outgrown <- function(start, data) data$count > 1.2 * start$nobs

# The sweeps never add a component.
can_start_clicks <- function(start, rank, data) {
  if (is.null(start) || has_neighbours(start$posterior) || has_outgrown(start, data)) {
    return(FALSE)
  }
  count <- factor_count(start$posterior)
  if (count < (rank %||% 0)) {
    note("{.arg start} has {count} component{?s}, fewer than {.arg rank}, so it is not used.")
  }
  count >= (rank %||% 1)
}

click_arrays <- function(result, problem) {
  replace(result, "posterior", list(click_posterior(result, problem)))
}

read_clicks <- function(run, problem, request) {
  judged <- list(model = list(fixed_rank = TRUE, alpha = 1, detection = 0))
  run$components <- completion_components(run$posterior, judged, request$data, run$control)
  run
}

# A row with no clicks is like the mean row, and a column with none scores 0.
click_posterior <- function(optimum, problem, alpha = problem$model$alpha) {
  model <- problem$model
  precision <- alpha / optimum$trace[[nrow(optimum$trace), "sigma"]]^2
  side <- function(lines, prior_mean, counts) {
    width <- click_lines(0, click_norms(counts))$widths
    list(
      factors = cbind(lines$factors, prior_mean, deparse.level = 0), offsets = NULL,
      covariance = cbind(lines$covariance, width * c(lines$scales))
    )
  }
  rows <- side(optimum$rows, rowMeans(optimum$rows$factors), problem$counts[[1]])
  cols <- side(optimum$cols, double(nrow(optimum$cols$factors)), problem$counts[[2]])
  cols$weights <- t(c(model$cols$weights, 1))
  cols$scales <- t(c(cavity_scales(optimum, model, precision), 1))
  new_rows <- list(
    gram = optimum$gram, scales = c(optimum$rows$scales), precision = precision,
    usual = problem$usual, norms = click_norms(problem$counts[[1]])
  )
  list(draws = 1L, modes = list(rows, cols), new_rows = new_rows)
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
  needed <- sort(unique(slots$index[[2]]))
  cols <- select_slots(fit$posterior$modes[[2]], needed)
  slots$index[[2]] <- match(slots$index[[2]], needed)
  counts <- data$axes[[1]]$counts
  model <- c(law[c("gram", "scales", "precision")], cols[c("factors", "covariance")], list(
    rows = click_lines(counts, law$norms),
    cols = list(weights = c(cols$weights), widths = rep(1, length(needed)))
  ))
  cells <- core_clicks(data, law$usual, slots, c(length(counts), length(needed)))
  list(rows = cpp_click_project(cells, model, control)[c("factors", "covariance")])
}
