# Re-ranking: each row's best among its own candidates.

# As searched_lists().
reranked_pairs <- function(fit, rows, candidates, exclude, how) {
  data <- fit$data
  check_columns(as.data.frame(candidates), data$columns, "candidates")
  asked <- newdata_cells(data, candidates)
  check_placed(asked, "candidates")
  lines <- Map(asked_lines, list(data), 1:2, asked$ids, "candidates")
  at <- Map(function(own, ids) match(ids, own$ids), lines, asked$ids)
  keys <- list(index = Map(`[`, pluck(lines, "keys"), at))
  size <- as.double(max(data$axes[[1]]$size, lines[[1]]$keys))
  numbers <- function(cells) cells$index[[1]] + cells$index[[2]] * size
  left_out <- joined_cells(
    list(seen_cells(data, how$seen), unwanted_cells(data, exclude, lines, how$seen))
  )
  wanted <- is.null(rows) | line_labels(lines[[1]]) %in% if (!is.null(rows)) line_labels(
    asked_lines(data, 1, rows, "rows")
  )
  kept <- which(
    !duplicated(numbers(keys)) & !numbers(keys) %in% numbers(left_out) & wanted[at[[1]]] &
      !is_unwanted(data, lines[[2]], exclude)[at[[2]]]
  )
  slots <- cell_slots(data, cells_at(asked, kept))
  scores <- pair_scores(fit, slots, how)
  sorted <- order(at[[1]][kept], -scores)
  rank <- sequence(rle(at[[1]][kept][sorted])$lengths)
  sorted <- sorted[rank <= how$n]
  list(
    ids = unname(lapply(asked$ids, `[`, kept[sorted])), slots = cells_at(slots, sorted),
    rank = rank[rank <= how$n],
    score = scores[sorted]
  )
}

pair_scores <- function(fit, slots, how) {
  scores <- switch(how$by,
    mean = response_means(fit, slots),
    lower = response_intervals(fit, slots, "credible", how$level)$lwr,
    upper = response_intervals(fit, slots, "credible", how$level)$upr,
    draw = point_estimates(fit, slots, "draw"),
    likely = likely_scores(fit, slots, how$liked, how$chosen)
  )
  scores + habit_scores(fit, slots, how$seen)
}

# What a row's own count of a column adds to its score, when such columns are listed.
habit_scores <- function(fit, slots, seen) {
  queries <- fit$posterior$neighbours$queries
  if (!seen || is.null(queries)) {
    return(0)
  }
  repeats <- queries$repeats[query_places(queries, slots)]
  replace(repeats, is.na(repeats), 0)
}
