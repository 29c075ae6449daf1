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
    "own cache (0.5 MB), GB/s" = peak_bandwidth(5e5, threads),
    "last cache (10 MB), GB/s" = peak_bandwidth(1e7, threads),
    "memory (1 GB), GB/s" = peak_bandwidth(1e9, threads)
  ) / 1e9
})
report("Limits", list(data.frame(
  limit = rownames(limits), "one thread" = limits[, 1], two = limits[, 2],
  ratio = limits[, 2] / limits[, 1], check.names = FALSE
)))

# Only useful work counts: 253 packed numbers for each entry, and 21^3 for a solve and an inverse.
# Columns are the limits. Memory gives each entry's index and value, and the large tables.
work <- rbind(
  "VB's moment sums" = c(0, entries * 253 * 2, entries * 253 * 4, 0, entries * 12 + 16e4 * 253 * 8),
  "Gibbs's outer products" = c(0, entries * 253 * 2, entries * 22 * 4, 0, entries * 12),
  "row solves" = c(7e4 * 21^3, 0, 0, 0, 2 * 7e4 * 253 * 8),
  "sparse product" = c(entries * 20 * 2, 0, entries * 20 * 8, 0, entries * 12),
  "dense product" = c(4 * 1e7 * 20, 0, 0, 0, 2 * 1e7 * 8)
)
seconds <- sapply(1:2, function(threads) {
  kernel_seconds(ratings$user, ratings$item, ratings$rating, 70000, 10000, threads)
})
# The limit that binds is the one that alone would take longest.
shares <- t(t(work) / limits[, 2]) / seconds[, 2] / 1e9
report("Kernels on two threads", list(data.frame(
  kernel = rownames(work), seconds = seconds[, 2], limit = rownames(limits)[max.col(shares)],
  share = apply(shares, 1, max), "share of the arithmetic" = rowSums(shares[, 1:2]),
  "over one thread" = seconds[, 1] / seconds[, 2],
  check.names = FALSE
)))
