#' Labels, a summary and plots of a mixture
#'
#' `predict()` says which cluster of a [qb_mixture()] fit each row belongs to, and how surely.
#' `summary()` describes the clusters, and gives the posterior of their number.
#'
#' The clusters are those of the best partition that was drawn with the likeliest count. The
#' probabilities hold given them, so they leave out any doubt about the count.
#'
#' @param object,x A fit made by [qb_mixture()].
#' @param newdata A matrix or data frame with the training columns, or `NULL` for the latest batch.
#'   A row with a missing value gets `NA`.
#' @param type A string. For `predict()`, `"class"` or `"probability"`. For `plot()`, `"clusters"`
#'   draws the remembered points and an ellipse that holds 90% of each cluster, and `"count"` draws
#'   the posterior of their number.
#' @param columns The names or positions of the one or two columns to draw. `NULL` takes the first.
#' @param ... For `plot()`, passed to [graphics::plot()]. Otherwise empty.
#' @return
#' * `predict()`: the number of each row's likeliest cluster, or a matrix of probabilities with a
#'   column for each cluster. The latest batch is not kept, so without `newdata` the probabilities
#'   are a vector, each for the row's own cluster. `fitted()` gives that batch's labels, in
#'   order and without the rows' names.
#' * `summary()`: a list with the table `clusters`, of sizes and centres, and the probabilities
#'   `count`. `tidy()` gives that table.
#' * `plot()`: one of those two, invisibly.
#' @examples
#' fit <- qb_mixture(faithful)
#' summary(fit)
#' predict(fit, data.frame(eruptions = 3, waiting = 66), "probability")
#' plot(fit, "count")
#' @export
predict.qb_mixture <- function(object, newdata = NULL, type = c("class", "probability"), ...) {
  check_no_dots(...)
  by_class <- check_choice(type, "type") == "class"
  values <- check_fit(object)$labels
  if (!is.null(newdata)) {
    values <- cluster_chances(object, point_matrix(newdata, "newdata", object$axis), by_class)
  }
  if (by_class) {
    return(stats::setNames(as.integer(values[, 1]), rownames(values)))
  }
  if (is.null(newdata)) values[, 2] else `colnames<-`(values, seq_len(ncol(values)))
}

cluster_chances <- function(fit, x, briefly) {
  width <- if (briefly) 2 else qb_rank(fit)
  check_memory(as.double(nrow(x)) * width, "The probabilities", "Predict fewer rows at a time")
  chances <- cpp_stream_chances(fit$posterior, x, briefly, present_control(fit))
  if (anyNA(x)) chances[matrixStats::rowAnyNAs(x), ] <- NA
  `rownames<-`(chances, rownames(x))
}

#' @rdname predict.qb_mixture
#' @export
fitted.qb_mixture <- function(object, ...) {
  check_no_dots(...)
  stats::predict(object)
}

mixture_columns <- function(fit) fit$axis$labels %||% sprintf("x%d", seq_len(fit$axis$size))

#' @rdname predict.qb_mixture
#' @export
summary.qb_mixture <- function(object, ...) {
  check_no_dots(...)
  state <- check_fit(object)$state
  sizes <- object$posterior$sizes
  centres <- rowsum(t(state$means) * state$counts, state$clusters) / sizes
  colnames(centres) <- mixture_columns(object)
  count <- stats::setNames(c(object$posterior$count), seq_along(object$posterior$count))
  structure(class = "summary.qb_mixture", list(
    clusters = data.frame(size = sizes, centres, check.names = FALSE), count = count[count > 0]
  ))
}

#' @rdname predict.qb_mixture
#' @exportS3Method generics::tidy qb_mixture
tidy.qb_mixture <- function(x, ...) { # nolint: object_name_linter.
  check_tidy_dots(...)
  cbind(cluster = seq_len(qb_rank(x)), summary(x)$clusters)
}

#' @export
print.summary.qb_mixture <- function(x, ...) {
  say_plain(sprintf(
    "A mixture of %s, from %s.", counted(nrow(x$clusters), "cluster"),
    counted(sum(x$clusters$size), "point")
  ))
  cat("\nThe probability of each number of clusters:\n")
  print(round(x$count, 2))
  cat("\nSizes and centres:\n")
  print(x$clusters, digits = 3)
  invisible(x)
}

#' @export
print.qb_mixture <- function(x, ...) {
  print(summary(x))
  invisible(x)
}

#' @rdname predict.qb_mixture
#' @export
plot.qb_mixture <- function(x, type = c("clusters", "count"), ..., columns = NULL) {
  found <- summary(x)
  if (check_choice(type, "type") == "clusters") {
    places <- unique(chosen_places(mixture_columns(x), columns, 2, "columns"))
    if (length(places) > 2) abort("{.arg columns} must pick one or two columns.")
    plot_clusters(x, places, ...)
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

# With one column, the clusters are set apart on the vertical axis.
plot_clusters <- function(fit, places, ...) {
  state <- fit$state
  colours <- grDevices::hcl.colors(qb_rank(fit), "Dark 3")
  points <- cbind(t(state$means[places, , drop = FALSE]), state$clusters)
  names <- c(mixture_columns(fit)[places], "Cluster")
  within <- match(places, fit$posterior$columns)
  outlines <- if (length(places) == 2 && !anyNA(within)) {
    lapply(seq_len(qb_rank(fit)), cluster_outline, fit$posterior, within)
  }
  extent <- do.call(rbind, c(list(points[, 1:2, drop = FALSE]), outlines))
  draw(graphics::plot, list(
    x = points[, 1], y = points[, 2], col = colours[state$clusters], pch = 16,
    cex = 0.4 + 0.4 * sqrt(state$counts / max(state$counts)), xlim = range(extent[, 1]),
    ylim = range(extent[, 2]), xlab = names[1], ylab = names[2]
  ), ...)
  for (k in seq_along(outlines)) {
    graphics::polygon(outlines[[k]], border = colours[k])
    graphics::text(t(colMeans(outlines[[k]])), labels = k, font = 2)
  }
}

cluster_outline <- function(cluster, posterior, within) {
  scale <- matrix(posterior$scales[, cluster], nrow(posterior$centres))[within, within]
  radius <- sqrt(2 * stats::qf(0.9, 2, posterior$freedoms[cluster]))
  angles <- 2 * pi * seq_len(80) / 80
  ring <- radius * crossprod(chol(scale), rbind(cos(angles), sin(angles)))
  ring <- ring + posterior$centres[within, cluster]
  t(posterior$origin[within] + posterior$units[within] * ring)
}
