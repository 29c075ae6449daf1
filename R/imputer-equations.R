# Chained equations: what each column is predicted from (src/models/table/plan.h).
#
# Their `codes` have a column for each description and then one for each grouping, whose `levels`
# are the number of its groups.

# Unordered labels beyond this many are a random intercept, and not a term each.
most_fixed_labels <- 12

# These bound the cost of one column, so that a table's grows only with its width.
most_predictors <- 40
most_features <- 24
most_effects <- 8

is_random_effect <- function(columns) {
  label_counts(columns) > most_fixed_labels & lengths(pluck(columns, "ordered")) == 0
}

# For each column its labels' scores, or NULL. The first scores, which are all that trees predict,
# follow an order or else are those in which the labels' rows differ most.
label_scores <- function(columns, codes) {
  counts <- label_counts(columns)
  rough <- if (any(counts > 2)) rough_values(codes, counts)
  lapply(seq_along(columns), function(k) {
    if (counts[k] == 0) {
      return(NULL)
    }
    is_ordered <- counts[k] <= 2 || isTRUE(columns[[k]]$ordered)
    leading <- if (is_ordered) seq_len(counts[k]) else label_axes(rough, k, codes[, k], counts[k])
    basis <- qr.Q(qr(cbind(1, leading, diag(counts[k]))))
    kept <- if (counts[k] <= most_fixed_labels) counts[k] - 1 else if (is_ordered) 1 else 3
    if (kept == 0) matrix(0) else sqrt(counts[k]) * basis[, 1 + seq_len(kept), drop = FALSE]
  })
}

# The numbers, and indicators of each column's first labels, with the `column` of each.
rough_values <- function(codes, counts) {
  column <- rep(seq_along(counts), pmin(pmax(counts - 1, 1), 4))
  values <- codes[, column, drop = FALSE]
  for (j in which(counts[column] > 0)) {
    own <- values[, j] == j - match(column[j], column) + 1
    values[, j] <- 2 * (own - mean(own, na.rm = TRUE))
  }
  list(values = replace(values, is.na(values), 0), column = column)
}

label_axes <- function(rough, k, labels, count) {
  known <- which(!is.na(labels))
  sums <- matrix(0, count, sum(rough$column != k) + 1)
  sums[sort(unique(labels[known])), -1] <- rowsum(
    rough$values[known, rough$column != k, drop = FALSE], labels[known]
  )
  means <- sums / (tabulate(labels, count) + 1)
  axes <- svd(sweep(means, 2, colMeans(means)), nu = min(dim(means), 3), nv = 0)
  axes <- axes$u[, axes$d[seq_len(ncol(axes$u))] > 1e-6, drop = FALSE]
  # An axis has no sign of its own.
  axes * rep(sign(colSums(axes * sqrt(seq_len(count)))), each = count)
}

term_values <- function(codes, scores) {
  do.call(cbind, lapply(seq_along(scores), function(k) {
    if (is.null(scores[[k]])) codes[, k] else scores[[k]][codes[, k], , drop = FALSE]
  }))
}

term_columns <- function(scores) {
  rep(seq_along(scores), vapply(scores, function(own) ncol(own) %||% 1L, 0L))
}

# An equation for each column of the `codes`, given its `terms` with their holes filled and, if
# there is one, their normal law's `precision`. No column is predicted from its `barred` ones.
chained_equations <- function(columns, codes, levels, scores, terms, precision, barred, seed) {
  rows <- sampled_rows(codes, trial_rows, seed)
  owner <- term_columns(scores)
  seen <- !is.na(codes[rows, owner, drop = FALSE])
  ties <- term_ties(terms[rows, , drop = FALSE], seen, precision, owner)
  random <- is_random_effect(columns)
  effects <- c(which(random), length(columns) + seq_along(levels))
  shares <- effect_shares(codes, term_values(codes, scores), owner, effects)
  equations <- lapply(seq_along(columns), function(k) {
    count <- length(columns[[k]]$labels)
    open <- !owner %in% c(k, barred[[k]])
    room <- min(most_predictors, sum(!is.na(codes[, k])) %/% 2)
    list(
      method = if (count == 1) "none" else "trees", leaf = 1, levels = count, scores = scores[[k]],
      targets = if (isTRUE(columns[[k]]$ordered)) 1 else min(sum(owner == k), 3),
      predictors = leading(ties$linear[k, ], open & !random[owner], room),
      features = utils::head(unique(owner[leading(ties$any[k, ], open, Inf)]), most_features),
      effects = effects[leading(shares[k, ], !effects %in% c(k, barred[[k]]), most_effects)]
    )
  })
  c(equations, lapply(levels, function(count) {
    list(method = "none", leaf = 1, levels = count, targets = 0)
  }))
}

# The places of the `most` highest scores among those that are `open`.
leading <- function(scores, open, most) {
  places <- which(open)
  places[order(-round(scores[places], 8))][seq_len(min(most, length(places)))]
}

# How strongly each column is tied to each term: in a `linear` model, and in `any` way. That is by
# its value, by the residual's curve or spread, or by a change in the other terms' slope.
term_ties <- function(terms, seen, precision, owner) {
  x <- sweep(terms, 2, colMeans(terms))
  correlations <- function(own, others = x) {
    own <- sweep(own, 2, colSums(own * seen) / pmax(colSums(seen), 1)) * seen
    sizes <- sqrt(outer(colSums(own^2), colSums(others^2) / nrow(seen)) * colSums(seen))
    abs(crossprod(own, others)) / (sizes + 1e-9)
  }
  linear <- correlations(x)
  residuals <- x
  if (!is.null(precision)) {
    residuals <- x %*% sweep(precision, 2, diag(precision), `/`)
    linear <- pmax(linear / 2, abs(stats::cov2cor(precision)))
  }
  squares <- sweep(x^2, 2, colMeans(x^2))
  any <- pmax(
    linear, correlations(residuals, squares), correlations(abs(residuals)),
    correlations(residuals * (x - residuals))
  )
  by_column <- function(ties) sqrt(rowsum(ties^2, owner))
  list(linear = by_column(linear), any = by_column(any))
}

# The share of each column's variance that lies between the levels of each of the `effects`, less
# what chance would give.
effect_shares <- function(codes, terms, owner, effects) {
  values <- terms[, !duplicated(owner), drop = FALSE]
  values <- sweep(values, 2, colMeans(values, na.rm = TRUE))
  seen <- 1 - is.na(values)
  shares <- vapply(effects, function(effect) {
    members <- group_members(codes[, effect])
    sizes <- rowsum(seen, members)
    total <- colSums(values^2, na.rm = TRUE) + 1e-9
    within <- total - colSums(rowsum(values, members, na.rm = TRUE)^2 / pmax(sizes, 1))
    1 - (within / total * colSums(seen) + 1) / (colSums(sizes - (sizes > 0)) + 1)
  }, values[1, ])
  matrix(shares, ncol(values))
}
