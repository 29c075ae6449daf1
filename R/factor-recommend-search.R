# Each row's best columns on the scale of the response. R/posterior-search.R describes requests.

best_columns <- function(fit, request, n, by, level = 0.8, liked = NULL, chosen = NULL) {
  if (by == "likely") {
    return(likely_columns(fit, request, n, liked, chosen))
  }
  search <- linked_search(fit$posterior, request, by, level, present_control(fit))
  law <- law_of(fit)
  if (law$is_linear) {
    best <- search(seq_along(request$slots$index[[1]]), n)
    return(replace(best, "scores", list(bounded(best$scores, fit$settings$bounds))))
  }
  rescore <- function(slots, eta) {
    if (by == "mean") {
      return(response_means(fit, slots))
    }
    bounded(law$at_predictor(fit, slots, eta), fit$settings$bounds)
  }
  settled <- function(shortlist, places, least) {
    matrixStats::colMaxs(places) <= nrow(shortlist$scores) / 2
  }
  reranked_columns(request$slots, n, search, rescore, settled)
}

# Ranks a shortlist from `search` by `rescore(slots, scores)`. A row's shortlist grows until it is
# `settled(shortlist, places, least)`, given the `places` of its best `n` and their `least` score.
reranked_columns <- function(slots, n, search, rescore, settled) {
  open <- rep(TRUE, length(slots$index[[1]]))
  best <- list(columns = matrix(0, n, length(open)), scores = matrix(0, n, length(open)))
  count <- ceiling(2.5 * n)
  while (any(open)) {
    count <- min(4 * count, length(slots$index[[2]]))
    rows <- which(open)
    each_block(length(rows), 4 * count, function(block) {
      part <- rows[block]
      shortlist <- search(part, count)
      found <- which(shortlist$columns > 0)
      cells <- cells_of(
        slots$index[[1]][part[(found - 1) %/% count + 1]],
        slots$index[[2]][shortlist$columns[found]]
      )
      scores <- replace(shortlist$scores, found, rescore(cells, shortlist$scores[found]))
      sorted <- matrix(order(col(scores), -scores), count)[seq_len(n), , drop = FALSE]
      best$columns[, part] <<- shortlist$columns[c(sorted)]
      best$scores[, part] <<- scores[c(sorted)]
      open[part] <<- count < length(slots$index[[2]]) & shortlist$columns[count, ] > 0 &
        !settled(shortlist, (sorted - 1) %% count + 1, scores[sorted[n, ]])
    })
  }
  best
}
