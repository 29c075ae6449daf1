# Samples `y` under gamma priors with the given `shapes`, whose means are 1.5.
sample_counts <- function(y, family, alpha, size, known, shapes, control, kept) {
  settings <- list(rank = 2L, alpha = alpha, family = choose_engine("qb_nmf", 2, family)$family)
  problem <- intensity_problem(quietly(grid_data(y, control)), "gibbs", settings, known)
  problem$input[c("row_sizes", "col_sizes")] <- lapply(dim(y), rep, x = 1)
  problem$model[c("known", "learnt", "quadratic")] <- list(known, FALSE, 1 / size)
  problem$model$priors <- rep(list(list(levels = c(1.5, 1.5), shapes = shapes)), 2)
  plan <- function(rank) list(watched = cells_of(1L, 1L), kept = kept)
  sample_job(problem, resolve_control(control), inner_control(control, 2, 0), plan)$posterior
}

# A likelihood to the power alpha is that of alpha y, with the mean and the size times alpha.
count_calibration <- function(family, size, alpha, told = alpha) {
  control <- qb_control(1, iterations = 450, warmup = 60, chains = 1, progress = FALSE)
  function() {
    truth <- tcrossprod(matrix(rgamma(8, 2, 2 / 1.5), 4), matrix(rgamma(6, 2, 2 / 1.5), 3))
    means <- alpha * truth
    y <- if (is.finite(size)) rnbinom(12, alpha * size, mu = means) else rpois(12, means)
    y <- replace(matrix(y / alpha, 4), 3, NA)
    posterior <- sample_counts(y, family, told, size, matrix(0, 3, 0), c(2, 2), control, 39L)
    cells <- rbind(c(truth), cpp_draw_cells(posterior, indexed(all_cells(y)), control))
    cbind(cells[, c(1, 3)], rowSums(cells), colSums((t(cells) - c(y))^2, na.rm = TRUE))
  }
}

for (family in c("poisson", "negative_binomial")) {
  size <- if (family == "poisson") Inf else 3

  test_that(paste("the sampler of", family, "is calibrated, at an alpha below 1 too"), {
    withr::local_seed(1)
    for (alpha in c(1, 0.4)) {
      expect_gt(min(calibration_p_values(count_calibration(family, size, alpha), 250)), 2e-4)
    }
    expect_lt(min(calibration_p_values(count_calibration(family, size, 0.25, 1), 250)), 1e-5)
  })

  test_that(paste("the sampler of", family, "agrees with quadrature where alpha y is a fraction"), {
    known <- cbind(c(1, 0.2, 2), c(0.3, 1.5, 1))
    y <- t(c(3, 0, 7.5))
    grid <- as.matrix(expand.grid(rep(list(seq(0.02, 20, 0.04)), 2)))
    means <- tcrossprod(known, grid)
    logs <- c(y) * log(means) - if (is.finite(size)) (c(y) + size) * log(size + means) else means
    mass <- exp(0.37 * colSums(logs)) * dgamma(grid[, 1], 2, 2 / 1.5) * dgamma(grid[, 2], 3, 2)
    control <- qb_control(1, 1, iterations = 40100, warmup = 100, chains = 1, progress = FALSE)
    posterior <- sample_counts(y, family, 0.37, size, known, c(2, 3), control, 40000L)
    draws <- matrix(posterior$modes[[1]]$factors[, 1], 2)
    expect_close(rowMeans(draws), colSums(grid * mass) / sum(mass), 0.02)
    expect_close(rowMeans(draws^2), colSums(grid^2 * mass) / sum(mass), 0.04)
  })
}

test_that("the sampler's intervals on the factors cover, where VB's prior would widen the cone", {
  withr::local_seed(1)
  coverage <- replicate(3, {
    u <- 7 * matrix(rgamma(450, 0.3, 0.3), 150)
    v <- matrix(rgamma(90, 2, 2), 30)
    y <- matrix(rpois(4500, tcrossprod(u, v)), 150)
    control <- qb_control(iterations = 600, chains = 2, progress = FALSE)
    fit <- suppressWarnings(qb_nmf(y, "gibbs", rank = 3, family = "poisson", control = control))
    factor_coverage(fit, u, v)
  })
  expect_close(rowMeans(coverage), c(0.9, 0.9), 0.12, 1)
})
