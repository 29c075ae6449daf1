# Kriging: regressing targets on their neighbours under a kernel (src/models/ordered/neighbours.h).
#
# *Sites* list each cell's `sheet`, its ticks `along` and `across`, and its multiple of the nugget,
# `noise`.

# The most observations that a cell is kriged from.
kriged_neighbours <- 32

# Slots that differ only in their ordered `modes` share a key. `sizes` count the used lines.
sheet_keys <- function(slots, modes, sizes) {
  keys <- 0
  for (k in rev(setdiff(seq_along(sizes), modes))) {
    keys <- keys * (sizes[[k]] + 1) + slots$index[[k]] - 1
  }
  rep_len(keys, cell_count(slots))
}

kernel_sites <- function(slots, sheets, noise) {
  ticks <- c(slots$ticks, list(0, 0))
  count <- cell_count(slots)
  list(
    sheet = as.integer(sheets), along = rep_len(as.integer(ticks[[1]]), count),
    across = rep_len(as.integer(ticks[[2]]), count), noise = rep_len(as.double(noise), count)
  )
}

site_order <- function(sites) order(sites$sheet, sites$across, sites$along, method = "radix")

# The regression of each target on some of the `sites`: its `weights`, with a column for each site,
# and its `variances`. If it is `joint`, earlier targets have columns too.
regression_on <- function(kernel, sites, targets, control, joint = FALSE) {
  for (axis in 1:2) {
    name <- c("along", "across")[axis]
    first <- min(targets[[name]], 0L)
    kernel$spans[axis] <- max(targets[[name]], kernel$spans[axis]) - first
    if (first < 0) sites[[name]] <- sites[[name]] - first
    targets[[name]] <- targets[[name]] - first
  }
  sorted <- site_order(targets)
  found <- cpp_conditionals(list(
    kernel = kernel, sites = sites, targets = lapply(targets, `[`, sorted), joint = joint,
    most = kriged_neighbours
  ), control)
  width <- length(sites$sheet) + joint * length(sorted)
  taken <- sequence(found$counts, (seq_along(sorted) - 1) * kriged_neighbours + 1)
  list(
    targets = rep(sorted, found$counts), places = found$places[taken] + 1L,
    slopes = found$slopes[taken],
    variances = replace(found$variances, sorted, found$variances), sorted = sorted, width = width
  )
}

# Each target's sum of its slopes times the rows of `values`, which are those of the given `places`.
regressed <- function(regression, values, places = seq_len(regression$width)) {
  weights <- Matrix::sparseMatrix(
    regression$targets, match(regression$places, places), x = regression$slopes,
    dims = c(length(regression$sorted), length(places)), repr = "T", check = FALSE
  )
  Matrix::as.matrix(weights %*% values)
}

# A function that draws the errors of a joint regression, a column for each draw.
error_drawer <- function(regression) {
  count <- length(regression$sorted)
  earlier <- which(regression$places > regression$width - count)
  turn <- order(regression$sorted)
  steps <- Matrix::sparseMatrix(
    c(seq_len(count), turn[regression$targets[earlier]]),
    c(seq_len(count), regression$places[earlier] - regression$width + count),
    x = c(rep(1, count), -regression$slopes[earlier]), dims = c(count, count), triangular = TRUE
  )
  spreads <- sqrt(regression$variances[regression$sorted])
  function(draws) {
    normals <- matrix(spreads * stats::rnorm(count * draws), count)
    Matrix::as.matrix(Matrix::solve(steps, normals))[turn, , drop = FALSE]
  }
}
