# Giving a user's table back as it came.

# A data.table's indices, and perhaps its key, speak of the values that it had.
refilled_copy <- function(table) {
  table <- own_copy(table)
  # Any assignment makes dplyr find its groups again.
  if (inherits(table, "grouped_df")) table[[1]] <- table[[1]]
  if (inherits(table, "data.table")) {
    data.table::setindex(table, NULL)
    key <- unname(as.list(table)[data.table::key(table)])
    if (length(key) > 0 && is.unsorted(do.call(order, c(key, method = "radix")))) {
      data.table::setkey(table, NULL)
    }
  }
  table
}

# Gives doubles the attributes of a `column`, less those that belong to another type.
dressed_as <- function(values, column) {
  kept <- attributes(column)
  if (!is.double(column) || inherits(column, "integer64")) kept[c("class", "levels")] <- NULL
  `attributes<-`(values, kept)
}

# A data.table can be changed in place, so none may be shared with the user.
own_copy <- function(x) if (inherits(x, "data.table")) data.table::copy(x) else x
