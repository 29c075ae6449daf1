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
  "five notes" = list(note_spectrogram(1)$y, family = "itakura_saito"),
  ap = list(count_matrix("ap"), family = "poisson")
)
report("Finding the rank by VB", Map(function(name, case) {
  fit <- function(...) do.call(qb_nmf, c(case, list(...)))
  found <- NULL
  seconds <- race(
    function() found <<- qb_rank(fit()), function() fit(rank = found),
    runs = if (name %in% c("ap", "1,000 digits")) 1 else 3
  )
  list(
    data = name, family = case$family, rank = found, seconds = seconds[1], told = seconds[2],
    ratio = seconds[1] / seconds[2]
  )
}, names(cases), cases))
