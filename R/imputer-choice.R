# Weighing the models of a table on cells that are held out.

# A `share` of the observed cells, but never a column's last few. Columns that go missing together
# are hidden together, or else they would seem easier to guess than their holes are.
held_table_cells <- function(codes, seed, share = 0.1) {
  count <- round(1 / share)
  drawn <- with_own_seed(other_seed(seed, 1), sample.int(count, nrow(codes), TRUE))
  held <- !is.na(codes) & outer(drawn, column_lots(codes, count), `==`)
  held[, colSums(!is.na(codes) & !held) < 3] <- FALSE
  held
}

# A row hides one of `count` lots of columns. Related columns go to different lots, since a real
# hole would have had the others' help.
column_lots <- function(codes, count) {
  blocks <- hole_blocks(is.na(codes))
  if (max(blocks) <= count || ncol(codes) > most_normal_terms) {
    return(blocks %% count + 1)
  }
  values <- scale(codes[evenly(nrow(codes), trial_rows), , drop = FALSE])
  ties <- (crossprod(replace(values, is.na(values), 0)) / nrow(values))^4 + 1e-6
  lots <- integer(length(blocks))
  for (block in unique(blocks)) {
    own <- blocks == block
    costs <- colSums(ties[own, , drop = FALSE]) %*% outer(lots, seq_len(count), `==`)
    lots[own] <- which.min(costs)
  }
  lots
}

hole_blocks <- function(holes) {
  blocks <- seq_len(ncol(holes))
  holes <- holes[evenly(nrow(holes), trial_rows), , drop = FALSE]
  counts <- colSums(holes)
  holed <- which(counts >= 5 & counts < nrow(holes))
  if (length(holed) %in% 2:most_normal_terms) {
    tree <- stats::hclust(stats::as.dist(1 - stats::cor(holes[, holed])), "average")
    blocks[holed] <- holed[stats::cutree(tree, sum(tree$height > 0.5) + 1)]
  }
  blocks
}

# A column that some groups lack altogether is hidden by whole groups.
with_held_groups <- function(held, codes, parents) {
  for (k in which(!is.na(parents))) {
    members <- group_members(codes[, parents[k]])
    if (anyNA(codes[, k])) held[, k] <- held[match(members, members), k] & !is.na(codes[, k])
    if (sum(!is.na(codes[, k]) & !held[, k]) < 3) held[, k] <- FALSE
  }
  held
}

# Every way to deal four quarters to the models, a row for each.
weight_choices <- function(models) {
  shares <- as.matrix(expand.grid(rep(list(0:4 / 4), length(models)), KEEP.OUT.ATTRS = FALSE))
  `colnames<-`(shares[rowSums(shares) == 1, , drop = FALSE], models)
}

# A column's own cells decide its weights once it has many more than this. Until then the other
# columns do.
borrowed_cells <- 100

# The `fits` to the other cells, each column's `weights` on the `judged` models, its `errors`, and
# the `stretches` that turn its guesses into means.
weigh_models <- function(models, judged, codes, imputer) {
  layout <- imputer$layout
  own <- seq_along(imputer$columns)
  held <- held_table_cells(codes[, own, drop = FALSE], imputer$control$seed)
  held <- with_held_groups(held, codes, imputer$parents)
  hidden <- with_group_values(replace(codes, which(held), NA), imputer$parents)
  trial <- fitted_models(models, hidden, imputer)
  rows <- which(matrixStats::rowAnys(held))
  at_rows <- function(values) values[rows, , drop = FALSE]
  hidden <- at_rows(hidden)
  fills <- model_fills(
    trial$fits, hidden, layout, imputer$control,
    if (!is.null(trial$fills)) lapply(trial$fills, at_rows)
  )[judged]
  truth <- replace(at_rows(codes)[, own, drop = FALSE], !at_rows(held), NA)
  # The errors are of weights that were chosen on the other half of the rows.
  odd <- seq_along(rows) %% 2 == 1
  filled <- blended(fills, best_weights(fills, truth, odd, layout), layout)
  filled[odd, ] <- blended(fills, best_weights(fills, truth, !odd, layout), layout)[odd, ]
  guesses <- guessed_codes(filled, hidden, imputer)
  imputer$stretches <- vapply(own, function(k) {
    cells <- !is.na(truth[, k])
    mean_over_median(guesses[cells, k], truth[cells, k], imputer$columns[[k]])
  }, 0)
  list(
    fits = trial$fits, weights = best_weights(fills, truth, TRUE, layout),
    stretches = imputer$stretches,
    errors = held_errors(as_means(guesses, imputer), truth, codes, imputer$columns)
  )
}

best_weights <- function(fills, truth, rows, layout) {
  truth[!rep_len(rows, nrow(truth)), ] <- NA
  choices <- weight_choices(names(fills))
  losses <- choice_losses(fills, model_values(truth, layout), choices, layout)
  # Against the column's own best, so that one that is easy to predict counts as much as any.
  ratios <- log((losses + 1e-9) / (matrixStats::rowMins(losses) + 1e-9))
  borrowed <- borrowed_cells * rep(colMeans(ratios), each = nrow(ratios))
  choices[max.col(-colSums(!is.na(truth)) * ratios - borrowed, "first"), , drop = FALSE]
}

# The squared error of each choice of weights, with a row for each column of the table.
choice_losses <- function(fills, truth, choices, layout) {
  cells <- which(!is.na(truth))
  place <- (cells - 1) %/% nrow(truth) + 1
  errors <- vapply(fills, function(fill) fill[cells] - truth[cells], truth[cells])
  errors <- matrix(errors, length(cells), length(fills)) * layout$scale[place]
  losses <- matrix(0, max(layout$column), nrow(choices))
  columns <- layout$column[place]
  losses[sort(unique(columns)), ] <- rowsum(tcrossprod(errors, choices)^2, columns)
  losses
}

# For each column, the root mean square error over its `scale`, or the share of wrong labels: of the
# `guesses`, and of the mean or the commonest label among the `codes`.
held_errors <- function(guesses, truth, codes, columns) {
  errors <- vapply(seq_along(columns), function(k) {
    column <- columns[[k]]
    cells <- which(!is.na(truth[, k]))
    if (!is.null(column$labels)) {
      commonest <- which.max(tabulate(codes[, k]))
      return(c(mean(guesses[cells, k] != truth[cells, k]), mean(commonest != truth[cells, k])))
    }
    values <- function(codes) decoded(codes, column) / column$scale
    error <- function(guessed) sqrt(mean((guessed - values(truth[cells, k]))^2))
    c(error(values(guesses[cells, k])), error(mean(values(codes[, k]), na.rm = TRUE)))
  }, c(0, 0))
  list(cells = colSums(!is.na(truth)), model = errors[1, ], baseline = errors[2, ])
}
