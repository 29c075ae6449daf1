# Installs the package and runs its tests. An argument keeps the test files that match it.

source(file.path("tools", "install.R"))
install_quasibayes(c("testthat", "bit64", "callr", "data.table", "tibble"))

results <- as.data.frame(testthat::test_dir(
  file.path("tests", "testthat"),
  filter = if (length(commandArgs(TRUE)) > 0) commandArgs(TRUE)[1],
  package = "quasibayes", load_package = "installed", reporter = "summary", stop_on_failure = FALSE
))
failed <- results$failed > 0 | results$error | results$warning > 0
cat(sprintf("%d passed, %d failed\n", sum(!failed & !results$skipped), sum(failed)))
quit(status = as.integer(any(failed)))
