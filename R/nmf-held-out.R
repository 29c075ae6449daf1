# Holding cells out of an NMF, to choose a temperature or a rank by how well they are predicted.

# The data without some cells as `train`, and those of them that were observed as `test`.
hidden_cells <- function(data, places, control) {
  x <- data$matrix
  test <- listed_cells(x, places)
  test <- lapply(test, `[`, !is.na(test$value))
  if (is_sparse(x)) {
    x <- x + Matrix::sparseMatrix(test$row, test$col, x = NA * test$value, dims = dim(x))
  } else {
    x[places] <- NA
  }
  train <- grid_data(x, control, arg = "train")
  train$axes[[2]] <- data$axes[[2]]
  train$weights <- data$weights
  list(train = train, test = test)
}

nmf_path <- function(data, settings, known, method, control) {
  control <- seeded(control)
  split <- hidden_cells(data, held_out_places(prod(axis_sizes(data)), control$seed), control)
  test <- split$test
  if (length(test$row) == 0) abort("{.code alpha = \"auto\"} needs more observed cells.")
  problem <- nmf_problem(split$train, method, within_data(settings, split$train), known, control)
  test$value <- test$value / cell_levels(problem$whitening, test)
  held_out_path(problem, problem$input, split$train, test, nmf_control(control, problem))
}

# Noise with heavy tails passes for components, which predict wildly in holes, and which a narrow
# matrix has room for on every line. There the ceiling doubles until held-out cells say to stop.
# Returns any `ceiling` that they set, and the least error as a `share` of that of column means.
held_out_ceiling <- function(data, settings, known, control) {
  narrow <- min(used_sizes(data)) <= nmf_default_ceiling
  too_few <- data$count < max(500, prod(axis_sizes(data)) / 10)
  if (!(narrow || length(data$holes$row) > 0) || !is.null(settings$rank) || too_few) {
    return(list())
  }
  split <- hidden_cells(data, held_out_places(prod(axis_sizes(data)), 1), control)
  error <- function(predicted) {
    weights <- data$weights[cbind(split$test$row, split$test$col)] %||% 1
    sqrt(mean(weights * (predicted - split$test$value)^2, na.rm = TRUE))
  }
  path <- doubling_path(ncol(known) + 2^(0:(if (narrow) 7 else 4)), function(ceiling) {
    found <- held_out_means(split, under_ceiling(settings, ceiling), known, control)
    list(rank = found$rank, error = error(found$means))
  })
  means <- Matrix::colMeans(split$train$matrix, na.rm = TRUE)[split$test$col]
  list(ceiling = path$ceiling, share = path$error / error(means))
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
  list(ceiling = ceiling, error = min(errors))
}

held_out_means <- function(split, settings, known, control) {
  settings$sparse <- FALSE
  problem <- gaussian_problem(split$train, "vb", settings, known, control)
  control <- pilot_control(control)
  posterior <- c(optimise_job(problem, control)$posterior, problem$input[c("centre", "scale")])
  means <- cell_means(posterior, cell_slots(split$train, split$test), control)
  list(means = means * cell_levels(problem$whitening, split$test), rank = factor_count(posterior))
}

# Says what held_out_ceiling() found, and returns whether it set the rank.
note_held_out <- function(fit, check) {
  if (isTRUE(check$share > 1.1) && length(fit$data$holes$row) > 0) {
    note(
      "On held-out cells, no rank beat {number_text(check$share)} times the error of column means.",
      "To predict the missing cells, use {.fn qb_complete}."
    )
  }
  held <- isTRUE(qb_rank(fit) == check$ceiling)
  if (held) {
    note(
      "The rank stops at {check$ceiling}, since held-out cells give no support to more components.",
      "Give {.arg rank} to fit more."
    )
  }
  held
}
