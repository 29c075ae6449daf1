# Completion of 10 million cells, beside cmfrec. The argument `whole` times only the whole fit.

source(file.path("bench", "tools.R"))
split <- rating_split("large")

ours <- function(...) qb_complete(rating ~ user + item, split$train, ...)
cmfrec <- function(iterations, use_cg) {
  cmfrec::CMF(
    split$train,
    k = 20, niter = iterations, use_cg = use_cg, finalize_chol = FALSE,
    precompute_for_predictions = FALSE, nthreads = threads, verbose = FALSE
  )
}

# The seconds and megabytes of the first call in a new process.
first_call <- function() {
  callr::r(function() {
    source(file.path("bench", "tools.R"))
    train <- rating_split("large")$train
    fit <- function() qb_complete(rating ~ user + item, train)
    memory <- added_memory(function() seconds <<- system.time(fit())[["elapsed"]])
    c(seconds, memory)
  })
}

peer_call <- function() {
  memory <- added_memory(function() seconds <<- system.time(peer <<- cmfrec(10, TRUE))[["elapsed"]])
  c(seconds, memory)
}

costs <- apply(replicate(3, cbind(first_call(), peer_call())), 1:2, stats::median)
fit <- ours()
report("A whole fit", list(data.frame(
  method = c("quasibayes, vb", "cmfrec, 10 iterations of conjugate gradients"),
  rank = c(qb_rank(fit), 20L), seconds = costs[1, ], "MB added" = costs[2, ], check.names = FALSE,
  RMSE = c(
    test_rmse(predict(fit, split$test), split),
    test_rmse(predict(peer, user = split$test$user, item = split$test$item), split)
  )
)))

if (!wanted("parts")) quit()

# A sweep is the difference between a long run and a short one.
sweeps <- function(method, count) {
  function() ours(method, rank = 20, control = exactly(count, chains = 1, draw_memory = 3e7))
}
seconds <- race(
  sweeps("vb", 2), sweeps("vb", 12), sweeps("gibbs", 2), sweeps("gibbs", 22),
  function() cmfrec(1, FALSE), function() cmfrec(3, FALSE),
  runs = 3
)
per_sweep <- (seconds[c(2, 4, 6)] - seconds[c(1, 3, 5)]) / c(10, 20, 2)
report("One sweep at rank 20", list(data.frame(
  method = c("quasibayes, vb", "quasibayes, gibbs", "cmfrec, Cholesky"),
  seconds = per_sweep, "times faster" = per_sweep[3] / per_sweep, check.names = FALSE
)))

# The peer works in blocks too, and leaves out nothing.
blocked_top_ten <- function(factors) {
  lapply(split(seq_len(nrow(factors$u)), seq_len(nrow(factors$u)) %/% 500), function(rows) {
    apply(tcrossprod(-factors$v, factors$u[rows, , drop = FALSE]), 2, function(scores) {
      which(scores <= sort.int(scores, partial = 10)[10])
    })
  })
}
entrants <- list(
  "qb_recommend()" = function() qb_recommend(fit),
  "tcrossprod and a partial sort" = function() blocked_top_ten(qb_factors(fit))
)
report("The top 10 for every row", list(data.frame(
  method = names(entrants), "MB added" = c(added_memory(entrants[[1]]), NA),
  seconds = do.call(race, c(entrants, runs = 1)), check.names = FALSE
)))
