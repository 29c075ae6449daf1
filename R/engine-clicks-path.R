# The temperature of a fit of clicks, chosen by how well it ranks held-out ones.

click_alpha_step <- 1.3

click_alphas <- 0.56 / click_alpha_step^(0:9)

# For data too few to hold any out.
usual_click_alpha <- 0.35

# A fifth of the clicks of each of up to 5,000 rows, or else up to five of their `latest`. Rows with
# two clicks give one only if few have more.
held_out_clicks <- function(data, seed, latest = FALSE) {
  with_own_seed(seed, {
    slots <- cell_slots(data)$index[[1]]
    counts <- data$axes[[1]]$counts
    busy <- which(counts >= if (sum(counts >= 3) < sum(counts == 2) / 10) 2 else 3)
    asked <- replace(
      logical(length(counts)), busy[utils::head(sample.int(length(busy)), 5000)], TRUE
    )
    cells <- which(asked[slots])
    keys <- list(slots[cells], if (latest) -data$time[cells], stats::runif(length(cells)))
    cells <- cells[do.call(order, Filter(Negate(is.null), keys))]
    held <- bounded(round(counts[slots[cells]] / 5), c(1, if (latest) 5 else Inf))
    cells[sequence(counts[asked]) <= held]
  })
}

# Cools one fit step by step, until its lists have passed their best. The `loss` is 1 less their
# NDCG.
click_path <- function(data, settings, control) {
  held <- held_out_clicks(data, control$seed)
  if (length(held) < 20) {
    note("Too few rows have three clicks to choose {.arg alpha} by, so it is {usual_click_alpha}.")
    return(data.frame(alpha = usual_click_alpha, loss = NA_real_))
  }
  split <- split_data(data, held, control)
  train <- split$train
  problem <- click_problem(train, within_data(settings, train, click_alphas[1], engines$clicks()))
  control <- inner_control(control, click_path_sweeps, 0, seed = control$seed)
  if (is.null(settings$rank)) problem$model$ceiling <- min(problem$model$ceiling, click_path_rank)
  request <- held_out_request(train, split$test)
  job <- open_job(problem, control)
  losses <- double()
  for (alpha in click_alphas) {
    if (alpha < click_alphas[1]) job$crew$ask("cool_job", alpha)
    finish_job(job, control)
    posterior <- c(click_posterior(job_optimum(job), problem, alpha), centre = 0, scale = 1)
    losses <- c(losses, 1 - mean_list_scores(posterior, request, control)$ndcg)
    # A fit that has only begun can rank well by chance, so the first few steps are always taken.
    if (length(losses) > 3 && 1 - losses[length(losses)] < 0.995 * (1 - min(losses))) break
  }
  if (1 - min(losses) < 0.98 * mean_list_scores(popularity(train), request, control)$ndcg) {
    note("On held-out clicks, listing the most popular columns did better than this model.")
  }
  data.frame(alpha = click_alphas[seq_along(losses)], loss = losses)
}

# The path needs only the place of the peak, which a rough fit shows.
click_path_sweeps <- 4
click_path_rank <- 64

# A fit that cools keeps components that a fresh one would lose, so it peaks at a lower temperature.
# This ratio was chosen on validation splits of MovieLens and of visits to a web site.
fresh_fit_ratio <- 1.25

# The peak is sharp, so this takes the vertex of the parabola through the best three.
best_click_alpha <- function(path) {
  best <- which.min(path$loss)
  if (length(best) == 0) {
    return(path$alpha)
  }
  steps <- 0
  if (best > 1 && best < nrow(path)) {
    near <- path$loss[best + -1:1]
    steps <- (near[1] - near[3]) / max(2 * (near[1] - 2 * near[2] + near[3]), 1e-12)
  }
  fresh_fit_ratio * path$alpha[best] / click_alpha_step^steps
}
