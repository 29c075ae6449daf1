# The rows of a completion, dealt to processes and put together again.

# The row slots of each process, or NULL if one takes them all as they stand.
row_shards <- function(data, method, control) {
  if (method == "gibbs" || (method == "vb" && is.null(control$run$crew))) {
    return(NULL)
  }
  workers <- worker_count(control)
  if (workers > 1 && !is.null(data$time)) {
    abort("A fit with {.arg time} is not dealt to a cluster. Leave out one of the two.")
  }
  shards <- data$shards %||% dealt_rows(data$axes[[1]]$counts, workers)
  if (method == "vb") {
    return(shards)
  }
  with_own_seed(control$seed, lapply(shards, function(slots) slots[sample.int(length(slots))]))
}

# Dealt back and forth from the busiest row down, each worker gets about as many cells.
dealt_rows <- function(counts, workers) {
  if (length(counts) < workers) {
    abort("The data have {length(counts)} row{?s} for {workers} workers. Use a smaller cluster.")
  }
  turns <- rep_len(c(seq_len(workers), rev(seq_len(workers))), length(counts))
  lapply(unname(split(order(-counts), turns)), sort)
}

shard_of <- function(cells, slots) {
  kept <- which(replace(logical(max(cells$index[[1]])), slots, TRUE)[cells$index[[1]]])
  c(cells_at(cells, kept), if (!is.null(cells$window)) list(window = cells$window[kept]))
}

shard_model <- function(model, slots) {
  if (is.null(slots)) {
    return(model)
  }
  model$slots <- slots
  model$row_covariates <- model$row_covariates[slots, , drop = FALSE]
  model["row_prior_weights"] <- list(model$row_prior_weights[slots])
  if (!is.null(model$response$rows)) {
    model$response$rows <- model$response$rows[, slots, drop = FALSE]
  }
  if (!is.null(model$warm_start)) {
    model$warm_start$modes[[1]] <- select_slots(model$warm_start$modes[[1]], slots)
  }
  model
}

# One process numbers its rows by their place among its `slots`.
own_cells <- function(cells, model) {
  cells[names(model$units)] <- model$units
  if (!is.null(model$slots)) {
    places <- replace(integer(cells$rows), model$slots, seq_along(model$slots))
    cells$index[[1]] <- places[cells$index[[1]]]
    cells$rows <- length(model$slots)
  }
  cells
}

completion_job <- function(cells, model, control) {
  cpp_completion_job(own_cells(cells, model), model, control)
}

join_shards <- function(results, shards) {
  joined <- results[[1]]
  joined$posterior$modes[[1]] <- join_tables(result_modes(results, 1), shards)
  joined$weights[[1]] <- in_slot_order(lapply(pluck(results, "weights"), `[[`, 1), shards)
  joined$observations$rows <- in_slot_order(pluck(pluck(results, "observations"), "rows"), shards)
  joined$repeats <- sum(unlist(pluck(results, "repeats")))
  joined
}

join_completion_chains <- function(joined, results) {
  draws <- unlist(pluck(results, "posterior", "draws"))
  joined$new_rows$laws <- do.call(cbind, pluck(results, "new_rows", "laws"))
  average <- function(...) Reduce(`+`, Map(`*`, list(...), draws / sum(draws)))
  joined$weights <- do.call(Map, c(average, pluck(results, "weights")))
  joins <- list(nuisance = cbind, variances = cbind, rows = rbind, cols = rbind, windows = average)
  for (name in names(joined$observations)) {
    joined$observations[[name]] <- do.call(joins[[name]], pluck(results, "observations", name))
  }
  joined
}
