#' Summarise a matrix or tensor fit
#'
#' Call `summary(fit)` first on any such fit. It says what [rank][qb_rank] was found, how noisy
#' the data are and whether the fit converged, and lists the components.
#'
#' @param object A fit made by [qb_complete()] or [qb_nmf()].
#' @param ... Must be empty.
#' @return A list of class `summary.qb_lowrank`. Among its entries are:
#' * `rank`. Under a fixed rank the prior may shrink some components away, and `alive` counts the
#'   rest.
#' * `sigma`, the noise's standard deviation, for the Gaussian and Student families. Levels, counts
#'   and clicks have none.
#' * `components`, a data frame. A component's `strength` is the root mean square that it adds to a
#'   cell; a completion weighs each row and column by its observations. Its `share` is its part of
#'   the sum of squares that all components explain. For [qb_nmf()] it is of the fitted total, and
#'   `top` names the columns that mark it, from [qb_components()].
#' * `convergence`. For a sampler, its `diagnostics` has R-hat, which should be below 1.1, and the
#'   effective sample size (see the [glossary]). They are given for any noise level, the size of the
#'   signal and a few cells, since no rotation of the factors changes these. For [qb_nmf()] they are
#'   also given for the `total` and the least certain entry of the eight strongest components.
#' @examples
#' summary(qb_complete(weight ~ Chick + Time, ChickWeight))
#' @export
summary.qb_lowrank <- function(object, ...) {
  check_no_dots(...)
  object <- check_factored(object)
  summary <- list(
    heading = lowrank_heading(object),
    rank_sentence = engine_of(object)$rank_sentence,
    scaled = if (isTRUE(object$settings$scale)) {
      line_words(object$data, object$settings$scaled_mode)
    },
    rank = qb_rank(object),
    alive = living_components(object),
    components = component_table(object),
    sigma = object$sigma,
    family = law_of(object)$sentence(object),
    order = order_sentence(object), slopes = slope_table(object),
    observations = c(weight_sentence(object), outlier_sentence(object), sitting_sentence(object)),
    data_sd = object$data$description$sd,
    settings = object$settings,
    convergence = object$convergence,
    projected = is_projection(object),
    control = object$control,
    draws = object$posterior$draws,
    patterned = length(object$posterior$new_rows$loadings) > 0
  )
  if (is_able(object, "read_parts")) summary <- with_reading(summary, object)
  if (length(object$data$axes) > 2) {
    return(
      structure(with_modes(summary, object), class = c("summary.qb_tensor", "summary.qb_lowrank"))
    )
  }
  structure(summary, class = "summary.qb_lowrank")
}

# Those that are stronger than noise could make them or, with no level of noise, than a trace.
living_components <- function(fit) {
  if (is.null(fit$settings$rank)) {
    return(qb_rank(fit))
  }
  strength <- fit$components$strength
  sizes <- used_sizes(fit$data)
  judged <- !has_order(fit$posterior) && !is.null(fit$sigma) && length(sizes) == 2 &&
    !is_projection(fit)
  noise <- if (judged) fit$sigma * 2 / sum(sizes^-0.5) / sqrt(fit$nobs * fit$settings$alpha)
  sum(strength > (noise %||% (1e-3 * max(strength, 0))))
}

component_table <- function(fit) {
  strength <- fit$components$strength
  squares <- (strength / fit$posterior$scale)^2
  share <- fit$components$share %||% shares_of(squares, sum(squares))
  data.frame(
    component = component_labels(fit, seq_along(strength)), strength = strength, share = share
  )
}

lowrank_heading <- function(fit) {
  sprintf(
    "%s by %s: %s of a %s %s.", engine_of(fit)$title,
    engine_of(fit)$method_name %||% method_names[[fit$method]],
    counted(fit$nobs, "observation"), paste(count_text(axis_sizes(fit$data)), collapse = " x "),
    shape_name(fit$data)
  )
}

#' @export
print.qb_lowrank <- function(x, ...) {
  fit <- check_factored(x)
  sentence <- law_of(fit)$sentence(fit)
  say(
    "{lowrank_heading(fit)}",
    if (is.null(sentence)) {
      "Rank {qb_rank(fit)}, noise standard deviation {number_text(fit$sigma)}."
    } else {
      "Rank {qb_rank(fit)}. {sentence}"
    },
    if (!is.null(order_sentence(fit))) "{order_sentence(fit)}",
    "{convergence_sentence(fit$convergence, fit$control, is_projection(fit))}"
  )
  invisible(x)
}

#' @export
print.summary.qb_lowrank <- function(x, ...) {
  say(
    "{x$heading}",
    if (!is.null(x$order)) "{x$order}",
    rank_sentence(x),
    reading_sentences(x),
    if (!is.null(x$family)) "{x$family}" else paste(
      if (is.null(x$order)) "The noise" else "The noise that does not persist",
      "has a standard deviation of {number_text(x$sigma)} {noise_source(x$settings)},",
      "against {number_text(x$data_sd)} for the data as a whole."
    ),
    if (length(x$uneven) > 0) "That is its typical level, which differs between {x$uneven}.",
    if (!is.null(x$scaled)) "Each of the {x$scaled} has its own scale, and these are in its units.",
    if (length(x$observations) > 0) "{paste(x$observations, collapse = ' ')}",
    if (isTRUE(x$patterned)) "Which cells are observed also informs the fit.",
    temperature_sentence(x$settings),
    "{convergence_sentence(x$convergence, x$control, x$projected)}",
    if (x$draws > 1) "It keeps {x$draws} draws."
  )
  if (x$rank > 0) {
    cat("\n")
    print(utils::head(x$components, 10), digits = 3, row.names = FALSE)
    if (x$rank > 10) say("... and {x$rank - 10} weaker component{?s}.")
  }
  if (!is.null(x$slopes)) {
    cat("\n")
    print(x$slopes, digits = 3)
  }
  invisible(x)
}

# A template, filled in from the summary `x`.
rank_sentence <- function(x) {
  if (x$alive < x$rank) {
    "Of the {x$rank} components asked for, only {x$alive} {?is/are} alive: the data hold no more."
  } else if (!is.null(x$settings$rank)) {
    "The rank was fixed at {x$rank}."
  } else if (!is.null(x$rank_sentence)) {
    x$rank_sentence
  } else if (identical(x$rank, x$settings$max_rank)) {
    "The rank is {x$rank}, which is the ceiling: the data may hold more."
  } else if (x$rank == 0) {
    "The rank is 0: no component stands out from the noise."
  } else {
    "The rank is {x$rank}: that many components stand out from the noise."
  }
}
