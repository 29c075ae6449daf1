# The top twenty for every user of Gowalla, beside the time that BLAS takes for the scores alone.
# The data are data/gowalla/train.txt of gusye1234/LightGCN-PyTorch on GitHub.
# A given `alpha` selects the model of components alone. bench/lists-public.R times the default.

source(file.path("bench", "tools.R"))

fit <- silently(
  qb_complete(~ user + item, gowalla(), rank = 128, alpha = 1, control = qb_control(seed = 1))
)
factors <- qb_factors(fit)

scores_alone <- function() {
  users <- seq_len(nrow(factors$u))
  for (block in split(users, users %/% 1000)) tcrossprod(factors$u[block, ], factors$v)
}

blas <- race(scores_alone, runs = 1)
seconds <- race(
  mean = function() qb_recommend(fit, n = 20, by = "mean"),
  upper = function() qb_recommend(fit, n = 20, by = "upper"),
  runs = 3
)
report("29,858 users by 40,981 items, with 128 factors", list(data.frame(
  by = names(seconds), seconds = seconds, "one thread of BLAS" = blas,
  "times faster" = blas / seconds, check.names = FALSE
)))
