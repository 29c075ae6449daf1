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

# A column of scores for each of the `slots`, which are all in a group with `count` strengths.
link_scores <- function(table, slots, count) {
  table[c(length(link_fields) + seq_len(count), length(link_fields)), slots, drop = FALSE]
}

pair_keys <- function(g, h, count) (g - 1) * as.double(count) + h

# Normal laws of the map between the scores of one group's rows and another's columns. A law has the
# `mean`, as a matrix, and a `root` of the covariance of its entries.

# For rows of the groups `g` and columns of the groups `h`: the prior's `mean` level, and the
# variance that it gives to each part of a cell. An unknown rotation keeps the size of the
# components' `product`, and averages it to 0.
link_sizes <- function(links, g, h) {
  average <- function(values) (values[g] + values[h]) / 2
  gap <- function(values) (values[g] - values[h])^2
  product <- average(links$energy)
  offsets <- average(links$row_spread^2 + links$col_spread^2)
  list(
    mean = average(links$level), product = product, total = product + offsets,
    rows = links$difference * product + gap(links$row_spread),
    cols = links$difference * product + gap(links$col_spread),
    level = links$level_variance + gap(links$level) / 4 +
      links$difference * (offsets + links$difference * product)
  )
}

prior_map <- function(links, g, h) {
  sizes <- link_sizes(links, g, h)
  shares <- lapply(links$strengths[c(g, h)], proportions)
  variances <- rbind(
    cbind(sizes$product * outer(shares[[1]], shares[[2]]), sizes$rows * shares[[1]]),
    c(sizes$cols * shares[[2]], sizes$level)
  )
  sds <- sqrt(pmax(c(variances), 1e-12 * max(variances), 1e-30))
  mean <- 0 * variances
  mean[, ncol(mean)] <- c(links$row_slopes[[g]], 0)
  mean[nrow(mean), ] <- c(links$col_slopes[[h]], sizes$mean)
  list(mean = mean, root = diag(sds, length(sds)))
}
