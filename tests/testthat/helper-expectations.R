# Comparisons that keep their meaning for small numbers.

# Every entry is within `tolerance` units of its expected value. By default the unit is that value,
# so a small entry cannot hide beside a large one, as it does in expect_equal()'s mean difference.
expect_close <- function(object, expected, tolerance, unit = expected) {
  label <- deparse1(substitute(object))
  if (length(object) == 0 || length(object) != length(expected)) {
    return(fail(sprintf("%s has %d entries, not %d.", label, length(object), length(expected))))
  }
  gaps <- abs((c(object) - c(expected)) / c(unit))
  worst <- which.max(replace(gaps, is.na(gaps), Inf))
  expect(isTRUE(gaps[worst] < tolerance), sprintf(
    "Entry %d of %s is %g, not %g: a gap of %.3g units, where %g is allowed.",
    worst, label, object[worst], expected[worst], gaps[worst], tolerance
  ))
  invisible(object)
}

# The unit for each entry of a covariance: the product of two standard deviations.
covariance_unit <- function(covariance) tcrossprod(sqrt(diag(covariance)))

# The largest relative difference of any numeric part, leaving out parts expected to be all zero.
relative_gap <- function(object, expected) {
  object <- unclass(object)
  expected <- unclass(expected)
  if (length(object) != length(expected)) {
    return(0)
  }
  if (is.list(object) && is.list(expected)) {
    return(max(0, unlist(Map(relative_gap, object, expected))))
  }
  if (!is.numeric(object) || !is.numeric(expected)) {
    return(0)
  }
  finite <- is.finite(c(object)) & is.finite(c(expected))
  expected <- as.double(expected[finite])
  if (all(expected == 0)) 0 else sum(abs(object[finite] - expected)) / sum(abs(expected))
}

# testthat's tolerance turns absolute when the expected values are smaller than it, and then accepts
# zero, or many times the right value. In this suite it stays relative.
expect_equal <- function(object, expected, ..., tolerance = testthat_tolerance(),
                         label = deparse1(substitute(object))) {
  gap <- relative_gap(object, expected)
  if (gap > tolerance) {
    return(fail(sprintf(
      "%s is off by %.3g of the expected size, where %g is allowed.", label, gap, tolerance
    )))
  }
  testthat::expect_equal(object, expected, ..., tolerance = tolerance, label = label)
}
