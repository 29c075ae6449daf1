# From the core's blocks to the posterior of an ordered model.

# A table of the core's lines as one of slots.
by_slot <- function(table, ranks) {
  if (is.null(ranks)) table else cbind(table[, ranks, drop = FALSE], double(nrow(table)))
}

# The `modes` and `slopes` of the core's list of tables.
block_modes <- function(tables, problem) {
  count <- length(problem$sizes)
  modes <- lapply(seq_len(count), function(k) {
    own <- lapply(tables[c(k, count + k)], by_slot, problem$ranks[[k]])
    list(factors = own[[1]], offsets = if (problem$offsets) own[[2]], covariance = NULL)
  })
  list(modes = modes, slopes = tables[[2 * count + 1]])
}

# The posterior at the means, as R/posterior-order.R describes it.
ordered_posterior <- function(state, problem, sites) {
  arrays <- c(block_modes(pluck(state$blocks, "means"), problem), draws = 1L)
  count <- length(problem$sizes)
  for (k in seq_len(count)) {
    levels <- lapply(state$levels[[k]], \(own) by_slot(t(own), problem$ranks[[k]]))
    arrays$modes[[k]]$weights <- 1 / replace(levels$variances, levels$variances == 0, 1)
    arrays$modes[[k]]$freedom <- levels$freedom
  }
  lines <- lapply(problem$axes + 1, function(k) {
    part <- function(block) {
      list(kernel = learnt_kernel(problem$priors[[k]], block$logs), strengths = block$strengths)
    }
    list(
      ticks = problem$priors[[k]]$positions, slots = order(problem$ranks[[k]]),
      factors = part(state$blocks[[k]]), offsets = part(state$blocks[[count + k]])
    )
  })
  kernel <- learnt_kernel(problem$kernel, state$logs)
  arrays$order <- list(
    modes = problem$axes + 1L, kernel = kernel, lines = lines, slots = problem$slots,
    sites = problem$sites, values = problem$values, level = sites$level %||% 0
  )
  sigma <- if (is.null(sites)) sqrt(nugget_of(kernel)) else sites$sigma
  arrays$nuisance <- if (length(sites$nuisance) > 0) list(mean = sites$nuisance)
  noise <- if (is.null(sigma)) list() else list(sigma = sigma)
  new_factor_posterior(arrays, "qb_ordered", problem$units$centre, problem$units$scale, noise)
}

with_deviations <- function(posterior, tables, count, problem) {
  posterior$order$deviations <- c(block_modes(tables, problem), draws = count)
  posterior
}
