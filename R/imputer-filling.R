# Putting values into a table's holes, so that its types and attributes are kept.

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

# A table for each column of `fillings`, which are the codes of all that the `codes` of some `rows`
# lack, column by column. Only true holes are filled: outliers stay. `trained` has each column's
# values in other rows that may have been donors.
filled_tables <- function(table, columns, codes, rows, fillings, trained) {
  tables <- rep(list(unclass(table)), ncol(fillings))
  starts <- cumsum(c(0, colSums(is.na(codes))))
  for (k in which(diff(starts) > 0 & lengths(pluck(columns, "part")) == 0)) {
    column <- table[[columns[[k]]$place]]
    values <- described_values(column, columns[[k]])
    lacking <- rows[is.na(codes[, k])]
    empty <- which(is.na(values[lacking]))
    seen <- if (is.numeric(values)) c(values, unlist(trained[k]))
    filled <- decoded(c(fillings[starts[k] + empty, ]), columns[[k]], seen)
    for (m in seq_along(tables)) {
      own <- filled[(m - 1) * length(empty) + seq_along(empty)]
      tables[[m]][[columns[[k]]$place]] <- filled_column(column, lacking[empty], own, columns[[k]])
    }
  }
  lapply(tables, function(filled) refilled_copy(`class<-`(filled, class(table))))
}
