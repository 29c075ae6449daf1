# The rows of a completion, dealt to processes and put together again.

# The row slots of each process, or NULL if one takes them all as they stand.
row_shards <- function(data, method, control) {
  workers <- worker_count(control)
  counts <- data$axes[[1]]$counts
  if (method == "gibbs" || (method == "vb" && is.null(control$run$crew))) {
    return(NULL)
  }
  if (workers > 1 && !is.null(data$time)) {
    abort("A fit with {.arg time} is not dealt to a cluster. Leave out one of the two.")
  }
  if (length(counts) < workers) {
    abort("The data have {length(counts)} row{?s} for {workers} workers. Use a smaller cluster.")
  }
  # Dealt back and forth from the busiest row down, each worker gets about as many cells.
  turns <- rep_len(c(seq_len(workers), rev(seq_len(workers))), length(counts))
  shards <- data$shards %||% lapply(unname(split(order(-counts), turns)), sort)
  if (method == "vb") {
    return(shards)
  }
  withr::with_seed(control$seed, lapply(shards, function(slots) slots[sample.int(length(slots))]))
}

shard_of <- function(cells, slots) {
  kept <- which(replace(logical(max(cells$row)), slots, TRUE)[cells$row])
  lapply(cells, `[`, kept)
}

shard_model <- function(model, slots) {
  if (is.null(slots)) {
    return(model)
  }
  model$slots <- slots
  model$row_covariates <- model$row_covariates[slots, , drop = FALSE]
  model["row_pulls"] <- list(model$row_pulls[slots])
  if (!is.null(model$response$rows)) {
    model$response$rows <- model$response$rows[, slots, drop = FALSE]
  }
  if (!is.null(model$warm_start)) {
    model$warm_start$rows <- select_slots(model$warm_start$rows, slots)
  }
  model
}

# The job of one process, which numbers its rows by their place among its `slots`.
completion_job <- function(cells, model, control) {
  cells <- c(cells, model$units)
  if (!is.null(model$slots)) {
    cells$row <- replace(integer(cells$rows), model$slots, seq_along(model$slots))[cells$row]
    cells$rows <- length(model$slots)
  }
  cpp_completion_job(cells, model, control)
}

join_shards <- function(results, shards) {
  joined <- results[[1]]
  joined$posterior$rows <- join_tables(pluck(results, "posterior", "rows"), shards)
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
  joins <- list(own = cbind, variances = cbind, rows = rbind, cols = rbind, windows = average)
  for (name in names(joined$observations)) {
    joined$observations[[name]] <- do.call(joins[[name]], pluck(results, "observations", name))
  }
  joined
}
