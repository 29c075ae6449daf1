# Preparing NMF of counts or powers for the core (src/models/intensity), and reading its result.

intensity_problem <- function(data, method, settings, known, crew = NULL) {
  family <- nmf_family(settings)
  held <- !is.null(data$shards)
  input <- if (held) held_intensity_input(data, family, crew) else intensity_input(data, family)
  sizes <- colSums(known)
  blank <- data$description$highest == 0 && is.null(settings$rank)
  model <- c(family[c("linear", "quadratic")], list(
    learnt = isTRUE(family$learnt), alpha = settings$alpha,
    known = known / rep(sizes, each = nrow(known)),
    ceiling = if (blank) ncol(known) else nmf_ceiling(settings, data, ncol(known)),
    fixed_rank = !is.null(settings$rank), variational = method != "map",
    settled = intensity_tolerance(input)
  ))
  list(
    maker = "cpp_intensity_job", input = input, model = model, known = known, sizes = unname(sizes),
    join_chains = function(joined, results) joined, tolerance = model$settled,
    held = held, shards = data$shards, dealer = list(
      input = intensity_shard, model = function(model, slots) model, join = join_intensity_shards
    ),
    finish = function(posterior, result) intensity_posterior(posterior, result, family)
  )
}

# A small fit must be compared to within a nat or so. In a large one a component is worth thousands.
intensity_tolerance <- function(input) {
  1e-4 * sqrt(max(1, input$stored / 2e4))
}

# Powers have no unit of their own.
intensity_scale <- function(data, family) {
  if (family$linear == 0) positive_scale(data$description$mean) else 1
}

# The lines' sizes are the margins of a fit of rank 1, with the holes filled: the rows' totals and
# the columns' `shares`. A process that has only some of the rows is given the last two arguments.
intensity_input <- function(data, family, scale = intensity_scale(data, family), shares = NULL) {
  x <- used_part(data)
  holes <- used_holes(data)
  margins <- intensity_margins(x, holes, family, scale)
  shares <- shares %||% column_shares(list(margins), family)
  cells <- intensity_cells(x, holes, family, scale)
  c(cells, list(
    rows = nrow(x), cols = ncol(x), centre = 0, scale = scale, stored = length(cells$values$x),
    row_sizes = margins$rows / seen_share(margins$missing %*% shares), col_sizes = shares
  ))
}

intensity_cells <- function(x, holes, family, scale) {
  if (family$quadratic == 0) {
    return(list(values = nonzero_cells(x), holes = holes))
  }
  check_memory(
    8 * prod(dim(x)), paste("The", family$title, "family, which visits every cell,"),
    'Use `family = "poisson"`, which visits only those that are not 0'
  )
  x <- Matrix::as.matrix(x)
  values <- column_slots(x, !is.na(x))
  if (family$linear == 0) values$x <- pmax(values$x / scale, least_power)
  list(values = values, holes = lapply(holes, `[`, 0))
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
  missing <- Matrix::sparseMatrix(holes$row, holes$col, x = 1, dims = dim(x))
  list(
    rows = rows, missing = missing, cols = unname(Matrix::colSums(x, na.rm = TRUE)) / scale,
    lost = as.vector(Matrix::crossprod(missing, rows)), total = sum(rows)
  )
}

# From the `margins` of each process.
column_shares <- function(margins, family) {
  total <- function(name) Reduce(`+`, pluck(margins, name))
  proportions((total("cols") + least_total(family)) / seen_share(total("lost") / total("total")))
}

# The rows in some `slots`, which rise, numbered by their place among them.
intensity_shard <- function(input, slots) {
  places <- replace(integer(input$rows), slots, seq_along(slots))
  rows <- places[input$values$i + 1L]
  kept <- rows > 0
  holes <- lapply(input$holes, `[`, places[input$holes$row] > 0)
  holes$row <- places[holes$row]
  values <- list(
    p = c(0L, cumsum(kept))[input$values$p + 1L], i = rows[kept] - 1L, x = input$values$x[kept]
  )
  own <- list(
    rows = length(slots), row_sizes = input$row_sizes[slots], values = values, holes = holes
  )
  replace(input, names(own), own)
}

intensity_shards <- function(input, workers) {
  dealt_rows(tabulate(input$values$i + 1L, input$rows), workers)
}

join_intensity_shards <- function(results, shards) {
  joined <- results[[1]]
  joined$posterior$rows <- join_tables(pluck(results, "posterior", "rows"), shards)
  if (!is.null(joined$relative_variances)) {
    variances <- pluck(results, "relative_variances", "rows")
    joined$relative_variances$rows <- in_slot_order(variances, shards)
  }
  joined
}

# `marginal` has each entry's variance when the others of its line are free to make up for it.
intensity_posterior <- function(posterior, result, family) {
  posterior[c("levels", "shapes", "quadratic")] <- result[c("levels", "shapes", "quadratic")]
  if (!is.null(family$own)) posterior$own <- list(mean = family$own(result$quadratic))
  for (name in names(result$relative_variances)) {
    side <- posterior[[name]]
    unseen <- side$covariance[, ncol(side$covariance)]
    seen <- side$factors[, -ncol(side$factors), drop = FALSE]^2 * result$relative_variances[[name]]
    posterior[[name]]$marginal <- cbind(seen, unseen, deparse.level = 0)
  }
  posterior
}

# New rows take the fit's components, its prior and its size as known.
intensity_projection <- function(fit, data, method, known) {
  settings <- replace(fit$settings, "rank", ncol(known))
  problem <- intensity_problem(data, method, settings, known)
  prior <- fit$posterior[c("levels", "shapes")]
  # The mode's prior is too weak to give intervals, so Jeffreys' stands in.
  if (fit$method == "map" && method != "map") prior$shapes[] <- 0.5
  problem$model[c("priors", "quadratic", "learnt")] <- list(
    list(prior), fit$posterior$quadratic, FALSE
  )
  problem
}
