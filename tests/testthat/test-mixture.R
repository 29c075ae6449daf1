seeded_mixture <- function(...) qb_mixture(..., control = qb_control(seed = 1))

round_groups <- function(n, centres, seed = 1) {
  withr::with_seed(seed, {
    label <- sample(nrow(centres), n, replace = TRUE)
    list(x = centres[label, , drop = FALSE] + stats::rnorm(n * ncol(centres)), label = label)
  })
}

test_that("the posterior of the count agrees with a sum over every partition", {
  x <- c(-3.1, -2.7, -2.4, 1.1, 1.9, 2.7)
  z <- (x - mean(x)) / sqrt(mean((x - mean(x))^2))
  grid <- expand.grid(
    within = seq(-12, 4, by = 0.4), ratio = seq(-13.9, -2.7, by = 0.4), worth = seq(0.1, 2.1, 0.2)
  )
  prior <- with(grid, dnorm(within, -1, 2) * dnorm(ratio, within) * dnorm(worth, log(2), 8^-0.5))
  # A cluster's points have a multivariate t law, built here one point at a time.
  cluster <- function(points) {
    count <- exp(grid$ratio)
    spread <- exp(grid$worth + grid$within)
    centre <- 0
    density <- factorial(length(points))
    for (k in seq_along(points)) {
      freedom <- exp(grid$worth) + k - 1
      scale <- sqrt(spread / freedom * (count + 1) / count)
      gap <- points[k] - centre
      density <- density * stats::dt(gap / scale, freedom) / scale
      spread <- spread + gap^2 * count / (count + 1)
      count <- count + 1
      centre <- centre + gap / count
    }
    density
  }
  subsets <- lapply(1:63, function(bits) cluster(z[bitwAnd(bits, 2^(0:5)) > 0]))
  labels <- as.matrix(expand.grid(lapply(1:6, seq_len)))
  labels <- labels[apply(labels, 1, function(l) all(match(l, unique(l)) == l)), ]
  mass <- apply(labels, 1, function(l) sum(prior * Reduce(`*`, subsets[c(rowsum(2^(0:5), l))])))
  by_count <- c(tapply(mass, apply(labels, 1, max), sum)) * sapply(1:6, function(k) {
    all <- k:50
    sum(all^-6 * exp(lfactorial(all) - lfactorial(all - k) + lgamma(all) - lgamma(all + 6)))
  })
  fit <- qb_mixture(x, control = qb_control(seed = 1, iterations = 8000))
  expect_close(fit$posterior$count[1:6], by_count / sum(by_count), 0.02, unit = 1)
  expect_gt(sort(by_count / sum(by_count), decreasing = TRUE)[2], 0.1)
})

test_that("a long stream gets its clusters, its exact moments and a memory that does not grow", {
  centres <- 9 * as.matrix(expand.grid(0:2, 0:1))
  fit <- NULL
  squares <- 0
  for (batch in 1:3) {
    # The last cluster comes late.
    d <- round_groups(4000, centres[seq_len(5 + (batch == 3)), ], batch)
    fit <- seeded_mixture(d$x, start = fit)
    expect_equal(qb_rank(fit), 5 + (batch == 3))
    squares <- squares + sum(d$x[, 1]^2)
    expect_lte(length(fit$state$counts), 600)
  }
  expect_equal(nobs(fit), 12000)
  expect_equal(with(fit$state, sum(scatters[1, ] + counts * means[1, ]^2)), squares)
  expect_equal(unique(fitted(fit)[d$label == 6]), 6)
  expect_equal(unlist(summary(fit)$clusters[6, -1]), colMeans(d$x[d$label == 6, ]))
  ring <- cluster_outline(6, fit$posterior, 1:2)
  expect_close(sqrt(colSums((t(ring) - c(18, 9))^2)), rep(sqrt(stats::qchisq(0.9, 2)), 80), 0.1)
})

test_that("the chances of overlapping clusters are those of Bayes' rule", {
  fit <- seeded_mixture(round_groups(20000, cbind(c(0, 4)))$x)
  at <- c(1, 2, 2.5)
  chances <- predict(fit, at, "probability")[, predict(fit, 4)]
  expect_close(chances, stats::plogis(4 * (at - 2)), 0.06, unit = 1)
})

test_that("units, origins and threads change nothing", {
  x <- round_groups(900, 7 * diag(3))$x
  fit <- seeded_mixture(x)
  expect_equal(qb_rank(fit), 3)
  expect_equal(fitted(seeded_mixture(t(t(x) * c(1e-8, 1, 1e8) + c(0, 1000, 0)))), fitted(fit))
  alone <- qb_mixture(x, control = qb_control(seed = 1, threads = 1))
  expect_identical(alone$state, fit$state)
})

test_that("one row, constants, ties and gaps come out right", {
  expect_equal(qb_rank(seeded_mixture(cbind(1, 2))), 1)
  expect_equal(fitted(seeded_mixture(matrix(3, 700, 2))), rep(1, 700))
  expect_equal(qb_rank(seeded_mixture(round(round_groups(500, cbind(0, 0))$x))), 1)
  flowers <- cbind(datasets::iris[1:4], site = 1)
  flowers[2, 1] <- NA
  expect_message(fit <- seeded_mixture(flowers), "1 row with a missing value")
  expect_equal(qb_rank(fit), 3)
  expect_equal(predict(fit, flowers[1:3, 5:1]), c(`1` = 1L, `2` = NA, `3` = 1L))
  withr::local_pdf(NULL)
  expect_equal(sum(plot(fit)$size), 149)
  expect_equal(sum(plot(fit, columns = "Petal.Width")$size), 149)
  expect_equal(sum(plot(fit, "count")), 1)
  expect_equal(qb_rank(quietly(seeded_mixture(flowers, max_clusters = 2))), 2)
  expect_error(qb_mixture(flowers[1:3], start = fit), "no column")
  expect_error(qb_mixture(flowers[3:9, ], 2, start = fit), "at least 3")
  expect_error(qb_mixture(matrix(0, 2, 51)), "up to 50")
})

test_that("noise in many columns is one cluster, and two groups there are two", {
  expect_equal(qb_rank(seeded_mixture(round_groups(100, matrix(0, 1, 20))$x)), 1)
  expect_equal(qb_rank(seeded_mixture(round_groups(100, matrix(c(0, 2), 2, 20))$x)), 2)
  expect_warning(seeded_mixture(round_groups(12, matrix(0, 1, 30))$x), "too few for the columns")
})

test_that("a tie among the first few points does not coarsen the rest", {
  fit <- seeded_mixture(round_groups(300, cbind(c(0, 10)))$x, start = seeded_mixture(c(0, 0, 10)))
  expect_equal(generics::tidy(fit)$x1, c(0, 10), tolerance = 0.05)
})
