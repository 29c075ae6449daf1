skip_if_not_installed("MASS")

peers <- list(
  negative_binomial = function() {
    formula <- Days ~ Sex + Age + Eth + Lrn
    list(MASS::glm.nb(formula, MASS::quine), formula, MASS::quine, "negative_binomial")
  },
  ordinal = function() {
    people <- MASS::housing[rep(1:72, MASS::housing$Freq), ]
    formula <- Sat ~ Infl + Type + Cont
    list(MASS::polr(formula, people, Hess = TRUE), formula, people, "ordinal")
  },
  gamma = function() {
    formula <- Ozone ~ Temp + Wind
    air <- na.omit(airquality)
    list(glm(formula, Gamma("log"), air), formula, air, Gamma("log"))
  }
)

for (name in names(peers)) {
  test_that(paste("every method agrees with the peer and the sampler for the", name, "family"), {
    case <- peers[[name]]()
    control <- qb_control(seed = 1)
    fit <- function(method) qb_glm(case[[2]], case[[3]], case[[4]], method, control = control)
    sampled <- summary(fit("mcmc"))
    sampled <- rbind(sampled$coefficients[1:2], sampled$family[1:2])
    peer <- coef(summary(case[[1]]))
    expect_lt(max(abs(sampled$mean[seq_len(nrow(peer))] - peer[, 1]) / peer[, 2]), 0.3)
    for (method in c("vb", "svb")) {
      found <- summary(fit(method))
      expect_lt(found$pareto_k, 0.7)
      found <- rbind(found$coefficients[1:2], found$family[1:2])
      expect_lt(max(abs(found$mean - sampled$mean) / sampled$sd), 0.15)
      expect_lt(max(abs(log(found$sd / sampled$sd))), 0.12)
    }
  })
}

test_that("Student's t ignores outliers, however wild, and costs little without them", {
  phones <- as.data.frame(MASS::phones)
  for (method in c("vb", "mcmc")) {
    fit <- qb_glm(calls ~ year, phones, "student", method, control = qb_control(seed = 1))
    expect_equal(coef(fit)[["year"]], 1.11, tolerance = 0.05)
  }
  d <- withr::with_seed(1, transform(data.frame(x = rnorm(300)), y = 2 * x + rnorm(300)))
  peer <- lm(y ~ x, d)
  clean <- qb_glm(y ~ x, d, "student")
  expect_equal(vcov(clean), vcov(peer), tolerance = 0.15)
  expect_equal(sigma(clean), sigma(peer), tolerance = 0.1)
  for (wild in c(50, 1e8)) {
    fit <- qb_glm(y ~ x, transform(d, y = replace(y, 1:9, wild)), "student")
    expect_lt(max(abs(coef(fit) - coef(peer))), 0.15)
  }
})

test_that("data at a family's limit give a finite fit that converges", {
  d <- withr::with_seed(1, transform(data.frame(x = rnorm(200)), y = rpois(200, exp(1 + x / 2))))
  fit <- qb_glm(y ~ x, d, "negative_binomial")
  expect_equal(coef(fit), coef(glm(y ~ x, poisson(), d)), tolerance = 0.01)
  tied <- qb_glm(y ~ x, transform(d, y = replace(x, 1:20, 5)), "student")
  expect_equal(unname(coef(tied)), c(0, 1), tolerance = 1e-4)
  two <- qb_glm(y > 2 ~ x, d, "ordinal")
  expect_equal(coef(two), coef(qb_glm(y > 2 ~ x, d, binomial()))["x"], tolerance = 0.01)
})

test_that("an ordinal fit predicts levels as polr() does, whatever the origin of a column", {
  housing <- transform(MASS::housing, year = 2000 + as.integer(Infl))
  fit <- qb_glm(Sat ~ year + Type, housing, "ordinal", weights = Freq)
  peer <- MASS::polr(Sat ~ I(year - 2000) + Type, housing, weights = Freq)
  expect_equal(predict(fit, type = "probability"), fitted(peer), tolerance = 0.005)
  expect_identical(as.character(predict(fit, type = "class")), as.character(predict(peer)))
  expect_equal(fitted(fit), drop(fitted(peer) %*% 1:3), tolerance = 0.005)
  expect_identical(levels(simulate(fit)$sim_1), levels(housing$Sat))
  empty <- summary(qb_glm(Sat ~ 1, housing, "ordinal", weights = Freq))
  expect_equal(empty$family$mean, qlogis(c(567, 1013) / 1681), tolerance = 0.01)
  expect_error(qb_glm(as.character(Sat) ~ Type, housing, "ordinal"), "no order")
  expect_error(qb_glm(Sat ~ 0 + Type, housing, "ordinal"), "needs the intercept")
})

test_that("overdispersion is reported with its remedy, which mends the intervals", {
  formula <- Days ~ Sex + Age + Eth + Lrn
  expect_message(qb_glm(formula, MASS::quine, poisson()), "13.2 times.*\n.*negative_binomial")
  band <- predict(qb_glm(formula, MASS::quine, "negative_binomial"), interval = "prediction")
  expect_gt(mean(band$lwr <= MASS::quine$Days & MASS::quine$Days <= band$upr), 0.93)
  d <- withr::with_seed(1, data.frame(
    even = rbinom(80, 30, 0.4), uneven = rbinom(80, 30, rbeta(80, 2, 3)), count = rpois(80, 4)
  ))
  expect_message(qb_glm(cbind(uneven, 30 - uneven) ~ 1, d, binomial()), "alpha = 0.1")
  expect_no_message(qb_glm(cbind(uneven, 30 - uneven) ~ 1, d, binomial(), alpha = 0.15))
  expect_no_message(qb_glm(cbind(even, 30 - even) ~ 1, d, binomial()))
  expect_no_message(qb_glm(count ~ 1, d, poisson(), weights = rep(5, 80)))
})

test_that("every method of a regression works for each family that learns parameters", {
  local_null_device()
  d <- transform(mtcars, carb = pmin(carb, 4))
  for (family in list("student", "negative_binomial", "ordinal", Gamma("log"))) {
    for (method in c("vb", "mcmc")) {
      fit <- qb_glm(carb ~ hp, d, family, method, control = qb_control(seed = 1))
      band <- predict(fit, d, interval = "prediction")
      expect_gt(mean(band$lwr <= d$carb & d$carb <= band$upr), 0.85)
      expect_identical(sign(residuals(fit)), sign(d$carb - fitted(fit)))
      expect_lt(qb_renyi(fit, coef(fit), "kl"), qb_renyi(fit, 0 * coef(fit), "kl"))
      variables <- c(names(coef(fit)), rownames(summary(fit)$family))
      expect_identical(posterior::variables(posterior::as_draws(fit)), variables)
      for (type in c("intervals", "marginals", "trace")) expect_no_error(plot(fit, type))
    }
    scores <- lapply(c(carb ~ hp, carb ~ 1), function(formula) {
      suppressWarnings(loo::loo(qb_glm(formula, d, family)))$estimates[1, 1]
    })
    expect_gt(scores[[1]], scores[[2]])
    expect_lte(quietly(qb_glm(carb ~ hp, d, family, alpha = "auto"))$settings$alpha, 1)
  }
})
