# Saves a small fit of each model and representation, and a checkpoint of each method, with the
# installed package. Run it once when a format is raised: Rscript tools/make-fixtures.R 2

library(quasibayes)
source(file.path("tests", "testthat", "helper-fixtures.R"))
path <- file.path("tests", "testthat", "fixtures", sprintf("format-%s.rds", commandArgs(TRUE)[1]))
if (file.exists(path)) stop(path, " exists, and a released fixture must never change.")

y <- fixture_matrix()
long <- data.frame(row = c(row(y)), col = c(col(y)), value = c(y))
brief <- qb_control(seed = 1, iterations = 20, chains = 2)
seeded <- qb_control(seed = 1)
fits <- suppressWarnings(suppressMessages(list(
  qb_complete(y, row_covariates = data.frame(age = 1:14)), qb_complete(y, "svb", control = seeded),
  qb_complete(as.data.frame(y), "gibbs", control = brief),
  qb_nmf(y), qb_nmf(y, "map"), qb_nmf(y, "gibbs", control = brief),
  qb_glm(mpg ~ wt + factor(cyl), mtcars),
  qb_glm(am ~ wt, mtcars, binomial(), "mcmc", control = brief),
  qb_learn(am ~ wt, mtcars, control = seeded),
  qb_model(function(x) -sum((x - 1)^2), function(x) 2 - 2 * x, c(a = 0), control = seeded),
  qb_aggregate(cbind(a = mtcars$wt, b = mtcars$drat), mtcars$gear),
  qb_complete(value ~ row + col, long, pattern = TRUE), qb_project(qb_complete(y), y[9:1, ]),
  qb_nmf(round(abs(y)), family = "negative_binomial"), qb_nmf(y, weights = row(y) + col(y) %% 3),
  qb_glm(am ~ wt, mtcars, binomial(), "ep"),
  qb_glm(mpg ~ wt, mtcars, method = "smc", control = qb_control(seed = 1, iterations = 100)),
  qb_sparse(mpg ~ ., mtcars, shape = "additive", control = brief),
  qb_sparse(mpg ~ wt + factor(cyl), mtcars, shape = "index", control = brief),
  qb_mixture(faithful[1:40, ], control = seeded), qb_complete(array(y, c(7, 6, 3))),
  qb_complete(array(y, c(7, 6, 3)), "gibbs", control = brief)
)))

checkpoints <- lapply(fixture_checkpoints, function(case) {
  file <- withr::local_tempfile()
  fit <- checkpointed_fixture(case, file)
  list(case = case, bytes = readBin(file, raw(), file.size(file)), answers = fixture_answers(fit))
})
dir.create(dirname(path), showWarnings = FALSE)
saveRDS(
  list(fits = fits, answers = lapply(fits, fixture_answers), checkpoints = checkpoints), path,
  compress = "xz"
)
