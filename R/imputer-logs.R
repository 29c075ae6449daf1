# Columns that span orders of magnitude are modelled as asinh(value / knee), which is a logarithm
# beyond the *knee*, and takes zeros and negative values too.

on_log_scale <- function(values, knee) if (is.null(knee)) values else asinh(values / knee)

off_log_scale <- function(values, knee) if (is.null(knee)) values else knee * sinh(values)

# What a log scale gains for each value, in nats, if they are log-normal with a 90% range of 14 to
# 1.
wide_span_gain <- 0.5

# The knee under which the values are most nearly normal, or NULL if they span too little. Many
# zeros would be a spike that no scale can mend.
log_knee <- function(values) {
  values <- values[!is.na(values)]
  if (length(values) < 10 || mean(values == 0) > 0.25) {
    return(NULL)
  }
  values <- values[values != 0]
  knees <- stats::quantile(abs(values), c(0.02, 0.1, 0.25, 0.5), names = FALSE)
  # A typo is no order of magnitude.
  distances <- abs(values - stats::median(values))
  values <- values[distances <= outlier_reach(distances)] / knees[4]
  gains <- vapply(knees / knees[4], function(knee) {
    log(stats::sd(values) / stats::sd(asinh(values / knee))) - mean(log(values^2 + knee^2)) / 2
  }, 0)
  if (isTRUE(max(gains) > wide_span_gain)) knees[which.max(gains)]
}

# Logs suit columns that multiply, and hide those that add up. So the covariance model guesses some
# held-out cells both ways.
with_log_scales <- function(table, columns, bounds, control) {
  logged <- lapply(columns, function(column) {
    values <- if (is.null(column$labels)) column_values(table[[column$place]])
    knee <- log_knee(values)
    if (!is.null(knee)) {
      bent <- describe_numbers(values, bounds[[column$name]], column$name, knee)
      column[names(bent)] <- bent
    }
    column
  })
  if (identical(logged, columns)) {
    return(columns)
  }
  numbers <- which(label_counts(columns) == 0)
  numbers <- numbers[evenly(length(numbers), min(nrow(table) / 2, 100))]
  errors <- typical_errors(table, list(logged[numbers], columns[numbers]), control)
  if (isTRUE(errors[2] < 0.8 * errors[1])) columns else logged
}

# For each version of some columns, the geometric mean of the errors, which favours neither scale.
typical_errors <- function(table, versions, control) {
  codes <- lapply(versions, table_codes, table = table)
  rows <- sampled_rows(codes[[2]], trial_rows, control$seed)
  held <- held_table_cells(codes[[2]][rows, , drop = FALSE], control$seed)
  mapply(function(columns, codes) {
    values <- replace(codes[rows, , drop = FALSE], held, NA)
    filled <- model_fill(covariance_fit(values, control), values, control)
    exp(mean(unlist(lapply(seq_along(columns), function(k) {
      truth <- column_values(table[[columns[[k]]$place]])[rows[held[, k]]]
      log(abs(decoded(filled[held[, k], k], columns[[k]]) - truth) + 1e-3 * abs(truth) + 1e-300)
    }))))
  }, versions, codes)
}

# A guess on a log scale is a median, and a best guess is a mean. Their ratio is that of held-out
# values to their guesses, within the square of what log-normal errors would give.
mean_over_median <- function(guessed, truth, column) {
  if (is.null(column$knee) || length(truth) == 0) {
    return(1)
  }
  most <- exp(mean((column$scale * (guessed - truth))^2))
  guessed <- sinh(column$centre + column$scale * guessed)
  truth <- sinh(column$centre + column$scale * truth)
  min(max(sum(truth * sign(guessed)) / positive_scale(sum(abs(guessed))), 1), most)
}

stretched_codes <- function(codes, column, ratio) {
  (asinh(ratio * sinh(column$centre + column$scale * codes)) - column$centre) / column$scale
}
