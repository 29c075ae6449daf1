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
  slots <- full_slots(fit$data)
  pairs <- utils::combn(length(slots$index), 2, simplify = FALSE)
  splits <- Filter(Negate(is.null), lapply(pairs, mode_split, fit, slots))
  if (length(splits) == 0) {
    return(fit)
  }
  sites <- cell_sites(fit, slots, fit$data$value)
  links <- tensor_link_prior(fit, splits, slots, sites$value)
  at <- crossing_places(links, slots)
  if (length(at) > 0) {
    links <- learnt_tensor_links(fit, links, cells_at(slots, at), lapply(sites, `[`, at))
    # Once the slices have a few bridges each, they vouch for any component.
    links$astray <- astray_share(links, cells_at(slots, -at), stats::median(sites$variance)) *
      exp(-(length(at) / sum(used_sizes(fit$data)) / 2)^2)
  }
  fit$posterior$links <- links
  fit
}

# A move is one number for each component, so one slice can carry it.
mode_split <- function(modes, fit, slots) {
  sizes <- used_sizes(fit$data)[modes]
  cells <- list(index = slots$index[modes], rows = sizes[[1]], cols = sizes[[2]])
  groups <- cpp_link_groups(cells, thick_link(0L), fit$control)
  if (max(groups) < 2) {
    return(NULL)
  }
  split <- list(modes = modes, groups = lapply(unname(split(groups, rep(1:2, sizes))), c, 0L))
  ends <- split_ends(split, slots)
  c(split, list(touch = unique(c(ends$g[ends$apart], ends$h[ends$apart]))))
}

tensor_link_prior <- function(fit, splits, slots, values) {
  means <- lapply(seq_along(slots$index), factor_means, posterior = fit$posterior)
  sample <- cells_at(slots, evenly(length(values), 5000))
  energies <- colMeans(component_terms(means, sample)^2)
  moments <- factor_summary(fit$posterior, sample, 2, fit$control)
  touched <- sum(lengths(pluck(splits, "touch")))
  kept <- utils::head(order(-energies), max(1, most_tensor_moves %/% max(touched, 1) - 1))
  level_variances <- vapply(splits, function(split) {
    groups <- split_ends(split, slots)$g
    level_variance(tapply(values[groups > 0], groups[groups > 0], mean))
  }, 0)
  total <- max(stats::var(moments[, 1]), sum(energies), 1e-12)
  error <- mean(moments[, 2]^2)
  # A cell's two groups each bring half of its variance.
  sds <- sqrt(c(rep(1, length(kept)), max(level_variances) + mean(difference_shares) * total) / 2)
  spreads <- rep(sds, touched)
  rests <- rest_grid(error, total)
  list(
    splits = splits, energy = sum(energies), total = total, sds = sds,
    factors = lapply(means, function(mode) {
      rbind(mode, colMeans(mode))[, kept, drop = FALSE]
    }),
    moves = list(mean = 0 * spreads, root = diag(spreads, length(spreads))),
    rests = rests, rest = mean(rests), astray = 0
  )
}

learnt_tensor_links <- function(fit, links, slots, sites) {
  moments <- factor_summary(fit$posterior, slots, 2, fit$control)
  # All the bridges of one slice share its error.
  sharing <- Reduce(`+`, lapply(slots$index, function(at) tabulate(at)[at])) / length(slots$index)
  sds <- sqrt(sites$variance + moments[, 2]^2 * pmax(sharing / length(links$sds), 1))
  evidence <- list(
    x = tensor_link_design(links, slots)$x / sds, z = (sites$value - moments[, 1]) / sds,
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
  slots <- cells_at(slots, evenly(cell_count(slots), 20000))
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
