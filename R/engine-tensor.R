# The engine that completes a tensor (src/models/tensor).

engines$tensor <- function() {
  list(
    verb = "qb_complete", takes_tensors = TRUE, class = "qb_tensor", title = "Tensor completion",
    subject = "A tensor", families = cell_families,
    takes = c("gibbs", "sigma", "noise", "scale", "weights", "bounds", "rate"),
    advice = "Leave it out, or paste the IDs together until two are left.", can = "impute",
    highest_rank = highest_tensor_rank,
    plain_settings = function(settings) list(noise = settings$noise & FALSE),
    admit = admit_cells, identity = cells_identity, prepare = prepare_cells,
    path = function(request, control) {
      cells_path(request, control, \(data, settings) tensor_problem(data, settings, control))
    },
    best_alpha = best_held_out_alpha,
    problem = function(request, control) tensor_problem(request$scaled, request$settings, control),
    arrays = tensor_arrays, read = read_tensor,
    # The second step reads the values on the inner scale, which takes the units of the first.
    finish = list(with_mode_units, with_true_curvature, with_tensor_verdict, with_linked_groups)
  )
}

# For each mode: has each of its slices its own level of noise?
uneven_modes <- function(noise, modes) {
  named <- is.character(noise) && length(noise) > 0 && all(noise %in% modes)
  if (!named && !identical(noise, "shared") && !identical(noise, "slices")) {
    refuse_argument(noise, "noise", paste('"shared", "slices" or some of the modes', listed(modes)))
  }
  stats::setNames(if (named) modes %in% noise else rep(noise == "slices", length(modes)), modes)
}

tensor_problem <- function(data, settings, control) {
  units <- standard_units(data, settings)
  family <- learnt_family(settings, data, units)
  sizes <- unname(used_sizes(data))
  rate <- if (!is.null(settings$prior$rate)) settings$prior$rate / units$scale^(2 / length(sizes))
  tolerance <- 5e-4
  model <- c(core_noise(settings, family, units), list(
    uneven = settings$noise, free_noise = settings$free_noise, offsets = settings$offsets,
    component_prior = list(shape = settings$prior$shape, rate = rate %||% default_rate),
    offset_prior = offset_prior(data, family, 1e-4),
    ceiling = tensor_ceiling(data, settings), fixed_rank = !is.null(settings$rank),
    search_tolerance = tolerance
  ))
  # A sampler may keep two more components than its start has.
  plan <- function(rank) {
    list(doubles = sum(sizes + 1) * (min(rank + 2, model$ceiling) + length(sizes)) + 1)
  }
  list(
    maker = "cpp_tensor_job", input = c(core_cells(data, list()), list(sizes = sizes), units),
    model = model, units = units, sweeps = 3000, tolerance = tolerance, class = "qb_variational",
    settings = list(family = family),
    chains = list(lengths = completion_lengths(control), plan = plan)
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

# A slice that was never observed has the mean noise of its mode.
tensor_arrays <- function(result, problem) {
  draws <- length(result$sigma)
  noise <- lapply(result$log_noise, function(logs) c(exp(logs), mean(exp(logs))))
  sampled <- is.null(result$converged)
  modes <- tensor_modes(result$slots, noise, if (sampled) draws, problem$model$offsets)
  result$posterior <- with_observations(list(draws = draws, modes = modes), result$observations)
  result
}

read_tensor <- function(run, problem, request) {
  run$components <- tensor_components(run$posterior, request$scaled, request$settings$rank)
  with_family_noise(run, request)
}

# The `factors` of each mode and their `strength`, the strongest first, and the `offsets`.
tensor_components <- function(posterior, data, rank) {
  factors <- lapply(seq_along(data$axes), factor_means, posterior = posterior)
  root_mean_square <- function(mode, axis) sqrt(colSums(mode^2 * axis$counts) / sum(axis$counts))
  sizes <- Map(root_mean_square, factors, data$axes)
  strength <- posterior$scale * Reduce(`*`, sizes)
  kept <- order(-strength)[seq_len(sum(strength > 0))]
  signs <- lapply(factors[-1], function(mode) ifelse(colSums(mode) < 0, -1, 1))
  signs <- c(list(Reduce(`*`, signs)), signs)
  dead <- max(0, rank - length(kept))
  factors <- Map(function(mode, size, sign) {
    balanced <- t(t(mode) * (sign * strength^(1 / length(sizes)) / size))
    cbind(balanced[, kept, drop = FALSE], matrix(0, nrow(mode), dead))
  }, factors, sizes, signs)
  offsets <- if (has_offsets(posterior)) {
    lapply(
      posterior$modes, function(mode) posterior$scale * utils::head(colMeans(mode$offsets), -1)
    )
  }
  list(
    factors = stats::setNames(factors, names(data$axes)),
    strength = c(strength[kept], double(dead)), offsets = offsets
  )
}

with_tensor_verdict <- function(fit, work) {
  ceiling <- work$problem$model$ceiling
  found <- sum(fit$components$strength > 0)
  if (!is.null(fit$settings$rank) && found < ceiling) {
    note("The data support only {found} of the {ceiling} components. The rest are 0.")
  }
  warn_heavy_weights(fit)
  note_rank(fit, ceiling, default = 100)
  fit
}
