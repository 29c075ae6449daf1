# The rows of a completion, dealt to processes and put together again.

# The row slots of each process, or NULL if one takes them all as they stand.
row_shards <- function(data, method, control) {
  workers <- worker_count(control)
  counts <- data$axes[[1]]$counts
  if (method == "gibbs" || (method == "vb" && is.null(control$run$crew))) {
    return(NULL)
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

# Each part has a column for each slot of its shard, and perhaps a last one for the prior.
in_slot_order <- function(parts, shards) {
  if (is.null(parts[[1]])) {
    return(NULL)
  }
  spare <- ncol(parts[[1]]) - length(shards[[1]])
  whole <- matrix(0, nrow(parts[[1]]), sum(lengths(shards)) + spare)
  for (k in seq_along(parts)) whole[, c(shards[[k]], rep(ncol(whole), spare))] <- parts[[k]]
  whole
}

# The same for a list of such matrices from each shard.
join_tables <- function(parts, shards) {
  do.call(Map, c(function(...) in_slot_order(list(...), shards), parts))
}

join_shards <- function(results, shards) {
  joined <- results[[1]]
  joined$posterior$rows <- join_tables(pluck(results, "posterior", "rows"), shards)
  joined$weights[[1]] <- in_slot_order(lapply(pluck(results, "weights"), `[[`, 1), shards)
  joined$repeats <- sum(unlist(pluck(results, "repeats")))
  joined
}
