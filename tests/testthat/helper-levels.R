# Ratings of one to five stars at known times, from users who choose what they tend to like.
star_ratings <- function(users = 80, items = 40, seed = 1) {
  withr::local_seed(seed)
  taste <- tcrossprod(matrix(rnorm(users * 2), users), matrix(rnorm(items * 2), items))
  fame <- rep(seq(1, -2, length.out = items), each = users)
  table <- as_long(replace(1.5 * taste, runif(users * items) > plogis(taste + fame - 0.5), NA))
  table$rating <- 1 + findInterval(table$rating + rlogis(nrow(table)), c(-2, -0.5, 1, 3))
  table$time <- 86400 * sample(3, nrow(table), TRUE) + sample(1200, nrow(table), TRUE)
  table
}

completion_families <- c("gaussian", "student", "binomial", "ordinal", "implicit")

# The same table, with values that the family can have.
ratings_for <- function(family, ...) {
  table <- star_ratings(...)
  if (family == "binomial") table$rating <- as.double(table$rating > 3)
  table
}

methods_for <- function(family) if (family == "implicit") "vb" else c("vb", "svb", "gibbs")

fit_family <- function(table, family, method = "vb", ...,
                       control = qb_control(seed = 1, iterations = if (method == "gibbs") 40)) {
  briefly(qb_complete(rating ~ user + item, table, method, ..., family = family, control = control))
}

# Two groups of users, each with its own half of the items.
grouped_clicks <- function(users = 200, items = 60, seed = 1) {
  withr::local_seed(seed)
  own <- outer(seq_len(users) %% 2, seq_len(items) %% 2, `==`)
  as_long(ifelse(runif(users * items) < ifelse(own, 0.35, 0.01), 1, NA) * own^0)[c("user", "item")]
}
