# How often the exact rank is found, from square matrices to very long ones.

source(file.path("bench", "tools.R"))

exact_runs <- function(shape, rank, method) {
  sum(each_seed(1:10, function() {
    sides <- lapply(shape, function(size) matrix(rnorm(size * rank), size))
    qb_rank(qb_complete(do.call(tcrossprod, sides) + rnorm(prod(shape)), method)) == rank
  }))
}

shapes <- list(c(100, 100), c(500, 50), c(1000, 20), c(2000, 20), c(5000, 10), c(20000, 20))
shapes <- unique(c(shapes, lapply(shapes, rev)))
designs <- expand.grid(rank = c(0, 2), method = c("vb", "svb"), stringsAsFactors = FALSE)
report("Exact ranks in 10 runs, by method and true rank", lapply(shapes, function(shape) {
  exact <- Map(exact_runs, list(shape), designs$rank, designs$method)
  c(shape = paste(shape, collapse = " x "), stats::setNames(exact, do.call(paste, designs[2:1])))
}))
