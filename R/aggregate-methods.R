# Using an aggregate.

#' @rdname qb_aggregate
#' @export
predict.qb_aggregate <- function(object, newdata = NULL, type = NULL, ...) {
  check_no_dots(...)
  values <- check_fit(object)$predictions
  types <- switch(
    object$settings$loss, zero_one = c("class", "score"), log = c("score", "class"), "score"
  )
  type <- check_choice(type %||% types, "type", types)
  if (!is.null(newdata)) {
    if (is.atomic(newdata) && is.null(dim(newdata))) newdata <- as.list(newdata)
    columns <- candidate_columns(newdata, "newdata")
    places <- matched_values(
      stats::setNames(seq_along(columns), names(columns)), column_axis(values), "newdata", "column"
    )
    values <- candidate_matrix(columns[places], object$labelled, object$classes)
  }
  scores <- aggregate_scores(object, values)
  seen <- if (is.null(newdata)) which(!is.na(object$forecasts))
  scores[seen] <- object$forecasts[seen]
  if (type == "class") object$classes[1 + (scores > 0.5)] else scores
}

aggregate_scores <- function(fit, values) {
  if (is.null(fit$state)) {
    drop(loss_of(fit)$vote(values) %*% fit$weights)
  } else {
    present_blend(fit, values)
  }
}

#' @export
coef.qb_aggregate <- function(object, ...) check_fit(object)$weights

#' @export
fitted.qb_aggregate <- function(object, ...) stats::predict(object, NULL, ...)

#' @export
residuals.qb_aggregate <- function(object, ...) {
  check_no_dots(...)
  if (!is.null(check_fit(object)$classes)) {
    abort("A classifier has no residuals. Use {.fn predict}.")
  }
  object$response - stats::predict(object)
}

#' @rdname qb_aggregate
#' @export
summary.qb_aggregate <- function(object, ...) {
  check_no_dots(...)
  settings <- check_fit(object)$settings
  candidates <- data.frame(
    candidate = names(object$weights), loss = object$risks, prior = object$prior,
    weight = unname(object$weights)
  )
  prices <- -log(object$prior) / (settings$lambda %||% Inf)
  best <- which.min(object$risks + prices)
  applies <- is_classical(settings) && loss_of(object)$has_oracle_bound &&
    settings$lambda <= default_lambda(object$risks, object$nobs, settings)
  seen <- setdiff(which(!is.na(object$response)), object$held_out)
  blend <- (object$forecasts %||% aggregate_scores(object, object$predictions))[seen]
  summary <- list(
    candidates = candidates[order(-candidates$weight), ], settings = settings, nobs = object$nobs,
    best = candidates$candidate[best], price = if (applies) prices[best],
    held_out = length(object$held_out),
    loss = mean(loss_of(object)$of_values(blend, object$response[seen]))
  )
  structure(summary, class = "summary.qb_aggregate")
}

is_classical <- function(settings) !any(settings$follows, settings$blends)

#' @export
print.summary.qb_aggregate <- function(x, ...) {
  say(
    "An aggregate of {nrow(x$candidates)} candidate{?s} on {counted(x$nobs, 'observation')}.",
    holdout_sentence(x$held_out %||% 0, x$settings$series),
    "The blend's mean {x$settings$loss} loss is {number_text(x$loss)}.",
    if (!is.null(x$settings$lambda)) "lambda is {number_text(x$settings$lambda)}.",
    if (isTRUE(x$settings$follows)) {
      "Each row was forecast from the rows before it. The weights are the last ones."
    } else if (isTRUE(x$settings$blends)) {
      "That is on the rows that chose the weights, so it flatters the blend a little."
    } else if (is.null(x$price)) {
      "The oracle inequality needs the squared loss and lambda at most n / (4 sigma^2)."
    } else {
      paste(
        "Its expected error is at most that of {.val {x$best}} plus {number_text(x$price)},",
        "if the noise is Gaussian and the candidates did not see it."
      )
    }
  )
  cat("\n")
  print(utils::head(x$candidates, 10), digits = 3, row.names = FALSE)
  invisible(x)
}

#' @export
print.qb_aggregate <- function(x, ...) {
  print(summary(x))
  invisible(x)
}

#' @rdname qb_aggregate
#' @export
plot.qb_aggregate <- function(x, ...) {
  table <- utils::head(summary(x)$candidates, 20)
  room <- local_label_room(table$candidate, "Candidate")
  draw(graphics::barplot, list(
    height = t(table[c("prior", "weight")]), beside = TRUE, names.arg = table$candidate,
    col = c("grey85", accent), legend.text = c("Prior", "Posterior"), args.legend = list(bty = "n"),
    xlab = room$xlab, las = room$las, ylab = "Weight",
    ylim = c(0, 1.25 * max(table$prior, table$weight))
  ), ...)
  invisible(table)
}
