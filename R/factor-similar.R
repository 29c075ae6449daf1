#' Find the columns that are most like a column
#'
#' Use it for "people who liked this also liked": give it a fit and some columns, and it lists each
#' one's nearest neighbours. Two columns are alike if the same rows stand out in both, as when two
#' films please the same people. A completion's offsets play no part: neither how high a column is
#' overall, nor how high a row is. An NMF has none.
#'
#' The similarity is a correlation over the rows: the covariance of the two columns' sums of
#' components, divided by their expected spreads. A column with few observations is uncertain, which
#' adds to its spread and not to the covariance, so it is not mistaken for a close neighbour. For
#' clicks it is the correlation in their model, which also counts the rows that clicked both.
#'
#' @param fit A fit that [qb_complete()] or [qb_nmf()] made of a matrix.
#' @param columns A vector of the columns' IDs, or `NULL` for all. As in [predict.qb_lowrank()],
#'   numbers are indices unless the fit was made with a formula.
#' @param n A whole number of neighbours for each.
#' @return A data frame with the column's ID, its `neighbour`, the `rank` from 1, and the
#'   `similarity`, from -1 to 1.
#' @examples
#' qb_similar(qb_complete(mtcars), c("mpg", "wt"), n = 3)
#' @export
qb_similar <- function(fit, columns = NULL, n = 10) {
  fit <- check_able(fit, "similar", "qb_similar()")
  data <- fit$data
  if (is_projection(fit)) abort("This fit is a projection. Give the original one.")
  axis <- data$axes[[2]]
  n <- min(check_count(n, "n"), length(axis$used) - 1)
  if (qb_rank(fit) == 0 || n == 0) abort("The fit has no components to compare columns by.")
  positions <- axis$used
  if (!is.null(columns)) {
    positions <- suppressMessages(asked_lines(data, 2, columns, "columns"))$positions
  }
  slots <- match(positions, axis$used)
  if (anyNA(slots)) abort("The fit knows nothing of {.val {unique(columns)[is.na(slots)][1]}}.")
  check_memory(8 * as.double(n) * length(slots), "The neighbours", "Ask for fewer columns")
  request <- square_request(seq_along(slots), length(axis$used), seq_along(slots), slots)
  pairs <- if (has_neighbours(fit$posterior)) neighbour_cosines(
    fit$posterior, slots
  ) else factor_cosines(fit, slots)
  best <- column_search(pairs, request, "mean", NA, present_control(fit))(seq_along(slots), n)
  table <- data.frame(
    axis_ids(axis, rep(positions, each = n)), neighbour = axis_ids(axis, axis$used[best$columns]),
    rank = rep(seq_len(n), length(slots)), similarity = bounded(c(best$scores), c(-1, 1))
  )
  stats::setNames(table, make.unique(c(data$columns[2] %||% "column", names(table)[-1])))
}

# Each is a posterior whose rows are the given column `slots`, and whose cells are similarities.
factor_cosines <- function(fit, slots) {
  rows <- fit$data$axes[[1]]
  directions <- column_directions(fit$posterior, rows$counts %||% rows$used)
  list(
    modes = list(list(factors = directions[, slots, drop = FALSE]), list(factors = directions)),
    draws = 1L, centre = 0, scale = 1
  )
}

# The model's covariance of two columns over their spreads. A few clicks add to each spread.
neighbour_cosines <- function(posterior, slots) {
  model <- posterior$neighbours
  warm <- seq_along(model$lifts)
  v <- posterior$modes[[2]]$factors
  lifts <- c(model$lifts, rep(stats::median(model$lifts), ncol(v) - length(warm)))
  roots <- v / outer(sqrt(model$whole), lifts)
  own <- replace(colSums(roots^2), warm, model$own * (1 + 5 / model$columns$counts))
  units <- 1 / sqrt(pmax(own, 1e-12 * max(own)))
  clicked <- slots[slots %in% warm]
  queries <- list(
    p = c(0L, cumsum(slots %in% warm)), i = clicked - 1L, x = units[clicked], sizes = 0 * slots
  )
  model <- with_queries(
    replace(model, "lifts", list(units[warm])),
    c(queries, list(repeats = 0 * clicked, current = 0 * slots))
  )
  roots <- roots * rep(units, each = nrow(v))
  list(
    modes = list(list(factors = roots[, slots, drop = FALSE]), list(factors = roots)),
    neighbours = model
  )
}

# A vector for each column slot but the prior's, whose dot products are the similarities. A sampler
# stacks up to 50 draws, which need no common rotation.
column_directions <- function(posterior, row_counts) {
  rank <- factor_count(posterior)
  draws <- evenly(posterior$draws, 50)
  lines <- seq_len(ncol(posterior$modes[[2]]$factors) - 1)
  parts <- lapply(draws, function(draw) {
    entries <- (draw - 1) * rank + seq_len(rank)
    rows <- t(posterior$modes[[1]]$factors[entries, which(row_counts > 0), drop = FALSE])
    gram <- crossprod(sweep(rows, 2, colMeans(rows)))
    spectrum <- eigen(gram, symmetric = TRUE)
    root <- sqrt(pmax(spectrum$values, 0)) * t(spectrum$vectors)
    means <- root %*% posterior$modes[[2]]$factors[entries, lines, drop = FALSE]
    squares <- colSums(means^2) + column_variances(posterior, gram)[lines]
    means / rep(sqrt(pmax(squares, 1e-300) * length(draws)), each = rank)
  })
  do.call(rbind, parts)
}

# The trace of `gram` times each column's covariance.
column_variances <- function(posterior, gram) {
  covariance <- posterior$modes[[2]]$covariance
  if (is.null(covariance)) {
    return(double(ncol(posterior$modes[[2]]$factors)))
  }
  packed <- if (inherits(posterior, c("qb_independent", "qb_entrywise"))) {
    diag(gram)
  } else {
    (gram * (2 - diag(nrow(gram))))[upper.tri(gram, diag = TRUE)]
  }
  drop(c(packed, double(nrow(covariance) - length(packed))) %*% covariance)
}
