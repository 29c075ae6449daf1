# Counts or powers as src/models/intensity/data.h takes them, whole or in shards.

# Powers have no unit of their own.
intensity_scale <- function(data, family) {
  if (family$linear == 0) positive_scale(data$description$mean) else 1
}

# The lines' sizes are the margins of a fit of rank 1, with the holes filled: the rows' totals and
# the columns' shares. A process that has only some of the rows is given the last two arguments.
intensity_input <- function(data, family, scale = intensity_scale(data, family), layout = NULL) {
  x <- used_part(data)
  holes <- used_holes(data)
  margins <- intensity_margins(x, holes, family, scale)
  layout <- layout %||% intensity_layout(list(margins), family)
  values <- if (layout$skips_zeros) nonzero_cells(x) else every_cell(x, family, scale)
  c(layout, list(
    values = values, holes = holes, rows = nrow(x), cols = ncol(x), centre = 0, scale = scale,
    stored = length(values$x),
    row_sizes = margins$rows / seen_share(margins$missing %*% layout$col_sizes)
  ))
}

# The negative binomial weighs this many cells exactly for each that is not 0, which takes about as
# long as visiting that one. A small matrix is weighed whole.
weighed_cells <- 4
fewest_weighed <- 2e5

# From the `margins` of each process: the columns' sizes, whether the fit skips zeros, and the
# `heavy` columns, in which those are still weighed exactly.
intensity_layout <- function(margins, family) {
  total <- function(name) Reduce(`+`, pluck(margins, name))
  shares <- (total("cols") + least_total(family)) / seen_share(total("lost") / total("total"))
  affordable <- max(weighed_cells * total("nonzeros"), fewest_weighed) / total("height")
  is_dense <- affordable >= length(shares) && !isTRUE(family$batches) &&
    64 * total("height") * length(shares) <= memory_limit()
  visits_all <- family$linear == 0 || (family$quadratic > 0 && (is_dense || isTRUE(family$samples)))
  heavy <- utils::head(order(-shares), if (visits_all) Inf else floor(affordable))
  list(col_sizes = proportions(shares), skips_zeros = !visits_all, heavy = sort(heavy))
}

every_cell <- function(x, family, scale) {
  check_memory(
    8 * prod(dim(x)),
    paste(
      "The", family$title, if (family$linear > 0) "sampler," else "family,",
      "which visits every cell,"
    ),
    if (family$linear > 0) 'Use `method = "vb"`, which skips the zeros' else "Take fewer rows"
  )
  x <- Matrix::as.matrix(x)
  values <- column_slots(x, !is.na(x))
  if (family$linear == 0) values$x <- pmax(values$x / scale, least_power)
  values
}

# Over the mean power: 120 decibels down. A power of exactly 0 would have an infinite likelihood.
least_power <- 1e-12

# The `kept` cells of a dense matrix, as a sparse one stores them.
column_slots <- function(x, kept) {
  places <- which(kept)
  list(
    p = as.integer(c(0, cumsum(colSums(kept)))), i = as.integer((places - 1L) %% nrow(x)),
    x = x[places]
  )
}

nonzero_cells <- function(x) {
  if (!is_sparse(x)) {
    return(column_slots(x, !is.na(x) & x > 0))
  }
  if (anyNA(x@x)) x <- Matrix::drop0(zero_filled(x))
  list(p = x@p, i = x@i, x = x@x)
}

least_total <- function(family) if (family$linear == 0) least_power else 0.5

seen_share <- function(lost) pmax(1 - as.vector(lost), 1e-6)

# A column has `lost` the totals of the rows in which it has holes.
intensity_margins <- function(x, holes, family, scale) {
  rows <- unname(Matrix::rowSums(x, na.rm = TRUE)) / scale + least_total(family)
  missing <- cell_matrix(holes, 1, dim(x))
  list(
    rows = rows, missing = missing, cols = unname(Matrix::colSums(x, na.rm = TRUE)) / scale,
    lost = as.vector(Matrix::crossprod(missing, rows)), total = sum(rows),
    height = as.double(nrow(x)), nonzeros = as.double(count_nonzeros(x))
  )
}

count_nonzeros <- function(x) {
  if (!is_sparse(x)) {
    return(sum(x > 0, na.rm = TRUE))
  }
  # Testing each value would take half as much memory again as a large matrix has.
  if (isTRUE(min(x@x, 1) > 0)) length(x@x) else sum(x@x > 0, na.rm = TRUE)
}

# The rows in some `slots`, which rise, numbered by their place among them.
intensity_shard <- function(input, slots) {
  places <- replace(integer(input$rows), slots, seq_along(slots))
  rows <- places[input$values$i + 1L]
  kept <- rows > 0
  holes <- cells_at(input$holes, places[input$holes$index[[1]]] > 0)
  holes$index[[1]] <- places[holes$index[[1]]]
  values <- list(
    p = c(0L, cumsum(kept))[input$values$p + 1L], i = rows[kept] - 1L, x = input$values$x[kept]
  )
  part <- list(
    rows = length(slots), row_sizes = input$row_sizes[slots], values = values, holes = holes
  )
  replace(input, names(part), part)
}

intensity_shard_model <- function(model, slots) {
  if (!is.null(model$cone)) model$cone$rows$places <- model$cone$rows$places[slots]
  if (!is.null(model$batches)) model$batches$of_row <- model$batches$of_row[slots]
  model
}

intensity_shards <- function(input, workers) {
  dealt_rows(tabulate(input$values$i + 1L, input$rows), workers)
}

# Has the workers make their intensity_input(). Returns what the main process needs of it.
worker_intensity_input <- function(data, family, crew) {
  scale <- intensity_scale(data, family)
  margins <- crew$ask("measure_blocks", data$axes[[2]]$used, family, scale)
  stored <- crew$ask("prepare_blocks", family, scale, intensity_layout(margins, family))
  list(centre = 0, scale = scale, stored = sum(unlist(stored)))
}

measure_blocks <- function(state, columns, family, scale) {
  state$data$axes[[2]]$used <- columns
  margins <- intensity_margins(used_part(state$data), used_holes(state$data), family, scale)
  margins[c("cols", "lost", "total", "height", "nonzeros")]
}

prepare_blocks <- function(state, family, scale, layout) {
  state$input <- intensity_input(state$data, family, scale, layout)
  state$data <- NULL
  state$input$stored
}
