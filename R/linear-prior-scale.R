# Learning the default prior's scale, when the columns are too many for the rows to tame it.

# With a few columns there is too little to learn a scale from, unless they can fit every row.
is_crowded <- function(columns, cases) columns >= cases || columns >= max(cases / 2, 10)

# The factor, at most 1, on the `free` standard deviations that has the most variational evidence.
# It is flat beforehand, and is sought on its logarithm, so it never collapses to 0.
learn_prior_scale <- function(problem, free, control) {
  if (sum(free) > 1.5 * nrow(problem$design$x)) {
    problem <- spanned_problem(problem, free)
    free <- seq_along(problem$prior$sd) > sum(!free)
  }
  control <- inner_control(control, iterations = 200, tolerance = 1e-5, progress = FALSE)
  sd <- problem$prior$sd
  # The evidence can have a second peak, where the columns fit the noise: so a grid comes first.
  vb <- problem$start
  surprise <- function(log_scale) {
    problem$prior$sd <- sd * exp(log_scale * free)
    vb <<- linear_vb(problem, "full", control, vb)
    last_objective(vb) - log_scale
  }
  grid <- seq(-ceiling(log(sum(free)) / 2 + 4), 0)
  values <- rep(Inf, length(grid))
  for (k in seq_along(grid)) {
    values[k] <- surprise(grid[k])
    if (values[k] > min(values) + 20) break
  }
  best <- grid[which.min(values)]
  exp(stats::optimize(surprise, c(best - 1, min(best + 1, 0)), tol = 0.1)$minimum)
}

# The same evidence from no more free columns than rows, since the data see only their span. The
# other columns come first.
spanned_problem <- function(problem, free) {
  x <- core_rows(problem$design)
  prior <- problem$prior
  spectrum <- eigen(
    tcrossprod(sweep(x[, free, drop = FALSE], 2, prior$sd[free], `*`)), symmetric = TRUE
  )
  sizes <- sqrt(pmax(spectrum$values, 0))
  x <- cbind(x[, !free, drop = FALSE], sweep(spectrum$vectors, 2, sizes, `*`))
  problem$design[c("x", "centres")] <- list(x, double(ncol(x)))
  problem$design[c("recode", "recode_rows")] <- NULL
  problem$prior <- list(
    mean = c(prior$mean[!free], 0 * sizes), sd = c(prior$sd[!free], rep(1, length(sizes)))
  )
  problem$basis <- problem$map <- diag(ncol(x))
  problem$start <- linear_start(problem, sqrt(colMeans(x^2)))
  problem
}

# The prior as coded, at the scale that `problem`, which has it as it is, calls for.
rescaled_prior <- function(coded, problem, control) {
  scale <- learn_prior_scale(problem, coded$free, control)
  coded$root <- sweep(coded$root, 2, scale^coded$free, `*`)
  coded
}
