# Saved fits. tools/make-fixtures.R writes them once for each format, and they are never rewritten.

fixture_matrix <- function() {
  y <- outer(1:14, 1:9, function(i, j) 5 + sin(i) * j + cos(i * j * 7) / 5 + i * cos(j) / 3 + 9)
  replace(y, seq(2, length(y), 5), NA)
}

# What a user would ask of a fit.
fixture_answers <- function(fit) {
  if (inherits(fit, "qb_lowrank")) {
    interval <- if (inherits(fit$posterior, "qb_point")) "none" else "prediction"
    return(list(predict(fit, cbind(row = 1:9, col = 9:1), interval), qb_factors(fit), sigma(fit)))
  }
  if (inherits(fit, c("qb_glm", "qb_learner"))) {
    return(list(predict(fit, mtcars), coef(fit), confint(fit)))
  }
  list(coef(fit))
}

fixture_checkpoints <- list(
  c("qb_complete", "vb"), c("qb_complete", "svb"), c("qb_complete", "gibbs"),
  c("qb_nmf", "vb"), c("qb_nmf", "map"), c("qb_nmf", "gibbs")
)

checkpointed_fixture <- function(case, path) {
  control <- qb_control(
    seed = 1, iterations = 6, tolerance = 0, chains = 1, checkpoint = path, checkpoint_seconds = 0
  )
  verb <- getExportedValue("quasibayes", case[1])
  suppressWarnings(suppressMessages(verb(fixture_matrix(), case[2], rank = 2, control = control)))
}
