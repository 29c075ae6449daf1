# qb_validate() along a path of ranks.

rank_path <- function(fit, folds, ranks, level) {
  law_part(fit, "scores", "log score to compare ranks by")
  ranks <- check_path_ranks(ranks, fit)
  stable_factors <- engine_of(fit)$stable_factors %||% function(refit) qb_factors(refit)[-1]
  candidates <- lapply(stats::setNames(nm = ranks), function(rank) {
    list(changes = list(rank = rank, max_rank = NULL))
  })
  paths <- cross_validated(fit, folds, candidates, function(refit, split, rank, fold) {
    list(
      cells = held_out_scores(fit, refit, split$test),
      factors = lapply(stable_factors(refit), with_columns_up_to, as.integer(rank)),
      baseline = if (rank == ranks[1]) baseline_errors(fit, split)
    )
  })
  scores <- data.frame(rank = ranks, do.call(rbind, unname(lapply(paths, rank_scores, level))))
  errors <- do.call(rbind, pluck(paths[[1]], "baseline"))
  weights <- unlist(pluck(paths[[1]], "cells", "weight"))
  rmse <- c(best_rank = min(scores$rmse), column_rmse(errors, weights))
  list(scores = scores, baseline = data.frame(model = names(rmse), rmse = unname(rmse)))
}

# A fold's data may hold fewer components than were asked for.
with_columns_up_to <- function(factor, rank) {
  cbind(factor, matrix(0, nrow(factor), rank - ncol(factor)))
}

rank_scores <- function(folds, level) {
  cells <- do.call(rbind, pluck(folds, "cells"))
  matches <- utils::combn(
    pluck(folds, "factors"), 2, function(pair) matched_cosines(pair[[1]], pair[[2]]), FALSE
  )
  data.frame(
    mean_scores(cells, level), stability = mean(unlist(matches)),
    least_stable = mean(vapply(matches, min, 0))
  )
}

# Of the last mode's means, and of those moved by the first mode's: times its relative mean where
# the model is non-negative, and otherwise plus its difference.
baseline_errors <- function(fit, split) {
  test <- split$test
  last <- length(test$index)
  columns <- line_means(split$train, last)[test$index[[last]]]
  rows <- line_means(split$train, 1)
  both <- if (isTRUE(engine_of(fit)$nonnegative)) {
    columns * shares_of(rows, mean(rows))[test$index[[1]]]
  } else {
    columns + (rows - mean(rows))[test$index[[1]]]
  }
  (cbind(column_means = columns, row_and_column_means = both) - test$value) / error_units(fit, test)
}

check_path_ranks <- function(ranks, fit) {
  least <- max(1, sum(fit$components$known))
  most <- max(least, engine_of(fit)$highest_rank(fit$data))
  if (is.null(ranks)) ranks <- round(seq(least, max(least, qb_rank(fit)), length.out = 8))
  valid <- is.numeric(ranks) && length(ranks) > 0 && !anyNA(ranks)
  if (!valid || any(ranks %% 1 != 0 | ranks < least | ranks > most)) {
    refuse_argument(ranks, "ranks", paste("whole numbers from", least, "to", most))
  }
  sort(unique(as.integer(ranks)))
}

# Pairs the columns of two factors, the closest pair first. Over lists of them, cosines multiply.
matched_cosines <- function(a, b) {
  between <- function(a, b) {
    shares_of(abs(crossprod(a, b)), outer(sqrt(colSums(a^2)), sqrt(colSums(b^2))))
  }
  cosines <- if (is.list(a)) Reduce(`*`, Map(between, a, b)) else between(a, b)
  vapply(seq_len(nrow(cosines)), function(k) {
    best <- arrayInd(which.max(cosines), dim(cosines))
    cosine <- cosines[best]
    cosines[best[1], ] <<- -1
    cosines[, best[2]] <<- -1
    cosine
  }, 0)
}

#' @export
print.qb_rank_path <- function(x, ...) {
  NextMethod()
  near_best <- x$scores$rank[x$scores$log_score >= max(x$scores$log_score) - 0.01]
  say_plain(
    paste0("Rank ", near_best[1], " is the lowest with a log score within 0.01 of the best.")
  )
  say("The least error, beside that of simple means:")
  print(x$baseline, digits = 3, row.names = FALSE)
  invisible(x)
}

#' @export
plot.qb_rank_path <- function(x, ...) {
  scores <- x$scores
  local_panels(2)
  panel <- function(y, ...) {
    draw(graphics::matplot, list(
      x = scores$rank, y = y, type = "o", lty = 1, pch = c(16, 2), col = c(accent, "grey40"),
      xlab = "Rank", xaxt = "n"
    ), ...)
    graphics::axis(1, scores$rank)
  }
  draw(panel, list(y = scores$log_score, ylab = "Held-out log score", main = "Prediction"), ...)
  draw(panel, list(
    y = scores[c("stability", "least_stable")], ylim = 0:1, ylab = "Cosine between folds",
    main = "Stability"
  ), ...)
  graphics::legend(
    "bottomleft", c("Mean", "Least stable"), pch = c(16, 2), lty = 1, col = c(accent, "grey40"),
    bty = "n"
  )
  invisible(scores)
}
