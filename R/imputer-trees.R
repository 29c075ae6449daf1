# Best guesses by the chained equations' trees. No tree is kept: they are grown again from the
# training rows, by one seed, along the branches that the holes take.

# A rough forest first fills the other holes of a row, from which the last one guesses.
forest_sizes <- c(rough = 16, last = 56)

# `codes` has the columns and then the groups, and `filled` the normal models' values for them.
fit_trees <- function(columns, codes, levels, parents, filled, layout, control) {
  scores <- label_scores(columns, codes)
  terms <- filled_terms(codes, filled, scores, layout)
  precision <- if (ncol(terms) <= most_normal_terms) {
    solve(stats::cov(terms) + diag(ncol(terms) / nrow(terms), ncol(terms)))
  }
  equations <- chained_equations(
    columns, codes, levels, scores, terms, precision, as.list(parents), control$seed
  )
  # A linear prediction that overfits the donors would win every split.
  for (k in seq_along(columns)) {
    room <- sum(!is.na(codes[, k])) %/% 6
    equations[[k]]$predictors <- utils::head(equations[[k]]$predictors, room)
  }
  fit <- list(columns = equations, codes = known_groups(codes, equations), terms = terms)
  filled <- forest_fill(fit, codes, filled, layout, forest_sizes[["rough"]], control)
  fit$terms <- filled_terms(codes, filled, scores, layout)
  fit$between <- between_regressions(codes, filled, parents, layout)
  fit
}

known_groups <- function(codes, equations) {
  levels <- unlist(pluck(equations, "levels"))
  replace(codes, which(codes > rep(ifelse(levels > 0, levels, Inf), each = nrow(codes))), NA)
}

# A label's hole gets the mean of the labels' scores.
filled_terms <- function(codes, filled, scores, layout) {
  terms <- term_values(codes, scores)
  owner <- term_columns(scores)
  for (k in which(matrixStats::colAnyNAs(codes)[seq_along(scores)])) {
    holes <- which(is.na(codes[, k]))
    guesses <- column_scores(filled[holes, , drop = FALSE], layout, k)
    if (!is.null(scores[[k]])) guesses <- proportions(pmax(guesses, 1e-9), 1) %*% scores[[k]]
    terms[holes, owner == k] <- guesses
  }
  terms
}

# The values `filled` by the normal models, with the trees' guesses in the holes.
tree_fill <- function(fit, codes, filled, layout, control) {
  for (trees in forest_sizes) filled <- forest_fill(fit, codes, filled, layout, trees, control)
  with_between_guesses(fit$between, codes, filled, layout)
}

forest_fill <- function(fit, codes, filled, layout, trees, control) {
  own <- seq_len(max(layout$column))
  scores <- pluck(fit$columns[own], "scores")
  job <- list(
    columns = fit$columns, trained = nrow(fit$codes), trees = trees,
    codes = rbind(fit$codes, known_groups(codes, fit$columns)),
    terms = rbind(fit$terms, filled_terms(codes, filled, scores, layout))
  )
  guesses <- cpp_guess_holes(job, control)
  for (k in own[unlist(pluck(fit$columns[own], "method")) != "none"]) {
    places <- which(layout$column == k)
    chances <- guesses[[k]][if (is.null(scores[[k]])) 1 else layout$label[places], , drop = FALSE]
    filled[is.na(codes[, k]), places] <- t((chances - layout$centre[places]) / layout$scale[places])
  }
  filled
}
