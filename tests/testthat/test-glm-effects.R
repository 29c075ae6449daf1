housing <- MASS::housing[rep(1:72, MASS::housing$Freq), ]
housing$stars <- c(1, 2, 10)[housing$Sat]
control <- qb_control(seed = 1, progress = FALSE)

test_that("emmeans uses the covariance that it is given, or refuses it", {
  skip_if_not_installed("emmeans")
  fit <- qb_glm(breaks ~ tension, warpbreaks, "negative_binomial")
  errors <- function(...) summary(emmeans::emmeans(fit, "tension", ...))$SE
  expect_equal(errors(vcov. = 100 * vcov(fit)), 10 * errors())
  expect_equal(errors(vcov. = function(fit, ...) 4 * vcov(fit)), 2 * errors())
  expect_equal(errors(vcov. = vcov(fit)[3:1, 3:1]), errors())
  expect_equal(errors(vcov. = diag(3)), sqrt(c(1, 2, 2)))
  expect_error(errors(vcov. = diag(2)), "covariance matrix of")
  expect_error(errors(vcov. = cov(trees)), "no column for")
})

test_that("emmeans heads each family's means as it does for its peer", {
  skip_if_not_installed("emmeans")
  heading <- function(family, formula = breaks ~ tension) {
    fit <- quietly(qb_glm(formula, warpbreaks, family))
    names(summary(emmeans::emmeans(fit, "tension", type = "response")))[2]
  }
  expect_identical(heading("negative_binomial"), "response")
  expect_identical(heading(poisson()), "rate")
  expect_identical(heading(binomial(), wool ~ tension), "prob")
  expect_identical(heading("student"), "emmean")
})

test_that("emmeans gives an ordinal fit each mode of polr()", {
  skip_if_not_installed("emmeans")
  formula <- Sat ~ Infl + Cont
  peer <- MASS::polr(formula, housing, Hess = TRUE)
  specs <- list(
    latent = ~Infl, linear.predictor = ~ cut | Infl, cum.prob = ~ cut | Infl,
    exc.prob = ~ cut | Infl, prob = ~ Sat | Infl, mean.class = ~Infl
  )
  for (method in c("vb", "mcmc")) {
    fit <- qb_glm(formula, housing, "ordinal", method, control = control)
    for (mode in names(specs)) {
      means <- function(fit) as.data.frame(emmeans::emmeans(fit, specs[[mode]], mode = mode))
      got <- means(fit)
      wanted <- means(peer)
      estimate <- match("SE", names(wanted)) - 1
      expect_identical(names(got), names(wanted))
      expect_lt(max(abs(got[[estimate]] - wanted[[estimate]]) / wanted$SE), 0.15)
      expect_lt(max(abs(got$SE / wanted$SE - 1)), 0.08)
    }
  }
  latent <- function(...) summary(emmeans::emmeans(fit, "Infl", ...))
  expect_equal(latent(rescale = c(0, 2))$SE, 2 * latent()$SE)
  expect_equal(latent(vcov. = vcov(peer))$SE, summary(emmeans::emmeans(peer, "Infl"))$SE)
  expect_error(latent(vcov. = vcov(fit)), "Low|Medium", fixed = TRUE)
})

test_that("emmeans' mean class is in the response's values", {
  skip_if_not_installed("emmeans")
  d <- cbind(housing, shift = 2)
  fit <- qb_glm(stars ~ Infl + offset(shift), d, "ordinal", control = control)
  means <- emmeans::emmeans(fit, "Infl", mode = "mean.class")
  wanted <- predict(fit, d[match(levels(d$Infl), d$Infl), ], "response", "credible")
  expect_equal(summary(means)$mean.class, wanted$fit, tolerance = 0.005)
  expect_equal(summary(means)$SE / wanted$se, rep(1, 3), tolerance = 0.05)
  expect_equal(summary(pairs(means))$estimate[1], wanted$fit[1] - wanted$fit[2], tolerance = 0.02)
})

test_that("marginaleffects uses the covariance that it is given, or refuses it", {
  local_marginaleffects()
  for (family in c("gaussian", "negative_binomial")) {
    fit <- qb_glm(breaks ~ tension, warpbreaks, family)
    errors <- function(...) marginaleffects::avg_comparisons(fit, ...)$std.error
    expect_equal(errors(vcov = 100 * vcov(fit)), 10 * errors())
    expect_equal(errors(vcov = function(fit) 4 * vcov(fit)[3:1, 3:1]), 2 * errors())
    expect_null(errors(vcov = FALSE))
    expect_error(errors(vcov = "HC3"), "covariance matrix of")
    expect_error(errors(vcov = ~wool), "covariance matrix of")
  }
  tested <- marginaleffects::hypotheses(fit, vcov = 4 * vcov(fit))
  expect_close(tested$std.error, 2 * sqrt(diag(vcov(fit))), 1e-4)
  fit <- qb_glm(Sat ~ Infl, housing, "ordinal")
  peer <- MASS::polr(Sat ~ Infl, housing, Hess = TRUE)
  errors <- function(fit) marginaleffects::avg_comparisons(fit, vcov = 9 * vcov(peer))$std.error
  expect_equal(errors(fit) / errors(peer), rep(1, 6), tolerance = 0.02)
})

test_that("predictions() keeps its intervals within the range of the mean", {
  local_marginaleffects()
  for (family in list(binomial(), binomial("probit"), poisson())) {
    fit <- quietly(qb_glm(am ~ wt, mtcars, family))
    got <- marginaleffects::predictions(fit)
    wanted <- predict(fit, mtcars, "response", "credible")
    expect_equal(got$estimate, unname(family$linkinv(predict(fit))))
    expect_equal(c(got$conf.low, got$conf.high), c(wanted$lwr, wanted$upr), tolerance = 1e-4)
  }
  average <- marginaleffects::avg_predictions(fit)
  expect_equal(average$estimate, mean(got$estimate))
  expect_gt(average$std.error, 0)
  expect_equal(marginaleffects::predictions(fit, type = "link")$estimate, unname(predict(fit)))
})

test_that("effects need neither the frame that a fit was made in, nor its table", {
  skip_if_not_installed("emmeans")
  local_marginaleffects()
  made_by <- function(verb) {
    cars <- transform(mtcars, hp = replace(hp, 2, NA))
    unit <- 100
    quietly(verb(mpg ~ log(hp / unit) + factor(vs), data = cars, subset = gear < 5))
  }
  fit <- made_by(qb_glm)
  used <- subset(mtcars[-2, ], gear < 5)
  peer <- lm(mpg ~ log(hp / 100) + factor(vs), used)
  means <- summary(emmeans::emmeans(fit, "vs"))$emmean
  expect_close(means, predict(peer, data.frame(hp = mean(used$hp), vs = 0:1)), 0.005)
  expect_close(marginaleffects::predictions(fit)$estimate, fitted(peer), 0.005)
  slope <- marginaleffects::avg_slopes(fit, variables = "hp")$estimate
  expect_close(slope, coef(peer)[[2]] * mean(1 / used$hp), 0.01)
})
