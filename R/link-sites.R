# Observed cells of any family, read as normal measurements of the predictor.

# Each cell's `value` on the inner scale, and the `variance` of its noise. Where that depends on
# the predictor, it is taken at the posterior's present law.
cell_sites <- function(fit, slots, values) {
  posterior <- fit$posterior
  sittings <- posterior$sittings
  shifts <- if (is.null(sittings)) cbind(0, 0) else sitting_moments(sittings, slots)
  units <- cell_units(posterior, slots$col)
  sites <- list(value = (values - units$centre) / units$scale)
  if (has_varying_noise(fit)) moments <- cell_moments(posterior, slots, fit$control)
  if (has_levels(fit)) {
    sites <- level_sites(fit, slots, values, moments[, 1], moments[, 2])
  } else if (has_varying_noise(fit)) {
    sites$variance <- moments[, 1] * nmf_family(fit$settings)$linear +
      posterior$quadratic * (moments[, 1]^2 + moments[, 2])
  } else {
    par <- cell_parameters(fit, posterior$noise$sigma * noise_factors(posterior, slots))
    sites$variance <- (family_of(fit)$noise(0.9, par)$arm / stats::qnorm(0.95))^2
  }
  variance <- sites$variance / fit$settings$alpha / (slots$frequency %||% 1) + shifts[, 2]
  list(value = sites$value - shifts[, 1], variance = rep_len(variance, length(values)) + 1e-14)
}

has_varying_noise <- function(fit) has_levels(fit) || !is.null(fit$settings$variance)

# The regression of a cell's level on its predictor, over the predictor's present law.
level_sites <- function(fit, slots, values, mean, variance) {
  nodes <- stats::qnorm(stats::ppoints(15))
  nodes <- nodes / sqrt(mean(nodes^2))
  sd <- sqrt(pmax(variance, 1e-6))
  eta <- mean + outer(sd, nodes)
  thresholds <- cell_thresholds(fit$posterior, slots)
  expected <- value_at(eta, thresholds, fit$data$levels)
  squares <- value_at(eta, thresholds, list(values = fit$data$levels$values^2))
  slope <- pmax(drop(expected %*% nodes) / length(nodes) / sd, 1e-8)
  left <- rowMeans(squares) - rowMeans(expected)^2 - (slope * sd)^2
  list(value = mean + (values - rowMeans(expected)) / slope, variance = pmax(left, 1e-8) / slope^2)
}

# A fit that has the wrong map bends the lines that hold bridges. This returns the posterior with
# their scores moved to suit the `cells` within their own groups alone.
with_unbent_lines <- function(fit, cells, crossing, axes = 1:2) {
  posterior <- fit$posterior
  if (length(crossing) == 0) {
    return(posterior)
  }
  slots <- cell_slots(fit$data, cells)
  bent <- lapply(slots, function(lines) lines %in% lines[crossing])
  group <- unname(posterior$rows$link["group", ])[slots$row]
  within <- group > 0 & group == unname(posterior$cols$link["group", ])[slots$col]
  used <- which(within & Reduce(`|`, bent[axes]))
  slots <- full_slots(fit$data, cells_at(cells, used))
  sites <- cell_sites(fit, slots, cells$value[used])
  errors <- sites$value - drop(summarise_cells(posterior, slots, 1, fit$control))
  for (k in axes) {
    own <- posterior[[c("rows", "cols")[k]]]$link
    other <- posterior[[c("cols", "rows")[k]]]$link
    places <- which(bent[[k]][used])
    for (at in split(places, slots[[k]][places])) {
      line <- slots[[k]][at[1]]
      g <- own["group", line]
      y <- link_scores(other, slots[[3 - k]][at], length(posterior$links$strengths[[g]]))
      step <- line_step(posterior$links, g, k, y, errors[at], sites$variance[at])
      errors[at] <- errors[at] - drop(step$slopes %*% y)
      own[, line] <- moved_line(own[, line], posterior$links, g, step)
    }
    posterior[[c("rows", "cols")[k]]]$link <- own
  }
  posterior
}

# The slopes of a line's `errors` on the scores `y`, under the spread of its group's lines, and
# the `variance` that their error gives to a typical cell.
line_step <- function(links, g, axis, y, errors, variances) {
  sds <- c(links$strengths[[g]], links[[c("row_spread", "col_spread")[axis]]][g])
  x <- t(y * sds) / sqrt(variances)
  covariance <- solve(crossprod(x) + diag(ncol(x)), tol = 0)
  list(
    slopes = sds * drop(covariance %*% crossprod(x, errors / sqrt(variances))),
    variance = sum(sds^2 * diag(covariance))
  )
}

moved_line <- function(line, links, g, step) {
  strengths <- links$strengths[[g]]
  scores <- length(link_fields) + seq_along(strengths)
  line[scores] <- line[scores] + step$slopes[seq_along(strengths)] / strengths
  line["size"] <- sum(line[scores]^2 * proportions(strengths))
  line["variance"] <- max(line["variance"], step$variance)
  last <- step$slopes[length(strengths) + 1]
  if (links$centred) line["offset"] <- line["offset"] + last
  if (!links$centred && links$level[g] > 0) line["anchor"] <- line["anchor"] + last / links$level[g]
  line
}
