# Runs random cases from tests/testthat/helper-properties.R on the installed package:
#   Rscript tools/fuzz.R 10000 [first seed]
# Each seed is one case, so `Rscript tools/fuzz.R 1 <seed>` repeats a fault.

# As in the tests, the helpers see the package's internals.
library(quasibayes)
list2env(as.list(asNamespace("quasibayes")), globalenv()) |> invisible()
for (path in Sys.glob(file.path("tests", "testthat", "helper-properties*.R"))) source(path)
options(quasibayes.threads = 1)

seconds_for_each <- 20

arguments <- suppressWarnings(as.integer(commandArgs(TRUE)))
if (!length(arguments) %in% 1:2 || anyNA(arguments) || arguments[1] < 1) {
  stop("Usage: Rscript tools/fuzz.R <cases> [first seed]", call. = FALSE)
}
verbs <- property_verbs()

run_seed <- function(seed) {
  case <- seeded_property(seed, verbs)
  started <- proc.time()[["elapsed"]]
  setTimeLimit(elapsed = seconds_for_each)
  # The core sees the time limit as an interrupt. One that comes sooner is the user's.
  result <- tryCatch(
    run_property(verbs[[case$verb]], case$property, case$variant, seed), interrupt = identity
  )
  setTimeLimit()
  seconds <- proc.time()[["elapsed"]] - started
  if (seconds >= seconds_for_each) result <- list(outcome = "fault", message = "out of time")
  if (inherits(result, "interrupt")) stop("Interrupted at seed ", seed, call. = FALSE)
  if (result$outcome == "fault") {
    cat(sprintf("seed %d (%s): %s\n", seed, toString(case), gsub("\n", " ", result$message)))
  }
  data.frame(verb = case$verb, outcome = result$outcome, seconds = seconds)
}

seeds <- seq(c(arguments, 1L)[2], length.out = arguments[1])
results <- do.call(rbind, lapply(seeds, run_seed))
print(table(results$verb, factor(results$outcome, c("fit", "clear error", "fault"))))
cat(sprintf("%.0f ms a case, %.1f s at most\n", 1000 * mean(results$seconds), max(results$seconds)))
quit(status = as.integer(any(results$outcome == "fault")))
