# Groups of slices that the observations of a tensor tie together thinly, or not at all.
#
# If two modes split into groups, a group's share of any component can be scaled up in one mode and
# down in the other, and its offsets shifted likewise. The cells between groups are linear in those
# `moves`, which have a normal posterior given the cells that cross. A component is shrunk to 0 as
# far as its scale stays unknown, since its sign and its partner in the other group are unknown too.
# A `split` has the two `modes`, the `groups` of their slots, and those groups that bridges `touch`.

# The moves' algebra grows as the cube of their number. The weakest components go without.
most_tensor_moves <- 600

with_tensor_links <- function(fit) {
  slots <- tensor_slots(fit$data)
  pairs <- utils::combn(length(slots), 2, simplify = FALSE)
  splits <- Filter(Negate(is.null), lapply(pairs, mode_split, fit, slots))
  if (length(splits) == 0) {
    return(fit)
  }
  values <- (fit$data$value - fit$posterior$centre) / fit$posterior$scale
  links <- tensor_link_prior(fit, splits, slots, values)
  at <- crossing_places(links, slots)
  if (length(at) > 0) {
    links <- learnt_tensor_links(fit, links, index_at(slots, at), values[at])
    # Once the slices have a few bridges each, they vouch for any component.
    links$astray <- astray_share(links, index_at(slots, -at), mean(fit$posterior$sigma^2)) *
      exp(-(length(at) / sum(used_sizes(fit$data)) / 2)^2)
  }
  fit$posterior$links <- links
  fit
}

# A move is one number for each component, so one slice can carry it.
mode_split <- function(modes, fit, slots) {
  sizes <- used_sizes(fit$data)[modes]
  cells <- stats::setNames(c(slots[modes], sizes), c("row", "col", "rows", "cols"))
  groups <- cpp_link_groups(cells, thick_link(0L), fit$control)
  if (max(groups) < 2) {
    return(NULL)
  }
  split <- list(modes = modes, groups = lapply(unname(split(groups, rep(1:2, sizes))), c, 0L))
  ends <- split_ends(split, slots)
  c(split, list(touch = unique(c(ends$g[ends$apart], ends$h[ends$apart]))))
}

split_ends <- function(split, slots) {
  g <- split$groups[[1]][slots[[split$modes[1]]]]
  h <- split$groups[[2]][slots[[split$modes[2]]]]
  list(g = g, h = h, apart = g != h & g > 0 & h > 0)
}

crossing_places <- function(links, slots) {
  which(Reduce(`|`, lapply(links$splits, function(split) split_ends(split, slots)$apart), FALSE))
}

# A row for each cell, and a column for each of the `factors`.
component_terms <- function(factors, slots) {
  Reduce(`*`, Map(function(mode, at) mode[at, , drop = FALSE], factors, slots))
}

tensor_link_prior <- function(fit, splits, slots, values) {
  means <- entry_means(fit)
  own <- seq_len(fit$posterior$columns) > fit$settings$offsets * length(slots)
  sample <- index_at(slots, evenly(length(values), 5000))
  terms <- component_terms(means, sample)
  energies <- colMeans(terms[, own, drop = FALSE]^2)
  touched <- sum(lengths(pluck(splits, "touch")))
  kept <- utils::head(order(-energies), max(1, most_tensor_moves %/% max(touched, 1) - 1))
  doubts <- vapply(splits, function(split) {
    groups <- split_ends(split, slots)$g
    level_doubt(tapply(values[groups > 0], groups[groups > 0], mean))
  }, 0)
  total <- max(stats::var(rowSums(terms)), sum(energies), 1e-12)
  error <- mean(tensor_credible(fit, sample, 0.5)$se^2) / fit$posterior$scale^2
  # A cell's two groups each bring half of its variance.
  sds <- sqrt(c(rep(1, length(kept)), max(doubts) + mean(difference_shares) * total) / 2)
  spreads <- rep(sds, touched)
  rests <- rest_grid(error, total)
  list(
    splits = splits, energy = sum(energies), total = total, sds = sds,
    factors = lapply(means, function(mode) {
      rbind(mode, colMeans(mode))[, which(own)[kept], drop = FALSE]
    }),
    moves = list(mean = 0 * spreads, root = diag(spreads, length(spreads))),
    rests = rests, rest = mean(rests), astray = 0
  )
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

learnt_tensor_links <- function(fit, links, slots, values) {
  posterior <- fit$posterior
  own <- tensor_credible(fit, slots, 0.5)
  noise <- fit$sigma^2 * Reduce(`*`, Map(`[`, posterior$noise, slots)) / fit$settings$alpha
  # All the bridges of one slice share its error.
  sharing <- Reduce(`+`, lapply(slots, function(at) tabulate(at)[at])) / length(slots)
  sds <- sqrt(noise + own$se^2 * pmax(sharing / length(links$sds), 1)) / posterior$scale
  evidence <- list(
    x = tensor_link_design(links, slots)$x / sds,
    z = (values - (own$fit - posterior$centre) / posterior$scale) / sds,
    rest = links$total * mean(sds^-2)
  )
  deviances <- rest_deviances(evidence, links$moves, links$rests)
  links$rest <- sum(links$rests * proportions(exp((min(deviances) - deviances) / 2)))
  widening <- sqrt(1 + links$rest * evidence$rest)
  links$moves <- updated_map(links$moves, lapply(evidence[c("x", "z")], `/`, widening))
  links
}

# A fit that has paired the wrong components fits the bridges with spare ones, which some group's
# own cells do not show. Its small residuals then prove nothing. This nears 1 as such components
# outgrow the `noise`, given the `slots` of the cells within groups.
astray_share <- function(links, slots, noise) {
  slots <- index_at(slots, evenly(length(slots[[1]]), 20000))
  squares <- component_terms(links$factors, slots)^2
  energies <- do.call(rbind, lapply(links$splits, function(split) {
    groups <- split_ends(split, slots)$g
    sums <- rowsum(cbind(1, squares), groups)
    (sums[, -1, drop = FALSE] / sums[, 1])[rownames(sums) %in% split$touch, , drop = FALSE]
  }))
  overall <- Reduce(`*`, lapply(links$factors, function(mode) colMeans(mode^2)))
  stakes <- pmax(matrixStats::colMaxs(energies), overall, 1e-300)
  hidden <- 1 / (1 + (100 * matrixStats::colMins(energies) / stakes)^4)
  1 - exp(-sum(hidden * stakes) / noise)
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
each_crossing_block <- function(posterior, slots, use) {
  links <- posterior$links
  places <- crossing_places(links, slots)
  each_block(length(places), 4 * (length(links$moves$mean) + length(links$sds)), function(block) {
    use(places[block], tensor_link_cells(links, index_at(slots, places[block])))
  })
}

# What the links add to the `mean` and the `variance` of each cell, in the data's units.
tensor_link_moments <- function(posterior, slots) {
  mean <- variance <- double(length(slots[[1]]))
  each_crossing_block(posterior, slots, function(at, cells) {
    mean[at] <<- posterior$scale * cells$shift
    variance[at] <<- posterior$scale^2 * (rowSums(cells$loadings^2) + cells$rest)
  })
  list(mean = mean, variance = variance)
}

# The same for `values` that have a column for each draw. The cells of a slice share its error.
linked_tensor_draws <- function(values, posterior, slots) {
  if (length(crossing_places(posterior$links, slots)) == 0) {
    return(values)
  }
  normals <- function(rows) matrix(stats::rnorm(rows * ncol(values)), rows, ncol(values))
  moves <- normals(length(posterior$links$moves$mean))
  slices <- lapply(posterior$slots, function(mode) normals(ncol(mode)))
  each_crossing_block(posterior, slots, function(at, cells) {
    own <- Reduce(`+`, Map(function(mode, slot) mode[slot[at], , drop = FALSE], slices, slots))
    values[at, ] <<- values[at, ] + posterior$scale *
      (cells$shift + cells$loadings %*% moves + sqrt(cells$rest / length(slots)) * own)
  })
  values
}
