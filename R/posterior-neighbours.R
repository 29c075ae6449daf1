# Clicks by low rank plus neighbours (src/models/neighbours).
#
# A row's *query* is its clicks, weighted. Its score for a column is the sum of
# * the query's hops through the `graph` of clicks, each with its weight in `hops`, times the
#   column's `lifts`;
# * the product of their factors. Between lines that have clicks the hops already hold some of each
#   component, so only the part in `kept` is added;
# * the row's `sizes` times the column's `bases`, which is its popularity.
#
# If the columns have `fashions`, those multiply the scores of the rows that are `current`.
#
# The posterior's `neighbours` has those, and the `queries` as a sparse matrix with a column for
# each row slot. A line's `doubts` is the relative variance that it adds to a score.

has_neighbours <- function(posterior) !is.null(posterior$neighbours)

# As factor_summary().
neighbour_summary <- function(posterior, slots, outputs, control) {
  model <- posterior$neighbours
  rows <- slots$index[[1]]
  cols <- slots$index[[2]]
  parts <- list(
    u = posterior$modes[[1]]$factors, v = posterior$modes[[2]]$factors,
    filters = cbind(model$kept, 1)
  )
  products <- cpp_filtered_products(parts, slots, control)
  warm <- cols <= length(model$lifts) & model$queries$p[rows + 1L] > model$queries$p[rows]
  means <- products[, 2]
  hops <- cell_hops(model, cells_at(slots, which(warm)), length(model$hops), control)
  means[warm] <- products[warm, 1] + drop(hops %*% model$hops) * model$lifts[cols[warm]]
  means <- means + model$sizes[rows] * model$bases[cols]
  if (!is.null(model$fashions)) means <- means * model$fashions[cols]^model$current[rows]
  cbind(means, if (outputs > 1) score_spreads(model, slots, means), deparse.level = 0)
}

score_spreads <- function(model, slots, means) {
  abs(means) * sqrt(model$row_doubts[slots$index[[1]]] + model$column_doubts[slots$index[[2]]])
}

cell_hops <- function(model, slots, depth, control) {
  sorted <- order(slots$index[[1]])
  lines <- unique(slots$index[[1]][sorted])
  cells <- cells_of(match(slots$index[[1]][sorted], lines), slots$index[[2]][sorted])
  hops <- cpp_click_hops(model, lines, cells, depth, control)
  hops[sorted, ] <- hops
  hops
}

# As mean_matrix(). A row costs a walk through the whole graph, so the blocks are of rows.
neighbour_matrix <- function(posterior, rows, cols, control) {
  by_blocks(length(rows), 10 * length(cols), function(block) {
    slots <- cells_of(rep(rows[block], each = length(cols)), rep(cols, length(block)))
    matrix(neighbour_summary(posterior, slots, 1, control), length(block), byrow = TRUE)
  })
}

# As each_draw_block(). A line's part of the error is shared by its cells.
each_neighbour_block <- function(posterior, slots, picked, control, use) {
  means <- drop(neighbour_summary(posterior, slots, 1, control))
  doubts <- posterior$neighbours[c("row_doubts", "column_doubts")]
  each_block(length(picked), 4 * length(means), function(block) {
    line_errors <- function(doubt, at) sqrt(doubt[at]) * line_normals(at, length(block))
    errors <- Map(line_errors, doubts, slots$index)
    use(block, double(length(block)), means + abs(means) * (errors[[1]] + errors[[2]]))
  })
}

# As column_search(). The answer has the `means` too.
neighbour_search <- function(posterior, request, by, level, control) {
  columns <- request$slots$index[[2]]
  arm <- stats::qnorm((1 + level) / 2)
  deviates <- switch(by, mean = 0, lower = -arm, upper = arm, draw = stats::rnorm(length(columns)))
  ranking <- list(
    columns = columns, deviates = rep_len(deviates, length(columns)),
    repeats = isTRUE(request$repeats)
  )
  function(rows, count) {
    places <- request$places
    if (length(rows) < length(request$slots$index[[1]])) places[[1]] <- match(places[[1]], rows, 0L)
    asked <- c(ranking, list(rows = request$slots$index[[1]][rows], count = count))
    cpp_click_lists(posterior, asked, request$excluded, places, control)
  }
}
