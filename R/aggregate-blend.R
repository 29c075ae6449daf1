# The weights of an aggregate. Each finder takes the candidates' `values`, the outcomes `y` and the
# `prior`.

logit_weights <- function(logits) exp(logits - matrixStats::logSumExp(logits))

# The classical aggregate: a posterior over which one candidate is best.
exponential_weights <- function(risks, prior, lambda) {
  # Measured from the best, the losses can be of any size.
  logit_weights(log(prior) - lambda * pmax(risks - min(risks[prior > 0]), 0))
}

# The quasi-posterior over convex combinations, under a Dirichlet prior whose shapes are `prior`.
# Its mode in the weights' logarithms stands for its mean, as it does exactly for a Dirichlet.
convex_weights <- function(values, y, prior, settings) {
  loss <- losses[[settings$loss]]
  energy <- function(logits) {
    risk <- mean(loss$of_values(drop(values %*% logit_weights(logits)), y))
    settings$lambda * risk - sum(prior * (logits - matrixStats::logSumExp(logits)))
  }
  gradient <- function(logits) {
    weights <- logit_weights(logits)
    blend <- drop(values %*% weights)
    slopes <- drop(crossprod(values - blend, loss$slope(blend, y))) / length(y)
    weights * (settings$lambda * slopes + sum(prior)) - prior
  }
  # In units of the start's energy, the first step is short whatever the data's size.
  control <- list(maxit = 2000, reltol = 1e-14, fnscale = 1 + energy(log(prior)))
  logit_weights(stats::optim(log(prior), energy, gradient, method = "BFGS", control = control)$par)
}

# ---- A series, by ML-Poly (Gaillard, Stoltz and van Erven 2014).
#
# A candidate's `regret` is what leaning towards it would have gained so far. Its weight is its
# positive regret over the sum of the `squares` of those gains. While it is absent, its squares grow
# as the others' do, or else one lucky row would give a late candidate all the weight.

# Gains are measured by the upper quartile of the latest `sizes`, and cut at a few times that, so
# that one wild row does not decide all that follow.
remembered_gains <- 200
largest_gain <- 8

# Among the candidates that are `present`.
regret_weights <- function(state, prior, present = TRUE) {
  leads <- present * prior * pmax(state$regret, 0) / pmax(state$squares, .Machine$double.xmin)
  proportions(if (isTRUE(sum(leads) > 0)) leads else present * prior)
}

# Returns the last `state`, and the `forecasts`: each row's blend by the rows before it.
followed_series <- function(values, y, prior, loss, state) {
  values <- t(loss$vote(values))
  forecasts <- double(length(y))
  for (row in seq_along(y)) {
    present <- !is.na(values[, row])
    forecasts[row] <- sum((regret_weights(state, prior, present) * values[, row])[present])
    gains <- unname(loss$slope(forecasts[row], y[row]) * (forecasts[row] - values[, row]))
    size <- max(abs(gains[present]))
    if (size == 0) next
    state$sizes <- c(size, state$sizes)[seq_len(min(length(state$sizes) + 1, remembered_gains))]
    gains <- gains / max(stats::quantile(state$sizes, 0.75, names = FALSE), size / largest_gain)
    state$regret <- state$regret + replace(gains, !present, 0)
    state$squares <- state$squares + replace(gains^2, !present, mean(gains[present]^2))
  }
  list(state = state, forecasts = forecasts)
}

# What `start` has learnt of each candidate. One that it lacks has been absent, and one that the
# new rows lack is `resting`.
started_regrets <- function(start, values, settings) {
  if (is.null(start)) {
    none <- double(ncol(values))
    return(list(regret = none, squares = none, resting = list(regret = NULL, squares = NULL)))
  }
  if (is.null(start$regrets) || start$settings$loss != settings$loss || !settings$follows) {
    abort("{.arg start} goes from one series to the next, with one loss and no {.arg lambda}.")
  }
  known <- Map(
    c, lapply(start$regrets[1:2], stats::setNames, names(start$weights)), start$regrets$resting
  )
  places <- match(candidate_names(values), names(known$regret), length(known$regret) + 1)
  if (min(places) > length(known$regret)) {
    abort("{.arg start} has none of these candidates. Check their names.")
  }
  list(
    regret = unname(c(known$regret, 0)[places]),
    squares = unname(c(known$squares, mean(known$squares))[places]),
    sizes = start$regrets$sizes, resting = lapply(known, `[`, -places)
  )
}

# A row's weights are shared among the candidates that it has.
present_blend <- function(fit, values) {
  values <- loss_of(fit)$vote(values)
  blend <- drop(values %*% fit$weights)
  for (row in which(is.na(blend))) {
    present <- !is.na(values[row, ])
    weights <- regret_weights(fit$regrets, fit$prior, present)
    blend[row] <- if (anyNA(weights)) NA else sum((weights * values[row, ])[present])
  }
  blend
}
