# The rows of a model frame that a fit uses. Nothing of the others stays in it.
#
# The frame's attribute `origin` has the `rows` that they were in the data, and the data's `count`.

used_rows <- function(frame, subset, na_action) {
  count <- nrow(frame)
  whole <- frame
  frame[["(row)"]] <- seq_len(count)
  if (!is.null(subset)) frame <- as_input_error(frame[subset, , drop = FALSE])
  if (anyNA(frame) && !is.null(na_action)) frame <- as_input_error(match.fun(na_action)(frame))
  dropped <- attr(frame, "na.action")
  note_dropped_rows(names(dropped))
  weightless <- weightless_rows(frame)
  omitted <- omitted_rows(dropped, weightless, frame)
  if (length(weightless) > 0) frame <- frame[-weightless, , drop = FALSE]
  origin <- list(rows = frame[["(row)"]], count = count)
  frame[["(row)"]] <- NULL
  structure(as_frame_of(frame, whole), na.action = omitted, origin = origin)
}

note_dropped_rows <- function(names) {
  if (length(names) > 0) {
    note("Dropped {length(names)} row{?s} with a missing value, from row {names[1]} on.")
  }
}

weightless_rows <- function(frame) {
  weights <- frame[["(weights)"]]
  if (is.null(weights)) {
    return(integer())
  }
  rows <- which(as_numbers(weights, "weights", row_locator(rownames(frame))) == 0)
  if (length(rows) > 0 && length(rows) == nrow(frame)) {
    abort("Every weight is 0, so there is nothing to fit.")
  }
  rows
}

# The `na.action` of the fit. Rows of weight 0 keep their places in its results, as under
# na.exclude(). Only that function's own rows keep their names, which the results show.
omitted_rows <- function(dropped, weightless, frame) {
  excluded <- if (inherits(dropped, "exclude")) unclass(dropped)
  if (length(weightless) == 0) {
    return(if (is.null(excluded)) unname(dropped) else dropped)
  }
  places <- setdiff(seq_len(nrow(frame) + length(excluded)), excluded)[weightless]
  numbers <- as.character(frame[["(row)"]][weightless])
  taken <- c(rownames(frame)[-weightless], names(excluded))
  names(places) <- utils::tail(make.unique(c(taken, numbers)), length(places))
  structure(sort(c(excluded, places)), class = "exclude", weightless = unname(places))
}

# Some rows of the `whole` frame, with its terms and with only the levels that they have.
as_frame_of <- function(frame, whole) {
  for (k in which(vapply(whole, inherits, NA, c("factor", "poly")))) {
    values <- frame[[k]]
    frame[[k]] <- if (is.factor(values)) {
      with_present_levels(values, names(frame)[k])
    } else {
      structure(values, class = class(whole[[k]]))
    }
  }
  structure(frame, terms = attr(whole, "terms"))
}

with_present_levels <- function(values, name) {
  if (all(tabulate(values, nlevels(values)) > 0)) {
    return(values)
  }
  if (!is.null(attr(values, "contrasts"))) {
    warn("{.field {name}} has unused levels, so its own contrasts are dropped.")
  }
  values[, drop = TRUE]
}
