# From a formula to the terms that a model uses, and no other variable.

used_terms <- function(formula, data) {
  # R takes time and memory that grow as the square of the terms, so they are counted first.
  check_posterior_memory(least_terms(right_side(formula), max(length(names(data)) - 1, 1)))
  dotted <- "." %in% all.vars(formula) && is.data.frame(data)
  if (dotted) check_removed_columns(formula, data)
  table <- if (dotted) list2DF(as.list(data)[dotted_columns(data, all.vars(formula))]) else data
  terms <- as_input_error(stats::terms(formula, data = if (is.list(table)) table))
  refuse_random_effects(terms)
  unused <- which(!is_used_variable(terms))
  if (length(unused) == 0) terms else terms_without(terms, unused)
}

# A misspelt `. - site` would leave the column in.
check_removed_columns <- function(formula, data) {
  sum <- summands(right_side(formula))
  check_columns(data, vapply(Filter(is.name, sum$parts[!sum$added]), as.character, ""), "data")
}

# Thousands of factors would take seconds to reach their exact count. If no row will be dropped, the
# labels of the first rows are a lower bound.
check_dot_memory <- function(formula, data) {
  sum <- summands(right_side(formula))
  dotted <- any(vapply(sum$parts[sum$added], identical, NA, quote(.)))
  if (!dotted || !is.data.frame(data)) {
    return(invisible())
  }
  texts <- Filter(is_text, as.list(data)[!names(data) %in% all.vars(formula)])
  if (length(texts) == 0 || anyNA(data)) {
    return(invisible())
  }
  first <- seq_len(min(nrow(data), 100))
  levels <- vapply(texts, function(values) sum(nzchar(unique(as.character(values[first])))), 0)
  check_posterior_memory(sum(pmax(levels - 1, 0)))
}

right_side <- function(formula) formula[[length(formula)]]

term_variables <- function(terms) as.list(attr(terms, "variables"))[-1]

is_used_variable <- function(terms) {
  places <- seq_along(term_variables(terms))
  codes <- attr(terms, "factors")
  in_term <- if (length(codes) > 0) rowSums(codes) > 0 else FALSE
  in_term | places %in% c(attr(terms, "response"), attr(terms, "offset"))
}

# Each term loses these variables. One that is left with none is the intercept.
terms_without <- function(terms, places) {
  variables <- term_variables(terms)
  codes <- attr(terms, "factors")
  members <- lapply(seq_along(labels(terms)), function(k) setdiff(which(codes[, k] > 0), places))
  parts <- c(
    lapply(unique(Filter(length, members)), function(term) joined(variables[term], ":")),
    variables[attr(terms, "offset")]
  )
  intercept <- attr(terms, "intercept") == 1 || any(lengths(members) == 0)
  if (!intercept || length(parts) == 0) parts <- c(list(as.double(intercept)), parts)
  response <- variables[attr(terms, "response")]
  stats::terms(new_formula(response, joined(parts, "+"), environment(terms)))
}

joined <- function(parts, operator) Reduce(function(left, right) call(operator, left, right), parts)

# `response` is a list of one expression, or of none.
new_formula <- function(response, right, scope) {
  structure(as.call(c(quote(`~`), response, list(right))), class = "formula", .Environment = scope)
}

# model.frame() would take `(1 | group)` for a logical "or".
refuse_random_effects <- function(terms) {
  variables <- term_variables(terms)
  variables <- variables[seq_along(variables) != attr(terms, "response")]
  bar <- Find(function(term) operator_of(term) %in% c("|", "||"), variables)
  if (!is.null(bar)) {
    abort(
      "{.code {deparse1(bar)}} is a random effect, which this model does not have.",
      "Add the group as a factor, or use lme4 or brms. For a logical or, write {.code I(a | b)}."
    )
  }
}

# Which columns `.` may stand for.
dotted_columns <- function(data, named) {
  open <- !names(data) %in% named & vapply(data, is_text, NA)
  # A lone column is a file that was not split, and the response's absence will say so.
  for (k in which(open & length(data) > 1)) refuse_names(data[[k]], names(data)[k])
  is_measured(data, named, "data")
}

# For a list of columns: those that are `named`, and all that are neither IDs nor empty.
is_measured <- function(columns, named, arg) {
  names <- names(columns)
  ids <- !names %in% named & id_columns(columns)
  empty <- !names %in% named & vapply(columns, is_empty_column, NA)
  note_id_columns(names[ids], arg)
  if (any(empty)) note("Left out of {.arg {arg}}, as empty: {.field {names[empty]}}.")
  !ids & !empty
}

# With a coefficient for each row, the other columns would be left nothing to explain.
refuse_names <- function(values, name) {
  labels <- as.character(values)
  labels <- labels[!is.na(labels) & nzchar(labels)]
  if (length(labels) > few_labels && !anyDuplicated(labels)) {
    check_labels(utils::head(values, 5000), name)
    abort(
      "{.field {name}} has a different label in every row, as an ID has.",
      "Leave it out: {.code y ~ . - {name}}."
    )
  }
}

# About the fewest terms that the right side of a formula can expand to. `.` has `dot` of them.
least_terms <- function(code, dot) {
  count <- function(k) least_terms(code[[k]], dot)
  crossed <- function() {
    shared <- any(all.vars(code[[2]]) %in% all.vars(code[[3]]))
    ceiling(count(2) * count(3) / (1 + shared))
  }
  operator <- if (length(code) == 3 || operator_of(code) == "(") operator_of(code) else ""
  switch(operator,
    `(` = count(2),
    `+` = , `-` = least_summed_terms(summands(code), dot),
    `:` = crossed(),
    `*` = crossed() + max(count(2), count(3)),
    `/` = max(count(2), count(3)),
    `^` = least_powered_terms(code[[2]], code[[3]], dot),
    if (identical(code, quote(.))) dot else 1
  )
}

# Summands may overlap, but single terms that differ do not.
least_summed_terms <- function(sum, dot) {
  added <- unique(sum$parts[sum$added])
  counts <- vapply(added, least_terms, 0, dot)
  removed <- vapply(sum$parts[!sum$added], least_terms, 0, dot)
  max(max(counts, sum(counts == 1)) - sum(removed), 0)
}

least_powered_terms <- function(base, power, dot) {
  count <- least_terms(base, dot)
  independent <- !any(c(":", "*", "/", "^") %in% all.names(base))
  if (independent && is_number(power)) sum(choose(count, seq_len(min(power, count)))) else count
}
