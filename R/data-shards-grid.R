# Reading the matrix of an NMF, whole or from shards that each have some of its rows.

# As grid_data(), with the `weights`. On a cluster the workers keep the matrix.
nmf_data <- function(x, weights, method, settings, control, all_columns) {
  if (!inherits(x, "qb_shards")) {
    weighted <- weighted_matrix(x, weights)
    data <- grid_data(weighted$x, control, all_columns)
    data$precisions <- weighted$weights
    data$was_frame <- if (is.data.frame(x)) TRUE
    check_signs(data, settings)
    if (holds_counts(settings)) check_raw_counts(data$matrix)
    return(data)
  }
  if (!is.null(weights)) abort("{.fn qb_shards} is read with no {.arg weights}.", "Give a matrix.")
  order <- list(shards = x, settings = settings, fingerprinted = !is.null(control$run$path))
  if (is.null(control$run$crew)) {
    return(read_blocks(order, control, all_columns))
  }
  if (method == "gibbs" || settings$alpha == "auto") {
    abort(
      'The sampler and {.code alpha = "auto"} need the data in one place.',
      "Give a matrix, not {.fn qb_shards}."
    )
  }
  worker_blocks(order, control$run$crew, all_columns)
}

matrix_fingerprint <- function(x) {
  fingerprint(if (is_sparse(x)) list(dim(x), x@i, x@p, x@x) else list(dim(x), x))
}

read_blocks <- function(order, control, all_columns) {
  sources <- order$shards$sources
  parts <- lapply(seq_along(sources), function(k) {
    grid_matrix(order$shards$read(sources[[k]]), "read()")
  })
  check_same_columns(lapply(parts, function(part) list(ncol(part), colnames(part))))
  x <- do.call(rbind, parts)
  rownames(x) <- joined_labels(lapply(parts, rownames))
  data <- grid_data(x, control, all_columns)
  check_signs(data, order$settings)
  if (holds_counts(order$settings)) check_raw_counts(data$matrix)
  data$heights <- vapply(parts, nrow, 0L)
  if (order$fingerprinted) {
    data$fingerprint <- vapply(parts, function(part) toString(matrix_fingerprint(part)), "")
  }
  data
}

# Rows have names only if those of every part do.
joined_labels <- function(labels) if (all(lengths(labels) > 0)) unlist(labels)

check_same_columns <- function(columns) {
  if (length(unique(columns)) > 1) {
    abort("The parts have different columns. Give each the same ones, in the same order.")
  }
}

worker_blocks <- function(order, crew, all_columns) {
  turns <- part_turns(order$shards, crew)
  parts <- deal_parts(crew, "load_blocks", order, turns)
  columns <- pluck(parts, "columns")
  check_same_columns(columns)
  owners <- rep(turns, unsplit(pluck(parts, "heights"), turns))
  places <- split(seq_along(owners), owners)
  own_rows <- unname(Map(`[`, places, pluck(parts, "rows", "used")))
  labels <- joined_labels(pluck(pluck(parts, "rows"), "labels"))[order(unlist(places))]
  rows <- list(size = length(owners), labels = labels, used = sort(unlist(own_rows)))
  seen <- Reduce(`+`, pluck(parts, "holes")) < rows$size
  counts <- vapply(parts, `[[`, 0, "count")
  list(
    axes = list(rows, c(columns[[1]], list(used = which(seen | all_columns)))),
    count = sum(counts), source = "dense", shards = lapply(own_rows, match, rows$used),
    description = pooled_description(pluck(parts, "description"), counts),
    fingerprint = if (order$fingerprinted) unsplit(pluck(parts, "fingerprint"), turns)
  )
}

load_blocks <- function(state, order) {
  data <- state$data <- read_blocks(order, qb_control(threads = 1), all_columns = TRUE)
  columns <- data$axes[[2]][c("size", "labels")]
  c(data[intersect(c("count", "description", "heights", "fingerprint"), names(data))], list(
    rows = data$axes[[1]], columns = columns, holes = tabulate(data$holes$index[[2]], columns$size)
  ))
}

# Returns the weights as a matrix, and `x` with NA wherever they are 0.
weighted_matrix <- function(x, weights, arg = "x", keep = NULL) {
  if (is.null(weights)) {
    return(list(x = x))
  }
  x <- dense_grid(grid_matrix(x, arg, keep), "A weight for every cell")
  if (is.numeric(weights) && is.null(dim(weights)) && nrow(x) == 1) weights <- t(weights)
  weights <- aligned_weights(dense_values(weights, "weights"), x)
  bad <- which(weights < 0 | (is.na(weights) & !is.na(x)), arr.ind = TRUE)
  if (nrow(bad) > 0) {
    abort(
      "{.arg weights} holds {weights[bad][1]} at {cell_name(bad[1, ], dimnames(x))}.",
      "Each observed cell needs a weight of at least 0."
    )
  }
  weights[weights %in% 0] <- NA
  list(x = replace(x, is.na(weights), NA), weights = unname(weights))
}

dense_grid <- function(x, what) {
  check_memory(8 * prod(dim(x)), what, "Take fewer rows or columns")
  Matrix::as.matrix(x)
}

aligned_weights <- function(weights, x) {
  if (!identical(dim(weights), dim(x))) {
    abort("{.arg weights} must be {nrow(x)} x {ncol(x)}, with a weight for each cell.")
  }
  orders <- lapply(
    1:2, \(k) same_lines(seq_len(dim(x)[k]), dimnames(x)[[k]], dimnames(weights)[[k]])
  )
  weights[orders[[1]], orders[[2]], drop = FALSE]
}

check_signs <- function(data, settings, arg = "x") {
  negative <- data$description$negative
  if (negative > 0 && !family_law(settings$family)$even_noise) {
    x <- data$matrix
    bad <- Matrix::which(x < 0, arr.ind = TRUE) # nolint: object_usage_linter.
    abort(
      "{.arg {arg}} holds {x[bad][1]} at {cell_name(bad[1, ], dimnames(x))}.",
      "The {settings$family$family} family needs values of at least 0."
    )
  }
  # Noise round zero is half negative, which is no cause for alarm.
  if (negative > 0.55 * data$count) {
    warn(
      "{round(100 * negative / data$count)}% of the values are negative.",
      "No non-negative factors can fit those. {.fn qb_complete} fits a low-rank matrix of any sign."
    )
  }
}
