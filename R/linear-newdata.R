# New rows for a linear fit, coded as its training rows were.

# The model matrix `x` of `newdata` and an `offset` for each row, with NA where it has NA.
new_rows <- function(fit, newdata) {
  rows <- if (is.null(newdata)) {
    list(x = model_matrix(fit$frame, fit$contrasts), offset = stats::model.offset(fit$frame))
  } else {
    coded_rows(fit, newdata)
  }
  rows$offset <- rep_len(rows$offset %||% 0, nrow(rows$x))
  # No constant changes a ranking.
  ranks <- identical(fit$settings$loss, "auc")
  if (ranks || !is.null(family_of(fit)$absorbs_intercept)) {
    rows$x <- rows$x[, attr(rows$x, "assign") > 0, drop = FALSE]
  }
  if (ranks && ncol(rows$x) == 0) abort("A ranking needs a term besides the intercept.")
  rows
}

coded_rows <- function(fit, newdata) {
  frame <- new_frame(fit, newdata, stats::delete.response(fit$terms))
  list(x = model_matrix(frame, fit$contrasts), offset = stats::model.offset(frame))
}

new_frame <- function(fit, newdata, terms, arg = "newdata") {
  if (!is.list(newdata)) refuse_argument(newdata, arg, "a data frame")
  check_columns(as.data.frame(newdata, optional = TRUE), fit$variables, arg)
  newdata <- in_training_units(true_columns(newdata), c(fit$measures, fit$frame))
  attr(terms, "predvars") <- unqualified(attr(terms, "predvars"), names(newdata))
  frame <- as_input_error(stats::model.frame(terms, newdata, na.action = stats::na.pass))
  expressions <- stats::setNames(as.list(attr(terms, "predvars"))[-1], names(frame))
  for (name in setdiff(names(frame), names(frame)[attr(terms, "response")])) {
    frame[[name]] <- coded_variable(frame[[name]], name, fit$xlevels[[name]], fit$frame[[name]])
  }
  predictors <- frame[seq_along(frame) != attr(terms, "response")]
  as_input_error(stats::.checkMFClasses(attr(terms, "dataClasses"), predictors))
  if ("(offset)" %in% names(fit$frame)) {
    expressions[["(offset)"]] <- unqualified(fit$call$offset, names(newdata))
    offset <- as_input_error(eval(expressions[["(offset)"]], newdata, environment(terms)))
    if (length(offset) != nrow(frame) && length(offset) != 1) {
      abort("The fit's {.arg offset} must be found in {.arg {arg}}.")
    }
    frame[["(offset)"]] <- rep_len(offset, nrow(frame))
  }
  check_row_wise(expressions, newdata, frame, fit)
  frame
}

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

# A term must be a function of its own row. Otherwise it is right for the training rows alone.
check_row_wise <- function(expressions, newdata, frame, fit) {
  for (name in names(expressions)) {
    source <- term_source(expressions[[name]], newdata, environment(attr(frame, "terms")))
    reused <- source == "outside" && all(fit$frame[[name]] %in% frame[[name]])
    if (!reused && source != "all rows" || holds_training_rows(newdata, frame, fit)) next
    abort(
      if (reused) "{.code {name}} is not in the new rows, so they would reuse the training values.",
      if (!reused) "{.code {name}} depends on all the rows, so new ones would be coded otherwise.",
      "Make it a column of the training data and of the new rows, and fit again."
    )
  }
}

term_source <- function(expression, newdata, environment) {
  columns <- as.list(newdata)[intersect(all.vars(expression), names(newdata))]
  if (length(columns) == 0) {
    return("outside")
  }
  if (is.name(expression) || NROW(columns[[1]]) == 0) {
    return("own row")
  }
  probed_source(expression, lapply(columns, utils::head, 100), environment)
}

# Adds a row above the others, then one below, and sees what the term makes of it.
probed_source <- function(expression, columns, environment) {
  value <- function(columns) {
    tryCatch(suppressWarnings(eval(expression, columns, environment)), error = function(error) NULL)
  }
  before <- value(columns)
  for (direction in c(1, -1)) {
    after <- value(lapply(columns, with_extreme_row, direction))
    if (is.null(before) || is.null(after)) next
    if (NROW(after) == NROW(before)) {
      return("outside")
    }
    if (!same_values(utils::head(after, NROW(before)), before)) {
      return("all rows")
    }
  }
  "own row"
}

with_extreme_row <- function(column, direction) {
  rows <- c(seq_len(NROW(column)), 1)
  if (!is.null(dim(column))) {
    return(column[rows, , drop = FALSE])
  }
  column <- column[rows]
  if (is.numeric(unclass(column)) && !is.factor(column)) {
    extreme <- column[order(column, decreasing = direction > 0)[1]]
    column[length(rows)] <- extreme + direction * (1 + abs(as.double(extreme)))
  }
  column
}

same_values <- function(a, b) isTRUE(all.equal(as.vector(a), as.vector(b), tolerance = 1e-10))

holds_training_rows <- function(newdata, frame, fit) {
  # A centred term cannot show that its column has moved. A fit in format 1 has no fingerprint.
  if (any(fit$fingerprint != fingerprint(as.list(newdata)[fit$variables]))) {
    return(FALSE)
  }
  trained <- fit$frame
  rows <- match(rownames(trained), rownames(frame))
  if (nrow(frame) == nrow(trained)) rows <- seq_len(nrow(frame))
  !anyNA(rows) && all(mapply(same_values, frame[rows, , drop = FALSE], trained[names(frame)]))
}

coded_variable <- function(values, name, levels, trained) {
  if (is.null(levels)) {
    blank <- is.logical(values) && all(is.na(values)) && !is.logical(trained)
    if (blank || is_text(values) || inherits(values, "integer64")) {
      values <- as_numbers(values, name)
    }
    if (is.double(values)) check_finite(unclass(values), name, row_locator(seq_len(NROW(values))))
    return(values)
  }
  # A blank that is no level is a missing value.
  unseen <- setdiff(as.character(values), c(levels, NA, ""))
  if (length(unseen) > 0) {
    warn_wrong_encoding(unseen, name)
    warn_twin_labels(unseen, name, levels)
    abort(
      "{.field {name}} has the level {.val {unseen[1]}}, which the training data did not have.",
      "Its levels are {listed(levels)}."
    )
  }
  factor(as.character(values), levels, exclude = NULL)
}
