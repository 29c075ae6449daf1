# The cone of a variational NMF (src/models/cone), and the variances that its entries then have.
#
# A mode's `marginal` has each entry's variance when the others of its line can make up for it. The
# posterior's `cone` has the `covariances` of each facet's tilt, and where the data leave
# the cone open, the map of the loadings to the `other` end of what they allow. Where none could be
# fitted, it has only the tilts' `rough` variances.

# A cone costs its lines times the cube of the rank.
cone_lines <- 2000
cone_rank <- 40

with_cone <- function(problem, data, method) {
  if (method != "map") {
    samples <- lapply(used_sizes(data), function(lines) {
      sampled <- evenly(lines, cone_lines)
      list(count = length(sampled), places = replace(integer(lines), sampled, seq_along(sampled)))
    })
    problem$model$cone <- list(most_rank = cone_rank, rows = samples[[1]], cols = samples[[2]])
  }
  problem
}

with_marginals <- function(result, problem) {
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
  } else if (!is.null(problem$model$cone) && length(result$relative_variances) > 0) {
    result$posterior$cone <- rough_cone(result$posterior, ncol(problem$known))
  }
  result
}

# A component's *floor* is the share of it that nine lines in ten have. So much may have been mixed
# in from the other components, in unknown parts. The variances have a column for each facet, and
# err on the wide side.
rough_cone <- function(posterior, known) {
  rank <- factor_count(posterior)
  if (rank < 2 || rank == known) {
    return(NULL)
  }
  means <- lapply(1:2, factor_means, posterior = posterior)
  sums <- lapply(means, function(own) pmax(colSums(own), 1e-100))
  floors <- Map(function(own, sizes) {
    masses <- t(own[evenly(nrow(own), cone_lines), , drop = FALSE]) * sizes
    shares <- masses / rep(pmax(colSums(masses), 1e-100), each = rank)
    matrixStats::rowQuantiles(shares, probs = 0.1, useNames = FALSE)
  }, means, rev(sums))
  tilts <- outer(sums[[2]], floors[[1]] / sums[[2]]) + outer(floors[[2]] / sums[[1]], sums[[1]])
  list(rough = rank * tilts^2 * (row(tilts) != col(tilts) & row(tilts) > known))
}

# For a posterior whose loadings have been multiplied by `sizes`, and its profiles divided.
resized_cone <- function(cone, sizes) {
  if (!is.null(cone$rough)) cone$rough <- cone$rough * outer(1 / sizes, sizes)^2
  if (!is.null(cone$covariances)) {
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
