# Choosing how each column is drawn, by how near some draws come to held-out cells.

trial_rows <- 2000
trial_chains <- 8

# The least weight of a tree's leaf. Small leaves follow sharp rules, and large ones lose less to
# noise.
draw_methods <- list(
  coarse = list(method = "trees", leaf = 20), fine = list(method = "trees", leaf = 2),
  normal = list(method = "normal", leaf = 1)
)

# Labels are never normal.
with_methods <- function(job, names) {
  job$columns <- Map(function(equation, name) {
    if (name == "normal" && equation$levels > 0) name <- "coarse"
    if (equation$method != "none") equation[c("method", "leaf")] <- draw_methods[[name]]
    equation
  }, job$columns, rep_len(names, length(job$columns)))
  job
}

# The name of a method for each column.
chosen_methods <- function(columns, codes, parents, model, control) {
  if (identical(model, "covariance")) {
    return("normal")
  }
  trial <- draw_trial(columns, codes, parents, control)
  scores <- sapply(names(draw_methods), trial$score, simplify = FALSE)
  gain <- function(name) {
    relative_gains(scores[[name]], scores$coarse, trial$column, length(columns))
  }
  fine <- gain("fine")
  # Small leaves weaken a regression's slopes, and normal draws may be wrong in shape. This score
  # hardly sees either, so a gain must be clear: for the whole table, or for the column.
  gains <- cbind(
    coarse = 0, fine = fine$mean - if (fine$shared > clear_gain) 0 else 2 * fine$sd,
    normal = if (is.null(model)) gain("normal")$mean - clear_gain else -Inf
  )
  gains[label_counts(columns) > 0, "normal"] <- -Inf
  colnames(gains)[max.col(gains, "first")]
}

clear_gain <- 0.05

# Hides some cells of the columns that have holes. `score(name)` gives each one's score under a
# method, and `score_draws()` under any draws of all the holes.
draw_trial <- function(columns, codes, parents, control) {
  holed <- matrixStats::colAnyNAs(codes) & seq_len(ncol(codes)) <= length(columns)
  # The columns borrow from each other, so a wide table needs fewer rows.
  rows <- min(trial_rows, max(500, 20 * trial_rows / ncol(codes)))
  codes <- codes[sampled_rows(codes, round(rows), control$seed), , drop = FALSE]
  held <- held_table_cells(codes, control$seed, 0.2)
  held[, !holed] <- FALSE
  hidden <- replace(codes, held, NA)
  job <- chained_job(columns, hidden, parents, trial_chains, control)
  job$sweeps <- 1
  column <- col(codes)[held]
  is_label <- (label_counts(columns) > 0 & lengths(pluck(columns, "ordered")) == 0)[column]
  score_draws <- function(draws) {
    ranked_scores(draws[which(held[is.na(hidden)]), , drop = FALSE], codes[held], is_label)
  }
  list(
    hidden = hidden, column = column, score_draws = score_draws,
    score = function(name) score_draws(cpp_draw_tables(with_methods(job, name), control)$codes)
  )
}

# The continuous ranked probability score: the draws' distance from the truth, less half that from
# each other. It is least for draws from the right law.
ranked_scores <- function(draws, truth, is_label) {
  distance <- function(others) {
    gaps <- abs(draws - others)
    gaps[is_label, ] <- gaps[is_label, ] > 0
    rowMeans(gaps)
  }
  turned <- function(lag) draws[, (seq_len(ncol(draws)) + lag - 1) %% ncol(draws) + 1, drop = FALSE]
  distance(truth) - (distance(turned(1)) + distance(turned(2)) + distance(turned(3))) / 6
}

# The share by which each column's `scores` fall below the `usual` ones. Where that is unsure it is
# shrunk to the share of the other columns.
relative_gains <- function(scores, usual, column, count) {
  column <- factor(column, seq_len(count))
  gains <- split(usual - scores, column)
  sizes <- vapply(split(usual + scores, column), mean, 0) / 2 + 1e-9
  means <- vapply(gains, mean, 0) / sizes
  variances <- vapply(gains, stats::var, 0) / lengths(gains) / sizes^2
  weights <- 1 / (variances + 1e-6)
  unknown <- lengths(gains) < 5 | !is.finite(means * weights)
  means[unknown] <- weights[unknown] <- 0
  shares <- weights / (weights + 1 / clear_gain^2)
  shared <- sum(shares * means) / (sum(shares) + 1)
  # A gain far beyond chance, as for a total of other columns, stands by itself.
  prior <- 1 / pmax(clear_gain^2, means^2 - 6 / (weights + 1e-9))
  shares <- weights / (weights + prior)
  list(mean = shares * means + (1 - shares) * shared, sd = (weights + prior)^-0.5, shared = shared)
}

# Any pruning of the covariance biases a regression, so low rank is tried only where the rows are
# too few for a full one.
is_wide <- function(columns, rows) {
  counts <- label_counts(columns)
  terms <- sum(pmax(counts[!is_random_effect(columns)] - 1, 1))
  terms > 2 && (rows < 2 * terms || terms > most_normal_terms)
}

low_rank_suits <- function(columns, codes, control) {
  if (!is_wide(columns, nrow(codes))) {
    return(FALSE)
  }
  trial <- draw_trial(columns, codes, rep(NA, length(columns)), control)
  low_rank <- suppressWarnings(classes = "qb_warning", trial$score_draws(
    low_rank_draws(columns, trial$hidden, trial_chains, control, "vb")
  ))
  chained <- pmin(sum(trial$score("coarse")), sum(trial$score("normal")))
  sum(low_rank) < (1 - clear_gain) * chained
}
