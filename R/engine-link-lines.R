# Finding each group's block of the fitted matrix, as R/posterior-link-maps.R describes it.

# The posterior with the two tables, and with `links` that have no maps yet.
with_link_lines <- function(fit, groups, most) {
  posterior <- fit$posterior
  centred <- !isTRUE(engine_of(fit)$nonnegative)
  members <- lapply(groups, function(group) split(which(group > 0), group[group > 0]))
  blocks <- unname(Map(function(rows, cols) {
    group_block(posterior, list(rows = rows, cols = cols), centred, most, fit$control)
  }, members[[1]], members[[2]]))
  strengths <- pluck(blocks, "strengths")
  for (k in 1:2) {
    side <- c("rows", "cols")[k]
    table <- empty_link_table(slot_counts(posterior)[k], max(lengths(strengths)))
    for (g in seq_along(blocks)) {
      lines <- link_lines(g, blocks[[g]][[side]], strengths[[g]])
      table[seq_len(nrow(lines)), members[[k]][[g]]] <- lines
    }
    posterior$modes[[k]]$link <- table
  }
  numbers <- function(name) unlist(pluck(blocks, name))
  links <- list(
    centred = centred, strengths = strengths, energy = vapply(strengths, function(d) sum(d^2), 0),
    level = numbers("level"),
    row_spread = numbers("row_spread"), col_spread = numbers("col_spread"),
    row_slopes = pluck(blocks, "row_slopes"), col_slopes = pluck(blocks, "col_slopes"),
    difference = mean(difference_shares),
    keys = double(), maps = list()
  )
  links$level_variance <- level_variance(links$level)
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

group_block <- function(posterior, members, centred, most, control) {
  parts <- block_parts(posterior, members, centred)
  variances <- split_variances(posterior, members, control)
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
    row_slopes = chance_slopes(sides$rows, svd$d[kept], length(members$cols)),
    col_slopes = chance_slopes(sides$cols, svd$d[kept], length(members$rows))
  ))
}

# The mean of a few `others` is not quite typical, which passes some of the scores off as offsets.
# This gives the slopes on the scores that take them back, unless they are well beyond chance.
chance_slopes <- function(side, strengths, others) {
  slopes <- colMeans(side$scores * side$offset)
  -slopes * min(1, 2 * sum(strengths^2) / others / max(sum(slopes^2), 1e-300))
}

# The block's mean `level`, and each side's `offset` from it and its remaining `factors`.
block_parts <- function(posterior, members, centred) {
  sides <- Map(function(side, slots) {
    factors <- side$factors[, slots, drop = FALSE]
    own <- if (is.null(side$offsets)) 0 else colMeans(side$offsets[, slots, drop = FALSE])
    list(factors = factors, own = own, centre = centred * rowMeans(factors))
  }, stats::setNames(posterior$modes, c("rows", "cols")), members)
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
split_variances <- function(posterior, members, control) {
  means <- lapply(1:2, function(k) {
    others <- members[[3 - k]][evenly(length(members[[3 - k]]), 16)]
    slots <- list(rep(members[[k]], length(others)), rep(others, each = length(members[[k]])))
    slots <- list(index = slots[c(k, 3 - k)])
    sds <- cpp_summarise_cells(posterior, slots, 2, 0, control)[, 2]
    rowMeans(matrix(sds^2, ncol = length(others)))
  })
  lapply(stats::setNames(means, c("rows", "cols")), function(m) pmax(m - mean(m) / 2, m / 4))
}

# The posterior of a projection, whose rows are in the given `groups` of its `parent`.
with_new_link_rows <- function(fit, parent, groups) {
  posterior <- fit$posterior
  links <- posterior$links <- parent$links
  cols <- posterior$modes[[2]]$link <- parent$modes[[2]]$link
  table <- empty_link_table(ncol(posterior$modes[[1]]$factors), nrow(cols) - length(link_fields))
  for (g in setdiff(groups, 0)) {
    members <- list(rows = which(groups == g), cols = which(cols["group", ] == g))
    lines <- new_link_rows(posterior, members, g, present_control(fit))
    lines <- link_lines(g, lines, links$strengths[[g]])
    table[seq_len(nrow(lines)), members$rows] <- lines
  }
  posterior$modes[[1]]$link <- table
  posterior
}

# A row's scores are the slopes of its fitted values on those of its group's columns.
new_link_rows <- function(posterior, members, g, control) {
  links <- posterior$links
  strengths <- links$strengths[[g]]
  y <- t(link_scores(posterior$modes[[2]]$link, members$cols, length(strengths)))
  parts <- block_parts(posterior, members, FALSE)
  slopes <- crossprod(parts$rows$factors, parts$cols$factors %*% y) / posterior$draws / nrow(y)
  if (links$centred) {
    own <- parts$cols$offset - posterior$modes[[2]]$link["offset", members$cols]
    slopes <- sweep(slopes, 2, colMeans(y * own), `+`)
  }
  last <- slopes[, ncol(y)]
  list(
    scores = sweep(slopes[, -ncol(y), drop = FALSE], 2, strengths, `/`),
    offset = if (links$centred) last + parts$rows$offset + parts$level - links$level[g] else 0,
    anchor = if (links$centred || links$level[g] == 0) 1 else last / links$level[g],
    variance = split_variances(posterior, members, control)$rows
  )
}
