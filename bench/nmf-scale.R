# The time and memory of Poisson NMF, up to 100 million non-zeros.

source(file.path("bench", "tools.R"))

# 20 topics, each with a twentieth of 20,000 words, and 100 different words in a document.
report("Poisson VB at rank 20", lapply(c(1e5, 1e6), function(rows) {
  set.seed(1)
  words <- sample(0:9, rows * 100, TRUE) + 10L * 0:99 +
    rep(1000L * sample(0:19, rows, TRUE), each = 100)
  x <- Matrix::t(methods::new(
    methods::getClass("dgCMatrix", where = asNamespace("Matrix")),
    i = words, p = 100L * 0:rows, x = 1 + stats::rpois(rows * 100, 1),
    Dim = c(20000L, as.integer(rows))
  ))
  rm(words)
  run <- function() qb_nmf(x, family = "poisson", rank = 20, control = exactly(1))
  seconds <- system.time(memory <- added_memory(run))[["elapsed"]]
  list("non-zeros" = rows * 100, "seconds to the first sweep's end" = seconds, MB = memory)
}))
