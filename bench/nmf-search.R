# The time of an NMF that finds its rank, over that of one that is told the same rank.

source(file.path("bench", "tools.R"))
source(file.path("bench", "nmf-data.R"))

set.seed(1)
parts <- tcrossprod(matrix(stats::rexp(2000 * 10), 2000), matrix(stats::rexp(500 * 10), 500))
cases <- list(
  "simulated, 2,000 x 500" = list(parts + stats::rnorm(length(parts)), family = "gaussian"),
  "1,000 digits" = list(usps()[1:1000, ], family = "gaussian"),
  "8 signatures" = list(mutation_catalogue(8, Inf, 1)$y, family = "poisson"),
  "8 signatures, size 20" = list(mutation_catalogue(8, 20, 1)$y, family = "negative_binomial"),
  "five notes" = list(note_spectrogram(1)$y, family = "itakura_saito")
)
report("Finding the rank by VB", Map(function(name, case) {
  fit <- function(...) do.call(qb_nmf, c(case, list(...)))
  found <- NULL
  seconds <- race(
    function() found <<- qb_rank(fit()), function() fit(rank = found),
    runs = if (name == "1,000 digits") 1 else 3
  )
  list(
    data = name, family = case$family, rank = found, seconds = seconds[1], told = seconds[2],
    ratio = seconds[1] / seconds[2]
  )
}, names(cases), cases))

report("Real counts, with a tenth held out", lapply(c("ap", "pbmc"), function(name) {
  split <- thinned(count_matrix(name))
  fit <- function(...) qb_nmf(split$train, family = "poisson", ...)
  found <- told <- NULL
  seconds <- race(
    function() found <<- fit(), function() told <<- fit(rank = qb_rank(found)), runs = 1
  )
  list(
    data = name, rank = qb_rank(found), seconds = seconds[1], told = seconds[2],
    ratio = seconds[1] / seconds[2], score = held_out_gain(split, qb_factors(found)),
    "score when told" = held_out_gain(split, qb_factors(told))
  )
}))
