# Completion of 10 million cells on two workers, beside one process.

source(file.path("bench", "tools.R"))
split <- rating_split("large")
ours <- function(data = split$train, ...) qb_complete(rating ~ user + item, data, ...)

clusters <- list(
  "one thread" = function() NULL,
  "two workers, sockets" = function() parallel::makeCluster(2),
  "two workers, sockets with no delay" = function() {
    withr::local_options(socketOptions = "no-delay")
    parallel::makeCluster(2, rscript_args = c("-e", shQuote("options(socketOptions = 'no-delay')")))
  },
  "two workers, mirai" = if (nzchar(system.file(package = "mirai"))) {
    function() mirai::make_cluster(2)
  }
)
clusters <- lapply(Filter(length, clusters), function(make) make())

seconds <- replicate(3, vapply(clusters, function(cluster) {
  sweep_seconds(function() ours(rank = 20, control = exactly(7, threads = 1, cluster = cluster)))
}, 0))
seconds <- apply(seconds, 1, stats::median)
report("One sweep at rank 20", list(data.frame(
  processes = names(clusters), seconds = seconds, "times faster" = seconds[1] / seconds,
  check.names = FALSE
)))

# The most that two workers could gain here: each fits half the rows, and nothing travels.
halves <- split(split$train, split$train$user %% 2)
apart <- replicate(3, max(unlist(parallel::mclapply(halves, function(half) {
  sweep_seconds(function() ours(half, rank = 20, control = exactly(7, threads = 1)))
}, mc.cores = 2))))
report("Two separate fits at once", list(list(
  seconds = stats::median(apart), "times faster" = seconds[[1]] / stats::median(apart)
)))

predictions <- lapply(clusters[c(1, 3)], function(cluster) {
  predict(ours(max_rank = 20, control = qb_control(1, 1, cluster = cluster)), split$test)
})
report("A whole fit", list(list("largest difference" = max(abs(Reduce(`-`, predictions))))))

# The shares that the workers send, and the totals that go back to each.
bytes <- 0
count <- function(shares) bytes <<- bytes + 2 * sum(lengths(shares))
trace(
  "cpp_add_shares", as.call(list(count, quote(shares))),
  where = asNamespace("quasibayes"), print = FALSE
)
report("Traffic for each sweep at rank 20", lapply(c(2e6, 9e6), function(cells) {
  sent <- vapply(1:2, function(sweeps) {
    bytes <<- 0
    ours(
      split$train[seq_len(cells), ], rank = 20, control = exactly(sweeps, cluster = clusters[[3]])
    )
    bytes
  }, 0)
  list(ratings = cells, MB = diff(sent) / 1e6)
}))
for (cluster in clusters[-1]) parallel::stopCluster(cluster)
