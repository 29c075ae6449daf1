# qb_validate() along a path of ranks.

rank_path <- function(fit, ranks, folds, level) {
  ranks <- check_path_ranks(ranks, fit)
  fold_path <- if (inherits(fit, "qb_nmf")) nmf_fold_paths else completion_fold_paths
  if (inherits(fit, "qb_tensor")) fold_path <- tensor_fold_paths
  paths <- counting_warnings(fold_path(fit, ranks, folds, level))
  scores <- do.call(rbind, lapply(seq_along(ranks), function(k) {
    fits <- lapply(paths, `[[`, k)
    cells <- do.call(rbind, pluck(fits, "cells"))
    matches <- utils::combn(
      pluck(fits, "v"), 2, function(pair) matched_cosines(pair[[1]], pair[[2]]), FALSE
    )
    average <- function(values) stats::weighted.mean(values, cells$weight %||% rep(1, nrow(cells)))
    data.frame(
      rank = ranks[k], rmse = sqrt(average(cells$error^2)), log_score = average(cells$log_score),
      coverage = average(cells$covered), stability = mean(unlist(matches)),
      least_stable = mean(vapply(matches, min, 0))
    )
  }))
  structure(
    list(scores = scores, folds = folds, level = level), class = c("qb_rank_path", "qb_validation")
  )
}

check_path_ranks <- function(ranks, fit) {
  least <- max(1, sum(fit$components$known))
  most <- max(least, min(used_sizes(fit$data)))
  if (inherits(fit, "qb_tensor")) most <- min(highest_tensor_rank(fit$data), 1000)
  if (is.null(ranks)) ranks <- round(seq(least, max(least, qb_rank(fit)), length.out = 8))
  if (!is.numeric(ranks) || length(ranks) == 0 || !all(ranks %in% least:most)) {
    refuse_argument(ranks, "ranks", paste("whole numbers from", least, "to", most))
  }
  sort(unique(as.integer(ranks)))
}

# Pairs the columns of two factors, the closest pair first. Over lists of them, cosines multiply.
matched_cosines <- function(a, b) {
  between <- function(a, b) {
    shares_of(abs(crossprod(a, b)), outer(sqrt(colSums(a^2)), sqrt(colSums(b^2))))
  }
  cosines <- if (is.list(a)) Reduce(`*`, Map(between, a, b)) else between(a, b)
  vapply(seq_len(nrow(cosines)), function(k) {
    best <- arrayInd(which.max(cosines), dim(cosines))
    cosine <- cosines[best]
    cosines[best[1], ] <<- -1
    cosines[, best[2]] <<- -1
    cosine
  }, 0)
}

# Each of these has a list for each fold, and in it for each rank the held-out `cells` and `v`.
completion_fold_paths <- function(fit, ranks, folds, level) {
  lapply(held_folds(fit, folds), function(held) {
    lapply(ranks, function(rank) {
      settings <- replace(
        c(fit$settings, list(prior = fit$prior)), c("rank", "max_rank"), list(rank, NULL)
      )
      refit <- refit_without(fit, held, fit$method, settings, present_control(fit))
      cells <- held_out_scores(fit, refit, held)
      list(v = qb_factors(refit)$v, cells = cbind(cells, covered = covered_share(cells, level)))
    })
  })
}

nmf_fold_paths <- function(fit, ranks, folds, level) {
  data <- fit$data
  x <- stored_matrix(data)
  control <- inner_control(present_control(fit), NULL, NULL, progress = FALSE)
  # A hole costs as much as a stored cell, so a sparse matrix hides only some of its cells.
  size <- prod(dim(x))
  count <- min(size, folds * max(1e5, 2 * if (is_sparse(x)) length(x@x) else size))
  places <- with_own_seed(fit$seed, sample(size, count))
  stored <- order(fit$components$order)[seq_len(sum(fit$components$known))]
  known <- fit$components$v[, stored, drop = FALSE]
  settings <- refit_settings(fit)
  lapply(split(places, rep_len(seq_len(folds), count)), function(held) {
    split <- hidden_cells(data, held, control)
    refit <- NULL
    lapply(ranks, function(rank) {
      fixed <- within_data(replace(settings, "rank", rank), split$train, settings$alpha)
      problem <- nmf_problem(split$train, "vb", fixed, known, control)
      problem$model$start <- warm_start(refit, problem, split$train)
      refit <<- suppressMessages(fit_nmf(problem, split$train, "vb", fixed, control, fit$call))
      list(v = without_spares(refit$components), cells = nmf_cell_scores(refit, split$test, level))
    })
  })
}

# `v` with zeros for each component that is empty, or a copy of a stronger one. Those come out alike
# in every fold, which is no sign of stability.
without_spares <- function(parts) {
  copies <- lapply(parts[c("u", "v")], function(factor) {
    alike <- suppressWarnings(stats::cor(factor)) > 0.98
    colSums(alike & upper.tri(alike), na.rm = TRUE) > 0
  })
  spare <- copies$u | copies$v | parts$share < 0.01 / length(parts$share)
  t(t(parts$v) * !spare)
}

# A fit's settings, with the noise levels that it learnt.
refit_settings <- function(fit) {
  settings <- replace(fit$settings, "max_rank", list(NULL))
  if (!is.null(settings$variance)) {
    return(settings)
  }
  settings$prior <- fit$prior
  if (isTRUE(settings$adapts)) settings$prior[nmf_laws(fit$prior)$scales$sized] <- list(NULL)
  whitening <- weight_whitening(fit$data, adapts_to_data(settings$prior))
  whitening$levels <- Map(function(axis, side) {
    replace(rep(1, axis$size), axis$used, line_levels_of(side))
  }, fit$data$axes, fit$posterior[c("rows", "cols")])
  c(settings, list(whitening = whitening))
}

# The factors of a fit at a lower rank, in the core's units and order.
warm_start <- function(fit, problem, data) {
  if (is.null(fit) || qb_rank(fit) <= ncol(problem$known)) {
    return(NULL)
  }
  levels <- if (is_uneven(problem$whitening)) used_levels(problem$whitening, data) else list(1, 1)
  list(
    u = factor_means(fit$posterior, "rows") / levels[[1]],
    v = factor_means(fit$posterior, "cols") / levels[[2]]
  )
}

nmf_cell_scores <- function(fit, cells, level) {
  slots <- cell_slots(fit$data, cells)
  predicted <- slot_intervals(fit, slots, "prediction", level)
  family <- nmf_family(fit$settings)
  log_score <- if (is.null(family)) {
    stats::dnorm(cells$value, predicted$fit, predicted$se, log = TRUE)
  } else {
    credible <- slot_intervals(fit, slots, "credible", level)
    family$log_density(
      cells$value, credible$fit, relative_variance(credible), fit$posterior$quadratic
    )
  }
  covered <- predicted$lwr <= cells$value & cells$value <= predicted$upr
  data.frame(error = predicted$fit - cells$value, log_score, covered)
}

#' @export
print.qb_rank_path <- function(x, ...) {
  NextMethod()
  near_best <- x$scores$rank[x$scores$log_score >= max(x$scores$log_score) - 0.01]
  say_plain(
    paste0("Rank ", near_best[1], " is the lowest with a log score within 0.01 of the best.")
  )
  invisible(x)
}

#' @export
plot.qb_rank_path <- function(x, ...) {
  scores <- x$scores
  local_panels(2)
  panel <- function(y, ...) {
    draw(graphics::matplot, list(
      x = scores$rank, y = y, type = "o", lty = 1, pch = c(16, 2), col = c(accent, "grey40"),
      xlab = "Rank", xaxt = "n"
    ), ...)
    graphics::axis(1, scores$rank)
  }
  draw(panel, list(y = scores$log_score, ylab = "Held-out log score", main = "Prediction"), ...)
  draw(panel, list(
    y = scores[c("stability", "least_stable")], ylim = 0:1, ylab = "Cosine between folds",
    main = "Stability"
  ), ...)
  graphics::legend(
    "bottomleft", c("Mean", "Least stable"), pch = c(16, 2), lty = 1, col = c(accent, "grey40"),
    bty = "n"
  )
  invisible(scores)
}
