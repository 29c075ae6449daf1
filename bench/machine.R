# The machine's peak arithmetic and bandwidth, and each main kernel as a share of its limit.

source(file.path("bench", "tools.R"))
includes <- c(normalizePath("src"), system.file("include", package = "RcppEigen"))
includes <- c(includes, system.file("include", package = "sitmo"))
Sys.setenv(
  USE_CXX17 = "yes", PKG_CPPFLAGS = paste0("-isystem", shQuote(includes), collapse = " "),
  PKG_LIBS = shQuote(getLoadedDLLs()$quasibayes[["path"]])
)
Rcpp::sourceCpp(file.path("bench", "machine.cpp"))

ratings <- rating_split("large")$train
entries <- 2 * nrow(ratings)
limits <- sapply(1:2, function(threads) {
  flops <- peak_flops(threads)
  c(
    "doubles, GFLOPS" = flops, "floats, GFLOPS" = 2 * flops,
    "last cache (10 MB), GB/s" = peak_bandwidth(1e7, threads),
    "memory (1 GB), GB/s" = peak_bandwidth(1e9, threads)
  ) / 1e9
})
report("Limits", list(data.frame(
  limit = rownames(limits), "one thread" = limits[, 1], two = limits[, 2],
  ratio = limits[, 2] / limits[, 1], check.names = FALSE
)))

# Only useful work counts: 253 packed numbers for each entry, and 21^3 for a solve and an inverse.
kernels <- data.frame(
  kernel = c(
    "VB's moment sums", "Gibbs's outer products", "row solves", "sparse product", "dense product"
  ),
  work = c(entries * 253 * 4, entries * 253 * 2, 7e4 * 21^3, entries * 20 * 8, 4 * 1e7 * 20),
  limit = c(3, 2, 1, 3, 1)
)
seconds <- sapply(1:2, function(threads) {
  kernel_seconds(ratings$user, ratings$item, ratings$rating, 70000, 10000, threads)
})
rate <- kernels$work / seconds[, 2] / 1e9
report("Kernels on two threads", list(data.frame(
  kernel = kernels$kernel, seconds = seconds[, 2], limit = rownames(limits)[kernels$limit],
  rate = rate, share = rate / limits[kernels$limit, 2],
  "over one thread" = seconds[, 1] / seconds[, 2],
  check.names = FALSE
)))
