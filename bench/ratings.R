# Accuracy and time of completion on the rating sets, beside the peers. The argument
# `speed` leaves out all of them but default cmfrec.

source(file.path("bench", "tools.R"))

ours <- function(train) qb_complete(rating ~ user + item, train)

# Each peer takes the training table and returns a function that predicts a table.
cmfrec_fit <- function(train, ...) cmfrec::CMF(train, nthreads = threads, verbose = FALSE, ...)

# cmfrec's predict() crashes on an ID that it has not seen, so its matrices are read directly.
cmfrec_model <- function(train, ...) {
  ids <- lapply(train[1:2], unique)
  model <- cmfrec_fit(
    data.frame(match(train$user, ids$user), match(train$item, ids$item), train$rating), ...
  )$matrices
  function(test) {
    i <- match(test$user, ids$user)
    j <- match(test$item, ids$item)
    terms <- cbind(model$user_bias[i], model$item_bias[j], colSums(model$A[, i] * model$B[, j]))
    model$glob_mean + rowSums(terms, na.rm = TRUE)
  }
}

recosystem_model <- function(train) {
  model <- recosystem::Reco()
  cells <- function(table) recosystem::data_memory(table$user, table$item, table$rating, TRUE)
  model$train(cells(train), opts = list(nthread = threads, verbose = FALSE))
  function(test) model$predict(cells(test))
}

# softImpute has no offsets, so it is given what ours leave.
soft_impute_model <- function(train, lambda) {
  ids <- lapply(train[1:2], unique)
  baseline <- silently(qb_complete(rating ~ user + item, train, rank = 0))
  x <- softImpute::Incomplete(
    match(train$user, ids$user), match(train$item, ids$item), residuals(baseline)
  )
  model <- softImpute::softImpute(x, 40, lambda * softImpute::lambda0(x), type = "als")
  function(test) {
    i <- match(test$user, ids$user)
    j <- match(test$item, ids$item)
    seen <- !is.na(i + j)
    interaction <- replace(numeric(nrow(test)), seen, softImpute::impute(model, i[seen], j[seen]))
    silently(predict(baseline, test)) + interaction
  }
}

# Picks the best of `settings` on a tenth of the training rows, then refits on all of them.
tuned <- function(model, settings) {
  function(train) {
    held_out <- sample(nrow(train), nrow(train) / 10)
    error <- vapply(settings, function(setting) {
      predictions <- model(train[-held_out, ], setting)(train[held_out, ])
      mean((predictions - train$rating[held_out])^2)
    }, 0)
    model(train, settings[[which.min(error)]])
  }
}

peers <- list(
  "cmfrec, default" = cmfrec_model,
  "cmfrec, tuned" = tuned(function(train, lambda) {
    cmfrec_model(train, lambda = lambda, scale_lam = TRUE, add_implicit_features = TRUE)
  }, c(0.03, 0.06, 0.1, 0.15, 0.3, 0.6, 1.2)),
  "recosystem, default" = recosystem_model,
  "softImpute, tuned" = tuned(soft_impute_model, c(0.15, 0.25, 0.35, 0.5, 0.65))
)

our_row <- function(split, seconds) {
  fit <- silently(ours(split$train))
  intervals <- silently(predict(fit, split$test, "prediction", level = 0.9))
  list(
    method = "quasibayes, vb", RMSE = test_rmse(intervals$fit, split),
    seconds = seconds, rank = qb_rank(fit),
    "90% coverage" = coverage(intervals, split$test$rating)
  )
}

peer_row <- function(name, split, seconds) {
  set.seed(1)
  once <- system.time(model <- silently(peers[[name]](split$train)))[["elapsed"]]
  list(
    method = name, RMSE = test_rmse(model(split$test), split),
    seconds = if (name == "cmfrec, default") seconds else once, rank = "", "90% coverage" = NA_real_
  )
}

options(knitr.kable.NA = "")
for (name in c(names(rating_sources), "ml1m", "million")) {
  split <- rating_split(name)
  seconds <- race(vb = function() ours(split$train), cmfrec = function() cmfrec_fit(split$train))
  is_small <- name %in% names(rating_sources)
  others <- if (is_small && wanted("peers")) names(peers) else "cmfrec, default"
  report(name, c(
    list(our_row(split, seconds[["vb"]])), lapply(others, peer_row, split, seconds[["cmfrec"]])
  ))
}
