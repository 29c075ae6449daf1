# How long each method takes to stop after an interrupt, at several moments of a large fit.

source(file.path("bench", "tools.R"))
set.seed(1)
ratings <- rating_split("large")$train
dense <- matrix(rexp(3e7), 3e4)
table <- data.frame(y = runif(3e5) < 0.5, matrix(rnorm(9e6), 3e5))
endless <- exactly(1e5, chains = 1, draw_memory = 1e8)

each <- function(verb, methods, fit) {
  stats::setNames(lapply(methods, function(method) function() fit(method)), paste(verb, methods))
}
fits <- c(
  each("qb_complete", c("vb", "svb", "gibbs"), function(method) {
    qb_complete(rating ~ user + item, ratings, method, control = endless)
  }),
  each("qb_nmf", c("vb", "map", "gibbs"), function(method) {
    qb_nmf(dense, method, rank = 20, control = endless)
  }),
  each("qb_complete", c("student", "implicit"), function(family) {
    qb_complete(abs(rating) ~ user + item, ratings, family = family, control = endless)
  }),
  each("qb_complete", "implicit, with alpha", function(nothing) {
    qb_complete(~ user + item, ratings, alpha = 0.35, control = endless)
  }),
  each("a tensor", c("vb", "gibbs"), function(method) {
    qb_complete(array(dense, c(300, 100, 50)), method, rank = 10, control = endless)
  }),
  each("qb_nmf", "poisson", function(family) qb_nmf(round(dense[1:5000, ]), family = family)),
  each("qb_sparse", c("linear", "index"), function(shape) {
    qb_sparse(dense, dense[, 1] + dense[, 2]^2, shape = shape, control = endless)
  }),
  each("qb_mixture", "", function(nothing) qb_mixture(table[-1])),
  each("qb_impute", "", function(nothing) qb_impute(replace(table, table > 2, NA))),
  each("qb_glm", c("ep", "smc"), function(method) qb_glm(y ~ ., table, binomial(), method)),
  each("qb_glm", c("vb", "svb", "mcmc"), function(method) {
    qb_glm(y ~ ., table, binomial(), method, control = endless)
  }),
  each(
    "qb_learn", c("zero_one", "auc"), function(loss) qb_learn(y ~ ., table, loss, control = endless)
  ),
  each("qb_model", c("svb", "mcmc"), function(method) {
    log_lik <- function(theta) -sum((table$X1 - theta)^2) / 2
    qb_model(log_lik, function(theta) sum(table$X1 - theta), 0, method = method, control = endless)
  })
)

delay <- function(after, fit) {
  started <- proc.time()[["elapsed"]]
  system(sprintf("(sleep %f; kill -INT %d)", after, Sys.getpid()), wait = FALSE)
  tryCatch(repeat silently(fit()), interrupt = identity)
  proc.time()[["elapsed"]] - started - after
}

report("Seconds from the signal to the prompt", Map(function(name, fit) {
  list(fit = name, longest = max(vapply(c(0.3, 1, 2.5), delay, 0, fit)))
}, names(fits), fits))
