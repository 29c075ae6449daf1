# The columns of a table to impute: what each holds, and its values as numbers and back.
#
# A column's description has its `name` and `place`, and either `labels`, which may be `ordered`, or
# a `centre`, a `scale`, the `range` of its fillings, whether they are `whole`, and the `reach` past
# which a value is an outlier. With a `knee` it is on a log scale (R/imputer-logs.R). Its *codes*
# are standardised numbers or the numbers of its labels, with NA for a hole.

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
    return(c(list(name = name), describe_labels(column, distinct)))
  }
  c(list(name = name, measure = measure_of(column)), describe_numbers(values, bounds, name))
}

# A matrix of numbers, such as a Surv() response, informs by each `part` that varies, and is not
# filled.
describe_parts <- function(column, name, place) {
  if (NCOL(column) < 2 || !is.numeric(unclass(column))) {
    return(NULL)
  }
  parts <- lapply(seq_len(ncol(column)), function(part) {
    described <- describe_column(unclass(column)[, part], name, NULL)
    if (length(described$labels) != 1) {
      c(described, if (!is.null(described)) list(part = part, place = place))
    }
  })
  Filter(length, parts)
}

# Numbers that stand for labels: there are only two of them, or each has a label.
is_coded <- function(column, distinct) {
  length(distinct) <= 2 || all(distinct %in% attr(column, "labels", exact = TRUE))
}

describe_labels <- function(column, distinct) {
  if (!is.ordered(column)) {
    return(list(labels = sorted_values(distinct)))
  }
  list(labels = intersect(level_entries(column), distinct), ordered = TRUE)
}

describe_numbers <- function(values, bounds, name, knee = NULL) {
  if (!is.null(bounds)) {
    inside <- is.na(values) | values >= bounds[1] & values <= bounds[2]
    check_values(values, name, row_text)(inside, paste("within", bounds[1], "and", bounds[2]))
  }
  values <- values[!is.na(values)]
  bent <- on_log_scale(values, knee)
  middle <- stats::median(bent)
  reach <- outlier_reach(abs(bent - middle))
  values <- values[abs(bent - middle) <= reach]
  bent <- bent[abs(bent - middle) <= reach]
  unit <- positive_scale(max(abs(bent - middle)))
  whole <- all(values %% 1 == 0)
  range <- bounds %||% range(values)
  list(
    middle = middle, reach = reach, centre = mean(bent), whole = whole, knee = knee,
    scale = unit * positive_scale(sqrt(mean(((bent - mean(bent)) / unit)^2))),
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

# The `columns` to model; the `constants`, which say nothing of the others and fill themselves; and
# the `groups`, which inform the others and are not filled.
split_columns <- function(table, bounds, group) {
  names <- names(table) %||% as.character(seq_along(table))
  bounds <- lapply(names, function(name) bounds[[name]])
  ids <- id_columns(table) & lengths(bounds) == 0
  described <- vector("list", length(table))
  named <- names %in% group
  described[!named] <- Map(
    describe_column, as.list(table)[!named], names[!named], bounds[!named], ids[!named]
  )
  used <- lengths(described) > 0
  if (!any(used)) abort("The table has no column of numbers, dates or labels to fill.", file_hint)
  grouping <- named
  if (is.null(group)) grouping[!used] <- unlist(Map(repeats, as.list(table)[!used], ids[!used]))
  parts <- Map(describe_parts, as.list(table), names, seq_along(table))
  left <- !used & !grouping & lengths(parts) == 0
  if (any(left)) {
    note(
      "Left as they are, as IDs, free text, lists or empty columns: {listed(names[left])}.",
      "They inform no other column."
    )
  }
  columns <- unname(c(Map(c, described[used], place = which(used)), unlist(parts, FALSE)))
  constant <- label_counts(columns) == 1
  if (all(constant)) constant[] <- FALSE
  list(
    columns = columns[!constant], constants = columns[constant],
    groups = lapply(which(grouping), describe_group, table, names)
  )
}

# Labels as text, or numbers in the unit that the description has.
described_values <- function(column, description) {
  if (!is.null(description$part)) column <- unclass(column)[, description$part]
  values <- column_values(in_unit_of(column, description$measure, description$name))
  if (all(is.na(values))) {
    return(rep(NA_real_, NROW(column)))
  }
  if (!is.null(description$labels)) {
    return(values)
  }
  if (!is.numeric(values)) values <- as_numbers(values, description$name)
  check_finite(values, description$name)
}

# An outlier is coded as a hole, and so is a label that training never saw.
encoded <- function(values, description) {
  if (!is.null(description$labels)) {
    return(as.double(match(values, description$labels)))
  }
  values <- on_log_scale(values, description$knee)
  values[abs(values - description$middle) > description$reach] <- NA
  (values - description$centre) / description$scale
}

table_codes <- function(table, columns) {
  codes <- lapply(columns, function(column) {
    encoded(described_values(table[[column$place]], column), column)
  })
  matrix(as.double(unlist(codes)), nrow(table), length(columns))
}

label_counts <- function(columns) lengths(pluck(columns, "labels"))

# The possible values that are nearest to some codes. The code of a value that was `seen` gives that
# very value, with no rounding error.
decoded <- function(codes, description, seen = NULL) {
  if (!is.null(description$labels)) {
    return(description$labels[codes])
  }
  values <- off_log_scale(description$centre + description$scale * codes, description$knee)
  values <- bounded(values, description$range)
  if (description$whole) {
    return(round(values))
  }
  donors <- match(codes, encoded(as.double(seen), description))
  replace(values, !is.na(donors), seen[donors[!is.na(donors)]])
}
