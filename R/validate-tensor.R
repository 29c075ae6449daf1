# qb_validate() for a tensor.

# The held-out `cells`' scores, and the factors `v` of all modes but the first.
tensor_fold <- function(fit, held, changes = list(), method = fit$method) {
  data <- fit$data
  settings <- replace(c(fit$settings, list(prior = fit$prior)), names(changes), changes)
  axes <- lapply(data$axes, function(axis) list(size = axis$size))
  train <- new_tensor_cells(index_at(data$index, -held), data$value[-held], axes, data$source)
  if (!is.null(settings$rank)) settings$rank <- min(settings$rank, highest_tensor_rank(train))
  control <- present_control(fit)
  if (method != fit$method) control <- inner_control(control)
  refit <- fit_tensor(train, method, settings, control, fit$call)
  law <- tensor_intervals(refit, tensor_slots(train, index_at(data$index, held)), "prediction", 0.5)
  value <- data$value[held]
  below <- stats::pnorm(value, law$fit, law$se)
  cells <- data.frame(
    error = bounded(law$fit, settings$bounds) - value, below = below, upto = below, weight = 1,
    log_score = stats::dnorm(value, law$fit, law$se, log = TRUE)
  )
  list(cells = cells, v = qb_factors(refit)[-1])
}

tensor_against_offsets <- function(fit, folds, level, by) {
  folds <- unname(folds)
  baseline <- list(
    rank = 0L, max_rank = NULL, offsets = TRUE, noise = fit$settings$noise & FALSE, sigma = NULL
  )
  score_tables(list(
    fit = lapply(folds, tensor_fold, fit = fit),
    offsets_only = lapply(folds, tensor_fold, fit = fit, changes = baseline, method = "vb")
  ), level)
}

tensor_fold_paths <- function(fit, ranks, folds, level) {
  lapply(held_folds(fit, folds), function(held) {
    lapply(ranks, function(rank) {
      fold <- tensor_fold(fit, held, list(rank = rank, max_rank = NULL))
      fold$cells$covered <- covered_share(fold$cells, level)
      fold$v <- lapply(fold$v, function(mode) cbind(mode, matrix(0, nrow(mode), rank - ncol(mode))))
      fold
    })
  })
}
