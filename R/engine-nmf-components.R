# The components of an NMF fit. `order` gives each one's place in the posterior, and `size` what
# the posterior's column of v is multiplied by.

nmf_components <- function(posterior, problem) {
  u <- factor_means(posterior, 1)
  v <- factor_means(posterior, 2)
  strength <- sqrt(colSums(u^2) * colSums(v^2) / nrow(u) / nrow(v))
  order <- problem$order %||% order(strength, decreasing = TRUE)
  totals <- colSums(u) * colSums(v)
  known <- seq_len(ncol(problem$known))
  size <- replace(rep(1, ncol(v)), known, problem$sizes)
  v[, known] <- problem$known
  names <- replace(character(ncol(v)), known, colnames(problem$known) %||% "")[order]
  unnamed <- names %in% c("", NA)
  list(
    factors = list(
      u = (u * rep(posterior$scale / size, each = nrow(u)))[, order, drop = FALSE],
      v = v[, order, drop = FALSE]
    ),
    strength = strength[order] * posterior$scale,
    share = shares_of(totals, sum(totals))[order],
    names = replace(names, unnamed, sprintf("component_%d", which(unnamed))),
    order = order, size = size[order], known = order %in% known
  )
}

# A row for each draw, and a column for each pair of a slot and a component.
entry_draws <- function(posterior, parts, factor, slots, components) {
  rank <- factor_count(posterior)
  units <- if (factor == "u") posterior$scale / parts$size else parts$size
  table <- posterior$modes[[if (factor == "u") 1 else 2]]$factors
  firsts <- parts$order[components] + (slots - 1) * as.double(nrow(table))
  places <- outer((seq_len(posterior$draws) - 1) * rank, firsts, `+`)
  matrix(table[c(places)], posterior$draws) * rep(units[components], each = posterior$draws)
}

entry_names <- function(data, factor, slots, components) {
  labels <- used_labels(data$axes[[if (factor == "u") 1 else 2]])
  sprintf("%s[%s,%s]", factor, labels[slots], as.character(components))
}

# Cells settle long before the factors do. So a sampler also watches, for its strongest components,
# the total of the loadings and the entry of v that varies most.
watched_factors <- function(result, data) {
  posterior <- result$posterior
  parts <- result$components
  if (posterior$draws < 20 * result$control$chains) {
    return(list())
  }
  watched <- lapply(utils::head(seq_along(parts$order), 8), function(k) {
    draws <- function(factor) {
      slots <- evenly(nrow(parts$factors[[factor]]), 2000)
      values <- entry_draws(posterior, parts, factor, slots, rep(k, length(slots)))
      `colnames<-`(values, entry_names(data, factor, slots, k))
    }
    v <- draws("v")
    loosest <- which.max(colMeans(v^2) - colMeans(v)^2)
    stats::setNames(
      list(rowSums(draws("u")), v[, loosest]), c(sprintf("total[%d]", k), colnames(v)[loosest])
    )[seq_len(2 - parts$known[k])]
  })
  do.call(c, watched)
}

# `v` with zeros for each component that is empty, or a copy of a stronger one. Those come out alike
# in every fold, which is no sign of stability.
without_spares <- function(fit) {
  parts <- fit$components
  copies <- lapply(parts$factors, function(factor) {
    alike <- suppressWarnings(stats::cor(factor)) > 0.98
    colSums(alike & upper.tri(alike), na.rm = TRUE) > 0
  })
  spare <- copies$u | copies$v | parts$share < 0.01 / length(parts$share)
  list(t(t(parts$factors$v) * !spare))
}
