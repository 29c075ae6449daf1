#' Check a matrix fit on held-out cells, or compare ranks
#'
#' Refits with each fold of the observed cells held out. For a completion it scores the predictions
#' against those of a baseline that has only the offsets. With `ranks`, and always for an NMF, it
#' scores each rank, and says how stable its components are.
#'
#' @section Choosing a rank:
#' The rank that a fit finds counts all the components that the data can tell apart. Real data often
#' hold more than anyone can read. For a coarser view, take a rank past which the log score gains
#' little, and at which even the least stable component has a cosine near 1. Then refit with `rank`.
#'
#' An NMF is refitted by `"vb"`, with the noise levels that it learnt, and each rank starts from the
#' one below. In a sparse matrix a fold has at most twice as many cells as are stored, or 100,000.
#' The folds then differ little, so components look more stable than they are.
#'
#' @param fit A fit made by [qb_complete()] or [qb_nmf()]. Its settings are used again, at its
#'   `alpha`.
#' @param folds A whole number, at least 2. The cells are dealt into folds with the fit's seed.
#' @param ... For `plot()`, graphical parameters. Otherwise it must be empty.
#' @param level A number between 0 and 1: the prediction intervals' probability in the table.
#' @param ranks Whole numbers: the ranks to compare. For an NMF, `NULL` takes up to eight, as far as
#'   the fit's own.
#' @param x A check made by `qb_validate()`.
#' @return A list of class `qb_validation`. Its data frame `scores` has the `rmse`, the mean
#'   `log_score` (the log of the predictive density; higher is better) and the `coverage`. If the
#'   fit scaled its columns, the first two are in the columns' standard deviations.
#'
#'   With ranks, `scores` has a row for each `rank`. The columns of `v` are paired between every two
#'   folds: `stability` is their mean cosine, and `least_stable` that of the worst pair. A
#'   component that is empty, or a copy of another, counts as 0.
#'   `plot()` draws and returns the scores.
#'
#'   Otherwise it has a row for each `model`, `"fit"` and `"offsets_only"`. `calibration` has each
#'   model's coverage at each `level`, which `plot()` draws and returns.
#' @examples
#' check <- qb_validate(qb_complete(weight ~ Chick + Time, ChickWeight))
#' check
#' plot(check)
#'
#' plot(qb_validate(qb_nmf(volcano), ranks = 1:6))
#' @export
qb_validate <- function(fit, folds = 5, ..., level = 0.9, ranks = NULL) {
  check_no_dots(...)
  check_observations(check_lowrank(fit)$data)
  if (is_projected_completion(fit)) abort("This fit is a projection. Validate the original one.")
  level <- check_probability(level, "level")
  if (check_count(folds, "folds", min = 2) > fit$nobs) {
    abort("There are more {.arg folds} than observations.")
  }
  if (is.null(ranks) && inherits(fit, "qb_completion")) {
    against_offsets(fit, folds, level)
  } else {
    rank_path(fit, ranks, folds, level)
  }
}

cell_folds <- function(fit, folds) {
  withr::with_seed(fit$seed, sample(rep_len(seq_len(folds), fit$nobs)))
}

against_offsets <- function(fit, folds, level) {
  fold <- cell_folds(fit, folds)
  settings <- c(fit$settings, list(prior = fit$prior))
  baseline <- replace(
    settings, c("rank", "max_rank", "offsets", "noise", "pattern"),
    list(0L, NULL, TRUE, "shared", FALSE)
  )
  baseline["sigma"] <- list(NULL)
  control <- present_control(fit)
  errors <- counting_warnings(list(
    fit = held_out_errors(fit, fold, fit$method, settings, control, TRUE),
    offsets_only = held_out_errors(fit, fold, "vb", baseline, inner_control(control), FALSE)
  ))
  covers <- function(errors, level) {
    mean(abs(errors$error) <= family_of(fit)$noise(level, errors$par)$arm)
  }
  log_score <- function(e) mean(family_of(fit)$log_density(e$error, 0, e$par, list()))
  levels <- c(1:19 / 20, 0.99)
  scores <- data.frame(
    model = names(errors),
    rmse = vapply(errors, function(e) sqrt(mean(e$error^2)), 0),
    log_score = vapply(errors, log_score, 0),
    coverage = vapply(errors, covers, 0, level),
    row.names = NULL
  )
  calibration <- data.frame(
    level = levels, lapply(errors, function(e) vapply(levels, covers, 0, errors = e))
  )
  structure(
    list(scores = scores, calibration = calibration, folds = folds, level = level),
    class = "qb_validation"
  )
}

held_out_errors <- function(fit, fold, ...) {
  parts <- lapply(split(seq_along(fold), fold), function(held) {
    held_out_part(fit, held, ...)[c("error", "par")]
  })
  list(error = unlist(pluck(parts, "error")), par = do.call(rbind, pluck(parts, "par")))
}

# The `error` of each held cell, the parameters `par` of its noise, and the `refit`.
held_out_part <- function(fit, held, method, settings, control, covariates) {
  data <- fit$data
  cells <- list(row = data$row[held], col = data$col[held])
  units <- fit$posterior$cols$scales[cell_slots(data, cells)$col] %||% 1
  train <- without_cells(data, held, covariates)
  refit <- fit_completion(
    train, method, within_data(settings, train, settings$alpha), control, fit$call
  )
  slots <- cell_slots(refit$data, cells)
  credible <- slot_intervals(refit, slots, "credible", 0.5)
  sigma <- refit$sigma * noise_factors(refit$posterior, slots) *
    (refit$posterior$cols$scales[slots$col] %||% 1)
  list(
    error = (credible$fit - data$value[held]) / units, refit = refit,
    # The cell's own uncertainty widens the noise, which is exact for a Gaussian.
    par = data.frame(cell_parameters(refit, hypotenuse(sigma, credible$se) / units))
  )
}

#' @export
print.qb_validation <- function(x, ...) {
  say(
    "Held-out scores over {x$folds} folds, with {100 * x$level}% prediction intervals:"
  )
  print(x$scores, digits = 3, row.names = FALSE)
  invisible(x)
}

#' @rdname qb_validate
#' @export
plot.qb_validation <- function(x, ...) {
  draw(graphics::matplot, list(
    x = x$calibration$level, y = x$calibration[-1], type = "o", lty = 1, pch = c(16, 2),
    col = c(accent, "grey40"), xlim = 0:1, ylim = 0:1, xlab = "Stated coverage",
    ylab = "Held-out coverage"
  ), ...)
  graphics::abline(0, 1, lty = 2)
  graphics::legend(
    "topleft", c("Fit", "Offsets only", "Perfect"), pch = c(16, 2, NA), lty = c(1, 1, 2),
    col = c(accent, "grey40", "black"), bty = "n"
  )
  invisible(x$calibration)
}
