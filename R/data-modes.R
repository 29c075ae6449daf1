# Telling an ID from a measurement that a formula lists beside it, such as a price.

# `modes` has the encoded IDs of each column of the formula.
refuse_measured_modes <- function(modes, columns) {
  for (k in seq_along(modes)) {
    if (is_measurement(modes[[k]], modes[-k])) {
      abort(
        paste(
          "{.field {columns[k]}} looks like a measurement, not an ID: it has",
          "{length(modes[[k]]$ids)} distinct numbers, such as {.val {modes[[k]]$ids[1:2]}}."
        ),
        "Leave it out of the formula or, if it is an ID, make it a factor."
      )
    }
  }
}

is_measurement <- function(mode, others) {
  size <- length(mode$ids)
  if (!is.numeric(mode$ids) || size <= 20) {
    return(FALSE)
  }
  count <- length(mode$code)
  fractions <- is.double(mode$ids) && !is.object(mode$ids) && any(mode$ids %% 1 != 0)
  if (length(others) == 1) {
    return(fractions && size > 0.9 * count)
  }
  (fractions || is_spare_id(mode, others)) &&
    mean(duplicated(cell_keys(list(index = pluck(others, "code"))))) < 0.05
}

is_spare_id <- function(mode, others) {
  size <- length(mode$ids)
  count <- length(mode$code)
  sizes <- as.double(lengths(pluck(others, "ids")))
  # In a thinly filled table the other IDs tell the rows apart by chance.
  crowded <- count > prod(sizes) / 2 && size > min(sizes)
  # Time stamps seldom repeat and leave gaps, where the numbers of rare IDs run on.
  stamps <- size > count / 2 && diff(as.double(range(mode$ids))) > 10 * size
  crowded || stamps
}
