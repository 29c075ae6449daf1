# One column's values as doubles or labels, or why they cannot be. R/input-columns.R says how a verb
# uses these.

is_text <- function(x) is.character(x) || is.factor(x)

holds_numbers <- function(x) is.numeric(x) || is.logical(x)

parse_numbers <- function(text) {
  # Other bytes cannot be part of a number, and may be invalid in this locale.
  text[grepl("[^ -~]", text, perl = TRUE, useBytes = TRUE)] <- NA
  suppressWarnings(as.double(text))
}

trimmed_text <- function(x) trim_spaces(enc2utf8(as.character(x)))

# The entries of a text column, NA where they are blank. "NA" is a label, as for North America,
# except among numbers.
text_entries <- function(x) {
  x <- as.character(x)
  distinct <- unique(x)
  text <- trimmed_text(distinct)
  holes <- c("", if ("NA" %in% text && is_mostly_numbers(text)) "NA")
  replace(text, text %in% holes, NA)[match(x, distinct)]
}

# In any format, and by the different entries.
is_mostly_numbers <- function(x) {
  forms <- text_forms(judged_entries(x))
  forms <- forms[forms != "gap"]
  length(forms) > 0 && mean(forms %in% number_forms) >= 0.5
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
  text <- trimmed_text(x)
  numbers <- parse_numbers(text)
  bad <- which(is.na(numbers) & !text %in% c(NA, "", "NA"))[1]
  if (!is.na(bad)) refuse_text(as.character(x[bad]), name, locate(bad))
  numbers
}

# `or_labels` says that the column could also have been meant as labels.
refuse_text <- function(entry, name, place, or_labels = FALSE) {
  form <- text_forms(trimmed_text(entry))
  comma <- has_pattern("^[-+]?\\d*,\\d+$", trimmed_text(entry))
  dated <- form %in% c("date", "period")
  abort(
    "{.field {name}} was read as text: {place} holds {.val {entry}}.",
    if (dated) "Convert dates with {.fn as.Date} or {.fn as.POSIXct}, giving their {.arg format}.",
    if (form %in% c("formatted", "bound", "measured")) {
      "Remove any thousands separators, signs and units, and convert it with {.fn as.numeric}."
    },
    if (comma || !dated && !form %in% c("formatted", "bound")) c(
      "Read the file with {.code dec = \",\"} for decimal commas, {.code na.strings =} for gaps,",
      "or {.code skip =} for title rows."
    ),
    if (or_labels) labels_hint
  )
}

labels_hint <- "If these are labels, mark the column with {.fn I}."

# Text that will be used as labels must not be misread numbers or dates. A formula's own factor() is
# the user's word that it is not.
check_labels <- function(values, name, locate = row_text) {
  if (!is_text(values) || has_pattern("^(as[.])?factor[(].*[)]$", name)) {
    return(invisible())
  }
  kind <- text_kind(values)
  if (kind != "labels") refuse_misread(values, kind, name, locate)
  if (is.character(values) && !is.object(values)) note_stray_word(values, name)
}

refuse_misread <- function(values, kind, name, locate = row_text) {
  entries <- judged_entries(values)
  forms <- text_forms(entries)
  odd <- if (kind == "misread dates") {
    forms %in% c("date", "period")
  } else {
    !forms %in% c("padded", "whole", "fraction")
  }
  if (!any(odd)) refuse_plain_numbers(entries[which.max(forms == "fraction")], name)
  first <- which(trimmed_text(values) %in% entries[odd])[1]
  refuse_text(as.character(values[first]), name, locate(first), or_labels = TRUE)
}

refuse_plain_numbers <- function(entry, name) {
  abort(
    "{.field {name}} holds numbers as text, such as {.val {entry}}.",
    "Read the file with the right {.code dec =}, or use {.code as.numeric(as.character())}.",
    labels_hint
  )
}

note_stray_word <- function(values, name) {
  entries <- judged_entries(values)
  words <- if (any(has_pattern("^\\d", entries))) entries[text_forms(entries) %in% c("word", "gap")]
  if (length(words) > 0 && is_mostly_numbers(entries)) {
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

check_values <- function(values, name, locate) {
  function(valid, wanted) {
    bad <- which(!valid)[1]
    if (!is.na(bad)) {
      abort("{.field {name}} must be {wanted}, but {locate(bad)} holds {values[bad]}.")
    }
  }
}

response_numbers <- function(y, name, locate) {
  if (NCOL(y) != 1) abort("{.field {name}} has {NCOL(y)} columns, too many for this family.")
  if (is_text(y) && !is_mostly_numbers(y)) {
    abort(
      "{.field {name}} holds labels. For two classes use {.code family = binomial()}.",
      "For ordered levels use {.code family = \"ordinal\"}."
    )
  }
  as_numbers(y, name, locate)
}
