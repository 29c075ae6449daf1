# NMF beside RcppML, on the USPS digits and on a large sparse matrix.

source(file.path("bench", "tools.R"))
library(Matrix)
RcppML::setRcppMLthreads(threads)

relative_error <- function(x, u, v) {
  squares <- sum(x^2)
  sqrt(1 + (sum(crossprod(u) * crossprod(v)) - 2 * sum(u * as.matrix(x %*% v))) / squares)
}

# RcppML starts at random, so its error is a median over seeds, like its time.
compare <- function(name, x, rank, runs = 5) {
  peers <- list()
  peer <- function() {
    fit <- RcppML::nmf(x, rank, verbose = FALSE, seed = length(peers) + 1)
    peers[[length(peers) + 1]] <<- fit
  }
  fit <- function(...) qb_nmf(x, "map", rank = rank, noise = "shared", ...)
  seconds <- race(ours = fit, peer = peer, runs = runs)
  ours <- qb_factors(silently(fit()))
  errors <- vapply(peers, function(fit) relative_error(x, fit$w, t(fit$d * fit$h)), 0)
  # The default runs on past the peer's error, so the fewest sweeps that come near it are timed too.
  stopped <- function(sweeps) silently(fit(control = exactly(sweeps)))
  near <- function(sweeps) {
    factors <- qb_factors(stopped(sweeps))
    relative_error(x, factors$u, factors$v) <= 1.003 * stats::median(errors)
  }
  enough <- Find(near, 1:50)
  sooner <- race(function() stopped(enough), peer, runs = runs)
  list(
    data = name, rank = rank, error = relative_error(x, ours$u, ours$v),
    "RcppML's" = stats::median(errors), seconds = seconds[["ours"]],
    "RcppML's seconds" = seconds[["peer"]], "times faster" = seconds[["peer"]] / seconds[["ours"]],
    "sweeps to within 0.3%" = enough, "times sooner" = sooner[2] / sooner[1]
  )
}

# Counts from 20 topics, each with its own skewed choice of rows and of columns.
sparse_counts <- function(rows = 100000, cols = 10000, nonzero = 1e7) {
  set.seed(1)
  pick <- function(size) {
    c(replicate(20, sample.int(size, 0.053 * nonzero, TRUE, rgamma(size, 0.2))))
  }
  sparseMatrix(pick(rows), pick(cols), x = 1, dims = c(rows, cols))
}

digits <- usps()

# RcppML has no way to find the rank, so it is told ours.
found <- peer <- NULL
seconds <- race(
  function() found <<- qb_nmf(digits),
  function() peer <<- RcppML::nmf(digits, qb_rank(found), verbose = FALSE, seed = 1), runs = 1
)
report("The default call on usps", list(list(
  rank = qb_rank(found), error = norm(digits - fitted(found), "F") / norm(digits, "F"),
  "RcppML's" = relative_error(digits, peer$w, t(peer$d * peer$h)), seconds = seconds[1],
  "RcppML's seconds" = seconds[2]
)))

# Four digits to a row, which makes it nearly square.
square <- matrix(t(digits[1:5000, ]), 1250, byrow = TRUE)
counts <- cached("counts", sparse_counts)
memory <- added_memory(function() qb_nmf(counts, "map", rank = 20))
report("MAP with its defaults", list(
  compare("usps", digits, 10L), compare("usps", digits, 25L),
  compare("usps, wide", t(digits), 10L), compare("usps, wide", t(digits), 25L),
  compare("usps, square", square, 10L), compare("usps, square", square, 25L),
  compare("sparse", counts, 20L, runs = 1)
))
cat("\nThe sparse matrix has", nnzero(counts), "non-zeros; its fit adds", round(memory), "MB.\n")

# A sweep is the difference between a long run and a short one.
report("One sweep on usps, in milliseconds", lapply(c(10L, 25L), function(rank) {
  per_sweep <- vapply(c(map = "map", vb = "vb", gibbs = "gibbs"), function(method) {
    run <- function(count) {
      function() {
        qb_nmf(digits, method, rank = rank, control = exactly(count, chains = 1, draw_memory = 1e7))
      }
    }
    diff(race(run(20), run(320), runs = 3)) / 300 * 1000
  }, 0)
  c(list(rank = rank), as.list(per_sweep))
}))
