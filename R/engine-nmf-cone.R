# The cone of a variational NMF (src/models/cone), and the variances that its entries then have.
#
# A mode's `marginal` has each entry's variance when the others of its line can make up for it. The
# posterior's `cone` has the `covariances` of each facet's tilt, and where the data leave
# the cone open, the map of the loadings to the `other` end of what they allow.

# A cone costs its lines times the cube of the rank.
cone_lines <- 2000
cone_rank <- 40

with_cone <- function(problem, data, method) {
  if (method == "vb") {
    samples <- lapply(used_sizes(data), function(lines) {
      sampled <- evenly(lines, cone_lines)
      list(count = length(sampled), places = replace(integer(lines), sampled, seq_along(sampled)))
    })
    problem$model$cone <- list(most_rank = cone_rank, rows = samples[[1]], cols = samples[[2]])
  }
  problem
}

with_marginals <- function(result) {
  for (k in seq_along(result$relative_variances)) {
    mode <- result$posterior$modes[[k]]
    unseen <- mode$covariance[, ncol(mode$covariance)]
    seen <- mode$factors[, -ncol(mode$factors), drop = FALSE]^2 * result$relative_variances[[k]]
    result$posterior$modes[[k]]$marginal <- cbind(seen, unseen, deparse.level = 0)
  }
  if (!is.null(result$cone)) {
    rank <- nrow(result$cone$covariances)
    dim(result$cone$covariances) <- rep(rank, 3)
    # Known profiles need not sum to 1.
    sums <- pmax(colSums(factor_means(result$posterior, 2)), 1e-100)
    result$posterior$cone <- resized_cone(result$cone, 1 / sums)
  }
  result
}

# For a posterior whose loadings have been multiplied by `sizes`, and its profiles divided.
resized_cone <- function(cone, sizes) {
  if (!is.null(cone)) {
    cone$covariances <- cone$covariances * outer(outer(1 / sizes, 1 / sizes), sizes^2)
  }
  if (length(cone$other) > 0) cone$other <- cone$other * outer(1 / sizes, sizes)
  cone
}

# Pilots and refits are not read, so they need no cone. A checkpoint of an earlier release goes on
# with none, and with the start that its chains were made from.
as_read_problem <- function(problem, request, control) {
  if (!chosen(control, "thorough", TRUE)) {
    problem$model$brief <- TRUE
    return(problem)
  }
  if (isTRUE(request$is_new)) with_cone(problem, request$data, request$method) else problem
}
