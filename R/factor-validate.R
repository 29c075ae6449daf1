#' Check how well a matrix or tensor fit predicts, or compare ranks
#'
#' Call `qb_validate(fit)` to cross-validate a fit, then print or plot the result. It splits the
#' observations into *folds*, refits without each fold, and predicts the fold that was *held out*.
#'
#' For a completion, compare the two rows of the table. `"offsets_only"` is a baseline that gives
#' each row and column a level of its own and nothing more, so a useful fit has a lower `rmse`. The
#' `coverage` should be near the stated `level`. A matrix's lists from [qb_recommend()] are also
#' compared with a list of the most popular columns.
#'
#' With `ranks`, and always for a fit by [qb_nmf()] (an NMF), it scores each rank instead, and says
#' whether the same components come back in every fold.
#'
#' @section What to hold out:
#' Hold out what you will have to predict. Cells taken at random have neighbours on every side, so
#' they flatter a fit that must fill long gaps, new rows or the future.
#' * `"cells"` deals the observations at random.
#' * `"rows"` holds out whole rows, which are then predicted from their covariates or the prior.
#' * `"blocks"` holds out a run of neighbouring columns in each row, such as a country's decade.
#'   Columns are in the order of the matrix, or of the sorted IDs.
#' * `"gaps"` holds out shorter runs, as long as the data's own gaps.
#' * `"future"` holds out the end of an [ordered mode][qb_order], and refits once. That is one part
#'   in twice `folds`, or a season if that is up to three times as long.
#' * `"time"` holds out all that came after one date, one part in `folds`, and refits once. The fit
#'   must have been given `time`. Lists are also compared with the columns that were
#'   `"recently_popular"`, over as long a span before the date as is held out after it.
#'
#' A tensor's `"rows"` are the slices of its first mode, and its runs lie along its last. In a
#' fit with an order they lie along that, and the table has two more baselines: `"interpolation"`
#' draws straight lines and stays level past the ends, and `"last_season"` repeats the season
#' before.
#'
#' @section Choosing a rank:
#' The rank that a fit finds counts all the components that the data can tell apart. Real data often
#' hold more than anyone can read. For a coarser view, take a rank past which the log score gains
#' little, and at which `least_stable` is near 1. Then refit with `rank`.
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
#' @param by A string: what a completion holds out, as listed below.
#' @param x A check made by `qb_validate()`.
#' @return A list of class `qb_validation`. Its data frame `scores` has these for the held-out
#'   cells:
#'   * `rmse`, the root mean squared error of the predictions;
#'   * `log_score`, the mean log density that the predictions gave to the values. It rewards being
#'     both close and honest about the error, and higher is better;
#'   * `coverage`, the share of the values that fell within their prediction intervals.
#'
#'   If the fit scaled its columns, the first two are in the columns' standard deviations.
#'
#'   With ranks, `scores` has a row for each `rank`, which `plot()` draws and returns. The
#'   components of every two folds are paired by the cosine between their columns' factors, `v` in
#'   [qb_factors()]: 1 means the same shape, and 0 no likeness. `stability` is the mean cosine, and
#'   `least_stable` that of the worst pair. An empty component counts as 0, and so does a copy of
#'   another in an NMF. For a tensor the cosines of all dimensions but the first are multiplied.
#'   `baseline` sets the best rank's `rmse` beside that of the columns' means, and of means that
#'   vary with the row too.
#'
#'   Without ranks it has a row for each `model`, `"fit"` and `"offsets_only"`. `calibration` has
#'   each model's coverage at each `level`, which `plot()` draws and returns. A binomial or ordinal
#'   level that straddles an end of the interval counts in part. With `"blocks"` or `"future"`,
#'   `block_coverage` is that of intervals for the mean of each hidden run.
#'
#'   `ranking` scores each row's top ten on the first fold, for the `"fit"`, for `"likely"` if under
#'   half the cells are observed, and for the `"most_popular"` columns. A hit is a held-out click,
#'   or a held-out value not below the mean. `precision` is the share of the ten that are hits, and
#'   `recall` the share of the row's possible hits that they hold. `ndcg` weighs early hits more,
#'   and is 1 for a perfect list. `variety` is the share of the columns that are in any list. A fit
#'   of clicks has only `ranking`, and data that are not ratings have none.
#' @examples
#' check <- qb_validate(qb_complete(weight ~ Chick + Time, ChickWeight))
#' check
#' plot(check)
#'
#' plot(qb_validate(qb_nmf(volcano), ranks = 1:6))
#' @export
qb_validate <- function(fit, folds = 5, ..., level = 0.9, ranks = NULL,
                        by = c("cells", "rows", "blocks", "time", "gaps", "future")) {
  check_no_dots(...)
  fit <- check_factored(fit)
  check_observations(fit$data)
  if (is_projection(fit)) abort("This fit is a projection. Validate the original one.")
  fit <- without_constant_columns(fit)
  level <- check_probability(level, "level")
  by <- check_choice(by, "by")
  if (check_count(folds, "folds", min = 2) > fit$nobs) {
    abort("There are more {.arg folds} than observations.")
  }
  by_rank <- !is.null(ranks) || isTRUE(engine_of(fit)$compares_ranks)
  if (by_rank && by != "cells") {
    abort("Ranks are compared on cells taken at random. Leave out {.arg by}.")
  }
  check <- counting_warnings(if (by_rank) {
    rank_path(fit, held_folds(fit, folds), ranks, level)
  } else if (by == "time" && isTRUE(engine_of(fit)$merges_repeats)) {
    later_clicks_check(fit, folds)
  } else {
    against_baselines(fit, held_folds(fit, folds, by), level, by)
  })
  check[c("folds", "level", "by")] <- list(folds, level, by)
  structure(check, class = c(if (by_rank) "qb_rank_path", "qb_validation"))
}

# Refits each of the `candidates` without each fold, and has `judge(refit, split, name, fold)` score
# it. A candidate has `changes` to the fit's settings, and a `plain` one is fitted by VB with no
# covariates or times. Returns a list for each candidate, with an entry for each fold.
cross_validated <- function(fit, folds, candidates, judge) {
  control <- present_control(fit)
  judged <- lapply(seq_along(folds), function(fold) {
    split <- split_data(fit$data, folds[[fold]], control)
    refit <- NULL
    Map(function(candidate, name) {
      refit <<- if (isTRUE(candidate$plain)) {
        train <- split_data(fit$data, folds[[fold]], control, informed = FALSE)$train
        refit_factors(fit, train, candidate$changes, "vb", inner_control(control))
      } else {
        refit_factors(fit, split$train, candidate$changes, fit$method, control, refit)
      }
      judge(refit, split, name, fold)
    }, candidates, names(candidates))
  })
  lapply(stats::setNames(nm = names(candidates)), function(name) pluck(judged, name))
}

# Errors are in the units of the fit's own lines, if it scaled them.
error_units <- function(fit, test) mode_scales(fit$posterior, cell_slots(fit$data, test))

held_out_scores <- function(fit, refit, test) {
  predictive_scores(refit, full_slots(refit$data, test), test$value, error_units(fit, test))
}

# One row of a validation's `scores`, from the held_out_scores() of some `cells`.
mean_scores <- function(cells, level) {
  average <- function(values) stats::weighted.mean(values, cells$weight)
  data.frame(
    rmse = sqrt(average(cells$error^2)), log_score = average(cells$log_score),
    coverage = average(covered_share(cells, level))
  )
}

column_rmse <- function(errors, weights) sqrt(colSums(weights * errors^2) / sum(weights))

# A pair may be clicked on both sides of the date, so the events are split, and not the pairs.
later_clicks_check <- function(fit, folds) {
  check_timed(fit$data)
  split <- split_at_date(fit$data, 1 / folds)
  if (cell_count(split$test) == 0) {
    abort("No row has clicks both before and after the date. Lower {.arg folds}.")
  }
  refit <- refit_factors(fit, split$train, list(), "vb", present_control(fit))
  list(ranking = ranking_table(refit, split$test, split$horizon))
}

against_baselines <- function(fit, folds, level, by) {
  lists <- function(refit, test) {
    span <- if (by == "time") present_time(fit$data$time) - max(refit$data$time, na.rm = TRUE)
    if (is_able(fit, "recommend")) ranking_table(refit, test, span)
  }
  if (is.null(law_of(fit)$scores)) {
    ranked <- cross_validated(fit, folds[1], list(fit = list()), \(refit, split, ...) {
      lists(refit, split$test)
    })
    return(list(ranking = ranked$fit[[1]]))
  }
  offsets <- c(
    list(rank = 0L, max_rank = NULL, offsets = TRUE, pattern = FALSE, sigma = NULL),
    engine_of(fit)$plain_settings(fit$settings)
  )
  candidates <- list(fit = list(), offsets_only = list(changes = offsets, plain = TRUE))
  parts <- cross_validated(fit, folds, candidates, function(refit, split, name, fold) {
    list(
      cells = held_out_scores(fit, refit, split$test),
      blocks = if (by %in% c("blocks", "future")) {
        covers_block_means(refit, split$test, run_mode(fit$data), level)
      },
      simple = if (name == "fit" && length(ordered_modes(fit$data)) > 0) {
        simple_errors(split$train, split$test) / error_units(fit, split$test)
      },
      ranking = if (name == "fit" && fold == 1) lists(refit, split$test)
    )
  })
  c(score_tables(parts, level), list(ranking = parts$fit[[1]]$ranking))
}

# `parts` has each model's folds.
score_tables <- function(parts, level) {
  cells <- lapply(parts, function(folds) do.call(rbind, pluck(folds, "cells")))
  covers <- function(cells, level) stats::weighted.mean(covered_share(cells, level), cells$weight)
  scores <- data.frame(
    model = names(cells), do.call(rbind, lapply(cells, mean_scores, level)), row.names = NULL
  )
  blocks <- lapply(parts, function(folds) unlist(pluck(folds, "blocks")))
  if (length(blocks$fit) > 0) scores$block_coverage <- unname(vapply(blocks, mean, 0))
  simple <- pluck(parts$fit, "simple")
  if (!is.null(simple[[1]])) scores <- simple_scores(scores, simple, cells$fit$weight)
  levels <- c(1:19 / 20, 0.99)
  coverages <- lapply(cells, function(e) vapply(levels, covers, 0, cells = e))
  list(scores = scores, calibration = data.frame(level = levels, coverages))
}

#' @export
print.qb_validation <- function(x, ...) {
  over <- switch(x$by,
    cells = "over {x$folds} folds", time = "after one date",
    future = "on the last periods",
    "over {x$folds} folds of {x$by}"
  )
  if (!is.null(x$scores)) {
    say(paste0("Held-out scores ", over, ", with {100 * x$level}% prediction intervals:"))
    print(x$scores, digits = 3, row.names = FALSE)
  }
  if (!is.null(x$ranking)) {
    say("Lists of {list_length}, against what one fold held out:")
    print(x$ranking, digits = 3, row.names = FALSE)
  }
  invisible(x)
}

#' @rdname qb_validate
#' @export
plot.qb_validation <- function(x, ...) {
  if (is.null(x$calibration)) {
    draw(graphics::barplot, list(
      height = x$ranking$ndcg, names.arg = chartr("_", " ", x$ranking$model),
      col = c(accent, "grey60", "grey60"),
      border = NA, ylab = "NDCG of the held-out top ten"
    ), ...)
    return(invisible(x$ranking))
  }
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
