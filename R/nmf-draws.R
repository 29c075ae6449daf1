# Draws of the factors of an NMF, aligned, and on the scale of qb_factors().

# A row for each draw, and a column for each pair of a slot and a component.
entry_draws <- function(posterior, parts, factor, slots, components) {
  rank <- factor_count(posterior)
  units <- if (factor == "u") posterior$scale / parts$size else parts$size
  table <- posterior[[if (factor == "u") "rows" else "cols"]]$factors
  firsts <- parts$order[components] + (slots - 1) * as.double(nrow(table))
  places <- outer((seq_len(posterior$draws) - 1) * rank, firsts, `+`)
  matrix(table[c(places)], posterior$draws) * rep(units[components], each = posterior$draws)
}

entry_names <- function(data, factor, slots, components) {
  labels <- used_labels(data$axes[[if (factor == "u") 1 else 2]])
  sprintf("%s[%s,%d]", factor, labels[slots], components)
}

factor_draws <- function(fit, ndraws) {
  if (!inherits(fit, "qb_nmf")) {
    abort("Only {.fn qb_nmf} has draws of factors: any rotation of a completion's fits as well.")
  }
  posterior <- fit$posterior
  if (inherits(posterior, "qb_point")) refuse_point()
  if (qb_rank(fit) == 0) abort("The rank is 0, so there are no factors to draw.")
  check_memory(
    5 * (ndraws %||% natural_draws(posterior)) * sum(used_sizes(fit$data), 2) * qb_rank(fit),
    "Drawing the factors", "Lower `ndraws`, or use confint()"
  )
  for (side in c("rows", "cols")) {
    posterior[[side]]$covariance <- posterior[[side]]$marginal %||% posterior[[side]]$covariance
  }
  drawn <- draw_factors(posterior, picked_draws(posterior, ndraws), present_control(fit))
  draws <- lapply(c("u", "v"), function(factor) {
    at <- arrayInd(seq_along(fit$components[[factor]]), dim(fit$components[[factor]]))
    values <- entry_draws(drawn, fit$components, factor, at[, 1], at[, 2])
    `colnames<-`(values, entry_names(fit$data, factor, at[, 1], at[, 2]))
  })
  do.call(cbind, c(if (has_sigma(posterior)) list(sigma = drawn$scale * drawn$noise$draws), draws))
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
      slots <- evenly(nrow(parts[[factor]]), 2000)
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
