# Choosing a recipe (R/engine-neighbours-model.R) on held-out clicks.

# Unless `max_rank` allows more, a basis has at most so many directions, and so many entries.
usual_most_rank <- 512
most_basis_entries <- 1.1e7

# Returns the `recipe`, the `path` of what was tried, and the last basis as a `start`.
chosen_recipe <- function(data, settings, usual, control) {
  ceiling <- basis_ceiling(settings, data)
  recipe <- replace(usual_recipe, "rank", min(ceiling, settings$rank %||% usual_recipe$rank))
  split <- if (!is.null(data$events)) split_at_date(data, 0.1)
  trial <- click_trial(data, split, control)
  pooled <- if (is.null(trial$horizon)) pooled_trend(split)
  if (is.null(trial)) {
    note("Too few rows have several clicks to choose settings by, so the usual ones are taken.")
    recipe$habit <- mean(data$value > min(data$value))
    return(list(recipe = replace(recipe, names(pooled), pooled)))
  }
  trial <- c(trial, list(usual = usual, control = control, record = new.env()))
  trial$choices <- recipe_choices(trial)
  best <- best_balance(trial, recipe)
  if (!is.null(data$events)) best <- best_along(trial, best, "span", c(100, 30, 10, 3), TRUE)
  best <- best_along(trial, best, "rarity", best$recipe$rarity + c(-0.15, 0.15))
  if (is.null(settings$rank)) best <- best_rank(trial, best, ceiling)
  best <- at_least_popularity(trial, best)
  recipe <- replace(with_habits(trial, best), names(pooled), pooled)
  # The noise stays as it was found, while the held-out clicks add to the signal.
  recipe$shrinkage <- recipe$shrinkage * trial$train$count / data$count
  list(
    recipe = recipe, path = trial$record$path,
    start = list(vectors = best$fitted$basis$vectors, columns = trial$train$axes[[2]]$used)
  )
}

basis_ceiling <- function(settings, data) {
  sizes <- used_sizes(data)
  usual <- max(
    1, min(min(sizes), usual_most_rank, max(usual_recipe$rank, most_basis_entries %/% sizes[2]))
  )
  rank_ceiling(settings, data, function(rank) 6 * sum(sizes) * rank, usual)
}

recipe_choices <- function(trial) {
  choices <- list(
    shrinkage = shrinkages, fame = seq(-0.3, 0.2, 0.05), boost = c(0, 0.15, 0.3, 0.6),
    popularity = c(1e-3, 0.03, 0.1, 0.3, 1, 3)
  )
  if (is.null(trial$horizon)) {
    return(choices)
  }
  c(trend_choices(trial$horizon), choices)
}

trend_choices <- function(horizon) list(trend = seq(0, 1.5, 0.25), trend_span = horizon * 2^(-3:1))

# Where few rows span the date, as with short visits, the trend is the one that best predicts the
# later clicks of all rows together. It must raise their log likelihood by more than chance would.
# Nothing shows what a row wants after a long absence, so this trend is only for current rows.
pooled_trend <- function(split) {
  if (is.null(split)) {
    return(NULL)
  }
  columns <- split$train$axes[[2]]
  later <- tabulate(match(split$late_columns, columns$used), length(columns$used))
  choices <- trend_choices(split$horizon)
  fits <- vapply(choices$trend_span, function(span) {
    weights <- columns$counts * outer(column_trends(split$train, span), choices$trend, `^`)
    colSums(later * log(proportions(weights, 2)))
  }, choices$trend)
  best <- arrayInd(which.max(fits), dim(fits))
  if (max(fits) > fits[1] + 3) stats::setNames(Map(`[`, choices, best), c("fashion", "trend_span"))
}

# The best weights for a recipe's graph and queries. `fitted` may hand it the graph and its basis.
tried_recipe <- function(trial, recipe, fitted = NULL, start = NULL) {
  if (is.null(fitted)) {
    graph <- click_graph(trial$train, recipe$balance, trial$usual)
    fitted <- list(graph = graph, basis = click_basis(graph, recipe$rank, trial$control, start))
  }
  shortlist <- shortlist_of(trial, trial$request, fitted, recipe, trial$usual, trial$control)
  # Making up for the pull goes with other values of the rest, so each way is followed apart.
  ways <- lapply(
    0:1,
    function(unpull) best_on_shortlist(shortlist, replace(recipe, "unpull", unpull), trial$choices)
  )
  best <- in_chances(ways[[which.max(vapply(ways, function(way) mean(way$gains), 0))]], shortlist)
  steps <- NROW(trial$record$path)
  trial$record$path <- rbind(trial$record$path, data.frame(
    trial = steps + 1, loss = 1 - mean(best$gains),
    best$recipe[c("balance", "rank", "shrinkage", "span")]
  ))
  c(best, list(fitted = fitted))
}

# Large and sparse catalogues do best near the graph filters' balance of 1/2 (Shen and others 2021),
# and small, dense ones near Steck's (2019) 0. A large search goes down only while that gains.
best_balance <- function(trial, recipe) {
  if (!is.null(trial$horizon)) recipe[c("trend", "trend_span")] <- list(0.5, trial$horizon / 2)
  best <- tried_recipe(trial, recipe)
  for (balance in c(0.2, 0)) {
    rival <- tried_recipe(trial, replace(best$recipe, "balance", balance))
    if (mean(rival$gains) > mean(best$gains)) best <- rival else if (is_large(trial$train)) break
  }
  if (best$recipe$balance != 0.2) {
    return(best)
  }
  # The best lies between the other two, near the top of the parabola through all three.
  path <- trial$record$path
  curve <- solve(outer(path$balance, 0:2, `^`), path$loss)
  top <- replace(best$recipe, "balance", -curve[2] / (2 * curve[3]))
  rival <- tried_recipe(trial, top, start = best$fitted$basis$vectors)
  if (mean(rival$gains) > mean(best$gains)) rival else best
}

is_large <- function(data) data$count > 2e5

# With `ordered` values it stops at the first that does not gain.
best_along <- function(trial, best, name, values, ordered = FALSE) {
  for (value in values) {
    rival <- tried_recipe(trial, replace(best$recipe, name, value), best$fitted)
    gained <- is_clear_gain(rival$gains, best$gains)
    if (gained) best <- rival
    if (gained != ordered) break
  }
  best
}

# The whole basis is nearer to the exact posterior mean, so it stands unless it clearly loses.
best_rank <- function(trial, best, ceiling) {
  if (best$recipe$rank >= ceiling) {
    return(best)
  }
  rival <- tried_recipe(
    trial, replace(best$recipe, "rank", ceiling), start = best$fitted$basis$vectors
  )
  if (is_clear_gain(best$gains, rival$gains)) best else rival
}

# The bestsellers stand unless the model, whose settings were chosen on these very clicks, beats
# them by two standard errors.
at_least_popularity <- function(trial, best) {
  plain <- replace(best$recipe, "popularity", 1e4)
  # The lists follow no direction, so one is enough.
  fitted <- best$fitted
  fitted$basis[c("vectors", "values")] <- list(
    fitted$basis$vectors[1, , drop = FALSE], fitted$basis$values[1]
  )
  shortlist <- shortlist_of(trial, trial$request, fitted, plain, trial$usual, trial$control)
  popular <- best_on_shortlist(
    shortlist, plain, trial$choices[startsWith(names(trial$choices), "trend")]
  )
  change <- best$gains - popular$gains
  if (isTRUE(mean(change) > 2 * stats::sd(change) / sqrt(length(change)))) {
    return(best)
  }
  note("Nothing clearly beat the most popular columns on held-out first clicks, so those lead.")
  c(in_chances(popular, shortlist), best["fitted"])
}

# Scales the scores so that those of the shortlists add up to their held-out clicks.
in_chances <- function(best, shortlist) {
  best$recipe$unit <- best$recipe$unit * shortlist_unit(shortlist, best$recipe)
  best
}

with_habits <- function(trial, best) {
  recipe <- best$recipe
  if (is.null(trial$repeats)) {
    return(recipe)
  }
  recipe$habit <- 0.1 / recipe$unit
  shortlist <- shortlist_of(
    trial$repeats, trial$repeats$request, best$fitted, recipe, trial$usual, trial$control
  )
  choices <- list(habit = c(0, 2^(-4:4)) * recipe$habit)
  if (!is.null(trial$horizon)) choices$fading <- c(0, 0.25, 0.5, 1)
  best_on_shortlist(shortlist, recipe, choices)$recipe
}
