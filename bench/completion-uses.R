# Completion at work: coverage by activity, unseen films, new users, and imputation.

source(file.path("bench", "tools.R"))
ours <- function(train, ...) silently(qb_complete(rating ~ user + item, train, ...))
error_of <- function(fit, split) test_rmse(silently(predict(fit, split$test)), split)

report("90% coverage by users' activity", lapply(names(rating_sources), function(name) {
  cells <- do.call(rbind, lapply(1:5, function(seed) {
    split <- rating_split(name, seed)
    counts <- table(split$train$user)
    quartile <- cut(rank(counts, ties.method = "first"), 4, paste0("Q", 1:4))
    got <- silently(predict(ours(split$train), split$test, "prediction", level = 0.9))
    inside <- got$lwr <= split$test$rating & split$test$rating <= got$upr
    data.frame(inside, quartile = quartile[match(split$test$user, names(counts))])
  }))
  c(data = name, as.list(tapply(cells$inside, cells$quartile, mean)))
}))

ratings <- cached("ml100k", rating_sources$ml100k)
films <- cached("films", function() {
  meta <- cran_data("recommenderlab", "MovieLense")$MovieLenseMeta
  data.frame(item = seq_len(nrow(meta)), meta[setdiff(names(meta), c("title", "url"))])
})
errors <- rowMeans(sapply(1:5, function(seed) {
  set.seed(seed)
  held <- ratings$item %in% sample(films$item, nrow(films) / 10)
  split <- list(train = ratings[!held, ], test = ratings[held, ], range = c(1, 5))
  fits <- list(
    neither = ours(split$train, pattern = FALSE), "pattern only" = ours(split$train),
    "genres and year" = ours(split$train, col_covariates = films)
  )
  sapply(fits, error_of, split)
}))
report("ml100k, a tenth of the films unseen, 5 splits", list(as.list(errors)))

split <- rating_split("ml100k")
set.seed(1)
users <- sample(943, 94)
split$test <- split$test[split$test$user %in% users, ]
is_new <- split$train$user %in% users
parent <- ours(split$train[!is_new, ])
one_user <- split$train[split$train$user == users[1], ]
report("ml100k, a tenth of the users projected", list(list(
  projected = error_of(silently(qb_project(parent, split$train[is_new, ])), split),
  refitted = error_of(ours(split$train), split),
  "ms for one user" = 10 * race(function() for (run in 1:100) qb_project(parent, one_user))
)))

x <- cached("brca", function() cran_data("dslabs", "brca")$brca$x)
set.seed(1)
holes <- runif(length(x)) < 0.15
filled <- as.matrix(qb_impute(qb_complete(as.data.frame(replace(x, holes, NA)))))
report("brca, 15% removed", list(list(
  "RMSE in sd" = sqrt(mean(scale(filled - x, FALSE, apply(x, 2, sd))[holes]^2)),
  "observed unchanged" = identical(filled[!holes], x[!holes])
)))

# 200 rows of rank 2 in 10 columns; the target is the population's slope of X1 on X2.
set.seed(1)
loadings <- matrix(rnorm(20), 2)
covariance <- crossprod(loadings) + diag(0.25, 10)
covers <- each_seed(1:1000, function() {
  x <- matrix(rnorm(400), 200) %*% loadings + rnorm(2000, sd = 0.5)
  tables <- qb_impute(qb_complete(data.frame(replace(x, runif(2000) < 0.3, NA))), 20)
  slopes <- sapply(tables, function(table) coef(summary(lm(X1 ~ X2, table)))[2, 1:2])
  pooled <- mice::pool.scalar(slopes[1, ], slopes[2, ]^2, n = 200, k = 2)
  abs(pooled$qbar - covariance[1, 2] / covariance[2, 2]) < qt(0.975, pooled$df) * sqrt(pooled$t)
})
report("A slope pooled over 20 imputations, 1,000 runs", list(list("95% coverage" = mean(covers))))
