two_blocks <- function(bridges = 0, size = 100, seed = 1) {
  withr::with_seed(seed, {
    truth <- tcrossprod(matrix(stats::rexp(2 * size), size), matrix(stats::rexp(2 * size), size))
    across <- (row(truth) <= size / 2) != (col(truth) <= size / 2)
    hidden <- replace(across, sample(which(across), bridges), FALSE)
    list(y = replace(truth + stats::rnorm(size^2, sd = 0.1), hidden, NA), truth = truth)
  })
}

# A thin link also slows convergence, which has a warning of its own.
unlinked <- function(code) {
  suppressWarnings(expect_warning(suppressMessages(code), class = "qb_unlinked"), "qb_warning")
}

test_that("groups that share nothing are reported at the fit and wherever a cell joins them", {
  y <- two_blocks()$y
  for (verb in list(qb_nmf, qb_complete)) {
    unlinked(fit <- verb(y))
    for (axis in fit$data$axes) expect_identical(rle(axis$groups)$lengths, c(50L, 50L))
    expect_warning(predict(fit, cbind(1:3, c(60, 2, 70))), "Found 2 cells")
    expect_no_warning(predict(fit, cbind(c(1, 60), c(2, 70))))
    expect_warning(fitted(fit), "Found 5,000 cells")
    new <- qb_project(fit, y[c(1, 60), ])
    expect_warning(predict(new, cbind(1:2, 1)), "Found 1 cell ")
  }
  unlinked(qb_impute(fit))
  unlinked(qb_recommend(fit, 1))
})

test_that("a few cells or a single row are no link, and many cells are one", {
  for (seed in 1:3) {
    unlinked(qb_complete(two_blocks(3, seed = seed)$y, rank = 2))
    data <- two_blocks(seed = seed)
    data$y[1, ] <- data$truth[1, ]
    unlinked(qb_complete(data$y, rank = 2))
    expect_no_warning(qb_complete(two_blocks(300, seed = seed)$y, rank = 2))
  }
})

test_that("the groups are those planted, in any order of the cells", {
  withr::local_seed(1)
  for (groups in 1:4) {
    planted <- lapply(c(240, 120), function(size) sample(rep_len(seq_len(groups), size)))
    cells <- which(outer(planted[[1]], planted[[2]], `==`) & runif(240 * 120) < 0.5, TRUE)
    cells <- cells[sample(nrow(cells)), ]
    cells <- list(index = list(cells[, 1], cells[, 2]), rows = 240, cols = 120)
    found <- cpp_link_groups(cells, thick_link(2L), qb_control())
    expect_identical(match(found, found), match(unlist(planted), unlist(planted)))
  }
})

test_that("a lone observation is no group", {
  y <- low_rank_data()$y
  y[1, ] <- y[, 1] <- NA
  y[1, 1] <- 0.5
  expect_null(quietly(qb_complete(y))$data$axes[[1]]$groups)
})

test_that("sparse groups are told apart in a chain, and a random pattern is one group", {
  withr::local_seed(1)
  planted <- rep(1:6, each = 60)
  seen <- outer(planted, planted, `==`) & runif(360^2) < 0.25
  seen[cbind(60 * 1:5, 60 * 1:5 + 1)] <- TRUE
  found <- function(seen) {
    cells <- list(index = list(row(seen)[seen], col(seen)[seen]), rows = 360, cols = 360)
    groups <- cpp_link_groups(cells, thick_link(2L), qb_control())
    match(groups, groups)
  }
  expect_identical(found(seen), rep(match(planted, planted), 2))
  expect_identical(found(matrix(sample(seen), 360)), rep(1L, 720))
})

test_that("one shared column is a thin link, however many cells it has", {
  data <- linked_blocks(c(50, 50))
  y <- data$y[, c(1:3, 51:53)]
  y[, 1] <- data$noisy[, 1]
  unlinked(qb_complete(y, rank = 2))
})

test_that("a saved fit with groups but no maps says that its intervals are too narrow", {
  fit <- hushed(qb_complete(two_blocks()$y))
  expect_warning(predict(fit, cbind(1, 60)), "are wide")
  fit$posterior$links <- fit$data$axes[[2]]$widened <- NULL
  expect_warning(predict(fit, cbind(1, 60)), "Fit it again")
})
