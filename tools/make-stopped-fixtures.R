# Saves the checkpoints of fits with default settings, stopped during the search for the rank,
# a trial of another rank or a chain, beside the answers of the unbroken fits. Run it once
# with the installed package when a format is raised: Rscript tools/make-stopped-fixtures.R 2

library(quasibayes)
for (helper in c("cluster", "fixtures", "fixtures-families")) {
  source(file.path("tests", "testthat", sprintf("helper-%s.R", helper)))
}
path <- file.path("tests", "testthat", "fixtures", sprintf("stopped-%s.rds", commandArgs(TRUE)[1]))
if (file.exists(path)) stop(path, " exists, and a released fixture must never change.")

saveRDS(compress = "xz", file = path, lapply(stopped_fixtures, function(case) {
  run <- function(path) default_fixture(case, checkpoint = path, checkpoint_seconds = 0)
  answers <- fixture_answers(default_fixture(case))
  list(case = case, bytes = stopped_bytes(run, case[[4]]), answers = answers)
}))
