# Tensor completion: the rank and the intervals, real arrays beside PARAFAC, and ten million cells.
# Give "rank", "amino", "real" or "large" to run one part.

source(file.path("bench", "tools.R"))

plain <- function(...) qb_complete(..., ordered = FALSE)

random_factors <- function(sizes, rank) lapply(sizes, function(n) matrix(rnorm(n * rank), n))

cell_values <- function(factors, index) {
  total <- 0
  for (l in seq_len(ncol(factors[[1]]))) {
    total <- total + Reduce(`*`, Map(function(mode, i) mode[i, l], factors, index))
  }
  total
}

keeping <- function(x, share) {
  known <- which(!is.na(x))
  replace(x, -sample(known, round(share * length(known))), NA)
}

hidden_error <- function(guess, x, y) {
  sqrt(mean((guess - x)[is.na(y)]^2, na.rm = TRUE)) / sd(x, na.rm = TRUE)
}

parafac <- function(y, rank) fitted(multiway::parafac(y, rank, verbose = FALSE))

simulated <- function(method) {
  cells <- expand.grid(1:30, 1:30, 1:30)
  truth <- array(cell_values(random_factors(c(30, 30, 30), 5), cells), c(30, 30, 30))
  y <- keeping(truth + rnorm(27000, 0, sd(truth) / sqrt(10)), 0.1)
  fit <- qb_complete(y, method)
  hidden <- sample(which(is.na(y)), 3000)
  errors <- sapply(list(fit, qb_complete(y, method, rank = 5)), function(fit) {
    sqrt(mean((predict(fit, cells[hidden, ]) - truth[hidden])^2)) / sd(truth)
  })
  intervals <- predict(fit, cells[hidden, ], "credible", 0.9)
  c(qb_rank(fit) == 5, errors, coverage(intervals, truth[hidden]))
}

if (wanted("rank")) {
  report("30 x 30 x 30, rank 5, 90% missing, 20 seeds", lapply(c("vb", "gibbs"), function(method) {
    runs <- each_seed(1:20, function() simulated(method))
    list(
      method = method, exact = sum(runs[1, ]), error = mean(runs[2, ]), told = mean(runs[3, ]),
      "worst ratio" = max(runs[2, ] / runs[3, ]), "90% coverage" = mean(runs[4, ])
    )
  }))
}

if (wanted("amino")) {
  amino <- cran_data("rrcov3way", "amino")$amino
  report("amino, 90% missing; PARAFAC has the chemical rank, 3", lapply(1:3, function(seed) {
    set.seed(seed)
    y <- keeping(amino, 0.1)
    guesses <- list()
    seconds <- race(
      ours = function() guesses$ours <<- fitted(plain(y)),
      parafac = function() guesses$parafac <<- parafac(y, 3), runs = 1
    )
    c(seed = seed, error = lapply(guesses, hidden_error, amino, y), seconds = as.list(seconds))
  }))
  errors <- each_seed(1:20, function() {
    y <- keeping(amino, 0.1)
    hidden_error(fitted(plain(y)), amino, y)
  })
  report("Our error over 20 seeds", list(list(
    mean = mean(errors), worst = max(errors), "at most 0.026" = sum(errors <= 0.026)
  )))
}

real_arrays <- function() {
  girls <- cran_data("rrcov3way", "girls")$girls
  alcohol <- cran_data("multiway", "USalcohol")$USalcohol
  disease <- cran_data("dslabs", "us_contagious_diseases")$us_contagious_diseases
  disease <- disease[disease$weeks_reporting > 10, ]
  list(
    girls = sweep(sweep(girls, 2, apply(girls, 2, mean)), 2, apply(girls, 2, sd), "/"),
    alcohol = tapply(alcohol$ethanol / alcohol$pop14, alcohol[c("year", "state", "type")], mean),
    disease = tapply(log1p(disease$count), disease[c("disease", "state", "year")], mean),
    dorrit = cran_data("rrcov3way", "dorrit")$dorrit
  )
}

# The best of the three ways to lay the array out as a matrix, as judged on the hidden cells.
unfolded_error <- function(x, y) {
  min(sapply(1:3, function(k) {
    unfold <- function(z) matrix(aperm(z, c(k, setdiff(1:3, k))), dim(z)[k])
    hidden_error(fitted(plain(unfold(y))), unfold(x), unfold(y))
  }))
}

if (wanted("real")) {
  arrays <- real_arrays()
  report("80% missing, 3 seeds: RMSE over sd", Map(function(name, x) {
    runs <- each_seed(1:3, function() {
      y <- keeping(x, 0.2)
      fit <- plain(y)
      hidden <- which(is.na(y) & !is.na(x), arr.ind = TRUE, useNames = FALSE)
      error <- function(...) hidden_error(fitted(plain(y, ...)), x, y)
      c(
        offsets = error(rank = 0, noise = "shared"), unfolded = unfolded_error(x, y), vb = error(),
        gibbs = error("gibbs"), rank = qb_rank(fit),
        "90% coverage" = coverage(predict(fit, hidden, "prediction", 0.9), x[hidden])
      )
    })
    c(data = name, size = paste(dim(x), collapse = " x "), as.list(rowMeans(runs)))
  }, names(arrays), arrays))
}

random_table <- function(sizes, count) {
  index <- lapply(sizes, sample.int, count, TRUE)
  data.frame(index, y = cell_values(random_factors(sizes, 10), index) + rnorm(count))
}

large_fit <- function(sizes, count) {
  set.seed(1)
  table <- random_table(sizes, count)
  run <- function(...) qb_complete(reformulate(names(sizes), "y"), table, ...)
  memory <- added_memory(function() run(rank = 10, control = exactly(3)))
  list(
    size = paste(sizes, collapse = " x "), cells = as.integer(count),
    sweep = sweep_seconds(function() run(rank = 10, control = exactly(14))),
    "bytes for each cell" = 1e6 * memory / count
  )
}

if (wanted("large")) {
  cube <- c(i = 1000, j = 1000, k = 1000)
  report("Rank 10", list(
    large_fit(cube, 5e6), large_fit(cube, 1e7), large_fit(c(i = 5000, j = 5000), 1e7)
  ))
}
