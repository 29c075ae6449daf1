clicks <- grouped_clicks()

# One side's update, with every cell written out.
dense_update <- function(x, confidence, own, other, precision) {
  for (i in seq_len(nrow(x))) {
    weights <- precision * own$weights[i] * other$weights * (1 + confidence[i, ])
    curvature <- crossprod(other$means * sqrt(weights)) +
      diag(colSums(weights * other$variances) + 1 / (own$widths[i] * own$scales))
    gradient <- drop(crossprod(other$means, weights * x[i, ]) - curvature %*% own$means[i, ])
    own$variances[i, ] <- 1 / diag(curvature)
    direction <- gradient / diag(curvature)
    step <- sum(direction * gradient) / sum(direction * curvature %*% direction)
    own$means[i, ] <- own$means[i, ] + step * direction
  }
  replace(own, "scales", list(colMeans((own$means^2 + own$variances) / own$widths)))
}

dense_sweeps <- function(cells, model, count) {
  confidence <- matrix(0, cells$rows, cells$cols)
  confidence[index_matrix(cells)] <- cells$value
  x <- 1 * (confidence > 0)
  sides <- Map(function(side, means) {
    c(side, list(means = means, variances = 0 * means, scales = colMeans(means^2 / side$widths)))
  }, model[c("rows", "cols")], model$start)
  weights <- outer(sides$rows$weights, sides$cols$weights) * (1 + confidence)
  noise <- mean(weights * x)
  for (sweep in seq_len(count)) {
    sides$rows <- dense_update(x, confidence, sides$rows, sides$cols, model$alpha / noise)
    sides$cols <- dense_update(t(x), t(confidence), sides$cols, sides$rows, model$alpha / noise)
    u <- sides$rows
    v <- sides$cols
    noise <- mean(weights * ((x - tcrossprod(u$means, v$means))^2 +
      tcrossprod(u$means^2 + u$variances, v$variances) + tcrossprod(u$variances, v$means^2)))
  }
  c(sides, sigma = sqrt(noise))
}

test_that("the sweep equals a dense reference, in doubles and in floats", {
  withr::local_seed(1)
  for (case in list(c(40, 30, 3, 1e-6), c(900, 330, 19, 2e-3))) {
    table <- grouped_clicks(case[1], case[2])
    data <- merged_clicks(
      table_of_cells(count ~ user + item, transform(table, count = 1 + user %% 4))
    )
    expect_identical(data$count >= 5e4, case[1] > 40)
    problem <- click_problem(data, list(rank = case[3], alpha = 3))
    problem$model$start <- lapply(c(u = 1, v = 2), function(k) {
      matrix(rnorm(case[k] * case[3], sd = 0.3), case[k])
    })
    expected <- dense_sweeps(problem$input, problem$model, 2)
    for (kernels in c("auto", "portable")) {
      found <- optimise_job(problem, sweeps(2, kernels = kernels))
      for (side in c("rows", "cols")) {
        expect_equal(t(found[[side]]$factors), expected[[side]]$means, tolerance = case[4])
        expect_equal(t(found[[side]]$covariance), expected[[side]]$variances, tolerance = case[4])
      }
      expect_close(found$trace[2, "sigma"], expected$sigma, case[4])
    }
  }
})

test_that("the objective never rises while the components last", {
  trace <- qb_complete(~ user + item, clicks, alpha = 0.5, control = sweeps(30))$trace
  expect_lt(max(diff(trace$objective)[diff(trace$columns) == 0]), 1e-6)
})

test_that("one call finds what each user would click", {
  fit <- qb_complete(~ user + item, clicks, control = qb_control(seed = 1))
  lists <- qb_recommend(fit, n = 5)
  expect_gt(mean(lists$user %% 2 == lists$item %% 2), 0.99)
  expect_identical(nrow(merge(lists, clicks)), 0L)
  expect_gt(nrow(fit$path), 3)
  expect_output(print(fit), "not\\s+probabilities")
  new <- qb_project(fit, data.frame(user = "new", item = c(2, 4, 6)))
  expect_true(all(qb_recommend(new)$item %% 2 == 0))
  ranking <- qb_validate(fit)$ranking
  expect_identical(ranking$model, c("fit", "most_popular"))
  expect_gt(ranking$ndcg[1], 1.5 * ranking$ndcg[2])
})

test_that("a table, its counts and a sparse matrix are the same clicks", {
  fit <- function(...) qb_complete(..., alpha = 0.4, control = qb_control(seed = 1))
  cells <- expand.grid(user = 1:9, item = 1:60)
  counted <- transform(clicks, count = ifelse(item == 2, 9, 1))
  expected <- predict(fit(count ~ user + item, counted, family = "implicit"), cells)
  repeated <- clicks[rep(seq_len(nrow(clicks)), counted$count), ]
  expect_equal(predict(fit(~ user + item, repeated), cells), expected)
  x <- Matrix::sparseMatrix(counted$user, counted$item, x = counted$count)
  expect_equal(predict(fit(x, family = "implicit"), cells), expected)
  expect_equal(predict(fit(as.matrix(x), family = "implicit"), cells), expected)
  fans <- clicks[clicks$item == 2, ]
  expect_gt(
    mean(predict(fit(~ user + item, repeated), fans)), 1.3 * mean(
      predict(fit(~ user + item, clicks), fans)
    )
  )
})

test_that("what clicks cannot give is refused", {
  fit <- qb_complete(~ user + item, clicks, alpha = 0.4)
  expect_error(predict(fit, type = "probability"), "no probabilities")
  expect_error(predict(fit, interval = "prediction"), "no prediction intervals")
  expect_error(simulate(fit), "scores")
  expect_error(qb_impute(fit), "scores")
  expect_error(qb_complete(~ user + item, clicks, "gibbs"), "clicks does not take method")
  expect_error(qb_complete(~ user + item, clicks, family = "ordinal"), "lists clicks")
  expect_error(qb_complete(-user ~ user + item, clicks, family = "implicit"), "at least 0.*holds -")
  expect_message(qb_complete(~ user + item, clicks[1:9, ]), "Too few rows")
})

test_that("clicks with nothing but popularity are ranked by it", {
  withr::local_seed(1)
  x <- matrix(runif(9000) < rep(0.5 / 1:30, each = 300), 300)
  fit <- quietly(qb_complete(x, family = "implicit", alpha = 0.01))
  expect_identical(quietly(qb_recommend(qb_project(fit, 1:30 == 30), n = 2))$column, 1:2)
})

test_that("a given rank is kept, and a ceiling is not", {
  fit <- function(...) briefly(qb_complete(~ user + item, clicks, alpha = 0.3, ...))
  found <- fit(max_rank = 12)
  expect_lt(qb_rank(found), 12)
  for (fixed in list(fit(rank = 12), fit(rank = 12, start = found))) {
    expect_equal(qb_rank(fixed), 12)
    expect_true(all(fixed$trace$columns == 12))
    expect_true(all(is.finite(as.matrix(predict(fixed, clicks, "credible")))))
  }
})
