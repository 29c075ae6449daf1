# The columns of a table to impute: what each holds, and its values as numbers and back.
#
# A column's description has its `name` and `place`, and either `labels`, or a `centre`, a `scale`,
# the `range` of its fillings, whether they are `whole`, and the `reach` past which a value is an
# outlier. Its *codes* are standardised numbers or the numbers of its labels, with NA for a hole.

most_labels <- 50

# Labels as text, and anything else as doubles. NULL for what can be neither.
column_values <- function(column) {
  column <- true_values(column)
  if (inherits(column, "POSIXlt")) column <- as.POSIXct(column)
  if (NCOL(column) != 1 || !typeof(column) %in% c("logical", "integer", "double", "character")) {
    return(NULL)
  }
  if (!is_text(column)) {
    return(as.double(column))
  }
  if (is.factor(column)) {
    return(level_entries(column)[as.integer(column)])
  }
  text_entries(column)
}

# A level that addNA() made is a label like any other.
level_entries <- function(column) {
  replace(text_entries(levels(column)), is.na(levels(column)), "<NA>")
}

has_many_labels <- function(values, distinct) {
  length(distinct) > min(most_labels, max(sum(!is.na(values)) / 2, 4))
}

# NULL for a column that passes through. An `id` that repeats numbers groups, and so is labels.
describe_column <- function(column, name, bounds, id = FALSE) {
  check_labels(column, name)
  values <- column_values(column)
  distinct <- unique(values[!is.na(values)])
  labelled <- is.character(values) || id
  unique_id <- id && !anyDuplicated(values, NA)
  if (any(length(distinct) == 0, unique_id, labelled && has_many_labels(values, distinct))) {
    return(NULL)
  }
  if (is.numeric(values)) check_finite(values, name)
  if (labelled || is.null(bounds) && is_coded(column, distinct)) {
    if (!is.null(bounds)) abort("{.field {name}} holds labels, so it takes no {.arg bounds}.")
    return(list(name = name, labels = sorted_values(distinct)))
  }
  c(list(name = name, measure = measure_of(column)), describe_numbers(values, bounds, name))
}

# Numbers that stand for labels: there are only two of them, or each has a label.
is_coded <- function(column, distinct) {
  length(distinct) <= 2 || all(distinct %in% attr(column, "labels", exact = TRUE))
}

describe_numbers <- function(values, bounds, name) {
  if (!is.null(bounds)) {
    inside <- is.na(values) | values >= bounds[1] & values <= bounds[2]
    check_values(values, name, row_text)(inside, paste("within", bounds[1], "and", bounds[2]))
  }
  values <- values[!is.na(values)]
  middle <- stats::median(values)
  reach <- outlier_reach(abs(values - middle))
  values <- values[abs(values - middle) <= reach]
  unit <- positive_scale(max(abs(values - middle)))
  whole <- all(values %% 1 == 0)
  range <- bounds %||% range(values)
  list(
    middle = middle, reach = reach, centre = mean(values), whole = whole,
    scale = unit * positive_scale(sqrt(mean(((values - mean(values)) / unit)^2))),
    range = if (whole) c(ceiling(range[1]), floor(range[2])) else range
  )
}

# A few values are outliers if they lie ten times as far from the median as all the others do. A
# long tail has no such gap.
outlier_reach <- function(distances) {
  count <- length(distances)
  if (count < 10) {
    return(Inf)
  }
  most <- ceiling(count / 50)
  far <- sort(utils::tail(sort(distances, partial = count - most), most + 1))
  gap <- which(far[-1] > 10 * far[-length(far)] & far[-length(far)] > 0)[1]
  10 * positive_scale(far[if (is.na(gap)) length(far) else gap], Inf)
}

describe_columns <- function(table, bounds) {
  names <- names(table) %||% as.character(seq_along(table))
  bounds <- lapply(names, function(name) bounds[[name]])
  columns <- Map(describe_column, table, names, bounds, id_columns(table) & lengths(bounds) == 0)
  used <- lengths(columns) > 0
  if (!any(used)) abort("The table has no column of numbers, dates or labels to fill.", file_hint)
  if (!all(used)) {
    note(
      "Left as they are, as IDs, free text, lists or empty columns: {listed(names[!used])}."
    )
  }
  unname(Map(c, columns[used], place = which(used)))
}

# The `columns` to model, and the `constants`, which say nothing of the others and fill themselves.
split_columns <- function(table, bounds) {
  columns <- describe_columns(table, bounds)
  constant <- label_counts(columns) == 1
  if (all(constant)) constant[] <- FALSE
  list(columns = columns[!constant], constants = columns[constant])
}

# An outlier is coded as a hole, and so is a label that training never saw.
column_codes <- function(column, description) {
  values <- column_values(in_unit_of(column, description$measure, description$name))
  if (all(is.na(values))) {
    return(rep(NA_real_, NROW(column)))
  }
  if (!is.null(description$labels)) {
    return(as.double(match(values, description$labels)))
  }
  if (!is.numeric(values)) values <- as_numbers(values, description$name)
  values[abs(check_finite(values, description$name) - description$middle) > description$reach] <- NA
  (values - description$centre) / description$scale
}

table_codes <- function(table, columns) {
  codes <- lapply(columns, function(column) column_codes(table[[column$place]], column))
  matrix(unlist(codes), nrow(table), length(columns))
}

label_counts <- function(columns) lengths(pluck(columns, "labels"))

# The possible values that are nearest to some codes.
decoded <- function(codes, description) {
  if (!is.null(description$labels)) {
    return(description$labels[codes])
  }
  values <- bounded(description$centre + description$scale * codes, description$range)
  if (description$whole) round(values) else values
}

# The column with `values` in its `holes`, and all else as it was.
filled_column <- function(column, holes, values, description) {
  if (length(holes) == 0) {
    return(column)
  }
  if (is_text(column)) {
    return(filled_text(column, holes, as.character(values)))
  }
  if (inherits(column, "POSIXlt")) {
    return(as.POSIXlt(filled_column(as.POSIXct(column), holes, values, description)))
  }
  if (inherits(column, "integer64")) {
    return(replace(column, holes, getExportedValue("bit64", "as.integer64")(values)))
  }
  if (inherits(column, c("difftime", "units"))) {
    values <- as.double(
      in_unit_of(dressed_as(values, description$measure), column, description$name)
    )
  }
  plain <- as.vector(unclass(column))
  # Bounds may take an integer column past its type.
  kept <- suppressWarnings(as.vector(values, typeof(plain)))
  plain[holes] <- if (isTRUE(all(kept == values))) kept else values
  `attributes<-`(plain, attributes(column))
}

filled_text <- function(column, holes, labels) {
  if (is.factor(column)) {
    attr(column, "levels") <- c(levels(column), setdiff(labels, level_entries(column)))
    codes <- replace(as.integer(column), holes, match(labels, level_entries(column)))
    return(`attributes<-`(codes, attributes(column)))
  }
  spellings <- c(unique(c(column)), unique(labels))
  replace(column, holes, spellings[match(labels, text_entries(spellings))])
}

with_constants_filled <- function(table, constants, rows) {
  for (constant in constants) {
    column <- table[[constant$place]]
    holes <- rows[is.na(column_values(column)[rows])]
    values <- rep(constant$labels, length(holes))
    table[[constant$place]] <- filled_column(column, holes, values, constant)
  }
  table
}

# A function that fills the `table`, given the codes of all that the `codes` of some of its `rows`
# lack, column by column. Only true holes are filled: outliers stay.
table_filler <- function(table, columns, codes, rows) {
  lacking <- lapply(seq_along(columns), function(k) rows[is.na(codes[, k])])
  starts <- cumsum(c(0, lengths(lacking)))
  empty <- Map(function(column, rows) {
    which(is.na(column_values(table[[column$place]])[rows]))
  }, columns, lacking)
  function(fillings) {
    filled <- table
    for (k in which(lengths(empty) > 0)) {
      column <- columns[[k]]
      values <- decoded(fillings[starts[k] + empty[[k]]], column)
      filled[[column$place]] <- filled_column(
        filled[[column$place]], lacking[[k]][empty[[k]]], values, column
      )
    }
    refilled_copy(filled)
  }
}
