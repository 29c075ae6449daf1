# The bounds for completion and NMF. qb_bound() checks their arguments.

check_true_factors <- function(u, v, max_rank) {
  if (ncol(u) != ncol(v)) abort("{.arg u} and {.arg v} must have the same number of columns.")
  require_condition(ncol(u) <= max_rank, "a true rank of at most max_rank")
}

published_completion_bound <- function(alpha, n, u, v, max_rank, sigma, shape = 1) {
  check_true_factors(u, v, max_rank)
  largest <- max(1, abs(u), abs(v))
  log_size <- log(n) + log(nrow(u)) + log(nrow(v))
  constant <- log(8 * sqrt(pi)) + lgamma(shape) + (10 * shape + 1) * log(2) + 3
  bias <- alpha * largest / n^2 / (2 * sigma^2 * nrow(u) * nrow(v))
  spread <- 2 * (1 + alpha) * (1 + 2 * shape) * ncol(u) * (nrow(u) + nrow(v)) *
    (log_size + constant) / n
  log_rate <- 2 * log(largest / (max(nrow(u), nrow(v)) * max_rank)) - log(512) - 4 * log_size
  list(bound = (bias + spread) / (1 - alpha), prior = qb_prior_lowrank(shape, exp(log_rate)))
}

# The variational posterior that is centred on the truth, and whose variance in each column
# minimises its KL divergence plus `weight` times its mean squared error. Spare columns are alike,
# so the last stands for all of them: `count` says how many each is.
centred_columns <- function(u, v, max_rank, prior, weight) {
  check_true_factors(u, v, max_rank)
  require_condition(
    !is.null(check_made_by(prior, "prior", "qb_prior_lowrank")$rate), "a prior whose rate is given"
  )
  lines <- nrow(u) + nrow(v)
  shape <- prior$shape + lines / 2
  constant <- lgamma(prior$shape) - lgamma(shape) - prior$shape * log(prior$rate)
  cheapest <- function(u_squares, v_squares) {
    error <- function(t) exp(t) * (u_squares / nrow(u) + v_squares / nrow(v) + exp(t))
    kl <- function(t) {
      constant - lines / 2 * (1 + t) +
        shape * log(prior$rate + (u_squares + v_squares + lines * exp(t)) / 2)
    }
    ends <- c(min(log(prior$rate), 0) - 40, 40)
    t <- stats::optimize(function(t) weight * error(t) + kl(t), ends, tol = 1e-9)$minimum
    c(variance = exp(t), error = error(t), kl = kl(t))
  }
  columns <- t(mapply(cheapest, c(unname(colSums(u^2)), 0), c(colSums(v^2), 0)))
  data.frame(columns, count = c(rep(1, ncol(u)), max_rank - ncol(u)))
}

completion_bound <- function(alpha, n, u, v, max_rank, sigma, prior) {
  weight <- alpha * n / (2 * sigma^2)
  columns <- centred_columns(u, v, max_rank, prior, weight)
  list(bound = sum(columns$count * (weight * columns$error + columns$kl)) / (n * (1 - alpha)))
}

# The mean fourth power of a cell's error. Its variance is a row's part plus a column's, so the mean
# over all cells needs no pass over them.
centred_fourth_moment <- function(columns, u, v) {
  variance <- columns$variance
  unevenness <- function(factor) {
    parts <- cbind(factor, 0)^2 %*% variance
    mean((parts - mean(parts))^2)
  }
  cumulant <- sum(columns$count * variance^2 * (12 * columns$error - 6 * variance^2))
  3 * (sum(columns$count * columns$error)^2 + unevenness(u) + unevenness(v)) + cumulant
}

likely_completion_bound <- function(alpha, n, u, v, max_rank, sigma, prior) {
  # Every weight gives a valid rate. A larger one lowers the moments and raises the divergence.
  rate <- function(log_weight) {
    columns <- centred_columns(u, v, max_rank, prior, exp(log_weight) * n / sigma^2)
    moment <- sum(columns$count * columns$error) / sigma^2 +
      centred_fourth_moment(columns, u, v) / (4 * sigma^4)
    max(moment, sum(columns$count * columns$kl) / n)
  }
  probability_at_rate(alpha, stats::optimize(rate, c(-15, 15), tol = 1e-8)$objective, n)
}

# What the oracle inequality needs of a prior: the log of the entries' least density on [0, x],
# their second moment (at least 1), and the log of the scales' distribution function.
nmf_prior_facts <- function(u, v, max_rank, prior) {
  check_true_factors(u, v, max_rank)
  check_made_by(prior, "prior", "qb_prior_nmf")
  require_condition(min(u, v) >= 0, "non-negative factors")
  require_condition(!adapts_to_data(prior), "a prior whose rate or upper is given")
  laws <- nmf_laws(prior)
  list(
    log_floor = function(x) min(laws$entries$log_density(c(0, x), prior)),
    square = max(1, laws$entries$square(prior)),
    log_cdf = function(x) laws$scales$log_cdf(x, prior),
    power = if (!is.null(laws$scales$power_near_zero)) laws$scales$power_near_zero(prior)
  )
}

nmf_bound <- function(u, v, max_rank, sigma, lambda, prior, error = 0) {
  require_cool(lambda, 1 / (4 * sigma^2), "lambda <= 1 / (4 sigma^2)")
  facts <- nmf_prior_facts(u, v, max_rank, prior)
  cells <- as.double(nrow(u)) * nrow(v)
  rank <- ncol(u)
  largest <- max(u, v)
  # Live entries spread over `width` with scales in [scale, 2 scale]; spare scales stay below
  # `spare`. Every choice gives a valid bound, so the search need not be exact.
  bound_at <- function(logs) {
    width <- exp(logs[1])
    scale <- exp(logs[2])
    spare <- exp(logs[3])
    ends <- facts$log_cdf(c(scale, 2 * scale))
    live <- (nrow(u) + nrow(v)) * (log(2 * scale / width) - facts$log_floor(
      (largest + width) / scale
    )) -
      ends[2] - log(-expm1(ends[1] - ends[2]))
    drift <- rank * width * (2 * largest + width) + (max_rank - rank) * spare^2 * facts$square
    kl <- rank * live - (max_rank - rank) * facts$log_cdf(spare)
    min((error / sqrt(cells) + drift)^2 + kl / (lambda * cells), .Machine$double.xmax, na.rm = TRUE)
  }
  typical <- log(max(largest, sqrt(sigma)))
  starts <- lapply(
    typical + seq(-20, 20), function(log_scale) c(typical - 4, log_scale, typical - 3)
  )
  list(
    bound = stats::optim(
      starts[[which.min(vapply(starts, bound_at, 0))]], bound_at,
      control = list(reltol = 1e-10, maxit = 2000)
    )$value
  )
}

nmf_2017_bound <- function(u, v, max_rank, prior, error = 0) {
  facts <- nmf_prior_facts(u, v, max_rank, prior)
  require_condition(
    !is.null(facts$power), "scales with H(e) >= A e^B near 0, unlike the inverse gamma"
  )
  delta <- diff(exp(facts$log_cdf(1:2)))
  require_condition(delta > 0, "scales with mass between 1 and 2")
  # H(e) / e^B falls as e grows, so its value at 1 serves as A.
  log_a <- facts$log_cdf(1)
  cells <- as.double(nrow(u)) * nrow(v)
  log_size <- log(2 * (max(u, v) + 1)^2 * cells)
  live <- 8 * max(nrow(u), nrow(v)) * (log_size - facts$log_floor(max(u, v) + 1)) + 8 - log(delta)
  each <- 4 * facts$power * (log_size + log(facts$square)) - 4 * log_a
  list(bound = (error^2 + ncol(u) * live + max_rank * each + 4 * log(4)) / cells)
}
