# The data and splits of bench/lists-public.R. Each table has a `user` and an `item`.

in_pairs <- function(table, others) {
  paste(table$user, table$item) %in% paste(others$user, others$item)
}

# GroupLens's small MovieLens, as dslabs has it. Each user's last five films are held out, with ties
# in time broken at random. `recent` has the five before those.
film_split <- function() {
  films <- cached("timed-films", function() {
    ratings <- cran_data("dslabs", "movielens")$movielens
    data.frame(user = ratings$userId, item = ratings$movieId, time = ratings$timestamp)
  })
  set.seed(1)
  films <- films[order(films$user, films$time, stats::runif(nrow(films))), ]
  counts <- rle(films$user)$lengths
  from_end <- sequence(counts, from = counts, by = -1)
  list(
    train = films[from_end > 5, ], test = films[from_end <= 5, ],
    recent = films[from_end %in% 6:10, ]
  )
}

# An online shop's sales, from CRAN's onlineretail, without returns or unnamed customers. `test` has
# what known customers bought in the four weeks after `date`, and `first` what was new to them.
# `recent` has the sales of the four weeks up to it.
purchase_split <- function(date) {
  sales <- cached("purchases", function() {
    lines <- as.data.frame(cran_data("onlineretail", "onlineretail")$onlineretail)
    lines <- lines[lines$Quantity > 0 & !is.na(lines$CustomerID), ]
    data.frame(user = lines$CustomerID, item = lines$StockCode, time = lines$InvoiceDate)
  })
  day <- as.integer(as.Date(sales$time) - as.Date(date))
  train <- sales[day <= 0, ]
  test <- unique(sales[day %in% 1:28 & sales$user %in% train$user, c("user", "item")])
  list(
    train = train, test = test, first = test[!in_pairs(test, train), ],
    recent = sales[day %in% -27:0, ]
  )
}

# Distinct clicks, with a long tail of users and of items. Both fall into 50 groups, and a user
# draws 70% of their clicks from their own, so that there is more to learn than popularity.
long_tail_clicks <- function(clicks, users, items, groups = 50) {
  set.seed(1)
  keys <- double()
  while (length(keys) < clicks) {
    user <- sample.int(users, clicks, TRUE, (seq_len(users) + users / 300)^-0.7) - 1
    item <- sample.int(items, clicks, TRUE, (seq_len(items) + items / 200)^-0.9) - 1
    own <- stats::runif(clicks) < 0.7
    item[own] <- (item - item %% groups + user %% groups)[own] %% items
    keys <- unique(c(keys, item * users + user))
  }
  keys <- keys[seq_len(clicks)]
  data.frame(user = as.integer(keys %% users + 1), item = as.integer(keys %/% users + 1))
}
