# Data, splits, scores and peers for the benchmarks of clicks and levels.

source(file.path("bench", "tools.R"))

stacked <- function(wide) {
  data.frame(user = c(row(wide)), item = c(col(wide)), value = c(wide))[!is.na(c(wide)), ]
}

# arules keeps a column for each basket.
baskets <- function(items) {
  sparse <- attributes(attr(items, "data"))
  data.frame(user = rep(seq_len(sparse$Dim[2]), diff(sparse$p)), item = sparse$i + 1L, value = 1)
}

cran_table <- function(package, name) cran_data(package, name)[[name]]

numbered_ratings <- function(name) {
  ratings <- cached(name, rating_sources[[name]])
  data.frame(lapply(ratings[1:2], function(id) as.integer(factor(id))), value = ratings$rating)
}

list_sources <- list(
  ml100k = function() numbered_ratings("ml100k"),
  mlsmall = function() numbered_ratings("mlsmall"),
  msweb = function() baskets(attr(cran_table("recommenderlab", "MSWeb"), "data")),
  groceries = function() baskets(cran_table("arules", "Groceries")),
  epub = function() baskets(cran_table("arules", "Epub")),
  lectures = function() {
    ratings <- cran_table("lme4", "InstEval")
    data.frame(user = as.integer(ratings$s), item = as.integer(ratings$d), value = ratings$y)
  },
  s109 = function() {
    codes <- cran_table("pscl", "s109")[["votes"]]
    stacked(ifelse(codes %in% 1:6, 1, NA) * (codes <= 3))
  },
  bfi = function() stacked(as.matrix(cran_table("psychTools", "bfi")[1:25])),
  votes84 = function() stacked(1 * (as.matrix(cran_table("mlbench", "HouseVotes84")[-1]) == "y")),
  ability = function() stacked(cran_table("psychTools", "ability")),
  spi = function() stacked(as.matrix(cran_table("psychTools", "spi")[11:145]))
)

list_data <- function(name) {
  table <- cached(paste0("long-", name), list_sources[[name]])
  table[order(table$item, table$user), ]
}

# Holds out a fifth of each user's items.
user_split <- function(table, seed) {
  set.seed(seed)
  shuffled <- order(table$user, stats::runif(nrow(table)))
  counts <- tabulate(table$user)
  held <- sort(shuffled[sequence(counts) <= round(0.2 * counts)[table$user[shuffled]]])
  list(train = table[-held, ], test = table[held, ])
}

random_split <- function(table, share, seed = 1) {
  set.seed(seed)
  held <- sample(nrow(table), round(share * nrow(table)))
  list(train = table[-held, ], test = table[held, ])
}

# NDCG@10 of `lists`, which has a `user`, an `item` and a `rank`. A user with no list scores 0.
list_ndcg <- function(lists, test) {
  hits <- merge(lists, test[c("user", "item")])
  wanted <- tabulate(test$user)
  ideal <- cumsum(1 / log2(2:11))[pmin(wanted[hits$user], 10)]
  sum(1 / log2(1 + hits$rank) / ideal) / sum(wanted > 0)
}

click_matrix <- function(table, dims = c(max(table$user), max(table$item))) {
  Matrix::sparseMatrix(table$user, table$item, x = 1, dims = dims, use.last.ij = TRUE)
}

# A peer takes the matrix of clicks and a setting, and gives a function that scores some rows.
peer_ndcg <- function(peer, setting, split, wanted = split$test) {
  x <- click_matrix(split$train, vapply(do.call(rbind, split)[1:2], max, 0))
  users <- sort(unique(wanted$user))
  scores <- as.matrix(peer(x, setting)(users))
  scores[as.matrix(x[users, ] > 0)] <- -Inf
  best <- apply(scores, 1, function(row) order(-row)[1:10])
  list_ndcg(data.frame(user = rep(users, each = 10), item = c(best), rank = 1:10), wanted)
}

popular_peer <- function(x, setting) function(users) outer(users^0, Matrix::colSums(x))

# Steck (2019). With fewer users than items, Woodbury's identity makes the inverse small.
ease_peer <- function(x, setting) {
  x <- as.matrix(x)
  if (nrow(x) < ncol(x)) {
    solved <- solve(tcrossprod(x) + diag(setting$lambda, nrow(x)), x)
    diagonal <- (1 - colSums(x * solved)) / setting$lambda
  } else {
    inverse <- solve(crossprod(x) + diag(setting$lambda, ncol(x)))
    solved <- x %*% inverse
    diagonal <- diag(inverse)
  }
  function(users) x[users, ] - sweep(solved[users, ], 2, diagonal, `/`)
}

cmfrec_peer <- function(x, setting) {
  fit <- cmfrec::CMF_implicit(
    methods::as(x, "TsparseMatrix"),
    k = setting$k, lambda = setting$lambda, alpha = setting$alpha, nthreads = threads,
    verbose = FALSE, precompute_for_predictions = FALSE
  )
  function(users) crossprod(fit$matrices$A[, users], fit$matrices$B)
}

# Chooses a row of `grid` on a fifth of the training clicks.
tuned_setting <- function(peer, grid, train, seed) {
  inner <- user_split(train, seed + 100)
  scores <- vapply(
    seq_len(nrow(grid)), function(k) peer_ndcg(peer, grid[k, , drop = FALSE], inner), 0
  )
  grid[which.max(scores), , drop = FALSE]
}

ease_grid <- data.frame(lambda = c(3, 10, 30, 100, 200, 300, 500, 1000, 3000))
cmfrec_grid <- expand.grid(k = c(32, 64), lambda = c(10, 30, 100), alpha = c(1, 4))
