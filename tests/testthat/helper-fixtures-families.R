# Saved fits and checkpoints of the families, clicks and tables. tools/make-family-fixtures.R writes
# them once for each release. The data take no random numbers, so they never change.

fixture_ratings <- function() {
  table <- expand.grid(user = 1:30, item = 1:16)
  taste <- with(table, sin(user) * cos(2 * item) + cos(user / 3) * sin(item) + sin(user * item) / 3)
  table$score <- 3 + taste + 6 * (seq_along(taste) %% 97 == 0)
  table$stars <- findInterval(taste, c(-0.9, -0.3, 0.3, 0.9)) + 1
  table$liked <- taste > 0
  table$day <- as.Date("2020-01-01") + (table$item + table$user) %/% 6
  table$importance <- 1.5 + table$user %% 3
  table$score[seq(3, nrow(table), 41)] <- NA
  table[(7 * table$user + table$item^2) %% 5 != 0, ]
}

fixture_units <- function() replace(datasets::state.x77, seq(2, 400, 7), NA)

# Each takes a method and a control.
family_fixtures <- local({
  long <- function(formula, ...) {
    function(method, control) {
      qb_complete(formula, fixture_ratings(), method, control = control, ...)
    }
  }
  list(
    student = long(score ~ user + item, family = "student"),
    binomial = long(liked ~ user + item, family = "binomial"),
    ordinal = long(stars ~ user + item, family = "ordinal"),
    timed = long(stars ~ user + item, time = "day"),
    weighted = long(stars ~ user + item, weights = "importance"),
    clicks = function(method, control) {
      table <- fixture_ratings()
      qb_complete(~ user + item, table[table$liked, ], control = control)
    },
    units = function(method, control) qb_complete(fixture_units(), method, control = control),
    counts = function(method, control) {
      qb_nmf(round(abs(fixture_matrix()))^2, method, family = "poisson", control = control)
    }
  )
})

family_fixture <- function(name, method, ...) {
  sweeps <- if (method == "gibbs") list(iterations = 20, chains = 2)
  control <- do.call(qb_control, c(list(seed = 1, ...), sweeps))
  suppressWarnings(suppressMessages(family_fixtures[[name]](method, control)))
}

family_answers <- function(fit) {
  if (inherits(fit, "qb_imputer")) {
    return(list(qb_impute(fit), qb_impute(fit, newdata = fixture_table()[c(5, 6, 10), ])))
  }
  if (inherits(fit, "qb_glm")) {
    return(list(predict(fit, mtcars), coef(fit), confint(fit)))
  }
  cells <- if (fit$data$source == "long") fixture_ratings()[1:12 * 30, ] else cbind(1:8, 8:1)
  list(
    cells = predict(fit, cells, "credible"), factors = qb_factors(fit),
    lists = if (inherits(fit, "qb_clicks")) qb_recommend(fit, 1:3, 4)
  )
}

fixture_table <- function() transform(airquality[1:70, ], Month = factor(month.abb[Month]))

# The checkpoint that `fit_with(path)` has written after so many sweeps.
stopped_bytes <- function(fit_with, sweeps) {
  path <- withr::local_tempfile()
  local_checkpoint_hook(function(written) if (written > sweeps) stop("far enough"))
  stopifnot(grepl("far enough", try(fit_with(path), silent = TRUE)))
  readBin(path, raw(), file.size(path))
}
