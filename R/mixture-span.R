# A wide table is clustered in its leading principal components, so that the work is linear in its
# columns. A `span` has each column's `origin` and `scale`, the components as the orthonormal
# columns of `axes`, and the variance that a scaled row has `beyond` them, in any one direction.

most_plain_columns <- 50
span_size <- 30

# While the core would hold each row, the span holds them whole, and is found afresh from all.
most_held_rows <- 600

needs_span <- function(x, start) {
  if (is.null(start)) ncol(x) > most_plain_columns else !is.null(start$span)
}

projected_stream <- function(batch, start, control) {
  state <- start$state
  if (is.null(start) || !is.null(start$span$rows)) {
    batch <- rbind(start$span$rows, unname(batch))
    rows <- with_guesses(batch, NULL, control, donors_of(batch))
    span <- first_span(rows)
    for (round in seq_len(if (anyNA(batch)) 3 else 0)) {
      rows <- refilled(span, batch, rows)
      span <- first_span(rows)
    }
    if (nrow(batch) <= most_held_rows) span$rows <- batch
    state <- empty_sketch(ncol(span$axes))
  } else {
    rows <- filled_in_span(start, batch, control)
    span <- later_span(start$span, state, rows)
    state <- turned_sketch(state, start$span, span)
  }
  scores <- span_scores(span, rows)
  list(
    state = state, batch = scores, guesses = scores, rounding = double(ncol(scores)), span = span
  )
}

# Many columns copied from one row would tie its copies together, as a cluster.
donors_of <- function(rows) ceiling(sqrt(min(nrow(rows), 300)))

# The holes of `x` take the values that the span gives to their rows' `guesses`.
refilled <- function(span, x, guesses) {
  holes <- is.na(x)
  for (round in seq_len(if (any(holes)) 4 else 0)) {
    guesses[holes] <- span_values(span, t(span_scores(span, guesses)))[holes]
  }
  guesses
}

filled_in_span <- function(fit, x, control) {
  if (!anyNA(x)) {
    return(x)
  }
  donors <- span_values(fit$span, fit$state$means)
  settings <- list(scale = fit$span$scale, count = 1)
  refilled(fit$span, x, cpp_stream_guesses(x, donors, settings, control))
}

scaled_rows <- function(span, rows) t((t(rows) - span$origin) / span$scale)

# The blocks are of a fixed size. A product's last digits depend on them, and by_blocks() would let
# the memory limit change a seeded fit.
span_scores <- function(span, rows) {
  scores <- lapply(split(seq_len(nrow(rows)), seq_len(nrow(rows)) %/% 4096), function(some) {
    scaled_rows(span, rows[some, , drop = FALSE]) %*% span$axes
  })
  do.call(rbind, c(list(span$axes[0, , drop = FALSE]), scores))
}

# The rows that the columns of `scores` stand for. A constant column's scale is infinite.
span_values <- function(span, scores) {
  t(span$origin + replace(span$scale, is.infinite(span$scale), 0) * span$axes %*% scores)
}

span_sample <- function(rows) rows[evenly(nrow(rows), 5000), , drop = FALSE]

# The largest variance that noise of this `variance` shows along any axis (Marchenko and Pastur).
noise_edge <- function(variance, rows, columns) variance * (1 + sqrt(columns / rows))^2

# It keeps the axes that stand above the noise, and one more. Each axis of mere noise would make a
# further cluster dearer. With few rows, the scores on many would be the corners of a simplex.
first_span <- function(rows) {
  rows <- span_sample(rows)
  span <- list(origin = matrixStats::colMedians(rows), scale = group_scales(rows))
  scaled <- scaled_rows(span, rows)
  found <- leading_axes(scaled, max(1, min(span_size, nrow(rows) %/% 4)))
  variances <- found$squares / nrow(rows)
  kept <- seq_along(variances)
  beyond <- pmax(sum(scaled^2) / nrow(rows) - cumsum(variances), 0) / (ncol(rows) - kept)
  count <- match(FALSE, variances > noise_edge(beyond, nrow(rows), ncol(rows)), max(kept))
  c(span, list(axes = found$axes[, seq_len(count), drop = FALSE], beyond = beyond[count]))
}

# The axes turn towards a batch that differs in a new direction.
later_span <- function(span, state, rows) {
  sample <- span_sample(rows)
  constant <- which(is.infinite(span$scale))
  span$scale[constant] <- group_scales(rbind(span$origin, sample)[, constant, drop = FALSE])
  squares <- unpacked(rowSums(state$scatters)) + state$means %*% (state$counts * t(state$means))
  past <- eigen(squares, symmetric = TRUE)
  weighed <- rbind(
    sqrt(pmax(past$values, 0)) * t(span$axes %*% past$vectors),
    scaled_rows(span, sample) * sqrt(nrow(rows) / nrow(sample))
  )
  found <- leading_axes(weighed, min(span_size, nrow(weighed)))
  # Chance alone passes the edge in some batches, and a stream has many.
  edge <- 1.2 * nrow(rows) * noise_edge(span$beyond, nrow(sample), ncol(rows))
  count <- max(ncol(span$axes), sum(found$squares > edge))
  replace(span, "axes", list(found$axes[, seq_len(count), drop = FALSE]))
}

unpacked <- function(packed) {
  size <- floor(sqrt(2 * length(packed)))
  square <- diag(size)
  pairs <- do.call(cbind, packed_pairs(size))
  square[pairs] <- square[pairs[, 2:1, drop = FALSE]] <- packed
  square
}

# In the directions that are new, the earlier points are taken to be noise about the origin.
turned_sketch <- function(state, old, new) {
  turn <- crossprod(new$axes, old$axes)
  noise <- old$beyond * (crossprod(new$axes) - tcrossprod(turn))
  state$means <- turn %*% state$means
  packed <- upper.tri(noise, diag = TRUE)
  state$scatters <- matrix(nrow = sum(packed), vapply(seq_along(state$counts), function(blob) {
    (turn %*% unpacked(state$scatters[, blob]) %*% t(turn) + state$counts[blob] * noise)[packed]
  }, double(sum(packed))))
  state
}

# By subspace iteration from some of the rows. An axis with no variance is zeros.
leading_axes <- function(x, count) {
  spare <- min(count + 10, dim(x))
  basis <- t(rowsum(x, seq_len(nrow(x)) %% spare))
  for (pass in 1:4) basis <- crossprod(x, x %*% qr.Q(qr(basis, LAPACK = TRUE)))
  basis <- qr.Q(qr(basis, LAPACK = TRUE))
  found <- svd(x %*% basis, nu = 0, nv = count)
  lengths <- found$d[seq_len(count)]
  list(axes = basis %*% found$v %*% diag(lengths > 1e-13 * lengths[1], count), squares = lengths^2)
}
