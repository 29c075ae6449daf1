# Observed cells of any family, read as normal measurements of the predictor.

# Each cell's `value` on the inner scale, and the `variance` of its noise. Where that depends on
# the predictor, it is taken at the posterior's present law.
cell_sites <- function(fit, slots, values) {
  sittings <- fit$posterior$sittings
  shifts <- if (is.null(sittings)) cbind(0, 0) else sitting_moments(sittings, slots)
  sites <- law_of(fit)$sites(fit, slots, values)
  variance <- sites$variance / fit$settings$alpha / (slots$weights %||% 1) + shifts[, 2]
  list(value = sites$value - shifts[, 1], variance = rep_len(variance, length(values)) + 1e-14)
}

# A fit that has the wrong map bends the lines that hold bridges. This returns the posterior with
# their scores moved to suit the `cells` within their own groups alone.
with_unbent_lines <- function(fit, cells, crossing, axes = 1:2) {
  posterior <- fit$posterior
  if (length(crossing) == 0) {
    return(posterior)
  }
  slots <- cell_slots(fit$data, cells)
  bent <- lapply(slots$index, function(lines) lines %in% lines[crossing])
  group <- unname(posterior$modes[[1]]$link["group", ])[slots$index[[1]]]
  within <- group > 0 & group == unname(posterior$modes[[2]]$link["group", ])[slots$index[[2]]]
  used <- which(within & Reduce(`|`, bent[axes]))
  slots <- full_slots(fit$data, cells_at(cells, used))
  sites <- cell_sites(fit, slots, cells$value[used])
  errors <- sites$value - drop(summarise_cells(posterior, slots, 1, fit$control))
  for (k in axes) {
    own <- posterior$modes[[k]]$link
    other <- posterior$modes[[3 - k]]$link
    places <- which(bent[[k]][used])
    for (at in split(places, slots$index[[k]][places])) {
      line <- slots$index[[k]][at[1]]
      g <- own["group", line]
      y <- link_scores(other, slots$index[[3 - k]][at], length(posterior$links$strengths[[g]]))
      step <- line_step(posterior$links, g, k, y, errors[at], sites$variance[at])
      errors[at] <- errors[at] - drop(step$slopes %*% y)
      own[, line] <- moved_line(own[, line], posterior$links, g, step)
    }
    posterior$modes[[k]]$link <- own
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
