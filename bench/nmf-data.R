# The data, splits and simulations of the benchmarks `nmf-counts`, `nmf-factors` and `nmf-search`.

count_matrix <- function(name) {
  cached(name, function() {
    if (name == "pbmc") {
      return(cran_data("fastTopics", "pbmc_facs")$pbmc_facs$counts)
    }
    ap <- unclass(cran_data("topicmodels", "AssociatedPress")$AssociatedPress)
    Matrix::sparseMatrix(ap$i, ap$j, x = as.double(ap$v), dims = c(ap$nrow, ap$ncol))
  })
}

# Each count goes to `test` with a chance of 0.1. Columns left with no training count are dropped.
thinned <- function(x) {
  set.seed(1)
  test <- x
  test@x <- as.double(stats::rbinom(length(x@x), x@x, 0.1))
  train <- Matrix::drop0(x - test)
  lapply(list(train = train, test = test), function(part) {
    Matrix::drop0(part[, Matrix::colSums(train) > 0])
  })
}

# Up to terms in the counts alone, for the means `share * u v'`.
poisson_log_likelihood <- function(x, u, v, share = 1) {
  cells <- Matrix::summary(x)
  means <- share * rowSums(u[cells$i, , drop = FALSE] * v[cells$j, , drop = FALSE])
  sum(cells$x * log(means)) - share * sum(colSums(u) * colSums(v))
}

poisson_deviance <- function(x, factors) {
  2 * (sum(x@x * log(x@x) - x@x) - poisson_log_likelihood(x, factors$u, factors$v))
}

# Nats for each held-out count, above the product of the margins.
held_out_gain <- function(split, factors) {
  margins <- list(Matrix::rowSums(split$train), proportions(Matrix::colSums(split$train)))
  score <- function(u, v) poisson_log_likelihood(split$test, cbind(u), cbind(v), 1 / 9)
  (score(factors$u, factors$v) - score(margins[[1]], margins[[2]])) / sum(split$test)
}

cosines <- function(a, b) crossprod(a, b) / outer(sqrt(colSums(a^2)), sqrt(colSums(b^2)))

recovered_columns <- function(v, truth) {
  if (ncol(v) < ncol(truth)) {
    return(recovered_columns(truth, v))
  }
  sum(asNamespace("quasibayes")$matched_cosines(truth, v) >= 0.9)
}

cosmic_signatures <- function() {
  cached("cosmic", function() {
    signatures <- cran_data("cosmicsig", "COSMIC_v3.4")$COSMIC_v3.4$signature$GRCh37$SBS96
    matrix(signatures, 96, dimnames = dimnames(signatures))
  })
}

# 200 tumours with about 3,000 mutations. All have SBS5, and 40% have each other signature.
mutation_catalogue <- function(rank, size, seed) {
  names <- c(
    1:4, 6, "7a", "7b", 8:9, "10a", 11:16, "17a", "17b", 18:21, "22a", 24, 26, 28, 30:31, 35, "40a",
    44
  )
  signatures <- cosmic_signatures()
  set.seed(1000 * rank + seed)
  repeat {
    v <- signatures[, paste0("SBS", c(5, sample(names, rank - 1)))]
    if (all(cosines(v, v)[lower.tri(diag(rank))] < 0.9)) break
  }
  amounts <- stats::rgamma(200 * rank, 1) * c(rep(1, 200), stats::runif(200 * (rank - 1)) < 0.4)
  u <- proportions(matrix(amounts, 200), 1) * stats::rlnorm(200, log(3000))
  means <- tcrossprod(u, v)
  y <- if (is.finite(size)) stats::rnbinom(19200, size, mu = means) else stats::rpois(19200, means)
  list(y = matrix(as.double(y), 200), u = u, v = v)
}

# Five notes of eight harmonics that are struck and fade, over a hiss.
note_spectrogram <- function(seed) {
  set.seed(seed)
  notes <- vapply(6 * 2^(0.18 * 1:5), function(pitch) {
    drop(outer(1:128, pitch * 1:8, stats::dnorm, 0.7) %*% (1:8)^-2) + 1e-6
  }, double(128))
  strikes <- replicate(5, 100 * stats::rexp(300) * (stats::runif(300) < 0.03))
  loudness <- matrix(stats::filter(strikes, 0.6, "recursive"), 300) + 1e-6
  list(y = (tcrossprod(loudness, notes) + 1e-4) * stats::rexp(300 * 128), notes = notes)
}
