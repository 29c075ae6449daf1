# alpha = "auto". Each chooser returns a path: a data frame of `alpha` and the `loss` there.

check_alpha <- function(alpha) {
  if (!identical(alpha, "auto") && (!is_number(alpha) || alpha <= 0)) {
    refuse_argument(alpha, "alpha", 'a positive number or "auto"')
  }
  if (is.numeric(alpha)) as.double(alpha) else alpha
}

# Above 1, fitting the noise lowers its estimate, which makes fitting more of it worthwhile.
warn_high_alpha <- function(alpha, sigma) {
  if (is.numeric(alpha) && alpha > 1 && is.null(sigma)) {
    warn(
      "With {.arg alpha} above 1 and {.arg sigma} estimated, the model may fit the noise.",
      "Keep {.arg alpha} at most 1, or give {.arg sigma}."
    )
  }
}

best_alpha <- function(path) path$alpha[which.min(path$loss)]

# A gain under 1% on the held-out cells is as likely to come from the path's extra sweeps.
best_held_out_alpha <- function(path) max(path$alpha[path$loss <= 1.01 * min(path$loss)])

# SafeBayes (Grunwald and van Ommen 2017): each row's log loss, averaged over the posterior of the
# rows before it. The posterior is refitted whenever the rows have grown by a quarter.
safe_bayes_path <- function(problem, control) {
  n <- nrow(problem$design$x)
  if (n < 10) abort("{.code alpha = \"auto\"} needs at least 10 rows.")
  rows <- with_own_seed(control$seed, sample.int(n))
  # The first tenth is not scored: the prior's width would swamp the sum.
  ends <- unique(ceiling(n * 1.25^(-10:0)))
  alphas <- 2^-(0:7)
  losses <- double(length(alphas))
  fits <- rep(list(problem$start), length(alphas))
  control <- inner_control(control, iterations = 100, tolerance = 1e-3, progress = FALSE)
  for (k in seq_along(ends)[-1]) {
    past <- problem_rows(problem, rows[seq_len(ends[k - 1])])
    if (is.null(past$sigma)) past$noise_prior <- proper_noise_prior(past)
    next_rows <- problem_rows(problem, rows[(ends[k - 1] + 1):ends[k]])
    for (j in seq_along(alphas)) {
      past$temperature <- alphas[j]
      fits[[j]] <- linear_vb(past, "full", control, fits[[j]])
      losses[j] <- losses[j] + posterior_log_loss(
        next_rows, fits[[j]], linear_noise(past, fits[[j]]), control
      )
    }
  }
  data.frame(alpha = alphas, loss = losses / (n - ends[1]))
}

# Up to terms that no temperature changes.
posterior_log_loss <- function(problem, q, noise, control) {
  design <- problem$design
  log_variance <- 2 * log(noise$sigma) + if (!is.null(noise$shape)) {
    log(noise$shape) - digamma(noise$shape)
  } else {
    0
  }
  sum((design$weights %||% 1) * term_losses(design, q, control)[, 1]) / noise$sigma^2 +
    problem$observations * log_variance / 2
}

# Which of `count` cells a matrix model holds out.
held_out_places <- function(count, seed) {
  if (count < 20) abort("{.code alpha = \"auto\"} needs at least 20 observed cells.")
  with_own_seed(seed, sample(count, min(ceiling(count / 10), 1e5)))
}

# Cools a fit of `train` step by step, until its loss on the `test` cells rises. That is their
# squared error, unless `measure(result)` gives another.
held_out_path <- function(problem, units, train, test, control, measure = NULL) {
  alphas <- c(1, 0.9, 0.8, 0.65, 0.5, 0.35, 0.25)
  measure <- measure %||% function(result) {
    posterior <- c(result$posterior, units[c("centre", "scale")])
    mean((cell_means(posterior, cell_slots(train, test), control) - test$value)^2)
  }
  losses <- ranks <- double()
  job <- open_job(problem, control)
  for (alpha in alphas) {
    if (alpha < 1) job$crew$ask("cool_job", alpha)
    ranks <- c(finish_job(job, without_run(control))[["columns"]], ranks)
    losses <- c(losses, measure(job_optimum(job)))
    # A rise that came with new components says nothing of the temperature.
    if (which.min(losses) < length(losses) && ranks[1] <= ranks[2]) break
  }
  data.frame(alpha = alphas[seq_along(losses)], loss = losses)
}

completion_path <- function(data, settings, control) {
  control <- vb_control(control)
  held <- held_out_places(data$count, control$seed)
  train <- without_cells(data, held)
  problem <- completion_problem(train, "vb", within_data(settings, train), control)
  test <- cells_at(data, held)
  slots <- full_slots(train, test)
  measure <- function(result) {
    posterior <- with_line_weights(result, problem)$posterior
    posterior[c("centre", "scale")] <- problem$model$units[c("centre", "scale")]
    errors <- if (is.null(data$levels)) cell_means(posterior, slots, control) - test$value
    losses <- if (is.null(errors)) {
      -level_scores(level_tails(posterior, slots, control), test$value, data$levels)$log_score
    } else if (is.null(settings$family)) {
      errors^2
    } else {
      abs(errors)
    }
    mean(losses * (test$frequency %||% 1)) / mean(test$frequency %||% 1)
  }
  held_out_path(problem, problem$model$units, train, test, control, measure)
}

# The settings for part of the data. Holding cells out may have emptied a line.
within_data <- function(settings, train, alpha = 1) {
  if (!is.null(settings$rank) && settings$rank == min(axis_sizes(train))) {
    settings$rank <- as.integer(min(used_sizes(train)))
  }
  replace(settings, "alpha", alpha)
}

# A sampler's settings are for its chains, not for the fits along the path.
path_control <- function(control, method) {
  if (method == "gibbs") control[c("iterations", "warmup")] <- list(NULL)
  control
}
