# The chains against a sum over every partition of five points in two columns. What the components
# share is integrated by drawing it from its prior.

shared_draws <- function(size) {
  level <- stats::rnorm(size, -1, 2)
  apart <- stats::rnorm(size) / sqrt(2)
  draws <- data.frame(
    first = exp(level + apart), second = exp(level - apart), ratio = exp(stats::rnorm(size, level)),
    worth = exp(stats::rnorm(size, log(2), 8^-0.5))
  )
  draws[draws$ratio < exp(-2.5) & draws$worth > 1, ]
}

# The density of the points, one at a time, each by its t law given those before. All have one
# covariance, and the points of each label one centre.
chained_density <- function(z, labels, h, correlated) {
  spread <- cbind(h$worth * h$first, 0, h$worth * h$second)
  sums <- rep(list(matrix(0, nrow(h), 2)), max(labels))
  density <- 1
  for (i in seq_along(labels)) {
    count <- h$ratio + sum(labels[seq_len(i - 1)] == labels[i])
    gap <- (rep(z[i, ], each = nrow(h)) - sums[[labels[i]]] / count) * sqrt(count / (count + 1))
    freedom <- h$worth + i - 1
    slope <- spread[, 2] / spread[, 1]
    left <- spread[, 3] - slope * spread[, 2]
    student <- function(x, square, df) stats::dt(x / sqrt(square / df), df) / sqrt(square / df)
    second <- if (correlated) {
      student(gap[, 2] - slope * gap[, 1], left * (1 + gap[, 1]^2 / spread[, 1]), freedom + 1)
    } else {
      student(gap[, 2], spread[, 3], freedom)
    }
    density <- density * student(gap[, 1], spread[, 1], freedom) * second * count / (count + 1)
    spread <- spread + cbind(gap[, 1]^2, gap[, 1] * gap[, 2], gap[, 2]^2)
    sums[[labels[i]]] <- sums[[labels[i]]] + rep(z[i, ], each = nrow(h))
  }
  density
}

partition_masses <- function(labels, z, h) {
  count <- max(labels)
  all <- count:50
  prior <- prod(gamma(tabulate(labels) + 2)) * sum(
    all^-6 * exp(lfactorial(all) - lfactorial(all - count) + lgamma(2 * all) - lgamma(2 * all + 5))
  )
  own <- function(correlated) {
    Reduce(`*`, lapply(seq_len(count), function(k) {
      chained_density(z[labels == k, , drop = FALSE], rep(1, sum(labels == k)), h, correlated)
    }))
  }
  prior * c(mean(own(TRUE)), c(mean(own(FALSE)), mean(chained_density(z, labels, h, TRUE))) /
              sqrt(factorial(count)))
}

test_that("the posterior of the components and their shape is that of a sum over partitions", {
  x <- cbind(c(-3.1, -2.4, -2.8, 1.1, 2.7), c(0.3, 1.5, 0.6, -0.9, 0.1))
  labels <- as.matrix(expand.grid(lapply(1:5, seq_len)))
  labels <- labels[apply(labels, 1, function(l) all(match(l, unique(l)) == l)), ]
  h <- withr::with_seed(1, shared_draws(30000))
  masses <- t(apply(labels, 1, partition_masses, scale(x) * sqrt(5 / 4), h))
  exact <- rowsum(masses, apply(labels, 1, max)) / sum(masses)
  trace <- NULL
  cpp_stream_read(
    empty_sketch(2), x, x, list(max_clusters = 50L, rounding = c(0, 0), refinements = 0),
    function(seen) is.null(trace <<- seen),
    resolve_control(qb_control(seed = 1, iterations = 8000, warmup = 100), 1)
  )
  drawn <- table(factor(trace[, "components"], 1:5), factor(trace[, "shape"], 0:2)) / nrow(trace)
  expect_close(c(drawn), c(exact), 0.02, unit = 1)
  expect_gt(min(exact[1:2, ]), 0.03)
})
