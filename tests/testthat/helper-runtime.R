# A fit for each method, large enough to be split between threads. Each takes a control and needs
# nothing from this process.
runtime_cases <- local(envir = new.env(parent = globalenv()), {
  noisy_product <- function(rows, cols, rank, draw) {
    withr::local_seed(1)
    matrix(draw(rows * rank), rows) %*% matrix(draw(rank * cols), rank) + rnorm(rows * cols)
  }
  completion <- function(method, family = "gaussian") {
    force(method)
    force(family)
    function(control) {
      y <- noisy_product(400, 150, 5, rnorm)
      # Stripes have tied singular values, whose vectors rounding must not decide.
      y[(row(y) + col(y)) %% 5 < 2] <- NA
      quasibayes::qb_complete(y, method, control = control, family = family)
    }
  }
  nmf <- function(method) {
    force(method)
    function(control) {
      quasibayes::qb_nmf(noisy_product(2500, 90, 4, rexp), method, control = control)
    }
  }
  regression <- function(method) {
    force(method)
    function(control) {
      x <- noisy_product(16000, 8, 2, rnorm)
      quasibayes::qb_glm(
        x[, 1] > 0 ~ x[, -1], family = binomial(), method = method, control = control
      )
    }
  }
  list(
    glm_vb = regression("vb"), glm_svb = regression("svb"), glm_mcmc = regression("mcmc"),
    completion_vb = completion("vb"), completion_gibbs = completion("gibbs"),
    completion_svb = completion("svb"), completion_student = completion("vb", "student"),
    nmf_vb = nmf("vb"), nmf_gibbs = nmf("gibbs"), nmf_map = nmf("map")
  )
})
