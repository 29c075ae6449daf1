# Holding cells out of an NMF, to choose a temperature or a rank by how well they are predicted.

nmf_path <- function(request, control) {
  control <- seeded(control)
  engine <- engine_of(request)
  split <- split_data(request$data, random_places(request$data, control$seed), control)
  test <- split$test
  if (cell_count(test) == 0) abort("{.code alpha = \"auto\"} needs more observed cells.")
  settings <- within_data(request$settings, split$train, 1, engine)
  problem <- engine$build(split$train, request$method, settings, request$known, control)
  values <- test$value / cell_levels(problem$whitening, test)
  slots <- cell_slots(split$train, test)
  held_out_path(problem, optimiser_control(control, problem), function(result) {
    mean((cell_means(c(result$posterior, problem$units), slots, control) - values)^2)
  })
}

# Noise with heavy tails passes for components, which predict wildly in holes, and which a narrow
# matrix has room for on every line. There the ceiling doubles until held-out cells say to stop.
# Returns any `ceiling` that they set.
held_out_ceiling <- function(data, settings, known, control) {
  narrow <- min(used_sizes(data)) <= nmf_default_ceiling
  too_few <- data$count < max(500, prod(axis_sizes(data)) / 10)
  if (!(narrow || cell_count(data$holes) > 0) || !is.null(settings$rank) || too_few) {
    return(list())
  }
  split <- split_data(data, random_places(data, 1), control)
  weights <- given_weights(
    data, split$test
  ) %||% grid_column_moments(data)$precisions[split$test$index[[2]]]
  weights <- weights * (settings$robustness[index_matrix(split$test)] %||% 1)
  error <- function(predicted) {
    sqrt(mean(weights * (predicted - split$test$value)^2, na.rm = TRUE))
  }
  ceiling <- doubling_path(ncol(known) + 2^(0:(if (narrow) 7 else 4)), function(ceiling) {
    found <- held_out_means(split, under_ceiling(settings, ceiling), known, control)
    list(rank = found$rank, error = error(found$means))
  })
  list(ceiling = ceiling)
}

# Errors are in each column's own units, or else the largest column would decide alone.
grid_column_moments <- function(data) {
  means <- Matrix::colMeans(data$matrix, na.rm = TRUE)
  variances <- Matrix::colMeans(data$matrix^2, na.rm = TRUE) - means^2
  list(means = means, precisions = ifelse(variances > 1e-12 * means^2, 1 / variances, 0))
}

doubling_path <- function(ceilings, try_ceiling) {
  errors <- double()
  for (k in seq_along(ceilings)) {
    found <- try_ceiling(ceilings[k])
    errors[k] <- found$error
    ceiling <- if (k > 2 && errors[k] > 1.25 * min(errors)) {
      ceilings[which.min(errors)]
    } else if (found$rank < ceilings[k]) {
      # All the cells, under better levels, may show some more.
      found$rank + max(found$rank, 5)
    }
    if (!is.null(ceiling)) break
  }
  ceiling
}

held_out_means <- function(split, settings, known, control) {
  settings$sparse <- FALSE
  settings$first_factors <- NULL
  problem <- gaussian_problem(split$train, "vb", settings, known, control)
  control <- pilot_control(control)
  posterior <- c(optimise_job(problem, control)$posterior, problem$units)
  means <- cell_means(posterior, cell_slots(split$train, split$test), control)
  list(means = means * cell_levels(problem$whitening, split$test), rank = factor_count(posterior))
}

# Says what held_out_ceiling() found, and returns whether it set the rank.
note_held_out <- function(fit, check) {
  held <- isTRUE(factor_rank(fit) == check$ceiling)
  if (held) {
    note(
      "The rank stops at {check$ceiling}, since held-out cells give no support to more components.",
      "Give {.arg rank} to fit more."
    )
  }
  held
}
