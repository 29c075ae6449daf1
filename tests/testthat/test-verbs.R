test_that("every verb on every kind of fit answers, or refuses in the package's own words", {
  table <- verb_table()
  faults <- which(table != "yes" & table != "-", arr.ind = TRUE)
  expect_identical(
    sprintf(
      "%s, %s: %s", names(verb_calls)[faults[, 1]], colnames(table)[faults[, 2]], table[faults]
    ),
    character()
  )
  answered <- function(kind, verbs) expect_identical(unique(table[verbs, kind]), "yes", info = kind)
  for (kind in colnames(table)) answered(kind, c("print", "summary", "plot", "nobs", "glance"))
  answered("counts", c("qb_similar", "qb_recommend", "qb_project"))
  answered("tensor", c("tidy", "augment", "simulate", "as_draws", "qb_impute", "weights"))
  answered("NMF", c("qb_impute", "qb_similar", "weights", "qb_validate"))
  answered("sparse", c("vcov", "augment", "simulate"))
})

test_that("every verb takes a fit of format 1 as it takes that fit once it is opened", {
  families <- readRDS(test_path("fixtures", "families-0.1.0.rds"))
  saved <- readRDS(test_path("fixtures", "format-3.rds"))$fits[c(1, 4, 14, 21, 22)]
  for (fit in c(saved, families$fits[-1], pluck(families$runs[c(1, 3, 6)], "fit"))) {
    for (verb in setdiff(names(verb_calls), c("qb_validate", "qb_project"))) {
      results <- lapply(list(fit, check_fit(fit)), function(fit) {
        result <- verb_result(verb_calls[[verb]], list(fit = fit, cells = NULL))
        if (inherits(result, "qb_error")) conditionMessage(result) else result
      })
      expect_false(inherits(results[[1]], "error"), info = paste(class(fit)[1], verb))
      expect_equal(results[[1]], results[[2]], info = paste(class(fit)[1], verb))
    }
  }
})

test_that("a refusal says what to use", {
  subjects <- verb_subjects()
  expect_error(qb_recommend(subjects$NMF$fit), "does not support qb_recommend.*predict")
  expect_error(qb_similar(subjects$tensor$fit), "tensor does not support.*qb_factors")
  expect_error(qb_components(subjects$completion$fit), "qb_factors")
  expect_error(qb_complete(volcano, "gibbs", family = "poisson"), "poisson family does not take")
})
