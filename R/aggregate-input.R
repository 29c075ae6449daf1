# Reading an aggregate's candidates and outcomes.

aggregate_data <- function(predictions, y, settings, start) {
  if (length(y) == 1 && is.vector(predictions, "numeric")) predictions <- as.list(predictions)
  if (!is.atomic(y)) refuse_argument(y, "y", "a vector")
  y <- read_labels(true_values(y))
  classes <- if (losses[[settings$loss]]$of_classes) start$classes %||% outcome_classes(y)
  columns <- measured_candidates(candidate_columns(predictions, "predictions"), start)
  labelled <- vapply(columns, holds_labels, NA, classes)
  values <- candidate_matrix(columns, labelled, classes)
  if (length(start$classes) > 0 && !all(y %in% classes | is.na(y))) {
    abort("{.arg y} has a class that {.arg start} has not seen.")
  }
  y <- if (is.null(classes)) as_numbers(y, "y") else match(y, classes) - 1
  if (length(y) != nrow(values)) {
    abort("{.arg y} has {length(y)} value{?s} for {nrow(values)} row{?s}.")
  }
  new_fit(
    "qb_aggregate",
    settings = settings, classes = classes, labelled = labelled, predictions = values,
    response = check_finite(y, "y")
  )
}

candidate_names <- function(values) {
  colnames(values) %||% sprintf("candidate_%d", seq_len(ncol(values)))
}

# Probabilities of the first class would all run against the outcome, beyond any chance.
refuse_other_class <- function(fit, seen) {
  if (is.null(fit$classes) || any(fit$labelled)) {
    return(invisible())
  }
  agreement <- sqrt(length(seen)) * suppressWarnings(stats::cor(
    fit$predictions[seen, , drop = FALSE], fit$response[seen], use = "pairwise.complete.obs"
  ))
  if (any(agreement < -4, na.rm = TRUE) && !any(agreement > 2, na.rm = TRUE)) {
    abort(
      "The candidates look like probabilities of {.val {as.character(fit$classes[1])}}.",
      "They should be those of {.val {as.character(fit$classes[2])}}.",
      "Give {.code 1 - predictions}."
    )
  }
}

outcome_classes <- function(y) {
  if (is.logical(y) || is.numeric(y) && all(y %in% c(0, 1, NA))) {
    return(as.vector(0:1, typeof(y)))
  }
  classes <- if (is.factor(y) && nlevels(y) == 2) {
    factor(levels(y), levels(y))
  } else {
    sorted_values(y)
  }
  if (length(classes) != 2) abort("{.arg y} must have two classes, but has {length(classes)}.")
  classes
}

candidate_columns <- function(x, arg) {
  if (!is.list(x) && !is.matrix(x)) refuse_argument(x, arg, "a matrix, a data frame or a list")
  columns <- if (is.matrix(x)) {
    stats::setNames(lapply(seq_len(ncol(x)), function(k) x[, k]), colnames(x))
  } else {
    as.list(x)
  }
  if (length(unique(lengths(columns))) != 1) {
    abort("{.arg {arg}} needs candidates, all of one length.")
  }
  lapply(true_columns(columns), read_labels)
}

# Candidates without names are matched by position, so none of them can be left out.
# Nor can one that `start` has, though it may be absent from all the new rows.
measured_candidates <- function(columns, start) {
  kept <- if (is.null(names(columns))) TRUE else names(columns) %in% names(start$weights)
  if (!all(kept)) kept[!kept] <- is_measured(columns[!kept], NULL, "predictions")
  if (!any(kept)) abort("{.arg predictions} has no candidate left.")
  columns[kept]
}

# This is settled once, in training: in new data a 1 alone could be a label or a probability.
holds_labels <- function(column, classes) {
  numbers_match <- function() all(column %in% c(classes, NA)) && !all(column %in% c(0, 1, NA))
  !is.null(classes) && (is_text(column) || numbers_match())
}

candidate_matrix <- function(columns, labelled, classes) {
  names <- names(columns) %||% paste("candidate", seq_along(columns))
  values <- Map(candidate_values, columns, names, labelled, list(classes))
  matrix(as.double(unlist(values)), ncol = length(columns), dimnames = list(NULL, names(columns)))
}

candidate_values <- function(column, name, labelled, classes) {
  if (labelled) {
    places <- level_places(column, as.character(classes))
    unknown <- as.character(column)[places %in% 0]
    if (length(unknown) > 0) abort("{.field {name}} holds {.val {unknown[1]}}, which is no class.")
    return(places - 1)
  }
  values <- check_finite(as_numbers(column, name), name)
  bad <- if (!is.null(classes)) which(values < 0 | values > 1)
  if (length(bad) > 0) {
    abort("{.field {name}} holds {values[bad[1]]} at row {bad[1]}, which is no probability.")
  }
  values
}
