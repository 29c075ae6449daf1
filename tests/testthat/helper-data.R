# Simulated data, and short ways to fit it.

low_rank_data <- function(rows = 40, cols = 30, rank = 2, observed = 0.6, sd = 0.3, seed = 1) {
  withr::local_seed(seed)
  truth <- matrix(rnorm(rows * rank), rows) %*% matrix(rnorm(rank * cols), rank, cols)
  y <- truth + rnorm(rows * cols, sd = sd)
  y[-sample(rows * cols, round(observed * rows * cols))] <- NA
  list(y = y, truth = truth)
}

as_long <- function(y) {
  cells <- which(!is.na(y), arr.ind = TRUE)
  data.frame(user = cells[, 1], item = cells[, 2], rating = y[cells])
}

all_cells <- function(y) expand.grid(row = seq_len(nrow(y)), col = seq_len(ncol(y)))

rmse <- function(a, b) sqrt(mean((a - b)^2))

covered <- function(intervals, truth) mean(intervals$lwr <= truth & truth <= intervals$upr)

quietly <- function(code) suppressMessages(code, classes = "qb_note")

# For short chains, whose warning about convergence is beside the point.
briefly <- function(code) suppressWarnings(quietly(code), classes = "qb_warning")

sweeps <- function(count, ...) qb_control(iterations = count, tolerance = 0, seed = 1, ...)

short_chains <- function(...) qb_control(iterations = 120, chains = 2, seed = 1, ...)

complete_long <- function(data, ...) qb_complete(rating ~ user + item, data, ...)

# Runs `code`, a function with no ties to this process, in a new one.
in_new_process <- function(code, ..., env = character()) {
  testthat::skip_if_not_installed("callr")
  callr::r(code, list(...), env = c(callr::rcmd_safe_env(), env), timeout = 300)
}

local_null_device <- function(frame = parent.frame()) withr::local_pdf(NULL, .local_envir = frame)

nonnegative_data <- function(rows = 60, cols = 40, rank = 3, sd = 0.3, seed = 1) {
  withr::local_seed(seed)
  u <- matrix(rexp(rows * rank), rows)
  v <- matrix(rexp(cols * rank), cols)
  list(y = tcrossprod(u, v) + rnorm(rows * cols, sd = sd), truth = tcrossprod(u, v), u = u, v = v)
}

nine_priors <- expand.grid(
  entries = c("exponential", "truncated_gaussian", "heavy_tail"),
  scales = c("inverse_gamma", "gamma", "uniform"),
  stringsAsFactors = FALSE
)

regression_data <- function(n = 200, seed = 1) {
  withr::local_seed(seed)
  data <- data.frame(a = rnorm(n, 3), b = runif(n), g = sample(c("u", "v", "w"), n, TRUE))
  eta <- 0.6 * (data$a - 3) - data$b + 0.5 * (data$g == "v") + 0.5
  transform(data, y = eta + rnorm(n), hit = runif(n) < plogis(eta), count = rpois(n, exp(eta)))
}

posterior_sd <- function(fit) sqrt(diag(vcov(fit)))

# The largest difference between two fits' means, in the second's standard deviations.
mean_error <- function(fit, reference) {
  max(abs(coef(fit) - coef(reference)) / posterior_sd(reference))
}
