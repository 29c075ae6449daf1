shops <- withr::with_seed(1, {
  d <- data.frame(x = rnorm(1200), shop = letters[1:6])
  eta <- d$x / 2 + rnorm(6, sd = 0.5)[match(d$shop, letters)]
  transform(
    d,
    y = eta + rnorm(1200, sd = 0.2), count = rpois(1200, exp(2 + eta)),
    stars = findInterval(4 * eta + rlogis(1200), -1:1)
  )
})
new <- data.frame(x = 1, shop = c("a", "zz"))
seeded <- qb_control(seed = 1)

# Student's interval for one more of the six shops.
another_shop <- function(fit) {
  known <- predict(fit, data.frame(x = 1, shop = letters[1:6]))
  mean(known) + c(0, -1, 1) * qt(0.975, 5) * sd(known) * sqrt(1 + 1 / 6)
}

test_that("a new level is predicted as one more of the levels, and the other rows as ever", {
  fits <- list(
    qb_glm(y ~ x * shop, shops, control = seeded),
    qb_glm(y ~ x + shop, shops, method = "mcmc", estimator = "mean", control = seeded),
    qb_glm(count ~ x + shop, shops, "negative_binomial", estimator = "mode", control = seeded),
    qb_glm(stars ~ x + shop, shops, "ordinal", control = seeded)
  )
  for (fit in fits) {
    expect_message(got <- predict(fit, new, interval = "credible"), '"zz"')
    expect_equal(unname(unlist(got[2, -2])), another_shop(fit), tolerance = 0.03)
    expect_equal(got[1, ], predict(fit, new[1, ], interval = "credible"))
    expect_equal(unname(quietly(predict(fit, new, se.fit = TRUE))$se.fit), got$se)
    wide <- quietly(predict(fit, new, interval = "prediction"))
    expect_equal(wide$fit, unname(quietly(predict(fit, new, "response"))), tolerance = 0.01)
    expect_true(all(wide$lwr <= wide$fit & wide$fit <= wide$upr))
    drawn <- quietly(posterior_linpred.qb_glm(fit, newdata = new))
    expect_equal(apply(unname(drawn), 2, sd), got$se, tolerance = 0.05)
  }
  expect_equal(unname(rowSums(quietly(predict(fits[[4]], new, "probability")))), c(1, 1))
})

test_that("emmeans needs no table from the frame in which the fit was made", {
  skip_if_not_installed("emmeans")
  make <- function(rows, k) {
    qb_glm(count ~ I(x / k) + factor(shop), rows, poisson(), subset = x > -1, offset = x / 9)
  }
  peer <- glm(count ~ x + shop, poisson(), shops, subset = x > -1, offset = x / 9)
  means <- function(fit) summary(emmeans::emmeans(fit, "shop"))$emmean
  expect_equal(means(make(shops, 3)), means(peer), tolerance = 1e-3)
})
