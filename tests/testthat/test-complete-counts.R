low_rank_logs <- function(sizes, level) {
  component <- function() Reduce(`%o%`, lapply(sizes, rnorm))
  level + (component() + component()) / 2.5 + rnorm(sizes[1], sd = 0.5)
}

for (sizes in list(c(100, 60), c(25, 20, 12))) {
  for (family in c("poisson", "negative_binomial")) {
    test_that(paste("intervals for", family, "counts on", length(sizes), "modes hold"), {
      truth <- exp(low_rank_logs(sizes, 4))
      counts <- truth
      counts[] <- rnbinom(length(truth), if (family == "poisson") Inf else 5, mu = truth)
      hidden <- array(runif(length(truth)) < 0.2, sizes)
      fit <- quietly(qb_complete(replace(counts, hidden, NA), family = family))
      expect_equal(qb_rank(fit), 2)
      cells <- which(hidden, arr.ind = TRUE)
      covers <- function(interval, values) {
        ends <- predict(fit, cells, interval, 0.9)
        mean(ends$lwr <= values[hidden] & values[hidden] <= ends$upr)
      }
      expect_equal(covers("credible", truth), 0.9, tolerance = 0.055)
      expect_equal(covers("prediction", counts), 0.9, tolerance = 0.055)
      spread <- function(values, means) mean((values - means)^2 / means)
      simulated <- spread(simulate(fit)[[1]], predict(fit))
      expect_equal(simulated / spread(counts, truth), 1, tolerance = 0.25)
    })
  }
}

test_that("a Poisson fit finds the dispersion of counts that come in tens", {
  truth <- exp(low_rank_logs(c(80, 50), 6))
  counts <- array(10 * rpois(4000, truth / 10), dim(truth))
  fit <- qb_complete(counts, family = "poisson")
  expect_equal(qb_rank(fit), 2)
  expect_equal(1 + exp(fit$posterior$nuisance$mean), 10, tolerance = 0.1)
})

test_that("the core's quasi-Poisson loss is half the deviance over the dispersion", {
  y <- c(0, 3, 40)
  at <- function(mean, nuisance) {
    loss <- list(name = "quasipoisson", parameters = list(), nuisance = nuisance)
    cpp_expected_losses(loss, y, cbind(mean, 0), qb_control())
  }
  found <- at(c(1, 2, 3), log(4))
  expect_close(found[, 1], poisson()$dev.resids(y, exp(1:3), 1) / 10 + log(5) / 2, 1e-9)
  expect_close(found[, 2], (at(1:3 + 1e-6, log(4))[, 1] - found[, 1]) / 1e-6, 1e-4)
  slope <- sum(at(c(1, 2, 3), log(4) + 1e-6)[, 1] - found[, 1]) / 1e-6
  expect_close(c(attr(found, "nuisance_slope")), slope, 1e-4)
})

test_that("counts are predicted better than by a Gaussian fit, or by independence", {
  counts <- unclass(crimtab)
  hidden <- runif(length(counts)) < 0.2
  y <- replace(counts, hidden, NA)
  loss <- function(means) sum(poisson()$dev.resids(counts[hidden], pmax(means[hidden], 0.01), 1))
  table <- as.data.frame(as.table(y))
  independent <- suppressWarnings(
    predict(glm(Freq ~ ., poisson(), table), table, type = "response")
  )
  rival <- min(loss(fitted(quietly(qb_complete(y, ordered = FALSE)))), loss(independent))
  for (family in c("poisson", "negative_binomial")) {
    fit <- quietly(qb_complete(y, family = family))
    expect_lt(loss(fitted(fit)), 0.8 * rival)
  }
  filled <- qb_impute(fit)
  expect_identical(filled, round(filled))
  expect_error(qb_complete(counts - 1, family = "poisson"), "a count, at least 0")
})

test_that("a small table keeps its margins", {
  skip_if_not_installed("MASS")
  housing <- MASS::housing
  independent <- fitted(glm(Freq ~ Sat + Infl + Type + Cont, poisson(), housing))
  for (family in c("poisson", "negative_binomial")) {
    fit <- quietly(qb_complete(Freq ~ Sat + Infl + Type + Cont, housing, family = family))
    expect_close(
      tapply(fitted(fit), housing$Type, sum), tapply(independent, housing$Type, sum), 0.15
    )
  }
})

test_that("large, independent counts need no component, and rare ones are predicted as rare", {
  effects <- function() rnorm(4, sd = 1.3)
  truth <- exp(7 + outer(outer(effects(), effects(), `+`), effects(), `+`))
  counts <- array(rnbinom(64, 200, mu = truth), dim(truth))
  fit <- quietly(qb_complete(counts, family = "negative_binomial"))
  expect_equal(quietly(qb_rank(fit)), 0)
  expect_close(fitted(fit), truth, 0.15)
  for (sizes in list(c(40, 25), c(10, 10, 10))) {
    rare <- replace(array(0, sizes), 1, 1)
    expect_lt(mean(fitted(quietly(qb_complete(rare, family = "negative_binomial")))), 0.005)
  }
})

test_that("intervals on low counts hold", {
  covered <- replicate(8, {
    truth <- exp(-2 + outer(rnorm(40, sd = 0.5), rnorm(30, sd = 0.5), `+`))
    fit <- quietly(qb_complete(matrix(rpois(1200, truth), 40), family = "poisson"))
    ends <- predict(fit, arrayInd(1:1200, dim(truth)), "credible", 0.9)
    mean(ends$lwr <= truth & truth <= ends$upr)
  })
  expect_equal(mean(covered), 0.9, tolerance = 0.06)
})

test_that("bursts in a small table pass for fewer components, and its intervals hold", {
  withr::local_seed(1)
  found <- rowMeans(replicate(10, {
    means <- exp(5 + outer(rnorm(15), rnorm(18), `+`))
    counts <- array(rnbinom(270, 1, mu = means), dim(means))
    held <- sample(270, 54)
    complete <- function(...) qb_complete(replace(counts, held, NA), family = "poisson", ...)
    quietly({
      fit <- complete()
      ends <- predict(fit, arrayInd(held, dim(counts)), "prediction", 0.9)
      c(
        covered = mean(ends$lwr <= counts[held] & counts[held] <= ends$upr),
        rank = qb_rank(fit), untempered = qb_rank(complete(alpha = 1))
      )
    })
  }))
  expect_close(found[["covered"]], 0.9, 0.1)
  expect_lt(found[["rank"]], 0.7 * found[["untempered"]])
})

test_that("a small table of Poisson counts keeps its component", {
  withr::local_seed(1)
  means <- exp(3 + outer(rnorm(12), rnorm(15)) / 2)
  fit <- quietly(qb_complete(array(rpois(180, means), dim(means)), family = "poisson"))
  expect_equal(qb_rank(fit), 1)
  expect_gte(fit$settings$alpha, 0.8)
})

test_that("a small table with one count above 0 is fitted", {
  fit <- quietly(qb_complete(cbind(c(1, double(20))), family = "poisson"))
  expect_lt(max(fitted(fit)), 1)
})

test_that("a count with a doubtful mean follows the Poisson and log-normal mixture", {
  cells <- list(
    log_centre = c(-2, 1, 6), log_variance = c(1, 0.4, 9), mean = 1:3, relative_variance = 1:3,
    quadratic = 0, quadratic_at = function(mean) 0
  )
  grid <- seq(-7, 7, 1e-3)
  means <- exp(cells$log_centre + outer(sqrt(cells$log_variance), grid))
  exact <- function(law, y) drop(law(y, means) %*% proportions(dnorm(grid)))
  expect_close(log_normal_tail$cdf(c(0, 4, 50), cells), exact(ppois, c(0, 4, 50)), 0.01, 1)
  densities <- exp(log_normal_tail$log_density(c(1, 0, 2000), cells))
  expect_close(densities / exact(dpois, c(1, 0, 2000)), rep(1, 3), 0.05)
  ends <- log_normal_tail$quantile(0.95, cells)
  expect_true(all(exact(ppois, ends) > 0.945 & exact(ppois, ends - 1) < 0.955))
})

test_that("quantiles of large counts are the negative binomial's", {
  cases <- expand.grid(p = c(0.025, 0.5, 0.975), size = c(0.3, 1, 50, Inf), mean = c(0, 7, 2e5))
  exact <- with(cases, qnbinom(p, size, mu = mean))
  expect_lte(max(abs(with(cases, count_quantile(p, size, mean)) - exact)), 3)
  expect_close(count_quantile(0.025, 1, 1e12), qexp(0.025, 1e-12), 1e-6)
})
