# A constant column says nothing of the others, but a matrix model would spend a component on it and
# take it for a sign that the noise is low. So it is set aside for the fit, and then given a slot
# with no factors, its value for a centre, and next to no scale.
#
# The axis of columns lists them as `constant`: their `places` and `values`. Their slots come last.

note_constant_columns <- function(axis) {
  names <- axis_ids(axis, axis$constant$places) # nolint: object_usage_linter.
  note("Set aside, as constant: {listed(names)}. Such a column is predicted by its value.")
}

# ---- Completion. `fit_cells` takes observed cells to a fit.

complete_varying <- function(data, settings, engine, fit_cells) {
  constant <- data$axes[[2]]$constant
  left <- used_sizes(data)[2] - length(constant$places)
  within <- all(constant$values == bounded(constant$values, settings$bounds))
  suits <- family_law(settings$family)$is_linear && !isTRUE(engine$merges_repeats)
  if (is.null(constant) || !suits || isTRUE(settings$rank > left) || !within) {
    data$axes[[2]]$constant <- NULL
    return(fit_cells(data))
  }
  note_constant_columns(data$axes[[2]])
  fit <- with_constant_slots(fit_cells(varying_cells(data)), constant)
  cells <- c(cell_parts(data), data["count"])
  fit$data[names(cells)] <- cells
  replace(fit, "nobs", data$count)
}

varying_cells <- function(data) {
  places <- data$axes[[2]]$constant$places
  cells <- cells_at(data, !data$index[[2]] %in% places)
  axes <- lapply(data$axes, function(axis) axis[!names(axis) %in% c("used", "counts")])
  axes[[2]]$described <- setdiff(axes[[2]]$described, places)
  data$axes <- unname(Map(mark_used, axes, cells$index, list(cells$weights)))
  replace(data, c(names(cells), "count"), c(cells, length(cells$value)))
}

# ---- NMF.

# The `data` less their constant columns, with the `whole` data. Known components need every
# column. Where the noise grows with the mean, a column of zeros is no different from a rare one.
varying_grid <- function(data, settings, known, control) {
  constant <- if (is.null(known) && is_grid(data) && is.null(data$heights)) {
    constant_columns(data$matrix)
  }
  if (!family_law(settings$family)$even_noise) {
    constant <- lapply(constant, `[`, constant$values != 0)
  }
  left <- used_sizes(data)[2] - length(constant$places)
  if (length(constant$places) == 0 || isTRUE(settings$rank > left)) {
    return(data)
  }
  data$axes[[2]]$constant <- constant
  note_constant_columns(data$axes[[2]])
  grid_without_constants(data, control)
}

grid_without_constants <- function(whole, control, all_columns = FALSE) {
  places <- whole$axes[[2]]$constant$places
  x <- whole$matrix[, -places, drop = FALSE]
  data <- suppressMessages(grid_data(x, control, all_columns, arg = "newdata"))
  data$precisions <- whole$precisions[, -places, drop = FALSE]
  data$batch <- whole$batch
  c(data, list(whole = whole))
}

# Takes a fit to the varying columns to one of the whole data.
with_whole_grid <- function(fit) {
  inner <- fit$data
  whole <- inner$whole
  if (is.null(whole)) {
    return(fit)
  }
  columns <- whole$axes[[2]]
  varying <- seq_len(columns$size)[-columns$constant$places]
  columns <- utils::modifyList(inner$axes[[2]], columns[c("size", "labels", "constant")])
  columns$used <- varying[inner$axes[[2]]$used]
  whole$axes <- list(utils::modifyList(whole$axes[[1]], inner$axes[[1]]), columns)
  whole$description <- inner$description
  fit[c("data", "nobs")] <- list(whole, whole$count)
  with_constant_slots(fit, columns$constant)
}

# ---- The slots, for both.

with_constant_slots <- function(fit, constant) {
  axis <- fit$data$axes[[2]]
  new <- length(axis$used) + seq_along(constant$places)
  slots <- c(seq_along(axis$used), rep(length(axis$used) + 1, length(new) + 1))
  side <- select_slots(fit$posterior$modes[[2]], slots)
  for (name in intersect(c("factors", "offsets", "unseen"), names(Filter(length, side)))) {
    side[[name]][, new] <- 0
  }
  if (isTRUE(engine_of(fit)$nonnegative)) {
    for (name in names(Filter(length, side[c("covariance", "marginal")]))) side[[name]][, new] <- 0
  }
  side$centres <- replace(side$centres %||% t(double(length(slots))), new, constant$values)
  # Too small to move the value, yet safe to divide by.
  scales <- pmax(1e-30 * abs(constant$values), 1e-100) / hypotenuse(
    fit$posterior$centre, fit$posterior$scale
  )
  side$scales <- replace(side$scales %||% t(rep(1, length(slots))), new, scales)
  fit$posterior$modes[[2]] <- side
  fit$posterior$cell_weights <- fit$posterior$cell_weights[, slots, drop = FALSE]
  fit$components$factors$v <- rbind(
    fit$components$factors$v, matrix(0, length(new), factor_rank(fit))
  )
  axis$used <- c(axis$used, constant$places)
  if (!is.null(axis$counts)) axis$counts <- c(axis$counts, integer(length(new)))
  fit$data$axes[[2]] <- axis
  fit
}

# The fit as it was made, for what refits it.
without_constant_columns <- function(fit) {
  axis <- fit$data$axes[[2]]
  if (is.null(axis$constant)) {
    return(fit)
  }
  slots <- which(axis$used %in% axis$constant$places)
  fit$posterior$modes[[2]] <- select_slots(
    fit$posterior$modes[[2]], seq_len(length(axis$used) + 1)[-slots]
  )
  if (!identical(fit$settings$scaled_mode, 2L)) {
    fit$posterior$modes[[2]][c("centres", "scales")] <- NULL
  }
  fit$posterior$cell_weights <- fit$posterior$cell_weights[, -slots, drop = FALSE]
  fit$components$factors$v <- fit$components$factors$v[-slots, , drop = FALSE]
  if (is_grid(fit$data)) {
    fit$data <- grid_without_constants(fit$data, present_control(fit))
    fit$data$axes[[2]]$groups <- axis$groups
  } else {
    fit$data <- varying_cells(fit$data)
    axis[c("used", "counts")] <- list(axis$used[-slots], axis$counts[-slots])
    fit$data$axes[[2]] <- axis
  }
  replace(fit, "nobs", fit$data$count)
}
