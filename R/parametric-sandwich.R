# The sandwich: the covariance that a posterior's mean has over repeated samples, right model or
# not.
#
# All is done in the posterior's *frame*: the coordinates in which it has unit covariance. There the
# sandwich is the sum of squares of the rows' scores. A model gives its `terms` in that frame:
# * the `scores`, as lazy_rows() with a row for each observation, and each one's `leverage`;
# * `spare`, the rows' curvatures summed with their squared leverages as weights;
# * for a linear predictor, each row's `bends`, whose square is its curvature, and perhaps how
#   `vague` it is, from 0 to 1;
# * `repeats`: how many observations each row stands for, or NULL.

has_full_covariance <- function(fit) {
  inherits(fit$posterior, "qb_sample") || fit$method == "ep" || fit$settings$covariance == "full"
}

# The `root` of the covariance of the parameters and then the family's own; and any `draws`, in it.
posterior_frame <- function(posterior) {
  if (inherits(posterior, "qb_gaussian")) {
    return(list(root = rbind(posterior$root, posterior$nuisance$root)))
  }
  draws <- scale(cbind(posterior$draws, posterior$nuisance$draws), scale = FALSE)
  parts <- qr(draws / sqrt(nrow(draws) - 1), LAPACK = TRUE)
  list(
    root = t(qr.R(parts)[, order(parts$pivot), drop = FALSE]),
    draws = qr.Q(parts) * sqrt(nrow(draws) - 1)
  )
}

# The first and minus the second derivative of `at(step)`, from steps of -1, 0 and 1.
central_differences <- function(at, middle = at(0)) {
  above <- at(1)
  below <- at(-1)
  list(slope = (above - below) / 2, curvature = pmax(2 * middle - above - below, 0))
}

# For terms that depend on a linear predictor, whose rows are `along`: `at(shifts)` gives them when
# that is shifted. Steps of a `share` of the posterior's spread make a corner smooth.
linear_terms <- function(along, at, share = 1) {
  spreads <- sqrt(along$squares)
  along <- rows_times(along, 1 / replace(spreads, spreads == 0, 1))
  whole <- central_differences(function(step) at(step * spreads))
  slope <- if (share == 1) whole$slope else (at(share * spreads) - at(-share * spreads)) / share / 2
  leverage <- pmin(whole$curvature, 1)
  bends <- rows_times(along, sqrt(leverage))
  list(
    scores = rows_times(along, slope), leverage = leverage, bends = bends,
    spare = rows_gram(rows_times(bends, leverage))
  )
}

# In the frame. A row of high leverage fits itself, so its score is raised as in MacKinnon and
# White's (1985) HC3; and as its leverage nears 1, the model's own variance takes over.
sandwich_matrix <- function(fit, root, terms, clusters = NULL) {
  repeats <- terms$repeats %||% 1
  leverage <- pmin(terms$leverage / pmax(repeats, 1), 0.999)
  scores <- rows_times(terms$scores, 1 / sqrt(pmax(repeats, 1)))
  dispersion <- max(1, shares_of(sum(scores$by^2 * scores$squares), sum(terms$leverage)))
  meat <- rows_gram(rows_times(scores, sqrt((1 + leverage) / (1 - leverage))))
  if (is.null(terms$repeats)) meat <- meat + dispersion * terms$spare
  if (!is.null(clusters)) meat <- cluster_matrix(terms, clusters, meat)
  # What the prior decides keeps its spread.
  prior <- fit$prior$coded$root
  count <- length(fit$posterior$mean)
  own <- nrow(prior) - count + seq_len(count)
  if (count > 0) {
    meat <- meat + crossprod(solve(prior[own, own], root[seq_len(count), , drop = FALSE], tol = 0))
  }
  if (any(terms$vague > 0.05)) with_vague_directions(meat, terms) else meat
}

curvatures_along <- function(terms, directions) {
  written_rows(replace(terms$bends, "root", list(terms$bends$root %*% directions)))^2
}

# Rows with next to no events all agree, yet say little. So a direction keeps the posterior's own
# spread as far as it rests on such rows.
with_vague_directions <- function(meat, terms) {
  parts <- eigen(meat, symmetric = TRUE)
  curvatures <- curvatures_along(terms, parts$vectors)
  shares <- shares_of(colSums(terms$vague * curvatures), colSums(curvatures))
  parts$vectors %*% ((parts$values + shares * pmax(1 - parts$values, 0)) * t(parts$vectors))
}

# Scores cancel within a cluster for an effect that is that cluster's own. In such directions the
# clusters say nothing, so the matrix for independent `rows` stands.
cluster_matrix <- function(terms, clusters, rows) {
  parts <- eigen(crossprod(cluster_scores(terms, clusters)), symmetric = TRUE)
  usual <- colSums(parts$vectors * (rows %*% parts$vectors))
  widened <- parts$values * few_clusters_factor(terms, clusters, parts$vectors)
  values <- ifelse(parts$values < 1e-3 * usual, usual, widened)
  parts$vectors %*% (values * t(parts$vectors))
}

# Few clusters give a variance that is itself unsure, so an error follows Student's t. A normal with
# that t's variance has nearly its 95% interval. Each direction's degrees of freedom count the
# clusters that inform it, as if they were of equal size.
few_clusters_factor <- function(terms, clusters, directions) {
  shares <- if (is.null(terms$bends)) 1 + 0 * clusters else curvatures_along(terms, directions)
  shares <- rowsum(shares, clusters)
  freedom <- pmax(colSums(shares)^2 / colSums(shares^2) - 1, 3, na.rm = TRUE)
  freedom / (freedom - 2)
}

# A large cluster fits itself too, which Bell and McCaffrey's (2002) CR2 makes up for.
cluster_scores <- function(terms, clusters) {
  sums <- summed_rows(terms$scores, clusters)
  if (is.null(terms$bends)) {
    return(sums * sqrt(nrow(sums) / (nrow(sums) - 1)))
  }
  bends <- written_rows(terms$bends)
  members <- split(seq_along(clusters), clusters)
  for (k in which(rowsum(terms$leverage, clusters) > 0.005)) {
    own <- svd(bends[members[[k]], , drop = FALSE], nu = 0)
    lifts <- ifelse(own$d^2 < 0.99, (1 - pmin(own$d^2, 0.99))^-0.5 - 1, 0)
    sums[k, ] <- sums[k, ] + own$v %*% (lifts * crossprod(own$v, sums[k, ]))
  }
  sums
}

# `terms_of(fit, root)` gives the model's terms.
sandwich_posterior <- function(fit, terms_of, clusters = NULL) {
  posterior <- fit$posterior
  frame <- posterior_frame(posterior)
  meat <- sandwich_matrix(fit, frame$root, terms_of(fit, frame$root), clusters)
  parts <- eigen(meat, symmetric = TRUE)
  root <- frame$root %*% parts$vectors %*% (sqrt(pmax(parts$values, 0)) * t(parts$vectors))
  moved <- function(part, places) {
    if (is.null(frame$draws)) {
      return(replace(part, "root", list(root[places, , drop = FALSE])))
    }
    part$draws[] <- t(part$mean + tcrossprod(root[places, , drop = FALSE], frame$draws))
    part
  }
  own <- seq_along(posterior$mean)
  others <- length(own) + seq_along(posterior$nuisance$mean)
  if (length(others) > 0) posterior$nuisance <- moved(posterior$nuisance, others)
  moved(posterior, own)
}

# The fit keeps its `original` posterior, since every sandwich is made from that.
with_sandwich <- function(fit, terms_of, clusters = NULL) {
  fit$posterior <- uncalibrated(fit)
  calibration <- list(original = fit$posterior, clusters = length(unique(clusters)))
  fit$posterior <- sandwich_posterior(fit, terms_of, clusters)
  replace(fit, "calibration", list(calibration))
}

uncalibrated <- function(fit) fit$calibration$original %||% fit$posterior

is_sandwiched <- function(fit) !is.null(fit$calibration$original)

# The temperature at which a fit at 1 would have the sandwich's variance, on average over the
# directions of its parameters. `run(fit)` makes that fit.
covering_alpha <- function(fit, run, terms_of) {
  fit$settings[c("alpha", "covariance", "estimator")] <- list(1, "full", "mean")
  fit <- suppressWarnings(suppressMessages(run(fit)))
  root <- posterior_frame(fit$posterior)$root
  meat <- sandwich_matrix(fit, root, terms_of(fit, root))
  directions <- qr.Q(qr(t(root[seq_along(fit$posterior$mean), , drop = FALSE]), LAPACK = TRUE))
  min(1, 1 / mean(colSums(directions * (meat %*% directions))))
}

covering_reason <- "That alpha makes the intervals as wide as the sandwich's, on average."
untempered_reason <- "The data showed no need to temper the likelihood, so alpha is 1."
