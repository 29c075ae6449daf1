# Finding each row's best columns where some of its cells lie between groups.

# As column_search(). The factors rank the columns of a row's own group, and the maps the others.
linked_search <- function(posterior, request, by, level, control) {
  if (is.null(posterior$links)) {
    return(column_search(posterior, request, by, level, control))
  }
  slots <- request$slots
  excluded <- excluded_places(request)
  groups <- posterior$cols$link["group", ]
  function(rows, count) {
    best <- list(columns = matrix(0, count, length(rows)), scores = matrix(0, count, length(rows)))
    for (at in split(seq_along(rows), posterior$rows$link["group", slots$row[rows]])) {
      g <- posterior$rows$link["group", slots$row[rows[at[1]]]]
      apart <- g > 0 & groups > 0 & groups != g
      within <- posterior
      within$cols$centres <- t(ifelse(apart, -Inf, posterior$cols$centres %||% 0))
      own <- column_search(within, request, by, level, control)(rows[at], count)
      cols <- which(apart[slots$col])
      each_block(length(at), 10 * length(cols) + count, function(block) {
        part <- rows[at[block]]
        pairs <- expand.grid(col = slots$col[cols], row = slots$row[part])
        scores <- matrix(cell_scores(posterior, pairs, by, level, control), ncol = length(part))
        seen <- cbind(match(excluded$col, cols), match(excluded$row, part))
        scores[seen[stats::complete.cases(seen), , drop = FALSE]] <- -Inf
        merged <- merged_best(lapply(own, \(found) found[, block, drop = FALSE]), cols, scores)
        best$columns[, at[block]] <<- merged$columns
        best$scores[, at[block]] <<- merged$scores
      })
    }
    best
  }
}

# The excluded cells that a request has, as places among its slots.
excluded_places <- function(request) {
  places <- function(k) request$places[[k]][unlist(pluck(request$excluded, c("row", "col")[k]))]
  cells <- list(row = places(1), col = places(2))
  slots_at(cells, which(cells$row > 0 & cells$col > 0))
}

cell_scores <- function(posterior, slots, by, level, control) {
  if (by == "mean" || length(slots$row) == 0) {
    return(cell_means(posterior, slots, control))
  }
  if (by == "draw") {
    return(utils::tail(c(cell_draws(posterior, slots, 1L, control)), length(slots$row)))
  }
  units <- cell_units(posterior, slots$col)
  ends <- link_intervals(posterior, slots, level, control)
  units$centre + units$scale * ends[[c(lower = "lwr", upper = "upr")[[by]]]]
}

# The best of a search's answer and of the `scores` of further `cols`, for each row.
merged_best <- function(best, cols, scores) {
  scores <- rbind(replace(best$scores, best$columns == 0, -Inf), scores)
  columns <- rbind(best$columns, matrix(cols, length(cols), ncol(scores)))
  sorted <- matrix(order(col(scores), -scores), nrow(scores))[seq_len(nrow(best$scores)), ]
  list(columns = columns[c(sorted)] * (scores[c(sorted)] > -Inf), scores = scores[c(sorted)])
}
