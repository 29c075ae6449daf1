# What a linear fit keeps of its formula and its data: all that codes new rows, and nothing else.

new_linear_fit <- function(class, call, method, settings, prior, frame, x, data) {
  fit <- new_fit(
    c(class, "qb_linear", "qb_parametric"),
    call = call, method = method, settings = settings, prior = prior,
    na.action = attr(frame, "na.action"), nobs = nrow(frame)
  )
  coding <- kept_coding(frame, x, data, call$offset)
  fit[names(coding)] <- coding
  fit$inputs <- term_inputs(fit, data)
  fit
}

# New rows must have the `variables`, which were columns, and the data from `outside` the table.
kept_coding <- function(frame, x, data, offset = NULL) {
  origin <- attr(frame, "origin")
  terms <- attr(frame, "terms")
  named <- c(all.vars(attr(stats::delete.response(terms), "variables")), all.vars(offset))
  variables <- intersect(named, names(data))
  columns <- as.list(data)[variables]
  outside <- outside_data(terms, names(data), origin$count, list(offset))
  has_code <- function(values) !all(vapply(attributes(values), is.atomic, NA))
  for (k in which(vapply(frame, has_code, NA))) frame[[k]] <- detached_value(frame[[k]])
  frame <- structure(
    frame,
    terms = detached_formula(terms, names(data), origin$count, list(offset)), origin = NULL
  )
  c(linear_coding(frame, x), list(
    frame = frame, variables = variables, outside = outside, rows = origin$rows,
    fingerprint = if (!has_only_columns(terms, offset, data)) fingerprint(true_columns(columns)),
    measures = lapply(columns, measure_of)
  ))
}

# Such a model codes any rows as it did the training rows, and so never needs to recognise those.
has_only_columns <- function(terms, offset, data) {
  is_column <- function(code) is.name(code) && as.character(code) %in% names(data)
  all(vapply(c(term_variables(stats::delete.response(terms)), offset), is_column, NA))
}

linear_coding <- function(frame, x) {
  terms <- attr(frame, "terms")
  xlevels <- stats::.getXlevels(terms, frame)
  contrasts <- attr(x, "contrasts")
  # The name of a user's own function would be looked up again at each prediction.
  for (name in names(Filter(is.character, contrasts))) {
    if (contrasts[[name]] %in% getNamespaceExports("stats")) next
    contrasts[[name]] <- contrast_matrix(contrasts[[name]], xlevels[[name]])
  }
  list(terms = terms, xlevels = xlevels, contrasts = contrasts)
}

# A logical variable has no `levels`.
contrast_matrix <- function(contrast, levels) {
  levels <- as.character(levels %||% c(FALSE, TRUE))
  values <- factor(levels, levels, exclude = NULL)
  stats::contrasts(values, ncol(contrast) %||% (length(levels) - 1)) <- contrast
  stats::contrasts(values)
}

# The used rows of the columns that enter only through a function, such as `x` in `log(x)`. Packages
# that vary a column need them. Text is kept only if it has no more labels than some factor.
term_inputs <- function(fit, data) {
  columns <- true_columns(as.list(data)[setdiff(fit$variables, names(fit$frame))])
  columns <- lapply(Filter(is.atomic, columns), function(values) {
    values <- if (is.null(dim(values))) values[fit$rows] else values[fit$rows, , drop = FALSE]
    if (is.factor(values)) read_labels(values)[, drop = TRUE] else unname(read_labels(values))
  })
  levels <- max(lengths(fit$xlevels), 2)
  Filter(function(values) !is_text(values) || length(unique(values)) <= levels, columns)
}

# The model frame, with the columns that its terms were made from.
training_columns <- function(fit) {
  table <- structure(fit$frame, terms = NULL, na.action = NULL)
  for (name in names(fit$inputs)) table[[name]] <- fit$inputs[[name]]
  table
}

# A kept formula has no caller's frame, and a changed one needs that of update()'s caller.
update_from <- function(object, call, frame) {
  call[[1]] <- quote(stats::update.default)
  call$object <- object
  eval(call, frame)
}

#' @importFrom stats update
#' @export
update.qb_linear <- function(object, ...) {
  object <- check_fit(object)
  object$terms <- reattached_formula(object$terms, parent.frame())
  update_from(object, match.call(), parent.frame())
}
