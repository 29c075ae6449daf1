# Lists from clicks and from ratings, beside tuned peers.

source(file.path("bench", "list-tools.R"))

over_seeds <- function(name, score) {
  scores <- sapply(1:3, function(seed) silently(score(user_split(list_data(name), seed), seed)))
  c(list(data = name), as.list(rowMeans(scores)))
}

our_ndcg <- function(fit, wanted, ...) {
  list_ndcg(qb_recommend(fit, unique(wanted$user), ...), wanted)
}

click_scores <- function(split, seed) {
  set.seed(seed)
  ours <- system.time(fit <- qb_complete(~ user + item, split$train))[["elapsed"]]
  theirs <- system.time(
    setting <- tuned_setting(cmfrec_peer, cmfrec_grid, split$train, seed)
  )[["elapsed"]]
  inner <- click_matrix(user_split(split$train, seed + 100)$train)
  fitting <- system.time(
    for (k in seq_len(nrow(cmfrec_grid))) cmfrec_peer(inner, cmfrec_grid[k, ])
  )[["elapsed"]]
  c(
    quasibayes = our_ndcg(fit, split$test), cmfrec = peer_ndcg(cmfrec_peer, setting, split),
    EASE = peer_ndcg(ease_peer, tuned_setting(ease_peer, ease_grid, split$train, seed), split),
    popular = peer_ndcg(popular_peer, NULL, split), rank = qb_rank(fit), `our s` = ours,
    `tuning s` = theirs, `its fits s` = fitting
  )
}
report(
  "NDCG@10 from clicks",
  lapply(c("ml100k", "mlsmall", "msweb", "groceries", "epub", "lectures"), over_seeds, click_scores)
)

liked_scores <- function(split, seed) {
  set.seed(seed)
  fit <- qb_complete(value ~ user + item, split$train)
  liked <- split$test[split$test$value >= 4, ]
  c(
    likely = our_ndcg(fit, liked, by = "likely"), mean = our_ndcg(fit, liked, by = "mean"),
    popular = peer_ndcg(popular_peer, NULL, split, liked)
  )
}
report(
  "NDCG@10 on liked items", lapply(c("ml100k", "mlsmall", "lectures"), over_seeds, liked_scores)
)
