# NMF of shards, each of which is a matrix with some of the rows.

# As grid_data(), with the `weights`. On a cluster the workers keep the matrix.
nmf_data <- function(x, weights, method, settings, control, all_columns) {
  if (!inherits(x, "qb_shards")) {
    weighted <- weighted_matrix(x, weights)
    data <- grid_data(weighted$x, control, all_columns)
    data$weights <- weighted$weights
    check_signs(data, settings)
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
  held_blocks(order, control$run$crew, all_columns)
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

held_blocks <- function(order, crew, all_columns) {
  turns <- part_turns(order$shards, crew)
  parts <- deal_parts(crew, "load_blocks", order, turns)
  columns <- pluck(parts, "columns")
  check_same_columns(columns)
  owners <- rep(turns, unsplit(pluck(parts, "heights"), turns))
  places <- split(seq_along(owners), owners)
  own_rows <- unname(Map(`[`, places, pluck(parts, "rows", "used")))
  labels <- joined_labels(lapply(pluck(parts, "rows"), `[[`, "labels"))[order(unlist(places))]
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
    rows = data$axes[[1]], columns = columns, holes = tabulate(data$holes$col, columns$size)
  ))
}

# Has the workers make their intensity_input(). Returns what the main process needs of it.
held_intensity_input <- function(data, family, crew) {
  scale <- intensity_scale(data, family)
  family <- family[c("linear", "quadratic", "title")]
  margins <- crew$ask("measure_blocks", data$axes[[2]]$used, family, scale)
  stored <- crew$ask("prepare_blocks", family, scale, column_shares(margins, family))
  list(centre = 0, scale = scale, stored = sum(unlist(stored)))
}

measure_blocks <- function(state, columns, family, scale) {
  state$data$axes[[2]]$used <- columns
  margins <- intensity_margins(used_part(state$data), used_holes(state$data), family, scale)
  margins[c("cols", "lost", "total")]
}

prepare_blocks <- function(state, family, scale, shares) {
  state$input <- intensity_input(state$data, family, scale, shares)
  state$data <- NULL
  state$input$stored
}
