# Each group's block of the fitted matrix, in coordinates of its own that no rotation changes:
#
#   block = row's offset + column's offset + x' diag(strengths, level) y
#
# A line's scores, `x` or `y`, are orthonormal over its group, and end with the `anchor`. That is 1
# in a completion. An NMF has no offsets, and its anchor is the block's leading singular vector. A
# side's table `link` has a column for each slot, and the rows `link_fields` and then the scores.
# `variance` is the line's share of a cell's posterior variance within the group, and `size` the
# mean square of its scores, weighted by their strengths.

link_fields <- c("group", "offset", "variance", "size", "anchor")

# The posterior with the two tables, and with `links` that have no maps yet.
with_link_lines <- function(fit, groups, most) {
  posterior <- fit$posterior
  centred <- !inherits(fit, "qb_nmf")
  members <- lapply(groups, function(group) split(which(group > 0), group[group > 0]))
  blocks <- unname(Map(function(rows, cols) {
    group_block(posterior, list(rows = rows, cols = cols), centred, most, fit$control)
  }, members[[1]], members[[2]]))
  strengths <- pluck(blocks, "strengths")
  for (k in 1:2) {
    side <- c("rows", "cols")[k]
    table <- empty_link_table(ncol(posterior[[side]]$factors), max(lengths(strengths)))
    for (g in seq_along(blocks)) {
      lines <- link_lines(g, blocks[[g]][[side]], strengths[[g]])
      table[seq_len(nrow(lines)), members[[k]][[g]]] <- lines
    }
    posterior[[side]]$link <- table
  }
  numbers <- function(name) unlist(pluck(blocks, name))
  links <- list(
    centred = centred, strengths = strengths, energy = vapply(strengths, function(d) sum(d^2), 0),
    level = numbers("level"),
    row_spread = numbers("row_spread"), col_spread = numbers("col_spread"),
    row_pull = pluck(blocks, "row_pull"), col_pull = pluck(blocks, "col_pull"),
    difference = mean(difference_shares),
    keys = double(), maps = list()
  )
  links$level_doubt <- level_doubt(links$level)
  total <- mean(link_sizes(links, seq_along(blocks), seq_along(blocks))$total)
  links$rests <- rest_grid(mean(numbers("error")), total)
  posterior$links <- c(links, rest = mean(links$rests))
  posterior
}

empty_link_table <- function(slots, scores) {
  names <- c(link_fields, character(scores))
  matrix(0, length(names), slots, dimnames = list(names, NULL))
}

link_lines <- function(group, lines, strengths) {
  size <- colSums(t(lines$scores^2) * proportions(strengths))
  rbind(group, lines$offset, lines$variance, size, lines$anchor, t(lines$scores))
}

# A column of scores for each of the `slots`, which are all in a group with `count` strengths.
link_scores <- function(table, slots, count) {
  table[c(length(link_fields) + seq_len(count), length(link_fields)), slots, drop = FALSE]
}

group_block <- function(posterior, members, centred, most, control) {
  parts <- block_parts(posterior, members, centred)
  variances <- line_doubts(posterior, members, control)
  rank <- factor_count(posterior)
  svd <- block_svd(parts$rows$factors, parts$cols$factors, rank, posterior$draws)
  # A component that is no larger than its own error would only carry noise between the groups.
  least <- max(2 * mean(variances$rows) / (rank + 1), 1e-12 * svd$d^2)
  anchor <- !centred && isTRUE(svd$d[1] > 0)
  others <- setdiff(seq_along(svd$d), if (anchor) 1)
  kept <- utils::head(others[svd$d[others]^2 > least], most)
  lost <- sum(svd$d[setdiff(others, kept)]^2)
  level <- if (anchor) svd$d[1] else parts$level
  sides <- Map(function(vectors, part, variance) {
    list(
      scores = vectors[, kept, drop = FALSE], offset = part$offset, variance = variance + lost / 2,
      anchor = if (anchor) abs(vectors[, 1]) else rep(1, nrow(vectors))
    )
  }, list(rows = svd$u, cols = svd$v), parts[c("rows", "cols")], variances)
  spread <- function(side) sqrt(mean((side$offset + level * (side$anchor - mean(side$anchor)))^2))
  c(sides, list(
    strengths = svd$d[kept], level = level,
    error = mean(sides$rows$variance) + mean(sides$cols$variance),
    row_spread = spread(sides$rows), col_spread = spread(sides$cols),
    row_pull = chance_pull(sides$rows, svd$d[kept], length(members$cols)),
    col_pull = chance_pull(sides$cols, svd$d[kept], length(members$rows))
  ))
}

# The mean of a few `others` is not quite typical, which passes some of the scores off as offsets.
# This gives the slopes on the scores that take them back, unless they are well beyond chance.
chance_pull <- function(side, strengths, others) {
  slopes <- colMeans(side$scores * side$offset)
  -slopes * min(1, 2 * sum(strengths^2) / others / max(sum(slopes^2), 1e-300))
}

# The block's mean `level`, and each side's `offset` from it and its remaining `factors`.
block_parts <- function(posterior, members, centred) {
  sides <- Map(function(side, slots) {
    factors <- side$factors[, slots, drop = FALSE]
    own <- if (is.null(side$offsets)) 0 else colMeans(side$offsets[, slots, drop = FALSE])
    list(factors = factors, own = own, centre = centred * rowMeans(factors))
  }, posterior[c("rows", "cols")], members)
  parts <- Map(function(side, other) {
    factors <- side$factors - side$centre
    offset <- side$own - mean(side$own) + colSums(factors * other$centre) / posterior$draws
    list(factors = factors, offset = offset)
  }, sides, rev(sides))
  product <- sum(sides$rows$centre * sides$cols$centre) / posterior$draws
  c(parts, level = mean(sides$rows$own) + mean(sides$cols$own) + product)
}

# Of crossprod(u, v) / draws, whose vectors are scaled to a mean square of 1. A few draws of the
# factors span all that matters of a sampler's mean.
block_svd <- function(u, v, rank, draws) {
  if (rank == 0) {
    return(list(d = double(), u = t(u), v = t(v)))
  }
  picked <- outer(seq_len(rank), (evenly(draws, 3) - 1) * rank, `+`)
  basis <- qr.Q(qr(crossprod(u, tcrossprod(v, v[c(picked), , drop = FALSE])), LAPACK = TRUE))
  svd <- svd(crossprod(u %*% basis, v) / draws)
  list(
    d = svd$d / sqrt(ncol(u)) / sqrt(ncol(v)),
    u = basis %*% svd$u * sqrt(ncol(u)), v = svd$v * sqrt(ncol(v))
  )
}

# Splits the variance of a group's cells between their rows and their columns.
line_doubts <- function(posterior, members, control) {
  means <- lapply(1:2, function(k) {
    others <- members[[3 - k]][evenly(length(members[[3 - k]]), 16)]
    slots <- list(rep(members[[k]], length(others)), rep(others, each = length(members[[k]])))
    slots <- stats::setNames(slots[c(k, 3 - k)], c("row", "col"))
    sds <- cpp_summarise_cells(posterior, slots, 2, 0, control)[, 2]
    rowMeans(matrix(sds^2, ncol = length(others)))
  })
  lapply(stats::setNames(means, c("rows", "cols")), function(m) pmax(m - mean(m) / 2, m / 4))
}

# The posterior of a projection, whose rows are in the given `groups` of its `parent`.
with_new_link_rows <- function(fit, parent, groups) {
  posterior <- fit$posterior
  links <- posterior$links <- parent$links
  cols <- posterior$cols$link <- parent$cols$link
  table <- empty_link_table(ncol(posterior$rows$factors), nrow(cols) - length(link_fields))
  for (g in setdiff(groups, 0)) {
    members <- list(rows = which(groups == g), cols = which(cols["group", ] == g))
    lines <- new_link_rows(posterior, members, g, present_control(fit))
    lines <- link_lines(g, lines, links$strengths[[g]])
    table[seq_len(nrow(lines)), members$rows] <- lines
  }
  posterior$rows$link <- table
  posterior
}

# A row's scores are the slopes of its fitted values on those of its group's columns.
new_link_rows <- function(posterior, members, g, control) {
  links <- posterior$links
  strengths <- links$strengths[[g]]
  y <- t(link_scores(posterior$cols$link, members$cols, length(strengths)))
  parts <- block_parts(posterior, members, FALSE)
  slopes <- crossprod(parts$rows$factors, parts$cols$factors %*% y) / posterior$draws / nrow(y)
  if (links$centred) {
    own <- parts$cols$offset - posterior$cols$link["offset", members$cols]
    slopes <- sweep(slopes, 2, colMeans(y * own), `+`)
  }
  last <- slopes[, ncol(y)]
  list(
    scores = sweep(slopes[, -ncol(y), drop = FALSE], 2, strengths, `/`),
    offset = if (links$centred) last + parts$rows$offset + parts$level - links$level[g] else 0,
    anchor = if (links$centred || links$level[g] == 0) 1 else last / links$level[g],
    variance = line_doubts(posterior, members, control)$rows
  )
}
