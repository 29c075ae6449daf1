# Covariates of rows or columns, from a data frame to an axis's matrix of `covariates`. That has a
# row for each position on the axis, and the `coding` lets new rows be coded the same way.

# `id` names the ID column of a long table, and is NULL for a matrix.
with_covariates <- function(axis, table, id, arg, coding = NULL) {
  if (is.null(table) && is.null(coding)) {
    return(axis)
  }
  if (is.matrix(table)) table <- as.data.frame(true_values(table))
  table <- true_columns(table)
  check_covariate_memory(axis$size, 1)
  places <- rep(NA_integer_, axis$size)
  if (!is.null(table)) {
    check_columns(table, c(id, names(coding) %||% names(table)), arg)
    if (!is.null(id)) {
      encoded <- encode_ids(table[[id]], id)
      axis <- with_new_ids(axis, encoded, id, arg)
      table <- without_unnamed(table, encoded$code, arg)
    } else {
      warn_unsplit(table, arg)
      table <- keyed_by_names(table, axis, arg, coding)
    }
    places <- covariate_places(axis, table, id, arg)
  }
  axis$coding <- coding %||% covariate_codings(table, places, id, arg)
  check_covariate_memory(axis$size, sum(vapply(axis$coding, coded_width, 0)))
  columns <- Map(
    function(spec, name) code_covariate((table[[name]] %||% NA)[places], spec, name), axis$coding,
    names(axis$coding)
  )
  axis$covariates <- matrix(as.double(unlist(columns, use.names = FALSE)), axis$size)
  axis$described <- which(!is.na(places))
  axis
}

coded_width <- function(spec) if (is.null(spec$levels)) 1 + spec$gaps else length(spec$levels)

# The fit also holds the cross-products of the coded columns.
check_covariate_memory <- function(size, width) {
  check_memory(3 * width * (size + width), "Coding the covariates", "Use fewer of them")
}

without_unnamed <- function(table, code, arg) {
  if (!anyNA(code)) {
    return(table)
  }
  note("Dropped {sum(is.na(code))} row{?s} of {.arg {arg}} with no ID.")
  table[!is.na(code), , drop = FALSE]
}

# A column of distinct labels is the key to a matrix's names. Without such names it could only be
# matched by position, which its order may belie.
keyed_by_names <- function(table, axis, arg, coding) {
  if (nrow(table) <= 2 || .row_names_info(table) > 0) {
    return(table)
  }
  blank <- is_blank_row(table)
  records <- as.data.frame(table)
  if (any(blank)) records <- records[!blank, , drop = FALSE]
  free <- !names(table) %in% names(coding)
  keys <- which(vapply(records, is_key, NA) & free)
  key <- Find(function(k) any(records[[k]] %in% axis$labels), keys) %||%
    Find(function(k) is_number_key(records[[k]], axis), rev(which(id_columns(records) & free)))
  if (!is.null(key)) {
    return(`rownames<-`(records[-key], id_labels(records[[key]], names(table)[key])))
  }
  for (k in keys) check_labels(table[[k]], names(table)[k])
  if (length(keys) > 0) {
    abort(
      "{.field {names(table)[keys[1]]}} in {.arg {arg}} holds IDs that the data lack.",
      "Make the IDs the data's row or column names, or leave it out to match by position."
    )
  }
  table
}

# A few numbers may be among the names by chance.
is_number_key <- function(values, axis) {
  !anyNA(values) && !anyDuplicated(values) &&
    isTRUE(mean(axis$labels %in% id_labels(values, "An ID")) >= 0.5)
}

is_key <- function(values) is_text(values) && !anyDuplicated(values) && !any(is_hole(values))

# An ID with covariates and no observations joins the axis.
with_new_ids <- function(axis, encoded, id, arg) {
  encoded <- drop_unused_ids(encoded)
  if (axis$size == 0) {
    return(replace(axis, c("size", "labels", "ids"), long_axis(encoded, id)))
  }
  new <- !encoded$labels %in% axis$labels
  warn_twin_labels(encoded$labels[new], id, axis$labels)
  if (all(new)) {
    abort(
      "No {.field {id}} in {.arg {arg}} is in the data. It has {.val {encoded$labels[1]}}.",
      file_hint
    )
  }
  plain_numbers <- is.vector(axis$ids, "numeric") && is.vector(encoded$ids, "numeric")
  joins <- plain_numbers || identical(class(axis$ids), class(encoded$ids))
  axis$labels <- c(axis$labels, encoded$labels[new])
  if (any(new)) axis$ids <- if (joins) c(axis$ids, encoded$ids[new]) else axis$labels
  axis$size <- length(axis$labels)
  axis
}

# The table's row for each position on the axis.
covariate_places <- function(axis, table, id, arg) {
  if (is.null(id) && (is.null(axis$labels) || .row_names_info(table) < 0)) {
    return(places_by_position(axis, table, arg))
  }
  labels <- if (is.null(id)) rownames(table) else id_labels(table[[id]], id)
  twice <- labels[duplicated(labels, NA)]
  if (length(twice) > 0) abort("{.arg {arg}} describes {.val {twice[1]}} twice. Keep one row.")
  places <- match(axis$labels, labels)
  if (all(is.na(places))) abort("No row name of {.arg {arg}} is a name in the data.")
  places
}

# Either table may have blank rows that the other lacks.
places_by_position <- function(axis, table, arg) {
  records <- which(!is_blank_row(table))
  if (nrow(table) >= axis$size && all(records <= axis$size)) {
    return(replace(seq_len(axis$size), intersect(axis$blank, which(is_blank_row(table))), NA))
  }
  lines <- setdiff(seq_len(axis$size), axis$blank)
  if (nrow(table) == length(lines)) records <- seq_along(lines)
  if (length(records) != length(lines)) {
    abort(
      "{.arg {arg}} needs {length(lines)} row{?s}, or row names that match the data's names.",
      "It has {nrow(table)}. If it came from a file, check for blank rows and title rows."
    )
  }
  replace(rep(NA_integer_, axis$size), lines, records)
}

# Only the rows that describe a line are read, so the fit holds nothing of the others.
covariate_codings <- function(table, places, id, arg) {
  rows <- which(tabulate(places, nrow(table)) > 0)
  ids <- id_columns(table)
  # An ID that repeats numbers some groups.
  groups <- replace(ids, ids, vapply(as.list(table)[ids], anyDuplicated, 0, NA) > 0)
  read <- !names(table) %in% id
  note_id_columns(names(table)[read & ids & !groups], arg)
  read <- read & (!ids | groups)
  columns <- lapply(as.list(table)[read], `[`, rows)
  check_covariate_memory(length(places), sum(vapply(columns, least_width, 0)))
  codings <- Map(covariate_coding, columns, names(columns), groups[read], list(row_locator(rows)))
  Filter(Negate(is.null), codings)
}

# No more columns than the coding will have, and quick to find, so that a refusal comes at once.
least_width <- function(values) {
  if (!is_text(values)) {
    return(is.numeric(values) && any(values != values[1], na.rm = TRUE))
  }
  present <- if (is.factor(values)) levels(values)[unique(as.integer(values))] else unique(values)
  count <- sum(!is.na(unique(text_entries(present))))
  if (count > 1 && are_few_levels(count, values)) count else 0
}

are_few_levels <- function(count, values) count <= 100 && count < length(values)

covariate_coding <- function(values, name, numbers_groups, locate) {
  holes <- is_hole(values)
  if (all(holes) || !any(holes) && length(values) > 1 && length(unique(values)) == 1) {
    note("Left out the covariate {.field {name}}: it is {if (all(holes)) 'empty' else 'constant'}.")
    return(NULL)
  }
  if (is_text(values) || numbers_groups) {
    return(label_coding(values, name, locate))
  }
  description <- describe(covariate_numbers(values, name), qb_control())
  list(
    centre = description$mean, scale = positive_scale(description$sd), gaps = anyNA(values),
    measure = measure_of(values) %||% double()
  )
}

label_coding <- function(values, name, locate) {
  levels <- unique(stats::na.omit(text_entries(values)))
  check_labels(values, name, locate)
  if (is.character(values) && length(levels) > few_labels) refuse_text_numbers(values, name)
  if (are_few_levels(length(levels), values)) {
    return(list(levels = levels))
  }
  note("Left out the covariate {.field {name}}: it has {length(levels)} different labels.")
  NULL
}

covariate_numbers <- function(values, name) {
  if (inherits(values, c("Date", "POSIXt", "difftime"))) values <- as.double(values)
  check_finite(as_numbers(values, name), name)
}

# A gap takes the mean, and is flagged. A missing or new label has none of the levels.
code_covariate <- function(values, spec, name) {
  if (!is.null(spec$levels)) {
    return(outer(match(text_entries(values), spec$levels, 0), seq_along(spec$levels), `==`))
  }
  # A fit in format 1 did not keep its covariates' units.
  if (!is.null(spec$measure)) values <- in_unit_of(values, spec$measure, name)
  values <- (covariate_numbers(values, name) - spec$centre) / spec$scale
  cbind(replace(values, is.na(values), 0), if (spec$gaps) is.na(values))
}

covariates_at <- function(axis, positions) {
  axis$covariates[positions, , drop = FALSE] %||% matrix(0, length(positions), 0)
}
