# What the engines of listed cells share. Under a family that is not Gaussian, the core sees a
# Gaussian site at each cell (src/models/completion/sites.h), and the family works on the
# standardised values, on counts, or on the numbers of its levels.

cell_families <- c("gaussian", "student", "logit", "ordinal", "poisson", "negative_binomial")

admit_cells <- function(request) {
  data <- request$data
  note_empty_lines(data)
  if (!on_workers(data)) {
    family_law(request$settings$family)$check_values(check_cells(data), data$value)
  }
  request
}

cells_identity <- function(request, control) {
  data <- request$data
  list(
    layout = list(intersect(c("weights", "time"), names(data)), data$outcomes$values),
    covariates = fingerprint(lapply(data$axes, function(axis) covariates_at(axis, axis$used))),
    start = fingerprint(request$start$posterior$modes[[2]]),
    workers = if (request$method != "vb") worker_count(control)
  )
}

# Adds the data as they are fitted, `scaled`, and the `mode_units` that took them there.
prepare_cells <- function(request, control) {
  data <- request$data
  if (!on_workers(data)) data$description <- describe_cells(data, control)
  check_within_bounds(data, request$settings$bounds)
  note_one_value(data)
  request$scaled <- data
  if (request$settings$scale) {
    request$mode_units <- mode_units(data, request$settings, control)
    request$scaled <- scaled_cells(data, request$settings$scaled_mode, request$mode_units, control)
  }
  data$description <- request$scaled$description
  replace(request, "data", list(data))
}

note_one_value <- function(data) {
  constant <- data$description$lowest == data$description$highest
  if (constant && data$count < prod(used_sizes(data))) {
    note(
      "Every observation has the same value, so every cell is predicted to have it too.",
      "If these are clicks or purchases, use {.code family = \"implicit\"}."
    )
  }
}

# The `centre` and the `scale` that standardise some values, by the family's own measure.
family_units <- function(values, settings) {
  units <- family_law(settings$family)$units(values)
  if (settings$offsets) units else list(centre = 0, scale = hypotenuse(units$centre, units$scale))
}

standard_units <- function(data, settings) {
  if (!family_law(settings$family)$is_plain) {
    return(family_units(cell_sample(data, repeated_cells(data))$value, settings))
  }
  moment_units(data$description, settings$offsets)
}

moment_units <- function(description, centred) {
  list(
    centre = if (centred) description$mean else 0,
    scale = positive_scale(if (centred) description$sd, description$rms)
  )
}

# The family with the prior and the starts of what it learns.
learnt_family <- function(settings, data, units) {
  family <- settings$family
  entry <- find_family(family)
  by_cells <- entry$law()$learnt
  if (is.null(by_cells) && is.null(entry$learnt)) {
    return(family)
  }
  cells <- cell_sample(data, repeated_cells(data))
  values <- (level_numbers(cells$value, data$outcomes) - units$centre) / units$scale
  family$learnt <- if (is.null(by_cells)) {
    entry$learnt(values, 0, rep(1, length(values)), list(levels = data$outcomes$labels))
  } else {
    by_cells(values, if (settings$scale) cells$index[[settings$scaled_mode]])
  }
  family
}

# The prior of a mode's offsets: the inverse gamma of their variance, and the `level` that they
# start from. `rate` is the engine's own, for standardised values.
offset_prior <- function(data, family, rate) {
  by_values <- family_law(family)$offset_prior
  found <- if (!is.null(by_values)) by_values(cell_sample(data, repeated_cells(data))$value)
  list(shape = 1, rate = found$rate %||% rate, level = (found$level %||% 0) / length(data$axes))
}

# What the core's model has of the noise and of the family, for data in the given `units`.
core_noise <- function(settings, family, units) {
  response <- core_response(family)
  sigma <- if (!is.null(response)) 1
  if (!is.null(settings$sigma)) sigma <- settings$sigma / units$scale
  list(alpha = settings$alpha, noise_prior = noise_prior, response = response, sigma = sigma)
}

# The first start is the nearest to Gaussian noise, which the signal resembles until it is fitted.
core_response <- function(family, nuisance = NULL) {
  if (family_law(family)$is_plain) {
    return(NULL)
  }
  learnt <- family$learnt
  prior <- learnt$prior %||% list(mean = double(), sd = double())
  if (is.null(learnt$levels)) {
    core <- core_likelihood(family)
    core$name <- family_law(family)$core %||% core$name
    return(c(core, list(nuisance = c(nuisance %||% learnt$starts[[1]], double()), prior = prior)))
  }
  list(
    name = "logit", parameters = list(), levels = length(learnt$levels), prior = prior,
    nuisance = nuisance %||% c(learnt$starts[[1]], threshold_variances)
  )
}

# To start from: of the rows' log spreads, and of the columns' log gaps.
threshold_variances <- c(0.1, 0.1)

# Moves what the core learnt of the `observations` into the posterior, as means over the draws.
with_observations <- function(posterior, observations) {
  if (length(observations$nuisance) > 0) {
    posterior$nuisance <- list(mean = rowMeans(observations$nuisance))
  }
  thresholds <- observations[intersect(c("rows", "cols"), names(observations))]
  for (k in seq_along(thresholds)) {
    posterior$modes[[k]]$thresholds <- mean_of_draws(thresholds[[k]], posterior$draws)
  }
  posterior
}

# The core's noise level was the sites', which judged the components. A fit reports the family's.
with_family_noise <- function(run, request) {
  law <- family_law(request$settings$family)
  if (law$is_plain) {
    return(run)
  }
  natural <- function(nuisance) {
    if (!is.null(law$traced)) law$traced(nuisance, request$settings$family, request$data$outcomes)
  }
  posterior <- run$posterior
  run$posterior$new_rows$site_sigma <- posterior$noise$sigma
  run$posterior$noise <- list()
  run$posterior$noise$sigma <- natural(t(posterior$nuisance$mean))[["sigma"]]
  run$trace$sigma <- NULL
  if (is.null(run$variables)) {
    return(run)
  }
  run$posterior$noise$draws <- natural(t(run$observations$nuisance))[["sigma"]] %||%
    double(posterior$draws)
  traced <- natural(run$nuisance_trace)
  if (!is.null(traced[["sigma"]])) traced$sigma <- traced$sigma * posterior$scale
  run$trace[names(traced)] <- traced
  run$variables <- c(names(traced), setdiff(run$variables, "sigma"))
  run
}

# A site that bounds the loss curves more than the loss does, so its covariances are too small by
# the ratio of the two.
site_excess <- function(fit, control) {
  cells <- cell_sample(fit$data)
  slots <- full_slots(fit$data, cells)
  moments <- cell_moments(fit$posterior, slots, control)
  loss <- core_response(fit$settings$family, fit$posterior$nuisance$mean)
  values <- inner_values(fit, slots, cells$value)
  curvature <- function(loss) {
    mean(cpp_expected_losses(loss, values, moments, control)[, 3] * (cells$weights %||% 1))
  }
  1 / max(curvature(loss) / curvature(c(loss, site = TRUE)), 0.25)
}

# A line with few cells owes its covariance to the prior, and is widened less.
widened_mode <- function(mode, counts, excess) {
  counts <- c(counts, double(ncol(mode$covariance) - length(counts)))
  factors <- 1 + (excess - 1) * counts / (counts + nrow(mode$factors) + 1)
  mode$covariance <- mode$covariance * rep(factors, each = nrow(mode$covariance))
  mode
}

with_true_curvature <- function(fit, work) {
  if (is.null(family_of(fit)$robustness) || fit$method == "gibbs") {
    return(fit)
  }
  excess <- fit$posterior$new_rows$site_excess <- site_excess(fit, fit$control)
  fit$posterior$modes <- Map(
    widened_mode, fit$posterior$modes, pluck(fit$data$axes, "counts"), excess
  )
  fit
}

# What only the fitting needed.
without_sample <- function(fit, work) {
  fit$data$sample <- NULL
  fit
}

with_linked_groups <- function(fit, work) with_groups(fit)

# Copies of a value agree exactly, so a fit that has room to follow them takes the noise for signal.
warn_heavy_weights <- function(fit) {
  data <- fit$data
  usual <- total_weight(data) / data$count
  crowded <- factor_rank(fit) * sum(used_sizes(data)) > data$count / 2
  if (usual * fit$settings$alpha > 1.2 && usual > 1 && crowded && !isTRUE(data$outcomes$shares)) {
    warn(
      "The weights average {number_text(usual)} and count as repeats, so the fit may follow noise.",
      "If they only say which observations matter more, divide them by their mean."
    )
  }
}
