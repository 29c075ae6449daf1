# Fits that are killed at a random moment and resumed, and warm starts.

source(file.path("bench", "tools.R"))
ratings <- rating_split("ml100k")$train

fit_with <- function(ratings, method, checkpoint) {
  control <- quasibayes::qb_control(
    threads = 1, seed = 1, iterations = 60, tolerance = 0, chains = 2, draw_memory = 1e7,
    checkpoint = checkpoint, checkpoint_seconds = 0
  )
  fit <- suppressWarnings(suppressMessages(
    quasibayes::qb_complete(rating ~ user + item, ratings, method, control = control)
  ))
  fit[c("posterior", "trace", "components")]
}

# A checkpoint follows every sweep, so many of the kills come while one is being written.
kill_and_resume <- function(method, unbroken, seconds) {
  path <- withr::local_tempfile()
  victim <- callr::r_bg(fit_with, list(ratings, method, path))
  while (!file.exists(path) && victim$is_alive()) Sys.sleep(0.005)
  Sys.sleep(stats::runif(1, 0, 0.6 * seconds))
  c(killed = victim$kill(), identical = identical(fit_with(ratings, method, path), unbroken))
}

set.seed(1)
report("Killed and resumed, on ml100k", lapply(c("vb", "svb", "gibbs"), function(method) {
  seconds <- system.time(unbroken <- fit_with(ratings, method, NULL))[[3]]
  c(list(method = method), rowSums(replicate(20, kill_and_resume(method, unbroken, seconds))))
}))

report("After 1% more ratings", lapply(c(names(rating_sources), "large"), function(name) {
  split <- rating_split(name)
  ours <- function(data, ...) silently(qb_complete(rating ~ user + item, data, ...))
  earlier <- ours(split$train[stats::runif(nrow(split$train)) > 0.01, ])
  fits <- list(cold = ours(split$train), warm = ours(split$train, start = earlier))
  list(
    data = name, sweeps = lapply(fits, function(fit) fit$convergence$sweeps),
    RMSE = lapply(fits, function(fit) test_rmse(silently(predict(fit, split$test)), split))
  )
}))
