# Each verb on ten times the data, and on two threads against one.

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
complete <- function(method) {
  function(data, control) {
    qb_complete(rating ~ user + item, data, method, rank = 20, control = control)
  }
}
factorise <- function(method) {
  function(data, control) qb_nmf(data, method, rank = 20, control = control)
}
regress <- function(method) {
  function(data, control) qb_glm(y ~ ., data, binomial(), method, control = control)
}
learn <- function(data, control) {
  qb_learn(y ~ ., data, "hinge", lambda = nrow(data), certify = FALSE, control = control)
}
own_model <- function(data, control) {
  x <- as.matrix(data[2:6])
  log_lik <- function(theta) -sum((data$X6 - x %*% theta)^2) / 2
  gradient <- function(theta) drop(crossprod(x, data$X6 - x %*% theta))
  qb_model(log_lik, gradient, double(5), control = control)
}

# The data, the fit, and sweeps enough to time.
cases <- list(
  "completion, vb" = list(ratings, complete("vb"), 6),
  "completion, svb" = list(ratings, complete("svb"), 6),
  "completion, gibbs" = list(ratings, complete("gibbs"), 8),
  "NMF, map" = list(parts, factorise("map"), 100), "NMF, vb" = list(parts, factorise("vb"), 60),
  "NMF, gibbs" = list(parts, factorise("gibbs"), 60),
  "regression, vb" = list(classes, regress("vb"), 4),
  "regression, mcmc" = list(classes, regress("mcmc"), 20),
  "rule, hinge" = list(classes, learn, 4), "own model" = list(classes, own_model, 40)
)

measure <- function(case, data, threads, shorter) {
  run <- function(sweeps) {
    function() {
      case[[2]](
        data,
        exactly(sweeps, threads = threads, chains = 1, warmup = 0, draw_memory = 6e6 * 10 / shorter)
      )
    }
  }
  if (!is.data.frame(data) || "rating" %in% names(data)) {
    return(sweep_seconds(run(case[[3]] * shorter)))
  }
  diff(race(run(2), run(2 + case[[3]]), runs = 1 + 2 * (shorter > 1))) / case[[3]]
}

# In a process of its own, so that no memory that was freed earlier is used again.
fresh_memory <- function(run) parallel::mccollect(parallel::mcparallel(added_memory(run)))[[1]]

set.seed(1)
made <- list()
report("Ten times the data", Map(function(name, case) {
  if (!identical(made$maker, case[[1]])) {
    made <<- list(maker = case[[1]], data = lapply(c(1, 10), case[[1]]))
  }
  small <- measure(case, made$data[[1]], 2, 10)
  large <- vapply(2:1, measure, 0, case = case, data = made$data[[2]], shorter = 1)
  memory <- vapply(made$data, function(data) {
    fresh_memory(function() case[[2]](data, exactly(3, chains = 1, warmup = 1)))
  }, 0)
  list(
    fit = name, "seconds a sweep" = large[1], "over a tenth" = large[1] / small, MB = memory[2],
    "MB over a tenth" = memory[2] / memory[1], "two threads over one" = large[2] / large[1]
  )
}, names(cases), cases))
