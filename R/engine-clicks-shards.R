# The rows of a fit of clicks, dealt to processes and put together again.

click_shard <- function(cells, slots) shard_of(cell_parts(cells), slots)

# For a worker that has read its own counts.
weigh_clicks <- function(state, usual) {
  state$input$value <- click_confidence(state$input$value, usual)
  NULL
}

click_shard_model <- function(model, slots) {
  model$slots <- slots
  model$rows <- lapply(model$rows, `[`, slots)
  for (name in intersect(c("start", "start_variances"), names(model))) {
    model[[name]]$u <- model[[name]]$u[slots, , drop = FALSE]
  }
  model
}

click_job <- function(cells, model, control) cpp_click_job(own_cells(cells, model), model, control)

join_click_shards <- function(results, shards) {
  joined <- results[[1]]
  for (name in c("factors", "covariance")) {
    joined$rows[[name]] <- in_slot_order(pluck(results, "rows", name), shards)
  }
  joined
}
