# A sparse model's data: a matrix `x` with its `columns` named, the `variable` that each column
# belongs to, the response `y`, and the `coding` that turns new rows into such a matrix.

sparse_matrix_input <- function(x, y) {
  x <- design_matrix(x, "x")
  if (is.data.frame(y) && length(y) == 1) y <- y[[1]]
  if (NROW(y) != nrow(x)) {
    abort("{.arg y} has {counted(NROW(y), 'value')}, but {.arg x} has {counted(nrow(x), 'row')}.")
  }
  if (anyNA(y)) {
    abort("{.arg y} is missing at row {which(is.na(y))[1]}. Drop that row from {.arg x} too.")
  }
  labels <- colnames(x) %||% character(ncol(x))
  blank <- which(is.na(labels) | labels == "")
  labels <- make.unique(replace(labels, blank, sprintf("x%d", blank)))
  response <- list2DF(list(y = true_values(drop(y))))
  list(
    x = x, columns = labels, variable = seq_along(labels), variables = labels, response = response,
    coding = list(axis = column_axis(x))
  )
}

# A matrix of doubles is passed on as it is, since a copy might not fit in memory.
design_matrix <- function(x, arg) {
  if (is_sparse(x)) {
    return(methods::as(methods::as(methods::as(x, "dMatrix"), "generalMatrix"), "CsparseMatrix"))
  }
  dense_matrix(x, arg)
}

# R's formulas take time that grows as the square of their terms. So in `y ~ .` only the columns
# that need coding go through one, and the `plain` numbers are bound beside them.
sparse_formula_input <- function(formula, data) {
  removed <- removed_from_dot(formula[[length(formula)]])
  plain <- character()
  if (!is.null(removed)) {
    if (!all(nzchar(names(data)))) abort("Column {match('', names(data))} of the data has no name.")
    check_columns(data, c(removed, names(data)), "data")
    formula[[length(formula)]] <- quote(.)
    data <- as.data.frame(data, optional = TRUE)
    data <- data[setdiff(names(data), setdiff(removed, all.vars(formula)))]
    plain <- setdiff(names(Filter(function(x) is.vector(x, "numeric"), data)), all.vars(formula))
    if (isTRUE(names(data)[1] %in% plain)) note_id_column(data, "data")
  }
  others <- as.data.frame(data, optional = TRUE)[setdiff(names(data), plain)]
  call <- as.call(list(quote(qb_sparse), formula = formula, data = quote(data)))
  frame <- model_frame(call, formula, others, environment(formula))
  terms <- attr(frame, "terms")
  if (!is.null(stats::model.offset(frame)) || attr(terms, "intercept") == 0) {
    abort("A sparse model has an intercept, and no offset.")
  }
  coded <- model_matrix(frame)
  coding <- new_linear_fit(NULL, call, NULL, NULL, NULL, frame, coded, others)
  rows <- setdiff(seq_len(nrow(data)), attr(frame, "na.action"))
  x <- cbind(plain_columns(data, plain, "data")[rows, , drop = FALSE], coded[, -1, drop = FALSE])
  variables <- c(plain, unquoted(labels(terms)))
  variable <- c(seq_along(plain), length(plain) + attr(coded, "assign")[-1])
  complete <- rows_without_gaps(x)
  list(
    x = x[complete, , drop = FALSE], columns = unquoted(colnames(x)), variable = variable,
    variables = variables, response = frame[complete, 1, drop = FALSE],
    coding = list(plain = plain, formula = formula, linear = unclass(coding))
  )
}

# The names taken from `.` by `. - a - b`, or NULL if the terms have another form.
removed_from_dot <- function(terms) {
  if (identical(terms, quote(.))) {
    return(character())
  }
  subtracts <- length(terms) == 3 && identical(terms[[1]], quote(`-`)) && is.name(terms[[3]])
  earlier <- if (subtracts) removed_from_dot(terms[[2]])
  if (!is.null(earlier)) c(earlier, as.character(terms[[3]]))
}

unquoted <- function(labels) gsub("`", "", labels, fixed = TRUE)

plain_columns <- function(table, names, arg) {
  check_columns(table, names, arg)
  check_memory(3 * as.double(nrow(table)) * length(names), "The model matrix", "Give a matrix")
  numbers <- Map(as_numbers, as.list(table)[names], names)
  x <- matrix(
    as.double(unlist(numbers, use.names = FALSE)), nrow(table), length(names),
    dimnames = list(rownames(table), names)
  )
  check_finite(x, arg, cell_locator(x))
}

rows_without_gaps <- function(x) {
  if (ncol(x) == 0) abort("The formula has no terms, so there is nothing to choose among.")
  complete <- !matrixStats::rowAnyNAs(x)
  if (!any(complete)) {
    abort("The data have no complete row. Drop the emptiest columns, or use {.fn qb_impute}.")
  }
  if (!all(complete)) {
    gaps <- rownames(x)[!complete] # nolint: object_usage_linter.
    note("Dropped {length(gaps)} row{?s} with a missing value, from row {gaps[1]} on.")
  }
  complete
}

sparse_response <- function(response, family) {
  name <- names(response)
  locate <- row_locator(rownames(response))
  if (family$family == "gaussian" && is_text(response[[1]]) && !is_mostly_numbers(response[[1]])) {
    abort("{.field {name}} holds labels. For two classes use {.code family = binomial()}.")
  }
  read <- glm_response(response, find_family(family))
  y <- check_finite(read$y, name, locate)
  if (family$family == "binomial") {
    if (!is.null(read$trials)) abort("{.field {name}} must be one column of classes.")
    check_values(y, name, locate)(y == 0 | y == 1, "0 or 1")
  }
  if (all(y == y[1])) abort("{.field {name}} is the same in every row, so nothing can explain it.")
  y
}

# The columns of new rows that some draw uses.
sparse_rows <- function(fit, newdata) {
  if (is.null(newdata)) {
    return(fit$x)
  }
  coding <- fit$coding
  x <- if (is.null(coding$formula)) {
    matched_columns(design_matrix(newdata, "newdata"), coding$axis, "newdata")
  } else {
    plain <- plain_columns(newdata, coding$plain, "newdata")
    cbind(plain, coded_rows(coding$linear, newdata)$x[, -1, drop = FALSE])
  }
  x <- x[, fit$posterior$used, drop = FALSE]
  check_finite(if (is_sparse(x)) x@x else x, "newdata", function(k) "one of its cells")
  x
}

core_columns <- function(x) {
  if (!is_sparse(x)) {
    return(list(dense = x))
  }
  list(rows = nrow(x), cols = ncol(x), start = x@p, row = x@i, value = x@x)
}

# Each column's `centres` and `scales`. A column that differs only by rounding has a scale of 0.
column_moments <- function(input, control) {
  x <- input$x
  if (nrow(x) == 0 || ncol(x) == 0) abort("{.arg x} is empty, so there is nothing to fit.")
  moments <- cpp_sparse_moments(core_columns(x), control)
  bad <- which(!is.finite(moments[, 2]))[1]
  if (!is.na(bad)) {
    row <- which(!is.finite(x[, bad]))[1]
    if (is.na(row)) abort("{.field {input$columns[bad]}} is too large. Rescale it.")
    abort(
      "{.field {input$columns[bad]}} holds {x[row, bad]} at row {row}.",
      "Drop that row or column, or fill the gaps with {.fn qb_impute}."
    )
  }
  varies <- moments[, 2] > 1e-13 * abs(moments[, 1])
  list(centres = moments[, 1], scales = moments[, 2] * varies)
}
