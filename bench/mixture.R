# Clustering a stream. Arguments pick among drifting, million and real.

source(file.path("bench", "tools.R"))

right_steps <- function(seed, unit) {
  stream <- drifting_stream(seed)
  fit <- NULL
  sum(stream$clusters == vapply(1:200, function(step) {
    point <- unit * unname(stream$x[step, , drop = FALSE])
    fit <<- qb_mixture(point, start = fit, control = qb_control(threads = 1))
    qb_rank(fit)
  }, 0))
}

if (wanted("drifting")) {
  report("Steps of 200 with the right count", lapply(c(0.01, 1, 100), function(unit) {
    steps <- unlist(parallel::mclapply(1:20, right_steps, unit, mc.cores = threads))
    list(unit = unit, mean = mean(steps), least = min(steps), most = max(steps))
  }))
}

if (wanted("million")) {
  set.seed(1)
  centres <- matrix(stats::rnorm(200, sd = 3), 20)
  x <- centres[sample(20, 1e6, replace = TRUE), ] + stats::rnorm(1e7)
  fit <- NULL
  batches <- lapply(1:10, function(batch) {
    rows <- x[(batch - 1) * 1e5 + 1:1e5, ]
    seconds <- system.time(fit <<- qb_mixture(rows, start = fit))[["elapsed"]]
    list(batch = batch, seconds = seconds, count = qb_rank(fit), mb = c(object.size(fit)) / 1e6)
  })
  report("A million points in 20 clusters", batches)
  report("Seconds in all", list(list(
    quasibayes = sum(sapply(batches, `[[`, "seconds")),
    kmeans = race(function() stats::kmeans(x, 20, nstart = 10), runs = 1)
  )))
}

# The adjusted Rand index: 1 for the same groups, and 0 for chance.
agreement <- function(a, b) {
  pairs <- function(...) sum(choose(table(...), 2))
  chance <- pairs(a) * pairs(b) / choose(length(a), 2)
  (pairs(a, b) - chance) / ((pairs(a) + pairs(b)) / 2 - chance)
}

real_row <- function(name, x, labels) {
  set.seed(1)
  shuffled <- sample(nrow(x))
  fit <- silently(qb_mixture(x[shuffled, ]))
  told <- stats::kmeans(scale(x), length(unique(labels)), nstart = 10)
  list(
    data = name, classes = length(unique(labels)), found = qb_rank(fit),
    quasibayes = agreement(fitted(fit), labels[shuffled]), kmeans = agreement(told$cluster, labels)
  )
}

if (wanted("real")) {
  crabs <- MASS::crabs
  tumours <- cran_data("dslabs", "brca")$brca
  glass <- cran_data("mlbench", "Glass")$Glass
  thyroid <- mclust::thyroid
  notes <- mclust::banknote
  report("Agreement with the known classes, beside k-means told their number", list(
    real_row("thyroid", thyroid[-1], thyroid$Diagnosis),
    real_row("banknote", notes[-1], notes$Status),
    real_row("glass", glass[1:9], glass$Type),
    real_row("crabs", crabs[4:8], paste(crabs$sp, crabs$sex)),
    real_row("brca", tumours$x, tumours$y)
  ))
}
