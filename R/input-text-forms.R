# Telling labels from numbers and dates that were read as text. Patterns match bytes, so that no
# encoding can fail. No reader of files makes an ordered factor or applies I(), so those are labels.

any_of <- function(...) paste0("(?:", paste(c(...), collapse = "|"), ")")

text_patterns <- local({
  space <- any_of(" ", "\\xc2\\xa0", "\\xe2\\x80[\\xaf\\x89]")
  sign <- paste0(any_of("[-+]", "\\xe2\\x88\\x92"), "?")
  mark <- any_of("[,.']", "\\xe2\\x80\\x99", space)
  grouped <- paste0("\\d{1,3}(?:,\\d\\d)*(?:", mark, "\\d{3})+")
  digits <- paste0(any_of(paste0(any_of(grouped, "\\d+"), "(?:[.,]\\d*)?"), "[.,]\\d+"))
  # The pound, the yen, and Unicode's block of currency signs; or the first two and the euro in
  # Windows' own encoding.
  money <- any_of(
    "(?:US|[ACR])?\\$", "\\xc2?[\\xa3\\xa5]", "\\xe2\\x82[\\xa0-\\xbf]", "\\x80", "USD|EUR|GBP|CHF"
  )
  amount <- paste0(
    sign, "(?:", money, space, "*)?", sign, digits, "(?:e[-+]\\d+)?",
    "(?:", space, "*", any_of("%", money), ")?"
  )
  month <- "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[.]?"
  day <- any_of(
    "[12]\\d{3}[-/.][01]?\\d[-/.][0-3]?\\d", "[0-3]?\\d[-/.][0-3]?\\d[-/.][12]\\d{3}",
    "[0-3]?\\d/[0-3]?\\d/\\d\\d", "[0-3]\\d[-.][01]\\d[-.]\\d\\d",
    paste0("[0-3]?\\d[-. ]*", month, "[-, ]*\\d{2,4}"),
    paste0("(?:[a-z]+, )?", month, " [0-3]?\\d(?:st|nd|rd|th)?,? \\d{4}")
  )
  clock <- "\\d?\\d:\\d\\d(?::\\d\\d(?:[.]\\d+)?)?(?: ?[ap]m)?"
  # An entry takes the first form that it has.
  c(
    gap = "n[./]?a[.]?|nan|null|missing|#[a-z/0]+[!?]?|[-.?*]+|\\xe2\\x80[\\x93\\x94]",
    padded = "0\\d+",
    whole = "[-+]?\\d+(?:e[+]\\d+)?",
    fraction = "[-+]?(?:\\d+[.]\\d*|[.]\\d+|\\d+(?=e-))(?:e[-+]?\\d+)?",
    date = paste0(day, "(?:[ T]", clock, " ?(?:[a-z]{1,4}|[-+]\\d\\d:?\\d*)?)?"),
    period = any_of(clock, "[12]\\d{3}[-/](?:0\\d|1[0-2])", paste0(month, "[- ]\\d{2,4}")),
    formatted = any_of(amount, paste0(money, "?", space, "*[(]", amount, "[)]")),
    bound = paste0(any_of("[<>]=?", "\\xe2\\x89[\\xa4\\xa5]"), " ?", amount),
    range = paste0(amount, " ?", any_of("-", "to", "\\xe2\\x80\\x93"), " ?", amount),
    measured = paste0(amount, " ?(?:[a-z/]|\\xc2[\\xb0\\xb5]){1,6}"),
    code = ".*\\d.*|(?-i)[A-Z]{1,2}"
  )
})

has_pattern <- function(pattern, text) {
  grepl(pattern, text, ignore.case = TRUE, perl = TRUE, useBytes = TRUE)
}

text_forms <- function(entries) {
  forms <- rep("word", length(entries))
  open <- seq_along(entries)
  for (form in names(text_patterns)) {
    found <- has_pattern(paste0("^(?:", text_patterns[[form]], ")$"), entries[open])
    forms[open[found]] <- form
    open <- open[!found]
  }
  forms
}

number_forms <- c("padded", "whole", "fraction", "formatted")

# More different values than this are seldom a set of categories.
few_labels <- 12

# Enough of a column's different entries to judge it by.
judged_entries <- function(x) {
  entries <- if (is.factor(x)) levels(x)[tabulate(x, nlevels(x)) > 0] else unique(c(x))
  entries <- unique(trimmed_text(entries))
  entries <- entries[!entries %in% c(NA, "", "NA")]
  if (length(entries) <= 5000) {
    return(entries)
  }
  # A few words among many numbers must not be missed.
  words <- utils::head(entries[!has_pattern("\\d", entries)], 20)
  union(entries[evenly(length(entries), 5000)], words)
}

# "labels", "misread numbers" or "misread dates".
text_kind <- function(x) {
  if (inherits(x, c("ordered", "AsIs"))) {
    return("labels")
  }
  entries <- judged_entries(x)
  if (!any(has_pattern("\\d", entries))) {
    return("labels")
  }
  forms <- text_forms(entries)
  if (is_arranged_factor(x, entries, forms)) {
    return("labels")
  }
  if (are_dates(forms)) {
    return("misread dates")
  }
  plain <- is.factor(x) && all(forms %in% c("padded", "whole", "fraction"))
  misread <- if (plain) is_factor_of_text(x, entries, forms) else are_numbers(entries, forms)
  if (misread) "misread numbers" else "labels"
}

# A file's levels are sorted as text, so a few that repeat and stand in another order, as do "0%",
# "5%" and "10%", were arranged by the user.
is_arranged_factor <- function(x, entries, forms) {
  few <- sum(forms != "word") <= few_labels && length(entries) <= length(x) / 3
  is.factor(x) && few && !any(forms == "gap") && is.unsorted(levels(x), na.rm = TRUE) &&
    is.unsorted(order(enc2utf8(levels(x)), method = "radix"))
}

# factor() of numbers has them in order and as R spells them. A file's text is sorted as text. Where
# the two agree, fractions that seldom repeat are no categories.
is_factor_of_text <- function(x, entries, forms) {
  if (!any(forms == "fraction")) {
    return(FALSE)
  }
  numbers <- as.double(entries)
  as_text <- !is.unsorted(entries) && (is.unsorted(numbers) || any(entries != numbers))
  length(entries) > few_labels && (as_text || length(entries) > length(x) / 2)
}

are_dates <- function(forms) {
  told <- forms[forms != "gap"]
  mean(told == "date") >= 0.5 || length(told) > few_labels && all(told == "period")
}

are_numbers <- function(entries, forms) {
  told <- forms[forms != "gap"]
  count <- sum(told %in% number_forms)
  if (has_one_unit(entries[forms == "measured"], length(told))) {
    return(TRUE)
  }
  # Classes such as "0", "1-5" and ">5".
  classes <- count == 0 || count <= few_labels && any(told == "range")
  if (classes || mean(told %in% c(number_forms, "bound")) < 0.5) {
    return(FALSE)
  }
  any(told %in% c("fraction", "formatted"), has_pattern("[.,]", entries[forms == "bound"])) ||
    are_spoilt_counts(forms, count)
}

# Whole numbers alone stay text only if the user asked, as for postcodes. So it takes a gap's mark,
# or a stray word among many, to show that they were misread.
are_spoilt_counts <- function(forms, count) {
  # One or two codes among many numbers may be slips of the hand.
  codes <- sum(forms %in% c("code", "measured", "range"))
  if (any(forms == "padded") || codes >= min(3, length(forms) / 20)) {
    return(FALSE)
  }
  if (count > few_labels) any(forms != "whole") else setequal(forms, c("whole", "gap"))
}

# As in "71 kg" or "1.2M", but not "12a" or "1012 AB".
has_one_unit <- function(measured, total) {
  if (length(measured) <= max(few_labels, total / 2)) {
    return(FALSE)
  }
  units <- unique(sub("^.*[0-9]", "", measured, useBytes = TRUE))
  any(has_pattern("\\d[.,]\\d", measured)) || length(units) == 1 && has_pattern("^[^a-z]|..", units)
}
