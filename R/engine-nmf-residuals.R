# The squared residuals of each line of a Gaussian NMF. None is formed, so a sparse matrix stays so.

# Fits the problem. Returns its `objective`, and what line_sums() needs, in the core's units.
pilot_fit <- function(problem, control) {
  result <- optimise_job(problem, without_run(control))
  posterior <- c(result$posterior, list(centre = 0, scale = 1))
  input <- problem$input
  as_matrix <- function(cells, values) cell_matrix(cells, values, c(input$rows, input$cols))
  x <- if (is.matrix(input$values)) input$values else as_matrix(input$values, input$values$value)
  x <- x / input$scale
  depths <- input$holes$value %||% rep(1, cell_count(input$holes))
  squares <- x^2
  if (!is.null(input$holes$value)) {
    squares <- squares / pmax(1 - Matrix::as.matrix(as_matrix(input$holes, depths)), 1e-300)
  }
  seen <- function(table) t(table[, -ncol(table), drop = FALSE])
  sides <- posterior$modes
  unseen <- cpp_summarise_cells(posterior, input$holes, 1 + problem$model$variational, 0, control)
  list(
    objective = result$trace[nrow(result$trace), "objective"], x = x,
    means = lapply(sides, function(side) seen(side$factors)),
    variances = lapply(sides, function(side) seen(side$covariance %||% (0 * side$factors))),
    squares = squares, missing = as_matrix(input$holes, as.double(depths == 1)),
    unseen = as_matrix(input$holes, depths * rowSums(unseen^2)), scale = input$scale,
    alpha = problem$model$alpha
  )
}

without_components <- function(pilot) {
  pilot$means <- pilot$variances <- lapply(dim(pilot$x), matrix, data = 0, ncol = 0)
  replace(pilot, "unseen", list(0 * pilot$unseen))
}

along_lines <- function(x, axis, by) {
  Matrix::as.matrix(if (axis == 1) x %*% by else Matrix::crossprod(x, by))
}

line_counts <- function(pilot, axis, weights) {
  sum(weights > 0) - drop(along_lines(pilot$missing, axis, as.double(weights > 0)))
}

# For each line of the axis, its `squares`, its expected squared `errors` and its `count`, with
# `weights` on the lines of the other axis.
line_sums <- function(pilot, axis, weights) {
  own <- pilot$means[[axis]]
  other <- pilot$means[[3 - axis]]
  squares <- drop(along_lines(pilot$squares, axis, weights))
  cross <- own %*% crossprod(other, weights * other) -
    2 * along_lines(pilot$x, axis, weights * other)
  variance <- pilot$variances[[axis]] %*% colSums(weights * other^2) +
    (own^2 + pilot$variances[[axis]]) %*% colSums(weights * pilot$variances[[3 - axis]])
  errors <- squares + rowSums(own * cross) +
    drop(variance - along_lines(pilot$unseen, axis, weights))
  list(squares = squares, errors = errors, count = line_counts(pilot, axis, weights))
}
