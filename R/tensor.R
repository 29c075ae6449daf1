# From the arguments of qb_complete() to a fit of a tensor.

refuse_for_tensor <- function(what) {
  abort(
    "A tensor does not support {.code {what}}, which is for matrices.",
    "Leave it out, or paste the IDs together until two are left."
  )
}

# `given` is the frame of the method that was called. `cells` is read only after the refusals.
complete_tensor <- function(cells, given, call, extras) {
  unsupported <- c(
    extras, mget(c("row_covariates", "col_covariates", "start"), given),
    check_made_by(given$control, "control", "qb_control")[c("checkpoint", "cluster")]
  )
  refused <- c(
    names(Filter(Negate(is.null), unsupported)),
    if (!names_gaussian(given$family)) 'family != "gaussian"',
    if (given$method == "svb") 'method = "svb"',
    if (identical(given$alpha, "auto")) 'alpha = "auto"',
    if (!isFALSE(given$pattern %||% FALSE)) "pattern",
    if (!isFALSE(given$scale %||% FALSE)) "scale"
  )
  if (length(refused) > 0) refuse_for_tensor(refused[1])
  settings <- completion_settings(
    given$max_rank, given$rank, given$alpha, given$sigma, given$offsets, given$prior
  )[c("max_rank", "rank", "alpha", "sigma", "offsets", "prior")]
  settings$bounds <- check_optional(given$bounds, check_bounds)
  settings$noise <- uneven_modes(given$noise, names(cells$axes), given$sigma)
  settings$free_noise <- any(given$noise %in% names(cells$axes))
  check_tensor_bounds(cells, settings$bounds)
  fit_tensor(cells, given$method, settings, given$control, verb_call(call, "qb_complete"))
}

names_gaussian <- function(family) {
  !identical(family, "implicit") && !is.null(find_family(check_family(family))$has_noise)
}

# For each mode: has each of its slices its own level of noise?
uneven_modes <- function(noise, modes, sigma) {
  noise <- noise %||% if (is.null(sigma)) "slices" else "shared"
  named <- is.character(noise) && length(noise) > 0 && all(noise %in% modes)
  if (!named && !identical(noise, "shared") && !identical(noise, "slices")) {
    refuse_argument(noise, "noise", paste('"shared", "slices" or some of the modes', listed(modes)))
  }
  stats::setNames(if (named) modes %in% noise else rep(noise == "slices", length(modes)), modes)
}

check_tensor_bounds <- function(data, bounds) {
  if (is.null(bounds)) {
    return(invisible())
  }
  locate <- function(k) tensor_cell_names(index_at(data$index, k), pluck(data$axes, "labels"))
  check_values(data$value, data$response, locate)(
    data$value >= bounds[1] & data$value <= bounds[2],
    paste("within the bounds,", bounds[1], "to", bounds[2])
  )
}

fit_tensor <- function(data, method, settings, control, call) {
  sampled <- method == "gibbs"
  control <- seeded(control, method)
  control <- if (sampled) resolve_control(control, iterations = 800) else tensor_control(control)
  if (sampled) check_sampler_memory(control)
  data$description <- describe(data$value, control)
  centre <- if (settings$offsets) data$description$mean else 0
  scale <- positive_scale(if (settings$offsets) data$description$sd, data$description$rms)
  cells <- list(
    index = tensor_slots(data), value = data$value, sizes = used_sizes(data), centre = centre,
    scale = scale
  )
  model <- tensor_model(data, settings, scale)
  watched <- watched_index(data)
  if (sampled) {
    model$watched <- tensor_slots(data, watched)
    kept <- function(columns) draws_to_keep(control, sum(cells$sizes + 1) * columns + 1)
    model$plan <- list(control = control, ceiling = model$ceiling, kept = kept)
  }
  optimising <- if (sampled) tensor_control(inner_control(control)) else control
  result <- run_core(
    function(report) cpp_tensor_fit(cells, model, optimising, report), control, sampled
  )
  note_tensor_cells(data, result$repeats)
  posterior <- tensor_posterior(result$posterior, sampled, centre, scale)
  cell_names <- tensor_cell_names(watched, pluck(data$axes, "labels"))
  run <- tensor_trace(result, posterior, cell_names, control)
  fit <- new_fit(
    "qb_tensor", call = call, method = method, settings = settings[names(settings) != "prior"],
    prior = settings$prior, seed = control$seed, control = control, data = data, nobs = data$count,
    posterior = posterior, sigma = scale * sqrt(mean(posterior$sigma^2)),
    trace = run$trace, convergence = convergence(run, control)
  )
  fit$components <- tensor_components(fit)
  note_tensor_rank(fit, model$ceiling)
  with_tensor_links(fit)
}

tensor_tolerance <- 5e-4

tensor_control <- function(control) resolve_control(control, 3000, tensor_tolerance)

tensor_model <- function(data, settings, scale) {
  modes <- length(data$axes)
  rate <- if (!is.null(settings$prior$rate)) settings$prior$rate / scale^(2 / modes)
  list(
    alpha = settings$alpha, sigma = if (!is.null(settings$sigma)) settings$sigma / scale,
    uneven = settings$noise, free_noise = settings$free_noise, noise_prior = noise_prior,
    offsets = settings$offsets,
    component_prior = list(shape = settings$prior$shape, rate = rate %||% default_rate),
    offset_prior = list(shape = 1, rate = 1e-4),
    ceiling = tensor_ceiling(data, settings), fixed_rank = !is.null(settings$rank),
    search_tolerance = tensor_tolerance
  )
}

# Unlike a matrix's, a tensor's rank can pass its shortest side, up to the count of its longest
# fibres.
highest_tensor_rank <- function(data) prod(sort(used_sizes(data))[-length(data$axes)])

tensor_ceiling <- function(data, settings) {
  highest <- highest_tensor_rank(data)
  if (isTRUE(settings$rank > highest)) {
    abort(
      "{.arg rank} is {settings$rank}, but no tensor of this size needs more than {highest}.",
      "Lower it, or leave it out to have the rank found."
    )
  }
  modes <- length(data$axes)
  # The cells, once for each mode; and the slices' second moments, their sums and their copies.
  cells <- as.double(data$count) * modes * (modes + 5) / 2
  doubles <- function(rank) cells + 2 * sum(used_sizes(data)) * (rank + modes + 2)^2
  asked <- settings$rank %||% settings$max_rank %||%
    max(1, sum(8 * doubles(1:100) <= memory_limit()))
  ceiling <- min(asked, highest)
  check_memory(doubles(ceiling), paste("A fit of rank", ceiling), "Use a lower rank or fewer cells")
  ceiling
}

tensor_trace <- function(result, posterior, cell_names, control) {
  sampled <- inherits(posterior, "qb_tensor_draws")
  names <- if (sampled) c("sigma", make.unique(cell_names)) else colnames(result$trace)
  trace <- trace_frame(result$trace, names, if (sampled) control$chains)
  trace$sigma <- trace$sigma * posterior$scale
  if (sampled) trace[names[-1]] <- posterior$centre + posterior$scale * trace[names[-1]]
  list(trace = trace, converged = result$converged, variables = if (sampled) names)
}

note_tensor_rank <- function(fit, ceiling) {
  found <- sum(fit$components$strength > 0)
  if (!is.null(fit$settings$rank)) {
    if (found < ceiling) {
      note("The data support only {found} of the {ceiling} components. The rest are 0.")
    }
  } else if (found == ceiling && ceiling < highest_tensor_rank(fit$data)) {
    note(
      "The rank reached its ceiling of {ceiling}, and the data may hold more.",
      "Raise {.arg max_rank} to allow more."
    )
  } else if (found == 0) {
    note("The rank is 0: no component stands out from the noise.")
  }
}
