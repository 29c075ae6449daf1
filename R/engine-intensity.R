# The engine of NMF whose noise grows with the mean: counts and powers (src/models/intensity).

engines$intensity <- function() {
  engine <- nonnegative_engine(
    intensity_problem,
    subject = "NMF of counts or powers",
    families = c("poisson_identity", "negative_binomial_identity", "itakura_saito"),
    takes = c("gibbs", "cluster", "shards"), advice = "That is for Gaussian noise.",
    deals_rows = TRUE, problem = dealt_intensity_problem, arrays = intensity_arrays,
    projection = intensity_projection, refit_settings = function(settings, fit) settings
  )
  replace(engine, "finish", list(c(with_attribution, engine$finish)))
}

# The terms of the noise's variance, and the family's `title`.
noise_terms <- function(settings) {
  entry <- find_family(settings$family)
  c(entry$noise_terms, entry["title"])
}

dealt_intensity_problem <- function(request, control) {
  problem <- intensity_problem(
    request$data, request$method, request$settings, request$known, control
  )
  if (request$method != "gibbs" && !is.null(control$run$crew)) {
    problem$shards <- problem$shards %||% intensity_shards(problem$input, worker_count(control))
  }
  problem
}

intensity_problem <- function(data, method, settings, known, control = NULL) {
  family <- noise_terms(settings)
  input <- if (on_workers(data)) {
    worker_intensity_input(data, family, control$run$crew)
  } else {
    intensity_input(data, family)
  }
  sizes <- colSums(known)
  blank <- data$description$highest == 0 && is.null(settings$rank)
  model <- c(family[c("linear", "quadratic")], list(
    learnt = isTRUE(family$learnt), alpha = settings$alpha,
    known = known / rep(sizes, each = nrow(known)),
    ceiling = if (blank) ncol(known) else nmf_ceiling(settings, data, ncol(known)),
    fixed_rank = !is.null(settings$rank), variational = method != "map",
    settled = intensity_tolerance(input)
  ))
  nonnegative_problem(
    data, method, input, model$settled,
    maker = "cpp_intensity_job", model = model, known = known, sizes = unname(sizes),
    join_chains = function(joined, results) joined,
    nuisance = find_family(settings$family)$nuisance,
    on_workers = on_workers(data), shards = data$shards, dealer = list(
      input = intensity_shard, model = function(model, slots) model, join = join_intensity_shards
    ),
    # Floats cannot hold the range of a spectrogram, or the noise of very large counts.
    needs_doubles = family$linear == 0 || data$description$highest > 1e6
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
  list(values = values, holes = cells_at(holes, 0))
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

intensity_shards <- function(input, workers) {
  dealt_rows(tabulate(input$values$i + 1L, input$rows), workers)
}

join_intensity_shards <- function(results, shards) {
  joined <- results[[1]]
  joined$posterior$modes[[1]] <- join_tables(result_modes(results, 1), shards)
  if (!is.null(joined$relative_variances)) {
    variances <- pluck(results, "relative_variances", "rows")
    joined$relative_variances$rows <- in_slot_order(variances, shards)
  }
  joined
}

# `marginal` has each entry's variance when the others of its line are free to make up for it.
intensity_arrays <- function(result, problem) {
  posterior <- result$posterior
  posterior[c("prior_means", "shapes", "quadratic")] <- result[c("levels", "shapes", "quadratic")]
  if (!is.null(problem$nuisance)) {
    posterior$nuisance <- list(mean = problem$nuisance(result$quadratic))
  }
  for (k in seq_along(result$relative_variances)) {
    mode <- posterior$modes[[k]]
    unseen <- mode$covariance[, ncol(mode$covariance)]
    seen <- mode$factors[, -ncol(mode$factors), drop = FALSE]^2 * result$relative_variances[[k]]
    posterior$modes[[k]]$marginal <- cbind(seen, unseen, deparse.level = 0)
  }
  replace(result, "posterior", list(posterior))
}

# New rows take the fit's components, its prior and its size as known.
intensity_projection <- function(fit, data, method, known, control) {
  settings <- replace(fit$settings, "rank", ncol(known))
  problem <- intensity_problem(data, method, settings, known)
  prior <- list(levels = fit$posterior$prior_means, shapes = fit$posterior$shapes)
  # The mode's prior is too weak to give intervals, so Jeffreys' stands in.
  if (fit$method == "map" && method != "map") prior$shapes[] <- 0.5
  problem$model[c("priors", "quadratic", "learnt")] <- list(
    list(prior), fit$posterior$quadratic, FALSE
  )
  problem
}

# Has the workers make their intensity_input(). Returns what the main process needs of it.
worker_intensity_input <- function(data, family, crew) {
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
