# What the links of R/engine-link-tensor.R add to the cells between a tensor's groups.

split_ends <- function(split, slots) {
  g <- split$groups[[1]][slots$index[[split$modes[1]]]]
  h <- split$groups[[2]][slots$index[[split$modes[2]]]]
  list(g = g, h = h, apart = g != h & g > 0 & h > 0)
}

crossing_places <- function(links, slots) {
  which(Reduce(`|`, lapply(links$splits, function(split) split_ends(split, slots)$apart), FALSE))
}

# A row for each cell, and a column for each of the `factors`.
component_terms <- function(factors, slots) {
  Reduce(`*`, Map(function(mode, at) mode[at, , drop = FALSE], factors, slots$index))
}

# For each cell: its `terms`, which are its components and 1; the `signs` with which it meets the
# groups that bridges touch; and how many `untouched` groups it meets besides.
tensor_link_design <- function(links, slots) {
  terms <- component_terms(links$factors, slots)
  parts <- lapply(links$splits, function(split) {
    ends <- split_ends(split, slots)
    signs <- (outer(ends$g, split$touch, `==`) - outer(ends$h, split$touch, `==`)) * ends$apart
    list(signs = signs, untouched = 2 * ends$apart - rowSums(abs(signs)))
  })
  design <- list(terms = cbind(terms, 1), signs = do.call(cbind, pluck(parts, "signs")))
  design$x <- score_products(t(design$terms), t(design$signs))
  c(design, list(untouched = Reduce(`+`, pluck(parts, "untouched"))))
}

# For cells between groups, in standard units: the `shift` of the mean, the `loadings` on the
# standard normals behind the moves, and the `rest` of the variance that is to be added.
tensor_link_cells <- function(links, slots) {
  design <- tensor_link_design(links, slots)
  ends <- rowSums(abs(design$signs)) + design$untouched
  size <- length(links$sds)
  unknown <- matrix(vapply(seq_len(size), function(l) {
    root <- links$moves$root[seq(l, by = size, length.out = ncol(design$signs)), , drop = FALSE]
    (rowSums((design$signs %*% root)^2) / links$sds[l]^2 + design$untouched) / ends
  }, ends), length(ends))
  unknown <- unknown + links$astray * (1 - unknown)
  components <- seq_len(size - 1)
  list(
    shift = (1 - links$astray) * drop(design$x %*% links$moves$mean) -
      rowSums((design$terms * unknown)[, components, drop = FALSE]),
    loadings = design$x %*% links$moves$root,
    rest = (links$rest + links$astray / 2) * links$total +
      design$untouched * drop(design$terms^2 %*% links$sds^2) +
      links$energy * rowSums(unknown[, components, drop = FALSE]) / max(size - 1, 1)
  )
}

# Calls `use(at, cells)` on blocks of the places of the cells between groups.
each_crossing_block <- function(links, slots, use) {
  places <- crossing_places(links, slots)
  each_block(length(places), 4 * (length(links$moves$mean) + length(links$sds)), function(block) {
    cells <- tensor_link_cells(links, cells_at(slots, places[block]))
    use(places[block], c(cells, list(variance = rowSums(cells$loadings^2) + cells$rest)))
  })
}

linked_tensor_summary <- function(summary, links, slots) {
  each_crossing_block(links, slots, function(at, cells) {
    summary[at, 1] <<- summary[at, 1] + cells$shift
    if (ncol(summary) > 1) summary[at, 2] <<- sqrt(summary[at, 2]^2 + cells$variance)
  })
  summary
}

linked_tensor_intervals <- function(intervals, links, slots, level) {
  each_crossing_block(links, slots, function(at, cells) {
    wider <- add_noise(intervals[at, ], normal_noise(sqrt(cells$variance), level))
    wider[-2] <- lapply(wider[-2], `+`, cells$shift)
    intervals[at, ] <<- wider
  })
  intervals
}

# `draws` has a column for each draw. The cells of a slice share its error.
linked_tensor_draws <- function(draws, links, slots) {
  count <- ncol(draws)
  moves <- matrix(stats::rnorm(length(links$moves$mean) * count), ncol = count)
  slices <- Reduce(`+`, lapply(slots$index, line_normals, count))
  each_crossing_block(links, slots, function(at, cells) {
    draws[at, ] <<- draws[at, ] + cells$shift + cells$loadings %*% moves +
      sqrt(cells$rest / length(slots$index)) * slices[at, , drop = FALSE]
  })
  draws
}
