clicks <- grouped_clicks()
seeded <- qb_control(seed = 1)
fit <- qb_complete(~ user + item, clicks, control = seeded)
cells <- expand.grid(user = 1:200, item = 1:60)
x <- unclass(table(factor(clicks$user, 1:200), factor(clicks$item, 1:60)))

# The posterior mean by one dense solve, for the cells that were not clicked.
dense_scores <- function(x, recipe) {
  counts <- colSums(x)
  covariance <- crossprod(t(t(x) * counts^-recipe$balance) * rowSums(x)^-recipe$balance)
  noise <- recipe$shrinkage * mean(diag(covariance))
  filter <- solve(covariance + diag(noise, ncol(x)), covariance)
  queries <- t(t(x) * counts^-(recipe$balance + recipe$rarity))
  lifts <- counts^(recipe$balance + recipe$fame) / (1 - recipe$unpull * pmin(diag(filter), 0.9))
  popular <- outer(rowSums(x), recipe$popularity * proportions(counts))
  recipe$unit * (t(t(queries %*% filter) * lifts) + popular)
}

with_given_recipe <- function(recipe, ...) {
  start <- fit
  start$posterior$neighbours$recipe <- utils::modifyList(usual_recipe, recipe)
  qb_complete(~ user + item, clicks, start = start, control = qb_control(seed = 1, ...))
}

test_that("at full rank the scores are the exact posterior mean", {
  recipes <- list(
    list(rank = 60, shrinkage = 0.5, unpull = 1, balance = 0, popularity = 0.3),
    list(rank = 60, shrinkage = 8, rarity = 0.15, unit = 2)
  )
  for (recipe in recipes) {
    expected <- dense_scores(x, utils::modifyList(usual_recipe, recipe))[x == 0]
    for (kernels in c("auto", "portable")) {
      found <- predict(with_given_recipe(recipe, kernels = kernels), cells[x == 0, ])
      expect_close(found, expected, 2e-3, max(expected))
    }
  }
})

test_that("neighbours stand in for the components that are left out", {
  recipe <- list(rank = 3, shrinkage = 16)
  expected <- dense_scores(x, utils::modifyList(usual_recipe, recipe))[x == 0]
  found <- predict(with_given_recipe(recipe), cells[x == 0, ])
  expect_close(found, expected, 0.01, max(expected))
})

test_that("lists are the best of the scores, with or without the clicked items", {
  scores <- matrix(predict(fit, cells), 200)
  for (seen in c(FALSE, TRUE)) {
    lists <- qb_recommend(fit, 1:200, n = 4, seen = seen)
    allowed <- if (seen) scores else replace(scores, x > 0, -Inf)
    best <- apply(allowed, 1, function(row) sort(row, TRUE)[1:4])
    expect_close(lists$score, best, 1e-4, max(best))
    expect_identical(nrow(merge(lists, clicks)) > 0, seen)
  }
})

test_that("a new user gets the scores of a known one with the same clicks", {
  new <- qb_project(fit, transform(clicks[clicks$user == 7, ], user = "new"))
  expected <- qb_recommend(fit, 7)
  expect_identical(qb_recommend(new)$item, expected$item)
  expect_close(qb_recommend(new)$score, expected$score, 1e-4)
})

test_that("lists do not depend on the threads, and survive a save", {
  path <- withr::local_tempfile()
  saveRDS(qb_complete(~ user + item, clicks, control = qb_control(seed = 1, threads = 1)), path)
  expect_equal(qb_recommend(readRDS(path)), qb_recommend(fit), tolerance = 1e-5)
})

test_that("without taste, the lists are the bestsellers", {
  withr::local_seed(1)
  y <- matrix(runif(12000) < rep(0.6 / 1:30, each = 400), 400)
  expect_message(plain <- qb_complete(y, family = "implicit", control = seeded), "most popular")
  expect_identical(qb_recommend(qb_project(plain, 1:30 == 30), n = 3)$column, 1:3)
})

test_that("a checkpoint keeps the settings, and gives the same lists", {
  control <- qb_control(seed = 1, checkpoint = withr::local_tempfile())
  first <- qb_complete(~ user + item, clicks, control = control)
  saved <- read_checkpoint(control$checkpoint)
  expect_identical(saved$choices$recipe$recipe, first$posterior$neighbours$recipe)
  again <- quietly(qb_complete(~ user + item, clicks, control = control))
  expect_identical(qb_recommend(again), qb_recommend(first))
})

test_that("a rank is kept past 128, and a warm start grows", {
  wide <- grouped_clicks(300, 200)
  expect_equal(qb_rank(qb_complete(~ user + item, wide, rank = 150, control = seeded)), 150)
  small <- quietly(qb_complete(~ user + item, wide[wide$user <= 4, ], control = seeded))
  grown <- qb_complete(~ user + item, wide, start = small, control = seeded)
  expect_lte(qb_rank(small), 4)
  expect_equal(qb_rank(grown), qb_rank(qb_complete(~ user + item, wide, control = seeded)))
})

test_that("similar items are those that the same users click", {
  similar <- qb_similar(fit, n = 3)
  expect_gt(mean(similar[[1]] %% 2 == similar[[2]] %% 2), 0.99)
  twins <- rbind(clicks, transform(clicks[clicks$item == 5, ], item = 61))
  expect_equal(qb_similar(qb_complete(~ user + item, twins, control = seeded), 5, n = 1)[[2]], 61)
})

test_that("an item with no clicks is scored by its covariates", {
  items <- data.frame(item = 1:62, even = 1:62 %% 2 == 0)
  described <- qb_complete(~ user + item, clicks, col_covariates = items, control = seeded)
  scores <- matrix(predict(described, expand.grid(user = 1:200, item = 61:62)), 200)
  expect_gt(mean(max.col(scores) == 2 - 1:200 %% 2), 0.99)
})

test_that("pairs are re-ranked within each row", {
  pairs <- data.frame(user = rep(c(9, 2), each = 20), item = c(1:20, 31:50))
  fresh <- pairs[x[as.matrix(pairs)] == 0, ]
  fresh$score <- predict(fit, fresh)
  fresh <- fresh[order(-fresh$user, -fresh$score), ]
  expected <- fresh[sequence(rle(fresh$user)$lengths) <= 3, ]
  found <- qb_recommend(fit, n = 3, candidates = rbind(pairs, pairs))
  expect_equal(found[names(expected)], expected, ignore_attr = TRUE)
  expect_identical(found$rank, rep(1:3, 2))
  expect_identical(nrow(qb_recommend(fit, n = 99, candidates = pairs, seen = TRUE)), 40L)
  expect_identical(unique(qb_recommend(fit, 2, candidates = pairs)$user), 2)
  pairs$item[3] <- NA
  expect_error(qb_recommend(fit, candidates = pairs), "Row 3")
})
