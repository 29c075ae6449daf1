# What a completion's weights count.

# The data with weights that count observations. Small whole ones do so as they come, and so do
# trials, clicks and any under a known `sigma`. The rest only say which observations matter more:
# taken for repeats, weights of 1,000 would make noise pass for signal, and of 0.001 the reverse.
with_counted_weights <- function(data, settings, control) {
  if (is.null(data$weights) || !is.null(settings$sigma)) {
    return(data)
  }
  unit <- chosen(control, "weight_unit", weight_unit(data))
  if (unit == 1) {
    return(data)
  }
  data$weights <- data$weights / unit
  for (k in seq_along(data$axes)) data$axes[[k]]$counts <- data$axes[[k]]$counts / unit
  c(data, list(weight_unit = unit))
}

# Whole weights with a larger mean are survey weights or precisions, far more often than repeats.
most_repeats <- 4

weight_unit <- function(data) {
  usual <- mean(data$weights)
  whole <- all(data$weights %% 1 == 0)
  counted <- whole && (usual <= most_repeats || is_tally(data)) || has_trials(data)
  if (counted || abs(usual - 1) < 1e-9) 1 else usual
}

# A table of frequencies lists most cells more than once, with a count for each value.
is_tally <- function(data) mean(duplicated(cell_keys(data))) > 0.25

has_trials <- function(data) {
  isTRUE(data$outcomes$shares) &&
    (any(data$value %% 1 != 0) || "cbind" %in% all.names(data$formula[[2]]))
}
