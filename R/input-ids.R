# IDs are matched by label, whatever their type.

# The label of each of a few distinct IDs; NA for a missing or blank one.
id_labels <- function(ids, column) {
  ids <- true_values(ids)
  labels <- if (is.numeric(ids) && !is.object(ids)) number_labels(ids, column) else text_labels(ids)
  labels[is.na(ids)] <- NA
  labels
}

number_labels <- function(ids, column) {
  if (is.integer(ids)) {
    return(sprintf("%d", ids))
  }
  too_large <- which(abs(ids) >= 2^53)
  if (length(too_large) > 0) {
    abort(
      "{.field {column}} has the ID {.val {ids[too_large[1]]}}, too large to be an exact number.",
      "Read the column as text, with {.code colClasses = \"character\"}."
    )
  }
  # Adding 0 turns a negative zero into zero.
  ifelse(ids == round(ids), sprintf("%.0f", ids + 0), as.character(ids))
}

text_labels <- function(ids) {
  labels <- enc2utf8(as.character(ids))
  # factor() and dimnames spell the number 100000 as "1e+05".
  spelt <- grep("^[1-9](\\.[0-9]+)?e\\+[01][0-9]$", labels, perl = TRUE, useBytes = TRUE)
  spelt <- spelt[labels[spelt] == as.character(as.double(labels[spelt]))]
  labels[spelt] <- sprintf("%.0f", as.double(labels[spelt]))
  labels[!nzchar(trim_spaces(labels))] <- NA
  labels
}

# By bytes, so that no encoding can fail; the second alternative is UTF-8's no-break space.
trim_spaces <- function(text) {
  gsub("^([ \t\r\n]|\\xc2\\xa0)+|([ \t\r\n]|\\xc2\\xa0)+$", "", text, perl = TRUE, useBytes = TRUE)
}

# A column's distinct IDs, and the position of each entry among them. Those that were `counted` are
# in the order of their labels.
distinct_ids <- function(x, column) {
  if (!is.atomic(x) || !is.null(dim(x))) {
    abort("{.field {column}} must be a vector of IDs, not {.cls {class(x)[1]}}.")
  }
  x <- true_values(x)
  if (is.factor(x)) {
    return(list(ids = factor(levels(x), levels(x), ordered = is.ordered(x)), code = as.integer(x)))
  }
  if (is_small_index(x)) {
    # Counting is several times faster than hashing.
    present <- tabulate(x, max(x)) > 0
    code <- if (all(present)) x else cumsum(present)[x]
    return(list(ids = which(present), code = code, counted = TRUE))
  }
  # Base R would compare the bits of an integer64 as doubles, some of which are NaN.
  keys <- if (inherits(x, "integer64")) id_labels(x, column) else x
  first <- !duplicated(keys)
  list(ids = x[first], code = match(keys, keys[first]))
}

is_small_index <- function(x) {
  plain <- is.integer(x) && !is.object(x) && length(x) > 0 && !anyNA(x)
  plain && min(x) >= 1 && max(x) <= 4 * length(x)
}

# Codes a column of IDs. `code` is NA where the ID is missing or blank.
encode_ids <- function(x, column) {
  distinct <- distinct_ids(x, column)
  warn_wrong_encoding(distinct$ids, column)
  labels <- id_labels(distinct$ids, column)
  if (isTRUE(distinct$counted)) {
    return(list(ids = distinct$ids, labels = labels, code = distinct$code))
  }
  # Sorted labels make a fit independent of the IDs' type and of the order of the table.
  sorted <- label_order(labels)
  sorted <- sorted[!is.na(labels[sorted]) & !duplicated(labels[sorted])]
  unchanged <- identical(sorted, seq_along(labels))
  list(
    ids = distinct$ids[sorted],
    labels = labels[sorted],
    code = if (unchanged) distinct$code else match(labels, labels[sorted])[distinct$code]
  )
}

# The places of `labels` among the `known` ones, or 0. A number has lost the zeros that its
# file may have had, so if either side is `numeric`, 7 is "007", unless two IDs could be that one.
label_places <- function(labels, known, numeric) {
  places <- match(labels, known, nomatch = 0L)
  lost <- which(places == 0)
  if (length(lost) > 0 && numeric) {
    known <- without_leading_zeros(known)
    places[lost] <- match(without_leading_zeros(labels[lost]), known, 0L, known[duplicated(known)])
  }
  places
}

without_leading_zeros <- function(labels) {
  padded <- grep("^0[0-9]+$", labels, perl = TRUE, useBytes = TRUE)
  replace(labels, padded, sub("^0+(?=[0-9])", "", labels[padded], perl = TRUE))
}

label_order <- function(labels) {
  numbers <- !any(grepl("[^0-9]", labels, perl = TRUE, useBytes = TRUE))
  order(numbers * nchar(labels, "bytes"), labels, method = "radix")
}

# Drops the IDs that no entry uses.
drop_unused_ids <- function(encoded) {
  used <- tabulate(encoded$code, length(encoded$labels)) > 0
  if (all(used)) {
    return(encoded)
  }
  list(ids = encoded$ids[used], labels = encoded$labels[used], code = cumsum(used)[encoded$code])
}

# Warns of an ID among `labels` that differs from another, or from one in `known`, only in how it
# was typed.
warn_twin_labels <- function(labels, column, known = labels) {
  all_labels <- union(labels, known)
  plain <- trim_spaces(all_labels)
  twins <- first_twins(plain, length(labels))
  why <- c("surrounding spaces", "trimws()")
  if (length(twins) == 0) {
    Encoding(plain) <- "UTF-8"
    valid <- validUTF8(plain)
    plain[valid] <- utf8::utf8_normalize(plain[valid], map_case = TRUE)
    twins <- first_twins(plain, length(labels))
    why[] <- c("letter case or Unicode form", "utf8::utf8_normalize(map_case = TRUE)")
  }
  if (length(twins) > 0) {
    warn(
      "{.field {column}} has IDs that differ only by {why[1]}, such as {.val {all_labels[twins]}}.",
      "They count as different IDs. Use {.code {why[2]}} if they are the same."
    )
  }
}

# The places of two equal entries, of which one is among the `leading` ones.
first_twins <- function(text, leading) {
  first <- match(text, text)
  second <- utils::head(which(first < seq_along(text) & first <= leading), 1)
  c(first[second], second)
}
