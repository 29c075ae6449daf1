# Fillings stay within their column's observed range, unless the holes plainly lie beyond it. That
# happens where few values are known, or where the high or the low ones went missing.

least_holes_to_open <- 5

# The holes that must be expected past an end, beyond the usual number. On a log scale a wrong step
# past the end multiplies the value, so it takes more.
opening_margins <- c(plain = 0.25, log = 5)

with_open_ranges <- function(table, columns, bounds, control) {
  codes <- table_codes(table, columns)
  given <- unlist(pluck(columns, "name")) %in% names(bounds)
  holed <- which(label_counts(columns) == 0 & colSums(is.na(codes)) >= least_holes_to_open & !given)
  layout <- value_layout(columns, codes)
  places <- normal_places(layout)
  if (length(holed) == 0 || length(places) > min(150, nrow(codes) / 2)) {
    return(columns)
  }
  rows <- sampled_rows(codes, fitted_rows(length(places)), control$seed)
  values <- model_values(codes[rows, , drop = FALSE], layout)[, places, drop = FALSE]
  law <- covariance_fit(values, control, rough = TRUE)
  filled <- model_fill(law, values, control)
  precision <- law[[1]]$precisions
  slopes <- sweep(filled, 2, colMeans(filled)) %*% precision
  for (k in holed) {
    j <- match(k, layout$column[places])
    guesses <- filled[, j] - slopes[, j] / precision[j, j]
    passed <- passed_ends(
      range(codes[, k], na.rm = TRUE), guesses, precision[j, j]^-0.5, is.na(codes[rows, k]),
      opening_margins[[if (is.null(columns[[k]]$knee)) "plain" else "log"]]
    )
    range <- opened_range(columns[[k]]$range, codes[, k], passed)
    columns[[k]]$range <- if (columns[[k]]$whole) c(ceiling(range[1]), floor(range[2])) else range
  }
  columns
}

# Each row's value is normal round its guess from the other columns. An end is passed if that puts
# twice as many `holes` beyond it as it would known values, and a `margin` more. The known
# values show how far a normal law overshoots this column's ends anyway.
passed_ends <- function(ends, guesses, sd, holes, margin) {
  chances <- stats::pnorm(cbind(ends[1] - guesses, guesses - ends[2]) / sd)
  expected <- colSums(chances[holes, , drop = FALSE])
  usual <- sum(holes) * colMeans(chances[!holes, , drop = FALSE])
  expected >= usual + pmax(usual, margin)
}

# An end that values pile up at is a true limit. So are 0, and the 1 or 100 above a share,
# which stay out of reach so that a logarithm stays finite.
opened_range <- function(range, codes, passed) {
  is_rare <- mean(is.na(codes)) > 0.5
  codes <- codes[!is.na(codes)]
  ends <- range(codes)
  open <- (passed | is_rare) & c(sum(codes == ends[1]), sum(codes == ends[2])) < 3
  limits <- if (range[1] >= 0) c(0, 1, 100, Inf) else c(-Inf, 0, Inf)
  limits <- c(limits[1], min(limits[limits >= range[2]]))
  ifelse(open, 0.9 * limits + 0.1 * range, range)
}
