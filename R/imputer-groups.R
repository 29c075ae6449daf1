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

# For each column that is constant within groups: its ridge regression on the groups' means of the
# other `filled` values, which no single row would reveal.
between_regressions <- function(codes, filled, parents, layout) {
  lapply(which(!is.na(parents)), function(k) {
    known <- which(!is.na(codes[, k]) & !is.na(codes[, parents[k]]))
    members <- group_members(codes[known, parents[k]])
    others <- setdiff(normal_places(layout), which(layout$column %in% c(k, parents[k])))
    means <- group_means(filled[known, , drop = FALSE], members)
    x <- cbind(1, means[, others, drop = FALSE])
    ridge <- c(0, matrixStats::colVars(x)[-1]) * ncol(x)^2 / nrow(x) + 1e-6
    if (nrow(x) < 2 * ncol(x)) {
      return(NULL)
    }
    list(
      column = k, parent = parents[k], others = others, size = stats::median(tabulate(members)),
      slopes = solve(crossprod(x) + diag(ridge, ncol(x)), crossprod(x, means[, layout$column == k]))
    )
  })
}

# The means of a group with far fewer rows than usual are too noisy for those slopes.
with_between_guesses <- function(regressions, codes, filled, layout) {
  for (fit in Filter(length, regressions)) {
    members <- group_members(codes[, fit$parent])
    rows <- which(is.na(codes[, fit$column]) & tabulate(members)[members] >= fit$size / 2)
    guesses <- cbind(1, group_means(filled[, fit$others, drop = FALSE], members)) %*% fit$slopes
    filled[rows, layout$column == fit$column] <- guesses[members[rows], ]
  }
  filled
}
