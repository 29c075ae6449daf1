# The memory that the largest accepted requests add, under a limit of 200 MB.
source(file.path("bench", "tools.R"))

set.seed(1)
y <- tcrossprod(matrix(rnorm(3000), 1000), matrix(rnorm(600), 200)) + rnorm(2e5)
holed <- replace(y, runif(2e5) < 0.5, NA)
d <- data.frame(x = rnorm(1e5), y = rnorm(1e5))
large <- Matrix::rsparsematrix(5000, 4900, 0.01)
fits <- silently(list(
  vb = qb_complete(holed), table = qb_complete(as.data.frame(holed)),
  gibbs = qb_complete(holed, "gibbs", control = qb_control(iterations = 200)),
  nmf = qb_nmf(abs(y)), glm = qb_glm(y ~ x, d), large = qb_complete(large, rank = 3)
))
cells <- which(is.na(holed), arr.ind = TRUE)[1:24000, ]
invisible(loadNamespace("posterior"))
options(quasibayes.memory_limit = 2e8)

requests <- alist(
  qb_impute(fits$vb, 62), qb_impute(fits$table, 62), qb_impute(fits$gibbs, 62),
  simulate(fits$vb, 82), simulate(fits$gibbs, 82), simulate(fits$nmf, 41), simulate(fits$glm, 83),
  posterior::as_draws(fits$vb, cells), fitted(fits$large),
  predict(fits$glm, d[1:2e4, ], interval = "prediction")
)
report("Memory under a 200 MB limit", lapply(requests, function(request) {
  # A child each, so that no request reuses what an earlier one freed.
  parallel::mccollect(parallel::mcparallel({
    added <- added_memory(function() size <<- utils::object.size(eval(request)))
    list(request = deparse1(request), `result, MB` = as.double(size) / 1e6, `added, MB` = added)
  }))[[1]]
}))
