#' @rdname predict.qb_mixture
#' @export
plot.qb_mixture <- function(x, type = c("clusters", "count"), ..., columns = NULL) {
  x <- check_fit(x)
  found <- summary(x)
  if (check_choice(type, "type") == "clusters") {
    used <- length(x$posterior$columns)
    plain <- !is.null(columns) || x$axis$size <= 2 || used < 2 || x$nobs < used + 3
    plot_clusters(x, if (plain) column_view(x, columns) else separating_view(x), ...)
    return(invisible(found$clusters))
  }
  counts <- as.integer(names(found$count))
  draw(graphics::plot, list(
    x = counts, y = unname(found$count), type = "h", lwd = 12, lend = 1, col = accent, ylim = 0:1,
    xlim = range(counts) + c(-1, 1), xaxt = "n", xlab = "Clusters", ylab = "Probability"
  ), ...)
  graphics::axis(1, min(counts):max(counts))
  invisible(found$count)
}

# A *view* has a column of `directions` for each axis of the plot, by which it multiplies the blobs'
# means, an `origin` to add, and the axes' `names`.
column_view <- function(fit, columns) {
  places <- unique(chosen_places(mixture_columns(fit), columns, 2, "columns"))
  if (length(places) > 2) abort("{.arg columns} must pick one or two columns.")
  view <- list(origin = double(length(places)), names = mixture_columns(fit)[places])
  if (is.null(fit$span)) {
    return(c(view, list(directions = diag(fit$axis$size)[, places, drop = FALSE])))
  }
  view$origin <- fit$span$origin[places]
  units <- span_values(fit$span, diag(ncol(fit$span$axes)))[, places, drop = FALSE]
  c(view, list(directions = sweep(units, 2, view$origin)))
}

# The count, mean and covariance of each group of blobs.
blob_moments <- function(state, groups) {
  lapply(split(seq_along(groups), groups), function(blobs) {
    counts <- state$counts[blobs]
    means <- state$means[, blobs, drop = FALSE]
    mean <- drop(means %*% counts) / sum(counts)
    scatter <- unpacked(rowSums(state$scatters[, blobs, drop = FALSE])) +
      (means - mean) %*% (counts * t(means - mean))
    list(count = sum(counts), mean = mean, covariance = scatter / sum(counts))
  })
}

# Fisher's discriminants, in standard deviations within a cluster. Where the clusters are too few to
# set both, the rest is the direction in which they are longest. A cluster of a stray row or two
# sets neither.
separating_view <- function(fit) {
  used <- fit$posterior$columns
  units <- c(fit$posterior$units)
  clusters <- blob_moments(fit$state, blob_clusters(fit))
  counts <- vapply(clusters, `[[`, 0, "count")
  shares <- counts * (counts >= min(3, max(counts))) / sum(counts)
  within <- Reduce(`+`, Map(\(one, share) share * one$covariance[used, used], clusters, shares))
  # Beside a wild row's square, a fixed ridge would be lost in rounding.
  root <- chol(within / tcrossprod(units) + diag(1e-6 + 1e-9 * diag(within) / units^2))
  centres <- vapply(clusters, \(one) one$mean[used] / units, double(length(used)))
  middle <- drop(centres %*% shares) / sum(shares)
  gaps <- backsolve(root, centres - middle, transpose = TRUE)
  spread <- gaps %*% (shares * t(gaps)) + 1e-3 * tcrossprod(root) / length(used)
  axes <- backsolve(root, eigen(spread, symmetric = TRUE)$vectors[, 1:2])
  directions <- matrix(0, nrow(fit$state$means), 2)
  directions[used, ] <- axes / units
  # The column that each axis follows most closely.
  pulls <- crossprod(
    root, root %*% axes
  ) + (centres - middle) %*% (shares * t(centres - middle)) %*% axes
  if (!is.null(fit$span)) pulls <- fit$span$axes[, used] %*% (pulls * units)
  names <- mixture_columns(fit)[if (is.null(fit$span)) used else TRUE]
  list(
    directions = directions, origin = -drop(middle %*% axes),
    names = sprintf("Direction %d (most like %s)", 1:2, names[apply(abs(pulls), 2, which.max)])
  )
}

# With one column, the clusters are set apart on the vertical axis.
plot_clusters <- function(fit, view, ...) {
  state <- fit$state
  clusters <- blob_clusters(fit)
  colours <- grDevices::hcl.colors(qb_rank(fit), "Dark 3")
  points <- cbind(t(crossprod(view$directions, state$means) + view$origin), clusters)
  flat <- length(view$names) == 2
  outlines <- if (flat) lapply(blob_moments(state, state$components), outline, view)
  extent <- do.call(rbind, c(list(points[, 1:2, drop = FALSE]), outlines))
  names <- c(view$names, "Cluster")
  draw(graphics::plot, list(
    x = points[, 1], y = points[, 2], col = colours[clusters], pch = 16,
    cex = 0.4 + 0.4 * sqrt(state$counts / max(state$counts)), xlim = range(extent[, 1]),
    ylim = range(extent[, 2]), xlab = names[1], ylab = names[2]
  ), ...)
  Map(graphics::polygon, outlines, border = colours[fit$posterior$clusters][flat])
  # A curved cluster's centre may lie outside it, so its number goes on its largest component.
  by_size <- order(-fit$posterior$sizes)
  for (k in by_size[!duplicated(fit$posterior$clusters[by_size]) & flat]) {
    graphics::text(t(colMeans(outlines[[k]])), labels = fit$posterior$clusters[k], font = 2)
  }
}

# The ellipse that holds 90% of a normal component.
outline <- function(component, view) {
  axes <- eigen(crossprod(view$directions, component$covariance %*% view$directions), TRUE)
  angles <- 2 * pi * seq_len(80) / 80
  ring <- sqrt(stats::qchisq(0.9, 2) * pmax(axes$values, 0)) * rbind(cos(angles), sin(angles))
  t(axes$vectors %*% ring + drop(component$mean %*% view$directions) + view$origin)
}
