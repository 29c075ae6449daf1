# Covariates of rows or columns, from a data frame to an axis's matrix of `covariates`. That has a
# row for each position on the axis, and the `coding` lets new rows be coded the same way.

# `id` names the ID column of a long table, and is NULL for a matrix.
with_covariates <- function(axis, table, id, arg, coding = NULL) {
  if (is.null(table) && is.null(coding)) {
    return(axis)
  }
  if (is.matrix(table)) table <- as.data.frame(true_values(table))
  table <- true_columns(table)
  if (is.null(id) && is.data.frame(table)) table <- keyed_by_names(table, axis, arg, coding)
  check_covariate_memory(axis$size, 1)
  places <- rep(NA_integer_, axis$size)
  if (!is.null(table)) {
    check_columns(table, c(id, names(coding) %||% names(table)), arg)
    if (is.null(coding) && !identical(id, names(table)[1])) note_id_column(table, arg)
    if (!is.null(id)) {
      encoded <- encode_ids(table[[id]], id)
      axis <- with_new_ids(axis, encoded, id, arg)
      table <- without_unnamed(table, encoded$code, arg)
    } else {
      warn_unsplit(table, arg)
    }
    places <- covariate_places(axis, table, id, arg)
    table <- as.list(table)[setdiff(names(table), id)]
  }
  axis$coding <- coding %||% Filter(Negate(is.null), Map(covariate_coding, table, names(table)))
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
  keys <- which(vapply(table, is_key, NA) & !names(table) %in% names(coding))
  if (length(keys) == 0 || nrow(table) <= 2 || .row_names_info(table) > 0) {
    return(table)
  }
  key <- Find(function(k) any(table[[k]] %in% axis$labels), keys)
  if (is.null(key)) {
    abort(
      "{.field {names(table)[keys[1]]}} in {.arg {arg}} holds IDs that the data lack.",
      "Make the IDs the data's row or column names, or leave it out to match by position."
    )
  }
  `rownames<-`(as.data.frame(table)[-key], as.character(table[[key]]))
}

is_key <- function(values) is_text(values) && !anyDuplicated(values)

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
    if (nrow(table) != axis$size) {
      abort(
        "{.arg {arg}} needs {axis$size} row{?s}, or row names that match the data's names.",
        "It has {nrow(table)}. If it came from a file, check for blank rows and title rows."
      )
    }
    return(seq_len(axis$size))
  }
  labels <- if (is.null(id)) rownames(table) else id_labels(table[[id]], id)
  twice <- labels[duplicated(labels, NA)]
  if (length(twice) > 0) abort("{.arg {arg}} describes {.val {twice[1]}} twice. Keep one row.")
  places <- match(axis$labels, labels)
  if (all(is.na(places))) abort("No row name of {.arg {arg}} is a name in the data.")
  places
}

covariate_coding <- function(values, name) {
  if (all(is.na(values))) {
    note("Left out the covariate {.field {name}}: it is empty.")
    return(NULL)
  }
  if (!is_text(values)) {
    description <- describe(covariate_numbers(values, name), qb_control())
    return(list(
      centre = description$mean, scale = positive_scale(description$sd), gaps = anyNA(values),
      measure = measure_of(values) %||% double()
    ))
  }
  levels <- unique(stats::na.omit(text_entries(values)))
  check_labels(values, name)
  if (is.character(values) && length(levels) > 12) refuse_text_numbers(values, name)
  if (length(levels) <= 100 && length(levels) < length(values)) {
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
