# A tensor's posterior. Each mode has a matrix of `slots`, with a column for each observed slice and
# a last one for any other. A slot of `qb_tensor_moments` has the packed second moments of the
# slice's entries and 1, and one of `qb_tensor_draws` has the entries, draw after draw. With offsets
# the first entries are one for each mode, and are 1 in the other modes. All is in standard units.

tensor_posterior <- function(found, sampled, centre, scale) {
  width <- nrow(found$slots[[1]])
  draws <- length(found$sigma)
  noise <- lapply(found$log_noise, function(logs) c(exp(logs), mean(exp(logs))))
  structure(
    list(
      slots = found$slots, noise = noise, sigma = c(found$sigma), draws = draws,
      columns = if (sampled) width / draws else round((sqrt(8 * width + 1) - 3) / 2),
      centre = centre, scale = scale
    ),
    class = if (sampled) "qb_tensor_draws" else "qb_tensor_moments"
  )
}

is_sampled_tensor <- function(fit) inherits(fit$posterior, "qb_tensor_draws")

combine_slots <- function(fit, slots, coefficients, first = 0, runs = 1) {
  reading <- list(coefficients = as.double(coefficients), first = first, runs = runs)
  cpp_tensor_cells(fit$posterior$slots, slots, reading, present_control(fit))
}

# A row for each cell, and a column for each draw.
tensor_draws <- function(fit, slots) {
  linked_tensor_draws(factor_tensor_draws(fit, slots), fit$posterior, slots)
}

factor_tensor_draws <- function(fit, slots) {
  posterior <- fit$posterior
  values <- combine_slots(fit, slots, rep(1, posterior$columns), runs = posterior$draws)
  posterior$centre + posterior$scale * values
}

# A posterior that holds a single draw from the fit's.
one_tensor_draw <- function(fit) {
  posterior <- fit$posterior
  d <- posterior$columns
  picked <- (sample.int(posterior$draws, 1) - 1) * d + seq_len(d)
  posterior$slots <- lapply(posterior$slots, function(slots) {
    if (is_sampled_tensor(fit) || d == 0) {
      return(slots[picked, , drop = FALSE])
    }
    matrix(apply(slots, 2, draw_slice, d), d)
  })
  structure(replace(posterior, c("draws", "drawn"), list(1L, TRUE)), class = "qb_tensor_draws")
}

# A pinned entry has no variance, so the covariance has no Cholesky factor.
draw_slice <- function(moments, d) {
  mean <- moments[d * (d + 1) / 2 + seq_len(d)]
  squares <- matrix(0, d, d)
  squares[upper.tri(squares, diag = TRUE)] <- moments[seq_len(d * (d + 1) / 2)]
  spread <- eigen(t(squares) - tcrossprod(mean), symmetric = TRUE)
  mean + drop(spread$vectors %*% (sqrt(pmax(spread$values, 0)) * stats::rnorm(d)))
}

tensor_means <- function(fit, slots) {
  if (isTRUE(fit$posterior$drawn)) {
    return(c(tensor_draws(fit, slots)))
  }
  factor_tensor_means(fit, slots) + tensor_link_moments(fit$posterior, slots)$mean
}

factor_tensor_means <- function(fit, slots) {
  posterior <- fit$posterior
  d <- posterior$columns
  means <- if (is_sampled_tensor(fit)) {
    combine_slots(fit, slots, rep(1 / posterior$draws, d * posterior$draws))
  } else {
    combine_slots(fit, slots, rep(1, d), first = d * (d + 1) / 2)
  }
  posterior$centre + posterior$scale * c(means)
}

tensor_credible <- function(fit, slots, level) {
  credible <- factor_tensor_credible(fit, slots, level)
  if (is.null(fit$posterior$links)) {
    return(credible)
  }
  added <- tensor_link_moments(fit$posterior, slots)
  at <- which(added$variance > 0)
  sd <- sqrt(added$variance[at])
  wider <- add_noise(credible[at, ], list(sd = sd, arm = stats::qnorm((1 + level) / 2) * sd))
  wider[-2] <- lapply(wider[-2], `+`, added$mean[at])
  credible[at, ] <- wider
  credible
}

factor_tensor_credible <- function(fit, slots, level) {
  posterior <- fit$posterior
  if (is_sampled_tensor(fit)) {
    return(by_blocks(length(slots[[1]]), 3 * posterior$draws, function(cells) {
      draw_intervals(factor_tensor_draws(fit, index_at(slots, cells)), level)
    }))
  }
  d <- seq_len(posterior$columns)
  squares <- c(combine_slots(fit, slots, ifelse(sequence(d) == rep(d, d), 1, 2)))
  means <- factor_tensor_means(fit, slots)
  variances <- squares - ((means - posterior$centre) / posterior$scale)^2
  normal_interval(means, posterior$scale * sqrt(pmax(variances, 0)), level)
}

tensor_intervals <- function(fit, slots, interval, level) {
  credible <- tensor_credible(fit, slots, level)
  if (interval == "credible") {
    return(credible)
  }
  sd <- fit$sigma * sqrt(Reduce(`*`, Map(`[`, fit$posterior$noise, slots)))
  add_noise(credible, list(sd = sd, arm = stats::qnorm((1 + level) / 2) * sd))
}

# For each mode, a row for each observed slice.
entry_means <- function(fit) {
  d <- fit$posterior$columns
  lapply(fit$posterior$slots, function(slots) {
    slices <- seq_len(ncol(slots) - 1)
    means <- if (is_sampled_tensor(fit)) {
      vapply(slices, function(i) rowMeans(matrix(slots[, i], d)), double(d))
    } else {
      slots[d * (d + 1) / 2 + seq_len(d), slices]
    }
    t(matrix(means, d, length(slices)))
  })
}

# The `factors` of each mode and their `strength`, the strongest first, and the `offsets`.
tensor_components <- function(fit) {
  means <- entry_means(fit)
  modes <- length(means)
  scale <- fit$posterior$scale
  own <- seq_len(fit$posterior$columns) > fit$settings$offsets * modes
  offsets <- if (fit$settings$offsets) Map(function(mode, k) scale * mode[, k], means, 1:modes)
  factors <- lapply(means, function(mode) mode[, own, drop = FALSE])
  root_mean_square <- function(mode, axis) sqrt(colSums(mode^2 * axis$counts) / fit$nobs)
  sizes <- Map(root_mean_square, factors, fit$data$axes)
  strength <- scale * Reduce(`*`, sizes)
  kept <- order(-strength)[seq_len(sum(strength > 0))]
  signs <- lapply(factors[-1], function(mode) ifelse(colSums(mode) < 0, -1, 1))
  signs <- c(list(Reduce(`*`, signs)), signs)
  dead <- max(0, fit$settings$rank - length(kept))
  factors <- Map(function(mode, size, sign) {
    balanced <- t(t(mode) * (sign * strength^(1 / modes) / size))
    cbind(balanced[, kept, drop = FALSE], matrix(0, nrow(mode), dead))
  }, factors, sizes, signs)
  names(factors) <- names(fit$data$axes)
  list(factors = factors, strength = c(strength[kept], double(dead)), offsets = offsets)
}
