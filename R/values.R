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
  text <- trim_spaces(enc2utf8(as.character(x)))
  replace(text, text %in% c("", "NA"), NA)
}

is_mostly_numbers <- function(x) {
  text <- stats::na.omit(text_entries(x))
  numbers <- parse_numbers(gsub(",", ".", text, fixed = TRUE, useBytes = TRUE))
  length(text) > 0 && mean(!is.na(numbers)) >= 0.5
}

row_text <- function(k) paste("row", k)

# For entry k of a vector or a matrix whose rows have these `labels`.
row_locator <- function(labels) function(k) row_text(labels[(k - 1) %% length(labels) + 1])

# `name` says what x is, and `locate(k)` where its entry k stands; both as plain text.
as_numbers <- function(x, name, locate = row_text) {
  x <- true_values(x)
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
      "Read the file with {.code dec = \",\"} for decimal commas, {.code na.strings =} for gaps,",
      "or {.code skip =} for title rows."
    )
  }
  numbers
}

# Text in a predictor or a covariate. Whole numbers are taken for labels, as glm() takes them, but
# fractions were misread.
check_labels <- function(values, name, locate = row_text) {
  labels <- unique(stats::na.omit(text_entries(unique(values))))
  if (!is.character(values) || !is_mostly_numbers(labels)) {
    return(invisible())
  }
  if (any(grepl("[0-9][.,][0-9]", labels, useBytes = TRUE))) {
    refuse_text_numbers(values, name, locate, "make it a factor")
  }
  if (length(labels) > 12) as_numbers(values, name, locate)
  words <- labels[is.na(parse_numbers(labels))]
  if (length(words) > 0) {
    note(
      "{.field {name}} mixes numbers with {.val {words[1]}}, so all its values count as labels.",
      "If that marks a gap, read the file with {.code na.strings =}."
    )
  }
}

# Distinct values in an order that no locale changes. A radix sort refuses text as read.csv() gives
# it, with no declared encoding.
sorted_values <- function(x) {
  x <- unique(x[!is.na(x)])
  x[order(if (is.character(x)) enc2utf8(x) else x, method = "radix")]
}

check_finite <- function(values, name, locate = row_text) {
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
