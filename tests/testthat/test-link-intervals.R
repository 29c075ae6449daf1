verbs <- list(
  list(fit = qb_complete, draw = stats::rnorm), list(fit = qb_nmf, draw = stats::rexp)
)

test_that("intervals between groups cover, and the predictions keep up with the mean", {
  designs <- list(
    list(), list(cells = 2), list(cells = 20), list(rows = 1), list(rank = 1, cells = 1),
    list(rank = 4, rows = 2), list(sizes = c(70, 12), cells = 5),
    list(sizes = rep(20, 4), cells = 5)
  )
  for (verb in verbs) for (design in designs) {
    data <- do.call(linked_blocks, c(design, draw = verb$draw))
    fit <- hushed(verb$fit(data$y))
    band <- band_across(fit, data)
    truth <- data$truth[data$across]
    expect_gt(share_covered(band, truth), 0.85)
    expect_gt(share_covered(band_across(fit, data, "prediction"), data$noisy[data$across]), 0.85)
    baseline <- root_mean_square(truth - mean(data$y, na.rm = TRUE))
    expect_lt(root_mean_square(band$fit - truth) / baseline, 1.1)
    expect_lt(root_mean_square(band$se) / baseline, 2)
  }
})

test_that("groups at different levels are covered, and a few cells find the level", {
  data <- linked_blocks(shifts = c(0, 8))
  band <- band_across(hushed(qb_complete(data$y)), data)
  expect_gt(share_covered(band, data$truth[data$across]), 0.85)
  data <- linked_blocks(shifts = c(0, 8), cells = 6)
  band <- band_across(hushed(qb_complete(data$y)), data)
  expect_lt(root_mean_square(band$fit - data$truth[data$across]), 2)
})

test_that("the width falls to that within groups, with no jump at the first cell or the last", {
  widths <- vapply(c(0, 1, 5, 20, 80, 320, 480, 640), function(cells) {
    data <- linked_blocks(cells = cells)
    root_mean_square(band_across(hushed(qb_complete(data$y, rank = 2)), data)$se)
  }, 0)
  steps <- widths[-1] / widths[-length(widths)]
  expect_lt(max(steps), 1.02)
  expect_gt(min(steps[c(1, 6, 7)]), 0.7)
  expect_lt(widths[length(widths)], 0.05)
})

test_that("a map is carried back, and along a chain", {
  data <- linked_blocks(rep(30, 3), rows = 5)
  fit <- hushed(qb_complete(data$y))
  data$across <- outer(data$group == 3, data$group == 1) > 0
  band <- band_across(fit, data)
  expect_lt(root_mean_square(band$se), 0.3)
  expect_gt(share_covered(band, data$truth[data$across]), 0.85)
})

test_that("cells within groups are the factors' own, and fitted() agrees with predict()", {
  data <- linked_blocks(cells = 5, draw = stats::rexp)
  within <- which(outer(data$group, data$group, `==`), TRUE)
  for (verb in verbs) {
    fit <- plain <- hushed(verb$fit(data$y))
    plain$posterior <- without_links(fit$posterior)
    expect_identical(
      predict(fit, within, interval = "credible"), predict(plain, within, interval = "credible")
    )
    expect_equal(hushed(fitted(fit))[data$across], band_across(fit, data)$fit)
  }
})

test_that("draws agree with the intervals, for a sampler too", {
  withr::local_seed(1)
  control <- qb_control(iterations = 200, chains = 2)
  for (cells in c(0, 8)) for (method in c("vb", "gibbs")) {
    data <- linked_blocks(cells = cells)
    fit <- hushed(qb_complete(data$y, method = method, control = control))
    expect_gt(share_covered(band_across(fit, data), data$truth[data$across]), 0.85)
    data$across[-sample(which(data$across), 30)] <- FALSE
    band <- band_across(fit, data)
    draws <- hushed(posterior::as_draws_matrix(fit, which(data$across, TRUE), ndraws = 4000))[, -1]
    expect_lt(max(abs(colMeans(draws) - band$fit) / band$se), 0.1)
    expect_lt(max(abs(apply(draws, 2, stats::sd) / band$se - 1)), 0.06)
  }
})

test_that("the other families cover too", {
  withr::local_seed(1)
  data <- linked_blocks(c(50, 50), cells = 5)
  latent <- data$y + stats::rlogis(length(data$y))
  values <- list(
    binomial = (latent > 0) + 0, ordinal = (latent > -1) + (latent > 1), student = data$y
  )
  for (family in names(values)) {
    band <- band_across(hushed(qb_complete(values[[family]], family = family)), data, type = "link")
    expect_gt(share_covered(band, data$truth[data$across]), 0.85)
  }
  data <- linked_blocks(cells = 5, draw = stats::rexp)
  counts <- matrix(stats::rpois(length(data$truth), 5 * data$truth), nrow(data$truth))
  fit <- hushed(qb_nmf(replace(counts, data$across, NA), family = "poisson"))
  expect_gt(share_covered(band_across(fit, data), 5 * data$truth[data$across]), 0.85)
  expect_gte(min(band_across(fit, data)$lwr), 0)
})

test_that("a sampler's chances between groups use no random numbers", {
  withr::local_seed(1)
  data <- linked_blocks()
  control <- qb_control(iterations = 100, chains = 1)
  fit <- hushed(qb_complete((data$y > 0) + 0, "gibbs", family = "binomial", control = control))
  chances <- function() hushed(predict(fit, cbind(1:10, 71:80)))
  expect_identical(chances(), chances())
  expect_lt(max(abs(chances() - 0.5)), 0.25)
})

test_that("a projected row is predicted across groups as its twin in the fit is", {
  data <- linked_blocks(cells = 30, draw = stats::rexp)
  new <- replace(data$y, outer(data$group, data$group, `!=`), NA)[c(3, 70), ]
  for (verb in verbs) {
    fit <- hushed(verb$fit(data$y))
    projected <- hushed(qb_project(fit, new))
    twins <- hushed(predict(fit, cbind(c(3, 70), c(60, 9)), interval = "credible"))
    band <- hushed(predict(projected, cbind(1:2, c(60, 9)), interval = "credible"))
    expect_lt(max(abs(band$fit - twins$fit) / twins$se), 0.5)
    expect_equal(band$se / twins$se, c(1, 1), tolerance = 0.2)
  }
})

test_that("one cell in the other group does not make a projected row sure of that group", {
  data <- linked_blocks(draw = stats::rexp)
  new <- replace(data$y, cbind(1:20, 41:60), data$noisy[cbind(1:20, 41:60)])[1:20, ]
  for (verb in verbs) {
    projected <- hushed(qb_project(hushed(verb$fit(data$y)), new))
    band <- band_across(projected, list(across = is.na(new)))
    expect_gt(share_covered(band, data$truth[1:20, ][is.na(new)]), 0.85)
  }
})

test_that("recommendations rank the cells between groups as predict() does", {
  withr::local_seed(1)
  y <- linked_blocks(cells = 6)$y
  y[runif(length(y)) < 0.2] <- NA
  y[5, ] <- NA
  fit <- hushed(qb_complete(y))
  ends <- c(mean = "fit", lower = "lwr", upper = "upr")
  for (by in names(ends)) for (n in c(1, 7, 80)) {
    found <- hushed(qb_recommend(fit, c(70, 2, 5), n, by = by, level = 0.9))
    for (row in c(70, 2, 5)) {
      open <- which(is.na(y[row, ]))
      scores <- hushed(predict(fit, cbind(row, open), "credible", 0.9))[[ends[[by]]]]
      expect_equal(found$column[found$row == row], head(open[order(-scores)], n))
      expect_equal(found$score[found$row == row], head(sort(scores, TRUE), n))
    }
  }
  expect_identical(nrow(hushed(qb_recommend(fit, n = 3, by = "draw"))), 240L)
})

test_that("a map's update is the normal regression's, and its composition has the drawn moments", {
  withr::local_seed(1)
  law <- function(sd) list(mean = matrix(rnorm(9), 3), root = matrix(rnorm(81, 0, sd), 9))
  first <- law(0.2)
  evidence <- list(x = matrix(stats::rnorm(45), 5), z = stats::rnorm(5))
  precision <- solve(tcrossprod(first$root))
  covariance <- solve(precision + crossprod(evidence$x))
  updated <- updated_map(first, evidence)
  expect_equal(tcrossprod(updated$root), covariance)
  expect_equal(
    c(updated$mean),
    c(covariance %*% (precision %*% c(first$mean) + crossprod(evidence$x, evidence$z)))
  )

  second <- law(0.2)
  links <- hushed(qb_complete(linked_blocks()$y, rank = 2))$posterior$links
  links$rest <- 0
  drawn <- replicate(4000, {
    maps <- lapply(list(first, second), \(map) map$mean + drop(map$root %*% stats::rnorm(9)))
    product <- maps[[1]][, 1:2] %*% (maps[[2]][1:2, ] / links$strengths[[2]])
    c(product + cbind(0, 0, maps[[1]][, 3]) + rbind(0, 0, maps[[2]][3, ]) -
        diag(c(0, 0, links$level[2])))
  })
  chain <- composed_map(links, first, second, 1, 2, 1)
  covariance <- chain$noise + tcrossprod(chain$by_first %*% first$root) +
    tcrossprod(chain$by_second %*% second$root)
  expect_lt(max(abs(rowMeans(drawn) - c(chain$mean)) / sqrt(diag(covariance))), 0.06)
  expect_equal(stats::cov(t(drawn)), covariance, tolerance = 0.1)
})
