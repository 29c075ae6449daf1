pointwise <- list(
  gaussian = function(eta, y) (y - eta)^2 / 2,
  logit = function(eta, y) -y * plogis(eta, log.p = TRUE) - (1 - y) * plogis(-eta, log.p = TRUE),
  probit = function(eta, y) -y * pnorm(eta, log.p = TRUE) - (1 - y) * pnorm(-eta, log.p = TRUE),
  poisson = function(eta, y) exp(eta) - y * eta,
  zero_one = function(eta, y) as.double(y * eta < 0),
  hinge = function(eta, y) pmax(1 - y * eta, 0),
  quantile = function(eta, y) (y - eta) * (0.3 - (y < eta))
)

for (name in names(pointwise)) {
  test_that(paste("the expected", name, "loss and its derivatives agree with integration"), {
    cases <- expand.grid(
      y = if (name %in% c("zero_one", "hinge")) c(-1, 1) else c(0, 0.4, 1), mean = c(-6, -0.3, 2),
      sd = if (name == "poisson") c(0.1, 1) else c(0.14, 0.44, 0.69, 1.1, 3, 10, 60)
    )
    # Stein's identity gives the derivatives without differentiating the loss.
    expected <- t(mapply(function(y, mean, sd) {
      cuts <- sort(c(-10, 10, pmax(pmin((c(-5, -1, 0, 1, 5, y) - mean) / sd, 9), -9)))
      weights <- list(function(z) 1, function(z) z / sd, function(z) (z^2 - 1) / sd^2)
      sapply(weights, function(weight) {
        integrand <- function(z) pointwise[[name]](mean + sd * z, y) * weight(z) * dnorm(z)
        sum(
          mapply(
            function(a, b) integrate(integrand, a, b, rel.tol = 1e-10)$value, head(cuts, -1),
            cuts[-1]
          )
        )
      })
    }, cases$y, cases$mean, cases$sd))
    for (kernels in c("auto", "portable")) {
      got <- cpp_expected_losses(
        core_loss(name, 0.3), cases$y, cbind(cases$mean, cases$sd^2), qb_control(kernels = kernels)
      )
      expect_lt(max(abs(got - expected) / (1 + abs(expected))), 1e-6)
    }
  })
}
