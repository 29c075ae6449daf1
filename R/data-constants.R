# Finding the constant columns of a matrix. R/engine-constants.R sets them aside.

# NULL if there is none, or if no column varies. The rest of a sparse matrix is zeros.
constant_columns <- function(x) {
  if (nrow(x) < 5) {
    return(NULL)
  }
  open <- agreeing_columns(x)
  if (length(open) == 0) {
    return(NULL)
  }
  ends <- if (is_sparse(x)) {
    matrixStats::colRanges(stored_ends(x, open), na.rm = TRUE)
  } else {
    matrixStats::colRanges(x, cols = open, na.rm = TRUE)
  }
  same <- ends[, 1] == ends[, 2]
  places <- open[same]
  varying <- setdiff(seq_len(ncol(x)), open[ends[, 1] >= ends[, 2]])
  sure <- if (length(places) > 0 && length(varying) > 0) {
    is_constant_in_matrix(x, places, varying)
  }
  if (any(sure)) list(places = places[sure], values = unname(ends[same, 1][sure]))
}

# A quick screen, which leaves the columns that may be constant or empty.
agreeing_columns <- function(x) {
  if (is_sparse(x)) {
    known <- diff(if (anyNA(x@x)) c(0, cumsum(!is.na(x@x)))[x@p + 1] else x@p)
    return(which(known == 0 | diff(x@p) == nrow(x)))
  }
  ends <- matrixStats::colRanges(x, rows = evenly(nrow(x), 8), na.rm = TRUE)
  unname(which(ends[, 1] >= ends[, 2]))
}

# A column of the least and the greatest value, for some columns of a sparse matrix.
stored_ends <- function(x, columns) {
  ends <- matrix(0, 2, length(columns))
  stored <- diff(x@p)[columns] > 0
  ends[, stored] <- vapply(columns[stored], function(j) {
    values <- x@x[x@p[j] + seq_len(x@p[j + 1] - x@p[j])]
    values <- c(values[!is.na(values)], if (length(values) < nrow(x)) 0)
    if (length(values) > 0) range(values) else c(NA_real_, NA_real_)
  }, c(0, 0))
  ends
}

is_constant_in_matrix <- function(x, places, varying) {
  if (!anyNA(x)) {
    return(rep(TRUE, length(places)))
  }
  holes <- is.na(x)
  counts <- nrow(x) - unname(Matrix::colSums(holes[, places, drop = FALSE]))
  others <- lapply(varying[evenly(length(varying), 20)], function(j) stats::na.omit(x[, j]))
  is_surely_constant(counts, sum(Matrix::rowSums(holes) < ncol(x)), ncol(x), others)
}

# As constant_columns(), where only the `cells` of a matrix of the `sizes` are observed.
constant_stored_columns <- function(cells, sizes) {
  # Counting by line would cost more than the cells themselves.
  if (max(sizes) > length(cells$value)) {
    return(NULL)
  }
  counts <- tabulate(cells$index[[2]], sizes[2])
  rows <- sum(tabulate(cells$index[[1]], sizes[1]) > 0)
  if (max(0, counts) < max(5, rows / 2)) {
    return(NULL)
  }
  last <- replace(double(sizes[2]), cells$index[[2]], cells$value)
  varies <- tabulate(cells$index[[2]][cells$value != last[cells$index[[2]]]], sizes[2]) > 0
  places <- which(!varies & counts >= rows / 2)
  if (length(places) == 0 || !any(varies)) {
    return(NULL)
  }
  others <- lapply(
    which(varies)[evenly(sum(varies), 20)], function(j) cells$value[cells$index[[2]] == j]
  )
  places <- places[is_surely_constant(counts[places], rows, sizes[2], others)]
  if (length(places) > 0) list(places = places, values = last[places])
}

# A few equal ratings make no constant. A column with holes must be mostly observed, and agree for
# longer than any of so many `columns` would by chance, if it had the ties of the `others`.
is_surely_constant <- function(counts, rows, columns, others) {
  commonest <- function(values) max(tabulate(match(values, values))) / length(values)
  chance <- columns * mean(vapply(others, commonest, 0))^(counts - 1)
  counts >= 5 & (counts == rows | counts >= rows / 2 & chance < 0.01)
}
