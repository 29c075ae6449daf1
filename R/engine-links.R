# Groups of rows and columns that the observations tie together thinly, or not at all.
#
# Each group's factors can be rotated, rescaled and shifted without changing its own fit. A
# variational fit or a short chain sees one such map between two groups, and is sure of it. So the
# cells between groups have a model of their own, which is fitted afterwards:
#
#   cell = row's offset + column's offset + x' N y
#
# `x` and `y` are the lines' scores within their own groups (R/engine-link-lines.R), and the map `N`
# has a normal posterior for each pair of groups (R/engine-link-maps.R), given the cells that cross
# (R/engine-link-bridges.R). R/posterior-links.R predicts and draws from it. The posterior then has
# `links`, and each side a table, `link`. An axis has `groups` if some maps stay mostly unknown, for
# the warnings: one for each used slot, where 0 stands for none.

# A link is thin until its cells are a `share` of those within the smaller group, or as many as
# those of some `lines`. By then the map adds about an eighth to a cell's variance.
thick_link <- function(rank) list(unknowns = rank + 1L, share = 0.4, lines = 4L * (rank + 1L))

with_groups <- function(fit) {
  data <- fit$data
  if (length(data$axes) > 2) {
    return(with_tensor_links(fit))
  }
  sizes <- used_sizes(data) - vapply(data$axes, function(axis) sum(axis$counts == 0), 0)
  if (on_workers(data) || is_grid(data) && data$count > 0.95 * prod(sizes)) {
    return(fit)
  }
  cells <- observed_cells(data)
  slots <- cell_slots(data, cells)
  thick <- thick_link(factor_rank(fit))
  groups <- cpp_link_groups(c(slots, rows = sizes[1], cols = sizes[2]), thick, fit$control)
  if (max(groups) < 2) {
    return(fit)
  }
  groups <- unname(split(groups, rep(1:2, sizes)))
  network <- link_network(slots, groups, thick)
  fit$posterior <- with_link_lines(fit, groups, most_link_scores(network))
  fit$posterior <- with_unbent_lines(fit, cells, network$crossing)
  if (length(network$crossing) > 0) {
    fit$posterior$links <- learnt_links(fit, cells_at(cells, network$crossing), network)
  }
  with_open_groups(fit, groups)
}

# Joins the groups whose maps are known, and warns of the rest.
with_open_groups <- function(fit, groups) {
  joined <- known_together(fit$posterior$links, (fit$posterior$noise$sigma %||% 0)^2)
  if (max(joined) < 2) {
    return(fit)
  }
  for (k in 1:2) fit$data$axes[[k]]$groups <- c(0L, joined)[groups[[k]] + 1L]
  fit$data$axes[[2]]$widened <- TRUE
  warn(
    "The data fall into {max(joined)} groups that share few or no rows and columns.",
    "For example, rows {.val {unlinked_pair(fit$data$axes[[1]])}} are in different groups.",
    unlinked_advice(fit$data),
    class = "qb_unlinked"
  )
  fit
}

# A new row belongs to a group if most of its columns do.
with_parent_groups <- function(fit, parent) {
  data <- fit$data
  if (is.null(data$axes[[2]]$groups) && is.null(parent$links)) {
    return(fit)
  }
  cells <- observed_cells(data)
  slots <- cell_slots(data, cells)
  rows <- factor(slots$index[[1]], seq_len(used_sizes(data)[1]))
  shared <- function(groups) {
    most <- function(groups) if (any(groups > 0)) which.max(tabulate(groups)) else 0L
    unname(vapply(split(groups[slots$index[[2]]], rows), most, 0L))
  }
  if (!is.null(data$axes[[2]]$groups)) fit$data$axes[[1]]$groups <- shared(data$axes[[2]]$groups)
  if (!is.null(parent$links)) {
    fit$posterior <- with_new_link_rows(fit, parent, shared(parent$modes[[2]]$link["group", ]))
    fit$posterior <- with_unbent_lines(fit, cells, linked_places(fit$posterior, slots), axes = 1)
  }
  fit
}

unlinked_pair <- function(axis) used_labels(axis)[!duplicated(axis$groups) & axis$groups > 0][1:2]
