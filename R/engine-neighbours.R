# The default engine for clicks: low rank plus neighbours (R/posterior-neighbours.R). It needs the
# clicks in one place. R/engine-clicks.R takes those that stay on workers, and a given `alpha`.

engines$neighbours <- function() {
  engine <- utils::modifyList(engines$clicks(), list(
    variant_of = "clicks", admit = admit_neighbours, prepare = with_recipe,
    method_name = "low rank plus neighbours",
    rank_sentence = "It uses each column's neighbours and {x$rank} component{?s}, a setting.",
    problem = function(request, control) list(), run = neighbour_run, read = read_neighbours
  ))
  as_direct <- function(fit, work) utils::modifyList(fit, list(convergence = list(direct = TRUE)))
  replace(engine, "finish", list(list(with_cold_neighbours, as_direct)))
}

# A checkpoint of an earlier release goes on with its own engine.
with_click_engine <- function(request, control) {
  clicks <- isTRUE(engine_of(request)$merges_repeats)
  chooses <- clicks && request$settings$alpha == "auto"
  if (chooses && chosen(control, "neighbours", TRUE)) request$engine <- "neighbours"
  if (clicks && !chooses && !is.null(request$data$time)) {
    note("With a given {.arg alpha}, lists do not follow {.arg time}. Leave {.arg alpha} out.")
  }
  request
}

admit_neighbours <- function(request) {
  request$settings$alpha <- 1
  admit_clicks(request)
}

# A start hands on its recipe, unless the data have outgrown it or only one has `time`.
with_recipe <- function(request, control) {
  request$usual <- stats::median(cell_sample(request$data)$value)
  recipe <- request$start$posterior$neighbours$recipe
  kind <- function(fit) list(fit$settings[c("rank", "max_rank")], is.null(fit$data$events))
  suits <- !is.null(recipe) && !has_outgrown(request$start, request$data) &&
    identical(kind(request$start), kind(request))
  if (suits) {
    return(c(request, list(recipe = recipe, path = request$start$path)))
  }
  found <- NULL
  kept <- chosen(control, "recipe", {
    found <- chosen_recipe(
      request$data, request$settings, request$usual, inner_control(control, seed = control$seed)
    )
    found[names(found) != "start"]
  })
  c(request, kept, list(first_basis = if (is.null(control$run$path)) found$start))
}

neighbour_run <- function(problem, request, control) {
  begin_checkpoint(control$run)
  data <- request$data
  control <- resolve_control(without_run(control), 1, 0)
  graph <- click_graph(data, request$recipe$balance, request$usual)
  start <- request$first_basis
  if (!is.null(start)) {
    places <- match(data$axes[[2]]$used, start$columns, ncol(start$vectors) + 1L)
    start <- cbind(start$vectors, 0)[, places, drop = FALSE]
  }
  basis <- run_core(
    function(report) click_basis(graph, request$recipe$rank, control, start), control, FALSE
  )
  posterior <- neighbour_posterior(data, graph, basis, request$recipe, request$usual, control)
  list(
    posterior = new_factor_posterior(posterior, "qb_variational", 0, 1, list()), control = control,
    converged = TRUE, trace = data.frame(sweep = 1L, objective = -sum(basis$values))
  )
}

read_neighbours <- function(run, problem, request) {
  factors <- lapply(c(u = 1, v = 2), factor_means, posterior = run$posterior)
  sizes <- lapply(factors, function(side) sqrt(colMeans(side^2)))
  run$components <- list(factors = factors, strength = sizes$u * sizes$v)
  run
}

# ---- Lines with covariates and no clicks get the factors that those predict.

with_cold_neighbours <- function(fit, work) {
  for (k in 1:2) {
    axis <- fit$data$axes[[k]]
    if (is.null(axis$covariates)) next
    law <- factor_law(fit$components$factors[[k]], axis)
    if (k == 1) fit$posterior$neighbours$row_law <- law
    fit <- with_cold_factors(fit, k, setdiff(axis$described, axis$used), law)
  }
  fit
}

factor_law <- function(factors, axis) {
  x <- covariates_at(axis, axis$used)
  weights <- proportions(sqrt(axis$counts))
  law <- list(mean = drop(crossprod(factors, weights)), centres = colSums(x * weights))
  c(law, list(slopes = ridge_slopes(sweep(x, 2, law$centres), t(factors) - law$mean, weights)))
}

with_cold_factors <- function(fit, k, cold, law) {
  if (length(cold) == 0) {
    return(fit)
  }
  axis <- fit$data$axes[[k]]
  factors <- law$mean + tcrossprod(law$slopes, sweep(covariates_at(axis, cold), 2, law$centres))
  slots <- c(seq_along(axis$used), rep(length(axis$used) + 1, length(cold) + 1))
  fit$posterior$modes[[k]] <- select_slots(fit$posterior$modes[[k]], slots)
  fit$posterior$modes[[k]]$factors[, length(axis$used) + seq_along(cold)] <- factors
  model <- fit$posterior$neighbours
  parts <- list(c("sizes", "current", "row_doubts"), c("bases", "fashions", "column_doubts"))[[k]]
  model[parts] <- lapply(model[parts], `[`, slots)
  if (k == 1) model$queries$p <- model$queries$p[c(slots, max(slots) + 1)]
  fit$posterior$neighbours <- model
  fit$components$factors[[k]] <- rbind(fit$components$factors[[k]], t(factors))
  fit$data$axes[[k]][c("used", "counts")] <- list(
    c(axis$used, cold), c(axis$counts, integer(length(cold)))
  )
  fit
}

# ---- New rows.

# The `fit` for the merged clicks of `data`, which have its columns.
with_new_queries <- function(fit, data, control) {
  model <- fit$posterior$neighbours
  queries <- click_queries(data, model$columns, model$recipe, model$usual)
  needed <- unique(queries$i + 1L)
  vectors <- fit$posterior$modes[[2]]$factors[, needed, drop = FALSE] / outer(
    model$whole, model$lifts[needed]
  )
  u <- cpp_query_factors(
    replace(queries, "i", list(match(queries$i + 1L, needed) - 1L)), vectors, control
  )
  earlier <- fit$posterior$modes[[1]]$factors
  u[, diff(queries$p) == 0] <- earlier[, ncol(earlier)]
  fit$posterior$modes[[1]]$factors <- u
  fit$posterior$neighbours <- with_queries(model, queries)
  fit$components$factors$u <- factor_means(fit$posterior, 1)
  replace(fit, c("data", "nobs"), list(data, data$count))
}

projected_neighbours <- function(fit, data, control) {
  fit <- with_new_queries(fit, data, control)
  rows <- data$axes[[1]]
  with_cold_factors(fit, 1, setdiff(rows$described, rows$used), fit$posterior$neighbours$row_law)
}
