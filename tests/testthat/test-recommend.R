stars <- star_ratings(200, 60)
unseen <- subset(
  merge(expand.grid(user = 1:20, item = 1:60), stars, all.x = TRUE), is.na(rating), c(user, item)
)

top_three <- function(scores) {
  sorted <- order(unseen$user, -scores)
  unseen$item[sorted][sequence(tabulate(unseen$user)) <= 3]
}

test_that("a list of levels is ranked by what predict() gives", {
  fit <- complete_long(stars, family = "ordinal")
  band <- predict(fit, unseen, "credible", 0.8)
  for (by in c("mean", "lower", "upper")) {
    scores <- band[[c(mean = "fit", lower = "lwr", upper = "upr")[by]]]
    expect_identical(qb_recommend(fit, 1:20, 3, by = by)$item, top_three(scores))
  }
})

test_that("the likely list is that of the score of being chosen times the chance of being liked", {
  chosen <- qb_complete(~ user + item, stars, alpha = 0.4)
  choice <- pmax(predict(qb_project(chosen, stars[stars$user <= 20, ]), unseen), 0)
  for (family in c("gaussian", "student", "ordinal")) {
    fit <- complete_long(stars, family = family)
    lists <- qb_recommend(fit, 1:20, 3, by = "likely", liked = 3.5, chosen = chosen)
    expect_identical(lists$item, top_three(choice * predict(fit, unseen, at_least = 3.5)))
  }
  expect_error(qb_recommend(fit, by = "likely", chosen = fit), "a fit of clicks")
  expect_error(qb_recommend(fit, by = "mean", liked = 4), "likely")
})

test_that("a catalogue of ratings is ranked by what is likely, and a shortlist by the mean", {
  fit <- complete_long(stars)
  expect_identical(qb_recommend(fit, 1:20), qb_recommend(fit, 1:20, by = "likely"))
  few <- qb_recommend(fit, 1:20, candidates = 1:9)
  expect_equal(few$score, few$fit)
})

test_that("the chance of a value agrees with the prediction interval", {
  fit <- complete_long(stars)
  band <- predict(fit, unseen[1, ], "prediction", 0.8)
  expect_equal(predict(fit, unseen[1, ], at_least = band$upr), 0.1)
})

test_that("a projected row gets the likely list that it had in training", {
  fit <- complete_long(stars)
  new <- qb_project(fit, stars[stars$user == 3, ])
  likely <- function(fit, ...) quietly(qb_recommend(fit, ..., n = 3, by = "likely"))
  expect_equal(likely(new)$score, likely(fit, 3)$score, tolerance = 0.03)
  expect_identical(nrow(likely(fit, "nobody", candidates = c(1, 2, 999))), 3L)
})

test_that("similar columns are those whose true values go together, unless poorly known", {
  data <- low_rank_data(150, 30, rank = 3, observed = 0.8)
  y <- cbind(data$y, replace(data$truth[, 1], -(1:2), NA))
  truth <- cor(data$truth)[1, ]
  for (method in c("vb", "gibbs")) {
    near <- qb_similar(briefly(qb_complete(y, method, control = short_chains())), 1, 30)
    known <- near$neighbour <= 30
    expect_close(near$similarity[known], truth[near$neighbour[known]], 0.15, 1)
    expect_lt(near$similarity[!known], 0.85)
    expect_false(is.unsorted(-near$similarity))
  }
  near <- qb_similar(qb_complete(~ user + item, grouped_clicks(), alpha = 0.4), n = 5)
  expect_true(all(near$item %% 2 == near$neighbour %% 2 & near$item != near$neighbour))
  expect_error(qb_similar(complete_long(stars), "Up"), 'knows nothing of "Up"')
})

test_that("a plot of a long component names its leading entries", {
  y <- `colnames<-`(low_rank_data(20, 1200, rank = 1, observed = 1)$y, paste("film", 1:1200))
  fit <- qb_complete(y)
  local_null_device()
  sorted <- names(sort(qb_factors(fit)$v[, 1]))
  expect_identical(plot(fit, "components")$column, sorted[c(1:7, 1194:1200)])
})

test_that("counts along an order are listed by their means", {
  withr::local_seed(1)
  x <- matrix(rpois(240, outer(exp(sin(1:30 / 4)), 1:8)), 30)
  x[7, c(2, 5, 8)] <- NA
  fit <- quietly(qb_complete(x, family = "poisson", ordered = 1))
  listed <- qb_recommend(fit, 7, n = 2, by = "mean")
  expect_equal(listed[[2]], c(8, 5))
  expect_equal(listed$score, fitted(fit)[7, c(8, 5)])
})
