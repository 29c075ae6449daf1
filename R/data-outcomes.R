# Values that fall on a few levels. `data$outcomes` has their `labels` and their `values`, from the
# lowest up. If `shares`, a value may lie between the two levels, as a share of several trials.

# What is known of the levels before the numbers are read: all of them if the `columns` hold labels.
# NULL for a family without levels.
labelled_levels <- function(columns, family, name) {
  entry <- find_family(family)
  if (is.null(entry$levels)) {
    return(NULL)
  }
  entry$levels(common_labels(columns), name)
}

table_columns <- function(x) if (is.data.frame(x)) as.list(x) else if (is.matrix(x)) list(x)

distinct_entries <- function(column) if (is.factor(column)) levels(column) else unique(c(column))

# A factor's levels are labels even if they look like numbers.
holds_words <- function(column) {
  is.factor(column) || is.character(column) && !is_mostly_numbers(distinct_entries(column))
}

column_labels <- function(column) {
  labels <- text_entries(distinct_entries(column))
  if (is.factor(column)) unique(labels[!is.na(labels)]) else sorted_values(labels)
}

# The labels that most columns keep to, as a factor if they have an order. NULL if more columns hold
# numbers.
common_labels <- function(columns) {
  text <- Filter(holds_words, columns)
  sets <- lapply(text, column_labels)
  within <- function(labels) sum(vapply(sets, function(set) all(set %in% labels), NA))
  candidates <- which(!duplicated(sets))
  counts <- vapply(sets[candidates], within, 0)
  numeric <- Filter(function(column) holds_numbers(column) && !all(is.na(column)), columns)
  if (max(0, counts) <= length(numeric)) {
    return(NULL)
  }
  best <- candidates[order(-counts, lengths(sets[candidates]))[1]]
  labels <- sets[[best]]
  column <- text[[best]]
  if (is.factor(column)) factor(labels, labels, ordered = is.ordered(column)) else labels
}

level_values <- function(x, name, levels, locate = row_text) {
  if (is.null(levels$labels) || !holds_words(x)) {
    return(as_numbers(x, name, locate))
  }
  text <- text_entries(x)
  places <- match(text, levels$labels)
  wanted <- paste("one of", listed(levels$labels))
  check_values(text, name, locate)(is.na(text) | !is.na(places), wanted)
  levels$values[places]
}

is_level_column <- function(column, levels) {
  holds_words(column) && all(column_labels(column) %in% levels$labels)
}

# A wide table with its labels turned into values. `names` are columns that must hold the levels.
coded_table <- function(x, levels, names = NULL) {
  if (is.null(levels$labels) || isS4(x)) {
    return(x)
  }
  if (!is.data.frame(x)) {
    return(if (is.character(x)) `attributes<-`(level_values(x, "x", levels), attributes(x)) else x)
  }
  coded <- vapply(x, is_level_column, NA, levels) | names(x) %in% names
  x <- as.data.frame(x)
  x[coded] <- Map(level_values, x[coded], names(x)[coded], list(levels))
  x
}

# Numbers are their own levels. Workers check the values that they hold.
with_found_levels <- function(data) {
  if (is.null(data$outcomes)) {
    return(data)
  }
  if (is.null(data$outcomes$values)) {
    data$outcomes <- numbers_as_levels(data$value, data$response %||% "x")
  }
  if (!on_workers(data)) check_level_values(data)
  data
}

numbers_as_levels <- function(values, name) {
  values <- sort(unique(values))
  check_level_count(length(values), name)
  list(labels = make.unique(as.character(values)), values = values)
}

check_level_values <- function(data) {
  levels <- data$outcomes
  check <- check_cells(data)
  if (isTRUE(levels$shares) && !is.null(data$weights)) {
    check(data$value >= 0 & data$value <= 1, "from 0 to 1")
  } else if (isTRUE(levels$shares)) {
    check(data$value == 0 | data$value == 1, "0 or 1, or a share of the trials in `weights`")
  } else if (!is.null(levels)) {
    check(data$value %in% levels$values, paste("one of the levels", toString(levels$labels)))
  }
}

# `values` in the type of the `column` that they fill.
as_column_levels <- function(values, column, levels) {
  if (is.logical(column) && isTRUE(levels$shares)) {
    return(replace(column, TRUE, values == 1))
  }
  if (is.null(levels) || !holds_words(column)) {
    return(dressed_as(values, column))
  }
  holes <- which(is.na(text_entries(column)) & !is.na(values))
  if (is.factor(column) && !all(levels$labels %in% levels(column))) {
    labels <- union(levels$labels, levels(column))
    column <- `attributes<-`(
      match(column, labels), replace(attributes(column), "levels", list(labels))
    )
  }
  replace(column, holes, levels$labels[match(values[holes], levels$values)])
}

# A level may be given by its label.
check_level <- function(value, arg, levels) {
  if (is_text(value) && length(value) == 1 && value %in% levels$labels) {
    return(levels$values[match(value, levels$labels)])
  }
  if (is.logical(value)) value <- as.double(value)
  if (!is_number(value)) refuse_argument(value, arg, "a number, or the label of a level")
  as.double(value)
}
