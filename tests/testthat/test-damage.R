test_that("no damage to the arrays that the core reads crashes or hangs R", {
  skip_if_not_installed("callr")
  helper <- normalizePath(test_path("helper-damage.R"))
  report <- damage_report(1:60, helper, "^\\$(posterior|data|response)")
  expect_identical(report$faults, character())
  expect_gt(report$calls, 600)
})

test_that("a fit whose arrays disagree is refused as damaged", {
  fit <- quietly(qb_complete(weight ~ Chick + Time, ChickWeight, ordered = FALSE))
  refused <- function(path, damage, method, field = path[[length(path)]]) {
    damaged <- function(part, path) {
      inner <- part[[path[[1]]]]
      part[[path[[1]]]] <- if (length(path) == 1) damage(inner) else damaged(inner, path[-1])
      part
    }
    fit <- damaged(fit, path)
    expect_error(method(fit), paste0("damaged.*`", field, "`"), class = "qb_error")
  }
  refused(list("data", "index", 2), damages$halve, qb_recommend, "index")
  for (damage in damages[c("missing", "zero", "negative", "huge", "retype")]) {
    refused(list("data", "index", 1), damage, qb_recommend, "index")
  }
  for (damage in damages[c("remove", "fewer_rows", "fewer_columns", "retype", "bare")]) {
    refused(list("posterior", "modes", 2, "covariance"), damage, predict)
    refused(list("posterior", "modes", 2, "offsets"), damage, predict)
  }
  refused(c("posterior", "draws"), damages$zero, predict)
  refused(c("control", "threads"), damages$negative, predict)
  project <- function(fit) qb_project(fit, data.frame(Chick = 99, Time = 2, weight = 50))
  refused(c("posterior", "new_rows", "laws"), damages$fewer_rows, project)
  restart <- function(fit) qb_complete(weight ~ Chick + Time, ChickWeight, start = fit)
  refused(list("posterior", "modes", 1, "weights"), damages$remove, restart)

  fit <- qb_glm(mpg ~ wt, mtcars)
  refused(c("response", "y"), damages$halve, summary, "response")
})
