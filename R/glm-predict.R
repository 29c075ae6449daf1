#' Predictions from a regression
#'
#' Call `predict(fit, newdata, type = "response")` for each row's expected response. Add
#' `interval = "credible"` for the uncertainty in that mean, or `interval = "prediction"` for the
#' range of a new observation. As in [stats::glm()], the default scale is the linear predictor's.
#'
#' On the response scale a prediction is the posterior mean of the response's mean, so it is a
#' little less extreme than the inverse link of the mean linear predictor. A prediction interval is
#' for one new observation of weight 1. For counts and classes it comes from draws, made with the
#' fit's own seed. A count too large for a double is `Inf`, with a warning.
#'
#' If the fit's `estimator` is the mode or a draw, the prediction is made at that one value of the
#' parameters. Its interval still comes from the whole posterior.
#'
#' @param object A fit made by [qb_glm()].
#' @param newdata A data frame, or `NULL` for the training rows. A row with `NA` gets `NA`. One
#'   with a level that training did not have is predicted as the average of the known levels, and
#'   its interval is Student's for one more level like those.
#' @param type A string. For `predict()`, `"link"` or `"response"`. A prediction interval is on the
#'   response scale, and asking for it on another is an error. An ordinal response keeps its
#'   values if its levels are rising numbers, and otherwise they count as 1, 2, and so on.
#'   `"probability"` gives a matrix with a column for each level, and `"class"` the likeliest.
#'   For `residuals()`, `"deviance"`, `"pearson"` or `"response"`.
#' @param se.fit `TRUE` or `FALSE`: add the posterior standard deviation of each row's mean?
#' @inheritParams predict.qb_lowrank
#' @return
#' * `predict()`: a numeric vector or, with an interval, a data frame with `fit`, `se`, `lwr`,
#'   `upr`. With `se.fit = TRUE` that is the `fit` of a list, beside `se.fit` and `residual.scale`,
#'   as in [stats::predict.glm()].
#' * `fitted()` and `residuals()`: a numeric vector, padded as `na.action` says.
#' * `simulate()`: a data frame with a column for each draw from the posterior predictive
#'   distribution, padded likewise. A binomial response comes as a proportion, and an ordinal one as
#'   a factor if it was one. The attribute `seed` is as in [stats::simulate()].
#' @examples
#' fit <- qb_glm(breaks ~ wool + tension, warpbreaks, poisson())
#' predict(fit, data.frame(wool = "A", tension = c("L", "H")), interval = "prediction")
#' head(residuals(fit, "pearson"))
#' @export
predict.qb_glm <- function(object, newdata = NULL,
                           type = c("link", "response", "probability", "class"),
                           interval = c("none", "credible", "prediction"), level = 0.95, ...,
                           se.fit = FALSE) { # nolint: object_name_linter.
  object <- check_fit(object)
  check_no_dots(...)
  interval <- check_choice(interval, "interval")
  if (object$settings$family$link != "identity") check_interval_scale(type, interval)
  type <- check_choice(type, "type")
  level <- check_probability(level, "level")
  rows <- rows_as_coded(object, newdata)
  if (meets_new_levels(object, rows)) {
    again <- function(fit) {
      predict_coded(fit, newdata, rows_as_coded(fit, newdata), type, interval, level, se.fit)
    }
    return(predict_new_levels(object, rows, level, again))
  }
  predict_coded(object, newdata, rows, type, interval, level, se.fit)
}

predict_coded <- function(object, newdata, rows, type, interval, level, with_se) {
  if (type %in% c("probability", "class")) {
    if (interval != "none" || !isFALSE(with_se)) {
      abort("A {type} has no interval or standard error.")
    }
    return(predict_levels(object, newdata, rows, type))
  }
  linked <- object$settings$family$link != "identity"
  on_link <- type == "link" && interval != "prediction" || !linked
  credible <- function(x, offset) glm_credible(object, x, offset, level, on_link)
  values <- flag_overflow(predict_rows(object, newdata, rows = rows, function(x, offset) {
    glm_predictions(object, x, offset, interval, level, on_link)
  }))
  if (!check_flag(with_se, "se.fit")) {
    return(values)
  }
  se <- predict_rows(object, newdata, function(x, offset) credible(x, offset)$se, rows)
  list(fit = values, se.fit = se, residual.scale = object$sigma %||% 1)
}

# An estimate other than the mean gives the prediction, but the interval is still the posterior's.
glm_predictions <- function(fit, x, offset, interval, level, on_link) {
  point <- if (on_link || !is.null(fit$estimate)) drop(x %*% stats::coef(fit)) + offset
  if (!on_link && !is.null(point)) point <- glm_means(fit, point, estimated_parameters(fit))
  if (interval == "none") {
    return(point %||% glm_credible(fit, x, offset, level)$fit)
  }
  values <- if (interval == "credible") {
    glm_credible(fit, x, offset, level, on_link)
  } else {
    glm_predictive(fit, x, offset, level)
  }
  if (is.null(fit$estimate)) values else replace(values, "fit", list(point))
}

# The family's parameters that go with coef().
estimated_parameters <- function(fit) {
  family_parameters(fit, if (!is.null(fit$own_estimate)) list(nuisance = t(fit$own_estimate)))
}

glm_credible <- function(fit, x, offset, level, on_link = FALSE) {
  if (on_link || is.null(family_of(fit)$mean)) {
    return(linear_intervals(fit$posterior, x, offset, level, if (!on_link) inverse_link(fit)))
  }
  over_draws(fit, x, offset, function(eta, par) draw_intervals(glm_means(fit, eta, par), level))
}

predict_levels <- function(fit, newdata, rows, type) {
  probabilities <- ask(family_of(fit), "probabilities", "levels to give probabilities of")
  levels <- fit$settings$family$learnt$levels
  if (is.null(levels) && type == "class") abort('Use {.code type = "probability"} for two classes.')
  if (is.null(levels)) {
    return(stats::predict(fit, newdata, "response"))
  }
  table <- predict_rows(fit, newdata, rows = rows, function(x, offset) {
    means <- function(eta, par) {
      list2DF(stats::setNames(lapply(probabilities(eta, par), rowMeans), seq_along(levels)))
    }
    if (is.null(fit$estimate)) {
      return(over_draws(fit, x, offset, means))
    }
    means(x %*% fit$estimate + offset, estimated_parameters(fit))
  })
  table <- `dimnames<-`(as.matrix(table), list(rownames(table), levels))
  if (type == "probability") {
    return(table)
  }
  stats::setNames(as_level(max.col(table, "first"), fit), rownames(table))
}

# Far from the data, or under a wide prior, the exponential of a log mean can overflow.
flag_overflow <- function(values) {
  infinite <- which(rowSums(is.infinite(as.matrix(values))) > 0)
  if (length(infinite) == 0) {
    return(values)
  }
  warn(
    "Some predictions overflow to Inf, first in row {infinite[1]}.",
    "The data say little about such rows. Rescale the columns, or give a tighter prior.",
    class = "qb_overflow"
  )
  if (is.data.frame(values)) values$se[infinite] <- Inf
  values
}

# Applies `f(x, offset)` to the complete rows, and gives the others NA.
predict_rows <- function(fit, newdata, f, rows) {
  complete <- stats::complete.cases(rows$x, rows$offset)
  x <- if (all(complete)) rows$x else rows$x[complete, , drop = FALSE]
  values <- f(unname(x), rows$offset[complete])
  places <- stats::setNames(match(seq_along(complete), which(complete)), rownames(rows$x))
  if (is.null(newdata)) places <- stats::napredict(fit$na.action, places)
  if (is.data.frame(values)) {
    return(data.frame(lapply(values, `[`, places), row.names = names(places)))
  }
  stats::setNames(values[places], names(places))
}

glm_predictive <- function(fit, x, offset, level) {
  entry <- glm_law(fit)
  credible <- glm_credible(fit, x, offset, level)
  par <- family_parameters(fit)
  if (!is.null(entry$has_noise)) {
    noise <- normal_noise(par$sigma, level, fit$posterior$freedom)
    return(add_noise(credible, noise))
  }
  drawn <- over_draws(fit, x, offset, function(eta, par) {
    draw_intervals(glm_random(fit, eta, par), level, type = 1)
  })
  if (!is.null(entry$variance)) {
    # Exact for a variance that is quadratic in the mean.
    within <- function(side) entry$variance(credible$fit + side * credible$se, par)
    drawn$se <- sqrt(pmax(credible$se^2 + (within(-1) + within(1)) / 2, 0))
  }
  interval_frame(credible$fit, drawn$se, drawn$lwr, drawn$upr)
}

#' @rdname predict.qb_glm
#' @export
fitted.qb_glm <- function(object, ...) {
  object <- check_fit(object)
  check_no_dots(...)
  stats::predict(object, type = "response")
}

#' @rdname predict.qb_glm
#' @export
residuals.qb_glm <- function(object, type = c("deviance", "pearson", "response"), ...) {
  object <- check_fit(object)
  check_no_dots(...)
  type <- check_choice(type, "type")
  entry <- glm_law(object)
  y <- response_values(object)
  weights <- object$response$weights %||% 1
  complete <- replace(object, "na.action", list(NULL))
  mu <- stats::fitted(complete)
  par <- estimated_parameters(object)
  # A mean that rounds to its bound would have no variance.
  link <- object$settings$family
  inside <- if (is.null(entry$mean)) link$linkinv(link$linkfun(mu))
  stats::naresid(object$na.action, switch(type,
    response = y - mu,
    pearson = (y - mu) * sqrt(weights / ask(entry, "variance", "Pearson residuals")(inside, par)),
    deviance = sign(y - mu) * sqrt(pmax(
      weights * entry$deviance(object$response$y, inside, stats::predict(complete), par), 0
    ))
  ))
}

#' @rdname predict.qb_glm
#' @export
simulate.qb_glm <- function(object, nsim = 1, seed = NULL, ...) {
  object <- check_fit(object)
  check_no_dots(...)
  rows <- new_rows(object, NULL)
  places <- stats::setNames(seq_len(nrow(rows$x)), rownames(rows$x))
  places <- stats::napredict(object$na.action, places)
  replicate_data <- function(nsim) {
    drawn <- parameter_draws(object$posterior, nsim)
    columns <- vector("list", nsim)
    each_block(nsim, length(places), function(block) {
      some <- some_draws(drawn, block)
      eta <- predictor_draws(rows$x, rows$offset, some)
      values <- glm_random(object, eta, parameters_for(eta, object, some), object$response)
      columns[block] <<- lapply(seq_along(block), function(k) values[places, k])
    })
    flag_overflow(Find(function(column) any(is.infinite(column)), columns) %||% 0)
    lapply(columns, as_response, object)
  }
  `row.names<-`(simulation_frame(replicate_data, nsim, seed, nrow(rows$x)), names(places))
}

check_interval_scale <- function(type, interval) {
  if (identical(type, "link") && interval == "prediction") {
    abort(
      "A prediction interval is for a new response, so it has no link scale.",
      'Use {.code type = "response"}, or {.code interval = "credible"}.'
    )
  }
}

#' @rdname formula.qb_linear
#' @export
weights.qb_glm <- function(object, type = c("prior", "working"), ...) {
  object <- check_fit(object)
  check_no_dots(...)
  weights <- object$response$weights %||% rep(1, nrow(object$frame))
  if (check_choice(type, "type") == "working") weights <- weights * working_factors(object)
  weights <- stats::naresid(object$na.action, stats::setNames(weights, rownames(object$frame)))
  replace(weights, attr(object$na.action, "weightless"), 0)
}

working_factors <- function(fit) {
  variance <- ask(glm_law(fit), "variance", "working weights")
  link <- fit$settings$family
  eta <- unname(stats::predict(replace(fit, "na.action", list(NULL))))
  mu <- link$linkinv(eta)
  # A family of glm() leaves its dispersion out of them.
  par <- estimated_parameters(fit)
  spread <- if (is.null(link$variance)) variance(mu, par) else link$variance(mu)
  link$mu.eta(eta)^2 / spread
}
