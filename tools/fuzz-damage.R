# Damages fits as tests/testthat/helper-damage.R does, on the installed package:
#   Rscript tools/fuzz-damage.R 2000 [first case] [pattern of the fields' paths]
# `Rscript tools/fuzz-damage.R 1 <case>` repeats a fault.

helper <- normalizePath(file.path("tests", "testthat", "helper-damage.R"))
source(helper)

arguments <- commandArgs(TRUE)
numbers <- suppressWarnings(as.integer(utils::head(arguments, 2)))
if (!length(arguments) %in% 1:3 || anyNA(numbers) || any(numbers < 1)) {
  stop("Usage: Rscript tools/fuzz-damage.R <cases> [first case] [pattern]", call. = FALSE)
}
cases <- seq(c(numbers, 1L)[2], length.out = numbers[1])
report <- damage_report(cases, helper, c(arguments[-(1:2)], "")[1], patience = 20)
writeLines(report$faults)
cat(sprintf(
  "%d damaged fits from %s fields, %d calls, %d faults\n",
  length(cases), toString(report$fields), report$calls, length(report$faults)
))
quit(status = as.integer(length(report$faults) > 0))
