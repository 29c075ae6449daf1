# What the uncertain cone of an NMF adds to the entries of its factors: see R/engine-nmf-cone.R.
#
# A tilt t of facet k adds t[l] times loading l to loading k, and takes t[l] times profile k from
# profile l. That profile is then scaled back to its sum, and its loading makes up for it.

entry_variances <- function(posterior, k) {
  side <- posterior$modes[[k]]
  variances <- side$marginal %||% side$covariance
  cone <- posterior$cone
  for (facet in seq_len(if (is.null(cone)) 0 else factor_count(posterior))) {
    tilts <- if (is.null(cone$rough)) cone$covariances[, , facet] else diag(cone$rough[, facet])
    means <- side$factors
    if (k == 1) {
      variances[facet, ] <- variances[facet, ] + colSums(means * tilts %*% means)
      variances <- variances + diag(tilts) * (means * relative_sums(posterior, facet))^2
    } else {
      gaps <- means * relative_sums(posterior, facet) - rep(means[facet, ], each = nrow(means))
      variances <- variances + diag(tilts) * gaps^2
    }
  }
  variances
}

# The sum of a facet's own profile, over that of each.
relative_sums <- function(posterior, facet) {
  sums <- colSums(factor_means(posterior, 2))
  shares_of(rep(sums[facet], length(sums)), sums)
}

# Mode k's factors at the other end of an open cone, with the profiles' sums unchanged.
other_factors <- function(posterior, k) {
  map <- posterior$cone$other
  sums <- colSums(factor_means(posterior, 2))
  map <- map * rep(drop(solve(map, sums)) / sums, each = nrow(map))
  factors <- posterior$modes[[k]]$factors
  pmax(if (k == 1) crossprod(map, factors) else solve(map, factors), 0)
}

# Could a profile be a tenth different, by the sum of its entries?
is_open <- function(posterior) {
  profiles <- posterior$modes[[2]]$factors
  length(posterior$cone$other) > 0 &&
    any(rowSums(abs(other_factors(posterior, 2) - profiles)) > 0.1 * rowSums(profiles))
}
