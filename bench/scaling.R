# Completion of 100 million cells, by VB and by stochastic VB. It needs 12 GB of memory.

source(file.path("bench", "tools.R"))
ours <- function(split, ...) qb_complete(rating ~ user + item, split$train, ...)

whole_fit <- function(split, method, control) {
  memory <- added_memory(function() {
    seconds <<- system.time(fit <<- ours(split, method, max_rank = 20, control = control))[[3]]
  })
  on.exit(fit <<- NULL)
  list(
    method = method, sweeps = fit$convergence$sweeps, rank = qb_rank(fit),
    RMSE = test_rmse(predict(fit, split$test), split), seconds = seconds, "MB added" = memory
  )
}

splits <- lapply(c(large = "large", huge = "huge"), rating_split)
seconds <- vapply(splits, function(split) {
  sweep_seconds(function() ours(split, rank = 20, control = exactly(8)))
}, 0)
report("One VB sweep at rank 20", list(c(as.list(seconds), ratio = seconds[[2]] / seconds[[1]])))

for (name in names(splits)) {
  report(name, Map(
    whole_fit, splits[name], c("vb", "svb"), rep(list(exactly(1), qb_control(seed = 1)), each = 2)
  ))
}
