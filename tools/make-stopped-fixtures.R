# Saves the checkpoints of fits with default settings, stopped during the search for the rank,
# a trial of another rank or a chain, beside the answers of the unbroken fits. Run it once
# with the installed package when a format is raised: Rscript tools/make-stopped-fixtures.R 2

library(quasibayes)
source(file.path("tests", "testthat", "helper-fixtures.R"))
path <- file.path("tests", "testthat", "fixtures", sprintf("stopped-%s.rds", commandArgs(TRUE)[1]))
if (file.exists(path)) stop(path, " exists, and a released fixture must never change.")

# The first checkpoint comes before any sweep.
stopped_bytes <- function(case) {
  file <- withr::local_tempfile()
  written <- 0
  count <- function() if ((written <<- written + 1) > case[[4]]) stop("far enough")
  package <- asNamespace("quasibayes")
  suppressMessages(
    trace("write_checkpoint", exit = bquote(.(count)()), where = package, print = FALSE)
  )
  on.exit(suppressMessages(untrace("write_checkpoint", where = package)), add = TRUE)
  try(default_fixture(case, checkpoint = file, checkpoint_seconds = 0), silent = TRUE)
  stopifnot(written == case[[4]] + 1)
  readBin(file, raw(), file.size(file))
}

saveRDS(compress = "xz", file = path, lapply(stopped_fixtures, function(case) {
  list(case = case, bytes = stopped_bytes(case), answers = fixture_answers(default_fixture(case)))
}))
