# Batches of counts: a factor for each batch and column (src/models/intensity/batches.h).
#
# The data's `batch` is a factor with an entry for each row. In the posterior, the rows' mode has
# each slot's `batch`, and the columns' has the `batch_factors`, whose last row, of ones, is for an
# unseen row.

# A long table's `batch` is a column, or its name. Each row of the matrix takes its own, by name.
long_batch <- function(batch, table, held) {
  if (any(is.null(batch), is.null(held$axes))) {
    return(batch)
  }
  if (is.character(batch) && isTRUE(batch %in% names(table))) batch <- table[[batch]]
  if (length(batch) != nrow(table)) {
    if (length(batch) == 1 || !is.null(names(batch))) {
      return(batch)
    }
    abort("With a formula, {.arg batch} needs a label for each line of the table, or names.")
  }
  ids <- id_labels(table[[held$columns[1]]], held$columns[1])
  pairs <- unique(stats::na.omit(data.frame(id = ids, place = match(batch, batch))))
  twice <- pairs$id[duplicated(pairs$id)]
  if (length(twice) > 0) abort("{.field {held$columns[1]}} {.val {twice[1]}} is in two batches.")
  stats::setNames(batch[pairs$place], pairs$id)
}

# `batch` as a user gives it, for the rows of an `axis`.
batch_factor <- function(batch, axis) {
  rows <- axis$size
  if (any(names(batch) %in% axis$labels) && !identical(names(batch), axis$labels)) {
    lacking <- setdiff(axis$labels, names(batch))
    if (length(lacking) > 0) abort("{.arg batch} has names, but not the row {.val {lacking[1]}}.")
    batch <- batch[axis$labels]
  }
  if (is.null(batch)) {
    return(NULL)
  }
  if (!is.atomic(batch) || length(batch) != rows) {
    refuse_argument(batch, "batch", paste("a vector with a label for each of the", rows, "rows"))
  }
  encoded <- encode_ids(batch, "batch")
  if (anyNA(encoded$code)) {
    abort("{.arg batch} is missing in row {which(is.na(encoded$code))[1]}. Give each row a batch.")
  }
  if (is_text(encoded$ids)) warn_twin_labels(encoded$labels, "batch")
  droplevels(structure(encoded$code, levels = encoded$labels, class = "factor"))
}

with_batch <- function(data, batch) {
  data$batch <- batch_factor(batch, data$axes[[1]])
  if (nlevels(data$batch) > max(1, data$axes[[1]]$size / 2)) {
    abort(
      "{.arg batch} has {nlevels(data$batch)} labels for {data$axes[[1]]$size} rows.",
      "A batch of one row would explain all of it. Give the run or protocol that rows share."
    )
  }
  if (nlevels(data$batch) == 1) data$batch <- NULL
  data
}

# `held` has the factors of the first batches, if they are known.
new_batches <- function(data, held = matrix(0, 0, used_sizes(data)[2]), shape = 0) {
  if (is.null(data$batch)) {
    return(NULL)
  }
  count <- nlevels(data$batch)
  check_memory(6 * count * ncol(held), "A factor for each batch and column", "Join some batches")
  list(
    of_row = as.integer(data$batch)[data$axes[[1]]$used], held = nrow(held), shape = shape,
    factors = rbind(held, matrix(1, count - nrow(held), ncol(held)))
  )
}

with_batches <- function(posterior, result, problem) {
  posterior$modes[[1]]$batch <- t(c(problem$model$batches$of_row, nrow(result$batch_factors) + 1))
  posterior$modes[[2]]$batch_factors <- rbind(cbind(result$batch_factors, 1), 1)
  replace(posterior, "batch_shape", result$batch_shape)
}

# A row for each batch, and a column for each used column.
batch_factors <- function(fit) {
  factors <- fit$posterior$modes[[2]]$batch_factors
  if (!is.null(factors)) factors[-nrow(factors), -ncol(factors), drop = FALSE]
}

# The new rows' `batch`, with the fit's own batches as its first levels.
joined_batch <- function(fit, batch, axis) {
  known <- levels(fit$data$batch)
  if (is.null(known) && !is.null(batch)) {
    abort("The fit was made without {.arg batch}. Leave it out.")
  }
  if (!is.null(known) && is.null(batch)) {
    abort(
      "The fit has batches, so the new rows need a {.arg batch}.",
      "Give one of {listed(known)}, or a new label, whose factors are then learnt."
    )
  }
  batch <- batch_factor(if (length(batch) == 1) rep(unname(batch), axis$size) else batch, axis)
  if (!is.null(batch)) factor(as.character(batch), union(known, levels(batch)))
}

projected_batches <- function(fit, data) {
  if (!is.null(data$batch)) new_batches(data, batch_factors(fit), fit$posterior$batch_shape)
}

check_batch_method <- function(method, batch) {
  if (method == "gibbs" && !is.null(batch)) {
    abort("The sampler does not take {.arg batch}. Use {.val vb}.")
  }
}
