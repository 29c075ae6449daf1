# NMF of counts beside fastTopics; mutational signatures; and spectrograms.

source(file.path("bench", "tools.R"))
source(file.path("bench", "nmf-data.R"))

timed <- function(code) list(seconds = system.time(silently(code))[["elapsed"]], value = code)

# In a process of its own, since it may need another version of the threads' library.
fast_topics <- function(x, rank) {
  callr::r(function(x, rank, threads) {
    loadNamespace("fastTopics")
    set.seed(1)
    steps <- function(...) fastTopics::fit_poisson_nmf(x, ..., verbose = "none")
    seconds <- system.time({
      fit <- steps(k = rank, numiter = 5, method = "em", control = list(nc = threads))
      fit <- steps(fit0 = fit, numiter = 100, control = list(nc = threads, extrapolate = TRUE))
    })
    list(seconds = seconds[["elapsed"]], value = list(u = fit$L, v = fit$F))
  }, list(x, rank, threads), libpath = c(Sys.getenv("FASTTOPICS_LIBRARY"), .libPaths()))
}

report("Real counts", do.call(c, unname(Map(function(name, rank) {
  split <- thinned(count_matrix(name))
  ours <- function(...) timed(qb_factors(qb_nmf(split$train, ..., family = "poisson")))
  middle <- function(runs) runs[[order(vapply(runs, `[[`, 0, "seconds"))[2]]]
  fits <- list(
    fastTopics = fast_topics(split$train, rank),
    MAP = middle(replicate(3, ours("map", rank = rank), FALSE)),
    VB = ours(rank = rank), "VB, rank found" = ours()
  )
  unname(Map(function(fit, method) {
    list(
      data = name, method = method, rank = ncol(fit$value$u), seconds = fit$seconds,
      deviance = format(round(poisson_deviance(split$train, fit$value))),
      score = held_out_gain(split, fit$value)
    )
  }, fits, names(fits)))
}, c("ap", "pbmc"), c(10, 6)))))

report("Catalogues of ranks 4, 8 and 12, five seeds each", lapply(c(Inf, 20), function(size) {
  runs <- mapply(function(rank, seed) {
    data <- mutation_catalogue(rank, size, seed)
    fit <- timed(qb_nmf(data$y, family = "negative_binomial"))
    found <- recovered_columns(qb_factors(fit$value)$v, data$v)
    c(qb_rank(fit$value) == rank, found / rank, found / qb_rank(fit$value), fit$seconds)
  }, rep(c(4, 8, 12), each = 5), 1:5)
  list(
    size = size, "exact, of 15" = sum(runs[1, ]), sensitivity = mean(runs[2, ]),
    precision = mean(runs[3, ]), seconds = stats::median(runs[4, ]), longest = max(runs[4, ])
  )
}))

families <- c("poisson", "negative_binomial")
report("Exposures to all 86 signatures", lapply(families, function(family) {
  data <- mutation_catalogue(8, Inf, 1)
  totals <- c(0, 10^seq(log10(30), 5, length.out = 199))
  y <- matrix(stats::rpois(19200, totals * tcrossprod(proportions(data$u, 1), data$v)), 200)
  fit <- silently(qb_nmf(y, family = family, known = unname(cosmic_signatures()), rank = 86))
  sums <- rowSums(qb_factors(fit)$u)
  list(
    family = family, "worst error of a sum" = max(abs(sums / rowSums(y) - 1)[-1]),
    "empty sample" = sums[1], "unused, of 78" = length(qb_components(fit)$unused)
  )
}))

notes <- vapply(1:10, function(seed) {
  data <- note_spectrogram(seed)
  v <- qb_factors(silently(qb_nmf(data$y, family = "itakura_saito")))$v
  c(ncol(v) == 6, recovered_columns(v, data$notes))
}, double(2))
report(
  "Spectrograms", list(list("rank 6, of 10" = sum(notes[1, ]), "notes, of 50" = sum(notes[2, ])))
)
