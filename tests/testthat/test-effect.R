# A panel with an effect that grows from 1, in units that start at different times.
treated_panel <- function(effect = function(since) 1 + since / 4, starts = c(21, 24, 27)) {
  panel <- long_series(walking_series(30, 15), 1991:2020)
  since <- panel$time - 1990 - c(starts, rep(Inf, 15))[as.integer(sub("u", "", panel$unit))]
  panel$on <- since >= 0
  panel$effect <- ifelse(panel$on, effect(since), 0)
  transform(panel, y = y + effect)
}

test_that("intervals for a staggered effect cover", {
  z <- vapply(1:40, function(seed) {
    withr::local_seed(seed)
    panel <- treated_panel()
    fit <- quietly(qb_effect(y ~ unit + time, panel, treated = on))
    (coef(fit) - mean(panel$effect[panel$on])) / sqrt(c(vcov(fit)))
  }, 0)
  expect_lt(abs(mean(z)), 0.45)
  expect_close(sd(z), 1, 0.3)
})

test_that("effects are averaged by period, unit and time since treatment", {
  withr::local_seed(1)
  panel <- treated_panel(function(since) 100 * (1 + since))
  panel <- panel[-c(5, 40, 55, 200), ]
  panel$on[panel$unit == "u1" & panel$time %in% 2014:2015] <- FALSE
  panel <- within(panel, y[!on] <- (y - effect)[!on])
  fit <- quietly(qb_effect(y ~ unit + time, panel[sample(nrow(panel)), ], treated = "on"))
  on <- panel[panel$on, ]
  for (by in c("unit", "period")) {
    truth <- tapply(on$effect, on[[if (by == "unit") by else "time"]], mean)
    table <- generics::tidy(fit, by)
    expect_identical(as.character(table$term), names(truth))
    expect_lt(max(abs(table$estimate - truth)), 4)
  }
  since <- generics::tidy(fit, "since")
  expect_equal(since$cells, c(4, 3, 4, 3, 2, 1, 1))
  expect_equal(unname(coef(fit)), weighted.mean(since$estimate, since$cells))
  expect_equal(
    c(confint(fit, level = 0.8)), unname(unlist(generics::tidy(fit, conf.level = 0.8)[4:5]))
  )
  local_null_device()
  drawn <- plot(fit)
  expect_equal(drawn$actual[30], mean(on$y[on$time == 2020]))
  expect_lt(max(abs(drawn$counterfactual)), 30)
  expect_equal(range(plot(fit, "since")$term), c(-6, 6))
})

test_that("placebos find an early reaction, and nothing among the untreated", {
  withr::local_seed(1)
  panel <- treated_panel(function(since) 5)
  checks <- summary(quietly(qb_effect(y ~ unit + time, panel, on)))
  expect_false(misses_zero(checks$time_placebo))
  expect_identical(nrow(checks$unit_placebos), 12L)
  expect_lte(sum(misses_zero(checks$unit_placebos)), 2)
  expect_output(print(checks), "and 0 an effect as large")
  late <- quietly(qb_effect(y ~ unit + time, panel, on & time >= 2018))
  expect_output(print(summary(late)), "doubt the assumptions")
})

test_that("covariates, weights and dates pass through, and the fit keeps no other column", {
  withr::local_seed(1)
  panel <- transform(treated_panel(), price = rnorm(450) + 3 * on, w = 1:2, secret = "zebra")
  panel <- transform(panel, y = y + 2 * price, day = as.Date(paste0(time, "-06-30")))
  fit <- quietly(qb_effect(y ~ unit + day, panel, on, covariates = ~price, weights = w))
  expect_lt(abs(coef(fit) - mean(panel$effect[panel$on])), 1)
  expect_s3_class(generics::tidy(fit, "period")$term, "Date")
  expect_length(grepRaw("zebra", serialize(fit, NULL)), 0)
})

test_that("a design that cannot be estimated is refused or noted", {
  withr::local_seed(1)
  panel <- treated_panel()
  expect_message(qb_effect(y ~ unit + time, panel, on | unit == "u9"), 'never seen untreated: "u9"')
  expect_error(quietly(qb_effect(y ~ unit + time, panel, unit == "u9")), "No treated row")
  expect_error(qb_effect(y ~ unit + time, panel, time > 3000), "Some rows must be")
  expect_error(qb_effect(y ~ unit + time, panel, effect), "TRUE or FALSE")
  expect_error(qb_effect(y ~ unit + time, panel, replace(on, 3, NA)), "row 3")
  expect_error(qb_effect(y ~ time + unit, panel, on), "looks like the period")
})

test_that("a shock that all the noisy units share is no effect", {
  errors <- vapply(1:10, function(seed) {
    withr::local_seed(seed)
    sizes <- exp(rnorm(40))
    x <- apply(matrix(rnorm(800) + (1:20 > 16) * 0.7, 20), 2, cumsum) * rep(sizes, each = 20)
    panel <- long_series(x)
    coef(quietly(qb_effect(y ~ unit + time, panel, time > 16 & col(x) <= 20))) / mean(sizes[1:20])
  }, 0)
  expect_lt(abs(mean(errors)), 0.45)
})

test_that("a smooth curve that a few units share is a component, and not each one's noise", {
  for (seed in 1:3) {
    withr::local_seed(seed)
    x <- outer(sin(1:24 / 3), 1:6) + rnorm(144, sd = 0.05)
    on <- c(row(x) > 20 & col(x) <= 2)
    fit <- quietly(qb_effect(y ~ unit + time, long_series(x + 3 * on), on))
    expect_lt(abs(coef(fit) - 3), 0.15)
    expect_lt(diff(c(confint(fit))), 0.3)
  }
})

test_that("an effect on shares counts the treated rows' trials, however they are given", {
  withr::local_seed(1)
  panel <- long_series(outer(sin(1:15 / 3), rnorm(12, sd = 0.3), `+`))
  panel$on <- panel$time > 12 & panel$unit %in% c("u1", "u2")
  panel$won <- rbinom(180, 200, plogis(panel$y) + 0.1 * panel$on)
  counted <- confint(quietly(
    qb_effect(cbind(won, 200 - won) ~ unit + time, panel, on, family = "binomial")
  ))
  expect_true(counted[1] < 0.1 && counted[2] > 0.1)
  # Six cells of 200 trials have an error of 0.014, and the counterfactual adds its own.
  expect_lt(diff(c(counted)), 0.12)
  shares <- quietly(qb_effect(
    won / 200 ~ unit + time, panel, on, family = "binomial", weights = rep(200, 180)
  ))
  expect_equal(confint(shares), counted, tolerance = 0.05)
})
