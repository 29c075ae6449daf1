# Small tools that every layer uses.

`%||%` <- function(x, y) if (is.null(x)) y else x

pluck <- function(items, ...) lapply(items, `[[`, c(...))

evenly <- function(size, most) unique(round(seq(1, size, length.out = min(size, most))))

shares_of <- function(parts, whole) parts / pmax(whole, .Machine$double.xmin)

bounded <- function(values, bounds) {
  if (is.null(bounds)) values else pmin(pmax(values, bounds[1]), bounds[2])
}

# Gauss-Hermite quadrature for a standard normal, by Golub and Welsch's method.
hermite_rule <- function(size) {
  jacobi <- matrix(0, size, size)
  jacobi[cbind(2:size, 2:size - 1)] <- sqrt(seq_len(size - 1))
  spectrum <- eigen(jacobi, symmetric = TRUE)
  list(nodes = round(spectrum$values, 12), weights = spectrum$vectors[1, ]^2)
}

# Of the values alone, and without a second copy of them all.
fingerprint <- function(vectors) {
  unname(vapply(vectors, function(values) digest::digest(c(unname(values)), "spookyhash"), ""))
}
