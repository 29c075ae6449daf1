# From a formula and data to a model matrix, for fitting.

# The model frame of a fitting `call`, as glm() would make it, but with only what the model uses.
model_frame <- function(call, formula, data, frame) {
  if (is.null(call$subset) && is.null(call$weights)) check_dot_memory(formula, data)
  terms <- used_terms(formula, data)
  if (attr(terms, "response") == 0) abort("The formula needs a response: {.code y ~ x}.")
  whole <- whole_frame(terms, data, as.list(call)[intersect(c("weights", "offset"), names(call))])
  subset <- as_input_error(eval(call$subset, true_columns(data), environment(formula)))
  na_action <- getOption("na.action", stats::na.fail)
  if ("na.action" %in% names(call)) na_action <- as_input_error(eval(call$na.action, frame))
  values <- used_rows(whole, subset, na_action)
  if (nrow(values) == 0) refuse_no_rows(whole)
  check_design_memory(values)
  without_lone_labels(checked_variables(values))
}

# Every row, gaps and all. `extras` has the expressions for weights and an offset.
whole_frame <- function(terms, data, extras = list()) {
  call <- as.call(c(
    quote(stats::model.frame), quote(terms), quote(data), extras, na.action = quote(stats::na.pass)
  ))
  frame <- tryCatch(
    eval(call, list(terms = terms, data = true_columns(data))),
    error = function(error) refuse_frame(error, terms, data)
  )
  # complete.cases() would take a negative integer64 for a gap.
  for (k in which(vapply(frame, inherits, NA, "integer64"))) frame[[k]] <- as.double(frame[[k]])
  with_read_labels(frame)
}

# The formula's variables may come from elsewhere, so only a failure shows that one is absent.
refuse_frame <- function(error, formula, data) {
  absent <- is.data.frame(data) && !all(all.vars(formula) %in% c(names(data), "."))
  abort(
    "{conditionMessage(error)}",
    if (absent) c("The columns of {.arg data} are {listed(names(data))}.", file_hint)
  )
}

refuse_no_rows <- function(columns) {
  empty <- names(Filter(is_empty_column, as.list(columns)))
  if (length(empty) > 0) abort("{.field {empty[1]}} is empty, so no row is complete.", file_hint)
  abort("The data have no complete row, so there is nothing to fit.")
}

checked_variables <- function(frame) {
  exempt <- c(names(frame)[attr(attr(frame, "terms"), "response")], "(weights)")
  locate <- function(k) row_locator(rownames(frame))(k)
  columns <- Map(checked_variable, frame, names(frame), !names(frame) %in% exempt, list(locate))
  frame[] <- columns
  frame
}

# Numbers that were read as text have many levels, and that is the cause to name.
check_design_memory <- function(frame) {
  columns <- coded_columns(frame)
  withCallingHandlers(
    {
      check_model_matrix_memory(frame, columns)
      check_posterior_memory(columns)
    },
    qb_error = function(error) check_widest_labels(frame)
  )
}

check_widest_labels <- function(frame) {
  widest <- which.max(vapply(frame, variable_widths, double(2))[2, ])
  locate <- function(k) row_locator(rownames(frame))(k)
  check_labels(utils::head(frame[[widest]], 5000), names(frame)[widest], locate)
}

check_model_matrix_memory <- function(frame, columns = coded_columns(frame)) {
  check_memory(nrow(frame) * columns, "The model matrix", "Use fewer terms or levels")
}

# Counts the model matrix's columns, to within one. Even one row of it would need each factor's
# contrasts, a square matrix of its levels.
coded_columns <- function(frame) 1 + sum(term_widths(frame))

term_widths <- function(frame) {
  codes <- attr(attr(frame, "terms"), "factors")
  if (length(codes) == 0) {
    return(double())
  }
  widths <- vapply(as.list(frame)[seq_len(nrow(codes))], variable_widths, double(2))
  vapply(seq_len(ncol(codes)), function(term) {
    places <- which(codes[, term] > 0)
    prod(widths[cbind(codes[places, term], places)])
  }, 0)
}

# A variable's columns when coded by contrasts, and when coded in full.
variable_widths <- function(values) {
  if (!is_text(values) && !is.logical(values)) {
    return(rep(NCOL(values), 2))
  }
  levels <- if (is.logical(values)) 2 else max(nlevels(values), length(unique(values)))
  c(ncol(attr(values, "contrasts")) %||% (levels - 1), levels)
}

checked_variable <- function(values, name, is_predictor, locate) {
  values <- true_values(values)
  if (is.double(values) && cpp_all_finite(values)) {
    return(values)
  }
  if (anyNA(values)) abort("{.field {name}} is missing at {locate(which(is.na(values))[1])}.")
  if (is.double(values)) check_finite(unclass(values), name, locate)
  if (is_text(values)) {
    labels <- unique(as.character(values))
    warn_wrong_encoding(labels, name)
    warn_twin_labels(labels, name)
    if (is_predictor) check_labels(values, name, locate)
  }
  values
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
