# Finding a regression's training rows in a table, which may have been sorted or joined since.

# For each row of `data`, its place in the model frame, or NA if the fit left it out. `results` has
# a row for each place. Neither row names nor positions are believed unless the values agree.
training_places <- function(fit, data, results) {
  if (!is.data.frame(data)) refuse_argument(data, "data", "a data frame")
  given <- frame_variables(fit, data)
  keys <- row_keys(given, fit$frame[names(given)], nrow(data))
  agrees <- function(places) {
    identical(keys$given[match(seq_along(keys$trained), places)], keys$trained)
  }
  guesses <- list(match(rownames(data), rownames(fit$frame)), places_in_order(fit, nrow(data)))
  # Sorting a tibble renumbers its rows, and then only rows that differ can show it.
  places <- Find(agrees, guesses) %||% match(make.unique(keys$given), make.unique(keys$trained))
  if (!agrees(places)) {
    abort(
      "{.arg data} must hold the training rows, with the values that they were fitted with.",
      "Give other rows as {.arg newdata}."
    )
  }
  if (.row_names_info(data) < 0 || !agrees(guesses[[1]])) check_told_apart(keys$trained, results)
  places
}

places_in_order <- function(fit, count) {
  rows <- seq_len(count)
  match(rows, if (count == nrow(fit$frame)) rows else setdiff(rows, fit$na.action))
}

# Those of the model frame's variables that the columns of `data` give.
frame_variables <- function(fit, data) {
  expressions <- as.list(attr(fit$terms, "predvars"))[-1]
  names(expressions) <- names(fit$frame)[seq_along(expressions)]
  extras <- list(`(weights)` = fit$call$weights, `(offset)` = fit$call$offset)
  expressions <- c(expressions, extras[names(extras) %in% names(fit$frame)])
  expressions <- lapply(expressions, unqualified, names(data))
  scope <- environment(fit$terms)
  is_given <- function(expression) {
    outside <- setdiff(all.vars(expression), names(data))
    any(all.vars(expression) %in% names(data)) &&
      all(vapply(outside, exists, NA, scope, mode = "numeric"))
  }
  lapply(Filter(is_given, expressions), function(expression) {
    true_values(as_input_error(eval(expression, true_columns(data), scope)))
  })
}

# A string for each row on either side, which is the same if the rows' values are.
row_keys <- function(given, trained, count) {
  columns <- unlist(Map(shared_codes, given, trained), recursive = FALSE, use.names = FALSE)
  keys <- do.call(paste, c(list(character(count + nrow(trained))), columns))
  list(given = keys[seq_len(count)], trained = keys[count + seq_len(nrow(trained))])
}

# For each column of a variable, numbers for its distinct values in one table and then the other.
shared_codes <- function(given, trained) {
  if (is_text(given) || is_text(trained)) {
    labels <- trim_spaces(c(as.character(given), as.character(trained)))
    return(list(match(labels, labels)))
  }
  values <- rbind(as.matrix(unclass(given)), as.matrix(unclass(trained)))
  lapply(seq_len(ncol(values)), function(k) near_codes(as.double(values[, k])))
}

# A term such as poly() differs in its last digits when it is worked out again.
near_codes <- function(values) {
  known <- sort(unique(values[is.finite(values)]))
  apart <- diff(known) > 1e-11 * pmax(abs(known[-1]), stats::median(abs(known)))
  cumsum(c(1, apart))[match(values, known)]
}

check_told_apart <- function(keys, results) {
  twins <- results[match(keys, keys), , drop = FALSE]
  if (!isTRUE(all.equal(twins, results, check.attributes = FALSE))) {
    abort(
      "{.arg data} lacks the columns that tell its rows apart, so their order is unknown.",
      "Keep all the variables of the formula, and any weights."
    )
  }
}
