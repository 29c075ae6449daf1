# Where the fit of a user's model starts: at the best of the modes that a few searches find.

# Minus the log of the tempered likelihood times the `prior`, as far as that has an `sd`. A search
# goes where the user's functions need not work, so their failures only turn it back.
model_surface <- function(model, alpha, prior) {
  precision <- ifelse(is.na(prior$sd), 0, 1 / prior$sd)
  log_lik <- user_function(model, "log_lik")
  slopes <- user_function(model, "gradient")
  attempt <- function(f, x) tryCatch(suppressWarnings(f(x)), error = function(error) NA)
  energy <- function(x) {
    value <- sum(((x - prior$mean) * precision)^2) / 2 - alpha * sum(attempt(log_lik, x))
    if (is.finite(value)) value else Inf
  }
  gradient <- function(x) (x - prior$mean) * precision^2 - alpha * c(attempt(slopes, x))
  list(
    energy = energy, gradient = if (!is.null(model$gradient)) gradient,
    prior = list(mean = prior$mean, precision = precision)
  )
}

# The frame at the best mode, with the places of its `rivals`. The other starts are scattered about
# the user's, always in the same way, and no further than a given prior's `sd`.
best_centre <- function(surface, start, count, sd) {
  first <- find_centre(surface, start)
  if (length(first$scales) > 0) {
    return(first)
  }
  reach <- pmin(sd, 2 * pmax(abs(start), abs(first$x), 5 * frame_spread(first)), na.rm = TRUE)
  others <- lapply(seq_len(count - 1), function(k) {
    shift <- with_own_seed(ceiling(k / 2), stats::runif(length(start), -1, 1))
    other_mode(surface, first, start + (-1)^k * reach * (shift + sign(shift) / 2))
  })
  modes <- c(list(first), Filter(function(mode) isTRUE(mode$converged), others))
  gains <- first$energy - vapply(modes, `[[`, 0, "energy")
  best <- modes[[if (max(gains) > 1) which.max(gains) else 1]]
  # A mode counts if it has a share of the mass, or is where the user's start led.
  weighty <- c(TRUE, gains[-1] > first$energy - best$energy - 5)
  rivals <- Filter(function(mode) has_valley(surface, best, mode), modes[weighty])
  replace(best, "rivals", list(lapply(rivals, `[[`, "x")))
}

# Most starts lead back to the `known` mode, which its frame shows at little cost.
other_mode <- function(surface, known, x) {
  frame <- replace(known, c("x", "energy"), list(x, surface$energy(x)))
  if (frame$energy == Inf) {
    return(NULL)
  }
  frame <- glide(surface, frame, iterations = 100)
  if (sum(in_frame(known, frame$x - known$x)^2) > 1) descend(surface, frame$x, known$widths)
}

has_valley <- function(surface, one, other) {
  between <- vapply(1:3 / 4, function(share) surface$energy(one$x + share * (other$x - one$x)), 0)
  max(between) > max(one$energy, other$energy) + 1
}

warn_other_modes <- function(centre) {
  if (length(centre$rivals) > 0) {
    warn(
      "The starts disagree: the posterior has several modes, and this fit describes only one.",
      "It is at ({toString(signif(centre$x, 3), 80)}).",
      "Another is at ({toString(signif(centre$rivals[[1]], 3), 80)}).",
      "Use {.code starts = 1} to keep to the mode that {.arg start} leads to.",
      class = "qb_modes"
    )
  }
}

posterior_surface <- function(fit) model_surface(fit$model, fit$settings$alpha, model_prior(fit))

# A shallow funnel has a mode after all. For one that has none, the centre of its mass stands in.
mode_near <- function(fit, centre) {
  if (length(centre$scales) == 0) {
    return(centre$x)
  }
  found <- descend(posterior_surface(fit), centre$x, centre$widths, watches = FALSE, rounds = 6)
  sound <- found$converged && !found$rough && all(found$widths > 1e-4 * centre$widths)
  if (sound) found$x else centre$x
}

# With no gradient: the simplex method, from the draw of the highest density. In a funnel that
# would only go down the neck.
sampled_mode <- function(fit, losses) {
  draws <- fit$posterior$draws
  best <- draws[which.min(losses + prior_energies(fit, draws)), ]
  centre <- find_centre(posterior_surface(fit), unname(best))
  if (length(centre$scales) > 0) {
    return(mode_near(fit, centre))
  }
  scales <- matrixStats::colSds(draws)
  energy <- posterior_energy(fit)$at
  search <- stats::optim(
    double(length(best)), function(z) energy(t(best + scales * z)),
    control = list(maxit = 500 * length(best), reltol = 1e-12, warn.1d.NelderMead = FALSE)
  )
  best + scales * search$par
}
