# Lists from clicks and from ratings, beside tuned peers. Give "scores", "speed" or "liked" to run
# one part.

source(file.path("bench", "list-tools.R"))

over_seeds <- function(name, score) {
  scores <- sapply(1:3, function(seed) silently(score(user_split(list_data(name), seed), seed)))
  c(list(data = name), as.list(rowMeans(scores)))
}

our_ndcg <- function(fit, wanted, ...) {
  list_ndcg(qb_recommend(fit, unique(wanted$user), ...), wanted)
}

click_sets <- c("ml100k", "mlsmall", "msweb", "groceries", "epub", "lectures")

click_scores <- function(split, seed) {
  set.seed(seed)
  fit <- qb_complete(~ user + item, split$train)
  tuned <- function(peer, grid) peer_ndcg(peer, tuned_setting(peer, grid, split$train, seed), split)
  c(
    quasibayes = our_ndcg(fit, split$test), cmfrec = tuned(cmfrec_peer, cmfrec_grid),
    EASE = tuned(ease_peer, ease_grid), popular = peer_ndcg(popular_peer, NULL, split),
    rank = qb_rank(fit)
  )
}
if (wanted("scores")) report("NDCG@10 from clicks", lapply(click_sets, over_seeds, click_scores))

# The peer's time is that of its fits alone, without scoring them.
click_seconds <- function(split, seed) {
  inner <- click_matrix(user_split(split$train, seed + 100)$train)
  race(
    quasibayes = function() qb_complete(~ user + item, split$train),
    `cmfrec's fits` = function() {
      for (k in seq_len(nrow(cmfrec_grid))) cmfrec_peer(inner, cmfrec_grid[k, ])
    },
    runs = 1
  )
}
if (wanted("speed")) report("Seconds", lapply(click_sets, over_seeds, click_seconds))

liked_scores <- function(split, seed) {
  set.seed(seed)
  fit <- qb_complete(value ~ user + item, split$train)
  liked <- split$test[split$test$value >= 4, ]
  c(
    likely = our_ndcg(fit, liked, by = "likely"), mean = our_ndcg(fit, liked, by = "mean"),
    popular = peer_ndcg(popular_peer, NULL, split, liked)
  )
}
if (wanted("liked")) {
  report(
    "NDCG@10 on liked items", lapply(c("ml100k", "mlsmall", "lectures"), over_seeds, liked_scores)
  )
}
