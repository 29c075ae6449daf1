# Scoring recipes (R/engine-neighbours-model.R) on held-out clicks.
#
# A *trial* has the `train`ing clicks and a `request` for some rows' lists. Most settings only weigh
# terms that are the same for every recipe. So those terms are found once for a *shortlist* of each
# row's columns, on which a recipe is then scored in a few milliseconds.

shortlist_length <- 80

shrinkages <- 2^(-1:5)

# With `time`, the `split` at a date stands if enough rows have clicks on both sides. Otherwise each
# row's latest clicks are held out, and without `time` a random fifth of them.
click_trial <- function(data, split, control) {
  dated <- length(unique(split$test$index[[1]])) >= 200
  if (!dated) {
    held <- held_out_clicks(data, control$seed, latest = !is.null(data$events))
    if (length(held) < 20) {
      return(NULL)
    }
    split <- split_data(data, held, control)
  }
  list(
    train = split$train, request = held_out_request(split$train, split$test),
    horizon = if (dated) split$horizon,
    repeats = repeat_trial(if (dated) split else with_thinned_counts(split, control$seed))
  )
}

# The `train` and the `request` of lists that leave nothing out.
repeat_trial <- function(split) {
  if (cell_count(split$again) < 20) {
    return(NULL)
  }
  wanted <- joined_cells(lapply(split[c("test", "again")], `[`, "index"))
  request <- held_out_request(split$train, wanted)
  request[c("excluded", "repeats")] <- list(rep(request$excluded[2], 2), TRUE)
  list(train = split$train, request = request)
}

# With no date to split at, a fifth of each pair's repeats are taken to come `again`.
with_thinned_counts <- function(split, seed) {
  values <- split$train$value
  counts <- pmin(round(values / min(values)), 1e6)
  later <- with_own_seed(seed, stats::rbinom(length(counts), counts - 1, 0.2))
  split$train$value <- values * (1 - later / counts)
  replace(split, "again", list(cells_at(split$train["index"], which(later > 0))))
}

# `fitted` has a `graph` of the trial's clicks and its `basis`.
shortlist_of <- function(trial, request, fitted, recipe, usual, control) {
  posterior <- neighbour_posterior(trial$train, fitted$graph, fitted$basis, recipe, usual, control)
  rows <- request$slots$index[[1]]
  count <- min(shortlist_length, length(request$slots$index[[2]]))
  columns <- column_search(posterior, request, "mean", NA, control)(seq_along(rows), count)$columns
  cells <- cells_of(rep(rows, each = count), pmax(as.integer(columns), 1L))
  filters <- lapply(shrinkages, function(shrinkage) {
    click_filter(fitted$basis, replace(recipe, c("shrinkage", "boost"), list(shrinkage, 0)))
  })
  weights <- cbind(do.call(cbind, pluck(filters, "beyond")), filters[[1]]$whole > 0)
  parts <- list(u = posterior$modes[[1]]$factors, v = fitted$basis$vectors, filters = weights)
  c(fitted, wanted_places(columns, request), list(
    columns = as.integer(columns), control = control, count = count, train = trial$train,
    usual = usual,
    hops = cell_hops(posterior$neighbours, cells, 3, control),
    products = cpp_filtered_products(parts, cells, control),
    squares = filtered_squares(fitted$basis, weights, control),
    sizes = posterior$neighbours$sizes[rows],
    had = if (isTRUE(request$repeats)) query_places(posterior$neighbours$queries, cells),
    memo = new.env()
  ))
}

# The `hits` among the places of the shortlists, and each row's greatest gain, in `ideals`.
wanted_places <- function(columns, request) {
  wanted <- tabulate(request$wanted$index[[1]], ncol(columns))
  ideals <- cumsum(1 / log2(1 + seq_len(list_length)))[pmin(wanted, list_length)]
  list(hits = which(list_hits(columns, request)), ideals = ideals)
}

# Each cell's place among the queries' entries, or NA.
query_places <- function(queries, cells) {
  rows <- rep(seq_along(diff(queries$p)), diff(queries$p))
  size <- as.double(length(queries$p))
  match(cells$index[[1]] + cells$index[[2]] * size, rows + (queries$i + 1) * size)
}

remembered <- function(shortlist, key, value) {
  key <- toString(key)
  shortlist$memo[[key]] <- shortlist$memo[[key]] %||% value
}

# As cpp_shortlist_gains() takes them.
shortlist_weights <- function(shortlist, recipe) {
  train <- shortlist$train
  counts <- train$axes[[2]]$counts
  filter <- click_filter(shortlist$basis, recipe)
  mix <- c(shrinkages == recipe$shrinkage, filter$whole[1] * recipe$boost / (1 + recipe$boost))
  trends <- remembered(shortlist, recipe$trend_span, column_trends(train, recipe$trend_span))
  lifts <- column_lifts(
    counts, own_weights(shortlist$graph, filter, drop(shortlist$squares %*% mix)), trends, recipe
  )
  terms <- remembered(
    shortlist, recipe[c("shrinkage", "boost")],
    drop(shortlist$products %*% mix + shortlist$hops %*% c(filter$hops, 0, 0)[1:3])
  )
  weights <- list(terms = terms, lifts = lifts, bases = column_bases(counts, trends, recipe))
  if (!is.null(shortlist$had)) {
    habits <- remembered(shortlist, c("habits", recipe[c("fading", "trend", "trend_span")]), {
      habits <- click_queries(
        train, list(counts = counts, trends = trends), recipe, shortlist$usual
      )$habits
      replace(habits[shortlist$had], is.na(shortlist$had), 0)
    })
    weights$repeats <- recipe$unit * recipe$habit * habits
  }
  weights
}

# Each row's NDCG.
shortlist_gains <- function(shortlist, recipe) {
  weights <- shortlist_weights(shortlist, recipe)
  cpp_shortlist_gains(shortlist, weights, list_length, shortlist$control) / shortlist$ideals
}

# What the recipe's scores must be multiplied by to add up to the hits.
shortlist_unit <- function(shortlist, recipe) {
  weights <- shortlist_weights(shortlist, recipe)
  listed <- which(shortlist$columns > 0)
  columns <- shortlist$columns[listed]
  sizes <- rep(shortlist$sizes, each = shortlist$count)[listed]
  scores <- weights$terms[listed] * weights$lifts[columns] + sizes * weights$bases[columns]
  max(length(shortlist$hits), 1) / positive_scale(sum(pmax(scores, 0)))
}

# A change must gain half the standard error of that gain, or chance would choose most settings.
is_clear_gain <- function(gains, before) {
  change <- gains - before
  mean(change) > 0.5 * sqrt(mean((change - mean(change))^2) / length(change))
}

# Tries each of the `choices` for one setting after another, until none gains. Returns the `recipe`,
# with its rows' `gains`.
best_on_shortlist <- function(shortlist, recipe, choices) {
  judged <- function(recipe) list(recipe = recipe, gains = shortlist_gains(shortlist, recipe))
  best <- judged(recipe)
  for (round in 1:3) {
    start <- best$recipe
    for (name in names(choices)) {
      others <- setdiff(choices[[name]], best$recipe[[name]])
      tried <- lapply(others, function(value) judged(replace(best$recipe, name, value)))
      leader <- tried[[which.max(vapply(tried, function(one) mean(one$gains), 0))]]
      if (is_clear_gain(leader$gains, best$gains)) best <- leader
    }
    if (identical(start, best$recipe)) break
  }
  best
}
