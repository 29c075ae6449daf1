# Slow references for sparse models, from the formulas in the help.

unit_columns <- function(x) scale(x) * sqrt(nrow(x) / (nrow(x) - 1))

# The evidence for the columns `z`, over that for none, with the slab integrated out on a grid.
slab_evidence <- function(z, y, alpha = 1) {
  if (ncol(z) == 0) {
    return(1)
  }
  slabs <- exp(seq(-7, 12, by = 0.25))
  weights <- stats::dgamma(1 / slabs, 0.5, 1 / 8) / slabs * 0.25
  y <- y - mean(y)
  parts <- svd(scale(z, scale = FALSE))
  gains <- 1 + alpha * outer(parts$d^2, slabs)
  left <- 1 - colSums(drop(crossprod(parts$u, y))^2 * (1 - 1 / gains)) / sum(y^2)
  sum(weights * exp(-colSums(log(gains)) / 2 - (alpha * length(y) - 1) / 2 * log(left)))
}

# Inclusion probabilities among the models of up to `most` of `p` variables.
enumerated_inclusion <- function(p, evidence, most = p) {
  models <- unlist(lapply(0:most, utils::combn, x = p, simplify = FALSE), recursive = FALSE)
  weights <- vapply(models, function(model) {
    0.9^length(model) / choose(p, length(model)) * evidence(model)
  }, 0)
  as.vector(rowsum(rep(weights, lengths(models)), unlist(models))) / sum(weights)
}

terms_prior <- function(terms, most) 0.8^terms / sum(0.8^seq_len(most))

weak_signals <- function(n, p, seed = 1) {
  withr::with_seed(seed, {
    x <- matrix(stats::rnorm(n * p), n)
    x[, 2] <- 0.8 * x[, 1] + 0.6 * x[, 2]
    list(x = x, y = 0.5 * x[, 1] - 0.4 * x[, p] + stats::rnorm(n))
  })
}

long_chains <- function(sweeps = 4000) qb_control(seed = 1, iterations = sweeps, warmup = 100)

expect_inclusion <- function(fit, truth, within = 0.02) {
  testthat::expect_lt(max(abs(qb_inclusion(fit) - truth)), within)
}
