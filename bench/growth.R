# Each verb on ten times the data, and on two threads against one. Arguments may name
# some of the cases.

source(file.path("bench", "tools.R"))

ratings <- function(times) {
  cached(paste0("ratings-", times), function() simulate_large(14000 * times, 10000, 2e6 * times))
}
parts <- function(times) {
  rows <- 10000 * times
  tcrossprod(matrix(rexp(rows * 20), rows), matrix(rexp(500 * 20), 500)) + rnorm(rows * 500)
}
classes <- function(times) {
  x <- matrix(rnorm(5e4 * times * 30), ncol = 30)
  data.frame(y = x[, 1] - x[, 2] + rlogis(nrow(x)) > 0, x)
}
cube <- function(times) {
  index <- lapply(c(i = 1000, j = 1000, k = 1000), sample.int, 5e5 * times, TRUE)
  data.frame(index, y = sin(index$i) * cos(index$j) * sin(index$k) + rnorm(5e5 * times))
}
likes <- function(times) transform(ratings(times), rating = as.double(rating > 0))
clicks <- function(times) transform(ratings(times), rating = 1)
counts <- function(times) abs(ceiling(3 * Matrix::rsparsematrix(3000 * times, 2000, 0.03)))
wide <- function(times) {
  x <- matrix(rnorm(500 * times * 5000), ncol = 5000)
  list(x = x, y = rowSums(x[, 1:5]) + rnorm(nrow(x)))
}
points <- function(times) matrix(rnorm(2.5e5 * times), ncol = 5) + 8 * (1:5)
few_classes <- function(times) classes(times / 200)[1:6]
complete <- function(method, ...) {
  function(data, control) {
    qb_complete(rating ~ user + item, data, method, rank = 20, control = control, ...)
  }
}
factorise <- function(method, ...) {
  function(data, control) qb_nmf(data, method, rank = 20, control = control, ...)
}
regress <- function(method) {
  function(data, control) qb_glm(y ~ ., data, binomial(), method, control = control)
}
learn <- function(data, control) {
  qb_learn(y ~ ., data, "hinge", lambda = nrow(data), certify = FALSE, control = control)
}
own_model <- function(data, control) {
  x <- as.matrix(data[seq_len(nrow(data) / 10), 2:7])
  log_lik <- function(theta) -sum((x %*% c(theta, -1))^2) / 2
  gradient <- function(theta) -crossprod(x, x %*% c(theta, -1))[1:5]
  qb_model(log_lik, gradient, double(5), control = control)
}

# The data, the fit, and sweeps enough to time the larger data. With none, a default call is timed.
case <- function(make, fit, sweeps = NULL) list(make = make, fit = fit, sweeps = sweeps)
cases <- list(
  "completion, vb" = case(ratings, complete("vb"), 5),
  "completion, svb" = case(ratings, complete("svb"), 5),
  "completion, gibbs" = case(ratings, complete("gibbs"), 6),
  "completion, binomial" = case(likes, complete("vb", family = "binomial"), 4),
  "clicks" = case(clicks, complete("vb", family = "implicit", alpha = 0.35), 5),
  "tensor" = case(
    cube, \(x, control) qb_complete(y ~ i + j + k, x, rank = 5, control = control), 12
  ),
  "NMF, Poisson" = case(counts, factorise("vb", family = "poisson"), 40),
  "NMF, map" = case(parts, factorise("map", noise = "shared"), 150),
  "NMF, vb" = case(parts, factorise("vb", noise = "shared"), 100),
  "NMF, gibbs" = case(parts, factorise("gibbs", noise = "shared"), 60),
  "regression, vb" = case(classes, regress("vb"), 20),
  "regression, mcmc" = case(classes, regress("mcmc"), 40),
  "rule, hinge" = case(classes, learn, 20),
  "own model" = case(classes, own_model, 4),
  "regression, EP" = case(classes, regress("ep")),
  "regression, SMC" = case(few_classes, regress("smc")),
  "sparse model" = case(wide, \(data, control) qb_sparse(data$x, data$y, control = control)),
  "mixture" = case(points, \(data, control) qb_mixture(data, control = control))
)
cases <- cases[vapply(names(cases), wanted, NA)]

# A sampler keeps only its last two draws.
runner <- function(case, data, sweeps = 3, threads = 2) {
  control <- exactly(sweeps, threads = threads, chains = 1, warmup = sweeps - 2)
  if (is.null(case$sweeps)) control <- qb_control(threads, seed = 1)
  fit <- case$fit
  force(data)
  function() fit(data, control)
}

seconds_a_sweep <- function(case, data, threads, longer = 1) {
  if (is.null(case$sweeps)) {
    return(race(runner(case, data, threads = threads), runs = longer))
  }
  if (!identical(case$make, classes)) {
    return(sweep_seconds(runner(case, data, longer * case$sweeps, threads)))
  }
  short <- runner(case, data, 3, threads)
  long <- runner(case, data, 3 + case$sweeps, threads)
  diff(race(short, long, runs = 2 + longer)) / case$sweeps
}

# In a new process, so that no memory that was freed earlier is used again.
fresh_memory <- function(run) {
  callr::r(function(run) {
    source(file.path("bench", "tools.R"))
    added_memory(run)
  }, list(run))
}

set.seed(1)
made <- list()
for (name in names(cases)) {
  case <- cases[[name]]
  if (!identical(made$make, case$make)) {
    made <- list(make = case$make, data = lapply(c(1, 10), case$make))
  }
  memory <- vapply(made$data, function(data) fresh_memory(runner(case, data)), 0)
  seconds <- c(
    seconds_a_sweep(case, made$data[[1]], 2, longer = 5),
    seconds_a_sweep(case, made$data[[2]], 2), seconds_a_sweep(case, made$data[[2]], 1)
  )
  report("Ten times the data", list(list(
    fit = name, "seconds a sweep" = seconds[2], "over a tenth" = seconds[2] / seconds[1],
    MB = memory[2], "MB over a tenth" = memory[2] / memory[1],
    "two threads over one" = seconds[3] / seconds[2]
  )))
}
