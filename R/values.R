# Turning a column of values into doubles, or saying why it cannot be done.

is_text <- function(x) is.character(x) || is.factor(x)

holds_numbers <- function(x) is.numeric(x) || is.logical(x)

parse_numbers <- function(text) {
  # Other bytes cannot be part of a number, and may be invalid in this locale.
  text[grepl("[^ -~]", text, perl = TRUE, useBytes = TRUE)] <- NA
  suppressWarnings(as.double(text))
}

# The entries of a text column, NA where they are blank.
text_entries <- function(x) {
  text <- trim_spaces(as.character(x))
  replace(text, text %in% c("", "NA"), NA)
}

is_mostly_numbers <- function(x) {
  text <- stats::na.omit(text_entries(x))
  numbers <- parse_numbers(gsub(",", ".", text, fixed = TRUE, useBytes = TRUE))
  length(text) > 0 && mean(!is.na(numbers)) >= 0.5
}

# `name` says what x is, and `locate(k)` where its entry k stands; both as plain text.
as_numbers <- function(x, name, locate = function(k) paste("row", k)) {
  if (inherits(x, "integer64")) loadNamespace("bit64")
  if (holds_numbers(x)) {
    return(as.double(x))
  }
  if (!is_text(x)) abort("{.field {name}} must hold numbers, not {.cls {class(x)[1]}}.")
  text <- text_entries(x)
  numbers <- parse_numbers(text)
  bad <- which(is.na(numbers) & !is.na(text))[1]
  if (!is.na(bad)) {
    abort(
      "{.field {name}} was read as text: {locate(bad)} holds {.val {as.character(x[bad])}}.",
      "Read the file with {.code dec = \",\"} for decimal commas, or {.code na.strings =} for gaps."
    )
  }
  numbers
}

check_finite <- function(values, name, locate) {
  # The sum is a quick screen that allocates nothing.
  if (is.finite(sum(values, na.rm = TRUE))) {
    return(values)
  }
  bad <- which(is.infinite(values))[1]
  if (!is.na(bad)) {
    abort(
      "{.field {name}} holds {values[bad]} at {locate(bad)}.",
      "Replace it by a finite number, or by NA if it is missing."
    )
  }
  values
}

# The root mean square about `centre`, safe from overflow; never 0, since it divides the data.
spread <- function(values, centre = 0) {
  reach <- max(max(values) - centre, centre - min(values))
  if (!is.finite(reach)) abort("The values span more than a double can hold. Rescale them.")
  if (reach == 0) {
    return(if (centre == 0) 1 else abs(centre))
  }
  reach * sqrt(sum(((values - centre) / reach)^2) / length(values))
}
