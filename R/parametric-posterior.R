# A posterior over a vector of parameters: `qb_gaussian`, with a `mean` and a covariance `root`, or
# `qb_sample`, with a row of `draws` for each draw. Either may have a `noise`, and the same for
# its family's `nuisance` parameters, whose root shares its columns. A `qb_gaussian` that has
# degrees of `freedom` is Student's t, with that root as its scale.

posterior_covariance <- function(posterior) UseMethod("posterior_covariance")

#' @export
posterior_covariance.qb_gaussian <- function(posterior) tcrossprod(posterior$root)

#' @export
posterior_covariance.qb_sample <- function(posterior) stats::cov(posterior$draws)

# The bounds on the evidence and on the risk are of the normal law, with the noise held fixed.
as_fitted <- function(posterior) replace(posterior, "freedom", list(NULL))

# An interval_frame() for transform(x %*% parameters + offset), where `transform` increases.
linear_intervals <- function(posterior, x, offset, level, transform = NULL) {
  UseMethod("linear_intervals")
}

#' @export
linear_intervals.qb_gaussian <- function(posterior, x, offset, level, transform = NULL) {
  fit <- drop(x %*% posterior$mean) + offset
  se <- sqrt(rowSums((x %*% posterior$root)^2))
  link <- normal_interval(fit, se, level, posterior$freedom)
  if (is.null(transform)) {
    return(link)
  }
  moments <- transform$moments(link$fit, link$se)
  interval_frame(moments$mean, moments$sd, transform$apply(link$lwr), transform$apply(link$upr))
}

#' @export
linear_intervals.qb_sample <- function(posterior, x, offset, level, transform = NULL) {
  offset <- rep_len(offset, nrow(x))
  by_blocks(nrow(x), nrow(posterior$draws), function(rows) {
    values <- tcrossprod(x[rows, , drop = FALSE], posterior$draws) + offset[rows]
    if (!is.null(transform)) values[] <- transform$apply(values)
    draw_intervals(values, level)
  })
}

# `draws`, with a row for each, and `sigma`. `count = NULL` asks for the natural number. A normal
# law also gives their `log_density`, up to a constant.
parameter_draws <- function(posterior, count) UseMethod("parameter_draws")

#' @export
parameter_draws.qb_gaussian <- function(posterior, count) {
  count <- count %||% 4000L
  d <- ncol(posterior$root)
  check_memory(3 * as.double(count) * d, "Drawing the parameters", "Ask for fewer draws")
  normals <- matrix(stats::rnorm(as.double(count) * d), d)
  noise <- posterior$noise
  if (!is.null(posterior$freedom)) noise$shape <- posterior$freedom / 2
  sigma <- if (!is.null(noise)) draw_sigma(noise, count)
  if (!is.null(posterior$freedom)) normals <- normals * rep(sigma / noise$sigma, each = d)
  draws <- `colnames<-`(t(posterior$mean + posterior$root %*% normals), names(posterior$mean))
  nuisance <- if (!is.null(posterior$nuisance)) {
    t(posterior$nuisance$mean + posterior$nuisance$root %*% normals)
  }
  log_density <- if (is.null(posterior$freedom)) -colSums(normals^2) / 2
  list(draws = draws, nuisance = nuisance, sigma = sigma, log_density = log_density)
}

#' @export
parameter_draws.qb_sample <- function(posterior, count) {
  size <- nrow(posterior$draws)
  check_memory(as.double(count %||% size) * ncol(posterior$draws), "Drawing", "Ask for fewer draws")
  picked <- if (is.null(count)) seq_len(size) else sample.int(size, count, replace = count > size)
  sigma <- posterior$noise$draws[picked] %||% rep(posterior$noise$sigma, length(picked))
  list(
    draws = posterior$draws[picked, , drop = FALSE],
    nuisance = posterior$nuisance$draws[picked, , drop = FALSE], sigma = sigma
  )
}

some_draws <- function(drawn, places) {
  lapply(drawn, function(x) if (is.matrix(x)) x[places, , drop = FALSE] else x[places])
}

check_posterior_memory <- function(d) {
  check_memory(12 * d^2, paste("A posterior over", counted(d, "parameter")), "Use fewer of them")
}

coefficient_table <- function(fit, level) {
  names <- names(fit$posterior$mean)
  table <- linear_intervals(
    fit$posterior, diag(length(names)), 0, check_probability(level, "level")
  )
  data.frame(
    mean = table$fit, sd = table$se, lwr = table$lwr, upr = table$upr,
    row.names = make.unique(as.character(names))
  )
}

log_determinant <- function(a) c(determinant(a)$modulus)
