# How often NMF finds the exact rank, its error against the oracle's, and its coverage.

source(file.path("bench", "tools.R"))
methods <- c("map", "vb", "gibbs")

one_run <- function(seed, rank, sd, method) {
  set.seed(seed)
  truth <- matrix(rexp(200 * rank), 200) %*% matrix(rexp(rank * 150), rank)
  fit <- silently(qb_nmf(truth + rnorm(200 * 150, sd = sd), method, max_rank = 20))
  oracle <- sd^2 * rank * (350 - rank) / (200 * 150)
  covered <- if (method != "map") coverage(predict(fit, NULL, "credible", 0.9), truth) else NA
  c(qb_rank(fit) == rank, mean((fitted(fit) - truth)^2) / oracle, covered)
}

designs <- expand.grid(seed = 1:10, rank = c(2, 5, 8), sd = c(0.1, 1))
report("200 x 150, exponential factors", lapply(methods, function(method) {
  runs <- mapply(one_run, designs$seed, designs$rank, designs$sd, method)
  list(
    method = method, "exact, of 60" = sum(runs[1, ]), "error / oracle" = mean(runs[2, ]),
    "in the worst design" = max(tapply(runs[2, ], designs[-1], mean)),
    "90% coverage" = mean(runs[3, ])
  )
}))

paper_run <- function(seed, method, max_rank) {
  set.seed(seed)
  truth <- matrix(runif(200, 0, 3), 100) %*% matrix(runif(200, 0, 3), 2)
  fit <- silently(qb_nmf(truth + rnorm(100 * 100, sd = 0.1), method, max_rank = max_rank))
  c(qb_rank(fit) == 2, mean((fitted(fit) - truth)^2))
}

designs <- expand.grid(method = methods, max_rank = c(5L, 20L), stringsAsFactors = FALSE)
report("The paper's experiment, 10 seeds", Map(function(method, max_rank) {
  runs <- vapply(1:10, paper_run, numeric(2), method, max_rank)
  list(method = method, K = max_rank, "rank 2" = sum(runs[1, ]), "worst MSE" = max(runs[2, ]))
}, designs$method, designs$max_rank))
