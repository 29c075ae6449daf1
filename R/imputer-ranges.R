# Fillings stay within their column's observed range, unless the holes plainly lie beyond it. That
# happens where few values are known, or where the high or the low ones went missing.

# An end of the range gives way if the covariance model puts so many holes past it, or if the
# holes are most of the column.
least_beyond <- 5

with_open_ranges <- function(table, columns, bounds, control) {
  codes <- table_codes(table, columns)
  given <- unlist(pluck(columns, "name")) %in% names(bounds)
  holed <- which(label_counts(columns) == 0 & colSums(is.na(codes)) >= least_beyond & !given)
  layout <- value_layout(columns, codes)
  places <- normal_places(layout)
  if (length(holed) == 0 || length(places) > min(150, nrow(codes) / 2)) {
    return(columns)
  }
  rows <- sampled_rows(codes, fitted_rows(length(places)), control$seed)
  values <- model_values(codes[rows, , drop = FALSE], layout)[, places, drop = FALSE]
  filled <- model_fill(covariance_fit(values, control, rough = TRUE), values, control)
  for (k in holed) {
    guesses <- filled[is.na(codes[rows, k]), match(k, layout$column[places])]
    range <- opened_range(columns[[k]]$range, codes[, k], guesses)
    columns[[k]]$range <- if (columns[[k]]$whole) c(ceiling(range[1]), floor(range[2])) else range
  }
  columns
}

# An end that values pile up at is a true limit. So are 0, and the 1 or 100 above a share,
# which stay out of reach so that a logarithm stays finite.
opened_range <- function(range, codes, guesses) {
  is_rare <- mean(is.na(codes)) > 0.5
  codes <- codes[!is.na(codes)]
  ends <- range(codes)
  beyond <- c(sum(guesses < ends[1]), sum(guesses > ends[2]))
  open <- (beyond >= least_beyond | is_rare) & c(sum(codes == ends[1]), sum(codes == ends[2])) < 3
  limits <- if (range[1] >= 0) c(0, 1, 100, Inf) else c(-Inf, 0, Inf)
  limits <- c(limits[1], min(limits[limits >= range[2]]))
  ifelse(open, 0.9 * limits + 0.1 * range, range)
}
