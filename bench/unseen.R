# Films that nobody had rated, without covariates: each user's latest fifth is held out.
source(file.path("bench", "tools.R"))

ratings <- cached("mlsmall-timed", function() cran_data("dslabs", "movielens")$movielens)
ratings <- ratings[order(ratings$userId, ratings$timestamp), ]
latest <- stats::ave(ratings$rating, ratings$userId, FUN = \(x) seq_along(x) > 0.8 * length(x)) > 0
train <- ratings[!latest, ]
test <- ratings[latest, ]
unseen <- !test$movieId %in% train$movieId

settings <- list(default = list(), `offsets alone` = list(rank = 0, pattern = FALSE))
report("RMSE on each user's latest fifth", Map(function(name, setting) {
  arguments <- c(list(rating ~ userId + movieId, train, control = qb_control(seed = 1)), setting)
  errors <- silently(predict(do.call(qb_complete, arguments), test)) - test$rating
  rmse <- function(cells) sqrt(mean(errors[cells]^2))
  list(fit = name, `unseen films` = rmse(unseen), `the others` = rmse(!unseen))
}, names(settings), settings))
