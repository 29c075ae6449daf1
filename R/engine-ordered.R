# The engines that complete a matrix or a tensor with ordered modes, or with covariates of its cells
# (src/models/ordered).

engines$ordered_matrix <- function() ordered_engine("completion")

engines$ordered_tensor <- function() ordered_engine("tensor")

ordered_engine <- function(unordered) {
  engine <- engines[[unordered]]()
  own <- list(
    unordered = unordered, families = setdiff(cell_families, "ordinal"),
    takes = c("gibbs", "noise", "scale", "weights", "bounds", "start"),
    advice = "Leave it out, or give {.code ordered = FALSE} and no {.arg covariates}.",
    can = intersect(engine$can, c("project", "recommend", "similar", "impute")),
    path = function(request, control) data.frame(alpha = 1, loss = NA_real_),
    best_alpha = function(path) 1, problem = ordered_problem, run = ordered_run,
    read = read_ordered, widen = NULL, refit = refit_ordered, project = project_ordered,
    finish = list(with_mode_units, with_growth, with_ordered_verdict)
  )
  replace(engine, names(own), own)
}

needs_ordered_engine <- function(data) length(ordered_modes(data)) > 0 || !is.null(data$covariates)

# Past this the persistent noise takes over what more components would hold.
highest_ordered_rank <- function(data) if (data$count > 5e4) 32 else 64

# The core's cells are sorted into sheets, and its lines by their ticks. An unordered mode has one
# more line, which is its prior.
ordered_problem <- function(request, control) {
  data <- request$scaled
  settings <- request$settings
  modes <- ordered_modes(data)
  orders <- pluck(data$axes[modes], "order")
  units <- standard_units(data, settings)
  family <- learnt_family(settings, data, units)
  is_plain <- family_law(family)$is_plain
  cells <- sorted_cells(data)
  ranks <- lapply(data$axes, function(axis) {
    if (!is.null(axis$order)) rank(axis$order$times[axis$used], ties.method = "first")
  })
  priors <- lapply(unname(data$axes), function(axis) {
    if (!is.null(axis$order)) line_kernel(axis$order, sort(ticks_of(axis$order)[axis$used]))
  })
  kernel <- start_kernel(orders)
  list(
    lines = unname(Map(\(slots, ranks) (ranks[slots] %||% slots) - 1L, cells$slots$index, ranks)),
    sizes = as.integer(used_sizes(data) + (lengths(ranks) == 0)), axes = modes - 1L,
    sites = cells$sites, slots = cells$slots, ranks = ranks, priors = priors,
    covariates = matrix(as.double(unlist(cells$slots$covariates)), data$count),
    values = (cells$value - units$centre) / units$scale,
    kernel = if (is_plain) kernel else with_fixed_nugget(kernel),
    alpha = settings$alpha, offsets = settings$offsets, uneven = is_plain & uneven_lines(settings),
    ceiling = ordered_ceiling(data, settings), units = units, settings = list(family = family),
    sweeps = 400, tolerance = 5e-4
  )
}

uneven_lines <- function(settings) {
  noise <- settings$noise
  if (is.logical(noise)) unname(noise) else noise == "both" | noise == c("rows", "columns")
}

sorted_cells <- function(data) {
  slots <- cell_slots(data)
  sheets <- sheet_keys(slots, ordered_modes(data), used_sizes(data))
  sites <- kernel_sites(slots, match(sheets, sort(unique(sheets))), 1 / (data$weights %||% 1))
  sorted <- site_order(sites)
  list(
    slots = cells_at(slots, sorted), sites = lapply(sites, `[`, sorted), value = data$value[sorted]
  )
}

ordered_doubles <- function(data, rank) {
  90 * as.double(data$count) + 60 * sum(used_sizes(data)) * (min(rank, used_sizes(data)) + 1)
}

ordered_ceiling <- function(data, settings) {
  highest <- engines[[if (length(data$axes) > 2) "tensor" else "completion"]]()$highest_rank(data)
  if (isTRUE(settings$rank > highest)) {
    abort(
      "{.arg rank} is {settings$rank}, but data of this size need no more than {highest}.",
      "Lower it, or leave it out to have the rank found."
    )
  }
  ceiling <- min(settings$rank %||% settings$max_rank %||% highest_ordered_rank(data), highest)
  check_memory(ordered_doubles(data, ceiling), "A fit with an order", "Use fewer cells")
  ceiling
}

read_ordered <- function(run, problem, request) {
  data <- request$scaled
  rank <- request$settings$rank
  run$components <- if (length(data$axes) > 2) {
    tensor_components(run$means, data, rank)
  } else {
    model <- list(detection = 0, alpha = 1, fixed_rank = TRUE)
    means <- replace(run$means, "noise", list(list(sigma = 1)))
    completion_components(means, list(model = model), data, run$control)
  }
  run
}

# A link's logarithm makes other families' movements follow their level already.
with_growth <- function(fit, work) {
  if (law_of(fit)$is_plain) fit$posterior$order$growth <- learnt_growth(fit$posterior)
  fit
}

with_ordered_verdict <- function(fit, work) {
  fit$path <- NULL
  if (!is.null(fit$settings$max_rank) && factor_rank(fit) > 0) note_rank(fit, work$problem$ceiling)
  fit
}

# A baseline has lost the order and the covariates.
refit_ordered <- function(request, fit, previous, control) {
  if (!needs_ordered_engine(request$data)) request$engine <- engine_of(request)$unordered
  fit_factors(request, control)
}

# New rows are projected on the same data's fit without an order.
project_ordered <- function(fit, newdata, ...) {
  if (!is.null(fit$data$covariates)) {
    abort("A fit with covariates of its cells has no projection. Fit it again with the new rows.")
  }
  note("The projection does not use the order. To use it, fit the old and new rows together.")
  plain <- suppressMessages(unordered_fit(fit))
  engine_of(plain)$project(plain, newdata, ...)
}

unordered_fit <- function(fit) {
  constant <- fit$data$axes[[2]]$constant
  varying <- without_constant_columns(fit)
  control <- inner_control(present_control(fit), seed = fit$seed)
  plain <- refit_factors(varying, without_order(varying$data), list(), fit$method, control)
  if (is.null(constant)) plain else with_constant_slots(plain, constant)
}
