# The temperature of a fit of clicks, chosen by how well it ranks held-out ones.

click_alphas <- 0.73 * 1.3^-(0:9)

# For data too few to hold any out.
usual_click_alpha <- 0.35

# Up to a fifth of the clicks of each of up to 5,000 rows.
held_out_clicks <- function(data, seed) {
  withr::with_seed(seed, {
    slots <- cell_slots(data)$row
    counts <- data$axes[[1]]$counts
    busy <- which(counts >= 3)
    asked <- replace(logical(length(counts)), busy[utils::head(sample.int(length(busy)), 5000)], TRUE)
    cells <- which(asked[slots])
    cells <- cells[order(slots[cells], stats::runif(length(cells)))]
    cells[sequence(counts[asked]) <= round(counts[slots[cells]] / 5)]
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
  train <- without_cells(data, held)
  problem <- click_problem(train, within_data(settings, train, click_alphas[1]))
  control <- inner_control(control, click_path_sweeps, 0, seed = control$seed)
  request <- held_out_request(train, cells_at(data, held))
  job <- open_job(problem, control)
  losses <- double()
  for (alpha in click_alphas) {
    if (alpha < click_alphas[1]) job$crew$ask("cool_job", alpha)
    finish_job(job, control)
    fit <- list(
      data = train, posterior = click_posterior(job_optimum(job), problem, train, alpha),
      control = control
    )
    losses <- c(losses, 1 - list_scores(fit, request)$ndcg)
    if (length(losses) > 2 && 1 - losses[length(losses)] < 0.98 * (1 - min(losses))) break
  }
  data.frame(alpha = click_alphas[seq_along(losses)], loss = losses)
}

click_path_sweeps <- 4

# The peak is sharp, so this takes the vertex of the parabola through the best three.
best_click_alpha <- function(path) {
  best <- which.min(path$loss)
  if (!isTRUE(best > 1 && best < nrow(path))) {
    return(path$alpha[max(best, 1)])
  }
  near <- path$loss[best + -1:1]
  steps <- (near[1] - near[3]) / max(2 * (near[1] - 2 * near[2] + near[3]), 1e-12)
  path$alpha[best] * (path$alpha[best + 1] / path$alpha[best])^steps
}
