stars <- star_ratings(200, 60)

test_that("folds hold out whole rows, runs of columns or the latest observations", {
  fit <- complete_long(stars, time = time)
  for (by in c("rows", "blocks")) {
    expect_identical(sort(unlist(held_folds(fit, 4, by), use.names = FALSE)), seq_len(nrow(stars)))
  }
  held <- held_folds(fit, 4, "rows")[[1]]
  expect_length(intersect(stars$user[held], stars$user[-held]), 0)
  in_run <- seq_len(nrow(stars)) %in% held_folds(fit, 4, "blocks")[[1]]
  expect_true(all(tapply(in_run, stars$user, function(x) sum(rle(x)$values)) <= 1))
  held <- held_folds(fit, 4, "time")[[1]]
  expect_equal(length(held) / nrow(stars), 0.25, tolerance = 0.05)
  expect_gt(min(stars$time[held]), max(stars$time[-held]))
  expect_error(qb_validate(complete_long(stars), by = "time"), "given `time`")
  expect_output(print(qb_validate(fit, by = "time")), "one\\s+date")
})

test_that("hidden blocks show what random cells hide", {
  withr::local_seed(1)
  walks <- t(apply(matrix(rnorm(60 * 40), 40), 2, cumsum))
  fit <- qb_complete(walks, ordered = FALSE)
  cells <- briefly(qb_validate(fit))$scores
  blocks <- briefly(qb_validate(fit, by = "blocks"))$scores
  expect_gt(cells$coverage[1], 0.8)
  expect_gt(blocks$rmse[1], 1.5 * cells$rmse[1])
  expect_lt(blocks$block_coverage[1], 0.7)
  honest <- qb_validate(qb_complete(low_rank_data(100, 40)$y), by = "blocks")
  expect_equal(honest$scores$block_coverage[1], 0.9, tolerance = 0.06)
})

test_that("the measures of a list are those worked out by hand", {
  train <- table_of_cells(
    ~ user + item, data.frame(user = c(1:3, 1:2, 3), item = c(1, 1, 1, 2, 2, 3))
  )
  # User 1 is offered item 3 and wants it. User 3 is offered item 2, and wants it and a new one.
  wanted <- cells_of(c(1L, 3L, 3L), c(3L, 2L, 4L))
  scores <- mean_list_scores(popularity(train), held_out_request(train, wanted), qb_control())
  expect_equal(scores$ndcg, mean(c(1, 1 / (1 + 1 / log2(3)))))
  expect_equal(unlist(scores[-1]), c(precision = 2 / 6, recall = 0.75, variety = 2 / 3))
})

test_that("levels are scored by their probabilities, and lists beside the most popular", {
  check <- qb_validate(complete_long(stars, family = "ordinal"), 3)
  expect_close(check$calibration$fit, check$calibration$level, 0.04, 1)
  expect_gt(check$scores$log_score[1], check$scores$log_score[2] + 0.1)
  expect_identical(check$ranking$model, c("fit", "likely", "most_popular"))
  expect_identical(which.max(check$ranking$ndcg), 2L)
  by_rows <- qb_validate(complete_long(stars, family = "ordinal"), 3, by = "rows")
  expect_lt(by_rows$scores$log_score[1], check$scores$log_score[1] - 0.1)
})
