# Factors whose product is the whole mean predictor, for qb_factors(offsets = TRUE).

serving_factors <- function(fit) {
  if (has_order(fit$posterior)) {
    return(ordered_serving_factors(fit))
  }
  posterior <- fit$posterior
  if (has_neighbours(posterior)) {
    abort("Scores of clicks have no low rank. Use {.fn qb_recommend}, or {.fn predict}.")
  }
  if (!is.null(posterior$batch_shape %||% posterior$borrowed)) {
    abort(
      "With batches, or holes that an imputer predicts, no factors give the predictions.",
      "Use {.fn predict}."
    )
  }
  data <- fit$data
  width <- factor_count(posterior) * posterior$draws
  sizes <- axis_sizes(data)
  # Past a matrix's shorter side, the matrix of products is the smaller.
  merges <- length(sizes) == 2 && width > min(sizes)
  check_memory(2 * sum(sizes) * (if (merges) min(sizes) else width), "The factors", "Use predict()")
  warn_unlinked_matrix(data)
  vectors <- lapply(posterior$modes, function(mode) t(mode$factors))
  vectors[[1]] <- vectors[[1]] / posterior$draws
  if (merges) vectors <- merged_draws(vectors)
  vectors <- Map(cbind, lapply(vectors, numbered_columns), offset_columns(posterior))
  vectors <- in_data_units(with_unseen_columns(vectors, posterior), posterior)
  vectors <- Map(function(slots, axis) {
    `rownames<-`(slots[axis_slots(axis), , drop = FALSE], axis$labels)
  }, vectors, data$axes)
  stats::setNames(vectors, names(fit$components$factors))
}

# Persistent noise has no low rank, so the longest mode holds every prediction and the others pick
# one.
ordered_serving_factors <- function(fit) {
  data <- fit$data
  if (!is.null(data$covariates)) {
    abort("With covariates of the cells, no factors give the predictions. Use {.fn predict}.")
  }
  sizes <- unname(axis_sizes(data))
  long <- which.max(sizes)
  check_memory(sum(sizes) * prod(sizes[-long]), "The factors", "Use predict()")
  cells <- array_cells(seq_len(prod(sizes)), sizes)
  means <- array(cell_means(fit$posterior, cell_slots(data, cells), present_control(fit)), sizes)
  picked <- array_cells(seq_len(prod(sizes[-long])), sizes[-long])$index
  vectors <- Map(function(size, lines) diag(size)[, lines, drop = FALSE], sizes[-long], picked)
  vectors <- append(
    vectors, list(matrix(aperm(means, c(long, seq_along(sizes)[-long])), sizes[long])), long - 1
  )
  vectors <- Map(\(own, axis) `rownames<-`(numbered_columns(own), axis$labels), vectors, data$axes)
  stats::setNames(vectors, names(fit$components$factors))
}

merged_draws <- function(vectors) {
  short <- which.min(vapply(vectors, nrow, 0L))
  vectors[[3 - short]] <- tcrossprod(vectors[[3 - short]], vectors[[short]])
  replace(vectors, short, list(diag(nrow(vectors[[short]]))))
}

numbered_columns <- function(x) `colnames<-`(x, sprintf("factor_%d", seq_len(ncol(x))))

# Column k has the offsets of mode k, and is 1 in the other modes.
offset_columns <- function(posterior) {
  names <- sprintf("offset_%d", seq_along(posterior$modes))
  Map(function(mode, k) {
    columns <- matrix(1, ncol(mode$factors), length(names), dimnames = list(NULL, names))
    columns[, k] <- if (is.null(mode$offsets)) 0 else colMeans(mode$offsets)
    columns
  }, posterior$modes, seq_along(names))
}

# See with_unseen_shifts().
with_unseen_columns <- function(vectors, posterior) {
  unseen <- pluck(posterior$modes, "unseen")
  if (is.null(unseen[[1]])) {
    return(vectors)
  }
  Map(function(mode, shifts, order) {
    cbind(mode, unseen_1 = shifts[order[1], ], unseen_2 = shifts[order[2], ])
  }, vectors, unseen, list(1:2, 2:1))
}

# As cell_units(). A scale multiplies one mode's vectors, and a centre is one more offset.
in_data_units <- function(vectors, posterior) {
  vectors[[1]] <- posterior$scale * vectors[[1]]
  vectors[[1]][, "offset_1"] <- vectors[[1]][, "offset_1"] + posterior$centre
  for (k in seq_along(vectors)) {
    mode <- posterior$modes[[k]]
    if (!is.null(mode$scales)) vectors[[k]] <- c(mode$scales) * vectors[[k]]
    if (is.null(mode$centres)) next
    centres <- replace(rep(list(1), length(vectors)), k, list(c(mode$centres)))
    vectors <- Map(function(mode, centre) cbind(mode, centre), vectors, centres)
  }
  vectors
}
