# Predicting the holes of a narrow table. An NMF has no offsets, and a few columns say little of a
# row's loadings, so it can do worse there than each column's mean. If held-out cells show that, an
# imputer predicts the holes.
#
# The posterior's `borrowed` lists those `cells` by the `ids` of their slots, which its modes have.
# Each has a `centre` and a `scale` that give its predictor the imputer's mean and variance, and a
# `noise` in the data's units.

# Folds of a tenth of the cells are held out until each column has had so many.
checked_cells <- 40

with_borrowed_holes <- function(fit) {
  sizes <- used_sizes(fit$data)
  suits <- all(
    fit$method == "vb", law_of(fit)$even_noise, factor_rank(fit) > 0,
    min(sizes) %in% 2:nmf_default_ceiling
  )
  if (!suits || cell_count(used_holes(fit$data)) == 0 || !predicts_poorly(held_out_gaps(fit))) {
    return(fit)
  }
  holes <- used_holes(fit$data)
  lent <- tryCatch(imputed_holes(fit, holes), qb_error = function(error) NULL)
  if (is.null(lent)) {
    return(fit)
  }
  note("The components predict held-out cells poorly, so {.fn qb_impute} predicts the holes.")
  kept <- is.finite(lent$value + lent$error) & lent$error > 0
  with_lent_cells(fit, cells_at(holes, kept), lent$value[kept], lent$error[kept])
}

# The fit's own noise is part of each error, up to half of its square.
with_lent_cells <- function(fit, cells, values, errors) {
  noise <- pmin(fit$sigma * noise_factors(fit$posterior, cells), errors / sqrt(2))
  inner <- cell_moments(fit$posterior, cells, fit$control)
  scale <- sqrt(1 - (noise / errors)^2) * errors / sqrt(pmax(inner[, 2], 1e-12))
  for (k in 1:2) fit$posterior$modes[[k]]$ids <- t(c(seq_len(used_sizes(fit$data)[k]), 0))
  fit$posterior$borrowed <- list(
    cells = complex(real = cells$index[[1]], imaginary = cells$index[[2]]),
    centre = values - scale * inner[, 1], scale = scale, noise = noise
  )
  fit
}

# Each hole's `value`, and its column's held-out `error`. Either is NA if the column was left alone.
imputed_holes <- function(fit, holes) {
  table <- as.data.frame(unname(Matrix::as.matrix(used_part(fit$data))))
  suppressWarnings(suppressMessages({
    imputer <- qb_imputer(
      table, time = FALSE, group = FALSE, control = inner_control(fit$control, seed = 1)
    )
    values <- as.matrix(qb_impute(imputer))[index_matrix(holes)]
  }))
  scores <- summary(imputer)
  column <- holes$index[[2]]
  errors <- scores$error[match(names(table), scores$column)][column]
  # A column of two values is guessed as one of them, and its error is the share of wrong guesses.
  ends <- vapply(table, range, c(0, 0), na.rm = TRUE)[, column, drop = FALSE]
  two <- vapply(table, function(values) length(unique(stats::na.omit(values))) == 2, NA)[column]
  wrong <- bounded(errors, c(0.01, 0.5))
  # A short table holds few cells out, so their error leans on the column's own spread.
  held <- nrow(table) / 10
  spreads <- vapply(table, stats::var, 0, na.rm = TRUE)[column]
  errors <- sqrt((held * errors^2 + 3 * spreads) / (held + 3))
  list(
    value = unname(ifelse(two, values + wrong * (colSums(ends) - 2 * values), values)),
    error = unname(ifelse(two, sqrt(wrong * (1 - wrong)) * (ends[2, ] - ends[1, ]), errors))
  )
}

# For held-out cells: the `value` and the `predicted`, each less the column's mean
# and in its standard deviations.
held_out_gaps <- function(fit) {
  size <- prod(axis_sizes(fit$data))
  folds <- min(10, ceiling(10 * checked_cells / used_sizes(fit$data)[1]))
  places <- with_own_seed(
    own_stream(fit$data, 1), sample(size, min(ceiling(size * folds / 10), 1e5))
  )
  scales <- sqrt(grid_column_moments(fit$data)$precisions)
  do.call(rbind, lapply(split(places, seq_along(places) %% folds), function(held) {
    split <- split_data(fit$data, sort(held), fit$control)
    column <- split$test$index[[2]]
    refit <- suppressWarnings(suppressMessages(
      refit_factors(fit, split$train, list(rank = factor_rank(fit)), "vb", fit$control)
    ))
    means <- grid_column_moments(split$train)$means
    gap <- function(values) (values - means[column]) * scales[column]
    stats::na.omit(data.frame(
      value = gap(split$test$value), predicted = gap(observed_means(refit, split$test))
    ))
  }))
}

# They do if their error is no trifle, and going part of the way to the column's mean would remove
# a tenth of it. An honest prediction gains nothing by that.
predicts_poorly <- function(gaps) {
  whole <- sum((gaps$value - gaps$predicted)^2)
  trust <- bounded(shares_of(sum(gaps$value * gaps$predicted), sum(gaps$predicted^2)), 0:1)
  shrunk <- sum((gaps$value - trust * gaps$predicted)^2)
  nrow(gaps) >= 20 && whole > 0.1 * nrow(gaps) && (shrunk < 0.9 * whole || whole > sum(
    gaps$value^2
  ))
}
