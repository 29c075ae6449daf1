# The centre and the spread of values.

# Counts, extremes, the mean, sd and root mean square of `values` together with `zeros` more zeros.
describe <- function(values, control, zeros = NULL) {
  description <- cpp_describe(values, control)
  known <- length(values) - description$missing
  description$infinite <- known > 0 && any(is.infinite(c(description$lowest, description$highest)))
  if (known > 0 && !description$infinite && is.infinite(description$highest - description$lowest)) {
    abort("The values span more than a double can hold. Rescale them.")
  }
  if (isTRUE(zeros > 0)) {
    share <- known / (known + zeros)
    description$sd <- sqrt(share) * hypotenuse(description$sd, sqrt(1 - share) * description$mean)
    description$mean <- share * description$mean
  }
  c(description, rms = hypotenuse(description$mean, description$sd))
}

# The mean, sd and root mean square of parts that have `counts` values.
pooled_description <- function(descriptions, counts) {
  each <- function(name) vapply(descriptions, `[[`, 0, name)
  shares <- counts / sum(counts)
  mean <- sum(shares * each("mean"))
  sd <- Reduce(hypotenuse, sqrt(shares) * hypotenuse(each("sd"), each("mean") - mean))
  list(
    lowest = min(each("lowest")), highest = max(each("highest")), mean = mean, sd = sd,
    rms = hypotenuse(mean, sd)
  )
}

hypotenuse <- function(a, b) Mod(complex(real = a, imaginary = b))

# The first of the candidates that can divide the data.
positive_scale <- function(...) Find(function(scale) scale > 0, c(..., 1))
