# Learning the maps between groups from the bridges: the observed cells that cross.

# Which cells are `crossing`, and the `groups` that they touch. `thickness` has a row and a column
# for each of those, and reaches 1 where two would be taken for one group.
link_network <- function(slots, groups, thick) {
  g <- groups[[1]][slots$index[[1]]]
  h <- groups[[2]][slots$index[[2]]]
  count <- max(groups[[1]])
  crossing <- which(g != h & g > 0 & h > 0)
  within <- as.double(tabulate(g[g == h], count))
  lines <- tabulate(unlist(groups), count)
  touched <- sort(unique(c(g[crossing], h[crossing])))
  thickness <- matrix(0, length(touched), length(touched))
  ends <- list(g[crossing], h[crossing])
  for (cells in split(crossing, pair_keys(do.call(pmin, ends), do.call(pmax, ends), count))) {
    pair <- c(g[cells[1]], h[cells[1]])
    carriers <- min(
      length(unique(slots$index[[1]][cells])), length(unique(slots$index[[2]][cells]))
    )
    typical_lines <- length(cells) * sum(lines[pair]) / (2 * sum(within[pair]))
    at <- match(pair, touched)
    thickness[cbind(at, rev(at))] <- max(
      min(typical_lines, carriers) / thick$lines,
      min(length(cells) / min(within[pair]) / thick$share, carriers / thick$unknowns)
    )
  }
  list(crossing = crossing, groups = touched, thickness = thickness)
}

# A map's algebra grows as the sixth power of the scores, and there is one for each pair of groups.
most_link_scores <- function(network) {
  min(20, floor((4e8 / max(length(network$groups), 1)^2)^(1 / 6)) - 1)
}

# Where the noise depends on the cell's value, the bridges are read again in the light of the maps.
learnt_links <- function(fit, cells, network) {
  slots <- full_slots(fit$data, cells)
  for (round in seq_len(if (law_of(fit)$even_noise) 1 else 3)) {
    links <- fit$posterior$links
    evidence <- bridge_evidence(fit$posterior, slots, cell_sites(fit, slots, cells$value))
    links[c("rest", "difference")] <- likely_shares(links, evidence)
    evidence <- lapply(evidence, function(pair) {
      widening <- sqrt(1 + links$rest * pair$rest * pair$sharing)
      replace(pair, c("x", "z"), list(pair$x / widening, pair$z / widening))
    })
    links[c("keys", "maps")] <- network_maps(links, evidence, network)
    fit$posterior$links <- links
  }
  fit$posterior$links
}

# For each ordered pair of groups with bridges, a regression whose errors are standard normal.
# `rest` is the variance of the pair's cells in units of those errors. Bridges of one line count
# for less, by their `sharing` of it, so that only a share are `distinct`.
bridge_evidence <- function(posterior, slots, sites) {
  links <- posterior$links
  rows <- posterior$modes[[1]]$link[link_fields, slots$index[[1]], drop = FALSE]
  cols <- posterior$modes[[2]]$link[link_fields, slots$index[[2]], drop = FALSE]
  keys <- pair_keys(rows["group", ], cols["group", ], length(links$level))
  lapply(unname(split(seq_along(keys), keys)), function(at) {
    g <- rows["group", at[1]]
    h <- cols["group", at[1]]
    x <- link_scores(posterior$modes[[1]]$link, slots$index[[1]][at], length(links$strengths[[g]]))
    y <- link_scores(posterior$modes[[2]]$link, slots$index[[2]][at], length(links$strengths[[h]]))
    # All the bridges of one line share its error.
    sharing <- function(lines, unknowns) pmax(tabulate(lines)[lines] / unknowns, 1)
    by_row <- sharing(slots$index[[1]][at], nrow(y))
    by_col <- sharing(slots$index[[2]][at], nrow(x))
    variance <- sites$variance[at] + rows["variance", at] * by_row + cols["variance", at] * by_col
    z <- sites$value[at] - rows["offset", at] - cols["offset", at]
    list(
      g = g, h = h, x = score_products(x, y) / sqrt(variance), z = z / sqrt(variance),
      rest = link_sizes(links, g, h)$total * mean(1 / variance),
      sharing = (by_row + by_col) / 2, distinct = mean(1 / pmax(by_row, by_col))
    )
  })
}

# The posterior means of the `rest` and of the `difference`.
likely_shares <- function(links, evidence) {
  deviances <- Reduce(`+`, lapply(evidence, function(pair) {
    vapply(difference_shares, function(difference) {
      prior <- prior_map(replace(links, "difference", difference), pair$g, pair$h)
      pair$distinct * rest_deviances(pair, prior, links$rests)
    }, links$rests)
  }))
  chances <- proportions(exp((min(deviances) - deviances) / 2))
  list(sum(rowSums(chances) * links$rests), sum(colSums(chances) * difference_shares))
}

# Minus twice the log of a pair's marginal likelihood, at each of the `rests`.
rest_deviances <- function(pair, prior, rests) {
  svd <- svd(t(t(pair$x) * diag(prior$root)), nv = 0)
  z <- pair$z - pair$x %*% c(prior$mean)
  along <- drop(crossprod(svd$u, z))
  apart <- sum((z - svd$u %*% along)^2)
  vapply(1 + rests * pair$rest, function(noise) {
    sum(log(svd$d^2 + noise) + along^2 / (svd$d^2 + noise)) +
      (length(z) - length(along)) * log(noise) + apart / noise
  }, 0)
}

# The `keys` and the `maps` of all pairs that bridges connect. A map is carried along the tree of
# the thickest links, and then meets the pair's own bridges. Resistances add along the way.
network_maps <- function(links, evidence, network) {
  groups <- network$groups
  size <- length(groups)
  bridges <- maps <- matrix(list(), size, size)
  for (pair in evidence) bridges[[match(pair$g, groups), match(pair$h, groups)]] <- pair
  direct <- function(a, b) updated_map(prior_map(links, groups[a], groups[b]), bridges[[a, b]])
  resistance <- 1 / network$thickness
  tree <- thickest_tree(network$thickness)
  for (b in tree$order[tree$parent[tree$order] > 0]) {
    k <- tree$parent[b]
    out <- direct(k, b)
    back <- direct(b, k)
    maps[[k, b]] <- map_given_inverse(links, out, back, groups[k], groups[b])
    maps[[b, k]] <- map_given_inverse(links, back, out, groups[b], groups[k])
    for (a in setdiff(which(lengths(maps[, k]) > 0), b)) {
      for (ends in list(c(a, b), c(b, a))) {
        chain <- chained_map(
          links, maps[[ends[1], k]], maps[[k, ends[2]]], groups[ends[1]], groups[k], groups[ends[2]]
        )
        maps[[ends[1], ends[2]]] <- updated_map(chain, bridges[[ends[1], ends[2]]])
      }
      through <- resistance[a, k] + resistance[k, b]
      resistance[a, b] <- resistance[b, a] <- min(resistance[a, b], through)
    }
  }
  found <- which(matrix(lengths(maps) > 0, size), arr.ind = TRUE)
  # The fit's own prediction takes over as a link nears the thickness at which it is not seen.
  weights <- pmin(pmax(2 * (1 - 1 / resistance[found]), 0), 1)
  list(
    keys = pair_keys(groups[found[, 1]], groups[found[, 2]], length(links$level)),
    maps = Map(function(map, weight) c(map, weight = weight), maps[found], weights)
  )
}

# Prim's forest: the `order` in which the nodes join, and each one's `parent`, or 0 for a root.
thickest_tree <- function(thickness) {
  order <- integer()
  parent <- integer(nrow(thickness))
  best <- double(nrow(thickness))
  for (step in seq_along(best)) {
    node <- which.max(replace(best, order, -1))
    order <- c(order, node)
    closer <- setdiff(which(thickness[node, ] > best), order)
    parent[closer] <- node
    best[closer] <- thickness[node, closer]
  }
  list(order = order, parent = parent)
}

# A label for each group, which it shares with those to which the maps both ways are mostly known.
# So is one whose error is small beside the variance of the `noise`.
known_together <- function(links, noise) {
  count <- length(links$level)
  g <- (links$keys - 1) %/% count + 1
  h <- (links$keys - 1) %% count + 1
  known <- vapply(seq_along(g), function(k) {
    map <- links$maps[[k]]
    map$weight < 1 || sum(map$root^2) < max(sum(prior_map(links, g[k], h[k])$root^2), noise) / 4
  }, TRUE)
  labels <- seq_len(count)
  for (k in which(known & known[match(pair_keys(h, g, count), links$keys)])) {
    labels[labels == labels[h[k]]] <- labels[g[k]]
  }
  match(labels, unique(labels))
}
