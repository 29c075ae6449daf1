# How well the default sampler mixes on the three rating sets, and its time beside cmfrec's.
# Arguments may name some of the sets.

source(file.path("bench", "tools.R"))

sampler_row <- function(seed, split, peer_seconds) {
  seconds <- system.time(fit <- silently(
    qb_complete(rating ~ user + item, split$train, "gibbs", control = qb_control(seed = seed))
  ))[["elapsed"]]
  checks <- fit$convergence$diagnostics
  intervals <- silently(predict(fit, split$test, "prediction", level = 0.9))
  list(
    seed = seed, sweeps = fit$convergence$sweeps, "largest R-hat" = max(checks$rhat),
    "least ESS" = min(checks$ess), seconds = seconds, "times cmfrec's" = seconds / peer_seconds,
    RMSE = test_rmse(intervals$fit, split), "90% coverage" = coverage(intervals, split$test$rating)
  )
}

for (name in Filter(wanted, names(rating_sources))) {
  split <- rating_split(name)
  peer <- race(cmfrec = function() cmfrec::CMF(split$train, nthreads = threads, verbose = FALSE))
  report(name, lapply(1:5, sampler_row, split, peer[["cmfrec"]]))
}
