# A sparse model's data from a formula.
#
# R's formulas take time that grows as the square of their terms. So `plain` columns of numbers or
# logical values go through none, and the other terms go through many short ones, the `parts`. The
# columns are then put in the formula's order.

terms_in_part <- 50

sparse_formula_input <- function(formula, data, settings) {
  if (length(formula) != 3) abort("The formula needs a response: {.code y ~ x}.")
  data <- true_columns(as.data.frame(data, optional = TRUE))
  plan <- formula_plan(formula, data)
  response <- whole_frame(stats::terms(new_formula(list(formula[[2]]), 1, plan$scope)), data)
  frames <- lapply(plan$parts, part_frame, data, plan$scope)
  rows <- complete_rows(c(list(response, data[plan$plain]), frames), nrow(data))
  response <- checked_variables(frame_part(response, rows))
  y <- sparse_response(response, settings$family)
  frames <- lapply(frames, frame_part, rows)
  check_sparse_design(frames, length(plan$plain), y, settings)
  frames <- lapply(frames, function(frame) without_lone_labels(checked_variables(frame)))
  coded <- lapply(frames, model_matrix)
  coding <- list(
    plain = plan$plain, formula = response_formula(formula, frames, data),
    parts = Map(function(frame, x) kept_coding(frame, x, named_columns(data, frame)), frames, coded)
  )
  wanted <- unquoted(unlist(lapply(plan$terms, summand_labels)))
  c(list(y = y), arranged_design(coding, coded, data, rows, wanted))
}

# The `plain` columns, the right sides of the `parts`, and the `terms` that were added.
formula_plan <- function(formula, data) {
  plan <- list(scope = environment(formula), plain = character())
  terms <- added_terms(formula, data)
  if (is.null(terms)) {
    whole <- stats::formula(used_terms(formula, data))
    return(c(plan, list(parts = list(right_side(whole)))))
  }
  names <- vapply(terms, function(term) if (is.name(term)) as.character(term) else "", "")
  crossing <- vapply(terms, operator_of, "") %in% formula_operators
  crossed <- unlist(lapply(terms[crossing], all.vars))
  # How an interaction is coded depends on its margins, so they share its part.
  linked <- crossing | vapply(terms, function(term) any(all.vars(term) %in% crossed), NA)
  plain <- !linked & names %in% names(data)[vapply(data, is_plain_column, NA)]
  alone <- terms[!linked & !plain]
  groups <- c(split(alone, (seq_along(alone) - 1) %/% terms_in_part), list(terms[linked]))
  plan$plain <- names[plain]
  plan$parts <- unname(lapply(Filter(length, groups), joined, "+"))
  c(plan, list(terms = terms))
}

summand_labels <- function(term) {
  if (is.name(term)) {
    return(as.character(term))
  }
  crossing <- operator_of(term) %in% formula_operators
  if (crossing) labels(stats::terms(new_formula(list(), term, baseenv()))) else deparse1(term)
}

formula_operators <- c(":", "*", "^", "/", "%in%", "(", "+", "-")

is_plain_column <- function(column) holds_numbers(column) && !is.object(column) && !is.array(column)

# The summands with `.` spelt out, or NULL unless the formula only adds terms and removes columns.
added_terms <- function(formula, data) {
  sum <- summands(right_side(formula))
  is_dot <- vapply(sum$parts, identical, NA, quote(.))
  removed <- sum$parts[!sum$added]
  is_simple <- function(part) is.language(part) && !"." %in% all.vars(part)
  simple <- all(vapply(sum$parts[!is_dot], is_simple, NA), vapply(removed, is.name, NA))
  if (!simple || is.unsorted(!sum$added) || !all(sum$added[is_dot])) {
    return(NULL)
  }
  removed <- vapply(removed, as.character, "")
  terms <- lapply(sum$parts[sum$added], list)
  if (any(is_dot)) {
    terms[which(is_dot)] <- list(dot_terms(formula, data, removed, alone = length(terms) == 1))
  }
  terms <- unique(unlist(terms, recursive = FALSE))
  grouped <- vapply(terms, operator_of, "") %in% formula_operators
  if (any(unlist(lapply(terms[grouped], all.vars)) %in% removed)) {
    return(NULL)
  }
  terms[!vapply(terms, function(term) is.name(term) && as.character(term) %in% removed, NA)]
}

# A dot that stands `alone` has the columns of numbers first.
dot_terms <- function(formula, data, removed, alone) {
  if (!all(nzchar(names(data)))) abort("Column {match('', names(data))} of the data has no name.")
  check_columns(data, c(removed, names(data)), "data")
  open <- dotted_columns(data, all.vars(formula)) & !names(data) %in% all.vars(formula[[2]])
  later <- alone & !vapply(data, function(column) is.numeric(column) && !is.array(column), NA)
  lapply(names(data)[c(which(open & !later), which(open & later))], as.name)
}

unquoted <- function(labels) gsub("`", "", labels, fixed = TRUE)

part_frame <- function(right, data, scope) {
  terms <- used_terms(new_formula(list(), right, scope), NULL)
  if (!is.null(attr(terms, "offset")) || attr(terms, "intercept") == 0) {
    abort("A sparse model has an intercept, and no offset.")
  }
  absent <- setdiff(all.vars(terms), names(data))
  whole_frame(terms, if (length(absent) > 0) data else data[all.vars(terms)])
}

named_columns <- function(data, frame) {
  data[names(data) %in% all.vars(attr(attr(frame, "terms"), "variables"))]
}

complete_rows <- function(frames, count) {
  frames <- Filter(length, frames)
  if (any(vapply(frames, nrow, 0L) != count)) {
    abort("Each variable of the formula needs a value for each of the {count} rows of {.arg data}.")
  }
  complete <- Reduce(`&`, lapply(frames, stats::complete.cases))
  if (!any(complete)) {
    abort("The data have no complete row. Drop the emptiest columns, or use {.fn qb_impute}.")
  }
  note_dropped_rows(rownames(frames[[1]])[!complete])
  which(complete)
}

frame_part <- function(whole, rows) {
  frame <- if (length(rows) < nrow(whole)) whole[rows, , drop = FALSE] else whole
  structure(as_frame_of(frame, whole), origin = list(rows = rows, count = nrow(whole)))
}

# Refuses what is too large, before any of it is built.
check_sparse_design <- function(frames, plain, y, settings) {
  widths <- lapply(frames, term_widths)
  for (k in which(vapply(widths, function(width) any(width > most_variable_columns), NA))) {
    check_widest_labels(frames[[k]])
    refuse_wide_variable(labels(attr(frames[[k]], "terms"))[which.max(widths[[k]])], widths[[k]])
  }
  columns <- plain + sum(unlist(widths))
  check_memory(3 * as.double(length(y)) * columns, "The model matrix", "Give a matrix")
  check_curves_memory(y, columns, settings)
}

refuse_wide_variable <- function(label, widths) {
  abort(
    "{.field {unquoted(label)}} has {max(widths)} columns.",
    "A variable may have up to {most_variable_columns}. Merge its rare levels, or leave it out."
  )
}

# The response, with the constants of every term. formula() adds the terms themselves.
response_formula <- function(formula, frames, data) {
  variables <- lapply(frames, function(frame) Filter(is.call, term_variables(attr(frame, "terms"))))
  formula <- new_formula(list(formula[[2]]), 1, environment(formula))
  detached_formula(formula, names(data), nrow(data), unlist(variables, recursive = FALSE))
}

# Interactions come last, as in any formula. `wanted` has the terms' labels, in order.
arranged_design <- function(coding, coded, data, rows, wanted) {
  terms <- lapply(coding$parts, `[[`, "terms")
  variables <- c(coding$plain, unquoted(unlist(lapply(terms, labels))))
  if (length(variables) == 0) {
    abort("The formula has no terms, so there is nothing to choose among.")
  }
  degrees <- c(rep(1, length(coding$plain)), unlist(lapply(terms, attr, "order")))
  widths <- c(rep(1L, length(coding$plain)), unlist(lapply(coded, function(x) {
    tabulate(attr(x, "assign"), max(attr(x, "assign")))
  })))
  coding$variable_order <- order(degrees, ifelse(degrees == 1, match(variables, wanted), NA))
  variable <- rep(order(coding$variable_order), widths)
  coding$order <- order(variable)
  plain <- plain_columns(data, coding$plain, "data", rows)
  flags <- vapply(data[coding$plain], is.logical, NA)
  colnames(plain)[flags] <- paste0(coding$plain[flags], "TRUE")
  x <- bound_columns(plain, coded, coding)
  list(
    x = x, columns = unquoted(colnames(x)), variable = variable[coding$order],
    variables = variables[coding$variable_order], coding = coding
  )
}

plain_columns <- function(table, names, arg, rows = seq_len(nrow(table))) {
  check_memory(3 * as.double(length(rows)) * length(names), "The model matrix", "Give a matrix")
  numbers <- lapply(Map(as_numbers, as.list(table)[names], names), `[`, rows)
  x <- matrix(
    as.double(unlist(numbers, use.names = FALSE)), length(rows), length(names),
    dimnames = list(rownames(table)[rows], names)
  )
  check_finite(x, arg, cell_locator(x))
}

bound_columns <- function(plain, coded, coding) {
  x <- do.call(cbind, c(list(plain), lapply(coded, function(x) x[, -1, drop = FALSE])))
  if (isTRUE(is.unsorted(coding$order))) x[, coding$order, drop = FALSE] else x
}

# An early fit has one part, under another name.
coded_parts <- function(coding) coding$parts %||% list(coding$linear)

# All the columns `x` of new rows, and the `spread` that new levels add to each row.
sparse_formula_rows <- function(fit, newdata, level) {
  coding <- fit$coding
  parts <- coded_parts(coding)
  check_columns(newdata, c(coding$plain, unlist(lapply(parts, `[[`, "variables"))), "newdata")
  newdata <- as.data.frame(newdata, optional = TRUE)
  rows <- lapply(parts, function(part) {
    named <- c(all.vars(attr(part$terms, "variables")), unlist(part$outside))
    coded_rows(part, if (is.null(coding$parts)) newdata else newdata[names(newdata) %in% named])
  })
  coded <- Map(with_average_levels, rows, parts)
  unseen <- unlist(lapply(rows, `[[`, "unseen"), recursive = FALSE)
  note_new_levels(unseen, averaged_text)
  list(
    x = bound_columns(plain_columns(newdata, coding$plain, "newdata"), coded, coding),
    spread = if (length(unseen) > 0) sparse_level_spread(fit, rows, level)
  )
}

# In the core's units, as the sums of the features are.
sparse_level_spread <- function(fit, rows, level) {
  posterior <- fit$posterior
  draws <- evenly(ncol(posterior$draws), 8 * effect_draws)
  slopes <- inverse_scales(posterior) *
    as.matrix(posterior$draws[first_features(posterior), draws, drop = FALSE])
  places <- (fit$coding$order %||% seq_along(fit$columns))[posterior$used]
  widths <- vapply(rows, function(part) ncol(part$x) - 1L, 0L)
  before <- length(fit$coding$plain) + cumsum(widths) - widths
  variances <- Map(function(part, rows, before, width) {
    if (is.null(rows$unseen)) {
      return(0)
    }
    used <- match(before + seq_len(width), places)
    effects <- slopes[used, , drop = FALSE]
    effects[is.na(used), ] <- 0
    new_level_spread(rows, part, effects, level)^2
  }, coded_parts(fit$coding), rows, before, widths)
  sqrt(Reduce(`+`, variances))
}
