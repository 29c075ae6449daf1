stars <- star_ratings()
words <- c("awful", "poor", "fair", "good", "great")

test_that("the logistic site agrees with quadrature", {
  moments <- as.matrix(expand.grid(c(-6, -1, 0, 0.5, 4), c(0, 0.3, 2, 9)))
  averaged <- function(f) {
    apply(moments, 1, function(at) {
      integrate(function(z) f(at[1] + sqrt(at[2]) * z) * dnorm(z), -12, 12)$value
    })
  }
  logit <- list(name = "logit", parameters = list(), nuisance = double(), site = TRUE)
  site <- cpp_expected_losses(logit, rep(1, nrow(moments)), moments, qb_control())
  expect_close(site[, 1], averaged(function(eta) -plogis(eta, log.p = TRUE)), 4e-3, 1)
  expect_close(site[, 2], averaged(plogis) - 1, 1e-3, 1)
  expect_close(site[, 3], averaged(dlogis), 2e-3, 1)
})

test_that("each level's probability agrees with quadrature, and the rest follows from them", {
  fit <- complete_long(stars, family = "ordinal")
  cells <- stars[c(1, 200, 700), ]
  chances <- predict(fit, cells, type = "probability")
  link <- predict(fit, cells, "credible", type = "link")
  for (k in 1:3) {
    cuts <- cumsum(c(0, exp(fit$posterior$modes[[2]]$thresholds[, cells$item[k]])))
    cuts <- c(
      -Inf, exp(fit$posterior$modes[[1]]$thresholds[cells$user[k]]) * (cuts - mean(cuts)), Inf
    )
    upto <- vapply(cuts, function(cut) {
      integrate(function(z) plogis(cut - link$fit[k] - link$se[k] * z) * dnorm(z), -9, 9)$value
    }, 0)
    expect_close(chances[k, ], diff(upto), 2e-3)
  }
  expect_identical(colnames(chances), as.character(1:5))
  expect_equal(predict(fit, cells), drop(chances %*% 1:5))
  expect_equal(predict(fit, cells, at_least = 4), rowSums(chances[, 4:5]))
  expect_identical(predict(fit, cells, at_least = 1), rep(1, 3))
  band <- predict(fit, cells, "prediction", 0.8)
  expect_equal(band$upr, apply(chances, 1, function(p) which(cumsum(p) >= 0.9)[1]))
  drawn <- unlist(simulate(fit, 200, seed = 1))
  expect_close(tabulate(drawn) / length(drawn), colMeans(predict(fit, type = "probability")), 0.03)
})

test_that("probabilities are calibrated on held-out cells, by each method", {
  table <- star_ratings(300, 60)
  held <- seq(1, nrow(table), 5)
  losses <- vapply(c("vb", "svb", "gibbs"), function(method) {
    fit <- fit_family(table[-held, ], "ordinal", method)
    chances <- predict(fit, table[held, ], type = "probability")
    expect_close(colMeans(chances), tabulate(table$rating[held]) / length(held), 0.03, 1)
    -mean(log(chances[cbind(seq_along(held), table$rating[held])]))
  }, 0)
  shares <- tabulate(table$rating) / nrow(table)
  expect_lt(max(losses), -sum(shares * log(shares)) - 0.2)
  expect_lt(diff(range(losses)), 0.02)
})

test_that("columns of one level do not make a long fit swing", {
  withr::local_seed(1)
  party <- rep(c(-3, 3), 40)
  votes <- outer(party, rnorm(200)) + rep(c(0, 30), c(150, 50) * 80) + rlogis(16000) > 0
  at <- function(count) qb_complete(votes, family = "binomial", control = sweeps(count))
  fit <- at(100)
  expect_lt(max(abs(fitted(fit) - fitted(at(101)))), 1e-3)
  expect_lt(diff(range(utils::tail(fit$trace$objective, 10))), 0.5)
})

test_that("labels, logicals, halves and counts of trials give the fit of plain numbers", {
  plain <- complete_long(stars, family = "ordinal")
  worded <- transform(stars, rating = factor(words[rating], words, ordered = TRUE))
  fit <- complete_long(worded, family = "ordinal")
  expect_equal(fitted(fit), fitted(plain))
  expect_equal(predict(fit, at_least = "good"), predict(plain, at_least = 4))
  expect_equal(fitted(qb_project(fit, worded[1:9, ])), fitted(qb_project(plain, stars[1:9, ])))
  halves <- qb_complete(rating / 2 ~ user + item, stars, family = "ordinal")
  expect_equal(fitted(halves), fitted(plain) / 2)

  liked <- fitted(qb_complete(as.double(rating > 3) ~ user + item, stars, family = binomial))
  expect_equal(fitted(qb_complete(rating > 3 ~ user + item, stars, family = binomial())), liked)
  answers <- transform(stars, rating = ifelse(rating > 3, "yes", "no"))
  expect_message(fit <- complete_long(answers, family = "binomial"), '"yes" counts as 1')
  expect_equal(fitted(fit), liked)
  expect_equal(
    fitted(qb_complete(cbind(rating, 5 - rating) ~ user + item, stars, family = "binomial")),
    fitted(
      qb_complete(rating / 5 ~ user + item, stars, family = "binomial", weights = 0 * user + 5)
    )
  )
})

test_that("a wide table of labels is filled with labels", {
  wide <- matrix(NA, 80, 40)
  wide[as.matrix(stars[1:2])] <- stars$rating
  numbers <- qb_impute(qb_complete(wide, family = "ordinal"))
  expect_true(all(numbers %in% 1:5))
  table <- data.frame(lapply(data.frame(wide), function(x) factor(words[x], words, ordered = TRUE)))
  fit <- quietly(qb_complete(cbind(name = paste0("p", 1:80), table), family = "ordinal"))
  filled <- qb_impute(fit)
  expect_identical(lapply(filled[-1], levels), lapply(table, levels))
  expect_equal(unname(data.matrix(filled[-1])), numbers)
  expect_identical(dim(fitted(qb_project(fit, table[1:2, ]))), c(2L, 40L))
  expect_type(qb_impute(qb_complete(wide > 3, family = "binomial"), 1)[[1]], "logical")
})

test_that("a value that the family cannot have is named", {
  expect_error(complete_long(stars, family = "binomial"), "0 or 1.*cell \\[.*holds [2-5]")
  expect_error(qb_complete(words[rating] ~ user + item, stars, family = "ordinal"), "no order")
  expect_error(qb_complete(words[rating] ~ user + item, stars, family = "binomial"), "awful")
  expect_error(qb_complete(volcano, family = "ordinal"), "102 levels")
  fit <- complete_long(stars, family = "ordinal")
  expect_error(qb_project(fit, transform(stars[1, ], rating = 4.5)), "levels 1, 2.*holds 4.5")
  expect_error(predict(complete_long(stars), type = "probability"), "at_least")
})

test_that("a logistic sampler refuses a temperature at which it is not exact", {
  sample <- function(...) complete_long(stars, "gibbs", family = "ordinal", ...)
  expect_error(sample(alpha = 0.5), "exact only")
  expect_error(sample(alpha = "auto"), "exact only")
  expect_error(sample(weights = rating / 2), "exact only")
  means <- function(...) fitted(fit_family(stars, "ordinal", "gibbs", pattern = FALSE, ...))
  expect_equal(means(alpha = 0.5, weights = 0 * rating + 2), means(), tolerance = 0.03)
})

test_that("a factor of numbers keeps its levels, its order and its type", {
  plain <- complete_long(stars, family = "ordinal")
  fit <- function(...) {
    quietly(complete_long(transform(stars, rating = factor(rating, ...)), family = "ordinal"))
  }
  expect_equal(fitted(fit(c(3, 1, 2, 4, 5))), fitted(plain))
  expect_identical(
    colnames(predict(fit(6:1, ordered = TRUE), type = "probability")), as.character(6:1)
  )
  wide <- matrix(NA, 80, 40)
  wide[as.matrix(stars[1:2])] <- stars$rating
  table <- data.frame(lapply(data.frame(wide), ordered, 1:5))
  table$X1 <- ordered(replace(wide[, 1], wide[, 1] == 1, NA), 2:5)
  filled <- qb_impute(qb_complete(table, family = "ordinal"))
  expect_identical(unique(lapply(filled, levels)), list(as.character(1:5)))
  known <- !is.na(table$X1)
  expect_identical(as.character(filled$X1[known]), as.character(table$X1[known]))
})
