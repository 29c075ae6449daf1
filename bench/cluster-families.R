# Whole default fits of each family on two workers, beside one process.

source(file.path("bench", "tools.R"))
options(socketOptions = "no-delay")
cluster <- parallel::makeCluster(
  2, rscript_args = c("-e", shQuote("options(socketOptions = 'no-delay')"))
)
bytes <- 0
count <- function(shares) bytes <<- bytes + 2 * sum(lengths(shares))
trace(
  "cpp_add_shares", as.call(list(count, quote(shares))),
  where = asNamespace("quasibayes"), print = FALSE
)

# `fit(data, control)` is run on the `whole` data here and on the workers, and then on its `parts`.
compare <- function(name, family, fit, whole, parts, cells) {
  run <- function(data, cluster) {
    bytes <<- 0
    fitted <- suppressMessages(fit(data, qb_control(1, 1, progress = FALSE, cluster = cluster)))
    list(values = predict(fitted, cells), sweeps = nrow(fitted$trace))
  }
  alone <- run(whole, NULL)
  gaps <- vapply(list(whole, qb_shards(parts, identity)), function(data) {
    max(abs(run(data, cluster)$values - alone$values))
  }, 0)
  list(
    data = name, family = family, "largest prediction" = max(abs(alone$values)),
    "dealt, difference" = gaps[1], "shards, difference" = gaps[2],
    "MB a sweep" = bytes / alone$sweeps / 1e6
  )
}

asked <- commandArgs(TRUE)
for (name in if (length(asked) > 0) asked else "ml100k") {
  data <- rating_split(name)
  train <- data$train
  cells <- data$test[data$test$user %in% train$user & data$test$item %in% train$item, ]
  middle <- mean(data$range)
  values <- list(
    student = train$rating, binomial = as.double(train$rating > middle),
    ordinal = round(4 * (train$rating - data$range[1]) / diff(data$range)), implicit = 1
  )
  report(name, lapply(names(values), function(family) {
    train$rating <- values[[family]]
    alpha <- if (family == "implicit") 0.35 else 1
    fit <- function(data, control) {
      qb_complete(rating ~ user + item, data, family = family, alpha = alpha, control = control)
    }
    compare(name, family, fit, train, split(train, train$user %% 4), cells)
  }))
}

counts <- list(
  crimtab = unclass(datasets::crimtab), occupations = unclass(datasets::occupationalStatus),
  seatbelts = unclass(datasets::Seatbelts)[, 1:4]
)
for (family in c("poisson", "negative_binomial")) {
  report(family, lapply(names(counts), function(name) {
    x <- unname(counts[[name]])
    halves <- lapply(split(seq_len(nrow(x)), seq_len(nrow(x)) > nrow(x) / 2), function(i) x[i, ])
    fit <- function(data, control) qb_nmf(data, family = family, control = control)
    compare(name, family, fit, x, halves, data.frame(row = c(row(x)), col = c(col(x))))
  }))
}
parallel::stopCluster(cluster)
