# Finding each row's best columns where some of its cells lie between groups.

# As column_search(). The factors rank the columns of a row's own group, and the maps the others.
linked_search <- function(posterior, request, by, level, control) {
  if (has_order(posterior)) {
    return(scored_search(posterior, request, by, level, control))
  }
  if (is.null(posterior$links)) {
    return(column_search(posterior, request, by, level, control))
  }
  slots <- request$slots
  scores_of <- block_scorer(posterior, request, by, level, control)
  groups <- posterior$modes[[2]]$link["group", ]
  function(rows, count) {
    best <- list(columns = matrix(0, count, length(rows)), scores = matrix(0, count, length(rows)))
    for (at in split(seq_along(rows), posterior$modes[[1]]$link["group", slots$index[[1]][rows]])) {
      g <- posterior$modes[[1]]$link["group", slots$index[[1]][rows[at[1]]]]
      apart <- g > 0 & groups > 0 & groups != g
      within <- posterior
      within$modes[[2]]$centres <- t(ifelse(apart, -Inf, posterior$modes[[2]]$centres %||% 0))
      within$modes[[2]]$scales <- posterior$modes[[2]]$scales %||% t(rep(1, length(apart)))
      own <- column_search(within, request, by, level, control)(rows[at], count)
      cols <- which(apart[slots$index[[2]]])
      each_block(length(at), 10 * length(cols) + count, function(block) {
        scores <- scores_of(rows[at[block]], cols)
        merged <- merged_best(lapply(own, \(found) found[, block, drop = FALSE]), cols, scores)
        best$columns[, at[block]] <<- merged$columns
        best$scores[, at[block]] <<- merged$scores
      })
    }
    best
  }
}

# Gives a function that scores some `cols` for some `rows`, both as places among a request's slots.
# Its matrix has a column for each row, and -Inf at the excluded cells.
block_scorer <- function(posterior, request, by, level, control) {
  slots <- request$slots$index
  excluded <- list(index = Map(`[`, request$places, joined_cells(request$excluded)$index))
  excluded <- cells_at(excluded, which(excluded$index[[1]] > 0 & excluded$index[[2]] > 0))$index
  function(rows, cols) {
    pairs <- cells_of(
      rep(slots[[1]][rows], each = length(cols)), rep(slots[[2]][cols], length(rows))
    )
    scores <- matrix(cell_scores(posterior, pairs, by, level, control), ncol = length(rows))
    seen <- cbind(match(excluded[[2]], cols), match(excluded[[1]], rows))
    replace(scores, seen[stats::complete.cases(seen), , drop = FALSE], -Inf)
  }
}

cell_scores <- function(posterior, slots, by, level, control) {
  if (by == "mean" || cell_count(slots) == 0) {
    return(cell_means(posterior, slots, control))
  }
  if (by == "draw") {
    return(utils::tail(c(cell_draws(posterior, slots, 1L, control)), cell_count(slots)))
  }
  units <- cell_units(posterior, slots)
  ends <- inner_intervals(posterior, slots, level, control)
  units$centre + units$scale * ends[[c(lower = "lwr", upper = "upr")[[by]]]]
}

# The best of a search's answer and of the `scores` of further `cols`, for each row.
merged_best <- function(best, cols, scores) {
  scores <- rbind(replace(best$scores, best$columns == 0, -Inf), scores)
  columns <- rbind(best$columns, matrix(cols, length(cols), ncol(scores)))
  sorted <- matrix(order(col(scores), -scores), nrow(scores))[seq_len(nrow(best$scores)), ]
  kept <- function(values) matrix(values[c(sorted)], nrow(best$scores))
  list(columns = kept(columns) * (kept(scores) > -Inf), scores = kept(scores))
}

# As column_search(), by scoring every cell.
scored_search <- function(posterior, request, by, level, control) {
  scores_of <- block_scorer(posterior, request, by, level, control)
  cols <- seq_along(request$slots$index[[2]])
  function(rows, count) {
    check_memory(
      10 * as.double(length(rows)) * length(cols), "Scoring the cells", "Ask for fewer rows"
    )
    none <- list(
      columns = matrix(0, count, length(rows)), scores = matrix(-Inf, count, length(rows))
    )
    merged_best(none, cols, scores_of(rows, cols))
  }
}
