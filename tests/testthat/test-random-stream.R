stars <- star_ratings()

steady_fits <- function() {
  y <- fixture_matrix()
  briefly(list(
    qb_complete(y), qb_complete(y, alpha = "auto"), qb_complete(~ user + item, stars),
    qb_complete(array(y, c(7, 6, 3))), qb_project(qb_complete(y), y[1:2, ]), qb_nmf(y),
    qb_nmf(y, "map"), qb_nmf(round(abs(y)), family = "poisson"), qb_glm(mpg ~ wt, mtcars),
    qb_glm(am ~ wt, mtcars, binomial(), "ep"), qb_validate(qb_complete(y))
  ))
}

test_that("fits that need no random numbers neither move R's stream nor depend on it", {
  answers <- function(seed, ...) {
    withr::with_seed(seed, ..., code = {
      before <- list(.Random.seed, RNGkind())
      fits <- steady_fits()
      expect_identical(list(.Random.seed, RNGkind()), before)
      lapply(fits, function(fit) unclass(fit)[c("posterior", "scores")])
    })
  }
  expect_identical(answers(1), answers(2, .rng_kind = "L'Ecuyer-CMRG"))
})

test_that("a sampler still takes its seed from R's stream", {
  sampled <- function(seed) {
    control <- qb_control(iterations = 4, chains = 1)
    withr::with_seed(seed, briefly(qb_complete(fixture_matrix(), "gibbs", control = control)))
  }
  expect_identical(sampled(1)$posterior, sampled(1)$posterior)
  expect_false(identical(sampled(1)$posterior, sampled(2)$posterior))
})
