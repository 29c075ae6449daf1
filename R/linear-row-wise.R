# Whether the terms of a formula can be worked out for new rows.

# A term must be a function of its own row. Otherwise it is right for the training rows alone.
check_row_wise <- function(expressions, newdata, frame, fit) {
  for (name in names(expressions)) {
    source <- term_source(expressions[[name]], newdata, environment(attr(frame, "terms")))
    reused <- source == "outside" && all(fit$frame[[name]] %in% frame[[name]])
    if (!reused && source != "all rows" || holds_training_rows(newdata, frame, fit)) next
    if (reused) refuse_reuse(name)
    abort(
      "{.code {name}} depends on all the rows, so new ones would be coded otherwise.", column_hint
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

# An early fit has none to compare, nor has one whose variables are all plain columns.
has_fingerprint <- function(newdata, fit) {
  all(fit$fingerprint == fingerprint(as.list(newdata)[fit$variables]))
}

holds_training_rows <- function(newdata, frame, fit) {
  # A centred term cannot show that its column has moved.
  if (!has_fingerprint(newdata, fit)) {
    return(FALSE)
  }
  trained <- fit$frame
  rows <- match(rownames(trained), rownames(frame))
  if (nrow(frame) == nrow(trained)) rows <- seq_len(nrow(frame))
  !anyNA(rows) && all(mapply(same_values, frame[rows, , drop = FALSE], trained[names(frame)]))
}
