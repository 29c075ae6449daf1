# Binomial, ordinal and Student-t completion, time, and one user's list.

source(file.path("bench", "list-tools.R"))

log_loss <- function(chances, values, levels) {
  if (is.null(dim(chances))) chances <- cbind(1 - chances, chances)
  -mean(log(chances[cbind(seq_along(values), match(values, levels))]))
}

# Each column's shares of the levels, with one observation of the overall shares added.
column_shares <- function(split, levels) {
  counts <- table(
    factor(split$train$item, seq_len(max(split$test$item, split$train$item))), split$train$value
  )
  counts <- sweep(counts, 2, colSums(counts) / sum(counts), `+`)
  (counts / rowSums(counts))[split$test$item, ]
}

level_scores <- function(name) {
  split <- random_split(list_data(name), if (name == "ml100k") 0.1 else 0.2)
  levels <- sort(unique(split$train$value))
  family <- if (length(levels) == 2) "binomial" else "ordinal"
  fit <- function(...) qb_complete(value ~ user + item, split$train, ...)
  loss <- function(...) {
    silently(log_loss(
      predict(fit(..., family = family), split$test, type = "probability"), split$test$value, levels
    ))
  }
  seconds <- race(function() fit(family = family), fit)
  list(
    data = name, vb = loss(), `300 sweeps` = loss(control = exactly(300)), svb = loss("svb"),
    `column shares` = log_loss(column_shares(split, levels), split$test$value, levels),
    seconds = seconds[[1]], `times Gaussian` = seconds[[1]] / seconds[[2]]
  )
}
report("Log loss", lapply(
  c("s109", "bfi", "ml100k", "votes84", "ability", "spi", "lectures"), level_scores
))

# Rank 3, 300 x 200, 30% observed; 5% of the values are moved by ten noise deviations.
outlier_errors <- function(method) {
  errors <- rowMeans(each_seed(seq_len(if (method == "gibbs") 4 else 10), function() {
    truth <- tcrossprod(matrix(rnorm(900), 300), matrix(rnorm(600), 200))
    clean <- replace(truth + rnorm(6e4), runif(6e4) > 0.3, NA)
    spoilt <- clean + 10 * sample(-1:1, 6e4, TRUE, c(0.025, 0.95, 0.025))
    control <- qb_control(threads = 1, chains = 2)
    error <- function(x, ...) {
      sqrt(mean((fitted(qb_complete(x, method, ..., control = control)) - truth)^2))
    }
    c(
      student = error(spoilt, family = "student"), gaussian = error(spoilt),
      `student, clean` = error(clean, family = "student")
    ) / error(clean)
  }))
  c(list(method = method), as.list(errors))
}
report(
  "Error, over that of the Gaussian fit to clean data", lapply(
    c("vb", "svb", "gibbs"), outlier_errors
  )
)

# One value in 50 has its decimal point slipped.
typo_scores <- function(name) {
  split <- random_split(list_data(name), 0.1)
  typos <- sample(nrow(split$train), nrow(split$train) / 50)
  split$train$value[typos] <- 10 * split$train$value[typos]
  fits <- silently(lapply(c(student = "student", gaussian = "gaussian"), function(family) {
    qb_complete(value ~ user + item, split$train, family = family)
  }))
  rmse <- function(fit) sqrt(mean((silently(predict(fit, split$test)) - split$test$value)^2))
  flagged <- weights(fits$student) < 0.1
  c(list(data = name), lapply(fits, rmse), list(
    `typos flagged` = mean(flagged[typos]), `others flagged` = mean(flagged[-typos])
  ))
}
report("RMSE with typos", lapply(c("ml100k", "bfi", "lectures"), typo_scores))

timed <- cached("timed", function() {
  with(
    cran_table("dslabs", "movielens"), data.frame(user = userId, item = movieId, rating, timestamp)
  )
})
split <- random_split(timed, 0.1)
rmse <- function(...) {
  fit <- qb_complete(rating ~ user + item, split$train, ...)
  sqrt(mean((silently(predict(fit, split$test)) - split$test$rating)^2))
}
report("RMSE on mlsmall", list(list(plain = rmse(), time = rmse(time = "timestamp"))))

one_user <- function(family, name) {
  ratings <- list_data(name)
  if (family == "binomial") ratings$value <- as.double(ratings$value >= 4)
  own <- ratings$user == 101
  fit <- qb_complete(value ~ user + item, ratings[!own, ], family = family)
  new <- ratings[own, ]
  seconds <- race(function() for (k in 1:200) qb_recommend(qb_project(fit, new), by = "mean"))
  stats::setNames(list(5 * seconds), family)
}
report("Milliseconds for a new user's top ten by the mean", lapply(c("ml100k", "mlsmall"), \(name) {
  families <- c("gaussian", "student", "binomial", "ordinal", "implicit")
  c(list(data = name), unlist(lapply(families, one_user, name), FALSE))
}))
