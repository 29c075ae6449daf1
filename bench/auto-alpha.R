# The held-out path of temperatures, on the rating sets.

source(file.path("bench", "tools.R"))

report("alpha = \"auto\" on ratings", lapply(names(rating_sources), function(name) {
  split <- rating_split(name)
  fit <- function(alpha) {
    silently(
      qb_complete(rating ~ user + item, split$train, alpha = alpha, control = qb_control(seed = 1))
    )
  }
  error <- function(alpha) test_rmse(silently(predict(fit(alpha), split$test)), split)
  seconds <- race(function() fit(1), function() fit("auto"))
  list(
    data = name, alpha = fit("auto")$settings$alpha, RMSE = error("auto"),
    "at alpha = 1" = error(1),
    "times one fit" = seconds[2] / seconds[1]
  )
}))
