# Predictions for a level that training did not have.
#
# It is taken for one more draw from the law of the levels that were seen. So its prediction is the
# average level's, and its interval adds the spread of their effects. A copy of a fit with an
# `openness` codes such rows as the average level. If that has the draws of the `effects`, the copy
# also has one more parameter, a standard normal whose column is each row's spread.

meets_new_levels <- function(fit, rows) !is.null(rows$unseen) && is.null(fit$openness)

# `predict(fit)` gives a vector or a matrix, an interval_frame(), or a list with `se.fit`.
predict_new_levels <- function(fit, rows, level, predict) {
  note_new_levels(rows$unseen, averaged_text)
  average <- predict(replace(fit, "openness", list(list())))
  if (!is.list(average)) {
    return(average)
  }
  with_wider_rows(average, predict(widened_fit(fit, level)), unseen_rows(rows$unseen))
}

averaged_text <- "is predicted as the average level, with a wider interval"

note_new_levels <- function(unseen, outcome) {
  for (name in names(unseen)) {
    note(
      "{.field {name}} has levels that training lacked: {listed(unseen[[name]]$labels, 3)}.",
      "Each such row {outcome}: {counted(length(unseen[[name]]$rows), 'row')} in all."
    )
  }
}

unseen_rows <- function(unseen) Reduce(union, lapply(unseen, `[[`, "rows"))

with_wider_rows <- function(average, wide, rows) {
  if (is.data.frame(average)) {
    average[rows, c("se", "lwr", "upr")] <- wide[rows, c("se", "lwr", "upr")]
    return(average)
  }
  if (is.data.frame(average$fit)) average$fit <- with_wider_rows(average$fit, wide$fit, rows)
  average$se.fit[rows] <- wide$se.fit[rows]
  average
}

# Enough draws to average a variance over.
effect_draws <- 64

widened_fit <- function(fit, level) {
  posterior <- fit$posterior
  effects <- t(with_own_seed(fit$seed, parameter_draws(posterior, effect_draws))$draws)
  fit$openness <- list(effects = effects, level = level)
  posterior$mean <- c(posterior$mean, 0)
  if (is.null(posterior$draws)) {
    posterior$root <- rbind(cbind(posterior$root, 0), c(double(ncol(posterior$root)), 1))
    if (!is.null(posterior$nuisance)) posterior$nuisance$root <- cbind(posterior$nuisance$root, 0)
  } else {
    posterior$draws <- cbind(posterior$draws, normal_scores(nrow(posterior$draws)))
  }
  if (!is.null(fit$estimate)) fit$estimate <- c(fit$estimate, 0)
  replace(fit, "posterior", list(posterior))
}

# The quantiles of a standard normal, shuffled so that they follow no chain's drift.
normal_scores <- function(count) with_own_seed(1, stats::qnorm((sample.int(count) - 0.5) / count))

# The model matrix, in which the terms of a row with a new level are averaged over the known ones.
with_average_levels <- function(rows, fit) {
  x <- rows$x
  places <- unseen_rows(rows$unseen)
  layout <- coded_layout(fit, names(rows$unseen))
  for (k in which(lengths(layout) > 0)) {
    x[places, attr(x, "assign") == k] <- row_products(variable_codes(layout[[k]], rows, places))
  }
  x
}

# For each term that has one of the `factors`, its variables by name: a factor's matrix with a row
# for each level, and NULL for numbers.
coded_layout <- function(fit, factors) {
  lapply(if (length(factors) > 0) term_layout(fit), function(term) {
    names <- names(fit$frame)[term$places]
    if (!any(names %in% factors)) {
      return(NULL)
    }
    Map(function(name, complete) {
      if (is.null(fit$contrasts[[name]])) {
        return(NULL)
      }
      contrast <- as.matrix(contrast_matrix(fit$contrasts[[name]], fit$xlevels[[name]]))
      if (complete) diag(nrow(contrast)) else contrast
    }, names, term$complete)
  })
}

# For each variable of a term, its columns in these `places`.
variable_codes <- function(term, rows, places) {
  Map(function(name, code) {
    values <- rows$frame[[name]]
    if (is.null(code)) {
      return(as.matrix(unclass(values))[places, , drop = FALSE])
    }
    level <- as.integer(values) + is.logical(values)
    level[rows$unseen[[name]]$rows] <- nrow(code) + 1
    rbind(code, colMeans(code))[level[places], , drop = FALSE]
  }, names(term), term)
}

# In a term's columns the first variable varies fastest.
row_products <- function(codes) {
  Reduce(function(inner, outer) {
    inner[, rep(seq_len(ncol(inner)), ncol(outer)), drop = FALSE] *
      outer[, rep(seq_len(ncol(outer)), each = ncol(inner)), drop = FALSE]
  }, codes)
}

# For each row, the standard deviation that its new levels add to the linear predictor. `effects`
# has a column for each draw of the coefficients. The levels' variance is estimated from few of
# them, so it is raised until a normal interval at this `level` is Student's.
new_level_spread <- function(rows, fit, effects, level) {
  variance <- double(nrow(rows$frame))
  layout <- coded_layout(fit, names(rows$unseen))
  for (name in names(rows$unseen)) {
    places <- rows$unseen[[name]]$rows
    count <- length(fit$xlevels[[name]])
    tail <- (1 + level) / 2
    factor <- (1 + 1 / count) * (stats::qt(tail, count - 1) / stats::qnorm(tail))^2
    between <- between_levels(name, layout, rows, places, effects)
    variance[places] <- variance[places] + factor * between
  }
  sqrt(variance)
}

# The variance of the linear predictor over one factor's levels, with the other variables as they
# are in each of the `places`.
between_levels <- function(name, layout, rows, places, effects) {
  codes <- lapply(layout, function(term) {
    if (name %in% names(term)) variable_codes(term, rows, places)
  })
  terms <- which(lengths(codes) > 0)
  # The intercept comes first, and the coefficients may lack it.
  term <- utils::tail(rows$term, nrow(effects))
  others <- do.call(cbind, lapply(codes[terms], function(code) {
    row_products(c(list(matrix(1, length(places))), code[names(code) != name]))
  }))
  gram <- 0
  for (draw in seq_len(ncol(effects))) {
    slopes <- do.call(cbind, lapply(terms, function(k) {
      level_slopes(effects[term == k, draw], vapply(codes[[k]], ncol, 0L), layout[[k]], name)
    }))
    gram <- gram + stats::cov(slopes) / ncol(effects)
  }
  pmax(rowSums((others %*% gram) * others), 0)
}

# A term's coefficients, with a row for each level of `name` and a column for each of the others'.
level_slopes <- function(coefficients, widths, term, name) {
  own <- match(name, names(term))
  shaped <- aperm(array(coefficients, widths), c(own, seq_along(widths)[-own]))
  term[[name]] %*% matrix(shaped, widths[own])
}
