# The factors and offsets of an ordered mode at ticks that had no observations: forecasts, and gaps.

line_parts <- c("factors", "offsets")

# The `posterior` with a slot for each such tick, and the `slots` that use them. `new` has, for each
# mode that gained some: its first new slot, and the regression of each of the `line_parts`.
with_new_lines <- function(posterior, slots, control) {
  new <- list()
  for (axis in seq_along(posterior$order$modes)) {
    k <- posterior$order$modes[axis]
    prior_slot <- slot_counts(posterior)[k]
    cells <- which(slots$index[[k]] == prior_slot)
    if (length(cells) == 0) next
    ticks <- sort(unique(slots$ticks[[axis]][cells]))
    slots$index[[k]][cells] <- prior_slot + match(slots$ticks[[axis]][cells], ticks)
    lines <- posterior$order$lines[[axis]]
    regress <- function(part, joint = FALSE) line_regression(lines, part, ticks, control, joint)
    given <- sapply(line_parts, regress, simplify = FALSE)
    posterior$modes[[k]] <- continued_mode(posterior$modes[[k]], given, lines$slots)
    if (!is.null(posterior$order$deviations)) {
      away <- posterior$order$deviations$modes[[k]]
      posterior$order$deviations$modes[[k]] <- continued_mode(away, given, lines$slots)
    }
    new <- c(
      new, list(list(mode = k, first = prior_slot + 1, ticks = ticks, lines = lines, given = given))
    )
  }
  list(posterior = posterior, slots = slots, new = new)
}

line_regression <- function(lines, part, ticks, control, joint = FALSE) {
  sites <- function(ticks) {
    kernel_sites(list(index = list(ticks), ticks = list(ticks)), 0 * ticks, 1)
  }
  regression_on(lines[[part]]$kernel, sites(lines$ticks), sites(ticks), control, joint)
}

# Noisy times come together, so a new line is as noisy as a dozen lines on each side of it.
with_new_weights <- function(weights, posterior, slots) {
  slots <- placed_slots(slots, posterior)
  for (axis in seq_along(slots$ticks)) {
    k <- posterior$order$modes[axis]
    lines <- posterior$order$lines[[axis]]
    new <- which(slots$index[[k]] > length(lines$ticks))
    totals <- cumsum(c(0, 1 / posterior$modes[[k]]$weights[lines$slots]))
    place <- findInterval(slots$ticks[[axis]][new], lines$ticks)
    first <- pmax(place - 12, 0)
    last <- pmin(place + 12, length(lines$ticks))
    weights[[k]][new] <- (last - first) / (totals[last + 1] - totals[first + 1])
  }
  weights
}

continued_mode <- function(mode, given, slots) {
  for (part in names(Filter(Negate(is.null), mode[line_parts]))) {
    values <- t(mode[[part]][, slots, drop = FALSE])
    mode[[part]] <- cbind(mode[[part]], t(regressed(given[[part]], values)))
  }
  mode
}

# A table of a mode's slots that is 0 but for the new ones' columns.
new_columns <- function(values, new) cbind(matrix(0, nrow(values), new$first - 1), values)

# Up to 50 of a sampler's draws, as the tables of each mode.
some_factors <- function(posterior, draws = evenly(posterior$draws, 50)) {
  entries <- outer(seq_len(factor_count(posterior)), (draws - 1) * factor_count(posterior), `+`)
  lapply(posterior$modes, function(mode) mode$factors[entries, , drop = FALSE])
}

# What the cells' variances gain from all that the known lines do not say of the new ones.
new_line_variances <- function(wider, slots, control) {
  total <- 0
  for (new in wider$new) {
    variances <- function(part) {
      new_columns(outer(1 / new$lines[[part]]$strengths, new$given[[part]]$variances), new)
    }
    squares <- lapply(some_factors(wider$posterior), `^`, 2)
    own <- variances("factors")
    rows <- rep_len(seq_len(nrow(own)), nrow(squares[[1]]))
    squares[[new$mode]] <- own[rows, , drop = FALSE]
    shares <- rep(nrow(own) / length(rows), length(rows))
    total <- total + c(slot_products(squares, slots, shares, control)) +
      colSums(variances("offsets"))[slots$index[[new$mode]]]
  }
  total
}

# A function that draws the same jointly, with a column for each draw.
new_line_drawer <- function(wider, control) {
  posterior <- wider$posterior
  drawers <- lapply(wider$new, function(new) {
    sapply(line_parts, simplify = FALSE, function(part) {
      draw_errors <- error_drawer(line_regression(new$lines, part, new$ticks, control, TRUE))
      spreads <- 1 / sqrt(new$lines[[part]]$strengths)
      function(draws) new_columns(spreads * t(draw_errors(length(spreads) * draws)), new)
    })
  })
  function(draws) {
    total <- 0
    for (j in seq_along(drawers)) {
      k <- wider$new[[j]]$mode
      if (has_offsets(posterior)) {
        total <- total + t(drawers[[j]]$offsets(draws))[wider$slots$index[[k]], , drop = FALSE]
      }
      if (factor_count(posterior) == 0) next
      tables <- some_factors(posterior, sample.int(posterior$draws, draws, TRUE))
      tables[[k]] <- drawers[[j]]$factors(draws)
      ones <- rep(1, factor_count(posterior))
      total <- total + slot_products(tables, wider$slots, ones, control, draws)
    }
    total
  }
}
