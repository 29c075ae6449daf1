# How often completion finds the exact rank, and how often its intervals hold the true cells.

source(file.path("bench", "tools.R"))

one_run <- function(rank, method) {
  truth <- matrix(rnorm(300 * rank), 300) %*% matrix(rnorm(rank * 200), rank)
  y <- replace(truth + rnorm(300 * 200), -sample(300 * 200, 18000), NA)
  fit <- silently(qb_complete(y, method))
  intervals <- predict(fit, expand.grid(1:300, 1:200), "credible", level = 0.9)
  c(qb_rank(fit) == rank, coverage(intervals, truth))
}

designs <- expand.grid(rank = c(1L, 3L, 6L), method = c("vb", "gibbs"), stringsAsFactors = FALSE)
report("300 x 200, 18,000 cells, 20 seeds", Map(function(rank, method) {
  runs <- each_seed(1:20, function() one_run(rank, method))
  list(method = method, rank = rank, exact = sum(runs[1, ]), "90% coverage" = mean(runs[2, ]))
}, designs$rank, designs$method))
