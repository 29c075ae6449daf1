# Best guesses: a blend of the models' fills. `codes` has the columns and then the groups.

# The `fits` of the models, and what each makes of the codes that they were fitted to.
fitted_models <- function(models, codes, imputer, earlier = NULL) {
  layout <- imputer$layout
  control <- imputer$control
  normal <- setdiff(models, "trees")
  values <- model_values(codes, layout)[, normal_places(layout), drop = FALSE]
  fits <- fit_table_models(normal, values, control, earlier)[normal]
  if (!"trees" %in% models) {
    return(list(fits = fits))
  }
  trained <- nrow(codes) <= fitted_rows(ncol(values))
  fills <- normal_fills(fits, codes, layout, control, trained)
  fits$trees <- fit_trees(
    imputer$columns, codes, label_counts(imputer$groups), imputer$parents, mean_fill(fills), layout,
    control
  )
  list(fits = fits, fills = fills)
}

mean_fill <- function(fills) Reduce(`+`, fills) / length(fills)

# The trees start from the mean of the other models' `fills`.
model_fills <- function(fits, codes, layout, control, fills = NULL) {
  fills <- fills %||% normal_fills(fits[names(fits) != "trees"], codes, layout, control)
  if (!is.null(fits$trees)) {
    fills$trees <- tree_fill(fits$trees, codes, mean_fill(fills), layout, control)
  }
  fills
}

# The code that filled `values` give each of the `columns`. The holes of a group share one guess.
guessed_codes <- function(values, codes, imputer) {
  best <- vapply(seq_along(imputer$columns), function(k) {
    own <- imputer$layout$column == k
    parent <- imputer$parents[k] %||% NA
    if (!is.na(parent)) {
      members <- group_members(codes[, parent])
      values[, own] <- group_means(values[, own], members)[members, ]
    }
    likeliest_codes(values, imputer$layout, k)
  }, codes[, 1])
  matrix(best, nrow(codes), length(imputer$columns))
}

as_means <- function(codes, imputer) {
  for (k in which(imputer$stretches > 1)) {
    codes[, k] <- stretched_codes(codes[, k], imputer$columns[[k]], imputer$stretches[k])
  }
  codes
}

# The fillings of all that the columns' `codes` lack, column by column.
best_fillings <- function(imputer, codes, groups) {
  best <- with_group_values(cbind(codes, groups), imputer$parents, imputer$group_values)
  own <- seq_len(ncol(codes))
  open <- which(matrixStats::rowAnyNAs(best, cols = own))
  control <- present_control(imputer)
  # Each block grows the trees again, so none is smaller than their training rows.
  size <- max(5e5 %/% length(imputer$layout$column), nrow(imputer$fits$trees$codes), 1)
  if (!all(is.na(imputer$parents))) size <- Inf
  for (rows in split(open, (seq_along(open) - 1) %/% size)) {
    part <- best[rows, , drop = FALSE]
    fills <- model_fills(imputer$fits, part, imputer$layout, control)
    guesses <- guessed_codes(blended(fills, imputer$weights, imputer$layout), part, imputer)
    best[rows, own] <- ifelse(is.na(part[, own]), as_means(guesses, imputer), part[, own])
  }
  best[, own][is.na(codes)]
}
