# Expectation propagation. The core needs the noise and the family's own parameters to be given.
# These "outer" parameters are integrated out here, by quadrature over the core's fits.

# `start` is a variational fit, or the mode with a root.
propagate <- function(problem, start, control) {
  control <- resolve_control(control, iterations = 200, tolerance = 1e-6)
  outer <- outer_parameters(problem, start)
  found <- tryCatch(
    if (is.null(outer)) {
      linear_ep(problem, start, control)
    } else {
      integrate_outer(outer, start, replace(control, "progress", FALSE))
    },
    qb_breakdown = function(error) {
      abort("{conditionMessage(error)}", 'Or use {.code method = "vb"}.', class = "qb_breakdown")
    }
  )
  if (!found$converged && control$tolerance > 0) {
    warn(
      "Expectation propagation did not converge, so this fit may be far from the posterior.",
      'Use {.code method = "smc"}, which is exact, or {.code method = "vb"}.'
    )
  }
  c(approximated(found, control), list(
    convergence = list(converged = found$converged, sweeps = nrow(found$trace)),
    evidence = list(log_evidence = found$log_evidence, se = NA_real_),
    precision = found$precision, noise = found$noise
  ))
}

linear_ep <- function(problem, start, control) {
  run <- function(report) cpp_regression_ep(problem, start, control, report)
  found <- run_core(run, control, sampling = FALSE)
  replace(found, "log_evidence", found$log_evidence + noise_constant(problem))
}

# A first guess at their `mean` and `root`, their `log_prior`, and `ep_at(values, start, control)`.
outer_parameters <- function(problem, vb) {
  if (is.null(problem$sigma)) {
    return(outer_noise(problem, linear_noise(problem, vb)))
  }
  if (length(vb$nuisance) == 0) {
    return(NULL)
  }
  nuisance <- -seq_along(vb$mean)
  prior <- problem$nuisance_prior
  list(
    mean = vb$nuisance, root = vb$joint$root[nuisance, nuisance, drop = FALSE],
    log_prior = function(nuisance) sum(stats::dnorm(nuisance, prior$mean, prior$sd, log = TRUE)),
    ep_at = function(nuisance, start, control) {
      linear_ep(problem, replace(start, "nuisance", list(nuisance)), control)
    },
    report = identity
  )
}

# The parameter is the log of the noise's precision. It is reported as a gamma law, as under VB.
outer_noise <- function(problem, noise) {
  prior <- problem$noise_prior
  list(
    mean = -2 * log(noise$sigma), root = matrix(noise$shape^-0.5),
    log_prior = function(x) {
      prior$shape * (x + log(prior$rate)) - prior$rate * exp(x) - lgamma(prior$shape)
    },
    ep_at = function(x, start, control) {
      linear_ep(c(problem[names(problem) != "sigma"], sigma = exp(-x / 2)), start, control)
    },
    report = function(joint) {
      last <- length(joint$mean)
      shape <- 1 / sum(joint$root[last, ]^2) + 0.5
      joint$noise <- list(sigma = exp((digamma(shape) - joint$mean[last]) / 2) / sqrt(shape))
      joint$noise$shape <- shape
      joint$root <- joint$root[-last, -last, drop = FALSE]
      replace(joint, "mean", list(joint$mean[-last]))
    }
  )
}

# The nodes are moved until they sit on the posterior that they find.
integrate_outer <- function(outer, start, control) {
  places <- length(start$mean) + seq_along(outer$mean)
  check_method_memory("ep", length(start$mean), control, outer = length(places))
  for (pass in 1:8) {
    outer$root <- aligned_root(outer$root)
    joint <- outer_quadrature(outer, start, control)
    shift <- solve(outer$root, joint$mean[places] - outer$mean, tol = 0)
    spread <- tcrossprod(solve(outer$root, joint$root[places, , drop = FALSE], tol = 0))
    settled <- max(abs(shift)) < 0.6 && max(abs(log(diag(spread)))) < log(2)
    if (settled || !joint$converged) break
    outer$mean <- joint$mean[places]
    outer$root <- outer$root %*% t(chol(spread + diag(0.05, length(places))))
  }
  joint$converged <- joint$converged && settled
  outer$report(joint)
}

# The root whose columns lie closest to the parameters themselves, along which the skew lies.
aligned_root <- function(root) {
  parts <- svd(root / sqrt(rowSums(root^2)))
  root %*% tcrossprod(parts$v, parts$u)
}

# Each grid varies some of the parameters. The grids' departures from the centre are added up.
outer_quadrature <- function(outer, start, control) {
  node_at <- function(z, start) {
    values <- drop(outer$mean + outer$root %*% z)
    node <- outer$ep_at(values, start, control)
    node$height <- node$log_evidence + outer$log_prior(values) + sum(z^2) / 2
    c(node, list(point = c(node$mean, values)))
  }
  count <- length(outer$mean)
  centre <- node_at(double(count), start)
  from <- c(centre[c("mean", "root")], list(nuisance = start$nuisance))
  grids <- outer_grids(count, narrow = max(rowSums(outer$root^2)) < 0.07^2)
  parts <- lapply(grids, function(grid) {
    nodes <- apply(grid$nodes, 1, function(z) if (all(z == 0)) centre else node_at(z, from))
    mix_nodes(nodes, grid$weights, centre, share = 1 / length(grids))
  })
  gather <- function(name) do.call(cbind, lapply(parts, `[[`, name))
  list(
    mean = centre$point + rowSums(gather("point") - centre$point),
    root = square_root(gather("root")), trace = centre$trace,
    converged = centre$converged && all(gather("converged")),
    log_evidence = centre$height + sum(gather("height") - centre$height) +
      log_determinant(outer$root) + count * log(2 * pi) / 2
  )
}

# One grid over one or two parameters, and otherwise a line along each. A `narrow` posterior is
# nearly normal, and comes from data so large that each node is dear.
outer_grids <- function(count, narrow) {
  rule <- hermite_rule(if (narrow) 3 else if (count == 1) 9 else 5)
  if (count == 2 && !narrow) {
    nodes <- unname(as.matrix(expand.grid(rule$nodes, rule$nodes)))
    return(list(list(nodes = nodes, weights = c(tcrossprod(rule$weights)))))
  }
  lapply(seq_len(count), function(k) {
    list(nodes = tcrossprod(rule$nodes, seq_len(count) == k), weights = rule$weights)
  })
}

# The moments of a mixture of the nodes' fits. The grids each take a `share` of the covariance
# within the nodes. A node that did not converge is excused if it has little weight.
mix_nodes <- function(nodes, weights, centre, share) {
  sound <- vapply(nodes, `[[`, NA, "converged")
  heights <- vapply(nodes, `[[`, 0, "height")
  heights[!sound] <- pmin(heights[!sound], centre$height, na.rm = TRUE)
  height <- matrixStats::logSumExp(heights + log(weights))
  weights <- weights * exp(heights - height)
  points <- vapply(nodes, `[[`, centre$point, "point")
  point <- drop(points %*% weights)
  within <- do.call(cbind, Map(function(node, weight) sqrt(weight) * node$root, nodes, weights))
  within <- rbind(sqrt(share) * within, matrix(0, length(point) - nrow(within), ncol(within)))
  list(
    height = height, point = point, converged = sum(weights[!sound]) < 0.02,
    root = square_root(cbind(within, sweep(points - point, 2, sqrt(weights), `*`)))
  )
}

# A lower triangular root of tcrossprod(wide). Forming that would lose the narrowest directions.
square_root <- function(wide) t(qr.R(qr(t(wide), tol = 0)))
