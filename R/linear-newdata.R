# New rows for a linear fit, coded as its training rows were.

# The model matrix `x` of `newdata` and an `offset` for each row, with NA where it has NA. So has a
# row with a level that training lacked, unless the fit is open to those: see R/linear-unseen.R.
new_rows <- function(fit, newdata) {
  rows <- rows_as_coded(fit, newdata)
  if (is.null(fit$openness)) note_new_levels(rows$unseen, "gets NA")
  rows
}

rows_as_coded <- function(fit, newdata) {
  rows <- if (is.null(newdata)) {
    list(x = model_matrix(fit$frame, fit$contrasts), offset = stats::model.offset(fit$frame))
  } else {
    coded_rows(fit, newdata)
  }
  if (!is.null(fit$openness)) rows$x <- with_average_levels(rows, fit)
  rows$offset <- rep_len(rows$offset %||% 0, nrow(rows$x))
  # No constant changes a ranking.
  ranks <- identical(fit$settings$loss, "auc") # family: the losses are of a higher layer
  if (ranks || !is.null(family_of(fit)$absorbs_intercept)) {
    rows$x <- rows$x[, attr(rows$x, "assign") > 0, drop = FALSE]
  }
  if (ranks && ncol(rows$x) == 0) abort("A ranking needs a term besides the intercept.")
  if (!is.null(fit$openness$effects)) {
    spread <- new_level_spread(rows, fit, fit$openness$effects, fit$openness$level)
    rows$x <- cbind(rows$x, spread)
  }
  rows
}

coded_rows <- function(fit, newdata) {
  frame <- new_frame(fit, newdata, stats::delete.response(fit$terms))
  x <- model_matrix(frame, fit$contrasts)
  list(
    x = x, term = attr(x, "assign"), offset = stats::model.offset(frame), frame = frame,
    unseen = attr(frame, "unseen")
  )
}

# Its attribute `unseen` has, for each factor with new levels, their `rows` and `labels`.
new_frame <- function(fit, newdata, terms, arg = "newdata") {
  if (!is.list(newdata)) refuse_argument(newdata, arg, "a data frame")
  check_columns(as.data.frame(newdata, optional = TRUE), fit$variables, arg)
  newdata <- in_training_units(true_columns(newdata), c(fit$measures, fit$frame))
  variables <- as.list(attr(terms, "predvars"))[-1]
  extra <- if ("(offset)" %in% names(fit$frame)) list(`(offset)` = fit$call$offset)
  names(variables) <- names(attr(terms, "dataClasses"))[variable_places(terms, fit$terms)]
  expressions <- lapply(c(variables, extra), unqualified, names(newdata))
  expressions <- with_outside_values(expressions, newdata, fit)
  attr(terms, "predvars") <- as.call(c(quote(list), unname(expressions[seq_along(variables)])))
  raw <- as_input_error(stats::model.frame(terms, newdata, na.action = stats::na.pass))
  frame <- coded_predictors(raw, fit)
  if (!is.null(extra)) {
    frame[["(offset)"]] <- new_offset(expressions[["(offset)"]], newdata, frame, arg)
  }
  check_row_wise(expressions, newdata, frame, fit)
  frame
}

# `terms` are the `trained` ones, or those less the response.
variable_places <- function(terms, trained) {
  seq_along(term_variables(terms)) + attr(trained, "response") - attr(terms, "response")
}

coded_predictors <- function(frame, fit) {
  terms <- attr(frame, "terms")
  is_predictor <- seq_along(frame) != attr(terms, "response")
  unseen <- list()
  for (name in names(frame)[is_predictor]) {
    values <- frame[[name]]
    levels <- fit$xlevels[[name]]
    if (is.null(levels)) {
      frame[[name]] <- coded_numbers(values, name, fit$frame[[name]])
      next
    }
    places <- level_places(values, levels)
    unseen[[name]] <- new_labels(values, places)
    # An open fit is a copy, which codes the same rows again.
    if (is.null(fit$openness)) check_new_labels(unseen[[name]]$labels, name, levels)
    frame[[name]] <- structure(match(places, seq_along(levels)), levels = levels, class = "factor")
  }
  as_input_error(stats::.checkMFClasses(attr(fit$terms, "dataClasses"), frame[is_predictor]))
  structure(frame, unseen = if (length(unseen) > 0) unseen)
}

new_labels <- function(values, places) {
  rows <- which(places == 0)
  if (length(rows) > 0) list(rows = rows, labels = unique(as.character(values[rows])))
}

check_new_labels <- function(labels, name, levels) {
  if (length(labels) > 0) {
    warn_wrong_encoding(labels, name)
    warn_twin_labels(labels, name, levels)
  }
}

new_offset <- function(expression, newdata, frame, arg) {
  offset <- as_input_error(eval(expression, newdata, environment(attr(frame, "terms"))))
  if (length(offset) != nrow(frame) && length(offset) != 1) {
    abort("The fit's {.arg offset} must be found in {.arg {arg}}.")
  }
  rep_len(offset, nrow(frame))
}

# A term that read data from outside the table needs them among the new rows. For the training table
# alone it can take its values from the fit.
with_outside_values <- function(expressions, newdata, fit) {
  lacking <- setdiff(use_names(fit$outside), names(newdata))
  for (name in names(Filter(function(term) any(all.vars(term) %in% lacking), expressions))) {
    if (length(fit$variables) == 0 || !has_fingerprint(newdata, fit)) refuse_reuse(name)
    rows <- match(seq_len(NROW(newdata[[fit$variables[1]]])), fit$rows)
    expressions[[name]] <- fit$frame[rows, name]
  }
  expressions
}

refuse_reuse <- function(name) {
  abort(
    "{.code {name}} is not in the new rows, so they would reuse the training values.", column_hint
  )
}

column_hint <- "Make it a column of the training data and of the new rows, and fit again."

# `d$time` would go on reading the training table, so it becomes `time` where new rows have that.
unqualified <- function(expression, columns) {
  if (!is.call(expression)) {
    return(expression)
  }
  column <- expression[[length(expression)]]
  picks <- identical(expression[[1]], quote(`$`)) ||
    identical(expression[[1]], quote(`[[`)) && is.character(column)
  if (picks && as.character(column) %in% columns) {
    return(as.name(column))
  }
  for (k in which(vapply(as.list(expression), is.call, NA))) {
    expression[[k]] <- unqualified(expression[[k]], columns)
  }
  expression
}

coded_numbers <- function(values, name, trained) {
  blank <- is.logical(values) && all(is.na(values)) && !is.logical(trained)
  if (blank || is_text(values) || inherits(values, "integer64")) values <- as_numbers(values, name)
  if (is.double(values)) check_finite(unclass(values), name, row_locator(seq_len(NROW(values))))
  values
}

# A response, for which no other level can stand in.
coded_variable <- function(values, name, levels) {
  places <- level_places(values, levels)
  unseen <- new_labels(values, places)$labels
  check_new_labels(unseen, name, levels)
  if (length(unseen) > 0) {
    abort(
      "{.field {name}} has the level {.val {unseen[1]}}, which the training data did not have.",
      "Its levels are {listed(levels)}."
    )
  }
  structure(places, levels = levels, class = "factor")
}
