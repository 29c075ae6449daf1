# Formulas and functions cut loose from the frames in which they were written.
#
# R saves a formula or a closure with its whole environment. These copies have one of their own,
# which holds by value only what the code names. Its parent is the workspace, or a namespace.

# For a formula or terms. `data_names` are the columns, and `rows` counts the data's rows before any
# is dropped. Data that the formula took from its environment are not kept: `outside_data()` lists
# them, so that the verb can require them of new rows. `also` has other expressions to be evaluated
# in the same environment, such as an offset.
detached_formula <- function(formula, data_names, rows = NULL, also = list()) {
  uses <- lapply(c(formula_parts(formula), also), term_uses, environment(formula), data_names, rows)
  constants <- unlist(pluck(uses, "constants"), recursive = FALSE)
  with_scope(formula, constants, new_copies())
}

# The paths, such as "x" or c("d", "x"), of the data that are no columns.
outside_data <- function(formula, data_names, rows = NULL, also = list()) {
  uses <- lapply(c(formula_parts(formula), also), term_uses, environment(formula), data_names, rows)
  unique(unlist(pluck(uses, "data"), recursive = FALSE))
}

# Any value, with each function, formula and environment in it detached.
detached_value <- function(value, copies = new_copies()) {
  if (is.name(value)) {
    return(value)
  }
  if (is.function(value)) {
    return(detached_closure(value, copies))
  }
  if (is.environment(value)) {
    return(detached_environment(value, copies))
  }
  if (inherits(value, "formula")) {
    return(with_scope(value, outer_uses(bare_code(value)), copies))
  }
  if (is.language(value)) {
    return(detached_code(value, copies))
  }
  if (typeof(value) == "list") {
    value <- `attributes<-`(lapply(unclass(value), detached_value, copies), attributes(value))
  }
  with_detached_attributes(value, copies)
}

# A detached formula that sees `frame` again, as it must to be refitted with other terms.
reattached_formula <- function(formula, frame) {
  scope <- environment(formula)
  if (is.null(attr(scope, "detached"))) {
    return(formula)
  }
  environment(formula) <- list2env(as.list(scope, all.names = TRUE), parent = frame)
  formula
}

# ---- Telling a formula's data from its constants.

bare_code <- function(formula) as.call(as.list(unclass(formula)))

formula_parts <- function(formula) {
  terms <- stats::terms(formula, allowDotAsName = TRUE)
  as.list(attr(terms, "predvars") %||% attr(terms, "variables"))[-1]
}

# Data have a value for each row. A term with none such, as `x[-1]`, has its longest for data.
term_uses <- function(term, scope, data_names, rows) {
  if (is.null(term) || is.name(term) && as.character(term) %in% data_names) {
    return(NULL)
  }
  uses <- outer_uses(term)
  column <- !vapply(uses, is_called, NA) & use_names(uses) %in% c(data_names, ".")
  uses <- uses[!column]
  sizes <- vapply(uses, use_size, 0, scope)
  data <- sizes %in% rows & sizes > 1
  if (!any(column, data)) data <- sizes == max(sizes, 1)
  list(data = uses[data], constants = uses[!data])
}

use_size <- function(use, scope) {
  if (is_called(use)) {
    return(0)
  }
  value <- Reduce(field_of, use[-1], bound_value(use[1], scope)[[1]])
  if (is.function(value)) 0 else NROW(value)
}

field_of <- function(value, field) {
  if (is.list(value) || is.environment(value)) do.call(`$`, list(value, field))
}

# ---- Copying.

# The environments already copied, so that recursion ends and closures that shared one still do.
new_copies <- function() list2env(list(sources = list(), scopes = list()), parent = emptyenv())

copy_of <- function(source, copies) {
  at <- Position(function(seen) identical(seen, source), copies$sources)
  if (is.na(at)) {
    at <- length(copies$sources) + 1
    copies$sources[[at]] <- source
    copies$scopes[[at]] <- list2env(list(copy = empty_scope(source), uses = list()))
  }
  copies$scopes[[at]]
}

empty_scope <- function(source) {
  while (!identical(source, emptyenv()) && !isNamespace(source)) source <- parent.env(source)
  structure(new.env(parent = if (isNamespace(source)) source else globalenv()), detached = TRUE)
}

# R saves these by name, and they hold nothing of the user's.
belongs_to_package <- function(scope) {
  isNamespace(scope) || grepl("^(base$|R_EmptyEnv$|package:|imports:)", environmentName(scope))
}

with_scope <- function(formula, uses, copies) {
  scope <- filled_scope(environment(formula) %||% globalenv(), as.list(uses), copies)
  environment(formula) <- NULL
  formula <- detached_code(formula, copies)
  environment(formula) <- scope
  formula
}

detached_closure <- function(f, copies) {
  if (is.primitive(f) || belongs_to_package(environment(f))) {
    return(f)
  }
  code <- detached_code(call("function", formals(f), body(f)), copies)
  scope <- filled_scope(environment(f), outer_uses(code), copies)
  copy <- as.function(c(as.list(code[[2]]), list(code[[3]])), scope)
  attributes(copy) <- attributes(f)
  with_detached_attributes(copy, copies)
}

detached_environment <- function(source, copies) {
  if (belongs_to_package(source) || identical(source, globalenv())) {
    return(source)
  }
  copy <- filled_scope(source, as.list(ls(source, all.names = TRUE)), copies)
  `class<-`(copy, oldClass(source))
}

# Code may hold values that were put into it, and a reference to the text of its whole script.
detached_code <- function(code, copies) {
  if (is.name(code) || is.null(code)) {
    return(code)
  }
  if (is_sum(code)) {
    return(detached_sum(code, copies))
  }
  kept <- attributes(code)
  parts <- as.list(unclass(code))
  if (is.call(code) && identical(parts[[1]], quote(`function`))) parts <- parts[1:3]
  parts <- lapply(parts, function(part) {
    if (is.pairlist(part)) detached_code(part, copies) else detached_value(part, copies)
  })
  code <- if (is.call(code)) as.call(parts) else as.vector(parts, typeof(code))
  for (name in names(kept)[names(kept) != "names"]) attr(code, name) <- kept[[name]]
  with_detached_attributes(code, copies)
}

# A formula with many terms is too deep for recursion.
is_sum <- function(code) length(code) == 3 && operator_of(code) %in% c("+", "-")

detached_sum <- function(code, copies) {
  sum <- summands(code)
  parts <- lapply(sum$parts, detached_value, copies)
  code <- parts[[1]]
  for (k in seq_along(parts)[-1]) code <- call(if (sum$added[k]) "+" else "-", code, parts[[k]])
  code
}

with_detached_attributes <- function(value, copies) {
  for (name in names(attributes(value))) {
    if (name %in% source_attributes) {
      attr(value, name) <- NULL
    } else if (!is.atomic(attr(value, name)) && !name %in% c("dimnames", "names")) {
      attr(value, name) <- detached_value(attr(value, name), copies)
    }
  }
  value
}

source_attributes <- c("srcref", "srcfile", "wholeSrcref")

# The copy of `source`, once it holds what the `uses` need.
filled_scope <- function(source, uses, copies) {
  entry <- copy_of(source, copies)
  fresh <- uses[!duplicated(c(entry$uses, uses))[length(entry$uses) + seq_along(uses)]]
  entry$uses <- c(entry$uses, fresh)
  for (name in unique(use_names(fresh))) {
    keep_binding(name, entry$uses[use_names(entry$uses) == name], source, entry$copy, copies)
  }
  entry$copy
}

keep_binding <- function(name, uses, source, copy, copies) {
  called <- vapply(uses, is_called, NA)
  found <- if (any(called)) users_value(name, source, "function")
  if (is.null(found) && !all(called)) found <- users_value(name, source, "any")
  if (is.null(found)) {
    return(invisible())
  }
  value <- detached_value(picked_part(found[[1]], lapply(uses, `[`, -1)), copies)
  list2env(if (name == "...") dots_binding(value) else stats::setNames(list(value), name), copy)
}

# The value in a list of one, or NULL if the name is unbound or a package's.
users_value <- function(name, scope, mode) {
  while (!identical(scope, emptyenv())) {
    found <- if (exists(name, scope, inherits = FALSE)) bound_value(name, scope)
    if (!is.null(found) && (mode == "any" || is.function(found[[1]]))) {
      return(if (!belongs_to_package(scope)) found)
    }
    scope <- parent.env(scope)
  }
}

# An argument that was left out has no value, and code that ran cannot have needed one.
bound_value <- function(name, scope) {
  code <- if (name == "...") quote(list(...)) else as.name(name)
  tryCatch(list(eval(code, scope)), error = function(error) NULL)
}

# Of a list or an environment, only the fields that the code picks.
picked_part <- function(value, paths) {
  if (any(lengths(paths) == 0) || !is.list(value) && !is.environment(value)) {
    return(value)
  }
  by_field <- split(lapply(paths, `[`, -1), use_names(paths))
  Map(function(field, paths) picked_part(field_of(value, field), paths), names(by_field), by_field)
}

# Only a call can bind `...`. Its promises are forced, which frees them of any frame.
dots_binding <- function(values) {
  frame <- do.call(function(...) c(environment(), list(...))[[1]], values, quote = TRUE)
  as.list(frame, all.names = TRUE)
}
