for (family in completion_families) {
  table <- ratings_for(family)

  for (method in methods_for(family)) {
    test_that(paste(family, "by", method, "is the same on any threads, and can be put to work"), {
      big <- ratings_for(family, 400, 60)
      on_threads <- function(threads) {
        control <- qb_control(threads, seed = 1, iterations = 4, chains = 2)
        fit_family(big, family, method, time = time, control = control)$posterior
      }
      expect_identical(on_threads(1), on_threads(2))

      users <- data.frame(user = 1:81, age = sin(1:81))
      fit <- fit_family(table, family, method, row_covariates = users, pattern = TRUE, time = time)
      cells <- rbind(table[1:5, ], transform(table[1:2, ], user = c(81, 99)))
      band <- quietly(predict(fit, cells, "credible"))
      expect_equal(band$fit, quietly(predict(fit, cells)))
      expect_true(all(band$lwr < band$fit & band$fit < band$upr))
      draws <- withr::with_seed(1, posterior::as_draws_matrix(fit, table[1:5, ], ndraws = 2000))
      expect_close(utils::tail(colMeans(draws), 5), band$fit[1:5], 0.25, band$se[1:5])
      expect_equal(generics::augment(fit)$.resid, residuals(fit))
      expect_output(print(summary(fit)), "80|81")

      nuisance <- table$user <= 10
      new <- qb_project(fit, table[nuisance, ], row_covariates = users[1:10, ])
      expect_gt(cor(fitted(new), fitted(fit)[nuisance]), if (method == "gibbs") 0.9 else 0.98)
      lists <- qb_recommend(new, n = 3, by = "mean")
      expect_identical(nrow(merge(lists, table)), 0L)
      # The lists of clicks are searched in single precision.
      tolerance <- if (family == "implicit") 1e-5 else 1e-8
      expect_equal(lists$score, predict(new, lists[1:2]), tolerance = tolerance)

      local_null_device()
      for (type in c("strength", "components", "trace", "fit", "matrix")) {
        expect_gt(length(plot(fit, type)), 0)
      }
    })
  }

  test_that(paste(family, "takes whole weights as repeated rows"), {
    table$times <- rep_len(c(1, 3, 0, 2, 1), nrow(table))
    repeated <- table[rep(seq_len(nrow(table)), table$times), ]
    predicted <- function(...) {
      fit <- fit_family(..., family = family, alpha = 0.9, pattern = TRUE, control = sweeps(12))
      quietly(predict(fit, expand.grid(user = 1:20, item = 1:41), "credible"))
    }
    expect_equal(predicted(table, weights = times), predicted(repeated), tolerance = 1e-6)
  })

  test_that(paste(family, "resumes to the unbroken fit, and starts from an earlier one"), {
    # Clicks have sweeps only at a given temperature.
    run <- function(control, ...) {
      alpha <- if (family == "implicit") 0.4 else 1
      fit_family(table, family, time = time, alpha = alpha, ..., control = control)
    }
    unbroken <- run(qb_control(seed = 1, checkpoint_seconds = 0))
    path <- withr::local_tempfile()
    local({
      local_checkpoint_hook(function(k) if (k == 4) stop("killed"))
      expect_error(run(every_sweep(path, seed = 1)), "killed")
    })
    expect_identical(fitted(run(every_sweep(path))), fitted(unbroken))
    gap <- function(...) rmse(fitted(run(sweeps(3), ...)), fitted(unbroken))
    expect_lt(gap(start = unbroken), gap() / 2)
  })
}

test_that("levels and weights are fitted alike on a cluster", {
  cluster <- local_cluster()
  table <- transform(star_ratings(), times = 1 + user %% 2)
  fit <- function(...) fit_family(table, "ordinal", weights = times, ...)
  expect_equal(fitted(fit(control = on_cluster(cluster))), fitted(fit()), tolerance = 1e-5)
  chains <- list(iterations = 20, chains = 2)
  expect_equal(
    fitted(fit("gibbs", time = time, control = do.call(on_cluster, c(list(cluster), chains)))),
    fitted(fit("gibbs", time = time, control = do.call(qb_control, c(chains, seed = 1))))
  )
  expect_error(fit(time = time, control = on_cluster(cluster)), "time.*cluster")
})

test_that("every family with a likelihood can choose its temperature", {
  for (family in c("student", "binomial", "ordinal")) {
    fit <- fit_family(ratings_for(family), family, alpha = "auto", time = time)
    expect_true(fit$settings$alpha %in% fit$path$alpha)
    expect_lt(min(fit$path$loss), c(student = 1.1, binomial = log(2), ordinal = log(5))[[family]])
  }
})
