# A low-rank matrix that is observed in blocks along its diagonal. Each block is joined to the next
# by some `cells`, and by some whole `rows`. `across` marks the hidden cells between blocks.
linked_blocks <- function(sizes = c(40, 40), rank = 2, cells = 0, rows = 0, draw = stats::rnorm,
                          shifts = 0 * sizes, seed = 1) {
  withr::local_seed(seed)
  group <- rep(seq_along(sizes), sizes)
  factors <- function() matrix(draw(sum(sizes) * rank), sum(sizes))
  truth <- tcrossprod(factors(), factors()) + shifts[group]
  noisy <- truth + stats::rnorm(length(truth), sd = 0.1)
  seen <- outer(group, group, `==`)
  for (g in seq_along(sizes)[-1]) {
    between <- outer(group == g - 1, group == g)
    seen[sample(which(between | t(between)))[seq_len(cells)]] <- TRUE
    seen[which(group == g - 1)[seq_len(rows)], group == g] <- TRUE
  }
  list(y = replace(noisy, !seen, NA), noisy = noisy, truth = truth, across = !seen, group = group)
}

# A thin link warns of itself, and slows convergence, which warns too.
hushed <- function(code) suppressMessages(suppressWarnings(code, "qb_warning"))

band_across <- function(fit, data, interval = "credible", ...) {
  hushed(predict(fit, which(data$across, TRUE), interval = interval, level = 0.9, ...))
}

share_covered <- function(band, values) mean(band$lwr <= values & values <= band$upr)

root_mean_square <- function(values) sqrt(mean(values^2))
