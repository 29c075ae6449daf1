#' Simulate data with a known truth
#'
#' Use it to try a method where the right answer is known. Name a design and a size; fit the
#' result's `data`, and compare the fit with its `truth`. The vignettes check the theorems on these
#' designs, with [qb_rate_study()]. They use R's generator.
#'
#' In this list, a setting's default follows it in brackets.
#'
#' * `"linear"` and `"logistic"`: `size` rows of standard normal covariates, with the same
#'   `correlation` (0) between each pair, coefficients `theta` (five of 0.5) and no intercept. The
#'   linear design's noise is `sigma` (1). Fit `y ~ 0 + .`.
#' * `"completion"`: `size` cells, drawn with replacement from a square matrix of side `side` (30)
#'   and `rank` (2), with noise `sigma` (0.5). The factors are uniform with variance 1. Fit
#'   `y ~ row + col`.
#' * `"nmf"`: a square matrix of side `size` and `rank` (2), with factors uniform on (0, 3). The
#'   `noise` is `"gaussian"`, or `"uniform"` on `sqrt(2) * sigma` either way; `sigma` is 1.
#' * `"aggregation"`: `size` points of a sine wave with noise `sigma` (1), and `candidates` (50)
#'   fixed curves whose distances from it are below `1 / sqrt(size)`.
#'
#' @param design A string from the list below.
#' @param size A whole number.
#' @param ... The design's settings, by name: numbers, except `noise`. Defaults are in brackets.
#' @return A list of class `qb_simulation`, with `design`, `size`, `data`, `truth` and `sigma`. A
#'   regression adds `test`, 1,000 more rows, and the covariates' `second_moments`; a matrix adds
#'   its factors `u` and `v`; aggregation has the candidates as `data`, their true `errors`, and
#'   `y`.
#' @examples
#' sim <- qb_simulate("nmf", 40, rank = 3)
#' qb_rank(qb_nmf(sim$data))
#' @export
qb_simulate <- function(design = c("linear", "logistic", "completion", "nmf", "aggregation"),
                        size, ...) {
  design <- check_choice(design, "design")
  size <- check_count(size, "size")
  simulator <- switch(design,
    linear = simulate_linear, logistic = simulate_logistic, completion = simulate_completion,
    nmf = simulate_nmf, aggregation = simulate_aggregation
  )
  settings <- list(...)
  named <- names(settings) %||% character(length(settings))
  do.call(check_no_dots, settings[!named %in% names(formals(simulator))[-1]])
  structure(c(list(design = design, size = size), simulator(size, ...)), class = "qb_simulation")
}

#' @export
print.qb_simulation <- function(x, ...) {
  say(
    "A simulation of the {.val {x$design}} design, with {nrow(x$data)} x {ncol(x$data)} data.",
    "Its entries are {.field {names(x)}}."
  )
  invisible(x)
}

normal_matrix <- function(rows, cols) {
  check_memory(4 * as.double(rows) * cols, "The simulation", "Lower `size`")
  matrix(stats::rnorm(as.double(rows) * cols), rows)
}

simulate_regression <- function(size, theta, correlation, respond) {
  d <- length(check_numbers(theta, "theta"))
  check_memory(3 * d^2, "The simulation", "Use a shorter `theta`")
  moments <- check_number(correlation, "correlation", 0, 0.999) + (1 - correlation) * diag(d)
  rows <- function(count) {
    x <- `colnames<-`(normal_matrix(count, d) %*% chol(moments), paste0("x", seq_len(d)))
    data.frame(y = respond(drop(x %*% theta)), x)
  }
  list(data = rows(size), truth = unname(theta), test = rows(1000), second_moments = moments)
}

simulate_linear <- function(size, theta = rep(0.5, 5), correlation = 0, sigma = 1) {
  respond <- function(eta) stats::rnorm(length(eta), eta, check_positive(sigma, "sigma"))
  c(simulate_regression(size, theta, correlation, respond), sigma = sigma)
}

simulate_logistic <- function(size, theta = rep(0.5, 5), correlation = 0) {
  simulate_regression(
    size, theta, correlation, function(eta) stats::rbinom(length(eta), 1, stats::plogis(eta))
  )
}

uniform_factors <- function(side, rank, lowest, highest) {
  check_memory(
    3 * as.double(side) * max(side, check_count(rank, "rank")), "The simulation",
    "Use a smaller matrix"
  )
  factors <- replicate(
    2, matrix(stats::runif(as.double(side) * rank, lowest, highest), side), simplify = FALSE
  )
  list(u = factors[[1]], v = factors[[2]], truth = tcrossprod(factors[[1]], factors[[2]]))
}

simulate_completion <- function(size, side = 30, rank = 2, sigma = 0.5) {
  factors <- uniform_factors(check_count(side, "side"), rank, -sqrt(3), sqrt(3))
  noise <- check_positive(sigma, "sigma") * c(normal_matrix(size, 1))
  cells <- data.frame(row = sample.int(side, size, TRUE), col = sample.int(side, size, TRUE))
  c(list(data = cbind(cells, y = factors$truth[as.matrix(cells)] + noise), sigma = sigma), factors)
}

simulate_nmf <- function(size, rank = 2, sigma = 1, noise = c("gaussian", "uniform")) {
  factors <- uniform_factors(size, rank, 0, 3)
  errors <- switch(check_choice(noise, "noise"),
    gaussian = stats::rnorm(size^2),
    uniform = stats::runif(size^2, -sqrt(2), sqrt(2))
  )
  c(list(data = factors$truth + check_positive(sigma, "sigma") * errors, sigma = sigma), factors)
}

simulate_aggregation <- function(size, candidates = 50, sigma = 1) {
  directions <- normal_matrix(size, check_count(candidates, "candidates"))
  truth <- sin(2 * pi * seq_len(size) / size)
  errors <- stats::runif(candidates) / size
  list(
    data = truth + sweep(directions, 2, sqrt(errors / colMeans(directions^2)), `*`),
    errors = errors,
    y = stats::rnorm(size, truth, check_positive(sigma, "sigma")), truth = truth, sigma = sigma
  )
}
