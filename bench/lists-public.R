# The default lists from clicks on public data, beside simple baselines. Give "gowalla", "films",
# "purchases" or "scale" to run one part.

source(file.path("bench", "tools.R"))
source(file.path("bench", "lists-public-data.R"))

# Recall and NDCG of lists of `n`, averaged over the users of `test`. A user with no list scores 0.
list_scores <- function(lists, test, n = 10) {
  hits <- lists[in_pairs(lists, test), ]
  users <- unique(test$user)
  held <- tabulate(match(test$user, users))[match(hits$user, users)]
  ideal <- cumsum(1 / log2(1 + seq_len(n)))[pmin(held, n)]
  c(recall = sum(1 / held), NDCG = sum(1 / log2(1 + hits$rank) / ideal)) / length(users)
}

# The `items` of each of `users`, best first, as qb_recommend() lays them out.
as_lists <- function(users, items) {
  sizes <- lengths(items)
  data.frame(user = rep(users, sizes), item = unlist(items, FALSE, FALSE), rank = sequence(sizes))
}

most_frequent <- function(items) {
  items <- as.character(items)
  distinct <- unique(items)
  distinct[order(-tabulate(match(items, distinct)))]
}

# The items that are most frequent in `sales`, for each user of `train`.
bestsellers <- function(sales, train, n = 10, seen = FALSE) {
  ranking <- most_frequent(sales$item)
  histories <- split(as.character(train$item), train$user, drop = TRUE)
  as_lists(names(histories), lapply(histories, function(had) {
    head(if (seen) ranking else setdiff(head(ranking, n + length(had)), had), n)
  }))
}

# Each user's most frequent items. The bestsellers of `sales` break ties, and fill up short lists.
own_favourites <- function(sales, train, n = 10) {
  ranking <- most_frequent(sales$item)
  train <- train[order(match(train$item, ranking)), ]
  histories <- split(as.character(train$item), train$user, drop = TRUE)
  as_lists(names(histories), lapply(histories, function(had) {
    head(union(most_frequent(had), head(ranking, n)), n)
  }))
}

# Gives `run()` the `clicks` in a new process, so that no memory that was freed is used again. There
# `cost(code)` gives the seconds that the code takes, and the megabytes that it adds at its peak.
in_new_process <- function(clicks, run) {
  callr::r(function(clicks, run) {
    source(file.path("bench", "tools.R"))
    set.seed(1)
    run(clicks, function(code) {
      memory <- added_memory(function() seconds <<- system.time(code)[["elapsed"]])
      list(seconds = seconds, "MB added" = memory)
    })
  }, list(clicks, run))
}

timed_fit <- function(train) {
  set.seed(1)
  seconds <- system.time(fit <- silently(qb_complete(~ user + item, train, time = "time")))
  list(fit = fit, seconds = seconds[["elapsed"]])
}

if (wanted("gowalla")) {
  train <- gowalla()
  test <- gowalla("test")
  found <- in_new_process(train, function(clicks, cost) {
    costs <- list(
      fit = cost(fit <- qb_complete(~ user + item, clicks)),
      "all lists" = cost(lists <- qb_recommend(fit, n = 20))
    )
    # The newcomer has the clicks of a user of median activity.
    counts <- sort(table(clicks$user))
    new <- clicks[clicks$user == names(counts)[ceiling(length(counts) / 2)], ]
    new$user <- -1L
    twenty <- race(function() for (k in 1:20) qb_recommend(qb_project(fit, new)))
    list(
      lists = lists[c("user", "item", "rank")], costs = costs,
      newcomer = list(clicks = nrow(new), milliseconds = 1000 * twenty / 20)
    )
  })
  lists <- list(quasibayes = found$lists, bestsellers = bestsellers(train, train, 20))
  report("Gowalla's top twenty", lapply(names(lists), function(name) {
    c(list(lists = name), list_scores(lists[[name]], test, 20))
  }))
  report("Gowalla's costs", lapply(names(found$costs), function(step) {
    c(list(step = step), found$costs[[step]])
  }))
  report("A new user's top ten, with the projection", list(found$newcomer))
}

if (wanted("films")) {
  films <- film_split()
  ours <- timed_fit(films$train)
  ndcg <- function(lists) list_scores(lists, films$test)[["NDCG"]]
  report("NDCG@10 on each user's last five films", list(list(
    quasibayes = ndcg(qb_recommend(ours$fit)),
    bestsellers = ndcg(bestsellers(films$train, films$train)),
    "recent bestsellers" = ndcg(bestsellers(films$recent, films$train)),
    "seconds to fit" = ours$seconds
  )))
}

# A customer's own items cannot be first purchases, so that baseline is left empty for those.
if (wanted("purchases")) {
  report("NDCG@10 on the next four weeks", lapply(c("2011-11-11", "2011-08-11"), function(date) {
    shop <- purchase_split(date)
    ours <- timed_fit(shop$train)
    do.call(rbind, lapply(c(FALSE, TRUE), function(seen) {
      ndcg <- function(lists) list_scores(lists, if (seen) shop$test else shop$first)[["NDCG"]]
      data.frame(
        after = date, purchases = if (seen) "all" else "first",
        quasibayes = ndcg(qb_recommend(ours$fit, seen = seen)),
        "recent bestsellers" = ndcg(bestsellers(shop$recent, shop$train, seen = seen)),
        "own most frequent" = if (seen) ndcg(own_favourites(shop$recent, shop$train)) else NA,
        "seconds to fit" = ours$seconds, check.names = FALSE
      )
    }))
  }))
}

# Ten times the clicks: first among the same users and items, and then among ten times as many.
if (wanted("scale")) {
  costs <- do.call(rbind, Map(function(clicks, users, items) {
    data <- long_tail_clicks(clicks, users, items)
    found <- in_new_process(data, function(clicks, cost) {
      spent <- cost(fit <- qb_complete(~ user + item, clicks))
      c(list(rank = qb_rank(fit)), spent)
    })
    data.frame(
      clicks = nrow(data), users = length(unique(data$user)), items = length(unique(data$item)),
      found, check.names = FALSE
    )
  }, clicks = c(1e5, 1e6, 1e6), users = c(1e4, 1e4, 1e5), items = c(5e3, 5e3, 5e4)))
  costs[c("seconds over the first", "MB over the first")] <-
    lapply(costs[c("seconds", "MB added")], function(cost) cost / cost[1])
  report("The default fit of synthetic clicks", list(costs))
}
