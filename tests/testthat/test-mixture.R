seeded_mixture <- function(...) qb_mixture(..., control = qb_control(seed = 1))

round_groups <- function(n, centres, seed = 1) {
  withr::with_seed(seed, {
    label <- sample(nrow(centres), n, replace = TRUE)
    list(x = centres[label, , drop = FALSE] + stats::rnorm(n * ncol(centres)), label = label)
  })
}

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
  ring <- outline(blob_moments(fit$state, blob_clusters(fit))[[6]], column_view(fit, 1:2))
  expect_close(sqrt(colSums((t(ring) - c(18, 9))^2)), rep(sqrt(stats::qchisq(0.9, 2)), 80), 0.1)
})

test_that("the chances of overlapping clusters are those of Bayes' rule", {
  at <- c(1, 2, 2.5)
  chances <- sapply(1:4, function(seed) {
    fit <- seeded_mixture(round_groups(20000, cbind(c(0, 4)), seed)$x)
    predict(fit, at, "probability")[, predict(fit, 4)]
  })
  expect_close(rowMeans(chances), stats::plogis(4 * (at - 2)), 0.03, unit = 1)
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
  expect_equal(fitted(seeded_mixture(matrix(3, 2700, 2))), rep(1, 2700))
  expect_equal(qb_rank(seeded_mixture(round(round_groups(500, cbind(0, 0))$x))), 1)
  flowers <- cbind(datasets::iris[1:4], site = 1)
  flowers[2, 1] <- NA
  flowers[3, ] <- NA
  expect_message(fit <- seeded_mixture(flowers), "1 blank row")
  expect_equal(qb_rank(fit), 3)
  expect_equal(predict(fit, flowers[1:3, 5:1]), c(`1` = 1L, `2` = 1L, `3` = NA))
  withr::local_pdf(NULL)
  expect_equal(sum(plot(fit)$size), 149)
  expect_equal(sum(plot(fit, columns = "Petal.Width")$size), 149)
  expect_equal(sum(plot(fit, "count")), 1)
  expect_equal(qb_rank(quietly(seeded_mixture(flowers, max_clusters = 2))), 2)
  expect_error(qb_mixture(flowers[1:3], start = fit), "no column")
  expect_error(qb_mixture(flowers[3:9, ], 2, start = fit), "at least 3")
})

test_that("noise in many columns is one cluster, and two groups there are two", {
  expect_equal(qb_rank(seeded_mixture(round_groups(100, matrix(0, 1, 20))$x)), 1)
  expect_equal(qb_rank(seeded_mixture(round_groups(100, matrix(c(0, 2), 2, 20))$x)), 2)
  expect_equal(qb_rank(seeded_mixture(round_groups(12, matrix(0, 1, 30))$x)), 1)
})

test_that("a tie among the first few points does not coarsen the rest", {
  fit <- seeded_mixture(round_groups(300, cbind(c(0, 10)))$x, start = seeded_mixture(c(0, 0, 10)))
  expect_equal(generics::tidy(fit)$x1, c(0, 10), tolerance = 0.05)
})

# Each true group is one cluster, but for this share of its rows.
expect_groups <- function(found, truth, astray = 0.01) {
  both <- table(truth, found)
  testthat::expect_equal(sort(unname(apply(both, 1, which.max))), seq_len(ncol(both)))
  testthat::expect_gte(sum(apply(both, 1, max)) / sum(both), 1 - astray)
}

test_that("groups that differ in one of many columns are found, and a wide table's centres", {
  for (columns in c(20, 300)) {
    d <- round_groups(120, rbind(0, c(100, double(columns - 1))))
    fit <- seeded_mixture(d$x)
    expect_groups(fitted(fit), d$label)
    expect_close(sort(summary(fit)$clusters$x1), c(0, 100), 0.5, unit = 1)
  }
  expect_equal(predict(fit, replace(d$x, 121:240, NA)), fitted(fit))
})

test_that("a wide stream turns to a cluster that comes late, in a new direction", {
  centres <- 4 * kronecker(diag(3), t(rep(1, 8)))
  centres <- cbind(centres, matrix(0, 3, 176))
  early <- round_groups(700, centres[1:2, ])
  fit <- seeded_mixture(early$x[301:700, ], start = seeded_mixture(early$x[1:300, ]))
  expect_null(fit$span$rows)
  late <- round_groups(300, centres, 2)
  fit <- seeded_mixture(late$x, start = fit)
  expect_groups(fitted(fit), late$label)
  expect_groups(predict(fit, early$x), early$label)
})

test_that("a total, a code for missing and a slant hide no cluster", {
  d <- round_groups(150, 7 * diag(3)[, 1:2])
  total <- seeded_mixture(cbind(d$x, rowSums(d$x)))
  expect_groups(fitted(total), d$label)
  expect_equal(total$posterior$columns, 1:2)
  for (code in c(999999, -3.4e38)) {
    expect_groups(fitted(seeded_mixture(replace(d$x, 1, code))), replace(d$label, 1, 0))
  }
  d <- round_groups(3000, cbind(0, c(0, 10, 20)))
  slanted <- seeded_mixture(d$x %*% rbind(c(100, -100), 1))
  expect_groups(fitted(slanted), d$label)
  expect_equal(summary(slanted)$covariance, "shared")
})

test_that("a skewed, flat or curved group is one cluster of several components", {
  withr::local_seed(1)
  turn <- stats::runif(6000, 0, 2 * pi)
  rings <- cbind(cos(turn), sin(turn)) * c(1, 3) + stats::rnorm(12000, 0, 0.15)
  expect_groups(fitted(seeded_mixture(rings)), rep(1:2, 3000))
  for (x in list(stats::rlnorm(1000, 0, 0.7), stats::runif(20000))) {
    found <- summary(seeded_mixture(matrix(x, ncol = 2)))
    expect_length(found$components, 1)
    expect_gt(found$components, 2)
  }
})

test_that("a broad group beside a narrow one is its own cluster, but a heavy tail is not", {
  d <- round_groups(300, matrix(0, 4, 3))
  broad <- d$label == 1
  expect_equal(qb_rank(seeded_mixture(d$x * ifelse(broad, 12, 1))), 1)
  expect_groups(fitted(seeded_mixture(d$x * ifelse(broad, 12, 1) + 8 * broad)), broad, 0.02)
})

test_that("`clusters` fixes the count, whether the data show more or fewer", {
  d <- round_groups(300, cbind(c(0, 6, 40), 0))
  fit <- seeded_mixture(d$x, clusters = 2)
  expect_groups(fitted(fit), d$label == 3)
  expect_equal(summary(fit)$count, c(`2` = 1))
  expect_equal(qb_rank(seeded_mixture(d$x, start = fit)), 2)
  close <- round_groups(200, matrix(c(0, 1.2), 2, 3))
  expect_equal(qb_rank(seeded_mixture(close$x)), 1)
  expect_groups(fitted(seeded_mixture(close$x, clusters = 2)), close$label, 0.25)
  expect_error(qb_mixture(c(1, 1, 1), clusters = 2), "too few different rows")
  expect_error(qb_mixture(1:9, 2, clusters = 3), "at least 3")
})

test_that("rows with holes are used, and placed by what they show", {
  for (rows in c(600, 6000)) {
    d <- round_groups(rows, rbind(0, c(4, 10, 10)))
    x <- replace(d$x, cbind(seq_len(rows), 1:3), NA)
    fit <- seeded_mixture(x)
    expect_groups(fitted(fit), d$label)
    expect_close(sort(summary(fit)$clusters$x1), c(0, 4), 0.25, unit = 1)
  }
  at <- c(1.5, 2, 2.5)
  chances <- predict(fit, cbind(at, NA, NA, deparse.level = 0), "probability")
  expect_close(chances[, fitted(fit)[d$label == 2][1]], stats::plogis(4 * (at - 2)), 0.08, unit = 1)
})

test_that("the plot's first direction is the one that parts the clusters", {
  d <- round_groups(400, rbind(0, c(0, 0, 8)))
  mixing <- rbind(c(10, 10, 10), c(1, -1, 0), c(0, 0, 1))
  view <- separating_view(seeded_mixture(d$x %*% mixing))
  expect_close(abs(mixing %*% view$directions[, 1]), c(0, 0, 1), 0.15, unit = 1)
})

test_that("a few finer values, or repeated records, do not shatter a group", {
  heights <- round(round_groups(600, cbind(17))$x * 4)
  heights[1:10] <- heights[1:10] + (1:10) / 11
  expect_equal(qb_rank(seeded_mixture(heights)), 1)
  d <- round_groups(100, 6 * diag(4)[1:3, ])
  expect_message(fit <- seeded_mixture(d$x[rep(1:100, 2), ]), "100 rows repeat")
  expect_groups(fitted(fit), rep(d$label, 2))
})

test_that("a wide table's clusters survive few rows, and a block of holes", {
  d <- round_groups(400, withr::with_seed(2, matrix(stats::rnorm(300, 0, 0.7), 3)))
  expect_groups(fitted(seeded_mixture(d$x[1:45, ])), d$label[1:45])
  d$x[201:400, 1:50] <- NA
  expect_groups(fitted(seeded_mixture(d$x)), d$label, 0.02)
})

test_that("a fixed count is not spent on stray rows, and their code is named", {
  d <- round_groups(300, 6 * diag(3))
  expect_message(
    fit <- seeded_mixture(replace(d$x, 1, -999), clusters = 3), "-999 is taken as a value"
  )
  expect_groups(fitted(fit), d$label)
})

test_that("a batch that lacks a column is told to add it as NA", {
  fit <- seeded_mixture(iris[1:100, 1:4])
  batch <- iris[c(1, 51), 1:3]
  expect_error(qb_mixture(batch, start = fit), "Petal.Width.*column of NA", class = "qb_error")
  expect_error(predict(fit, unname(as.matrix(batch))), "3 columns.*of NA", class = "qb_error")
  expect_error(predict(fit, matrix(1, 2, 5)), "have 4 columns.$", class = "qb_error")
  labels <- quietly(predict(fit, cbind(batch, Petal.Width = NA)))
  expect_identical(unname(labels), fitted(fit)[c(1, 51)])
})

test_that("seeds agree on the count of a real table with many rival partitions", {
  skip_if_not_installed("dslabs")
  chances <- sapply(1:3, function(seed) {
    c(qb_mixture(dslabs::olive[3:10], control = qb_control(seed = seed))$posterior$count)
  })
  expect_lt(max(matrixStats::rowRanges(chances) %*% c(-1, 1)), 0.3)
})

test_that("the labels are those of a typical draw, though another may score better", {
  skip_if_not_installed("MASS")
  cells <- stats::na.omit(MASS::biopsy)
  for (seed in 1:3) {
    both <- table(cells$class, fitted(qb_mixture(cells[2:10], control = qb_control(seed = seed))))
    expect_gt(sum(apply(both, 2, max)) / sum(both), 0.93)
  }
})
