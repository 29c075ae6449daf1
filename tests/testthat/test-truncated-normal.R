for (kernels in c("auto", "portable")) {
  control <- qb_control(kernels = kernels)

  test_that(paste("moments agree with quadrature far into both tails,", kernels), {
    x <- c(-40, -8, -3, -1, -0.1, 0, 0.3, 0.99, 1.01, 2, 5, 12, 30, 40, 1000)
    got <- cpp_truncated_normal(cbind(-2 * x, 2, 0.5), control)
    for (k in seq_along(x)) {
      # The density of z - x, scaled to peak at 1.
      log_density <- function(t) -t * (x[k] + t / 2) - min(x[k], 0)^2 / 2
      end <- if (x[k] > 1) 50 / x[k] else 12 - x[k]
      integral <- function(f) {
        integrate(
          function(t) f(t) * exp(log_density(t)), max(0, -x[k] - 12), end, rel.tol = 1e-12,
          abs.tol = 0
        )$value
      }
      mass <- integral(function(t) 1)
      mean <- integral(identity) / mass
      expect_equal(got[k, 1], 2 * mean, tolerance = 1e-10)
      expect_equal(got[k, 2] / (4 * integral(function(t) (t - mean)^2) / mass), 1, tolerance = 1e-9)
      expect_equal(got[k, 3], log(2 * mass) - integral(log_density) / mass, tolerance = 1e-9)
    }
  })

  test_that(paste("draws invert the distribution function far into both tails,", kernels), {
    cases <- expand.grid(
      x = c(-1e4, -40, -5, -1, -1e-3, 0, 1e-3, 0.5, 2, 8, 40),
      p = c(2^-53, 1e-9, 0.01, 0.3, 0.5, 0.9, 1 - 1e-6)
    )
    draws <- cpp_truncated_normal(cbind(-3 * cases$x, 3, cases$p), control)[, 4]
    beyond <- function(z) pnorm(z, lower.tail = FALSE, log.p = TRUE)
    log_p <- beyond(cases$x + draws / 3) - beyond(cases$x)
    expect_lt(max(abs(log_p / log(cases$p) - 1)), 1e-6)
    # Far enough out, the tail is exponential.
    far <- cpp_truncated_normal(cbind(-1e12, 1, 0.25), control)
    expect_equal(far[c(1, 4)] * 1e12, c(1, log(4)), tolerance = 1e-9)
  })
}
