# The one reader of a table's columns, so that every verb agrees on what they hold. A verb
#
# 1. sets aside the rows for which `is_blank_row(table)`, since they are no records;
# 2. asks `id_columns()` and `is_empty_column()`, and fits no such column unless it was named;
# 3. passes text that it will use as labels to `check_labels()`, which refuses misread numbers and
#    dates, and then takes the labels from `text_entries()`;
# 4. takes numbers from `as_numbers()`, and finds the holes in any column by `is_hole()`.
#
# R/input-values.R has the functions of one column, and R/input-text-forms.R the rules for text.

is_empty_column <- function(column) {
  length(column) > 0 && all(is_hole(column[1])) && all(is_hole(column))
}

# NA, blank text, and the codes that a file declares missing. One value for each row.
is_hole <- function(column) {
  if (length(dim(column)) == 2) {
    return(Reduce(`&`, lapply(as.data.frame(column), is_hole), rep(TRUE, nrow(column))))
  }
  column <- true_values(column)
  if (is.factor(column)) {
    # A level that addNA() made is a label like any other.
    blank <- is.na(text_entries(levels(column))) & !is.na(levels(column))
    return(if (any(blank)) is.na(column) | blank[as.integer(column)] else is.na(column))
  }
  c(is.na(if (is.character(column)) text_entries(column) else column))
}

# Rows with no value and no name, such as a spreadsheet leaves below its table. The row numbers that
# write.csv() adds are no names. In a series such a row is a gap in time, and so a record.
is_blank_row <- function(table) {
  if (stats::is.ts(table)) {
    return(logical(NROW(table)))
  }
  open <- seq_len(nrow(table))
  for (k in setdiff(seq_len(ncol(table)), if (has_row_numbers(table)) 1)) {
    if (length(open) == 0) break
    open <- open[is_hole(table_column(table, k))[open]]
  }
  replace(logical(nrow(table)), open[!has_row_name(table, open)], TRUE)
}

note_blank_rows <- function(count) {
  if (count > 0) note("Left out {count} blank row{?s}, as no record{?s}.")
}

table_column <- function(table, k) if (is.list(table)) table[[k]] else table[, k]

# A data frame's rows are numbered, or named "NA", when it is indexed or bound.
has_row_name <- function(table, rows) {
  names <- if (length(rows) > 0) rownames(table)[rows] %||% character(length(rows))
  made_up <- if (is.data.frame(table)) "^\\s*(NA|[0-9]*)([.][0-9]+)?$" else "^\\s*$"
  !is.na(names) & !grepl(made_up, names, useBytes = TRUE)
}

# ---- Numbers that name the rows and measure nothing.

# For a data frame, a list of columns, or a matrix with column names.
id_columns <- function(table) {
  names <- (if (is.list(table)) names(table) else colnames(table)) %||% character()
  found <- logical(if (is.list(table)) length(table) else ncol(table))
  # Among very many columns, an ID comes first or says what it is.
  asked <- which(seq_along(names) <= 100 | has_pattern("id", names))
  # Among states or countries, ID is Idaho or Indonesia.
  if (isTRUE(mean(has_pattern("^(?-i)[A-Z]{2}$", names[asked])) > 0.8)) names[names == "ID"] <- "x"
  words <- name_words(names[asked])
  found[asked] <- vapply(seq_along(asked), function(k) {
    is_id(table_column(table, asked[k]), words[k], asked[k] == 1)
  }, NA)
  replace(found, if (has_row_numbers(table)) 1, TRUE)
}

# "patientID" and "Patient.id" both become "patient id".
name_words <- function(names) {
  words <- gsub("([a-z])(I[dD]|N[or])$", "\\1 \\2", names, useBytes = TRUE)
  trimws(tolower(gsub("[^A-Za-z0-9]+", " ", words, useBytes = TRUE)))
}

id_name <- paste0(
  "(^| )(id|identifier)$|^id [a-z]+$|",
  "^(row|user|subject|patient|case|record|sample|customer)id$"
)

# These may also name a measurement, so the values must be in order or leave no number out.
record_name <- paste0(
  "^(row|rownames|index|key|serial|obs|record|case|subject|patient|participant|respondent|sample)",
  "( (number|num))?$|(^| )(no|nr)$"
)

# What is often set, and not measured, in steps of one; and the names that R gives to a matrix.
stepped_name <- paste0(
  "(^| )(year|yr|quarter|month|week|day|date|hour|minute|second|time|period|trend|age|dose|",
  "size|height|depth|length|distance|temp|temperature|wavelength|count|rank|score|point)s?( |$)|",
  "^[a-z]?[0-9]*$"
)

is_id <- function(column, words, first) {
  named <- has_pattern(id_name, words)
  recorded <- has_pattern(record_name, words)
  # Most columns are settled by their first two values.
  values <- if (any(named, recorded, may_count_up(column))) whole_values(column)
  if (length(values) < 3) {
    return(FALSE)
  }
  if (named) {
    # With repeats it numbers groups, unless it is a flag or the count of the word "id".
    return(length(unique(values)) > 2 && sum(values == 0) < 2)
  }
  if (recorded) is_numbering(values) else !grepl(stepped_name, words) && counts_up(values, first)
}

may_count_up <- function(column) {
  # A 64-bit ID warns that it loses digits, which leaves it no step of 1.
  is.numeric(column) && !isTRUE(diff(suppressWarnings(as.double(true_values(column[1:2])))) != 1)
}

# Those that are not missing, or NULL unless all are plain whole numbers. I() marks a measurement.
whole_values <- function(column) {
  column <- true_values(column)
  if (!is.numeric(column) || NCOL(column) != 1 || inherits(column, c("AsIs", "units"))) {
    return(NULL)
  }
  values <- suppressWarnings(as.double(column[!is.na(column)]))
  if (all(is.finite(values) & values == round(values) & values >= 0)) values
}

is_numbering <- function(values) {
  length(values) >= 5 && !anyDuplicated(values) &&
    (!is.unsorted(values) || diff(range(values)) == length(values) - 1)
}

# A short run may be a measurement's, and one in these centuries is taken for years.
counts_up <- function(values, first) {
  least <- if (first && values[1] == 1) 5 else 20
  length(values) >= least && all(diff(values) == 1) && !all(values >= 1700 & values <= 2200)
}

# Is the first column the one with no header that write.csv() and pandas add? read.csv(), readr and
# fread() each give it a name of their own, which could also be a coordinate's or a matrix's.
has_row_numbers <- function(table) {
  names <- if (is.list(table)) names(table) else colnames(table)
  unheaded <- "^(X|X[.]1|V1|[.]{3}1|Unnamed[.: ]+0)$"
  if (length(names) < 2 || !grepl(unheaded, names[1], useBytes = TRUE)) {
    return(FALSE)
  }
  values <- whole_values(table_column(table, 1))
  if (any(identical(names[1:2], c("V1", "V2")), length(values) < 3, anyDuplicated(values) > 0)) {
    return(FALSE)
  }
  coordinate <- all(names[1] == "X", "Y" %in% names)
  !coordinate || all(length(names) > 2, counts_up(values, TRUE))
}

# The `table` less its IDs, but for those named in `keep`. One that tells the rows apart names them.
without_ids <- function(table, arg, keep = NULL) {
  if (!is.data.frame(table) && !(is.matrix(table) && is.numeric(table))) {
    return(table)
  }
  ids <- id_columns(table) & !(colnames(table) %||% "") %in% keep
  if (!any(ids)) {
    return(table)
  }
  note_id_columns(colnames(table)[ids], arg)
  if (is.data.frame(table)) table <- as.data.frame(table)
  labels <- row_labels(table, ids)
  kept <- table[, !ids, drop = FALSE]
  colnames(kept) <- colnames(table)[!ids]
  if (is.null(labels)) kept else `rownames<-`(kept, labels)
}

# NULL if the rows have names already, or no ID tells them apart.
row_labels <- function(table, ids) {
  named <- is.character(if (is.matrix(table)) rownames(table) else attr(table, "row.names"))
  if (has_row_numbers(table)) ids[1] <- FALSE
  for (k in which(ids & !named)) {
    labels <- sprintf("%.0f", as_numbers(table_column(table, k), ""))
    labels[labels == "NA"] <- paste0("NA.", which(labels == "NA"))
    if (!anyDuplicated(labels)) {
      return(labels)
    }
  }
}

note_id_columns <- function(names, arg) {
  if (length(names) > 0) {
    note(
      "Left out of {.arg {arg}}, as an ID or the rows' numbers: {.field {names}}.",
      "If that is a measurement, mark it with {.fn I}."
    )
  }
}
