# The windows of time that a fit learns sittings for. R/posterior-sittings.R says what those are.

# For each of the `lengths`, the distinct `keys` and each cell's `window`. A cell with no time sits
# alone.
cell_windows <- function(data, lengths) {
  slots <- full_slots(data)
  stride <- data$axes[[1]]$size + 2
  lapply(lengths, function(length) {
    keys <- window_keys(slots, length, stride)
    keys[is.na(keys)] <- which(is.na(keys)) + 0.5
    distinct <- unique(keys)
    list(length = length, stride = stride, keys = distinct, window = match(keys, distinct))
  })
}

# A length that splits the cells as the next one does, or as the rows or the cells themselves do,
# adds nothing that could be told apart.
telling_windows <- function(data) {
  if (is.null(data$time)) {
    return(list())
  }
  windows <- cell_windows(data, sitting_lengths)
  sizes <- lengths(pluck(windows, "keys"))
  windows[sizes < data$count & sizes > c(sizes[-1], used_sizes(data)[1])]
}

core_sittings <- function(windows, variances = rep(0.02, length(windows))) {
  if (length(windows) == 0) {
    return(NULL)
  }
  parents <- Map(
    function(inner, outer) outer$window[!duplicated(inner$window)],
    windows[-length(windows)], windows[-1]
  )
  list(
    sizes = lengths(pluck(windows, "keys")), parents = parents,
    prior = list(shape = 1, rate = 0.01), variances = variances
  )
}

# The cells as the core takes them.
core_cells <- function(data, windows) {
  c(
    cell_slots(data), list(value = level_numbers(data$value, data$outcomes)),
    if (!is.null(data$weights)) list(weights = data$weights),
    if (length(windows) > 0) list(window = as.double(windows[[1]]$window))
  )
}

kept_sittings <- function(windows, observations) {
  if (length(windows) == 0) {
    return(NULL)
  }
  level <- rep(seq_along(windows), lengths(pluck(windows, "keys")))
  means <- observations$windows[1, ]
  moments <- cbind(means, pmax(observations$windows[2, ] - means^2, 0), deparse.level = 0)
  lapply(seq_along(windows), function(k) {
    c(windows[[k]][c("length", "stride", "keys")], list(
      variance = mean(observations$variances[k, ]), moments = moments[level == k, , drop = FALSE]
    ))
  })
}

without_windows <- function(sittings) {
  if (!is.null(sittings)) lapply(sittings, replace, "keys", list(double()))
}

sitting_sentence <- function(fit) {
  sittings <- fit$posterior$sittings
  if (is.null(sittings)) {
    return(NULL)
  }
  names <- c("minute", "ten minutes", "day")[match(pluck(sittings, "length"), sitting_lengths)]
  sizes <- fit$posterior$scale * sqrt(unlist(pluck(sittings, "variance")))
  paste0(
    "A row's values share offsets in time, with a standard deviation of ",
    toString(paste(signif(sizes, 2), "for the", names)), "."
  )
}
