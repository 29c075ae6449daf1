# From a formula and data to a model matrix, for fitting and for new data.

# Evaluates the model frame of a fitting `call`, as glm() does.
model_frame <- function(call, data, frame) {
  arguments <- match(
    c("formula", "data", "subset", "weights", "na.action", "offset"), names(call), 0
  )
  call <- call[c(1, arguments)]
  call[[1]] <- quote(stats::model.frame)
  call$drop.unused.levels <- TRUE
  # The data are already evaluated, and doing so twice could give other data.
  if (!is.null(call$data)) call$data <- quote(.data)
  check_frame(as_input_error(eval(call, list(.data = data), frame)))
}

# R's modelling functions explain their errors well; this only gives them the package's class.
as_input_error <- function(code) {
  tryCatch(code, error = function(error) abort("{conditionMessage(error)}"))
}

check_frame <- function(frame) {
  if (attr(attr(frame, "terms"), "response") == 0) {
    abort("The formula needs a response: {.code y ~ x}.")
  }
  dropped <- attr(frame, "na.action")
  if (length(dropped) > 0) {
    note("Dropped {length(dropped)} row{?s} with a missing value, from row {names(dropped)[1]} on.")
  }
  if (nrow(frame) == 0) abort("The data have no complete row, so there is nothing to fit.")
  for (k in seq_along(frame)) frame[[k]] <- checked_variable(frame[[k]], names(frame)[k], frame)
  single <- vapply(frame[-1], function(values) is_text(values) && length(unique(values)) == 1, NA)
  if (any(single)) abort("{.field {names(which(single))[1]}} has only one level. Leave it out.")
  frame
}

checked_variable <- function(values, name, frame) {
  locate <- function(k) paste("row", rownames(frame)[(k - 1) %% nrow(frame) + 1])
  if (anyNA(values)) abort("{.field {name}} is missing at {locate(which(is.na(values))[1])}.")
  if (inherits(values, "integer64")) values <- as_numbers(values, name)
  if (is.double(values)) check_finite(unclass(values), name, locate)
  if (is_text(values)) {
    labels <- unique(as.character(values))
    warn_stray_spaces(labels, name)
    # Whole numbers as text are taken for labels, as glm() takes them; anything else was misread.
    if (is.character(values) && is_misread(labels)) as_numbers(values, name, locate)
  }
  values
}

is_misread <- function(labels) {
  is_mostly_numbers(labels) && (length(labels) > 12 || any(
    grepl("[0-9],[0-9]", labels, useBytes = TRUE)
  ))
}

new_linear_fit <- function(class, call, method, settings, prior, frame, x, columns) {
  fit <- new_fit(
    c(class, "qb_linear", "qb_parametric"),
    call = call, method = method, settings = settings, prior = prior, frame = frame,
    na.action = attr(frame, "na.action"), nobs = nrow(frame)
  )
  fit[c("terms", "xlevels", "contrasts")] <- linear_coding(frame, x)
  fit$variables <- intersect(
    c(all.vars(stats::delete.response(fit$terms)), all.vars(call$offset)), columns
  )
  fit
}

# What a fit keeps in order to code data again.
linear_coding <- function(frame, x) {
  terms <- attr(frame, "terms")
  list(terms = terms, xlevels = stats::.getXlevels(terms, frame), contrasts = attr(x, "contrasts"))
}

model_matrix <- function(frame, contrasts = NULL) {
  terms <- attr(frame, "terms")
  if (nrow(frame) > 1000) {
    first <- frame[1, , drop = FALSE]
    levels <- stats::.getXlevels(terms, frame)
    first[names(levels)] <- Map(factor, first[names(levels)], levels, exclude = list(NULL))
    columns <- ncol(as_input_error(stats::model.matrix(terms, first, contrasts)))
    check_memory(as.double(nrow(frame)) * columns, "The model matrix", "Use fewer terms or levels")
  }
  x <- as_input_error(stats::model.matrix(terms, frame, contrasts))
  if (ncol(x) == 0) abort("The formula has no terms, so there is nothing to fit.")
  x
}

# The model matrix and the offset of `newdata`, with NA where it has NA.
new_rows <- function(fit, newdata) {
  rows <- if (is.null(newdata)) {
    list(x = model_matrix(fit$frame, fit$contrasts), offset = stats::model.offset(fit$frame))
  } else {
    coded_rows(fit, newdata)
  }
  # No constant changes a ranking.
  if (identical(fit$settings$loss, "auc")) {
    rows$x <- rows$x[, attr(rows$x, "assign") > 0, drop = FALSE]
  }
  if (ncol(rows$x) == 0) abort("A ranking needs a term besides the intercept.")
  rows
}

coded_rows <- function(fit, newdata) {
  if (!is.list(newdata)) refuse_argument(newdata, "newdata", "a data frame")
  check_columns(as.data.frame(newdata, optional = TRUE), fit$variables, "newdata")
  terms <- stats::delete.response(fit$terms)
  frame <- as_input_error(stats::model.frame(terms, newdata, na.action = stats::na.pass))
  for (name in names(frame)) {
    frame[[name]] <- coded_variable(frame[[name]], name, fit$xlevels[[name]], fit$frame[[name]])
  }
  as_input_error(stats::.checkMFClasses(attr(terms, "dataClasses"), frame))
  offset <- stats::model.offset(frame) %||% 0
  if ("(offset)" %in% names(fit$frame)) {
    offset <- offset + as_input_error(eval(fit$call$offset, newdata, environment(terms)))
    if (length(offset) != nrow(frame)) {
      abort("The fit's {.arg offset} must be found in {.arg newdata}.")
    }
  }
  list(x = model_matrix(frame, fit$contrasts), offset = offset)
}

coded_variable <- function(values, name, levels, trained) {
  if (is.null(levels)) {
    blank <- is.logical(values) && all(is.na(values)) && !is.logical(trained)
    if (blank || is_text(values) || inherits(values, "integer64")) {
      values <- as_numbers(values, name)
    }
    if (is.double(values)) {
      check_finite(unclass(values), name, function(k) paste("row", (k - 1) %% NROW(values) + 1))
    }
    return(values)
  }
  unseen <- setdiff(as.character(values), c(levels, NA))
  if (length(unseen) > 0) {
    abort(
      "{.field {name}} has the level {.val {unseen[1]}}, which the training data did not have.",
      "Its levels are {.val {utils::head(levels, 10)}}."
    )
  }
  factor(as.character(values), levels, exclude = NULL)
}
