# Gaussian NMF with uneven noise, and with factors that are mostly zeros.

source(file.path("bench", "tools.R"))
golub <- cached("golub", function() t(attr(cran_data("NMF", "esGolub")$esGolub, "assayData")$exprs))

report("Golub with 5% hidden", lapply(1:5, function(seed) {
  set.seed(seed)
  hidden <- stats::runif(length(golub)) < 0.05
  x <- replace(golub, hidden, NA)
  error <- function(means) sqrt(mean((means - golub)[hidden]^2))
  fixed <- function(rank, noise) error(fitted(silently(qb_nmf(x, rank = rank, noise = noise))))
  seconds <- system.time(fit <- silently(qb_nmf(x)))[["elapsed"]]
  list(
    seed = seed, rank = qb_rank(fit), seconds = seconds, RMSE = error(fitted(fit)),
    "best fixed rank" = min(mapply(fixed, c(2, 3, 5, 7, 10), rep(c("shared", "both"), each = 5))),
    "column means" = error(colMeans(x, na.rm = TRUE)[col(x)])
  )
}))

ranks <- each_seed(1:10, function() {
  units <- 10^seq(-2, 1, length.out = 30)
  truth <- tcrossprod(matrix(stats::rexp(1200), 300), matrix(stats::rexp(120), 30) * units)
  y <- truth + stats::rnorm(9000, sd = colMeans(truth)[col(truth)] / 10)
  c(qb_rank(qb_nmf(y)), qb_rank(qb_nmf(y, noise = "shared")))
})
report("Columns on scales from 0.01 to 10", list(list(
  "rank 4, of 10" = sum(ranks[1, ] == 4), "mean rank with one level" = mean(ranks[2, ])
)))

designs <- expand.grid(rank = c(10, 25), sd = c(0.1, 0.5))
report("90% intervals on positive cells, 70% zeros", Map(function(rank, sd) {
  covered <- each_seed(1:2, function() {
    factor <- function(lines) {
      matrix(stats::rexp(lines * rank) * (stats::runif(lines * rank) < 0.3), lines)
    }
    truth <- tcrossprod(factor(300), factor(200))
    y <- truth + stats::rnorm(60000, sd = sd)
    cells <- which(truth > 0, arr.ind = TRUE)
    cells <- cells[sample(nrow(cells), 5000), ]
    vapply(c("vb", "gibbs"), function(method) {
      coverage(predict(qb_nmf(y, method), cells, "credible", 0.9), truth[cells])
    }, 0)
  })
  c(rank = rank, sd = sd, as.list(rowMeans(covered)))
}, designs$rank, designs$sd))

yarn <- cached("yarn", function() unclass(cran_data("pls", "yarn")$yarn$NIR))
report("The sampler on yarn at rank 3", lapply(c(1000, 40000), function(sweeps) {
  fit <- silently(
    qb_nmf(yarn, "gibbs", rank = 3, control = qb_control(iterations = sweeps, seed = 1))
  )
  width <- function(name) mean(confint(fit, name)$upr - confint(fit, name)$lwr)
  list(
    sweeps = sweeps, u = width("u"), v = width("v"), "R-hat" = max(fit$convergence$diagnostics$rhat)
  )
}))
