# The default prior of a user's model, and what a fit says of its prior.

# Independent normals about the likelihood's `centre`, 30 times as wide as it is. That takes 0.06%
# from a posterior's spread, and is still narrow enough for SMC to start from. Along a ridge, a
# plateau or a funnel the posterior is as wide as the prior lets it be, so there it is 5 times.
# `matters` says whether the posterior's mode or shape now differs from the likelihood's.
default_model_prior <- function(surface, centre, start, names) {
  check_bounded(surface, centre, names)
  frame <- if (length(centre$scales) == 0) back_to_shoulder(surface, centre, start) else centre
  open <- frame$open %||% FALSE | seq_along(start) %in% centre$scales |
    moved_by(frame, frame$root[, frame$flat, drop = FALSE])
  sd <- ifelse(open, 5, 30) * frame_spread(frame)
  # The widths of a loss with steps say little of how far its minimum may be.
  if (isTRUE(centre$rough) && !any(open)) sd <- pmax(sd, abs(frame$x), abs(frame$x - start))
  for (rival in centre$rivals) sd <- pmax(sd, 10 * abs(rival - frame$x))
  list(mean = frame$x, sd = sd, matters = any(open))
}

# The parameters that owe most of their spread to the columns of `steps`.
moved_by <- function(frame, steps) rowSums(steps^2) > rowSums(frame$root^2) / 2

# A search that ends only where arithmetic does has found no place for a prior.
check_bounded <- function(surface, centre, names) {
  nudge <- 1e-13 * abs(centre$x) + 1e-100
  beside <- c(surface$energy(centre$x + nudge), surface$energy(centre$x - nudge))
  on_spike <- min(beside) > centre$energy + 100 * centre$level &&
    any(centre$widths < nudge | centre$x == 0)
  if (!centre$converged || on_spike || any(abs(centre$x) > 1e100)) {
    abort(
      "The likelihood rises without bound, so no default prior can be taken from it.",
      "The search ended at ({toString(paste(names, '=', signif(centre$x, 3)), 200)}).",
      "Check {.arg log_lik} and the data, or give {.arg prior} an {.arg sd} for every parameter."
    )
  }
}

# A likelihood may level off and never fall again, as under separation, and a search then stops at
# no place in particular. This goes back to where it has all but levelled, and marks the parameters
# that are `open` in that way.
back_to_shoulder <- function(surface, centre, start) {
  x <- centre$x
  open <- logical(length(x))
  principal <- centre$root[, !centre$flat, drop = FALSE]
  ways <- cbind(x - start, diag(centre$widths, length(x)), principal)
  for (k in seq_len(ncol(ways))) {
    here <- surface$energy(x)
    rise <- function(t) surface$energy(x + t * ways[, k]) - here
    level <- c(rise(-30), rise(30)) < centre$level / 2
    if (sum(level) != 1) next
    back <- if (level[1]) 1 else -1
    reach <- step_of_size(function(t) max(rise(back * t), 0) / (centre$level / 2), slack = 1 + 1e-8)
    if (!is.finite(reach) || rise(back * reach) > centre$level) reach <- 0
    if (rise(-30 * back * reach) > centre$level / 2) next
    x <- x + back * reach * ways[, k]
    open <- open | abs(ways[, k]) / centre$widths > 0.1 * max(abs(ways[, k]) / centre$widths)
  }
  if (!any(open)) {
    return(centre)
  }
  c(principal_frame(surface, axis_frame(surface, x, centre$widths)), list(open = open))
}

model_prior <- function(fit) list(mean = fit$prior$coded$mean, sd = diag(fit$prior$coded$root))

# Minus the prior's log density at each row of `draws`, up to a constant.
prior_energies <- function(fit, draws) {
  prior <- model_prior(fit)
  colSums(((t(draws) - prior$mean) / prior$sd)^2) / 2
}

# The names of the parameters that the prior decides. A given prior does if it has most of the say,
# or is far from the posterior. The default is meant to have no say at all.
decided_by_prior <- function(fit, default) {
  prior <- model_prior(fit)
  spread <- sqrt(diag(posterior_covariance(uncalibrated(fit)))) / prior$sd
  shift <- abs(fit$posterior$mean - prior$mean) / prior$sd
  decided <- if (default) spread > 0.3 | shift > 0.5 else spread > sqrt(0.5) | shift > 4
  names(prior$mean)[which(decided & (fit$survey$default %||% FALSE) == default)]
}

note_default_decides <- function(fit) {
  sentence <- default_decides_sentence(fit)
  if (!is.null(sentence)) note("{sentence}")
}

default_decides_sentence <- function(fit) {
  decided <- decided_by_prior(fit, default = TRUE)
  if (length(decided) > 0) {
    paste0(
      "The data do not bound ", listed(decided, 6), ", so the default prior decides the answer. ",
      "Give a `prior` of your own."
    )
  }
}

model_prior_sentences <- function(fit) {
  prior <- model_prior(fit)
  default <- which(fit$survey$default %||% FALSE)
  shown <- utils::head(default, 6)
  # Enough digits to tell the mean from its neighbours a standard deviation away.
  digits <- pmin(3 + pmax(0, floor(log10(abs(prior$mean) / prior$sd))), 15)
  laws <- sprintf("%s %.*g (%.3g)", names(prior$mean), as.integer(digits), prior$mean, prior$sd)
  decided <- decided_by_prior(fit, default = FALSE)
  c(
    if (length(default) > 0) {
      paste0(
        "The default prior is normal, and scaled to the likelihood. Its means (and standard ",
        "deviations) are: ", toString(laws[shown]),
        if (length(default) > 6) paste(" and", length(default) - 6, "more in `$prior$coded`"), "."
      )
    },
    default_decides_sentence(fit),
    if (length(decided) > 0) {
      paste0("The prior outweighs or contradicts the data on ", listed(decided, 6), ".")
    }
  )
}
