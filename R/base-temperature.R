# The temperature, alpha. Under "auto" a chooser returns a path: a data frame of `alpha` and `loss`.

check_alpha <- function(alpha) {
  if (!identical(alpha, "auto") && (!is_number(alpha) || alpha <= 0)) {
    refuse_argument(alpha, "alpha", 'a positive number or "auto"')
  }
  if (is.numeric(alpha)) as.double(alpha) else alpha
}

# Above 1, fitting the noise lowers its estimate, which makes fitting more of it worthwhile.
warn_high_alpha <- function(alpha, sigma) {
  if (is.numeric(alpha) && alpha > 1 && is.null(sigma)) {
    warn(
      "With {.arg alpha} above 1 and {.arg sigma} estimated, the model may fit the noise.",
      "Keep {.arg alpha} at most 1, or give {.arg sigma}."
    )
  }
}

best_alpha <- function(path) path$alpha[which.min(path$loss)]
