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

# Gives one of the package's constants another value until the test ends.
local_constant <- function(name, value, frame = parent.frame()) {
  before <- get(name)
  utils::assignInNamespace(name, value, "quasibayes")
  withr::defer(utils::assignInNamespace(name, before, "quasibayes"), envir = frame)
}

# The share of a factor's true entries, of those not near 0, that its 90% intervals hold.
factor_coverage <- function(fit, u, v) {
  order <- max.col(cor(qb_factors(fit)$v, v))
  truths <- list(u = (u * rep(colSums(v), each = nrow(u)))[, order], v = proportions(v, 2)[, order])
  vapply(c("u", "v"), function(name) {
    clear <- truths[[name]] > mean(truths[[name]]) / 10
    covered(confint(fit, name, 0.9)[clear, ], truths[[name]][clear])
  }, 0)
}

# The largest angle, in degrees, from a true component to the nearest found one.
worst_angle <- function(fit, v) {
  acos(min(matched_cosines(qb_factors(fit)$v, v), 1)) * 180 / pi
}
