# Text in a model frame.

# Labels without the spaces round them, and NA where they are blank. Other values are left alone.
read_labels <- function(values) {
  if (is.factor(values)) {
    return(read_factor(values))
  }
  if (is.character(values)) values[] <- label_entries(c(unclass(values)))
  values
}

# A label that needs no change keeps its own encoding.
label_entries <- function(text) {
  distinct <- unique(text)
  # A quick screen for what is neither blank nor padded.
  plain <- grepl("^[!-~](.*[!-~])?\\z", distinct, perl = TRUE, useBytes = TRUE)
  if (all(plain | is.na(distinct)) && !any(distinct == "NA", na.rm = TRUE)) {
    return(text)
  }
  entries <- text_entries(distinct)
  changed <- is.na(entries) | entries != enc2utf8(distinct)
  if (any(changed)) replace(distinct, changed, entries[changed])[match(text, distinct)] else text
}

# A level that addNA() made is a label like any other.
read_factor <- function(values) {
  labels <- label_entries(levels(values))
  if (identical(labels, levels(values))) {
    return(values)
  }
  blank <- is.na(labels) & !is.na(levels(values))
  levels <- unique(labels[!blank])
  structure(
    replace(match(labels, levels), blank, NA)[as.integer(values)],
    levels = levels, class = class(values),
    contrasts = if (length(levels) == length(labels)) attr(values, "contrasts")
  )
}

with_read_labels <- function(frame) {
  for (k in which(vapply(frame, is_text, NA))) frame[[k]] <- read_labels(frame[[k]])
  frame
}

# A factor with one level has no column to add, so the model is that of the other variables.
without_lone_labels <- function(frame) {
  terms <- attr(frame, "terms")
  places <- setdiff(seq_along(term_variables(terms)), attr(terms, "response"))
  lone <- Filter(function(k) is_text(frame[[k]]) && length(unique(frame[[k]])) == 1, places)
  if (length(lone) == 0) {
    return(frame)
  }
  note("Left out, with only one level: {.field {names(frame)[lone]}}.")
  fewer <- terms_without(terms, lone)
  texts <- function(terms) vapply(term_variables(terms), deparse1, "")
  places <- match(texts(fewer), texts(terms))
  columns <- c(places, setdiff(seq_along(frame), seq_along(term_variables(terms))))
  fewer <- structure(
    fewer,
    predvars = attr(terms, "predvars")[c(1, places + 1)],
    dataClasses = attr(terms, "dataClasses")[columns]
  )
  structure(
    frame[columns],
    terms = fewer, na.action = attr(frame, "na.action"), origin = attr(frame, "origin")
  )
}

# The place of each of the `values` among a fit's `levels`: NA for a hole, and 0 for a new label.
level_places <- function(values, levels) {
  text <- as.character(values)
  places <- match(text, levels)
  open <- which(is.na(places))
  if (length(open) == 0) {
    return(places)
  }
  entries <- text_entries(text[open])
  hole <- is.na(entries) | entries == "NA" & is_mostly_numbers(levels)
  # An early fit's own levels may have spaces.
  found <- match(entries, trimmed_text(levels), nomatch = 0L)
  replace(places, open, replace(found, hole, NA))
}
