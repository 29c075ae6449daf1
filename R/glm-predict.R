#' Predictions from a regression
#'
#' On the response scale a prediction is the posterior mean of the response's mean, so it is a
#' little less extreme than the inverse link of the mean linear predictor. A prediction interval is
#' for one new observation of weight 1. For counts and classes it comes from draws, made with the
#' fit's own seed. A count too large for a double is `Inf`, with a warning.
#'
#' @param object A fit made by [qb_glm()].
#' @param newdata A data frame, or `NULL` for the training rows. A row with `NA` gets `NA`, and a
#'   factor level that training did not have is an error.
#' @param type A string. For `predict()`, `"link"` or `"response"`. A prediction interval is on the
#'   response scale, and asking for it on another is an error.
#'   For `residuals()`, `"deviance"`, `"pearson"` or `"response"`.
#' @param se.fit `TRUE` or `FALSE`: add the posterior standard deviation of each row's mean?
#' @inheritParams predict.qb_lowrank
#' @return
#' * `predict()`: a numeric vector or, with an interval, a data frame with `fit`, `se`, `lwr`,
#'   `upr`. With `se.fit = TRUE` that is the `fit` of a list, beside `se.fit` and `residual.scale`,
#'   as in [stats::predict.glm()].
#' * `fitted()` and `residuals()`: a numeric vector, padded as `na.action` says.
#' * `simulate()`: a data frame with a column for each draw from the posterior predictive
#'   distribution, padded likewise. A binomial response comes as a proportion. The attribute `seed`
#'   is as in [stats::simulate()].
#' @examples
#' fit <- qb_glm(breaks ~ wool + tension, warpbreaks, poisson())
#' predict(fit, data.frame(wool = "A", tension = c("L", "H")), interval = "prediction")
#' head(residuals(fit, "pearson"))
#' @export
predict.qb_glm <- function(object, newdata = NULL, type = c("link", "response"),
                           interval = c("none", "credible", "prediction"), level = 0.95, ...,
                           se.fit = FALSE) { # nolint: object_name_linter.
  check_no_dots(...)
  interval <- check_choice(interval, "interval")
  if (identical(type, "link") && interval == "prediction" && !is.null(inverse_link(object))) {
    abort(
      "A prediction interval is for a new response, so it has no link scale.",
      'Use {.code type = "response"}, or {.code interval = "credible"}.'
    )
  }
  type <- check_choice(type, "type")
  level <- check_probability(level, "level")
  transform <- if (type == "response") inverse_link(check_fit(object))
  # A prediction interval is on the response scale.
  if (interval == "prediction") transform <- inverse_link(check_fit(object))
  credible <- function(x, offset) linear_intervals(object$posterior, x, offset, level, transform)
  rows <- new_rows(check_fit(object), newdata)
  values <- flag_overflow(predict_rows(object, newdata, rows = rows, function(x, offset) {
    if (interval == "prediction") {
      glm_predictive(object, x, offset, level)
    } else if (interval == "credible") {
      credible(x, offset)
    } else if (is.null(transform)) {
      drop(x %*% object$posterior$mean) + offset
    } else {
      credible(x, offset)$fit
    }
  }))
  if (!check_flag(se.fit, "se.fit")) {
    return(values)
  }
  se <- predict_rows(object, newdata, function(x, offset) credible(x, offset)$se, rows)
  list(fit = values, se.fit = se, residual.scale = object$sigma %||% 1)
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
predict_rows <- function(fit, newdata, f, rows = new_rows(check_fit(fit), newdata)) {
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

# The inverse link, with the `moments` of its value at a normal; NULL for the identity.
inverse_link <- function(fit) {
  link <- fit$settings$family$link
  if (link == "identity") {
    return(NULL)
  }
  moments <- function(mean, sd) {
    if (link == "log") {
      return(list(mean = exp(mean + sd^2 / 2), sd = exp(mean + sd^2 / 2) * sqrt(expm1(sd^2))))
    }
    if (link == "probit") {
      return(probit_moments(mean, sd))
    }
    # At a response of 0 the logistic loss has slope p and curvature p (1 - p).
    terms <- cpp_expected_losses(
      core_loss("logit"), 0 * mean, cbind(mean, sd^2), present_control(fit)
    )
    list(mean = terms[, 2], sd = sqrt(pmax(terms[, 2] * (1 - terms[, 2]) - terms[, 3], 0)))
  }
  list(
    apply = switch(link, log = exp, logit = stats::plogis, probit = stats::pnorm), moments = moments
  )
}

# The variance is Plackett's integral of the bivariate normal density over its correlation.
probit_moments <- function(mean, sd) {
  edge <- mean / sqrt(1 + sd^2)
  angle <- asin(sd^2 / (1 + sd^2))
  heights <- exp(-edge^2 / (1 + sin(outer(angle, (1:64 - 0.5) / 64))))
  list(mean = stats::pnorm(edge), sd = sqrt(angle * rowMeans(heights) / (2 * pi)))
}

glm_predictive <- function(fit, x, offset, level) {
  family <- fit$settings$family
  credible <- linear_intervals(fit$posterior, x, offset, level, inverse_link(fit))
  if (family$family == "gaussian") {
    return(add_noise(credible, fit$sigma, level))
  }
  ends <- withr::with_seed(fit$seed, drawn_predictive(fit, x, offset, level))
  variance <- if (family$family == "poisson") {
    credible$fit + credible$se^2
  } else {
    family$variance(credible$fit)
  }
  interval_frame(credible$fit, sqrt(variance), ends$lwr, ends$upr)
}

drawn_predictive <- function(fit, x, offset, level) {
  draws <- parameter_draws(fit$posterior, NULL)$draws
  by_blocks(nrow(x), nrow(draws), function(rows) {
    eta <- tcrossprod(x[rows, , drop = FALSE], draws) + offset[rows]
    eta[] <- inverse_link(fit)$apply(eta)
    draw_intervals(glm_random(eta, NULL, NULL, fit$settings$family), level, type = 1)
  })
}

#' @rdname predict.qb_glm
#' @export
fitted.qb_glm <- function(object, ...) {
  check_no_dots(...)
  stats::predict(object, type = "response")
}

#' @rdname predict.qb_glm
#' @export
residuals.qb_glm <- function(object, type = c("deviance", "pearson", "response"), ...) {
  check_no_dots(...)
  type <- check_choice(type, "type")
  family <- check_fit(object)$settings$family
  y <- object$response$y
  weights <- object$response$weights %||% rep(1, length(y))
  mu <- stats::fitted(replace(object, "na.action", list(NULL)))
  # A mean that rounds to its bound would have no variance.
  inside <- family$linkinv(family$linkfun(mu))
  stats::naresid(object$na.action, switch(type,
    response = y - mu,
    pearson = (y - mu) * sqrt(weights / family$variance(inside)),
    deviance = sign(y - mu) * sqrt(pmax(family$dev.resids(y, inside, weights), 0))
  ))
}

#' @rdname predict.qb_glm
#' @export
simulate.qb_glm <- function(object, nsim = 1, seed = NULL, ...) {
  check_no_dots(...)
  rows <- new_rows(check_fit(object), NULL)
  family <- object$settings$family
  places <- stats::setNames(seq_len(nrow(rows$x)), rownames(rows$x))
  places <- stats::napredict(object$na.action, places)
  replicate_data <- function(nsim) {
    drawn <- parameter_draws(object$posterior, nsim)
    columns <- vector("list", nsim)
    each_block(nsim, length(places), function(block) {
      mu <- tcrossprod(unname(rows$x), drawn$draws[block, , drop = FALSE]) + rows$offset
      mu[] <- family$linkinv(mu)
      values <- glm_random(mu, drawn$sigma[block], object$response, family)
      columns[block] <<- lapply(seq_along(block), function(k) values[places, k])
    })
    flag_overflow(Find(function(column) any(is.infinite(column)), columns) %||% 0)
    columns
  }
  `row.names<-`(simulation_frame(replicate_data, nsim, seed, nrow(rows$x)), names(places))
}
