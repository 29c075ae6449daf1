# Learning the noise level of each row and column of a Gaussian NMF, from the residuals of pilot
# fits by VB (R/engine-nmf-residuals.R). The levels are then held (R/engine-nmf-whiten.R).

# The axes whose levels are learnt. A given rank by MAP asks for plain least squares.
uneven_axes <- function(settings, method) {
  plain <- !is.null(settings$sigma) || !adapts_to_data(settings$prior) ||
    (method == "map" && !is.null(settings$rank))
  noise <- settings$noise %||% if (plain) "shared" else "both"
  list(shared = integer(), rows = 1L, columns = 2L, both = 2:1)[[noise]]
}

# Log variances that spread by less than this are taken as even: 11% in a standard deviation.
least_level_spread <- 0.05

# Returns the best `levels`, and what `held_out` cells said of the rank.
learn_noise <- function(data, settings, known, axes, control) {
  if (identical(settings$alpha, "auto")) settings$alpha <- 1
  pilot <- function(levels, ceiling) {
    level_pilot(
      data, with_used_levels(under_ceiling(settings, ceiling), data, levels), known, levels, control
    )
  }
  even <- lapply(used_sizes(data), rep, x = 1)
  # Uneven noise takes a fit with one level to its ceiling, slowly. A low one shows as much.
  screen <- pilot(even, ncol(known) + min(30, max(10, min(used_sizes(data)) %/% 3)))
  if (is_nearly_exact(screen) || identical(next_levels(screen, axes, TRUE), even)) {
    return(list(levels = screen$all_levels))
  }
  # A level that starts too low stays there, as a component takes the line for its own. So each
  # starts at its line's size.
  levels <- next_levels(without_components(screen), axes, FALSE)
  check <- held_out_ceiling(data, with_used_levels(settings, data, levels), known, control)
  last <- pilot(levels, check$ceiling)
  for (wary in c(TRUE, FALSE)) last <- pilot(next_levels(last, axes, wary), check$ceiling)
  best <- if (pilot_cost(last) < pilot_cost(screen)) last else screen
  list(levels = best$all_levels, held_out = check)
}

under_ceiling <- function(settings, ceiling) {
  if (is.null(settings$rank) && !is.null(ceiling)) {
    settings$max_rank <- as.integer(min(settings$max_rank, ceiling))
  }
  settings
}

# The `levels` multiply those that the weights gave.
with_used_levels <- function(settings, data, levels) {
  settings$whitening$levels <- Map(function(all, axis, factors) {
    replace(all, axis$used, all[axis$used] * factors)
  }, settings$whitening$levels, data$axes, levels)
  settings
}

pilot_control <- function(control) {
  resolve_control(inner_control(control, progress = FALSE), nmf_sweeps, gaussian_tolerance)
}

level_pilot <- function(data, settings, known, levels, control) {
  problem <- gaussian_problem(data, "vb", settings, known, control)
  pilot <- pilot_fit(problem, pilot_control(control))
  c(pilot, list(levels = levels, all_levels = settings$whitening$levels))
}

# Then the residuals are what the sweeps left unsettled, and not noise.
is_nearly_exact <- function(pilot) {
  all(vapply(1:2, function(axis) {
    sums <- line_sums(pilot, axis, rep(1, dim(pilot$x)[3 - axis]))
    sum(sums$errors) < 1e-4 * sum(sums$squares) &&
      all(sums$errors <= 0.01 * sums$squares | sums$squares == 0)
  }, NA))
}

# Minus the log evidence, in the data's units. Each level costs half the log of its cells' number.
pilot_cost <- function(pilot) {
  costs <- vapply(1:2, function(axis) {
    levels <- pilot$levels[[axis]]
    counts <- line_counts(pilot, axis, rep(1, dim(pilot$x)[3 - axis]))
    units <- log(levels * sqrt(pilot$scale))
    sum(pilot$alpha * counts * units + (levels != 1) * log(counts + 1) / 2)
  }, 0)
  pilot$objective + sum(costs)
}

# With `wary`, a line that has a component to itself is taken for noise.
next_levels <- function(pilot, axes, wary) {
  levels <- pilot$levels
  for (axis in axes) {
    weights <- (pilot$levels[[3 - axis]] / levels[[3 - axis]])^2
    alone <- wary & leverages(pilot$means[[axis]]) > 0.9
    levels[[axis]] <- line_levels(pilot, axis, weights, alone)
  }
  levels
}

leverages <- function(factors) {
  if (ncol(factors) == 0) double(nrow(factors)) else stats::hat(factors, intercept = FALSE)
}

# Each line's cells are dealt into two halves. What their log variances share is real, and the rest
# is chance, however heavy the tails.
line_levels <- function(pilot, axis, weights, alone) {
  odd <- seq_along(weights) %% 2
  halves <- lapply(list(odd * weights, (1 - odd) * weights), line_sums, pilot = pilot, axis = axis)
  logs <- function(sums) log(line_variances(sums, alone) * pilot$levels[[axis]]^2)
  whole <- logs(Map(`+`, halves[[1]], halves[[2]]))
  parts <- stats::na.omit(do.call(cbind, lapply(halves, logs)))
  real <- if (nrow(parts) > 2) stats::cov(parts)[1, 2] else 0
  chance <- stats::var(parts[, 1] - parts[, 2]) / 4
  # Six of these are three standard errors of the covariance.
  if (real < least_level_spread || real < 6 * chance / sqrt(nrow(parts))) {
    return(rep(1, length(whole)))
  }
  shrunk <- (whole - mean(whole, na.rm = TRUE)) * real / (real + chance)
  exp(replace(shrunk, is.na(shrunk), 0) / 2)
}

line_variances <- function(sums, alone) {
  squares <- sums$squares / pmax(sums$count, 1)
  shares <- ifelse(squares > 0, ifelse(alone, 1, pmax(sums$errors / sums$squares, 1e-12)), NA)
  # A line that is constant, or fitted exactly, must not outweigh all the others.
  squares * pmax(shares, stats::median(shares, na.rm = TRUE) / 100)
}

# Each row alone, under the `spread` that the log variances of a fit's rows had.
new_row_levels <- function(pilot, sigma, spread) {
  sums <- line_sums(pilot, 1, rep(1, ncol(pilot$x)))
  free <- pmax(sums$count - rowSums(pilot$means[[1]] > 0), 1e-3)
  logs <- log(pmax(sums$errors / free / sigma^2, 1e-12))
  exp(pmax(logs * spread / (spread + trigamma(free / 2)), -3 * sqrt(spread)) / 2)
}
