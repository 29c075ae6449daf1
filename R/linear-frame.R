# From a formula and data to a model matrix, for fitting.

# Evaluates the model frame of a fitting `call`, as glm() does.
model_frame <- function(call, formula, data, frame) {
  refuse_random_effects(formula)
  arguments <- match(
    c("formula", "data", "subset", "weights", "na.action", "offset"), names(call), 0
  )
  call <- call[c(1, arguments)]
  call[[1]] <- quote(stats::model.frame)
  call$drop.unused.levels <- TRUE
  # The data are already evaluated, and doing so twice could give other data.
  if (!is.null(call$data)) call$data <- quote(.data)
  values <- tryCatch(
    eval(call, list(.data = true_columns(data)), frame),
    error = function(error) refuse_frame(error, formula, data)
  )
  if (is.data.frame(data)) explain_columns(data, formula, values)
  check_frame(values)
}

# model.frame() would take `(1 | group)` for a logical "or".
refuse_random_effects <- function(formula) {
  terms <- as_input_error(stats::terms(formula, allowDotAsName = TRUE))
  variables <- as.list(attr(terms, "variables"))[-seq_len(1 + attr(terms, "response"))]
  bar <- Find(function(term) is.call(term) && deparse1(term[[1]]) %in% c("|", "||"), variables)
  if (!is.null(bar)) {
    abort(
      "{.code {deparse1(bar)}} is a random effect, which this model does not have.",
      "Add the group as a factor, or use lme4 or brms. For a logical or, write {.code I(a | b)}."
    )
  }
}

# The formula's variables may come from elsewhere, so only a failure shows that one is absent.
refuse_frame <- function(error, formula, data) {
  absent <- is.data.frame(data) && !all(all.vars(formula) %in% c(names(data), "."))
  abort(
    "{conditionMessage(error)}",
    if (absent) c("The columns of {.arg data} are {listed(names(data))}.", file_hint)
  )
}

explain_columns <- function(data, formula, frame) {
  terms <- attr(frame, "terms")
  if (nrow(frame) == 0) {
    blank <- names(Filter(is_blank_column, as.list(data)[intersect(all.vars(terms), names(data))]))
    if (length(blank) > 0) abort("{.field {blank[1]}} is empty, so no row is complete.", file_hint)
  }
  by_dot <- setdiff(labels(terms), all.vars(formula))
  if (isTRUE(names(data)[1] %in% by_dot)) note_id_column(data, "data")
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
  check_model_matrix_memory(frame)
  check_posterior_memory(coded_columns(frame))
  frame
}

check_model_matrix_memory <- function(frame) {
  check_memory(nrow(frame) * coded_columns(frame), "The model matrix", "Use fewer terms or levels")
}

# Counts the model matrix's columns, to within one. Even one row of it would need each factor's
# contrasts, a square matrix of its levels.
coded_columns <- function(frame) {
  codes <- attr(attr(frame, "terms"), "factors")
  if (length(codes) == 0) {
    return(1)
  }
  widths <- vapply(seq_len(nrow(codes)), function(k) variable_widths(frame[[k]]), double(2))
  term_width <- function(code) prod(widths[cbind(code, seq_along(code))[code > 0, , drop = FALSE]])
  1 + sum(apply(codes, 2, term_width))
}

# A variable's columns when coded by contrasts, and when coded in full.
variable_widths <- function(values) {
  if (!is_text(values) && !is.logical(values)) {
    return(rep(NCOL(values), 2))
  }
  levels <- if (is.logical(values)) 2 else max(nlevels(values), length(unique(values)))
  c(ncol(attr(values, "contrasts")) %||% (levels - 1), levels)
}

checked_variable <- function(values, name, frame) {
  locate <- row_locator(rownames(frame))
  values <- true_values(values)
  if (anyNA(values)) abort("{.field {name}} is missing at {locate(which(is.na(values))[1])}.")
  if (inherits(values, "integer64")) values <- as_numbers(values, name)
  if (is.double(values)) check_finite(unclass(values), name, locate)
  if (is_text(values)) {
    labels <- unique(as.character(values))
    warn_wrong_encoding(labels, name)
    warn_twin_labels(labels, name)
    if ("" %in% labels) {
      note("{.field {name}} has blanks, taken as a label. For gaps use {.code na.strings =}.")
    }
    if (!name %in% c(names(frame)[1], "(weights)")) check_labels(values, name, locate)
  }
  values
}

new_linear_fit <- function(class, call, method, settings, prior, frame, x, data) {
  fit <- new_fit(
    c(class, "qb_linear", "qb_parametric"),
    call = call, method = method, settings = settings, prior = prior, frame = frame,
    na.action = attr(frame, "na.action"), nobs = nrow(frame)
  )
  fit[c("terms", "xlevels", "contrasts")] <- linear_coding(frame, x)
  fit$variables <- intersect(
    c(all.vars(stats::delete.response(fit$terms)), all.vars(call$offset)), names(data)
  )
  fit$fingerprint <- fingerprint(true_columns(as.list(data)[fit$variables]))
  fit$measures <- lapply(as.list(data)[fit$variables], measure_of)
  fit
}

# What a fit keeps in order to code data again.
linear_coding <- function(frame, x) {
  terms <- attr(frame, "terms")
  list(terms = terms, xlevels = stats::.getXlevels(terms, frame), contrasts = attr(x, "contrasts"))
}

# model.matrix() would only warn of these mistakes, and use the default coding.
check_contrasts <- function(contrasts, frame) {
  if (length(contrasts) == 0) {
    return(NULL)
  }
  if (!is.list(contrasts) || is.null(names(contrasts))) {
    refuse_argument(contrasts, "contrasts", 'a named list, such as list(group = "contr.sum")')
  }
  factors <- names(Filter(function(values) is_text(values) || is.logical(values), frame[-1]))
  unknown <- setdiff(names(contrasts), factors)
  if (length(unknown) > 0) {
    abort(
      "{.arg contrasts} names {.val {unknown[1]}}, which is no factor of the formula.",
      if (length(factors) > 0) "Its factors are {listed(factors)}." else "Leave it out."
    )
  }
  contrasts
}

model_matrix <- function(frame, contrasts = NULL) {
  terms <- attr(frame, "terms")
  check_model_matrix_memory(frame)
  x <- as_input_error(stats::model.matrix(terms, frame, contrasts))
  if (ncol(x) == 0) abort("The formula has no terms, so there is nothing to fit.")
  x
}
