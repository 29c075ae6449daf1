# Groups of rows, such as schools, and the columns that are constant within them.

# Text or IDs that are too many for labels are groups if this many rows repeat an earlier one.
least_repeats <- 10

repeats <- function(column, id) {
  values <- column_values(column)
  (id || is.character(values)) && sum(duplicated(values[!is.na(values)])) >= least_repeats
}

describe_group <- function(place, table, names) {
  values <- column_values(table[[place]])
  if (all(is.na(values))) abort("{.field {names[place]}} has no values to group the rows by.")
  list(name = names[place], labels = sorted_values(values), place = place)
}

note_groups <- function(table, groups) {
  if (length(groups) == 0) {
    return(invisible())
  }
  open <- vapply(groups, function(group) anyNA(column_values(table[[group$place]])), NA)
  note(
    "Taken as groups, which inform the other columns: {listed(unlist(pluck(groups, 'name')))}.",
    if (any(open)) "A row's missing group is not guessed."
  )
}

# Each row's group, in a column for each grouping. New groups are numbered after the known ones.
group_codes <- function(table, groups) {
  codes <- lapply(groups, function(group) {
    values <- column_values(table[[group$place]])
    match(values, union(group$labels, values), incomparables = NA)
  })
  matrix(as.double(unlist(codes)), nrow(table), length(groups))
}

# For each group, a value that one of its rows has, or NA.
group_values <- function(values, group, count = max(group, 0, na.rm = TRUE)) {
  known <- which(!is.na(values) & !is.na(group))
  replace(rep(NA_real_, count), group[known], values[known])
}

# Does each group have one value, and in too many rows for chance?
is_constant_within <- function(values, group) {
  known <- !is.na(values) & !is.na(group)
  values <- values[known]
  group <- group[known]
  agreeing <- sum((tabulate(match(values, values)) / length(values))^2)
  all(values == group_values(values, group)[group]) && sum(duplicated(group)) * log(agreeing) < -15
}

# `codes` has the columns and then the groups. For each column, the coarsest of those within which
# it is constant, or NA. Labels may group the rows too.
parent_columns <- function(codes, columns) {
  sizes <- c(label_counts(columns), rep(Inf, ncol(codes) - length(columns)))
  groupings <- which(sizes >= 5)
  counts <- vapply(groupings, function(g) length(unique(codes[, g])), 0)
  parents <- rep(NA_integer_, length(columns))
  own <- seq_along(columns)
  for (g in groupings[order(-counts)]) {
    # A few pairs of rows rule out most columns.
    later <- which(duplicated(codes[, g], NA))
    later <- later[evenly(length(later), 100)]
    differs <- codes[later, own, drop = FALSE] != codes[match(codes[later, g], codes[, g]), own]
    for (k in setdiff(which(colSums(differs, na.rm = TRUE) == 0), g)) {
      if (is_constant_within(codes[, k], codes[, g])) parents[k] <- g
    }
  }
  parents
}

# A hole takes the value that its group has here, or that was `known` from other rows.
with_group_values <- function(codes, parents, known = list()) {
  for (k in which(!is.na(parents))) {
    group <- codes[, parents[k]]
    for (values in c(known[k], list(group_values(codes[, k], group)))) {
      holes <- which(is.na(codes[, k]))
      if (!is.null(values)) codes[holes, k] <- values[group[holes]]
    }
  }
  codes
}

# The numbers from 1 of the rows' groups, where a row with none is a group of its own.
group_members <- function(group) {
  group[is.na(group)] <- -seq_len(sum(is.na(group)))
  match(group, unique(group))
}

# NA where a group has no value.
group_means <- function(values, members) {
  values <- as.matrix(values)
  means <- rowsum(values, members, na.rm = TRUE) / rowsum(1 - is.na(values), members)
  unname(replace(means, is.nan(means), NA))
}
