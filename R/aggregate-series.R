# The weights of a series' aggregate, by ML-Poly (Gaillard, Stoltz and van Erven 2014).
#
# A *learner* shares its weight among some options. An option's `lead` is what leaning towards it
# would have gained so far, plus one standard error, so that chance alone does not drop it. Its
# weight is its positive lead over the sum of the `squares` of those gains. Both are matrices, with
# a row for each option and a column for each learner.
#
# The `state` has `learners` over the candidates, one for each memory, and a `judge` over those.
# Its `names` are the fit's candidates, and then any that only earlier rows had. Each has its
# `prior`, a count of the `rows` that it was in, and of those that it has `missed` since.

# In rows. With none, a learner takes the plain mean, into which a late candidate comes by degrees.
memories <- c(0, 10, 100, Inf)

# A candidate keeps its standing through a gap no longer than the shortest memory.
longest_gap <- memories[2]

# Gains are measured by the upper quartile of the latest `sizes`. A row's are shrunk to a few times
# the usual, so that one wild row does not decide all that follow.
remembered_gains <- 200
largest_gain <- 8

# The plain mean starts one usual gain ahead, so that a few rows do not leave it by chance.
new_state <- function(names) {
  zeros <- matrix(0, length(names), length(memories))
  list(
    names = names, prior = 1 + zeros[, 1], rows = zeros[, 1], missed = Inf + zeros[, 1],
    learners = list(leads = zeros, squares = zeros),
    judge = list(leads = cbind(as.double(memories == 0)), squares = matrix(1, length(memories)))
  )
}

# A learner with no option in the lead has the `plain` weights.
learner_weights <- function(learners, prior, plain = prior) {
  weights <- prior * pmax(learners$leads, 0) / pmax(learners$squares, .Machine$double.xmin)
  weights[, colSums(weights) == 0] <- plain
  weights / rep(colSums(weights), each = length(prior))
}

# Once an option is long absent its gains are `NA`. Its squares grow as the others' do, or else one
# lucky row would give a late candidate all the weight. The past then fades by the factors `kept`.
taught_learners <- function(learners, gains, kept = 1) {
  absent <- is.na(gains)
  added <- replace(gains^2, absent, colMeans(gains^2, na.rm = TRUE)[col(gains)[absent]])
  squares <- learners$squares + added
  leads <- learners$leads + replace(gains + sqrt(squares) - sqrt(learners$squares), absent, 0)
  kept <- rep(kept, each = nrow(gains))
  list(leads = kept * leads, squares = kept^2 * squares)
}

# Each learner's weights, and the `judge`'s on the learners. `prior` is 0 for an absent candidate.
state_weights <- function(state, prior) {
  padded <- c(prior, double(length(state$names) - length(prior)))
  learners <- learner_weights(state$learners, padded, padded * (1 + state$rows))
  list(
    learners = learners[seq_along(prior), , drop = FALSE],
    judge = learner_weights(state$judge, rep(1, length(memories)))
  )
}

series_weights <- function(state, prior) {
  weights <- state_weights(state, prior)
  drop(weights$learners %*% weights$judge)
}

# `sizes` has the median and the largest of each recent row's gains. A candidate that is always far
# off leaves the first alone, and a wild row stands out in the second.
gain_unit <- function(sizes) {
  usual <- matrixStats::rowOrderStats(sizes, which = ceiling(0.75 * ncol(sizes)))
  usual[1] * max(1, sizes[2, 1] / usual[2] / largest_gain)
}

# `gains` has a column for each learner. `overall` are the judge's, and `spans` the sizes of the
# candidates' gains over the whole blend.
taught_state <- function(state, gains, overall, spans) {
  gains <- rbind(gains, matrix(NA, length(state$names) - nrow(gains), ncol(gains)))
  absent <- is.na(gains[, 1])
  state$missed <- ifelse(absent, state$missed + 1, 0)
  gains[absent & state$missed <= longest_gap, ] <- 0
  # A candidate that is the blend, but for rounding, says nothing of the scale.
  spans <- sort(spans[which(spans > 1e-9 * max(spans, na.rm = TRUE))])
  if (length(spans) == 0) {
    return(state)
  }
  sizes <- cbind(spans[c(length(spans) %/% 2 + 1, length(spans))], state$sizes)
  state$sizes <- sizes[, seq_len(min(ncol(sizes), remembered_gains)), drop = FALSE]
  unit <- gain_unit(state$sizes)
  state$rows <- state$rows + !absent
  state$learners <- taught_learners(state$learners, gains / unit, exp(-1 / memories))
  state$judge <- taught_learners(state$judge, cbind(overall / unit))
  state
}

# Returns the last `state`, and the `forecasts`: each row's blend by the rows before it.
followed_series <- function(values, y, prior, loss, state) {
  values <- unname(t(loss$vote(values)))
  values[prior == 0, ] <- NA
  forecasts <- double(length(y))
  for (row in seq_along(y)) {
    offered <- values[, row]
    weights <- state_weights(state, prior * !is.na(offered))
    blends <- colSums(weights$learners * offered, na.rm = TRUE)
    blend <- forecasts[row] <- sum(weights$judge * blends)
    slopes <- loss$slope(c(blend, blends), rep(y[row], length(blends) + 1))
    gains <- rep(slopes[-1], each = length(offered)) * outer(-offered, blends, "+")
    # The judge wants whole differences in loss, which the mean of two slopes gives.
    overall <- (slopes[1] + slopes[-1]) / 2 * (blend - blends)
    state <- taught_state(state, gains, overall, abs(slopes[1] * (blend - offered)))
  }
  list(state = state, forecasts = forecasts)
}

# A batch's `prior` shares out what its candidates had between them.
with_prior <- function(state, prior) {
  total <- sum(state$prior[seq_along(prior)])
  state$prior[seq_along(prior)] <- prior * if (total > 0) total else 1
  state
}

# What `start` has learnt of each candidate. One that it lacks has been absent.
started_state <- function(start, values, settings) {
  names <- candidate_names(values)
  if (is.null(start)) {
    return(new_state(names))
  }
  if (is.null(start$state) || start$settings$loss != settings$loss || !settings$follows) {
    abort("{.arg start} goes from one series to the next, with one loss and no {.arg lambda}.")
  }
  state <- start$state
  if (!any(names %in% state$names)) {
    abort("{.arg start} has none of these candidates. Check their names.")
  }
  known <- state$names
  state$names <- c(names, setdiff(known, names))
  places <- match(state$names, known, length(known) + 1)
  state$prior <- c(state$prior, mean(state$prior[state$prior > 0]))[places]
  state$rows <- c(state$rows, 0)[places]
  state$missed <- c(state$missed, Inf)[places]
  squares <- state$learners$squares
  state$learners <- list(
    leads = rbind(state$learners$leads, 0)[places, , drop = FALSE],
    squares = rbind(squares, colMeans(squares))[places, , drop = FALSE]
  )
  state
}

# A row's weights are shared among the candidates that it has.
present_blend <- function(fit, values) {
  values <- loss_of(fit)$vote(values)
  blend <- drop(values %*% fit$weights)
  for (row in which(is.na(blend))) {
    present <- !is.na(values[row, ])
    weights <- series_weights(fit$state, fit$prior * present)
    blend[row] <- if (anyNA(weights)) NA else sum((weights * values[row, ])[present])
  }
  blend
}
