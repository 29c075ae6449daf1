# Which known components each row of counts has (src/models/attribution). A prior that is learnt for
# each component would leave none for a rare one, so a sampler with exact zeros takes over from the
# variational fit. Its `attribution` has the chance that each is `present`, and a new row's `prior`.

attribution_sweeps <- list(warmup = 150, kept = 350)

# Of rows times columns times components. The sampler takes about two minutes there.
most_attributed <- 1e8

is_attributed <- function(fit, request) {
  known <- fit$components$known
  asked <- if (isTRUE(request$is_new)) {
    length(known) > 1 && all(known)
  } else {
    !is.null(request$attribution)
  }
  asked && all(
    fit$method == "vb", holds_counts(fit$settings), !on_workers(fit$data),
    is.null(fit$data$batch),
    prod(used_sizes(fit$data), length(known)) <= most_attributed
  )
}

with_attribution <- function(fit, work) {
  if (!is_attributed(fit, work$request)) {
    return(fit)
  }
  x <- Matrix::as.matrix(used_part(fit$data))
  rows <- which(rowSums(x, na.rm = TRUE) > 0)
  if (length(rows) == 0) {
    return(fit)
  }
  job <- attribution_job(fit, x[rows, , drop = FALSE], rows, work$request$attribution)
  found <- run_core(function(report) cpp_attribute(job, fit$control), fit$control, FALSE)
  by_slot <- function(values) t(`[<-`(matrix(0, nrow(x), ncol(values)), rows, , values))
  mode <- fit$posterior$modes[[1]]
  mode$factors[, seq_len(nrow(x))] <- by_slot(found$amounts)
  mode$covariance[, seq_len(nrow(x))] <- by_slot(pmax(found$squares - found$amounts^2, 0))
  fit$posterior$modes[[1]] <- replace(mode, "marginal", list(mode$covariance))
  fit$posterior$attribution <- list(present = by_slot(pmin(found$present, 1)), prior = found$prior)
  if (job$learns_size) {
    fit$posterior$quadratic <- 1 / found$size
    fit$posterior$nuisance$mean <- work$problem$nuisance(1 / found$size)
  }
  replace(fit, "components", list(nmf_components(fit$posterior, work$problem)))
}

# A row starts with the components that have a fiftieth of its largest.
attribution_job <- function(fit, x, rows, prior) {
  start <- factor_means(fit$posterior, 1)[rows, , drop = FALSE]
  size <- 1 / fit$posterior$quadratic
  c(attribution_sweeps, list(
    values = zero_filled(x) + 0, seen = 1 - is.na(x), known = t(factor_means(fit$posterior, 2)),
    start = start * (start >= matrixStats::rowMaxs(start) / 50), prior = prior, size = size,
    learns_size = is.finite(size) && is.null(prior), alpha = fit$settings$alpha
  ))
}

# A row for each row of the data, and a column for each component.
known_inclusion <- function(fit) {
  present <- fit$posterior$attribution$present %||% abort(
    "This factorisation does not say which components each row has.",
    "Fit counts by the default method with {.code known = signatures, rank = ncol(signatures)}.",
    if (!is.null(fit$data$batch)) "It cannot be done with {.arg batch}."
  )
  chances <- matrix(NA_real_, fit$data$axes[[1]]$size, nrow(present))
  chances[fit$data$axes[[1]]$used, ] <- t(present[fit$components$order, , drop = FALSE])
  `dimnames<-`(chances, list(fit$data$axes[[1]]$labels, fit$components$names))
}
