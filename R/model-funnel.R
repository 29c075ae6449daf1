# Funnels. As the spread of some random effects shrinks, their joint density rises without bound,
# but holds no more mass. Such a scale is set where the mass is greatest, by Laplace's method over
# the other parameters, as mixed models are usually fitted.

# A scale into whose funnel the search has run or would run: its `place`, a `frame` in the neck, and
# a `step` that leads out. That step costs density, and the other parameters' widths make up for it.
# A scale's energy is far from a parabola, so only the few that are furthest are tried.
find_neck <- function(surface, frame) {
  d <- length(frame$x)
  if (d == 1 || frame$level > 1e3) {
    return(NULL)
  }
  oddness <- vapply(seq_len(d), function(k) {
    rises <- vapply(c(-3, -1, 1, 3) * frame$widths[k], likelihood_rise(surface, frame, k), 0)
    straight <- sum(rises[2:3]) < frame$level / 4
    # The first two vanish for a parabola, wherever its lowest point is.
    sum(abs(c(
      sum(rises * c(-1, 3, -3, 1)), rises[1] + rises[4] - 9 * sum(rises[2:3]),
      straight * (rises[4] - rises[1])
    )))
  }, 0)
  for (k in utils::head(order(oddness, decreasing = TRUE, na.last = FALSE), 5)) {
    neck <- neck_along(surface, frame, k) %||% neck_ahead(surface, frame, k)
    if (!is.null(neck)) {
      return(neck)
    }
  }
  NULL
}

# One line search can fall from above a neck to where arithmetic fails, so this looks at a few
# depths on the way. Each is deep enough for the step out that `neck_along()` takes.
neck_ahead <- function(surface, frame, k) {
  d <- length(frame$x)
  moved <- function(step) replace(frame$x, k, frame$x[k] + step)
  fall <- function(step) frame$energy - surface$energy(moved(step))
  small <- 1e-3 * frame$widths[k]
  way <- if (fall(small) > fall(-small)) small else -small
  for (depth in (d + 6) * c(2, 6, 18)) {
    step <- way * step_of_size(function(t) {
      fallen <- fall(t * way)
      if (fallen < 0) Inf else fallen / depth
    }, slack = 1.2)
    if (!is.finite(step) || fall(step) < depth / 2) break
    neck <- neck_along(surface, axis_frame(surface, moved(step), frame$widths), k)
    if (!is.null(neck)) {
      return(neck)
    }
  }
  NULL
}

prior_rise <- function(surface, frame, k, step) {
  step * (frame$x[k] - surface$prior$mean[k] + step / 2) * surface$prior$precision[k]^2
}

# A function of a step in parameter `k`. A funnel is the likelihood's, and a prior would hide it.
likelihood_rise <- function(surface, frame, k) {
  function(step) {
    surface$energy(replace(frame$x, k, frame$x[k] + step)) - frame$energy -
      prior_rise(surface, frame, k, step)
  }
}

neck_along <- function(surface, frame, k) {
  rise <- likelihood_rise(surface, frame, k)
  # A noise level widens the others too, but over so long a step they cannot keep up with its cost.
  cost <- length(frame$x) + 6
  for (way in c(1, -1) * frame$widths[k]) {
    step <- way * step_of_size(function(t) max(rise(t * way), 0) / cost, slack = 1.3)
    if (!is.finite(step) || abs(rise(step) / cost - 1) > 0.5) next
    # The way out is a steady climb. A parabola has made only a quarter of it halfway.
    if (rise(step / 2) < 0.29 * rise(step)) next
    # A tight prior on the scale leaves no funnel.
    if (abs(step) * surface$prior$precision[k] > 5) next
    if (mass_change(surface, frame, k)(step) + prior_rise(surface, frame, k, step) > -1) {
      return(list(frame = frame, place = k, step = step))
    }
  }
  NULL
}

# A function of a step in parameter `k`: what the log mass gains, if the others stay where they are.
mass_change <- function(surface, frame, k) {
  mass <- function(step) {
    x <- replace(frame$x, k, frame$x[k] + step)
    if (surface$energy(x) == Inf) {
      return(-Inf)
    }
    frame_mass(axis_frame(held_surface(surface, x, -k), x[-k], frame$widths[-k]))
  }
  here <- mass(0)
  function(step) mass(step) - here
}

# The mass is level all along a neck. This moves the scale out to where the data begin to matter.
leave_neck <- function(surface, neck) {
  frame <- neck$frame
  change <- mass_change(surface, frame, neck$place)
  best <- 0
  loss <- function(t) {
    found <- change(t * neck$step)
    best <<- max(best, found)
    max(best - found, 0) / 2
  }
  steps <- step_of_size(loss, slack = 1 + 1e-4)
  if (!is.finite(steps) || change(steps * neck$step) == -Inf) steps <- 0
  replace(frame$x, neck$place, frame$x[neck$place] + steps * neck$step)
}

# The frame at the mode or, given the `scales` of any funnels, at the centre of the mass.
find_centre <- function(surface, start) {
  x <- start
  scales <- integer()
  repeat {
    free <- setdiff(seq_along(x), scales)
    inner <- held_surface(surface, x, free)
    frame <- descend(inner, x[free])
    x[free] <- if (is.null(frame$neck)) frame$x else leave_neck(inner, frame$neck)
    if (is.null(frame$neck)) break
    scales <- c(scales, free[frame$neck$place])
  }
  if (length(scales) == 0) frame else centre_of_funnels(surface, x, scales)
}

centre_of_funnels <- function(surface, x, scales) {
  free <- seq_along(x)[-scales]
  widths <- nuisance_size(x)
  others_at <- function(x) {
    descend(held_surface(surface, x, free), x[free], widths[free], watches = FALSE)
  }
  # From the others' mode at a scale nearby, one measure of their curvature is enough.
  marginal <- function(x, near) {
    inner <- held_surface(surface, x, free)
    near$energy <- surface$energy(x)
    if (near$energy == Inf) {
      return(Inf)
    }
    frame <- axis_frame(inner, glide(inner, near, iterations = 10)$x, near$widths)
    -frame_mass(glide(inner, principal_frame(inner, frame), iterations = 10))
  }
  for (k in scales) x <- near_shoulder(surface, x, k)
  for (k in rep(scales, min(length(scales), 2))) {
    others <- others_at(x)
    x[free] <- others$x
    widths[free] <- others$widths
    line <- function(value) marginal(replace(x, k, value), others)
    found <- best_scale(line, x[k], unit_step(surface, x, k))
    x[k] <- found$value
    widths[k] <- found$width
  }
  others <- others_at(x)
  x[free] <- others$x
  root <- diag(widths * sqrt(others$level), length(x))
  root[free, free] <- others$root
  frame <- axis_frame(surface, x, widths)
  frame[c("root", "scales", "converged")] <- list(root, scales, others$converged)
  replace(frame, "flat", list(replace(logical(length(x)), free, others$flat)))
}

# The step that costs one unit of density. A scale has no bend to go by if its effects are all 0.
unit_step <- function(surface, x, k) {
  here <- surface$energy(x)
  rise <- function(step) surface$energy(replace(x, k, x[k] + step)) - here
  size <- nuisance_size(x[k])
  size * step_of_size(function(t) max(rise(t * size), rise(-t * size)))
}

# The others have moved since this scale was held, which may have left it in its neck or far above.
near_shoulder <- function(surface, x, k) {
  frame <- axis_frame(surface, x)
  neck <- neck_along(surface, frame, k) %||% neck_ahead(surface, frame, k)
  if (is.null(neck)) {
    return(sweep_lines(surface, frame, frame$root[, k, drop = FALSE])$x)
  }
  leave_neck(surface, neck)
}

# The `value` with the least `marginal` energy, and its `width`. If the energy only levels off, as
# when the data allow no spread at all, that is the shoulder where it begins to rise.
best_scale <- function(marginal, value, step) {
  found <- line_minimum(function(t) marginal(value + t * step), marginal(value), tolerance = 0.2)
  value <- value + found$at * step
  # The far end of a neck says nothing new, and is beyond the reach of arithmetic.
  furthest <- 40 + abs(found$at)
  excess <- function(from, way, t) max(marginal(from + min(t, furthest) * way) - found$height, 0)
  reach <- vapply(c(-step, step), function(way) {
    way * step_of_size(function(t) excess(value, way, t) / 0.5, slack = 1.3, most = furthest)
  }, 0)
  bounded <- is.finite(reach) & reach != 0
  if (sum(bounded) != 1) {
    if (!any(bounded)) reach <- c(-step, step)
    return(list(value = value + mean(reach), width = diff(reach) / 2))
  }
  shoulder <- value + reach[bounded]
  way <- sign(reach[bounded]) * step
  beyond <- step_of_size(function(t) max(excess(shoulder, way, t) - 0.5, 0) / 1.5, most = furthest)
  list(value = shoulder, width = step * if (is.finite(beyond) && beyond > 0) beyond else 1)
}
