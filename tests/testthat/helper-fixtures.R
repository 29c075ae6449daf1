# Saved fits. tools/make-fixtures.R writes them once for each format, and they are never rewritten.

fixture_matrix <- function() {
  y <- outer(1:14, 1:9, function(i, j) 5 + sin(i) * j + cos(i * j * 7) / 5 + i * cos(j) / 3 + 9)
  replace(y, seq(2, length(y), 5), NA)
}

# What a user would ask of a fit.
fixture_answers <- function(fit) {
  if (inherits(fit, "qb_lowrank") && !inherits(fit, "qb_tensor")) {
    interval <- if (inherits(fit$posterior, "qb_point")) "none" else "prediction"
    noise <- if (!is.null(fit$sigma)) sigma(fit)
    return(list(predict(fit, cbind(row = 1:9, col = 9:1), interval), qb_factors(fit), noise))
  }
  if (inherits(fit, "qb_tensor")) {
    return(list(predict(fit, cbind(1:3, 3:1, 2), "prediction"), qb_factors(fit)))
  }
  if (inherits(fit, "qb_mixture")) {
    longer <- qb_mixture(faithful[41:50, ], start = fit)
    return(list(predict(fit, faithful[41:50, ], "probability"), nobs(longer)))
  }
  if (inherits(fit, c("qb_glm", "qb_learner", "qb_sparse"))) {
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

# Fits with default settings that were stopped part of the way. Each names its verb, its method, its
# data, and the sweep after which its checkpoint was written.
stopped_fixtures <- list(
  completion_search = list("qb_complete", "vb", "hills", 10),
  completion_batches = list("qb_complete", "svb", "hills", 10),
  completion_table = list("qb_complete", "vb", "table", 2),
  completion_chain = list("qb_complete", "gibbs", "waves", 215),
  nmf_search = list("qb_nmf", "vb", "hills", 3),
  nmf_trial = list("qb_nmf", "vb", "hills", 26),
  nmf_mode_trial = list("qb_nmf", "map", "hills", 32),
  nmf_chain = list("qb_nmf", "gibbs", "waves", 265)
)

stopped_fixture_data <- function(name) {
  hills <- datasets::volcano[seq(1, 87, 3), seq(1, 61, 3)]
  hills[seq(2, length(hills), 7)] <- NA
  list(hills = hills, table = as.data.frame(hills), waves = fixture_matrix())[[name]]
}

default_fixture <- function(case, ...) {
  verb <- getExportedValue("quasibayes", case[[1]])
  suppressWarnings(suppressMessages(
    verb(stopped_fixture_data(case[[3]]), case[[2]], control = qb_control(seed = 1, ...))
  ))
}
