# Multiple imputation: random fillings of a table's holes, from a chain of equations for each.

# Fewer chains could not show that they have settled.
least_chains <- 4

# A matrix with a column for each draw of all that the `columns` lack, one after another. `codes`
# has those columns and then the groups. Some `columns` may have their `draws` already `given`.
drawn_fillings <- function(columns, codes, times, model, control, given) {
  control$seed <- sample.int(.Machine$integer.max, 1)
  own <- codes[, seq_along(columns), drop = FALSE]
  # A column with one label is in the model only if all the others are so too.
  if (!anyNA(own) || all(label_counts(columns) == 1)) {
    return(matrix(1, sum(is.na(own)), times))
  }
  is_free <- is.null(model) && is.null(given)
  if (identical(model, "low_rank") || is_free && low_rank_suits(columns, own, control)) {
    note_low_rank_draws()
    return(low_rank_draws(columns, own, times, control))
  }
  draws <- grouped_draws(columns, codes, max(times, least_chains), model, control, given)
  draws[, seq_len(times), drop = FALSE]
}

# Columns that are constant within groups are drawn first, once for each group.
grouped_draws <- function(columns, codes, chains, model, control, given) {
  own <- seq_along(columns)
  parents <- replace(parent_columns(codes, columns), given$columns, NA)
  known <- with_group_values(codes, parents)
  job <- chained_job(columns, known, parents, chains, control)
  job <- with_methods(job, chosen_methods(columns, known, parents, model, control))
  hole_columns <- col(known)[is.na(known) & col(known) %in% own]
  for (parent in unique(stats::na.omit(parents[hole_columns]))) {
    children <- which(parents == parent)
    job$start[hole_columns %in% children, ] <- group_level_draws(
      columns, known, parent, children, chains, model, control
    )
    job$columns[children] <- lapply(job$columns[children], replace, "method", "none")
  }
  job$start[hole_columns %in% given$columns, ] <- c(given$draws, double())
  job$columns[given$columns] <- lapply(job$columns[given$columns], replace, "method", "none")
  holes <- which(is.na(codes[, own]))
  draws <- matrix(known[holes], length(holes), chains)
  draws[is.na(known[holes]), ] <- settled_draws(job, columns, control)
  draws
}

# From a table with a row for each group, which has the means of the other columns.
group_level_draws <- function(columns, codes, parent, children, chains, model, control) {
  members <- group_members(codes[, parent])
  others <- setdiff(seq_along(columns), c(children, parent))
  rest <- codes[, others, drop = FALSE]
  table <- do.call(cbind, c(
    lapply(children, function(k) group_values(codes[, k], members)),
    if (length(others) > 0) {
      list(group_means(term_values(rest, label_scores(columns[others], rest)), members))
    }
  ))
  described <- c(columns[children], rep(list(list()), ncol(table) - length(children)))
  parents <- rep(NA, ncol(table))
  job <- chained_job(described, table, parents, chains, control)
  job <- with_methods(job, chosen_methods(described, table, parents, model, control))
  draws <- settled_draws(job, described, control)
  places <- replace(table, is.na(table), seq_len(nrow(draws)))[members, seq_along(children)]
  draws[places[is.na(codes[, children])], , drop = FALSE]
}

# The chains start from a normal law of the terms. A chain that began with unrelated values in two
# closely tied holes of a row would hardly move them.
chained_job <- function(columns, codes, parents, chains, control) {
  groups <- codes[, -seq_along(columns), drop = FALSE]
  codes <- codes[, seq_along(columns), drop = FALSE]
  context <- context_columns(columns, codes, groups, parents)
  sources <- c(rep(NA, length(columns)), context$sources)
  columns <- c(columns, rep(list(list()), length(context$sources)))
  codes <- cbind(codes, context$means, groups)
  scores <- label_scores(columns, codes)
  terms <- term_values(codes, scores)
  law <- if (ncol(terms) <= most_normal_terms) covariance_fit(terms, control, rough = TRUE)
  terms <- if (is.null(law)) replace(terms, is.na(terms), 0) else model_fill(law, terms, control)
  barred <- lapply(seq_along(columns), function(k) which(sources == k))
  # A label's own means would give it away in the donors, and not in the holes.
  barred[is_random_effect(columns)] <- list(which(!is.na(sources)))
  levels <- matrixStats::colMaxs(rbind(groups, rep(1, ncol(groups))), na.rm = TRUE)
  precision <- law[[1]]$precisions
  list(
    codes = codes, terms = terms, precision = precision, done = 0,
    start = matrix(NA_real_, sum(is.na(codes[, seq_along(columns)])), chains),
    columns = chained_equations(
      columns, codes, levels, scores, terms, precision, barred, control$seed
    )
  )
}

most_normal_terms <- 500

# The groups' means of some `sources`, since a slope between groups may differ from that within.
context_columns <- function(columns, codes, groups, parents) {
  groups <- cbind(groups, codes[, is_random_effect(columns), drop = FALSE])
  sizes <- apply(groups, 2, function(group) max(group_members(group)))
  sources <- which(label_counts(columns) %in% c(0, 2) & is.na(parents))
  if (length(sizes) == 0 || length(sources) < 2) {
    return(list())
  }
  members <- group_members(groups[, which.max(sizes)])
  values <- scale(codes[, sources], scale = FALSE)
  means <- group_means(values, members)[members, ]
  list(sources = sources, means = replace(means, is.na(means), 0))
}

# The chains go on to twice their length for as long as they drift.
settled_draws <- function(job, columns, control) {
  for (sweeps in first_sweeps * chain_stretches(chain_rule(doublings = 5), list())) {
    job$sweeps <- sweeps - job$done
    result <- run_core(function(report) cpp_draw_tables(job, control), control, FALSE)
    trace <- array(result$trace, c(nrow(result$trace), job$sweeps, ncol(job$start)))
    drifting <- is_drifting(trace[, if (job$done == 0) -1 else TRUE, , drop = FALSE])
    if (!any(drifting)) {
      return(result$codes)
    }
    job[c("start", "done")] <- list(result$codes, sweeps)
    job$precision <- NULL
  }
  names <- unlist(pluck(columns[colSums(matrix(drifting, 3))[seq_along(columns)] > 0], "name"))
  if (length(names) > 0) {
    warn(
      "The draws of {.field {names}} have not converged: they still drift after {sweeps} sweeps.",
      "Leave out a column that is almost empty, or that the others determine."
    )
  }
  result$codes
}

first_sweeps <- 4

note_low_rank_draws <- function() {
  note(
    "These draws come from a low-rank model, which can bias a regression between the columns.",
    "For inference, impute a table of only the columns that the analysis needs."
  )
}

low_rank_draws <- function(columns, codes, times, control, method = "gibbs") {
  layout <- value_layout(columns, codes)
  values <- model_values(codes, layout)
  control[c("chains", "iterations")] <- list(2L, as.integer(max(400, times)))
  if (method == "vb") control <- inner_control(control, iterations = 25)
  fit <- low_rank_fit(values, method, control)
  holes <- which(is.na(values), arr.ind = TRUE)
  slots <- cell_slots(fit$data, cells_of(holes[, 1], holes[, 2]))
  do.call(cbind, predictive_draws(fit, slots, times, function(drawn) {
    values[holes] <- drawn
    best <- vapply(seq_along(columns), function(k) likeliest_codes(values, layout, k), codes[, 1])
    best[is.na(codes)]
  }))
}
