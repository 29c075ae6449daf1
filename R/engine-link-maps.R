# Updating and chaining the normal laws of the maps between groups.

# Two shares are learnt from the bridges, and a priori each value is as likely as the next. The
# `difference` between two groups' typical lines is a share of the variance of the lines within a
# group. The `rest`, which no map explains, is a share of the cells' variance.
difference_shares <- 4^(-3:0)

# A rest that is far under the `error` of the cells within groups would pass for none.
rest_grid <- function(error, total) {
  exp(seq(log(max(error / 4 / max(total, error, 1e-300), 1e-8)), 0, length.out = 32))
}

# A group's level is its rows' plus its columns', and only the sum is seen. What is hidden varies as
# much as the sums do, and a few groups measure that poorly.
level_variance <- function(levels) {
  stats::var(levels) / 2 * (stats::qt(0.9, length(levels) - 1) / stats::qnorm(0.9))^2
}

# `evidence` has a design `x` and values `z`, whose errors are standard normal.
updated_map <- function(map, evidence) {
  if (is.null(evidence)) {
    return(map)
  }
  size <- length(map$mean)
  solved <- qr(rbind(evidence$x %*% map$root, diag(size)), LAPACK = TRUE)
  step <- qr.coef(solved, c(evidence$z - evidence$x %*% c(map$mean), double(size)))
  list(
    mean = map$mean + drop(map$root %*% step),
    root = map$root[, solved$pivot, drop = FALSE] %*% backsolve(qr.R(solved), diag(size))
  )
}

# The map from `g` to `h` that follows from a `first` one to `k` and a `second` one from there. It
# is linear in each, with the slopes `by_first` and `by_second`. The `noise` is the covariance of
# the product of their errors, and of all that the group `k` has no scores to carry.
composed_map <- function(links, first, second, g, k, h) {
  strengths <- links$strengths[[k]]
  weights <- c(1 / strengths, if (links$centred || links$level[k] == 0) 0 else 1 / links$level[k])
  corner <- function(rows, cols) replace(matrix(0, rows, cols), rows * cols, links$centred)
  shape <- c(nrow(first$mean), ncol(second$mean))
  left <- t(t(first$mean) * weights) + corner(shape[1], length(weights))
  right <- weights * second$mean + corner(length(weights), shape[2])
  mean <- left %*% second$mean + first$mean %*% corner(length(weights), shape[2]) -
    links$level[k] * corner(shape[1], shape[2])
  errors <- paired_covariance(first) %*% (c(outer(weights, weights)) * paired_covariance(second))
  errors <- aperm(array(errors, rep(shape, each = 2)), c(1, 3, 2, 4))
  list(
    mean = mean,
    by_first = kronecker(t(right), diag(shape[1])), by_second = kronecker(diag(shape[2]), left),
    noise = matrix(errors, prod(shape)) + diag(c(uncarried(links, g, k, h)), prod(shape))
  )
}

# The covariance of a map's entries, with a row for each pair of its rows.
paired_covariance <- function(map) {
  shape <- dim(map$mean)
  matrix(aperm(array(tcrossprod(map$root), c(shape, shape)), c(1, 3, 2, 4)), shape[1]^2)
}

uncarried <- function(links, g, k, h) {
  beyond <- lapply(links$strengths[c(g, h)], function(strengths) {
    c(strengths * (seq_along(strengths) > length(links$strengths[[k]])), 0)
  })
  spread <- links$rest * link_sizes(links, g, h)$total + sum(unlist(beyond)^2) / 2
  outer(beyond[[1]], beyond[[2]]) + max(spread, 1e-30) / prod(lengths(beyond))
}

# A law's spread against the prior's: the `values` and the `vectors` of its relative covariance.
relative_spread <- function(covariance, prior) {
  eigen(covariance / tcrossprod(diag(prior$root)), symmetric = TRUE)
}

# What a chain through `k` says of the map from `g` to `h`. Where that is less than the prior says,
# the prior stands.
chained_map <- function(links, first, second, g, k, h) {
  chain <- composed_map(links, first, second, g, k, h)
  covariance <- chain$noise + tcrossprod(chain$by_first %*% first$root) +
    tcrossprod(chain$by_second %*% second$root)
  prior <- prior_map(links, g, h)
  sds <- diag(prior$root)
  spread <- relative_spread(covariance, prior)
  step <- crossprod(spread$vectors, c(chain$mean - prior$mean) / sds) / pmax(spread$values, 1)
  list(
    mean = prior$mean + sds * drop(spread$vectors %*% step),
    root = sds * t(t(spread$vectors) * sqrt(pmin(pmax(spread$values, 0), 1)))
  )
}

# The map from `g` to `h`, given also the one `back`: there and back, in either order, must give a
# group's own block. Shared rows tell in one order and shared columns in the other.
map_given_inverse <- function(links, map, back, g, h) {
  back <- without_prior(back, prior_map(links, h, g))
  given <- function(trip, by_map, by_back, home) {
    noise <- trip$noise + tcrossprod(by_back %*% back$root)
    root <- chol(noise + diag(1e-10 * diag(noise), nrow(noise)))
    own <- c(links$strengths[[home]], links$level[home])
    z <- c(diag(own, length(own)) - trip$mean) + by_map %*% c(map$mean)
    whiten <- function(values) backsolve(root, values, transpose = TRUE)
    updated_map(map, list(x = whiten(by_map), z = whiten(z)))
  }
  out <- composed_map(links, map, back, g, h, g)
  home <- composed_map(links, back, map, h, g, h)
  maps <- list(
    given(out, out$by_first, out$by_second, g), given(home, home$by_second, home$by_first, h)
  )
  maps[[which.min(vapply(maps, function(map) sum(map$root^2), 0))]]
}

# The prior of the map back says the same as that of the map itself, and must not count twice.
without_prior <- function(map, prior) {
  spread <- relative_spread(tcrossprod(map$root), prior)
  left <- pmin(pmax(spread$values, 0), 1)
  map$root <- diag(prior$root) * t(t(spread$vectors) * sqrt(left / (1 - 0.95 * left)))
  map
}
