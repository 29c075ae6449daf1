saved_holds <- function(fit, text) length(grepRaw(text, serialize(fit, NULL), fixed = TRUE)) > 0

# The secret is in the caller's frame, a column, the row names, an attribute, two rows that cannot
# be fitted, and a level that no row has.
private_ratings <- function(secret) {
  table <- star_ratings()[1:3]
  table$user <- factor(paste0("u", table$user), c(paste0("u", 1:80), paste(secret, 1:3)))
  table <- rbind(table, data.frame(user = paste(secret, 1:2), item = c(1, NA), rating = c(NA, 3)))
  table$wave <- seq_len(nrow(table)) %% 3
  table$keeper <- secret
  structure(table, row.names = paste(secret, seq_len(nrow(table))), source = secret)
}

test_that("the fit of a long table holds nothing that its model did not use", {
  secret <- paste0("not-for", "-sharing")
  table <- private_ratings(secret)
  k <- 2
  fits <- briefly(list(
    qb_complete(rating ~ user + item, table), qb_complete(I(rating / k) ~ user + item, table),
    qb_complete(rating ~ user + item, table, family = "ordinal"),
    qb_complete(rating > 3 ~ user + item, table, family = binomial("logit")),
    qb_complete(rating ~ user + item, table, weights = k + wave),
    qb_complete(~ user + item, table[!is.na(table$rating), ]),
    qb_complete(rating ~ user + item + wave, table),
    qb_complete(rating ~ user + item, qb_shards(1, function(part) table)),
    do.call(qb_complete, list(rating ~ user + item, table, family = gaussian())),
    do.call(qb_nmf, list(data.frame(volcano, keeper = secret), rank = 1))
  ))
  new <- list(fits[[1]], table[table$user %in% "u1", ])
  fits <- c(fits, list(qb_project(new[[1]], new[[2]]), do.call(qb_project, new)))
  expect_true(saved_holds(table, secret))
  expect_identical(which(vapply(fits, saved_holds, NA, secret)), integer())
  expect_error(update(fits[[9]], rank = 1), "Give `data` again")
  expect_equal(qb_rank(quietly(update(fits[[9]], data = table, rank = 1))), 1)
})

test_that("constants in the formula and the weights are kept by value", {
  table <- star_ratings()
  make <- function(k, power) qb_complete(I(rating / k) ~ user + item, table, weights = item^power)
  new <- qb_project(make(10, 0), table[table$user == 1, ])
  expect_equal(fitted(new) + residuals(new), table$rating[table$user == 1] / 10)
  expect_equal(weights(new, "prior"), rep(1, nobs(new)))
})

test_that("qb_impute() gives back the other columns and rows of a table that it is given", {
  table <- private_ratings("kept")
  table$rating[1:3] <- NA
  fit <- quietly(qb_complete(rating ~ user + item, table))
  filled <- quietly(qb_impute(fit, newdata = table))
  expect_identical(filled[-3], table[-3])
  expect_equal(filled$rating[1:3], predict(fit, table[1:3, ]))
  expect_identical(filled$rating[4:100], table$rating[4:100])
  expect_warning(own <- quietly(qb_impute(fit)), "2 rows.*newdata = data")
  last <- nrow(table) - 0:1
  expect_identical(own$rating[-last], filled$rating[-last])
  expect_true(all(is.na(own[last, ])))
  expect_error(qb_impute(fit, newdata = table[-1]), "no column user")
})
