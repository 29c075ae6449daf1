# The local shape of a user's model, measured from its own values so that no unit is assumed.
#
# A `surface` has an `energy(x)`, which is Inf wherever the model fails, perhaps its
# `gradient(x)`, and the `prior` that is part of them.
#
# A frame is a point `x`, its `energy`, and a `root` whose columns are steps over which the energy
# bends by one `level`. At a mode they are a root of the covariance.

# One unit of log density, unless rounding would hide that.
energy_level <- function(energy) max(1, 1e-10 * abs(energy))

# What rounding the energy and the parameters does to a difference, in levels.
rounding_noise <- function(frame) {
  positions <- abs(frame$x) / frame$widths
  min(.Machine$double.eps * (100 + abs(frame$energy) / frame$level + max(positions)), 1e-3)
}

# The step at which an increasing `size(step)` is within a factor `slack` of 1, or jumps past it. It
# is Inf if there is none up to `most`, and 0 if every step is too long.
step_of_size <- function(size, slack = 2, most = 1e80) {
  ends <- c(0, Inf)
  step <- 1
  for (stride in pmin(2^(1:60), 2^16)) {
    found <- size(step)
    if (abs(log(max(found, 0))) <= log(slack)) {
      return(step / sqrt(found))
    }
    ends[1 + (found > 1)] <- step
    if (any(ends[2] < ends[1] * slack^0.1, ends[1] > most, ends[2] < 1e-80)) break
    step <- step_between(ends, stride)
  }
  if (ends[1] == 0) 0 else ends[2]
}

step_between <- function(ends, stride) {
  if (ends[1] == 0) {
    return(ends[2] / stride)
  }
  if (ends[2] == Inf) ends[1] * stride else sqrt(prod(ends))
}

# The multiple of `direction` over which the energy bends by a level: beside an edge, on the side
# that is allowed. If it never bends so far, half of what it does serves.
width_along <- function(energy, frame, direction) {
  most <- 0
  bend <- function(step) {
    rises <- c(energy(frame$x + step * direction), energy(frame$x - step * direction)) -
      frame$energy
    if (sum(rises == Inf) == 1) rises[] <- min(rises)
    # A steady slope has no bend, but is not flat.
    found <- max(abs(sum(rises)), 1e-6 * abs(rises))
    most <<- max(most, found)
    found
  }
  width <- step_of_size(function(step) bend(step) / frame$level)
  if (width < Inf || most < 1e-4 * frame$level) {
    return(width)
  }
  half <- most / 2
  step_of_size(function(step) bend(step) / half, slack = 1.5)
}

nuisance_size <- function(x) ifelse(x == 0, 1, abs(x))

# The frame along the parameters themselves. One that has no width is given its own size.
axis_frame <- function(surface, x, guess = nuisance_size(x)) {
  frame <- list(x = x, energy = surface$energy(x))
  frame$level <- energy_level(frame$energy)
  widths <- guess * vapply(seq_along(x), function(k) {
    width_along(surface$energy, frame, replace(0 * x, k, guess[k]))
  }, 0)
  frame$flat <- widths == Inf
  frame$widths <- ifelse(frame$flat | widths == 0, nuisance_size(x), widths)
  frame$root <- diag(frame$widths, length(x))
  frame
}

# The second differences of the energy along the root's columns, in levels.
frame_hessian <- function(surface, frame, step) {
  root <- step * frame$root
  d <- ncol(root)
  if (!is.null(surface$gradient)) {
    changes <- vapply(seq_len(d), function(k) {
      surface$gradient(frame$x + root[, k]) - surface$gradient(frame$x - root[, k])
    }, frame$x)
    hessian <- crossprod(root, changes) / 2
  } else {
    bend <- function(v) surface$energy(frame$x + v) + surface$energy(frame$x - v) - 2 * frame$energy
    own <- apply(root, 2, bend)
    hessian <- diag(own, d)
    for (k in seq_len(d)[-1]) {
      for (j in seq_len(k - 1)) hessian[j, k] <- bend(root[, j] + root[, k]) - own[j] - own[k]
    }
  }
  hessian <- (hessian + t(hessian)) / (2 * step^2 * frame$level)
  ifelse(is.finite(hessian), hessian, diag(d))
}

# Turns an axis frame to the principal directions of the curvature. One turn resolves only so much,
# so nearly collinear parameters get more. Where small steps do not see the bend that whole ones do,
# the surface is `rough`, and whole steps are used.
principal_frame <- function(surface, frame) {
  small <- rounding_noise(frame)^0.25
  for (turn in 1:3) {
    hessian <- frame_hessian(surface, frame, small)
    frame$rough <- any(abs(log(abs(diag(hessian)[!frame$flat]))) > log(4))
    if (frame$rough) hessian <- frame_hessian(surface["energy"], frame, 1)
    spectrum <- eigen(hessian, symmetric = TRUE)
    frame <- measured_along(surface, frame, frame$root %*% spectrum$vectors)
    if (any(frame$flat) || min(abs(spectrum$values)) > if (frame$rough) 0.2 else small) break
  }
  frame
}

# A direction is `flat` if nothing changes over thousands of times the parameters' own size, or as
# far as rounding lets one see. It is given that size.
measured_along <- function(surface, frame, directions) {
  sizes <- 1 / apply(abs(directions) / pmax(abs(frame$x), frame$widths), 2, max)
  widths <- apply(directions, 2, function(v) width_along(surface$energy, frame, v))
  lengths <- widths * apply(abs(directions) / frame$widths, 2, max)
  frame$flat <- vapply(seq_along(widths), function(k) {
    if (lengths[k] > 1e10 || widths[k] < 1e3 * sizes[k]) {
      return(lengths[k] > 1e10)
    }
    step <- widths[k] * directions[, k]
    tilt <- surface$energy(frame$x + step) - surface$energy(frame$x - step)
    !isTRUE(abs(tilt) > frame$level)
  }, NA)
  frame$root <- sweep(directions, 2, ifelse(frame$flat | widths == 0, sizes, widths), `*`)
  frame$root[, !frame$flat] <- across_flats(frame, frame$root[, !frame$flat, drop = FALSE])
  frame
}

# A change of the parameters, less its part along the flat directions.
across_flats <- function(frame, change) {
  if (!any(frame$flat)) {
    return(change)
  }
  flats <- qr(frame$root[, frame$flat, drop = FALSE] / frame$widths)
  frame$widths * qr.resid(flats, change / frame$widths)
}

# Laplace's estimate of the log of the mass about a frame's point, up to a constant.
frame_mass <- function(frame) {
  volume <- log_determinant(frame$root / frame$widths) + sum(log(frame$widths))
  volume - length(frame$x) * log(frame$level) / 2 - frame$energy
}

# The standard deviation of each parameter.
frame_spread <- function(frame) sqrt(rowSums(frame$root^2) / frame$level)

# A change of the parameters, in the frame's coordinates.
in_frame <- function(frame, change) solve(frame$root / frame$widths, change / frame$widths, tol = 0)
