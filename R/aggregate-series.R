# The weights of a series' aggregate, by ML-Poly (Gaillard, Stoltz and van Erven 2014).
#
# A *learner* shares its weight among some options. An option's `lead` is what leaning towards it
# would have gained so far, plus one standard error, so that chance alone does not drop it. Its
# weight is its positive lead over the sum of the `squares` of those gains. Both are matrices, with
# a row for each option and a column for each learner.
#
# The `state` has `learners` over the candidates, one for each memory, and a `judge` over those.
# Its `names` are the fit's candidates, and then any that only earlier rows had. `rows` counts the
# rows that each was in.

# In rows. With none, a learner takes the plain mean, into which a late candidate comes by degrees.
memories <- c(0, 10, 100, Inf)

# Gains are measured by the upper quartile of the latest `sizes`, and cut at a few times that, so
# that one wild row does not decide all that follow.
remembered_gains <- 200
largest_gain <- 8

new_learners <- function(options, count) {
  list(leads = matrix(0, options, count), squares = matrix(0, options, count))
}

# A learner with no option in the lead has the `plain` weights.
learner_weights <- function(learners, prior, plain = prior) {
  weights <- prior * pmax(learners$leads, 0) / pmax(learners$squares, .Machine$double.xmin)
  weights[, colSums(weights) == 0] <- plain
  weights / rep(colSums(weights), each = length(prior))
}

# While an option is absent its gains are `NA`. Its squares grow as the others' do, or else one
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

# `gains` has a column for each learner. `overall` are the judge's.
taught_state <- function(state, gains, overall) {
  size <- max(abs(gains), abs(overall), na.rm = TRUE)
  if (size == 0) {
    return(state)
  }
  state$sizes <- c(size, state$sizes)[seq_len(min(length(state$sizes) + 1, remembered_gains))]
  unit <- max(stats::quantile(state$sizes, 0.75, names = FALSE), size / largest_gain)
  gains <- rbind(gains, matrix(NA, length(state$names) - nrow(gains), ncol(gains)))
  state$rows <- state$rows + !is.na(gains[, 1])
  state$learners <- taught_learners(state$learners, gains / unit, exp(-1 / memories))
  state$judge <- taught_learners(state$judge, cbind(overall / unit))
  state
}

# Returns the last `state`, and the `forecasts`: each row's blend by the rows before it.
followed_series <- function(values, y, prior, loss, state) {
  values <- unname(t(loss$vote(values)))
  forecasts <- double(length(y))
  for (row in seq_along(y)) {
    offered <- values[, row]
    weights <- state_weights(state, prior * !is.na(offered))
    blends <- colSums(weights$learners * offered, na.rm = TRUE)
    forecasts[row] <- sum(weights$judge * blends)
    slopes <- loss$slope(c(forecasts[row], blends), rep(y[row], length(blends) + 1))
    gains <- rep(slopes[-1], each = length(offered)) * outer(-offered, blends, "+")
    state <- taught_state(state, gains, slopes[1] * (forecasts[row] - blends))
  }
  list(state = state, forecasts = forecasts)
}

# What `start` has learnt of each candidate. One that it lacks has been absent.
started_state <- function(start, values, settings) {
  names <- candidate_names(values)
  if (is.null(start)) {
    return(list(
      names = names, rows = double(length(names)), judge = new_learners(length(memories), 1),
      learners = new_learners(length(names), length(memories))
    ))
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
  state$rows <- c(state$rows, 0)[places]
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
