# Lines with no observations, in a fit that has covariates or pattern features.
#
# The pattern says nothing of such a line, and extrapolating to a count of 0 misleads. So it is
# predicted by a ridge regression of the other lines' posteriors on the supplied covariates alone.

# Gives a slot to each line that has covariates only, and renews the prior's slot.
with_cold_lines <- function(fit, work) {
  patterned <- isTRUE(ncol(fit$posterior$new_rows$loadings) > 0)
  for (k in 1:2) {
    axis <- fit$data$axes[[k]]
    mode <- fit$posterior$modes[[k]]
    if (!patterned && is.null(axis$covariates)) next
    cold <- setdiff(axis$described, axis$used)
    check_slot_memory(mode, length(cold))
    law <- cold_law(fit$posterior, k, axis, fit$seed)
    slots <- cold_slots(law, covariates_at(axis, cold), with_prior = TRUE)
    if (length(cold) > 0) {
      fit$posterior$modes[[k]] <- join_slots(mode, seq_along(axis$used), slots)
    } else {
      # The arrays are fresh from the core, so no other fit shares them.
      for (part in names(slots)[lengths(slots) > 0]) {
        cpp_overwrite_last_slot(mode[[part]], slots[[part]])
      }
    }
    if (k == 1 && !is.null(axis$covariates)) fit$posterior$new_rows$cold_law <- law
    fit$data$axes[[k]]$used <- c(axis$used, cold)
    fit$data$axes[[k]]$counts <- c(axis$counts, integer(length(cold)))
  }
  fit
}

with_cold_components <- function(fit, work) {
  # Working this out would be most of the cost of projecting one row.
  if (fit$posterior$draws == 1) fit$posterior$new_rows$loading_map <- loading_map(fit, 2)
  for (k in 1:2) {
    counts <- fit$data$axes[[k]]$counts
    if (min(counts) > 0) next
    cold <- select_slots(fit$posterior$modes[[k]], c(which(counts == 0), length(counts) + 1))
    loadings <- component_loadings(fit, cold, 3 - k)
    fit$components$factors[[k]] <- rbind(fit$components$factors[[k]], loadings)
  }
  fit
}

# The `kept` slots of a side, then `more`. What only the side has repeats its last slot.
join_slots <- function(side, kept, more) {
  Map(function(values, name) {
    if (is.null(values)) {
      return(NULL)
    }
    added <- length(kept) + seq_len(ncol(more$factors))
    values <- values[, c(kept, rep(ncol(values), length(added))), drop = FALSE]
    if (!is.null(more[[name]])) values[, added] <- more[[name]]
    values
  }, side, names(side))
}

# Busy lines are measured best and come up most, so they weigh more.
cold_law <- function(posterior, k, axis, seed) {
  side <- posterior$modes[[k]]
  lines <- seq_along(axis$used)
  weights <- sqrt(axis$counts) / sum(sqrt(axis$counts))
  x <- covariates_at(axis, axis$used)
  blocks <- rbind(side$factors, side$offsets)[, lines, drop = FALSE]
  law <- list(
    mean = drop(blocks %*% weights), centres = colSums(x * weights),
    factor_rows = nrow(side$factors)
  )
  law$has_offsets <- !is.null(side$offsets)
  blocks <- blocks - law$mean
  x <- sweep(x, 2, law$centres)
  law$slopes <- ridge_slopes(x, blocks, weights)
  described <- if (ncol(x) > 0) blocks - tcrossprod(law$slopes, x) else blocks
  residuals <- list(prior = blocks, described = described)
  law$spread <- if (is.null(side$covariance)) {
    with_own_seed(
      seed, lapply(residuals, resampled_residual, weights, posterior$draws, law$factor_rows)
    )
  } else if (inherits(posterior, "qb_independent")) {
    lapply(residuals, function(r) drop(side$covariance %*% c(weights, 0) + r^2 %*% weights))
  } else {
    within <- drop(side$covariance %*% c(weights, 0))
    roots <- sqrt(weights)
    spread <- function(r) within + crossprod(t(r) * roots)[upper.tri(diag(nrow(r)), TRUE)]
    prior <- spread(blocks)
    list(prior = prior, described = if (ncol(x) > 0) spread(described) else prior)
  }
  law$variational <- !is.null(side$covariance)
  law
}

# A row of slopes for each row of `blocks`. Generalised cross-validation picks the penalty, which
# may be infinite.
ridge_slopes <- function(x, blocks, weights) {
  if (ncol(x) == 0 || nrow(blocks) == 0) {
    return(matrix(0, nrow(blocks), ncol(x)))
  }
  spectrum <- eigen(crossprod(x * sqrt(weights)), symmetric = TRUE)
  values <- pmax(spectrum$values, 1e-12)
  cross <- blocks %*% (x * weights) %*% spectrum$vectors
  explained <- colSums(cross^2) / values
  total <- sum(colSums(blocks^2) * weights)
  penalties <- c(Inf, 10^seq(1, -5, by = -0.5))
  scores <- vapply(penalties, function(penalty) {
    kept <- values / (values + penalty)
    (total - sum(explained * kept * (2 - kept))) / max(1 - (sum(kept) + 1) * sum(weights^2), 1e-9)^2
  }, 0)
  tcrossprod(sweep(cross, 2, values + penalties[which.min(scores)], `/`), spectrum$vectors)
}

# For each draw, the residual of one line picked at random. Neighbouring draws take the same line
# with opposite signs, so that their mean is near 0.
resampled_residual <- function(residuals, weights, draws, factor_rows) {
  draw <- c(rep(seq_len(draws), each = factor_rows / draws), seq_len(nrow(residuals) - factor_rows))
  lines <- sample.int(length(weights), draws, TRUE, weights)
  residuals[cbind(seq_along(draw), lines[(draw + 1) %/% 2])] * (-1)^draw
}

# Slots for lines with the covariates `x`, and perhaps one more for a line without any.
cold_slots <- function(law, x, with_prior) {
  shifts <- cbind(
    tcrossprod(law$slopes, sweep(x, 2, law$centres)), matrix(0, length(law$mean), with_prior)
  )
  spread <- do.call(cbind, law$spread[c("described", "prior")])
  spread <- spread[, rep(1:2, c(nrow(x), with_prior)), drop = FALSE]
  blocks <- law$mean + shifts + if (law$variational) 0 else spread
  is_factor <- seq_len(nrow(blocks)) <= law$factor_rows
  list(
    factors = blocks[is_factor, , drop = FALSE],
    offsets = if (law$has_offsets) blocks[!is_factor, , drop = FALSE],
    covariance = if (law$variational) spread
  )
}

# A line that nobody had observed is a rare one, and a user who rates rare films low will rate it
# low too. So a cell between a line and the other side's prior moves towards that line's values,
# with more weight on those in rare lines. `unseen` holds each slot's shift, and 1 for the prior's.
with_unseen_shifts <- function(fit, work) {
  data <- work$request$scaled
  posterior <- fit$posterior
  # The shifts are means of the values, which suit Gaussian noise alone.
  if (ncol(posterior$new_rows$loadings) == 0 || on_workers(data) || !law_of(fit)$is_plain) {
    return(fit)
  }
  cells <- repeated_cells(data)
  cells <- c(cell_slots(data, cells), cells["value"])
  weights <- list(rows = data$axes[[1]]$counts^-0.5, cols = data$axes[[2]]$counts^-0.5)
  slots <- slot_counts(posterior)
  for (k in 1:2) {
    lines <- seq_along(weights[[k]])
    pairs <- list(lines, rep(slots[[3 - k]], length(lines)))[c(k, 3 - k)]
    inner <- factor_summary(posterior, list(index = pairs), 1, fit$control)
    sums <- cpp_weighted_sums(cells, weights, k)
    gaps <- (sums[2, ] - sums[1, ] * posterior$centre) / posterior$scale - sums[1, ] * drop(inner)
    shifts <- gaps / (sums[1, ] + unseen_prior_cells * sum(sums[1, ]) / total_weight(data))
    fit$posterior$modes[[k]]$unseen <- rbind(
      c(shifts, double(slots[[k]] - length(lines))), seq_len(slots[[k]]) == slots[[k]]
    )
  }
  fit
}

# The model's own prediction weighs as much as this many of the line's cells.
unseen_prior_cells <- 5
