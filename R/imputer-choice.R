# Weighing the models of a table on cells that are held out.

# A tenth of the observed cells in the rows that are fitted, but never a column's last few.
held_table_cells <- function(codes, seed) {
  # The seed's own stream may have made these very holes, so it only picks another.
  seed <- with_own_seed(seed, sample.int(.Machine$integer.max, 1))
  held <- !is.na(codes) & with_own_seed(seed, stats::runif(length(codes)) < 0.1)
  held[, colSums(!is.na(codes) & !held) < 3] <- FALSE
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

# The `fits` to the other cells, each column's `weights` on the models, and its `errors`.
weigh_models <- function(models, codes, layout, control) {
  codes <- codes[evenly(nrow(codes), fitted_rows(length(layout$column))), , drop = FALSE]
  held <- held_table_cells(codes, control$seed)
  values <- model_values(replace(codes, held, NA), layout)
  fits <- fit_table_models(models, values, control)
  fills <- lapply(fits[models], model_fill, values, control, trained = TRUE)
  choices <- weight_choices(models)
  truth <- model_values(replace(codes, !held, NA), layout)
  losses <- choice_losses(fills, truth, choices, layout)
  counts <- colSums(held)
  # Against the column's own best, so that one that is easy to predict counts as much as any.
  ratios <- (losses + 1e-9) / (matrixStats::rowMins(losses) + 1e-9)
  scores <- counts * log(ratios) + borrowed_cells * rep(colMeans(log(ratios)), each = nrow(ratios))
  weights <- choices[max.col(-scores, "first"), , drop = FALSE]
  filled <- blended(fills, weights, layout)
  list(fits = fits, weights = weights, errors = held_errors(filled, codes, held, layout))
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

# For each column, the root mean square error of its codes or the share of wrong labels: of the
# model, and of the column's mean or commonest label.
held_errors <- function(filled, codes, held, layout) {
  errors <- vapply(seq_len(ncol(codes)), function(k) {
    rows <- which(held[, k])
    guesses <- list(filled[rows, , drop = FALSE], matrix(0, 1, ncol(filled)))
    misses <- lapply(guesses, function(values) likeliest_codes(values, layout, k) - codes[rows, k])
    is_number <- is.na(layout$label[match(k, layout$column)])
    vapply(misses, function(miss) if (is_number) sqrt(mean(miss^2)) else mean(miss != 0), 0)
  }, c(0, 0))
  list(cells = colSums(held), model = errors[1, ], baseline = errors[2, ])
}
