# Where the fit of a user's model starts: at the best of the modes that a few searches find.

# The other starts are scattered about the user's, always in the same way.
best_laplace <- function(evaluate, prior, start, count) {
  first <- laplace_start(evaluate, prior, start)
  reach <- pmin(prior$sd, 2 * pmax(abs(start), abs(first$mean), 1))
  others <- lapply(seq_len(count - 1), function(k) {
    shift <- with_own_seed(ceiling(k / 2), stats::runif(length(start), -1, 1))
    shift <- shift + sign(shift) / 2
    # The user's functions need not work so far from their start.
    tryCatch(
      suppressWarnings(laplace_start(evaluate, prior, start + (-1)^k * reach * shift)),
      error = function(error) NULL
    )
  })
  modes <- c(list(first), Filter(function(mode) isTRUE(mode$converged), others))
  gains <- first$energy - vapply(modes, `[[`, 0, "energy")
  best <- modes[[if (max(gains) > 1) which.max(gains) else 1]]
  warn_other_modes(best, modes, evaluate, prior)
  best
}

# A mode counts if it has a share of the mass, or is where the user's start led, and a valley lies
# between it and the best.
warn_other_modes <- function(best, modes, evaluate, prior) {
  for (k in seq_along(modes)) {
    mode <- modes[[k]]
    if (k > 1 && mode$energy > best$energy + 5) next
    between <- vapply(1:3 / 4, function(share) {
      model_energy(evaluate, prior, best$mean + share * (mode$mean - best$mean))
    }, 0)
    if (max(between) < max(mode$energy, best$energy) + 1) next
    return(warn(
      "The starts disagree: the posterior has several modes, and this fit describes only one.",
      "It is at ({toString(signif(best$mean, 3), 80)}).",
      "Another is at ({toString(signif(mode$mean, 3), 80)}).",
      "Use {.code starts = 1} to keep to the mode that {.arg start} leads to.",
      class = "qb_modes"
    ))
  }
}

model_energy <- function(evaluate, prior, x) {
  evaluate(x, with_gradient = FALSE) + sum(((x - prior$mean) / prior$sd)^2) / 2
}

laplace_start <- function(evaluate, prior, start) {
  energy <- function(x) model_energy(evaluate, prior, x)
  gradient <- function(x) evaluate(x)[-1] + (x - prior$mean) / prior$sd^2
  search <- stats::nlminb(
    as.double(start), energy, gradient, control = list(iter.max = 1000, eval.max = 2000)
  )
  mode <- search$par
  steps <- list(ndeps = 1e-5 * pmax(abs(mode), 1e-3))
  relative <- stats::optimHess(mode, energy, gradient, control = steps) * tcrossprod(prior$sd)
  # Where the likelihood is flat or curves the wrong way, the prior sets the width.
  spectrum <- eigen(relative, symmetric = TRUE)
  list(
    mean = mode, root = prior$sd * sweep(spectrum$vectors, 2, sqrt(pmax(spectrum$values, 1)), `/`),
    energy = search$objective, converged = search$convergence == 0 && is.finite(search$objective)
  )
}

# With no gradient: the simplex method, from the draw of the highest density.
sampled_mode <- function(fit, losses) {
  draws <- fit$posterior$draws
  prior <- fit$prior$coded
  best <- draws[which.min(losses + colSums(((t(draws) - prior$mean) / diag(prior$root))^2) / 2), ]
  scales <- matrixStats::colSds(draws)
  energy <- posterior_energy(fit)$at
  search <- stats::optim(
    double(length(best)), function(z) energy(t(best + scales * z)),
    control = list(maxit = 500 * length(best), reltol = 1e-12, warn.1d.NelderMead = FALSE)
  )
  best + scales * search$par
}
