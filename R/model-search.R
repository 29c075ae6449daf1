# The search for a mode. Every step is measured in the surface's own widths.

# The lowest point along a line, as a multiple of its step. `height(0)` is `now`. It strides out
# while that pays, and then narrows the bracket until it is level to within `tolerance`.
line_minimum <- function(height, now, tolerance) {
  at <- c(-1, 0, 1)
  heights <- c(height(-1), now, height(1))
  if (heights[1] < heights[3]) {
    at <- rev(at)
    heights <- rev(heights)
  }
  while (heights[3] < heights[2] - tolerance / 10 && abs(at[3]) < 1e30) {
    at <- c(at[2:3], 3 * at[3])
    heights <- c(heights[2:3], height(at[3]))
  }
  for (cut in 1:80) {
    open <- heights[-2] > heights[2] + tolerance
    if (!any(open)) break
    side <- 2 * which.max(abs(at[-2] - at[2]) * open) - 1
    middle <- (at[side] + at[2]) / 2
    found <- height(middle)
    places <- if (found < heights[2] - tolerance / 10) c(4 - side, 2) else c(2, side)
    at[places] <- c(at[2], middle)
    heights[places] <- c(heights[2], found)
  }
  list(at = at[2], height = heights[2])
}

# Searches along each of the `directions` in turn. This needs no gradient, and crosses any number
# of orders of magnitude.
sweep_lines <- function(surface, frame, directions = frame$root) {
  tolerance <- max(0.3, 1e-8 * abs(frame$energy))
  for (k in seq_len(ncol(directions))) {
    height <- function(t) surface$energy(frame$x + t * directions[, k])
    found <- line_minimum(height, frame$energy, tolerance)
    if (found$height > frame$energy - tolerance / 10) next
    frame$x <- frame$x + found$at * directions[, k]
    frame$energy <- found$height
  }
  frame
}

# A few quasi-Newton steps in the frame's coordinates. They leave its flat directions alone.
glide <- function(surface, frame, iterations = 30) {
  root <- frame$root[, !frame$flat, drop = FALSE]
  from <- frame[c("x", "energy")]
  height <- function(z) {
    x <- from$x + drop(root %*% z)
    energy <- surface$energy(x)
    if (energy < frame$energy) frame[c("x", "energy")] <<- list(x, energy)
    (energy - from$energy) / frame$level
  }
  step <- rounding_noise(frame)^(1 / 3)
  slopes <- function(z) {
    x <- from$x + drop(root %*% z)
    found <- if (is.null(surface$gradient)) {
      apply(step * root, 2, function(v) surface$energy(x + v) - surface$energy(x - v)) / (2 * step)
    } else {
      drop(crossprod(root, surface$gradient(x)))
    }
    ifelse(is.finite(found), found / frame$level, 0)
  }
  if (ncol(root) > 0) {
    limits <- list(iter.max = iterations, eval.max = 3 * iterations, rel.tol = 1e-8, x.tol = 1e-6)
    stats::nlminb(double(ncol(root)), height, slopes, control = limits)
  }
  frame
}

# Along a flat direction one point is as good as another, so the one nearest to `x` is taken.
nearest_to <- function(x, surface, frame) {
  nearest <- x + across_flats(frame, frame$x - x)
  energy <- surface$energy(nearest)
  as_good <- any(frame$flat) && energy < frame$energy + frame$level
  if (as_good) frame[c("x", "energy")] <- list(nearest, energy)
  frame
}

# The frame at the mode that `x` leads to, and whether the search `converged`. If it `watches` for
# a funnel it stops in the first that it meets, and gives that as `neck`.
descend <- function(surface, x, guess = nuisance_size(x), watches = TRUE, rounds = 100) {
  frame <- axis_frame(surface, x, guess)
  for (round in seq_len(rounds)) {
    frame$neck <- if (watches) find_neck(surface, frame)
    if (!is.null(frame$neck)) break
    before <- frame
    if (round > 1) frame <- glide(surface, nearest_to(x, surface, principal_frame(surface, frame)))
    # Shrinking them all at once undoes a start that is too large.
    frame <- sweep_lines(surface, frame, cbind(frame$root, if (isTRUE(frame$rough)) frame$x / 2))
    if (round > 1 && before$energy - frame$energy < 1e-3 * frame$level) {
      return(c(frame, converged = TRUE))
    }
    frame <- axis_frame(surface, frame$x, frame$widths)
  }
  c(frame, converged = FALSE)
}

# The surface over the `free` parameters, with the others held as they are in `x`.
held_surface <- function(surface, x, free) {
  force(x)
  list(
    energy = function(part) surface$energy(replace(x, free, part)),
    gradient = if (!is.null(surface$gradient)) {
      function(part) surface$gradient(replace(x, free, part))[free]
    },
    prior = lapply(surface$prior, `[`, free)
  )
}
