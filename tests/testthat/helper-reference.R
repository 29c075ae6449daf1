# Slow, obvious versions of the completion updates, on the standardised scale.

# A side of a variational fit: each row's mean and covariance, and the prior they share.
reference_side <- function(side) {
  means <- rbind(side$factors, side$offsets)
  blocks <- lapply(seq_len(ncol(means)), function(i) {
    upper <- matrix(0, nrow(means), nrow(means))
    upper[upper.tri(upper, diag = TRUE)] <- side$covariance[, i]
    list(mean = means[, i], cov = upper + t(upper) - diag(diag(upper), nrow(upper)))
  })
  state <- list(blocks = head(blocks, -1), prior = blocks[[length(blocks)]])
  if (is.null(side$offsets)) state else without_level_uncertainty(state)
}

# The fit stores the offsets' variance plus their level's. The variance's own update is linear in
# the level's, which separates the two.
without_level_uncertainty <- function(state) {
  last <- length(state$prior$mean)
  count <- length(state$blocks)
  squares <- reference_squares(state)[last]
  total <- state$prior$cov[last, last]
  shape <- 1 + count / 2
  state$level_variance <- (total * shape - 0.01 - squares / 2) / (shape + count / 2)
  state$prior$cov[last, last] <- total - state$level_variance
  state
}

reference_squares <- function(side) {
  Reduce(`+`, lapply(side$blocks, function(b) (b$mean - side$prior$mean)^2 + diag(b$cov)))
}

# Updates `own`, whose cells are the rows of `y`.
reference_update <- function(own, other, y, tau, offsets) {
  last <- length(own$prior$mean)
  own$blocks <- lapply(seq_len(nrow(y)), function(i) {
    precision <- solve(own$prior$cov)
    linear <- precision %*% own$prior$mean
    for (j in which(!is.na(y[i, ]))) {
      regressor <- other$blocks[[j]]$mean
      spread <- other$blocks[[j]]$cov
      target <- y[i, j]
      cross <- 0
      if (offsets) {
        target <- target - regressor[last]
        cross <- c(spread[-last, last], 0)
        regressor[last] <- 1
        spread[last, ] <- spread[, last] <- 0
      }
      precision <- precision + tau * (spread + tcrossprod(regressor))
      linear <- linear + tau * (target * regressor - cross)
    }
    list(mean = drop(solve(precision, linear)), cov = solve(precision))
  })
  own
}

# The mean and variance of every cell. With offsets a cell is (u, r, 1)'(v, 1, c).
reference_cells <- function(rows, cols, offsets) {
  extend <- function(block, swap) {
    if (!offsets) {
      return(block)
    }
    size <- length(block$mean) + 1
    order <- c(seq_len(size - 2), if (swap) size:(size - 1) else (size - 1):size)
    list(mean = c(block$mean, 1)[order], cov = rbind(cbind(block$cov, 0), 0)[order, order])
  }
  moment <- function(f) {
    sapply(lapply(cols$blocks, extend, TRUE), function(v) {
      sapply(lapply(rows$blocks, extend, FALSE), f, v)
    })
  }
  mean <- moment(function(u, v) sum(u$mean * v$mean))
  square <- moment(function(u, v) sum((u$cov + tcrossprod(u$mean)) * (v$cov + tcrossprod(v$mean))))
  list(mean = mean, variance = square - mean^2)
}

standardised <- function(y, fit) (y - fit$posterior$centre) / fit$posterior$scale

expected_error <- function(cells, y) sum((y - cells$mean)^2 + cells$variance, na.rm = TRUE)

# Minus the evidence lower bound with known noise and no offsets, up to a constant.
reference_objective <- function(fit, y, a, b) {
  sides <- lapply(setNames(fit$posterior$modes, c("rows", "cols")), reference_side)
  y <- standardised(y, fit)
  tau <- fit$settings$alpha / fit$posterior$noise$sigma^2
  log_dets <- sapply(c(sides$rows$blocks, sides$cols$blocks), function(block) log(det(block$cov)))
  beta <- b + (reference_squares(sides$rows) + reference_squares(sides$cols)) / 2
  tau * expected_error(reference_cells(sides$rows, sides$cols, FALSE), y) / 2 - sum(log_dets) / 2 +
    sum((a + sum(dim(y)) / 2) * log(beta))
}
