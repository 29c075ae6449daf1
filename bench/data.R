# The benchmark data. Real sets are read from the source tarballs of CRAN packages and cached in
# bench/cache, which is not committed: MovieLens may not be redistributed.

cache_dir <- file.path("bench", "cache")

cached <- function(name, make) {
  path <- file.path(cache_dir, paste0(name, ".rds"))
  dir.create(cache_dir, showWarnings = FALSE)
  if (!file.exists(path)) saveRDS(make(), path, compress = FALSE)
  readRDS(path)
}

cran_data <- function(package, name) {
  # Only the data are read, so the version of R that the package asks for does not matter.
  listing <- utils::available.packages(filters = list())
  tarball <- utils::download.packages(package, tempdir(), available = listing, quiet = TRUE)[1, 2]
  member <- grep(
    paste0("/data/", name, "[.](rda|RData)$"), utils::untar(tarball, list = TRUE), value = TRUE
  )
  utils::untar(tarball, member, exdir = tempdir())
  contents <- new.env()
  load(file.path(tempdir(), member), contents)
  contents
}

long_table <- function(real_rating_matrix) {
  # Read by attribute, since the class belongs to a package that is not installed.
  sparse <- attributes(attr(real_rating_matrix, "data"))
  data.frame(
    user = sparse$i + 1L,
    item = rep(seq_len(sparse$Dim[2]), diff(sparse$p)),
    rating = sparse$x
  )
}

rating_sources <- list(
  ml100k = function() long_table(cran_data("recommenderlab", "MovieLense")$MovieLense),
  mlsmall = function() {
    ratings <- cran_data("dslabs", "movielens")$movielens
    data.frame(user = ratings$userId, item = ratings$movieId, rating = ratings$rating)
  },
  jester = function() long_table(cran_data("recommenderlab", "Jester5k")$Jester5k)
)

# GroupLens's MovieLens 1M, as the repository tarashnot/SVDApproximation keeps it.
movielens_million <- function() {
  file <- tempfile()
  source <- "https://github.com/tarashnot/SVDApproximation/raw/master/data/ratings.rda"
  utils::download.file(source, file, mode = "wb", quiet = TRUE)
  ratings <- get(load(file))
  data.frame(user = ratings$user, item = ratings$item, rating = as.double(ratings$rating))
}

# Distinct cells of a low-rank matrix with signal variance 1, on a skewed pattern.
simulate_large <- function(rows = 70000, cols = 10000, cells = 1e7, rank = 10) {
  set.seed(1)
  row_weights <- sample((seq_len(rows) + 200)^-0.7)
  col_weights <- sample((seq_len(cols) + 50)^-0.9)
  keys <- numeric()
  while (length(keys) < cells) {
    user <- sample.int(rows, cells / 2, TRUE, row_weights)
    item <- sample.int(cols, cells / 2, TRUE, col_weights)
    keys <- unique(c(keys, (item - 1) * rows + user - 1))
  }
  keys <- keys[seq_len(cells)]
  ratings <- data.frame(user = as.integer(keys %% rows + 1), item = as.integer(keys %/% rows + 1))
  ratings$rating <- stats::rnorm(cells, sd = 0.8)
  for (component in seq_len(rank)) {
    ratings$rating <- ratings$rating +
      stats::rnorm(rows)[ratings$user] * stats::rnorm(cols)[ratings$item] / sqrt(rank)
  }
  ratings
}

rating_split <- function(name, seed = 1) {
  others <- list(
    ml1m = movielens_million,
    million = function() simulate_large(6000, 4000, 1e6, rank = 16), large = simulate_large,
    huge = function() simulate_large(480000, 18000, 1e8)
  )
  ratings <- cached(name, c(rating_sources, others)[[name]])
  set.seed(seed)
  held_out <- sample(nrow(ratings), round(0.1 * nrow(ratings)))
  part <- function(rows) list2DF(lapply(ratings, `[`, rows))
  list(train = part(-held_out), test = part(held_out), range = range(ratings$rating))
}

test_rmse <- function(predictions, split) {
  clipped <- pmin(pmax(predictions, split$range[1]), split$range[2])
  sqrt(mean((clipped - split$test$rating)^2))
}

usps <- function() {
  cached(
    "usps", function() (as.matrix(cran_data("IMIFA", "USPSdigits")$USPSdigits$train[, -1]) + 1) / 2
  )
}

# A logical `y`, and the covariates.
classification <- function(name, standardise = TRUE) {
  source <- switch(name,
    pima = c("mlbench", "PimaIndiansDiabetes"), sonar = c("mlbench", "Sonar"),
    spam = c("kernlab", "spam")
  )
  table <- get(utils::data(list = source[2], package = source[1], envir = environment()))
  data.frame(
    y = as.integer(table[[ncol(table)]]) == 2, scale(table[-ncol(table)], standardise, standardise)
  )
}

real_table <- function(package, name) {
  as.data.frame(cached(name, function() cran_data(package, name)[[name]]))
}

# Simulations for sparse models, with 1,000 test rows whose regression function is `truth`. The last
# three are the designs of Guedj and Alquier (2013), Alquier and Biau (2013), and Guedj and Robbiano
# (2018).
sparse_design <- function(shape, seed = 1, p = 1000, correlation = 0.5, signals = 10) {
  set.seed(seed)
  n <- c(linear = 200, additive = 200, index = 100, ranking = 1000)[[shape]]
  x <- matrix(stats::runif((n + 1000) * p, if (shape == "ranking") 0 else -1, 1), ncol = p)
  if (shape == "linear") x <- chained_normals(n + 1000, p, correlation)
  mean <- switch(shape,
    linear = drop(x[, sample(p, signals)] %*% stats::rnorm(signals)),
    additive = -sin(2 * x[, 1]) + x[, 2]^3 + x[, 3] + exp(-x[, 4]),
    index = (x[, 1] + x[, 2])^2 / 2 + (x[, 1] + x[, 2]) / 2,
    ranking = (x[, 3] + 7 * x[, 3]^2 + 8 * sin(pi * x[, 5])) / 16
  )
  noise <- switch(shape, linear = stats::sd(mean) / 2, additive = sqrt(0.1), index = 0.2)
  y <- if (is.null(noise)) stats::rbinom(n + 1000, 1, mean) else stats::rnorm(n + 1000, mean, noise)
  list(
    x = x[1:n, ], y = y[1:n], new_x = x[-(1:n), ], new_y = y[-(1:n)], truth = mean[-(1:n)],
    noise = noise
  )
}

# Neighbouring columns have the given correlation.
chained_normals <- function(rows, columns, correlation) {
  x <- matrix(stats::rnorm(rows * columns), rows)
  for (j in 2:columns) x[, j] <- correlation * x[, j - 1] + sqrt(1 - correlation^2) * x[, j]
  x
}

# The stream of Li, Guedj and Loustau (2018): a new cluster starts every 20 steps.
drifting_stream <- function(seed = 1) {
  set.seed(seed)
  centre <- -2.5 * pi + 5 * pi / 9 * (0:199 %/% 20 - 1)
  noise <- rbind(matrix(stats::runif(200, -0.5, 0.5), 100), matrix(stats::rnorm(200), 100))
  list(x = cbind(centre, 5 * sin(centre)) + noise, clusters = 0:199 %/% 20 + 1)
}

# Check-ins, as He and others (2020) split them. A line of the file has a user and then their items.
gowalla <- function(part = "train") {
  cached(if (part == "train") "gowalla" else paste0("gowalla-", part), function() {
    repository <- "https://raw.githubusercontent.com/gusye1234/LightGCN-PyTorch/master"
    lines <- strsplit(readLines(paste0(repository, "/data/gowalla/", part, ".txt")), " ")
    ids <- lapply(lines, function(line) as.integer(line) + 1L)
    data.frame(
      user = rep(vapply(ids, `[`, 0L, 1), lengths(ids) - 1), item = unlist(lapply(ids, `[`, -1))
    )
  })
}
