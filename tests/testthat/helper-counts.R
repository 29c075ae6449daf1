# Counts with a non-negative mean of low rank.
count_data <- function(rows = 60, cols = 40, rank = 3, size = Inf, level = 20, seed = 1) {
  withr::local_seed(seed)
  u <- matrix(rgamma(rows * rank, 0.6), rows) * level
  v <- matrix(rgamma(cols * rank, 0.6), cols)
  truth <- tcrossprod(u, v)
  y <- if (is.finite(size)) rnbinom(rows * cols, size, mu = truth) else rpois(rows * cols, truth)
  list(y = matrix(as.double(y), rows), truth = truth, u = u, v = v)
}

fit_counts <- function(x, ..., family = "poisson") quietly(qb_nmf(x, ..., family = family))
