# A posterior over two or three parameters, by brute force.

# `axes` are even grids, and `log_joint(a, b, ...)` is vectorised. `values` has the log joint.
grid_posterior <- function(axes, log_joint) {
  points <- as.matrix(expand.grid(axes))
  values <- do.call(log_joint, unname(as.list(as.data.frame(points))))
  total <- matrixStats::logSumExp(values)
  weights <- exp(values - total)
  mean <- colSums(weights * points)
  list(
    log_evidence = total + sum(log(vapply(axes, function(axis) axis[2] - axis[1], 0))),
    mean = unname(mean), sd = unname(sqrt(colSums(weights * sweep(points, 2, mean)^2))),
    weights = weights, points = points
  )
}

midpoints <- function(from, to, count = 120) from + (to - from) * (seq_len(count) - 0.5) / count

# The sum of `term(i)` over some rows.
over_rows <- function(count, term) Reduce(function(total, i) total + term(i), seq_len(count), 0)

seeded_control <- function(seed = 1, ...) qb_control(seed = seed, progress = FALSE, ...)

log_evidence <- function(fit) qb_evidence(fit)$log_evidence
