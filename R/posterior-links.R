# Predictions and draws of the cells between groups, on the inner scale. Each function takes what
# the factors alone give, and leaves every other cell as it is.

without_links <- function(posterior) replace(posterior, "links", list(NULL))

# The places of the cells whose row and column are in different groups.
linked_places <- function(posterior, slots) {
  if (is.null(posterior$links)) {
    return(integer())
  }
  if (length(posterior$modes) > 2) {
    return(crossing_places(posterior$links, slots))
  }
  g <- posterior$modes[[1]]$link["group", slots$index[[1]]]
  h <- posterior$modes[[2]]$link["group", slots$index[[2]]]
  which(g != h & g > 0 & h > 0)
}

# A row for each pair of columns of `x` and `y`, and a column for each entry of a map.
score_products <- function(x, y) {
  t(x[rep(seq_len(nrow(x)), nrow(y)), , drop = FALSE] *
      y[rep(seq_len(nrow(y)), each = nrow(x)), , drop = FALSE])
}

# Calls `use(at, x, y)` on blocks of the given `places`, whose cells join one pair of groups.
each_score_block <- function(posterior, slots, places, map, use) {
  each_block(length(places), 3 * length(map$mean), function(block) {
    at <- places[block]
    use(
      at, link_scores(posterior$modes[[1]]$link, slots$index[[1]][at], nrow(map$mean) - 1),
      link_scores(posterior$modes[[2]]$link, slots$index[[2]][at], ncol(map$mean) - 1)
    )
  })
}

# For cells between groups: the `mean`, and the `weight` of this model against the factors' own. If
# `spread`, also the `variance`, and the parts of it that the map leaves to the `row` and the `col`.
# Pairs with no bridges may be very many, so all cells start from their prior at once.
link_cells <- function(posterior, slots, spread) {
  links <- posterior$links
  row <- function(field) unname(posterior$modes[[1]]$link[field, ])[slots$index[[1]]]
  col <- function(field) unname(posterior$modes[[2]]$link[field, ])[slots$index[[2]]]
  sizes <- link_sizes(links, row("group"), col("group"))
  mean <- sizes$mean * row("anchor") * col("anchor") +
    slope_shifts(posterior$modes[[1]]$link, links$row_slopes)[slots$index[[1]]] +
    slope_shifts(posterior$modes[[2]]$link, links$col_slopes)[slots$index[[2]]]
  variance <- if (spread) {
    row("size") * (sizes$product * col("size") + sizes$rows * col("anchor")^2) +
      row("anchor")^2 * (sizes$cols * col("size") + sizes$level * col("anchor")^2)
  }
  weight <- rep(1, length(mean))
  known <- match(pair_keys(row("group"), col("group"), length(links$level)), links$keys)
  for (places in split(seq_along(known), known)) {
    map <- links$maps[[known[places[1]]]]
    weight[places] <- map$weight
    each_score_block(posterior, slots, places, map, function(at, x, y) {
      mean[at] <<- colSums(x * (map$mean %*% y))
      if (spread) variance[at] <<- rowSums((score_products(x, y) %*% map$root)^2)
    })
  }
  cells <- list(mean = mean + row("offset") + col("offset"), weight = weight)
  if (!links$centred) cells$mean <- pmax(cells$mean, 1e-3 * sizes$mean)
  if (!spread) {
    return(cells)
  }
  rest <- links$rest * sizes$total / 2
  squares <- function(k) score_squares(posterior$modes[[k]]$link, links)[slots$index[[k]]]
  cells$row <- rest + row("variance") * squares(2)
  cells$col <- rest + col("variance") * squares(1)
  c(cells, list(variance = variance + cells$row + cells$col))
}

# Each slot's scores times the `slopes` of its group.
slope_shifts <- function(table, slopes) {
  scores <- table[-seq_along(link_fields), , drop = FALSE]
  padded <- matrix(0, nrow(scores), length(slopes) + 1)
  counts <- lengths(slopes)
  padded[cbind(sequence(counts), rep(seq_along(slopes) + 1, counts))] <- unlist(slopes)
  colSums(scores * padded[, table["group", ] + 1, drop = FALSE])
}

# A line's error counts for more where the other line's scores are large.
score_squares <- function(table, links) {
  scores <- table[-seq_len(length(link_fields) - 1), , drop = FALSE]
  colSums(scores^2) / (c(0, lengths(links$strengths))[table["group", ] + 1] + 1)
}

weighed <- function(own, linked, cells) own + cells$weight * (linked - own)

# Where the two share a cell, their disagreement adds to the variance.
disputed_variance <- function(own, cells) cells$variance + (1 - cells$weight) * (cells$mean - own)^2

# `summary` has a column of means, and perhaps one of standard deviations.
linked_summary <- function(summary, posterior, slots) {
  at <- linked_places(posterior, slots)
  if (length(at) == 0) {
    return(summary)
  }
  if (length(posterior$modes) > 2) {
    return(linked_tensor_summary(summary, posterior$links, slots))
  }
  cells <- link_cells(posterior, cells_at(slots, at), ncol(summary) > 1)
  if (ncol(summary) > 1) {
    variance <- disputed_variance(summary[at, 1], cells)
    summary[at, 2] <- sqrt(weighed(summary[at, 2]^2, variance, cells))
  }
  summary[at, 1] <- weighed(summary[at, 1], cells$mean, cells)
  summary
}

# `means` has a row and a column for each slot.
linked_matrix <- function(means, posterior) {
  if (is.null(posterior$links)) {
    return(means)
  }
  slots <- cells_of(c(row(means)), c(col(means)))
  matrix(linked_summary(matrix(means), posterior, slots), nrow(means))
}

linked_intervals <- function(intervals, posterior, slots, level) {
  at <- linked_places(posterior, slots)
  if (length(at) == 0) {
    return(intervals)
  }
  if (length(posterior$modes) > 2) {
    return(linked_tensor_intervals(intervals, posterior$links, slots, level))
  }
  cells <- link_cells(posterior, cells_at(slots, at), TRUE)
  own <- lapply(intervals, `[`, at)
  fit <- weighed(own$fit, cells$mean, cells)
  variance <- disputed_variance(own$fit, cells)
  arm <- function(end) {
    sqrt(weighed((end - own$fit)^2, stats::qnorm((1 + level) / 2)^2 * variance, cells))
  }
  linked <- list(
    fit = fit, se = sqrt(weighed(own$se^2, variance, cells)),
    lwr = within_support(fit - arm(own$lwr), posterior), upr = fit + arm(own$upr)
  )
  do.call(interval_frame, Map(replace, as.list(intervals), list(at), linked))
}

within_support <- function(values, posterior) {
  if (posterior$links$centred) values else pmax(values, 0)
}

# A function that takes the factors' draws of the cells, with a column for each draw.
link_drawer <- function(posterior, slots, control) {
  at <- linked_places(posterior, slots)
  if (length(at) == 0) {
    return(identity)
  }
  if (length(posterior$modes) > 2) {
    return(function(draws) linked_tensor_draws(draws, posterior$links, slots))
  }
  slots <- cells_at(slots, at)
  own <- drop(cpp_summarise_cells(posterior, slots, 1, 0, control))
  cells <- link_cells(posterior, slots, TRUE)
  dispute <- sqrt(cells$weight * (1 - cells$weight)) * (cells$mean - own)
  function(draws) {
    errors <- sqrt(1 - cells$weight) * (draws[at, , drop = FALSE] - own) +
      sqrt(cells$weight) * link_errors(posterior, slots, cells, ncol(draws)) +
      outer(dispute, stats::rnorm(ncol(draws)))
    draws[at, ] <- within_support(weighed(own, cells$mean, cells) + errors, posterior)
    draws
  }
}

# Standard normals with a row for each cell, which the cells of one line share.
line_normals <- function(lines, count) {
  distinct <- unique(lines)
  normals <- matrix(stats::rnorm(length(distinct) * count), ncol = count)
  normals[match(lines, distinct), , drop = FALSE]
}

# In each draw the cells of a pair of groups share one map, and those of a line share its error.
link_errors <- function(posterior, slots, cells, count) {
  normals <- function(rows) matrix(stats::rnorm(rows * count), rows)
  by_line <- function(lines) line_normals(lines, count)
  errors <- sqrt(cells$row) * by_line(slots$index[[1]]) +
    sqrt(cells$col) * by_line(slots$index[[2]])
  links <- posterior$links
  g <- posterior$modes[[1]]$link["group", slots$index[[1]]]
  h <- posterior$modes[[2]]$link["group", slots$index[[2]]]
  keys <- pair_keys(g, h, length(links$level))
  for (places in split(seq_along(keys), match(keys, keys))) {
    known <- match(keys[places[1]], links$keys)
    map <- if (is.na(known)) prior_map(links, g[places[1]], h[places[1]]) else links$maps[[known]]
    drawn <- map$root %*% normals(ncol(map$root))
    each_score_block(posterior, slots, places, map, function(at, x, y) {
      errors[at, ] <<- errors[at, ] + score_products(x, y) %*% drawn
    })
  }
  errors
}
