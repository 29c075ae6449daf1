# Multiple imputation: draws of a table's holes from their posterior.

# The numbers, and the labels but one of each column.
term_count <- function(columns) {
  counts <- label_counts(columns)
  sum(counts == 0) + sum(pmax(counts - 1, 0))
}

# For standardised numbers (src/models/table/location.h). The covariance's prior is worth a few
# uncorrelated rows where the terms are many, which keeps it from collapsing, and else next to none.
location_prior <- function(columns, rows) {
  worth <- term_count(columns)^2 / rows / 4
  list(freedom = worth, scatter = worth, effect = 0.5, class_count = 0.2, level_count = 0.5)
}

# Any pruning of the covariance would bias a regression, so low rank serves only where the rows are
# too few for a full one.
draws_by_covariance <- function(columns, rows, model = NULL) {
  terms <- term_count(columns)
  !identical(model, "low_rank") && rows >= 2 * terms && terms <= 500
}

# A matrix with a column for each draw of all that the `codes` lack, column by column.
drawn_fillings <- function(columns, codes, times, model, control) {
  control$seed <- sample.int(.Machine$integer.max, 1)
  if (!anyNA(codes)) {
    return(matrix(0, 0, times))
  }
  if (!draws_by_covariance(columns, nrow(codes), model)) {
    note_low_rank_draws()
    return(low_rank_draws(columns, codes, times, control))
  }
  counts <- label_counts(columns)
  job <- list(
    numbers = codes[, counts == 0, drop = FALSE], labels = codes[, counts > 0, drop = FALSE],
    levels = counts[counts > 0], prior = location_prior(columns, nrow(codes)),
    kept = ceiling(times / 2),
    classes = if (sum(counts > 1) > 1) min(20, ceiling(sqrt(nrow(codes)) / 2)) else 1
  )
  draws <- converged_draws(job, control)[, seq_len(times), drop = FALSE]
  # The core lists the numbers first.
  holes <- colSums(is.na(codes))
  draws[order(rep(order(counts > 0), holes[order(counts > 0)])), , drop = FALSE]
}

# Two chains, whose warm-up and gaps grow with their length. Longer ones start again.
converged_draws <- function(job, control) {
  rule <- chain_rule(doublings = 4, rhat = rhat_limit)
  for (stretch in chain_stretches(rule, list())) {
    job[c("warmup", "gap")] <- list(40 * stretch, stretch * max(5, ceiling(80 / job$kept)))
    result <- run_core(
      function(report) cpp_draw_table(job, control), replace(control, "progress", FALSE)
    )
    # What cannot vary differs only by rounding.
    varying <- result$trace[matrixStats::rowSds(result$trace) > 1e-10, , drop = FALSE]
    if (has_settled(t(varying), list(chains = 2, warmup = 0), rule)) {
      return(result$draws)
    }
  }
  warn(
    "The chains have not converged: an R-hat stays above {rhat_limit}.",
    "The draws may be too alike. Leave out columns that are almost empty, or that others determine."
  )
  result$draws
}

note_low_rank_draws <- function() {
  note(
    "These draws come from a low-rank model, which can bias a regression between the columns.",
    "For inference, impute a table of only the columns that the analysis needs."
  )
}

low_rank_draws <- function(columns, codes, times, control) {
  layout <- value_layout(columns, codes)
  values <- model_values(codes, layout)
  control[c("chains", "iterations")] <- list(2L, as.integer(max(400, times)))
  fit <- low_rank_fit(values, "gibbs", control)
  holes <- which(is.na(values), arr.ind = TRUE)
  slots <- cell_slots(fit$data, cells_of(holes[, 1], holes[, 2]))
  do.call(cbind, predictive_draws(fit, slots, times, function(drawn) {
    values[holes] <- drawn
    best <- vapply(seq_along(columns), function(k) likeliest_codes(values, layout, k), codes[, 1])
    best[is.na(codes)]
  }))
}
