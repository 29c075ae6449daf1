# Runs the test files on the installed package, in one process and in a shuffled order, which must
# change no result. The argument is the seed of the order.

set.seed(as.integer(commandArgs(TRUE)[1]))
files <- sample(list.files(file.path("tests", "testthat"), "^test-", full.names = TRUE))
failed <- vapply(files, function(file) {
  results <- as.data.frame(testthat::test_file(
    file, package = "quasibayes", load_package = "installed", reporter = "summary"
  ))
  any(results$failed > 0 | results$error | results$warning > 0)
}, NA)
cat(sprintf("%d files passed, %d failed\n", sum(!failed), sum(failed)), files[failed], sep = "\n")
quit(status = as.integer(any(failed)))
